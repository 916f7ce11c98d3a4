import { randomInt } from 'node:crypto';
import { MAX_ITEM_CONCURRENCY } from '@tidegate/core';
import type { Sql } from '@tidegate/database';
import { cutoffAfter, dateIn, type Job } from '@tidegate/definitions';
import type { Revision } from '@tidegate/revisions';
import { currentSpan } from '@tidegate/runtime';
import { RUN_DATE } from '@tidegate/sql';
import { refuseFarDate } from './backfills/backfill.policy.js';
import type { RunOptions } from './entities/run.entity.js';
import { advanceRun } from './run.advancer.js';
import { optionsOf, parametersOf, type RunRequest } from './run.request.js';
import { traceStart } from './run.spans.js';
import type { Step } from './step.js';
import {
  admitRun,
  countActiveRuns,
  insertRun,
  lockJob,
  lockRun,
  moveRun,
  type RunRow,
  waitingRuns,
} from './stores/run.store.js';
import { moveTasks, saveTasks } from './stores/task.store.js';

export interface NewRun {
  trigger: RunRow['trigger'];
  by: string;
  request?: RunRequest;
  scheduledFor?: Date;
  /**
   * The job task that starts the run, if one does. Such a run is never skipped for a full queue. It has its parent's
   * run date, and refreshes what its parent's repair does.
   */
  parent?: { attemptId: string; runDate: string | undefined; traceparent: string | null } & Pick<
    RunOptions,
    'repair' | 'of_past_date' | 'concurrency' | 'row_parameters'
  >;
  /** The backfill that the run is part of. Such a run is never skipped either. */
  backfillId?: string | null;
  idempotency?: { key: string; hash: string };
}

/** A random id that is short enough to type, and has none of the letters that look like digits. */
export function newRunId(): string {
  const alphabet = '0123456789abcdefghjkmnpqrstvwxyz';
  return Array.from({ length: 12 }, () => alphabet.charAt(randomInt(alphabet.length))).join('');
}

/**
 * How many of the job's runs would be waiting if one more came. The number is negative if there would still be room to
 * spare. It takes the job's lock.
 */
export async function countWaitingRuns(sql: Sql, job: Job): Promise<number> {
  await lockJob(sql, job.name);
  return (await countActiveRuns(sql, job.name)) + 1 - job.maxConcurrentRuns;
}

/** Records a run. It starts, waits for the job's other runs or, where there is no room to wait, is SKIPPED. */
export async function createRun(step: Step, revision: Revision, job: Job, run: NewRun): Promise<RunRow> {
  const { sql, now } = step;
  const { request = {}, scheduledFor, parent, idempotency, backfillId = null } = run;
  const ownDate = dateIn(job.timezone, scheduledFor ?? now);
  if (request.run_date !== undefined) refuseFarDate(job, request.run_date, now);
  const isOfPastDate = request.run_date !== undefined && request.run_date < ownDate;
  const options = {
    ...optionsOf(revision, job, request),
    repair: parent?.repair,
    concurrency: parent?.concurrency,
    row_parameters: parent?.row_parameters,
    of_past_date: isOfPastDate || parent?.of_past_date,
  };
  const parameters = { ...parametersOf(job, request), [RUN_DATE]: parent?.runDate ?? request.run_date ?? ownDate };
  const waiting = await countWaitingRuns(sql, job);
  const hasRoom = waiting <= job.maxQueuedRuns || parent !== undefined || backfillId !== null;
  const id = newRunId();
  const cause = run.trigger === 'manual' ? currentSpan()?.traceparent : parent?.traceparent;
  const row = await insertRun(sql, {
    id,
    traceparent: traceStart(
      step,
      'run',
      { id, job: job.name, trigger: run.trigger, scheduled_for: scheduledFor ?? null },
      cause,
    ),
    job: job.name,
    trigger: run.trigger,
    started_by: run.by,
    scheduled_for: scheduledFor ?? null,
    parameters,
    options,
    revision: revision.number,
    backfill_id: backfillId,
    repair_until: parent || isOfPastDate || backfillId !== null ? null : repairWindow(job, scheduledFor, now),
    parent_attempt: parent?.attemptId ?? null,
    idempotency_key: idempotency?.key ?? null,
    request_hash: idempotency?.hash ?? null,
  });
  await saveTasks(sql, row.id, job.tasks, (key) => options.only?.includes(key) === false);
  if (hasRoom) {
    await admitRuns(step, job.name);
    return row;
  }
  return skipRun(sql, job, row);
}

/** Ends a new run as SKIPPED, because its job has no room for it to wait. */
async function skipRun(sql: Sql, job: Job, row: RunRow): Promise<RunRow> {
  const note =
    job.maxQueuedRuns === 0
      ? 'Another run was under way, and the job has overlap: skip.'
      : `${job.maxQueuedRuns} runs were waiting already.`;
  const keys = job.tasks.map(({ key }) => key);
  await moveTasks(sql, row.id, keys, 'EXCLUDED');
  await moveRun(sql, row, 'SKIPPED', note);
  return { ...row, state: 'SKIPPED', note };
}

/**
 * Until when new files may repair a run. A cutoff that is a time of day means the next such time after the run's slot.
 * A run without a slot gets that cutoff only if it is still to come on the same day.
 */
function repairWindow({ onNewFiles, timezone }: Job, slot: Date | undefined, now: Date): Date | null {
  const cutoff = onNewFiles?.repairUntil;
  if (!cutoff) return null;
  const until = cutoffAfter(slot ?? now, cutoff, timezone);
  if (slot !== undefined || 'afterMs' in cutoff) return until;
  const isToday = dateIn(timezone, until) === dateIn(timezone, now);
  return isToday ? until : null;
}

/** Starts the runs and repairs that have waited longest, as far as `max_concurrent_runs`, or a `for_each`'s `concurrency`, lets it. */
export async function admitRuns(step: Step, jobName: string): Promise<void> {
  const { sql, definitions } = step;
  await lockJob(sql, jobName);
  const job = (await definitions.current(sql)).jobs.get(jobName);
  const ownLimit = job?.hasOwnRunLimit ? job.maxConcurrentRuns : undefined;
  for (const { id, options, under_way } of await waitingRuns(sql, jobName, ownLimit ?? MAX_ITEM_CONCURRENCY)) {
    if (under_way > (ownLimit ?? options.concurrency ?? 1)) return;
    const run = await lockRun(sql, id);
    if (run.ended_at) continue;
    const timeoutMs = (await definitions.at(run.revision, sql)).jobs.get(jobName)?.timeoutMs;
    await admitRun(sql, id, timeoutMs);
    await advanceRun(step, run);
  }
}
