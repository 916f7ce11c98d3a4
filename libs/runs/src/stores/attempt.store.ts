import { type Failure, showFailure } from '@tidegate/core';
import { isAmong, type Row, type Sql } from '@tidegate/database';
import { type NewEvent, recordEvents } from '@tidegate/events';
import type { Dispatch } from '@tidegate/queue';
import { Any } from 'typeorm';
import { AttemptEntity } from '../entities/attempt.entity.js';
import type { AttemptState } from '../run.states.js';
import type { RunRow } from './run.store.js';

export type AttemptRow = Row<AttemptEntity>;

export type AttemptResult =
  | { state: 'SUCCESS'; outcome?: boolean; values?: Record<string, string>; error?: undefined }
  | { state: 'FAILED' | 'TIMED_OUT' | 'CANCELED'; error: Failure };

/**
 * Holds for a running attempt. One that is past its timeout counts as ended, even before the reconciler has ended it.
 */
const IS_LIVE = "state = 'RUNNING' AND (timeout_at IS NULL OR timeout_at > now())";

function eventOf({ id, run_id, task, pipeline, number, state, worker, error }: AttemptRow): NewEvent {
  const details = { number, state, worker, error: error && showFailure(error, false) };
  return { type: 'attempt_state_changed', run_id, task, attempt_id: id, pipeline, details };
}

/** Runs a statement that changes the state of attempts and returns them, and logs each change. */
async function changeAttempts(sql: Sql, statement: string, values: unknown[]): Promise<AttemptRow[]> {
  const attempts = await sql.rows<AttemptRow>(`${statement} RETURNING *`, values);
  await recordEvents(sql, attempts.map(eventOf));
  return attempts;
}

/** Adds a QUEUED attempt for each of these tasks, due after `delayMs`. The caller enqueues them after the commit. */
export async function createAttempts(
  sql: Sql,
  run: RunRow,
  keys: readonly string[],
  delayMs = 0,
): Promise<(AttemptRow & Dispatch)[]> {
  if (keys.length === 0) return [];
  const attempts = await changeAttempts(
    sql,
    `INSERT INTO attempts (run_id, task, kind, pool, runs_commands, pipeline, repair, revision, state, not_before, enqueued_at, number)
     SELECT run_id, key, kind, pool, runs_commands, pipeline, $3, $4, 'QUEUED', due, due,
       1 + (SELECT count(*) FROM attempts a WHERE a.run_id = t.run_id AND a.task = t.key)
     FROM tasks t, LATERAL (SELECT now() + make_interval(secs => $5) AS due) d
     WHERE run_id = $1 AND key ${isAmong(keys, 2)} ORDER BY position`,
    [run.id, keys, run.repairs, run.revision, delayMs / 1000],
  );
  return attempts.map((attempt) => ({ ...attempt, delayMs }));
}

export function findAttempt(sql: Sql, id: string): Promise<AttemptRow | undefined> {
  return sql.maybe('SELECT * FROM attempts WHERE id = $1', [id]);
}

export function loadAttempts(sql: Sql, runIds: readonly string[]): Promise<AttemptRow[]> {
  return sql.rows(`SELECT * FROM attempts WHERE run_id ${isAmong(runIds, 1)} ORDER BY number`, [runIds]);
}

export async function attemptIdsOf(sql: Sql, runId: string, keys: readonly string[]): Promise<string[]> {
  const rows = await sql.rows<{ id: string }>('SELECT id FROM attempts WHERE run_id = $1 AND task = ANY ($2)', [
    runId,
    keys,
  ]);
  return rows.map(({ id }) => id);
}

export function hasLiveAttempts(sql: Sql, runId: string): Promise<boolean> {
  return sql.won(
    "SELECT FROM attempts WHERE run_id = $1 AND state IN ('QUEUED', 'RUNNING') ORDER BY task DESC LIMIT 1",
    [runId],
  );
}

