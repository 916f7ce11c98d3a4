import type { Sql } from '@tidegate/database';
import { type FlowReport, flowsOfAttempts, type RunFamily } from '@tidegate/pipelines';
import { Any } from 'typeorm';
import { RunEntity } from '../entities/run.entity.js';
import type { AttemptRow } from './attempt.store.js';
import type { RunRow } from './run.store.js';

/** The attempts, and all those in the runs that they started as job tasks. */
export async function withDescendants(sql: Sql, attemptIds: readonly string[]): Promise<string[]> {
  const rows = await sql.rows<{ id: string }>(
    `WITH RECURSIVE family(id) AS (SELECT unnest($1::uuid[])
       UNION SELECT a.id FROM family f JOIN runs r ON r.parent_attempt = f.id JOIN attempts a ON a.run_id = r.id)
     SELECT id FROM family`,
    [attemptIds],
  );
  return rows.map(({ id }) => id);
}

/** By attempt: the flows of this one and, for a job task, those of the runs under it. */
export async function flowsUnder(sql: Sql, attemptId: string | null): Promise<Map<string, FlowReport[]>> {
  return flowsOfAttempts(sql, await withDescendants(sql, attemptId ? [attemptId] : []));
}

/** The run whose `job` task started another run. Where such tasks are nested, it is the outermost run. */
export interface OuterRun {
  id: string;
  job: string;
  task: string;
}

/** The outer run of each of these runs that has one, by the inner run's id. */
export async function outerRunsOf(
  sql: Sql,
  runs: readonly { id: string; parent_attempt: string | null }[],
): Promise<Map<string, OuterRun>> {
  const innerIds = runs.filter(({ parent_attempt }) => parent_attempt !== null).map(({ id }) => id);
  if (innerIds.length === 0) return new Map();
  const rows = await sql.rows<OuterRun & { inner_id: string }>(
    `WITH RECURSIVE chain AS (
       SELECT id AS inner_id, id, job, NULL::text AS task, parent_attempt FROM runs WHERE id = ANY ($1)
       UNION ALL
       SELECT c.inner_id, r.id, r.job, a.task, r.parent_attempt
       FROM chain c JOIN attempts a ON a.id = c.parent_attempt JOIN runs r ON r.id = a.run_id)
     SELECT inner_id, id, job, task FROM chain WHERE parent_attempt IS NULL`,
    [innerIds],
  );
  return new Map(rows.map(({ inner_id, ...outer }) => [inner_id, outer]));
}

/** The outermost run above this one, and all the runs that it has started through job tasks, at any depth. */
export async function familyOf(sql: Sql, runId: string): Promise<RunFamily> {
  const rows = await sql.rows<{ id: string; is_outermost: boolean }>(
    `WITH RECURSIVE above AS (
       SELECT id, parent_attempt FROM runs WHERE id = $1
       UNION SELECT r.id, r.parent_attempt FROM above JOIN attempts a ON a.id = above.parent_attempt JOIN runs r ON r.id = a.run_id
     ), below AS (
       SELECT id, true AS is_outermost FROM above WHERE parent_attempt IS NULL
       UNION SELECT r.id, false FROM below JOIN attempts a ON a.run_id = below.id JOIN runs r ON r.parent_attempt = a.id
     ) SELECT * FROM below`,
    [runId],
  );
  const outermost = rows.find(({ is_outermost }) => is_outermost)?.id ?? runId;
  return { outermost, members: new Set(rows.map(({ id }) => id)) };
}

/** The runs that these attempts of job tasks have started. */
export function runsStartedBy(sql: Sql, attemptIds: readonly string[]): Promise<RunRow[]> {
  return sql.repository(RunEntity).findBy({ parent_attempt: Any(attemptIds) });
}

/** The attempts of job tasks without `for_each` that are still running, although the run that each started, its `child`, has ended. */
export function jobTasksToEnd(sql: Sql): Promise<(AttemptRow & { child: string })[]> {
  return sql.rows(
    `SELECT a.*, r.id AS child FROM attempts a JOIN runs r ON r.parent_attempt = a.id
     WHERE a.state = 'RUNNING' AND a.concurrency IS NULL AND r.ended_at IS NOT NULL`,
  );
}

/** The runs that go on although the job task that started them has ended, and that nobody has repaired. */
export function orphanedRuns(sql: Sql): Promise<Pick<RunRow, 'id'>[]> {
  return sql.rows(
    `SELECT r.id FROM runs r JOIN attempts a ON a.id = r.parent_attempt
     WHERE r.ended_at IS NULL AND r.repairs = 0 AND a.ended_at IS NOT NULL`,
  );
}
