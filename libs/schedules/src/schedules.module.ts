import { Module } from '@nestjs/common';
import { DatabaseModule } from '@tidegate/database';
import { DataRootsModule } from '@tidegate/engine';
import { LakeModule } from '@tidegate/lake';
import { PipelinesModule } from '@tidegate/pipelines';
import { RevisionsModule } from '@tidegate/revisions';
import { RunsModule } from '@tidegate/runs';
import { ContinuousDriver } from './continuous.driver.js';
import { DeadlineWatcher } from './deadline.watcher.js';
import { FileWatcher } from './file.watcher.js';
import { ScheduleControl } from './schedule.control.js';
import { Scheduler } from './scheduler.js';
import { TableWatcher } from './table.watcher.js';

/** Starts runs without a person: by schedule, for new files, for changed tables, and for a continuous pipeline's new input. */
@Module({
  imports: [DatabaseModule, RevisionsModule, DataRootsModule, LakeModule, PipelinesModule, RunsModule],
  providers: [ContinuousDriver, DeadlineWatcher, FileWatcher, ScheduleControl, Scheduler, TableWatcher],
  exports: [ContinuousDriver, ScheduleControl],
})
export class SchedulesModule {}
