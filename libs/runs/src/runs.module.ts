import { Module } from '@nestjs/common';
import { DatabaseModule } from '@tidegate/database';
import { PipelinesModule } from '@tidegate/pipelines';
import { QueueModule } from '@tidegate/queue';
import { RevisionsModule } from '@tidegate/revisions';
import { AttemptLifecycle } from './attempt.lifecycle.js';
import { AttemptRunner } from './attempt.runner.js';
import { BackfillLauncher } from './backfills/backfill.launcher.js';
import { CommandRunner } from './command.runner.js';
import { ItemPlanner } from './for-each/item.planner.js';
import { Reconciler } from './reconciler.js';
import { RunCoordinator } from './run.coordinator.js';
import { RunLauncher } from './run.launcher.js';
import { RunReader } from './run.reader.js';
import { TaskPerformer } from './task.performer.js';

/** Runs, their tasks and their attempts: how they start, move on, are repaired and end. */
@Module({
  imports: [DatabaseModule, RevisionsModule, QueueModule, PipelinesModule],
  providers: [
    AttemptLifecycle,
    AttemptRunner,
    BackfillLauncher,
    CommandRunner,
    ItemPlanner,
    Reconciler,
    RunCoordinator,
    RunLauncher,
    RunReader,
    TaskPerformer,
  ],
  exports: [AttemptRunner, BackfillLauncher, RunCoordinator, RunLauncher, RunReader],
})
export class RunsModule {}
