import type { Failure } from '@tidegate/core';
import type { Sql } from '@tidegate/database';
import { recordEvents } from '@tidegate/events';
import type { AttemptState } from './run.states.js';
import type { RunRow } from './run.store.js';

export interface AttemptRow {
  id: string;
  run_id: string;
  task: string;
  number: number;
  repair: number;
  revision: number;
  pipeline: string;
  state: AttemptState;
  worker: string | null;
  error: Failure | null;
  created_at: Date;
  started_at: Date | null;
  ended_at: Date | null;
}

/** Runs a statement that changes the state of attempts and returns them, and logs each change. */
async function change(sql: Sql, statement: string, values: unknown[]): Promise<AttemptRow[]> {
  const attempts = await sql.rows<AttemptRow>(`${statement} RETURNING *`, values);
  await recordEvents(
    sql,
    attempts.map(({ id, run_id, task, pipeline, number, state, worker, error }) => ({
      type: 'attempt_state_changed',
      run_id,
      task,
      attempt_id: id,
      pipeline,
      details: { number, state, worker, error },
    })),
  );
  return attempts;
}

export async function createAttempts(sql: Sql, run: RunRow, keys: readonly string[]): Promise<string[]> {
  const attempts = await change(
    sql,
    `INSERT INTO attempts (run_id, task, pipeline, repair, revision, state, number)
     SELECT run_id, key, pipeline, $3, $4, 'QUEUED',
       1 + (SELECT count(*) FROM attempts a WHERE a.run_id = t.run_id AND a.task = t.key)
     FROM tasks t WHERE run_id = $1 AND key = ANY ($2) ORDER BY position`,
    [run.id, keys, run.repairs, run.revision],
  );
  return attempts.map(({ id }) => id);
}

export function findAttempt(sql: Sql, id: string): Promise<AttemptRow | undefined> {
  return sql.maybe('SELECT * FROM attempts WHERE id = $1', [id]);
}

export function loadAttempts(sql: Sql, runIds: readonly string[]): Promise<AttemptRow[]> {
  return sql.rows('SELECT * FROM attempts WHERE run_id = ANY ($1) ORDER BY number', [runIds]);
}

/** Starts the attempt, unless it has started already or its pipeline is busy. The caller holds the pipeline's lock. */
export async function startIfFree(
  sql: Sql,
  id: string,
  worker: string,
  leaseSeconds: number,
): Promise<AttemptRow | undefined> {
  const statement = `UPDATE attempts a
    SET state = 'RUNNING', worker = $2, started_at = now(), lease_expires_at = now() + make_interval(secs => $3)
    WHERE id = $1 AND state = 'QUEUED' AND NOT EXISTS (SELECT FROM attempts WHERE pipeline = a.pipeline AND state = 'RUNNING')`;
  return (await change(sql, statement, [id, worker, leaseSeconds]))[0];
}

export function renewLease(sql: Sql, id: string, leaseSeconds: number): Promise<boolean> {
  return sql.won(
    "UPDATE attempts SET lease_expires_at = now() + make_interval(secs => $2) WHERE id = $1 AND state = 'RUNNING' RETURNING id",
    [id, leaseSeconds],
  );
}

/** The guard on a worker's writes. Until the transaction ends, nobody can end the attempt. */
export function holdIfRunning(sql: Sql, id: string): Promise<boolean> {
  return sql.won("SELECT FROM attempts WHERE id = $1 AND state = 'RUNNING' FOR SHARE", [id]);
}

/** Waits for a commit that is under way. From then on, the worker can't start another. */
export function seizeIfExpired(sql: Sql, id: string): Promise<boolean> {
  return sql.won(
    "SELECT FROM attempts WHERE id = $1 AND state = 'RUNNING' AND lease_expires_at <= now() FOR NO KEY UPDATE",
    [id],
  );
}

export async function endIfRunning(sql: Sql, id: string, error: Failure | undefined): Promise<boolean> {
  const statement = `UPDATE attempts SET state = $2, error = $3, ended_at = now(), lease_expires_at = NULL
    WHERE id = $1 AND state = 'RUNNING'`;
  return (
    (await change(sql, statement, [id, error ? 'FAILED' : 'SUCCESS', error ? JSON.stringify(error) : null])).length > 0
  );
}

export async function nextInLine(sql: Sql, pipeline: string): Promise<string[]> {
  const rows = await sql.rows<{ id: string }>(
    "SELECT id FROM attempts WHERE pipeline = $1 AND state = 'QUEUED' ORDER BY created_at LIMIT 1",
    [pipeline],
  );
  return rows.map(({ id }) => id);
}
