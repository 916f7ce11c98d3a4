import { isFarAhead } from '@tidegate/core';
import type { Sql } from '@tidegate/database';
import { type DataType, findColumn } from '@tidegate/sql';
import { Any, Between, In } from 'typeorm';
import { TableVersionEntity } from '../entities/table-version.entity.js';
import type { Retraction } from '../table.operation.js';
import { type DraftVersion, isInEffect, type TableVersion } from '../table.version.js';

/** Records a version, with a time that is `now`, or the time of the version before if that is later. */
export function insertVersion(sql: Sql, draft: DraftVersion, now: Date): Promise<void> {
  // So versions' times keep their order while clocks drift. A time from a clock that had leapt ahead is not handed on.
  const keepsEarlierTime = draft.committed_at > now && !isFarAhead(draft.committed_at, now);
  return sql.write(
    `INSERT INTO table_versions (table_name, version, kind, base_version, total_rows, full_refresh, attempt_id,
       committed_at, columns, comment, built_from, retracted, change_columns, operation, revised, undone, earlier_types)
     VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17)`,
    [
      draft.table_name,
      draft.version,
      draft.kind,
      draft.base_version,
      draft.total_rows,
      draft.full_refresh,
      draft.attempt_id,
      keepsEarlierTime ? draft.committed_at : now,
      JSON.stringify(draft.columns),
      JSON.stringify(draft.comment),
      JSON.stringify(draft.built_from),
      JSON.stringify(draft.retracted),
      draft.change_columns && JSON.stringify(draft.change_columns),
      draft.operation && JSON.stringify(draft.operation),
      draft.revised && JSON.stringify(draft.revised),
      JSON.stringify(draft.undone),
      JSON.stringify(draft.earlier_types),
    ],
  );
}

/** A table's versions from `first` to `last`, with both included. */
export function versionsBetween(sql: Sql, table: string, first: number, last: number): Promise<TableVersion[]> {
  return sql.rows('SELECT * FROM table_versions WHERE table_name = $1 AND version BETWEEN $2 AND $3 ORDER BY version', [
    table,
    first,
    last,
  ]);
}

/** A version and those before it that are in effect, back to the one that built the table afresh, oldest first. */
export async function versionsSinceRebuild(sql: Sql, last: TableVersion): Promise<TableVersion[]> {
  const versions = await versionsBetween(sql, last.table_name, last.base_version, last.version);
  return versions.filter(({ version }) => isInEffect(last, version));
}

export function versionsNumbered(sql: Sql, table: string, numbers: readonly number[]): Promise<TableVersion[]> {
  return sql.rows('SELECT * FROM table_versions WHERE table_name = $1 AND version = ANY ($2::integer[])', [
    table,
    numbers,
  ]);
}

/** The loads that a table took out in its versions from `first` to `last`, oldest first. */
export async function retractionsBetween(sql: Sql, table: string, first: number, last: number): Promise<Retraction[]> {
  const versions = await sql.rows<Pick<TableVersion, 'retracted'>>(
    `SELECT retracted FROM table_versions
     WHERE table_name = $1 AND version BETWEEN $2 AND $3 AND retracted::text <> '[]' ORDER BY version`,
    [table, first, last],
  );
  return versions.flatMap(({ retracted }) => retracted);
}

export type RemovingVersion = Pick<
  TableVersion,
  'version' | 'base_version' | 'undone' | 'retracted' | 'revised' | 'full_refresh'
>;

/** The versions after this one that built the table afresh, or that took out a load or single rows. */
export function versionsThatRemoveRows(sql: Sql, table: string, after: number): Promise<RemovingVersion[]> {
  return sql.rows(
    `SELECT version, base_version, undone, retracted, revised, full_refresh FROM table_versions
     WHERE table_name = $1 AND version > $2 AND (base_version = version OR retracted::text <> '[]' OR revised IS NOT NULL)
     ORDER BY version`,
    [table, after],
  );
}

