import { required } from '@tidegate/core';
import type { Sql } from '@tidegate/database';
import type { RunState } from '../run.states.js';
import { type BackfillRow, runsByDate } from './backfill.store.js';

/** One date of a backfill. */
export interface BackfillDate {
  run_date: string;
  /** The id of its run. Null until that has started, and once it is past keeping. */
  id: string | null;
  state: RunState;
}

/** A backfill as the API gives it. */
export interface BackfillView {
  id: string;
  job: string;
  state: RunState;
  from: string;
  to: string;
  parameters: Record<string, string>;
  started_by: string;
  reason: string | null;
  note: string | null;
  repairs: number;
  created_at: string;
  ended_at: string | null;
  progress: { dates: number; succeeded: number; failed: number };
  /** One for each date, oldest first. */
  runs: BackfillDate[];
}

export async function viewOfBackfill(sql: Sql, backfill: BackfillRow): Promise<BackfillView> {
  const { id, job, dates, parameters, started_by, reason, note, repairs, ended_at } = backfill;
  const byDate = await runsByDate(sql, id);
  const pending = new Set(backfill.pending);
  const withoutRun = backfill.state === 'SUCCESS' ? 'SUCCESS' : 'CANCELED';
  const runs = dates.map((run_date): BackfillDate => {
    const run = byDate.get(run_date);
    return { run_date, id: run?.id ?? null, state: pending.has(run_date) ? 'QUEUED' : (run?.state ?? withoutRun) };
  });
  const count = (state: RunState) => runs.filter((run) => run.state === state).length;
  // The failed runs can each have been repaired by themselves, as a waiver takes.
  const isMended = ended_at !== null && count('SUCCESS') === dates.length;
  return {
    id,
    job,
    state: isMended ? 'SUCCESS' : backfill.state,
    from: required(dates.at(0), 'a date'),
    to: required(dates.at(-1), 'a date'),
    parameters,
    started_by,
    reason,
    note,
    repairs,
    created_at: backfill.created_at.toISOString(),
    ended_at: ended_at?.toISOString() ?? null,
    progress: { dates: dates.length, succeeded: count('SUCCESS'), failed: count('FAILED') },
    runs,
  };
}
