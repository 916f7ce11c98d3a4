import { required, TidegateError } from '@tidegate/core';
import { type Page, type PageRequest, type Row, type Sql, toPage } from '@tidegate/database';
import { RUN_DATE } from '@tidegate/sql';
import { BackfillEntity } from '../entities/backfill.entity.js';
import { lockJob, type RunRow } from '../stores/run.store.js';

export type BackfillRow = Row<BackfillEntity>;

function requireBackfill(id: string, backfill: BackfillRow | undefined): BackfillRow {
  if (backfill) return backfill;
  throw new TidegateError('backfill_not_found', `There is no backfill "${id}". List them with: tidegate backfills`);
}

export async function findBackfill(sql: Sql, id: string): Promise<BackfillRow> {
  return requireBackfill(id, await sql.maybe<BackfillRow>('SELECT * FROM backfills WHERE id = $1', [id]));
}

/** Takes the lock of a backfill's job, under which every change to the backfill is made, and reads the backfill afresh. */
export async function lockBackfill(sql: Sql, id: string): Promise<BackfillRow> {
  await lockJob(sql, (await findBackfill(sql, id)).job);
  return findBackfill(sql, id);
}

/** A page of backfills, newest first. */
export async function listBackfills(sql: Sql, filter: PageRequest & { job?: string }): Promise<Page<BackfillRow>> {
  const rows = await sql.rows<BackfillRow>(
    'SELECT * FROM backfills WHERE position < $1 AND job = coalesce($2, job) ORDER BY position DESC LIMIT $3',
    [filter.cursor ?? Number.MAX_SAFE_INTEGER, filter.job, filter.limit + 1],
  );
  return toPage(rows, filter, ({ position }) => position);
}

export function findBackfillByKey(sql: Sql, job: string, idempotency_key: string): Promise<BackfillRow | null> {
  return sql.repository(BackfillEntity).findOneBy({ job, idempotency_key });
}

export function insertBackfill(
  sql: Sql,
  backfill: Pick<
    BackfillRow,
    'id' | 'job' | 'dates' | 'parameters' | 'started_by' | 'reason' | 'idempotency_key' | 'request_hash'
  >,
): Promise<void> {
  const { id, job, dates, parameters, started_by, reason, idempotency_key, request_hash } = backfill;
  return sql.write(
    `INSERT INTO backfills (id, job, state, dates, pending, parameters, started_by, reason, idempotency_key, request_hash)
     VALUES ($1, $2, 'QUEUED', $3, $3, $4, $5, $6, $7, $8)`,
    [id, job, dates, JSON.stringify(parameters), started_by, reason, idempotency_key, request_hash],
  );
}

/** Notes that the first pending date has been started. */
export function takePendingDate(sql: Sql, id: string): Promise<void> {
  return sql.write("UPDATE backfills SET state = 'RUNNING', pending = pending[2:] WHERE id = $1 AND ended_at IS NULL", [
    id,
  ]);
}

export function retryDates(sql: Sql, id: string, dates: readonly string[]): Promise<void> {
  return sql.write('UPDATE backfills SET pending = $2, has_retried = true WHERE id = $1 AND ended_at IS NULL', [
    id,
    dates,
  ]);
}

export function endBackfill(
  sql: Sql,
  id: string,
  state: BackfillRow['state'],
  note: string | null = null,
): Promise<void> {
  return sql.write(
    "UPDATE backfills SET state = $2, note = $3, pending = '{}', ended_at = now() WHERE id = $1 AND ended_at IS NULL",
    [id, state, note],
  );
}

/** Takes up an ended backfill again, for these dates. */
export function reopenBackfill(sql: Sql, id: string, dates: readonly string[]): Promise<void> {
  return sql.write(
    `UPDATE backfills SET state = 'QUEUED', pending = $2, repairs = repairs + 1, has_retried = false, note = NULL, ended_at = NULL
     WHERE id = $1 AND ended_at IS NOT NULL`,
    [id, dates],
  );
}

/** The runs of a backfill's dates, without those that their job tasks started. */
export function runsOfBackfill(sql: Sql, id: string): Promise<RunRow[]> {
  return sql.rows("SELECT * FROM runs WHERE backfill_id = $1 AND trigger = 'backfill' ORDER BY position", [id]);
}

const HAS_RUN_UNDER_WAY =
  "EXISTS (SELECT FROM runs WHERE backfill_id = b.id AND trigger = 'backfill' AND ended_at IS NULL)";

/** The backfills that have not ended, and that have no run under way. */
export async function idleBackfills(sql: Sql): Promise<string[]> {
  const rows = await sql.rows<Pick<BackfillRow, 'id'>>(
    `SELECT id FROM backfills b WHERE ended_at IS NULL AND NOT ${HAS_RUN_UNDER_WAY}`,
  );
  return rows.map(({ id }) => id);
}

/** Whether a run is part of a backfill that has yet to end. Its alerts are then left to that backfill's summary. */
export async function isInOpenBackfill(sql: Sql, { backfill_id }: Pick<RunRow, 'backfill_id'>): Promise<boolean> {
  return backfill_id !== null && sql.won('SELECT FROM backfills WHERE id = $1 AND ended_at IS NULL', [backfill_id]);
}

/** A backfill's runs, by their dates. */
export async function runsByDate(sql: Sql, id: string): Promise<Map<string, RunRow>> {
  const runs = await runsOfBackfill(sql, id);
  return new Map(runs.map((run) => [required(run.parameters[RUN_DATE], 'the date of a run'), run]));
}
