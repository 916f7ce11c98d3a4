import type { Rename } from '@tidegate/core';
import { renameIn, type Row, type Sql } from '@tidegate/database';
import { Any, In, IsNull, Not } from 'typeorm';
import { ReadPinEntity } from './entities/read-pin.entity.js';
import { UpdateEntity } from './entities/update.entity.js';
import type { InputReport, Outcome, Update } from './update.record.js';

export type UpdateRow = Row<UpdateEntity>;

export type NewUpdate = Omit<UpdateRow, 'id' | 'outcome' | 'succeeded_at'>;

/** One repair of one run. Repair 0 is the run itself. */
export interface RunRepair {
  runId: string;
  repair: number;
}

const UPDATE_FIELDS = 'id, pipeline, run_id AS "runId", changed_in AS "changedIn", outcome';

async function numbersByKey(sql: Sql, text: string, values: unknown[]): Promise<Map<string, number>> {
  const rows = await sql.rows<{ key: string; value: number }>(text, values);
  return new Map(rows.map(({ key, value }) => [key, value]));
}

/** The gates of one run take turns from here to the end of the transaction, so that they pin the same updates. */
export function lockReadPins(sql: Sql, runId: string): Promise<void> {
  return sql.lock(`pins ${runId}`);
}

/** By pipeline: the update that the gates of this repair have read. */
export function loadReadPins(sql: Sql, run: RunRepair, pipelines: readonly string[]): Promise<Map<string, number>> {
  return numbersByKey(
    sql,
    'SELECT pipeline AS key, update_id AS value FROM read_pins WHERE run_id = $1 AND repair = $2 AND pipeline = ANY ($3)',
    [run.runId, run.repair, pipelines],
  );
}

export async function saveReadPins(sql: Sql, run: RunRepair, pins: ReadonlyMap<string, number>): Promise<void> {
  for (const [pipeline, update] of pins) {
    await sql.write(
      `INSERT INTO read_pins (run_id, repair, pipeline, update_id) VALUES ($1, $2, $3, $4)
       ON CONFLICT (run_id, repair, pipeline) DO UPDATE SET update_id = $4`,
      [run.runId, run.repair, pipeline, update],
    );
  }
}

export async function deleteReadPins(sql: Sql, runIds: readonly string[]): Promise<void> {
  await sql.repository(ReadPinEntity).delete({ run_id: In(runIds) });
}

/** By pipeline: its last successful update in this run. */
export function updatesInRun(sql: Sql, runId: string, pipelines: readonly string[]): Promise<Map<string, number>> {
  return numbersByKey(
    sql,
    `SELECT pipeline AS key, max(id) AS value FROM updates
     WHERE run_id = $1 AND pipeline = ANY ($2) AND outcome IS NOT NULL GROUP BY pipeline`,
    [runId, pipelines],
  );
}

/** By pipeline: the update that this reader's last update saw. */
export function updatesLastSeenBy(sql: Sql, reader: string): Promise<Map<string, number>> {
  return numbersByKey(
    sql,
    'SELECT key, value::bigint FROM json_each_text((SELECT saw FROM updates WHERE pipeline = $1 ORDER BY id DESC LIMIT 1))',
    [reader],
  );
}

/** Asks for a pipeline's latest successful update, among those whose SQL had last changed in `since` or later. */
export interface LatestOf {
  pipeline: string;
  /** The number of a revision. Where it is undefined, no update matches. */
  since: number | undefined;
}

/** Loads the successful updates with these ids, and those that `latest` asks for. */
export function loadUpdates(sql: Sql, ids: readonly number[], latest: readonly LatestOf[] = []): Promise<Update[]> {
  return sql.rows(
    `SELECT ${UPDATE_FIELDS} FROM updates WHERE id = ANY ($1::bigint[] || ARRAY(
       SELECT (SELECT max(id) FROM updates u WHERE u.pipeline = w.name AND changed_in >= w.since AND outcome IS NOT NULL)
       FROM unnest($2::text[], $3::integer[]) AS w(name, since)))`,
    [ids, latest.map(({ pipeline }) => pipeline), latest.map(({ since }) => since)],
  );
}

