import { TidegateError } from '@tidegate/core';
import type { Row, Sql } from '@tidegate/database';
import { recordEvents } from '@tidegate/events';
import { LessThanOrEqual } from 'typeorm';
import { RunEntity } from '../entities/run.entity.js';
import { RUN_MOVES, type RunState, statesBefore } from '../run.states.js';

export type RunRow = Row<RunEntity>;

export type NewRunRow = Pick<
  RunRow,
  | 'id'
  | 'traceparent'
  | 'job'
  | 'trigger'
  | 'started_by'
  | 'scheduled_for'
  | 'parameters'
  | 'options'
  | 'revision'
  | 'repair_until'
  | 'parent_attempt'
  | 'idempotency_key'
  | 'request_hash'
  | 'backfill_id'
>;

const IS_OVERDUE = 'ended_at IS NULL AND timeout_at <= now()';

function requireRun(id: string, run: RunRow | undefined): RunRow {
  if (run) return run;
  throw new TidegateError('run_not_found', `There is no run "${id}". List them with: tidegate runs`);
}

export function findRunIfKept(sql: Sql, id: string): Promise<RunRow | undefined> {
  return sql.maybe('SELECT * FROM runs WHERE id = $1', [id]);
}

export async function findRun(sql: Sql, id: string): Promise<RunRow> {
  return requireRun(id, await findRunIfKept(sql, id));
}

/** Locks a run. Every change to a run's tasks and attempts starts with this, so the changes happen one at a time. */
export async function lockRun(sql: Sql, id: string): Promise<RunRow> {
  // FOR UPDATE would also hold up the commits of the run's other workers, whose rows refer to this one.
  return requireRun(id, await sql.maybe<RunRow>('SELECT * FROM runs WHERE id = $1 FOR NO KEY UPDATE', [id]));
}

export function findRunByKey(sql: Sql, job: string, idempotencyKey: string): Promise<RunRow | null> {
  return sql.repository(RunEntity).findOneBy({ job, idempotency_key: idempotencyKey });
}

export function findRunOfSlot(sql: Sql, job: string, slot: Date): Promise<RunRow | null> {
  return sql.repository(RunEntity).findOneBy({ job, scheduled_for: slot });
}

/** Records a run that has yet to be admitted. */
export async function insertRun(sql: Sql, run: NewRunRow): Promise<RunRow> {
  const row = await sql.one<RunRow>(
    `INSERT INTO runs (id, job, state, admitted, trigger, started_by, scheduled_for, parameters, options, revision,
       repair_until, parent_attempt, idempotency_key, request_hash, backfill_id, traceparent)
     VALUES ($1, $2, 'QUEUED', false, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14) RETURNING *`,
    [
      run.id,
      run.job,
      run.trigger,
      run.started_by,
      run.scheduled_for,
      JSON.stringify(run.parameters),
      JSON.stringify(run.options),
      run.revision,
      run.repair_until,
      run.parent_attempt,
      run.idempotency_key,
      run.request_hash,
      run.backfill_id,
      run.traceparent,
    ],
  );
  const details = { job: row.job, state: row.state };
  await recordEvents(sql, [{ type: 'run_state_changed', run_id: row.id, details }]);
  return row;
}

/**
 * Moves a run to a state, and logs that. The caller holds the run's lock, so a move that isn't allowed is a bug, and
 * throws.
 */
export async function moveRun(
  sql: Sql,
  { id, job }: RunRow,
  state: RunState,
  note: string | null = null,
): Promise<void> {
  await sql.one(
    `UPDATE runs SET state = $2, note = $4,
       started_at = CASE WHEN $2 = 'RUNNING' THEN coalesce(started_at, now()) ELSE started_at END,
       ended_at = CASE WHEN $2 NOT IN ('QUEUED', 'RUNNING') THEN now() END
     WHERE id = $1 AND state = ANY ($3) RETURNING id`,
    [id, state, statesBefore(RUN_MOVES, state), note],
  );
  await recordEvents(sql, [{ type: 'run_state_changed', run_id: id, details: { job, state, note } }]);
}

/** Counts a repair, and has the run wait for its turn again. The caller holds the run's lock. */
export function startRepair(
  sql: Sql,
  run: Pick<RunRow, 'id' | 'revision' | 'parameters' | 'options' | 'traceparent'>,
): Promise<void> {
  return sql.write(
    `UPDATE runs SET repairs = repairs + 1, revision = $2, parameters = $3, options = $4, traceparent = $5, admitted = false,
       timeout_at = NULL, queued_at = clock_timestamp() WHERE id = $1`,
    [run.id, run.revision, JSON.stringify(run.parameters), JSON.stringify(run.options), run.traceparent],
  );
}

