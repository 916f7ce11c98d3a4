import type { MetricSample, Row, Sql } from '@tidegate/database';
import { LessThan } from 'typeorm';
import { TableEntity } from '../entities/table.entity.js';
import type { DraftVersion } from '../table.version.js';

export type LakeTable = Row<TableEntity>;

/** Joins each table `t` to `v`, the last of its versions that changed its rows. */
const FROM_LAST_CHANGE =
  'FROM lake_tables t JOIN table_versions v ON (v.table_name, v.version) = (t.name, t.changed_version) AND NOT t.dropped';

export function allTables(sql: Sql): Promise<LakeTable[]> {
  return sql.repository(TableEntity).find({ where: { dropped: false }, order: { name: 'ASC' } });
}

export function findLakeTable(sql: Sql, name: string): Promise<LakeTable | null> {
  return sql.repository(TableEntity).findOneBy({ name });
}

/** Finds a table, and keeps others from changing it or its Delta log until the transaction ends. */
export function lockLakeTable(sql: Sql, name: string): Promise<LakeTable | undefined> {
  return sql.maybe('SELECT * FROM lake_tables WHERE name = $1 FOR NO KEY UPDATE', [name]);
}

/**
 * Makes a draft its table's newest version, unless another has taken that number. The table's row stays locked until the
 * transaction ends. `logsPassed` counts only for a table's first version.
 */
export function advanceTable(
  sql: Sql,
  { table_name, version, kind }: DraftVersion,
  logsPassed: boolean,
): Promise<LakeTable | undefined> {
  return sql.maybe(
    `INSERT INTO lake_tables AS t (name, version, changed_version, logs_passed, last_entry)
     VALUES ($1, $2, $2, $4, CASE WHEN $4 THEN -1 END)
     ON CONFLICT (name) DO UPDATE SET version = $2, changed_version = CASE WHEN $3 THEN t.changed_version ELSE $2 END
     WHERE t.version = $2 - 1 RETURNING *`,
    [table_name, version, kind === 'compact', logsPassed],
  );
}

/** The number of the newest entry that a table's Delta log has, or is about to get. It is -1 where there is none. */
export function lastEntryOf({ last_entry, version }: LakeTable): number {
  return last_entry ?? version;
}

/** The tables that have entries which their Delta logs lack. */
export function unpublishedTables(sql: Sql): Promise<LakeTable[]> {
  return sql.rows('SELECT * FROM lake_tables WHERE published_version < coalesce(last_entry, version) AND NOT dropped');
}

/** The tables whose Delta logs begin after entry 0, and have yet to get the checkpoint that they begin with. */
export function tablesWithoutFirstCheckpoint(sql: Sql): Promise<LakeTable[]> {
  return sql.rows('SELECT * FROM lake_tables WHERE checkpoint_version < first_entry AND NOT dropped');
}

export async function saveLogsPassed(sql: Sql, name: string, logsPassed: boolean): Promise<void> {
  await sql.repository(TableEntity).update({ name }, { logs_passed: logsPassed });
}

export function notePublished(sql: Sql, name: string, version: number): Promise<void> {
  return sql.write('UPDATE lake_tables SET published_version = $2 WHERE name = $1 AND published_version < $2', [
    name,
    version,
  ]);
}

export async function noteDeltaCheckpoint(sql: Sql, name: string, version: number): Promise<void> {
  await sql
    .repository(TableEntity)
    .update({ name, checkpoint_version: LessThan(version) }, { checkpoint_version: version });
}

/** For a Delta log that has lost its checkpoint, so that upkeep writes another. */
export async function forgetDeltaCheckpoint(sql: Sql, name: string): Promise<void> {
  await sql.repository(TableEntity).update({ name }, { checkpoint_version: 0 });
}

/** For a restored database, whose lake has no Delta logs yet. */
export function forgetDeltaLogs(sql: Sql): Promise<void> {
  return sql.write('UPDATE lake_tables SET published_version = -1, checkpoint_version = 0');
}

/** By table, when its rows last changed. */
export async function timesOfLastChange(sql: Sql, tables: readonly string[]): Promise<Map<string, Date>> {
  const rows = await sql.rows<{ name: string; committed_at: Date }>(
    `SELECT name, committed_at ${FROM_LAST_CHANGE} WHERE name = ANY ($1)`,
    [tables],
  );
  return new Map(rows.map(({ name, committed_at }) => [name, committed_at]));
}

export function sampleTableRows(sql: Sql): Promise<MetricSample[]> {
  return sql.rows(`SELECT name AS "table", total_rows AS value ${FROM_LAST_CHANGE}`);
}

export function sampleTableTimes(sql: Sql): Promise<MetricSample[]> {
  return sql.rows(`SELECT name AS "table", extract(epoch FROM committed_at) AS value ${FROM_LAST_CHANGE}`);
}

export function sampleDeltaLag(sql: Sql): Promise<MetricSample[]> {
  return sql.rows(
    'SELECT coalesce(sum(coalesce(last_entry, version) - published_version), 0) AS value FROM lake_tables WHERE NOT dropped',
  );
}