/** The codes of the errors that the attempt's task has had, since the run or its last repair began. */
export async function errorCodesSoFar(sql: Sql, { run_id, task, repair }: AttemptRow): Promise<string[]> {
  const rows = await sql.repository(AttemptEntity).find({ where: { run_id, task, repair }, order: { number: 'ASC' } });
  return rows.map(({ error }) => error?.code ?? '');
}

/**
 * Starts the attempt, unless it has started, isn't due, or its pipeline is busy. The caller holds the pipeline's lock.
 * Without `leaseSeconds` its lease never ends, which is for an attempt that no worker stays with.
 */
export async function startIfFree(
  sql: Sql,
  id: string,
  { worker, engine }: Pick<AttemptRow, 'worker' | 'engine'>,
  leaseSeconds: number | undefined,
  timeoutMs?: number,
): Promise<AttemptRow | undefined> {
  const statement = `UPDATE attempts a
    SET state = 'RUNNING', worker = $2, engine = $5, started_at = now(), timeout_at = now() + make_interval(secs => $4),
      lease_expires_at = coalesce(now() + make_interval(secs => $3), 'infinity')
    WHERE id = $1 AND state = 'QUEUED' AND not_before <= clock_timestamp()
      AND NOT EXISTS (SELECT FROM attempts WHERE pipeline = a.pipeline AND state = 'RUNNING')`;
  const timeoutSeconds = timeoutMs === undefined ? undefined : timeoutMs / 1000;
  const [started] = await changeAttempts(sql, statement, [id, worker, leaseSeconds, timeoutSeconds, engine]);
  return started;
}

/** Extends an attempt's lease. Returns false if the attempt has ended or is past its timeout. */
export function renewLease(sql: Sql, id: string, leaseSeconds: number): Promise<boolean> {
  return sql.won(
    `UPDATE attempts SET lease_expires_at = CASE WHEN isfinite(lease_expires_at) THEN now() + make_interval(secs => $2) ELSE lease_expires_at END
     WHERE id = $1 AND ${IS_LIVE} RETURNING id`,
    [id, leaseSeconds],
  );
}

export function isLive(sql: Sql, id: string): Promise<boolean> {
  return sql.won(`SELECT FROM attempts WHERE id = $1 AND ${IS_LIVE}`, [id]);
}

/** The guard on a worker's writes. Until the transaction ends, nobody can end the attempt. */
export function lockRunningAttempt(sql: Sql, id: string): Promise<boolean> {
  return sql.won(`SELECT FROM attempts WHERE id = $1 AND ${IS_LIVE} FOR SHARE`, [id]);
}

/**
 * Locks an attempt in order to end it. The lock waits for a worker's commit that is under way, and keeps the worker
 * from starting another. Returns undefined if the attempt has ended.
 */
export function lockUnfinishedAttempt(
  sql: Sql,
  id: string,
): Promise<{ isTimedOut: boolean | null; isExpired: boolean | null } | undefined> {
  return sql.maybe(
    `SELECT timeout_at <= now() AS "isTimedOut", lease_expires_at <= now() AS "isExpired"
     FROM attempts WHERE id = $1 AND ended_at IS NULL FOR NO KEY UPDATE`,
    [id],
  );
}

/** Stores an attempt's result. The caller has locked the attempt with `lockUnfinishedAttempt`. */
export async function recordEnd(sql: Sql, attempt: AttemptRow, result: AttemptResult): Promise<void> {
  const { state, error = null } = result;
  const { outcome, values }: Partial<Extract<AttemptResult, { state: 'SUCCESS' }>> = result.error ? {} : result;
  await sql.write(
    `UPDATE attempts SET state = $2, error = $3, outcome = $4, task_values = $5, ended_at = now(), lease_expires_at = NULL
     WHERE id = $1 AND ended_at IS NULL`,
    [attempt.id, state, error && JSON.stringify(error), outcome, values && JSON.stringify(values)],
  );
  await recordEvents(sql, [eventOf({ ...attempt, state, error })]);
}

