import { dateIn, type Job, pipelinesRunBy } from '@tidegate/definitions';
import { readCheckpoints } from '@tidegate/pipelines';
import type { Revision } from '@tidegate/revisions';
import { RUN_DATE } from '@tidegate/sql';
import type { Step } from '../step.js';
import { viewsOfOneDate } from './backfill.policy.js';

/** The materialized views that a run of the job for this date would take back to it, from a later one. */
export async function viewsLeftBehind(
  { sql, now }: Step,
  revision: Revision,
  job: Job,
  date: string,
): Promise<string[]> {
  const tables = viewsOfOneDate(revision, pipelinesRunBy(revision, job.tasks)).map(({ table }) => table);
  const checkpoints = await readCheckpoints(sql, tables);
  return tables.filter(
    (table) => date < (checkpoints.get(table)?.basis?.parameters[RUN_DATE] ?? dateIn(job.timezone, now)),
  );
}
