import { Module } from '@nestjs/common';
import { PipelinesModule } from '@tidegate/pipelines';
import { RevisionsModule } from '@tidegate/revisions';
import { SchedulesModule } from '@tidegate/schedules';
import { UpkeepModule } from '@tidegate/upkeep';
import { DefinitionWriter } from './definition.writer.js';
import { DefinitionsController } from './definitions.controller.js';

/** The routes that deploy projects, and read and change pipelines, jobs and destinations. */
@Module({
  imports: [RevisionsModule, PipelinesModule, SchedulesModule, UpkeepModule],
  controllers: [DefinitionsController],
  providers: [DefinitionWriter],
  exports: [DefinitionWriter],
})
export class DefinitionsApiModule {}