/** The oldest attempt that is due and waits for this pipeline, as a list of one or none. */
export function nextInLine(sql: Sql, pipeline: string): Promise<AttemptRow[]> {
  return sql.rows(
    "SELECT * FROM attempts WHERE pipeline = $1 AND state = 'QUEUED' AND not_before <= clock_timestamp() ORDER BY created_at LIMIT 1",
    [pipeline],
  );
}

export async function saveParameters(
  sql: Sql,
  id: string,
  own: Pick<AttemptRow, 'parameters' | 'row_parameters'>,
): Promise<void> {
  await sql.repository(AttemptEntity).update({ id }, own);
}

/** The attempts of these tasks of a run, oldest first. */
export function attemptsOfTasks(sql: Sql, runId: string, keys: readonly string[]): Promise<AttemptRow[]> {
  return sql.repository(AttemptEntity).find({ where: { run_id: runId, task: Any(keys) }, order: { number: 'ASC' } });
}

export async function saveApplication(sql: Sql, id: string, application: string): Promise<void> {
  await sql.repository(AttemptEntity).update({ id }, { spark_application_id: application });
}

/** Whether an attempt is running this pipeline. The answer holds while the caller has the pipeline's lock. */
export function isUpdating(sql: Sql, pipeline: string): Promise<boolean> {
  return sql.won("SELECT FROM attempts WHERE pipeline = $1 AND state = 'RUNNING'", [pipeline]);
}

/** The attempts that are running a pipeline. */
export function runningUpdates(sql: Sql): Promise<AttemptRow[]> {
  return sql.rows("SELECT * FROM attempts WHERE state = 'RUNNING' AND pipeline IS NOT NULL");
}

/** The attempts of all tasks in one repair of a run. Repair 0 is the run itself. */
export async function attemptIdsOfRepair(sql: Sql, runId: string, repair: number): Promise<string[]> {
  const attempts = await sql.repository(AttemptEntity).find({ select: { id: true }, where: { run_id: runId, repair } });
  return attempts.map(({ id }) => id);
}

/** By id, the states of those of these attempts that are on record. An id need not be a UUID. */
export async function statesOfAttempts(sql: Sql, ids: readonly string[]): Promise<Map<string, AttemptState>> {
  const rows = await sql.rows<Pick<AttemptRow, 'id' | 'state'>>(
    'SELECT id, state FROM attempts WHERE id::text = ANY ($1)',
    [ids],
  );
  return new Map(rows.map(({ id, state }) => [id, state]));
}

/** The running attempts that are past their lease or their timeout. */
export function expiredAttempts(sql: Sql): Promise<AttemptRow[]> {
  return sql.rows("SELECT * FROM attempts WHERE state = 'RUNNING' AND least(lease_expires_at, timeout_at) <= now()");
}

/**
 * Expires the lease of every running attempt. It is for when no worker can have one any more: at the start of an
 * embedded project, and after a restore.
 */
export function expireAllLeases(sql: Sql): Promise<void> {
  return sql.write(
    "UPDATE attempts SET lease_expires_at = '-infinity' WHERE state = 'RUNNING' AND isfinite(lease_expires_at)",
  );
}

/**
 * The attempts that were enqueued at least so long ago and have not started, marked as enqueued now. Those that wait for
 * a busy pipeline aren't lost: the end of its attempt sends the next.
 */
export function takeUndelivered(sql: Sql, seconds: number): Promise<Dispatch[]> {
  return sql.rows(
    `UPDATE attempts SET enqueued_at = now() WHERE id IN (
       SELECT id FROM attempts a WHERE state = 'QUEUED' AND enqueued_at <= now() - make_interval(secs => $1)
         AND NOT EXISTS (SELECT FROM attempts WHERE pipeline = a.pipeline AND state = 'RUNNING')
       FOR NO KEY UPDATE SKIP LOCKED)
     RETURNING id, kind, pool, runs_commands`,
    [seconds],
  );
}