/** The runs of a job that have not ended, whether they run or wait. A backfill's never keep another run out. */
export async function countActiveRuns(sql: Sql, job: string): Promise<number> {
  const text = 'SELECT count(*) FROM runs WHERE job = $1 AND ended_at IS NULL AND backfill_id IS NULL';
  return (await sql.one<{ count: number }>(text, [job])).count;
}

export async function jobsWithWaitingRuns(sql: Sql): Promise<string[]> {
  const rows = await sql.rows<Pick<RunRow, 'job'>>(
    'SELECT DISTINCT job FROM runs WHERE ended_at IS NULL AND NOT admitted',
  );
  return rows.map(({ job }) => job);
}

/** A run that waits for its turn. `under_way` is the number of its job's runs that would be under way with it. */
export type WaitingRun = Pick<RunRow, 'id' | 'options'> & { under_way: number };

/** The first so many of the runs that wait for a job, those that have waited longest first. The caller holds the job's lock. */
export function waitingRuns(sql: Sql, job: string, limit: number): Promise<WaitingRun[]> {
  return sql.rows(
    `SELECT id, options, row_number() OVER (ORDER BY queued_at, position)
       + (SELECT count(*) FROM runs WHERE job = $1 AND ended_at IS NULL AND admitted) AS under_way
     FROM runs WHERE job = $1 AND ended_at IS NULL AND NOT admitted ORDER BY queued_at, position LIMIT $2`,
    [job, limit],
  );
}

/** Gives a run its turn, and starts the clock of its timeout. */
export function admitRun(sql: Sql, id: string, timeoutMs: number | undefined): Promise<void> {
  const timeoutSeconds = timeoutMs === undefined ? undefined : timeoutMs / 1000;
  return sql.write('UPDATE runs SET admitted = true, timeout_at = now() + make_interval(secs => $2) WHERE id = $1', [
    id,
    timeoutSeconds,
  ]);
}

/** Whether no run or backfill is under way, and none holds back an alert. */
export function areRunsAtRest(sql: Sql): Promise<boolean> {
  return sql.won(
    `SELECT WHERE NOT EXISTS (SELECT FROM runs WHERE ended_at IS NULL) AND NOT EXISTS (SELECT FROM runs WHERE alerts_held)
       AND NOT EXISTS (SELECT FROM backfills WHERE ended_at IS NULL)`,
  );
}

/** The runs that are past the timeout of their job. */
export function overdueRuns(sql: Sql): Promise<Pick<RunRow, 'id'>[]> {
  return sql.rows(`SELECT id FROM runs WHERE ${IS_OVERDUE}`);
}

export function isRunOverdue(sql: Sql, id: string): Promise<boolean> {
  return sql.won(`SELECT FROM runs WHERE id = $1 AND ${IS_OVERDUE}`, [id]);
}

/**
 * Holds back a run's alerts while late files can still repair it, so that nobody is woken. That needs a control plane
 * that is watching for the files. It returns whether the alerts are held.
 */
export function holdAlerts(sql: Sql, id: string, now: Date): Promise<boolean> {
  return sql.won(
    `UPDATE runs r SET alerts_held = true WHERE id = $1 AND repair_until > $2
       AND EXISTS (SELECT FROM file_watches WHERE job = r.job AND checked_at > $2::timestamptz - interval '1 minute')
     RETURNING id`,
    [id, now],
  );
}

/** The runs that hold back alerts, although the time for late files is over. */
export function runsWithAlertsDue(sql: Sql, now: Date): Promise<RunRow[]> {
  return sql.repository(RunEntity).findBy({ alerts_held: true, repair_until: LessThanOrEqual(now) });
}

export async function stopHoldingAlerts(sql: Sql, id: string): Promise<void> {
  await sql.repository(RunEntity).update({ id }, { alerts_held: false });
}

/** Takes their slots from the runs that a clock which was ahead started too early, so that each slot runs when it comes. */
export function releaseFutureSlots(sql: Sql, job: string, now: Date): Promise<void> {
  return sql.write(
    `UPDATE runs SET scheduled_for = NULL, repair_until = CASE WHEN repair_until IS NOT NULL THEN $2::timestamptz END,
       note = coalesce(note, 'It was started while the clock was ahead, for a slot that had not come.')
     WHERE job = $1 AND scheduled_for > $2`,
    [job, now],
  );
}

export const lockJob = (sql: Sql, job: string) => sql.lock(`job ${job}`);
