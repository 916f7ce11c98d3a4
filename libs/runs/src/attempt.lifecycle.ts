import { Inject, Injectable } from '@nestjs/common';
import { required, type Settings } from '@tidegate/core';
import { Database } from '@tidegate/database';
import type { Definitions, Task } from '@tidegate/definitions';
import { SETTINGS } from '@tidegate/runtime';
import { RUN_DATE } from '@tidegate/sql';
import { endAttempt, taskOf } from './attempt.ending.js';
import { MAX_LOST_WORKERS, WORKER_LOST } from './policies/retry.policy.js';
import { createRun } from './run.admission.js';
import { RunCoordinator } from './run.coordinator.js';
import { jobOf } from './run.request.js';
import type { Step } from './step.js';
import {
  type AttemptResult,
  type AttemptRow,
  findAttempt,
  lockUnfinishedAttempt,
  startIfFree,
} from './stores/attempt.store.js';
import { moveRun, type RunRow } from './stores/run.store.js';
import { moveTasks } from './stores/task.store.js';

/** An attempt that a worker has started, with its run and the definition of its task. */
export interface Claim {
  attempt: AttemptRow;
  run: RunRow;
  task: Task;
}

/** Whether a worker would run an attempt. */
export type AttemptFilter = (attempt: AttemptRow) => boolean;

/** Starts and ends attempts, each in one step. */
@Injectable()
export class AttemptLifecycle {
  readonly leaseSeconds: number;

  constructor(
    private readonly database: Database,
    private readonly coordinator: RunCoordinator,
    @Inject(SETTINGS) settings: Settings,
  ) {
    this.leaseSeconds = settings.leaseSeconds;
  }

  /**
   * Starts a queued attempt for a worker. Returns undefined if the queue has sent the attempt twice, if it isn't due,
   * or if its pipeline is busy. The end of the pipeline's running attempt enqueues the next one.
   */
  async claim(attemptId: string, worker: string): Promise<Claim | undefined> {
    const found = await findAttempt(this.database, attemptId);
    if (found?.state !== 'QUEUED') return undefined;
    return this.coordinator.onAttempt(found, (step, run) => this.start(step, run, found, worker));
  }

  /**
   * Records an attempt's result, unless the attempt has been ended meanwhile. In the same step, the worker claims the
   * first attempt of the run that has become ready and that it `takes`. The others go to the queue.
   */
  finish(attempt: AttemptRow, result: AttemptResult, takes: AttemptFilter = () => false): Promise<Claim | undefined> {
    return this.coordinator.onAttempt(attempt, async (step, run) => {
      if (!(await lockUnfinishedAttempt(step.sql, attempt.id))) return undefined;
      await endAttempt(step, run, attempt, result);
      // A job task is left to the queue: starting it here would take a job's lock after a pipeline's.
      const next = step.dispatches.find(
        (each) => each.run_id === run.id && !each.delayMs && each.kind !== 'job' && takes(each),
      );
      if (!next) return undefined;
      if (next.pipeline !== null && !(await step.sql.tryLock(`pipeline ${next.pipeline}`))) return undefined;
      const claim = await this.start(step, run, next, workerOf(attempt));
      if (claim) step.dispatches = step.dispatches.filter((each) => each !== next);
      return claim;
    });
  }

  /** Ends an attempt if its timeout or its lease has run out. Of any number of callers, one does. */
  expire(attempt: AttemptRow): Promise<void> {
    return this.coordinator.onAttempt(attempt, async (step, run) => {
      const { isTimedOut, isExpired } = (await lockUnfinishedAttempt(step.sql, attempt.id)) ?? {};
      if (isTimedOut) {
        const seconds = ((await taskOf(step, run, attempt)).timeoutMs ?? 0) / 1000;
        const error = { code: 'timed_out', message: `${attempt.task} was stopped at its timeout of ${seconds} s.` };
        await endAttempt(step, run, attempt, { state: 'TIMED_OUT', error });
      } else if (isExpired) {
        const message = `The worker ${workerOf(attempt)} stopped answering. A task fails once it has lost ${MAX_LOST_WORKERS}: see whether it uses up their memory.`;
        await endAttempt(step, run, attempt, { state: 'FAILED', error: { code: WORKER_LOST, message } });
      }
    });
  }

  private async start(step: Step, run: RunRow, queued: AttemptRow, worker: string): Promise<Claim | undefined> {
    const task = await taskOf(step, run, queued);
    const { pipelines } = await step.definitions.at(queued.revision, step.sql);
    const engine = engineOf(queued, pipelines);
    const attempt = await startIfFree(step.sql, queued.id, { worker, engine }, this.leaseSeconds, task.timeoutMs);
    if (!attempt) return undefined;
    if (run.state === 'QUEUED') await moveRun(step.sql, run, 'RUNNING');
    await moveTasks(step.sql, run.id, [attempt.task], 'RUNNING');
    await startChildRun(step, { attempt, run, task });
    return { attempt, run, task };
  }
}

/** The worker of an attempt that has started. */
function workerOf(attempt: AttemptRow): string {
  return required(attempt.worker, 'the worker of a started attempt');
}

/** The engine that runs a pipeline task's attempt. Other kinds of task have none. */
function engineOf({ kind, pipeline }: AttemptRow, pipelines: Definitions['pipelines']): AttemptRow['engine'] {
  if (kind !== 'pipeline') return null;
  const cluster = pipeline === null ? undefined : pipelines.get(pipeline)?.cluster;
  return cluster ? 'spark' : 'duckdb';
}

/** A job task's whole work is to start its run. The end of that run ends the attempt. */
async function startChildRun(step: Step, { attempt, run, task: { work } }: Claim): Promise<void> {
  if (work.kind !== 'job') return;
  const revision = await step.definitions.at(attempt.revision, step.sql);
  const job = jobOf(revision, work.job);
  const inherited = Object.entries(run.parameters).filter(([name]) => job.parameters.has(name));
  await createRun(step, revision, job, {
    trigger: 'job',
    by: `the run ${run.id} of ${run.job}`,
    request: {
      parameters: { ...Object.fromEntries(inherited), ...work.parameters },
      full_refresh: run.options.full_refresh === true && !run.options.repair,
      force: run.options.force,
    },
    parent: {
      attemptId: attempt.id,
      runDate: run.parameters[RUN_DATE],
      repair: run.options.repair,
      of_past_date: run.options.of_past_date,
    },
    backfillId: run.backfill_id,
  });
}
