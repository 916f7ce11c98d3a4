import { TidegateError } from '@tidegate/core';
import type { Sql } from '@tidegate/database';
import { createRun } from '../run.admission.js';
import { repairRun } from '../run.repair.js';
import { jobOf } from '../run.request.js';
import type { Step } from '../step.js';
import type { RunRow } from '../stores/run.store.js';
import { loadTasks } from '../stores/task.store.js';
import { alertOnBackfill } from './backfill.alerts.js';
import {
  type BackfillRow,
  endBackfill,
  findBackfill,
  lockBackfill,
  retryDates,
  runsByDate,
  takePendingDate,
} from './backfill.store.js';

/** Starts a backfill's next date or, after the last, ends it. It does nothing while one of its runs is under way. */
export async function advanceBackfill(step: Step, id: string): Promise<void> {
  const { sql } = step;
  const backfill = await lockBackfill(sql, id);
  const runs = await runsByDate(sql, id);
  if (backfill.ended_at || [...runs.values()].some(({ ended_at }) => !ended_at)) return;

  const [date] = backfill.pending;
  if (date !== undefined) {
    await takePendingDate(sql, id);
    const run = runs.get(date);
    // Someone has repaired the date's run by itself.
    if (run?.state === 'SUCCESS') return advanceBackfill(step, id);
    return startDate(step, backfill, date, run);
  }

  const failed = [...runs].filter(([, { state }]) => state !== 'SUCCESS');
  const heldUp = backfill.has_retried ? [] : await datesHeldUpByOthers(sql, failed);
  if (heldUp.length > 0) {
    await retryDates(sql, id, heldUp);
    return advanceBackfill(step, id);
  }
  await endBackfill(sql, id, failed.length > 0 ? 'FAILED' : 'SUCCESS');
  await alertOnBackfill(step, backfill, runs);
}

async function startDate(step: Step, backfill: BackfillRow, date: string, earlier: RunRow | undefined): Promise<void> {
  const { sql } = step;
  const { id, started_by, parameters } = backfill;
  try {
    const revision = await step.definitions.current(sql);
    const job = jobOf(revision, backfill.job);
    if (earlier) await repairRun(step, earlier.id, {}, { name: started_by, reason: `For the backfill ${id}` });
    else
      await createRun(step, revision, job, {
        trigger: 'backfill',
        by: started_by,
        request: { parameters, run_date: date },
        backfillId: id,
      });
  } catch (error) {
    // A deploy has taken the job, or one of its parameters, away.
    if (!(error instanceof TidegateError)) throw error;
    await endBackfill(sql, id, 'FAILED', `It could not go on with ${date}: ${error.message}`);
    await alertOnBackfill(step, await findBackfill(sql, id), await runsByDate(sql, id));
  }
}

/** The dates whose readers were refused only because other dates were still stale. The later runs may have mended those. */
async function datesHeldUpByOthers(sql: Sql, failed: readonly [string, RunRow][]): Promise<string[]> {
  const dates: string[] = [];
  for (const [date, run] of failed) {
    const errors = (await loadTasks(sql, [run.id])).flatMap(({ state, error }) =>
      state === 'FAILED' ? (error ?? []) : [],
    );
    if (errors.length > 0 && errors.every(({ backfill }) => backfill)) dates.push(date);
  }
  return dates;
}