/** Whether a table has only gained rows between two of its versions. */
export async function hasOnlyGrown(sql: Sql, table: string, from: number, to: number): Promise<boolean> {
  const hasChanged = await sql
    .repository(TableVersionEntity)
    .existsBy({ table_name: table, version: Between(from + 1, to), kind: In(['merge', 'replace']) });
  return !hasChanged;
}

/** The last of the compactions that follow this version directly, or the version itself if none does. */
export async function lastVersionWithSameRows(sql: Sql, table: string, version: number): Promise<number> {
  const { last } = await sql.one<{ last: number }>(
    `SELECT coalesce(min(version) FILTER (WHERE version > $2 AND kind <> 'compact') - 1, max(version)) AS last
     FROM table_versions WHERE table_name = $1 AND version >= $2`,
    [table, version],
  );
  return last;
}

/** By table, the newest version that these attempts made. */
export async function newestVersionsWrittenBy(sql: Sql, attemptIds: readonly string[]): Promise<Map<string, number>> {
  const rows = await sql.rows<Pick<TableVersion, 'table_name' | 'version'>>(
    'SELECT table_name, max(version) AS version FROM table_versions WHERE attempt_id = ANY ($1) GROUP BY table_name',
    [attemptIds],
  );
  return new Map(rows.map(({ table_name, version }) => [table_name, version]));
}

/** Whether one of these attempts has refreshed the table in full. */
export function wasRefreshedBy(sql: Sql, table: string, attemptIds: readonly string[]): Promise<boolean> {
  return sql
    .repository(TableVersionEntity)
    .existsBy({ table_name: table, attempt_id: Any(attemptIds), full_refresh: true });
}

/** The batches among these versions that read `parent`, each with the version of `parent` that it read. */
export function versionsThatRead(
  sql: Sql,
  table: string,
  parent: string,
  { first, last }: { first: number; last: number },
): Promise<{ version: number; read: number }[]> {
  return sql.rows(
    `SELECT version, (built_from ->> $2)::integer AS read FROM table_versions
     WHERE table_name = $1 AND version BETWEEN $3::bigint AND $4::bigint AND attempt_id IS NOT NULL
       AND built_from ->> $2 IS NOT NULL ORDER BY version`,
    [table, parent, first, last],
  );
}

export type UnexpiredVersion = Pick<TableVersion, 'version' | 'committed_at'> & {
  /** When the next version was committed. Null for the newest. */
  superseded_at: Date | null;
};

/** The versions of a table that still have all their files, oldest first. */
export function unexpiredVersions(sql: Sql, table: string): Promise<UnexpiredVersion[]> {
  return sql.rows(
    `SELECT v.version, v.committed_at, next.committed_at AS superseded_at FROM table_versions v
     LEFT JOIN table_versions next ON (next.table_name, next.version) = (v.table_name, v.version + 1)
     WHERE v.table_name = $1 AND NOT v.expired ORDER BY v.version`,
    [table],
  );
}

export async function expireVersions(sql: Sql, table: string, numbers: readonly number[]): Promise<void> {
  if (numbers.length === 0) return;
  await sql.repository(TableVersionEntity).update({ table_name: table, version: Any(numbers) }, { expired: true });
}

/** Whether each of these versions has expired. Each is there once, in the order of table and number. */
export function expiryOfVersions(
  sql: Sql,
  versions: readonly { table: string; version: number }[],
): Promise<{ table: string; version: number; expired: boolean }[]> {
  return sql.rows(
    `SELECT table_name AS "table", version, expired FROM table_versions
     WHERE (table_name, version) IN (SELECT * FROM unnest($1::text[], $2::integer[])) ORDER BY 1, 2`,
    [versions.map(({ table }) => table), versions.map(({ version }) => version)],
  );
}

/** Every type that a column has had in any of a table's versions. */
export async function typesEverOf(sql: Sql, table: string, column: string): Promise<DataType[]> {
  const rows = await sql.rows<Pick<TableVersion, 'columns'>>(
    'SELECT written::json AS columns FROM (SELECT DISTINCT columns::text AS written FROM table_versions WHERE table_name = $1) AS each',
    [table],
  );
  return rows.flatMap(({ columns }) => findColumn(columns, column)?.type ?? []);
}