/** Records what an update is about to read, and returns its id. */
export async function insertUpdate(sql: Sql, update: NewUpdate): Promise<number> {
  const { attempt_id, run_id, job, pipeline, changed_in, saw, inputs } = update;
  const { id } = await sql.one<Pick<UpdateRow, 'id'>>(
    `INSERT INTO updates (attempt_id, run_id, job, pipeline, changed_in, saw, inputs)
     VALUES ($1, $2, $3, $4, $5, $6, $7) RETURNING id`,
    [attempt_id, run_id, job, pipeline, changed_in, JSON.stringify(saw), JSON.stringify(inputs)],
  );
  return id;
}

export function saveOutcome(sql: Sql, id: number, outcome: Outcome): Promise<void> {
  return sql.write('UPDATE updates SET outcome = $2, succeeded_at = now() WHERE id = $1', [
    id,
    JSON.stringify(outcome),
  ]);
}

/** What the updates of these attempts read, by the attempt's id. */
export async function inputsOfAttempts(sql: Sql, attemptIds: readonly string[]): Promise<Map<string, InputReport[]>> {
  if (attemptIds.length === 0) return new Map();
  const rows = await sql.rows<Pick<UpdateRow, 'attempt_id' | 'inputs'>>(
    'SELECT attempt_id, inputs FROM updates WHERE attempt_id = ANY ($1)',
    [attemptIds],
  );
  return new Map(rows.map((row) => [row.attempt_id, row.inputs]));
}

export function updatesWithIds(sql: Sql, ids: readonly number[]): Promise<UpdateRow[]> {
  return sql.repository(UpdateEntity).findBy({ id: Any(ids) });
}

/** The updates of these attempts, by the attempt's id. */
export async function updatesOfAttempts(sql: Sql, attemptIds: readonly string[]): Promise<Map<string, UpdateRow>> {
  const updates = await sql.repository(UpdateEntity).findBy({ attempt_id: Any(attemptIds) });
  return new Map(updates.map((update) => [update.attempt_id, update]));
}

export function lastSuccessfulUpdate(sql: Sql, pipeline: string): Promise<UpdateRow | null> {
  return sql.repository(UpdateEntity).findOne({ where: { pipeline, outcome: Not(IsNull()) }, order: { id: 'DESC' } });
}

/** A successful update, with the time of its success. */
export type SucceededUpdate = Update & { succeededAt: Date };

/** By pipeline, its last successful update. */
export async function lastSuccessfulUpdates(
  sql: Sql,
  pipelines: readonly string[],
): Promise<Map<string, SucceededUpdate>> {
  if (pipelines.length === 0) return new Map();
  const updates = await sql.rows<SucceededUpdate>(
    `SELECT u.* FROM unnest($1::text[]) AS wanted, LATERAL (
       SELECT ${UPDATE_FIELDS}, succeeded_at AS "succeededAt" FROM updates
       WHERE pipeline = wanted AND outcome IS NOT NULL ORDER BY id DESC LIMIT 1) u`,
    [pipelines],
  );
  return new Map(updates.map((update) => [update.pipeline, update]));
}

/** Whether any of these pipelines has ever started an update. */
export function hasAnyUpdate(sql: Sql, pipelines: readonly string[]): Promise<boolean> {
  return sql.repository(UpdateEntity).existsBy({ pipeline: In(pipelines) });
}

/** The updates that may still be read: each pipeline's latest, and whatever an active run has made, seen or pinned. */
export function readableUpdates(
  sql: Sql,
  pipelines: readonly string[],
  activeRunIds: readonly string[],
): Promise<UpdateRow[]> {
  return sql.rows(
    `WITH live AS (SELECT * FROM updates WHERE run_id = ANY ($2))
     SELECT * FROM updates WHERE id IN (
       SELECT max(id) FROM updates WHERE outcome IS NOT NULL AND pipeline = ANY ($1) GROUP BY pipeline
       UNION (SELECT DISTINCT ON (pipeline) id FROM updates WHERE outcome IS NOT NULL AND pipeline = ANY ($1)
              ORDER BY pipeline, changed_in DESC, id DESC)
       UNION SELECT id FROM live
       UNION SELECT value::bigint FROM live, json_each_text(saw)
       UNION SELECT u.id FROM read_pins p JOIN updates u ON u.pipeline = p.pipeline AND u.id >= p.update_id
         WHERE p.run_id = ANY ($2))`,
    [pipelines, activeRunIds],
  );
}

export function renameInUpdates(sql: Sql, rename: Rename): Promise<void> {
  return renameIn(sql, rename, { table: 'updates', documents: ['inputs', 'outcome'] });
}
