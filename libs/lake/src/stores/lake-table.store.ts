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

/**
 * Makes a draft its table's newest version, unless another has taken that number. The table's row stays locked until the
 * transaction ends.
 */
export function advanceTable(sql: Sql, { table_name, version, kind }: DraftVersion): Promise<LakeTable | undefined> {
  return sql.maybe(
    `INSERT INTO lake_tables AS t (name, version, changed_version) VALUES ($1, $2, $2)
     ON CONFLICT (name) DO UPDATE SET version = $2, changed_version = CASE WHEN $3 THEN t.changed_version ELSE $2 END
     WHERE t.version = $2 - 1 RETURNING *`,
    [table_name, version, kind === 'compact'],
  );
}

/** The tables that have versions which their Delta logs lack. */
export function unpublishedTables(sql: Sql): Promise<LakeTable[]> {
  return sql.rows('SELECT * FROM lake_tables WHERE published_version < version AND NOT dropped');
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
  return sql.rows('SELECT coalesce(sum(version - published_version), 0) AS value FROM lake_tables WHERE NOT dropped');
}
