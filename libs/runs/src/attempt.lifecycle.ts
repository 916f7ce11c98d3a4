import type { Failure } from '@tidegate/core';
import type { Database, Sql } from '@tidegate/database';
import { abandonFlows, failureOf, flowsOfAttempts, VALIDATION_FAILED } from '@tidegate/pipelines';
import type { AttemptQueue } from '@tidegate/queue';
import {
  type AttemptRow,
  createAttempts,
  endIfRunning,
  findAttempt,
  loadAttempts,
  nextInLine,
  seizeIfExpired,
  startIfFree,
} from './attempt.store.js';
import { advanceRun } from './run.advancer.js';
import { lockRun, moveRun, moveTasks, type RunRow } from './run.store.js';

const WORKER_LOST = 'worker_lost';

/** A task that takes its worker down would otherwise go on to take down all the others. */
const MAX_LOST_WORKERS = 3;

/** Starts and ends attempts. Each step is one transaction, and only what it committed is enqueued. */
export class AttemptLifecycle {
  constructor(
    private readonly database: Database,
    private readonly queue: AttemptQueue,
    readonly leaseSeconds: number,
  ) {}

  /** Undefined where there is nothing to do: a repeated delivery, or a pipeline whose running attempt will send this one again. */
  async claim(attemptId: string, worker: string): Promise<{ attempt: AttemptRow; run: RunRow } | undefined> {
    const found = await findAttempt(this.database, attemptId);
    if (found?.state !== 'QUEUED') return undefined;
    return this.locked(found, async (sql, run) => {
      const attempt = await startIfFree(sql, attemptId, worker, this.leaseSeconds);
      if (!attempt) return undefined;
      if (run.state === 'QUEUED') await moveRun(sql, run, 'RUNNING');
      await moveTasks(sql, run.id, [attempt.task], 'RUNNING');
      return { attempt, run };
    });
  }

  /** Does nothing if the attempt has been given up on meanwhile. */
  async finish(attempt: AttemptRow, failure: Failure | undefined): Promise<void> {
    this.queue.send(await this.locked(attempt, (sql, run) => end(sql, run, attempt, failure, false)));
  }

  /** Ends an attempt whose lease has run out. Of any number of callers, one wins. */
  async giveUp(attempt: AttemptRow): Promise<void> {
    const next = await this.locked(attempt, async (sql, run) => {
      if (!(await seizeIfExpired(sql, attempt.id))) return [];
      // A verdict stands although its worker died, and another attempt would only judge the same rows again.
      const verdict = failureOf((await flowsOfAttempts(sql, [attempt.id])).get(attempt.id) ?? []);
      if (verdict?.code === VALIDATION_FAILED) return end(sql, run, attempt, verdict, false);

      const earlier = (await loadAttempts(sql, [run.id])).filter(
        ({ task, repair, error }) => task === attempt.task && repair === attempt.repair && error?.code === WORKER_LOST,
      );
      const retry = earlier.length + 1 < MAX_LOST_WORKERS;
      const lost = `The worker ${attempt.worker ?? ''} stopped answering.`;
      const message = retry
        ? lost
        : `${lost} That makes ${MAX_LOST_WORKERS} in a row: see whether this task uses up their memory.`;
      return end(sql, run, attempt, { code: WORKER_LOST, message }, retry);
    });
    this.queue.send(next);
  }

  /** The pipeline's lock makes sure that an attempt either finds the pipeline free, or is seen by the one that frees it. */
  private locked<T>(attempt: AttemptRow, work: (sql: Sql, run: RunRow) => Promise<T>): Promise<T> {
    return this.database.transaction(async (sql) => {
      const run = await lockRun(sql, attempt.run_id);
      await sql.lock(`pipeline ${attempt.pipeline}`);
      return work(sql, run);
    });
  }
}

async function end(
  sql: Sql,
  run: RunRow,
  attempt: AttemptRow,
  failure: Failure | undefined,
  retry: boolean,
): Promise<string[]> {
  if (!(await endIfRunning(sql, attempt.id, failure))) return [];
  if (failure) await abandonFlows(sql, attempt.id);
  await moveTasks(sql, run.id, [attempt.task], retry ? 'RETRYING' : failure ? 'FAILED' : 'SUCCESS');
  const waiting = await nextInLine(sql, attempt.pipeline);
  return [...waiting, ...(retry ? await createAttempts(sql, run, [attempt.task]) : await advanceRun(sql, run))];
}
