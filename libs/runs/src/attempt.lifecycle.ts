import { Inject, Injectable } from '@nestjs/common';
import { required, type Settings, TidegateError, toFailure } from '@tidegate/core';
import { Database } from '@tidegate/database';
import type { Definitions, Task } from '@tidegate/definitions';
import { queueLineage } from '@tidegate/events';
import { SETTINGS } from '@tidegate/runtime';
import { endAttempt, taskOf } from './attempt.ending.js';
import { startChildRun } from './child.run.js';
import { advanceItems } from './for-each/item.advancer.js';
import { MAX_LOST_WORKERS, WORKER_LOST } from './policies/retry.policy.js';
import { RunCoordinator } from './run.coordinator.js';
import type { Step } from './step.js';
import {
  type AttemptResult,
  type AttemptRow,
  findAttempt,
  lockUnfinishedAttempt,
  saveParameters,
  startIfFree,
} from './stores/attempt.store.js';
import { moveRun, type RunRow } from './stores/run.store.js';
import { type NewItem, saveItems } from './stores/task-item.store.js';
import { moveTasks } from './stores/task.store.js';
import { rowParametersOf } from './values/row.parameters.js';
import { valueFillerFor } from './values/value.filler.js';

/** An attempt that a worker has started, with its run and the definition of its task. */
export interface Claim {
  attempt: AttemptRow;
  run: RunRow;
  task: Task;
  /** The run's parameters, and the task's own. */
  parameters: Record<string, string>;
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

  /** Records the items of a `for_each`, and starts the first. The attempt then goes on without its worker. */
  fanOut(attempt: AttemptRow, items: readonly NewItem[], concurrency: number): Promise<void> {
    return this.coordinator.onAttempt(attempt, async (step, run) => {
      if (!(await lockUnfinishedAttempt(step.sql, attempt.id))) return;
      await saveItems(step.sql, attempt.id, items, concurrency);
      await advanceItems(step, run, { ...attempt, concurrency });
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
    const { sql } = step;
    const { work } = task;
    // A plain job task's whole work is to start its run. The end of that run ends the attempt.
    const childJob = work.kind === 'job' && !work.forEach ? work.job : undefined;
    const leaseSeconds = childJob === undefined ? this.leaseSeconds : undefined;
    const started = await startIfFree(sql, queued.id, { worker, engine }, leaseSeconds, task.timeoutMs);
    if (!started) return undefined;
    if (run.state === 'QUEUED') await startRun(step, run);
    await moveTasks(sql, run.id, [task.key], 'RUNNING');
    if (step.sendsLineage) await queueLineage(sql, { kind: 'attempt', attempt_id: started.id, state: 'RUNNING' });

    const attempt = await withOwnParameters(step, run, started, task);
    if (!attempt) return undefined;
    if (childJob !== undefined) await startChildRun(step, run, attempt, childJob);
    return { attempt, run, task, parameters: { ...run.parameters, ...attempt.parameters } };
  }
}

async function startRun({ sql, sendsLineage }: Step, run: RunRow): Promise<void> {
  await moveRun(sql, run, 'RUNNING');
  if (sendsLineage) await queueLineage(sql, { kind: 'run', run_id: run.id, repair: run.repairs, state: 'RUNNING' });
}

/** Gives a started attempt its task's parameters. Where one needs a value that is missing, it ends the attempt, and gives nothing. */
async function withOwnParameters(
  step: Step,
  run: RunRow,
  attempt: AttemptRow,
  task: Task,
): Promise<AttemptRow | undefined> {
  const written = Object.entries(task.parameters);
  const row_parameters = rowParametersOf(task);
  if (written.length === 0 && row_parameters.length === 0) return attempt;
  const fill = await valueFillerFor(step.sql, run.id, Object.values(task.parameters));
  try {
    const parameters =
      written.length > 0 ? Object.fromEntries(written.map(([name, text]) => [name, fill(text)])) : null;
    await saveParameters(step.sql, attempt.id, { parameters, row_parameters });
    return { ...attempt, parameters, row_parameters };
  } catch (error) {
    if (!(error instanceof TidegateError)) throw error;
    await endAttempt(step, run, attempt, { state: 'FAILED', error: toFailure(error) });
    return undefined;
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
