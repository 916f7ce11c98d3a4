import { Module } from '@nestjs/common';
import { DatabaseModule } from '@tidegate/database';
import { OperationsModule } from '@tidegate/operations';
import { UpkeepModule } from '@tidegate/upkeep';
import { ChangesController } from './changes.controller.js';

/** The routes that change a table's past: correct, rewind, erase and drop. */
@Module({
  imports: [DatabaseModule, OperationsModule, UpkeepModule],
  controllers: [ChangesController],
})
export class ChangesApiModule {}
