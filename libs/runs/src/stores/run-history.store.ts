import { type Failure, required } from '@tidegate/core';
import { type Page, type PageRequest, type Sql, toPage } from '@tidegate/database';
import { waiverEventsOf } from '@tidegate/events';
import type { WaiverNote } from '@tidegate/gates';
import type { RunState, TaskState } from '../run.states.js';
import { IS_WHOLE_JOB } from './run-search.store.js';
import type { RunRow } from './run.store.js';

/** A run without its attempts and counts, which is all that a list of many needs. */
export type RunSummary = Pick<
  RunRow,
  'id' | 'job' | 'state' | 'started_by' | 'repairs' | 'created_at' | 'started_at' | 'ended_at'
> & { trigger: string };

export interface RunWithStates extends RunSummary {
  /** The time from the first start to the last end of the run's attempts, before any repair. */
  seconds: number | null;
  tasks: { key: string; state: TaskState }[];
}

export interface FailedRun extends RunSummary {
  task: string | null;
  error: Failure | null;
}

const FIELDS = 'id, job, state, trigger, started_by, repairs, created_at, started_at, ended_at';

/** A page of a job's runs with the states of their tasks, newest first. */
export async function runHistory(
  sql: Sql,
  job: string,
  { state, ...page }: PageRequest & { state?: RunState },
): Promise<Page<RunWithStates>> {
  const rows = await sql.rows<RunWithStates & { position: number }>(
    `SELECT r.*,
       (SELECT extract(epoch FROM max(ended_at) - min(started_at))::float8 FROM attempts WHERE run_id = r.id AND repair = 0) AS seconds,
       (SELECT coalesce(json_agg(json_build_object('key', key, 'state', state) ORDER BY position), '[]') FROM tasks WHERE run_id = r.id) AS tasks
     FROM (SELECT ${FIELDS}, position FROM runs WHERE job = $1 AND position < $2 AND ($3::text IS NULL OR state = $3)
           ORDER BY position DESC LIMIT $4) r ORDER BY position DESC`,
    [job, page.cursor ?? Number.MAX_SAFE_INTEGER, state, page.limit + 1],
  );
  const { items, next_cursor } = toPage(rows, page, ({ position }) => position);
  return { items: items.map(({ position: _position, ...run }) => run), next_cursor };
}

/** The last `count` runs of each job, oldest first. */
export function recentRuns(sql: Sql, jobs: readonly string[], count: number): Promise<RunSummary[]> {
  return sql.rows(
    `SELECT ${FIELDS} FROM unnest($1::text[]) AS j(name),
       LATERAL (SELECT * FROM runs WHERE job = name ORDER BY position DESC LIMIT $2) r ORDER BY position`,
    [jobs, count],
  );
}

/**
 * Whether the run `r` has a failure that nothing has mended. A repair hides the state FAILED while it runs, and for good
 * if it is canceled, so the run's events say how it last ended by itself.
 */
const STANDS_FAILED = `CASE
  WHEN r.state IN ('FAILED', 'SUCCESS', 'SKIPPED') THEN r.state = 'FAILED'
  WHEN r.state = 'CANCELED' AND EXISTS (SELECT FROM tasks WHERE run_id = r.id AND state IN ('FAILED', 'TIMED_OUT')) THEN true
  WHEN r.repairs = 0 THEN false
  ELSE 'FAILED' = (
    SELECT details ->> 'state' FROM events
    WHERE run_id = r.id AND CASE WHEN type = 'run_state_changed' THEN details ->> 'state' IN ('FAILED', 'SUCCESS') END
    ORDER BY id DESC LIMIT 1)
  END`;

/** Each job's last failed run, until a repair of it or a later run of the whole job succeeds. Newest first. */
export function unresolvedFailures(sql: Sql, jobs: readonly string[]): Promise<FailedRun[]> {
  return sql.rows(
    `SELECT ${FIELDS}, task, error FROM unnest($1::text[]) AS j(name),
       LATERAL (SELECT * FROM runs r WHERE job = name AND ((state = 'SUCCESS' AND ${IS_WHOLE_JOB}) OR ${STANDS_FAILED})
                ORDER BY position DESC LIMIT 1) r
       LEFT JOIN LATERAL (
         SELECT a.task, a.error FROM tasks t JOIN attempts a ON a.run_id = t.run_id AND a.task = t.key
         WHERE t.run_id = r.id AND t.state <> 'SUCCESS' AND a.state IN ('FAILED', 'TIMED_OUT')
         ORDER BY t.state IN ('FAILED', 'TIMED_OUT') DESC, t.position, a.number DESC LIMIT 1) cause ON true
     WHERE state <> 'SUCCESS' ORDER BY position DESC`,
    [jobs],
  );
}

/** The waivers that the repairs of these runs gave, oldest first, by the run's id. */
export async function waiversOf(
  sql: Sql,
  runs: readonly { id: string; repairs: number }[],
): Promise<Map<string, WaiverNote[]>> {
  const repairedIds = runs.filter(({ repairs }) => repairs > 0).map(({ id }) => id);
  if (repairedIds.length === 0) return new Map();
  const waivers = new Map<string, WaiverNote[]>(repairedIds.map((id) => [id, []]));
  for (const { run_id, details } of await waiverEventsOf(sql, repairedIds))
    waivers.get(required(run_id, 'the run of a waiver'))?.push(details as unknown as WaiverNote);
  return waivers;
}
