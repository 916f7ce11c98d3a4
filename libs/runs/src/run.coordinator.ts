import { Inject, Injectable } from '@nestjs/common';
import type { Clock, ErrorReporter, Settings } from '@tidegate/core';
import { Database } from '@tidegate/database';
import { AttemptQueue } from '@tidegate/queue';
import { DefinitionStore } from '@tidegate/revisions';
import { CLOCK, REPORTER, SETTINGS, Tracing } from '@tidegate/runtime';
import { endAttempt, stopRun } from './attempt.ending.js';
import { advanceBackfill } from './backfills/backfill.advancer.js';
import { idleBackfills } from './backfills/backfill.store.js';
import { advanceItems } from './for-each/item.advancer.js';
import { admitRuns } from './run.admission.js';
import type { Step } from './step.js';
import { type AttemptRow, lockUnfinishedAttempt } from './stores/attempt.store.js';
import { jobTasksToEnd, orphanedRuns } from './stores/run-family.store.js';
import { findRun, jobsWithWaitingRuns, lockRun, type RunRow } from './stores/run.store.js';
import { forEachTasksToAdvance } from './stores/task-item.store.js';

/** Runs the transactions that change runs, and then what follows from them. Only what was committed is enqueued. */
@Injectable()
export class RunCoordinator {
  constructor(
    private readonly database: Database,
    private readonly definitions: DefinitionStore,
    private readonly queue: AttemptQueue,
    private readonly tracing: Tracing,
    @Inject(SETTINGS) private readonly settings: Settings,
    @Inject(CLOCK) private readonly clock: Clock,
    @Inject(REPORTER) private readonly report: ErrorReporter,
  ) {}

  /** Runs `work` in one transaction. After the commit, it enqueues the step's attempts and settles other runs. */
  async step<T>(work: (step: Step) => Promise<T>): Promise<T> {
    const { step, result } = await this.database.transaction(async (sql) => {
      const current: Step = {
        sql,
        definitions: this.definitions,
        now: this.clock.now(),
        tracing: this.tracing,
        sendsLineage: this.settings.lineage !== undefined,
        dispatches: [],
        affectsOthers: false,
      };
      return { step: current, result: await work(current) };
    });
    this.queue.send(step.dispatches);
    // The step is committed, so a failure here is only reported. The reconciler's next pass settles again.
    if (step.affectsOthers)
      await this.settle().catch((error: unknown) => this.report('starting the runs that waited', error));
    return result;
  }

  /**
   * Runs a step with the attempt's run and pipeline locked. The pipeline's lock makes sure that an attempt which frees
   * the pipeline sees any attempt that waits for it.
   */
  onAttempt<T>(attempt: AttemptRow, work: (step: Step, run: RunRow) => Promise<T>): Promise<T> {
    return this.step(async (step) => {
      const runLock = lockRun(step.sql, attempt.run_id);
      const pipelineLock = attempt.pipeline === null ? undefined : step.sql.lock(`pipeline ${attempt.pipeline}`);
      const [run] = await Promise.all([runLock, pipelineLock]);
      return work(step, run);
    });
  }

  /**
   * Runs `work` on each item in turn. An error is reported and not thrown, so an item that keeps failing holds up no
   * other.
   */
  async forEach<Item>(items: readonly Item[], doing: string, work: (item: Item) => Promise<void>): Promise<void> {
    for (const item of items) await work(item).catch((error: unknown) => this.report(doing, error));
  }

  /**
   * Applies the end of a run or a job task to other runs: ends job tasks, goes on with each for_each, cancels
   * orphaned runs, and starts runs that waited and the next dates of backfills. Each gets a transaction of its own,
   * so no two runs are locked in opposite orders.
   */
  async settle(): Promise<void> {
    const { database } = this;
    const [ended, toAdvance] = await Promise.all([jobTasksToEnd(database), forEachTasksToAdvance(database)]);
    await this.forEach(ended, 'ending a job task', (attempt) =>
      this.onAttempt(attempt, (step, run) => endJobTask(step, run, attempt, attempt.child)),
    );

    await this.forEach(toAdvance, 'going on with a for_each', (attempt) =>
      this.onAttempt(attempt, (step, run) => advanceItems(step, run, attempt)),
    );

    const orphans = await orphanedRuns(database);
    await this.forEach(orphans, "canceling a job task's run", async ({ id }) => {
      await this.step(async (step) => {
        const run = await lockRun(step.sql, id);
        if (!run.ended_at) await stopRun(step, run, 'CANCELED', 'The task that started this run was stopped.');
      });
    });

    const waiting = await jobsWithWaitingRuns(database);
    await this.forEach(waiting, 'starting a run that waited', (job) => this.step((step) => admitRuns(step, job)));

    // A backfill's next date comes last, so that it queues behind the runs that were waiting.
    await this.forEach(await idleBackfills(database), 'going on with a backfill', (id) =>
      this.step((step) => advanceBackfill(step, id)),
    );
  }
}

/** Ends a job task's attempt with the result of the run that it started. */
async function endJobTask(step: Step, run: RunRow, attempt: AttemptRow, childId: string): Promise<void> {
  const { job, state, ended_at } = await findRun(step.sql, childId);
  if (!ended_at || !(await lockUnfinishedAttempt(step.sql, attempt.id))) return;
  const error = {
    code: 'job_failed',
    message: `The run ${childId} of ${job} ended ${state}. See why with: tidegate runs ${childId}`,
  };
  await endAttempt(step, run, attempt, state === 'SUCCESS' ? { state } : { state: 'FAILED', error });
}
