import { Module } from '@nestjs/common';
import { DatabaseModule } from '@tidegate/database';
import { RunsModule } from '@tidegate/runs';
import { BackfillsController } from './backfills.controller.js';

/** The routes that start, show, repair and cancel backfills. */
@Module({
  imports: [DatabaseModule, RunsModule],
  controllers: [BackfillsController],
})
export class BackfillsApiModule {}
