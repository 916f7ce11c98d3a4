import { required } from '@tidegate/core';
import type { Sql } from '@tidegate/database';
import type { FileRole } from '../entities/table-file.entity.js';
import type { RevisedRows } from '../table.operation.js';
import type { TableVersion } from '../table.version.js';
import { filesOf, filesTouchedBetween } from './catalog.store.js';

/** Joins each table `t` to `v`, each of its versions that is in effect in the newest. */
export const FROM_CURRENT_VERSIONS = `FROM lake_tables t
  JOIN table_versions newest ON newest.table_name = t.name AND newest.version = t.version AND NOT t.dropped
  JOIN table_versions v ON v.table_name = t.name AND v.version >= newest.base_version AND NOT EXISTS (
    SELECT FROM json_array_elements(newest.undone) AS span WHERE v.version BETWEEN (span ->> 0)::integer AND (span ->> 1)::integer)`;

export interface QuarantineSummary {
  table: string;
  open: number;
  /** The rows that were replayed, discarded or taken out. */
  closed: number;
  last_dropped_at: Date;
}

/** The tables that have dropped rows, those with the most open ones first. It reads no file. */
export function quarantineSummaries(sql: Sql): Promise<QuarantineSummary[]> {
  const rowsAdded = (role: FileRole) => `(SELECT coalesce(sum(rows + erased_rows), 0) FROM table_files f
    WHERE (f.table_name, f.added_in, f.role) = (v.table_name, v.version, '${role}') AND NOT rewritten)`;
  const rowsRetracted = `(SELECT coalesce(sum((each ->> 'quarantined')::bigint), 0) FROM json_array_elements(v.retracted) AS each)`;
  const rowsRevised = (count: keyof RevisedRows) => `coalesce((v.revised ->> '${count}')::bigint, 0)`;
  const rowsTakenOut = `${rowsRevised('taken_out_of_quarantine')} + ${rowsRevised('erased_from_quarantine')}`;
  return sql.rows(
    `SELECT "table", (sum(dropped) - sum(closed))::bigint AS open, sum(closed)::bigint AS closed,
       max(committed_at) FILTER (WHERE dropped > 0) AS last_dropped_at
     FROM (
       SELECT t.name AS "table", v.committed_at, ${rowsAdded('quarantine')} AS dropped,
         ${rowsRetracted} + ${rowsTakenOut} + ${rowsAdded('closed')} AS closed
       ${FROM_CURRENT_VERSIONS}) parts
     GROUP BY 1 HAVING sum(dropped) > 0 ORDER BY 2 DESC, 1`,
  );
}

/** By table, the rows of the replays or corrections that are in effect. Tables with none are left out. */
export async function rowsChangedBy(
  sql: Sql,
  kind: 'replay' | 'correct',
  tables: readonly string[],
): Promise<Map<string, number>> {
  const operations = await sql.rows<Pick<TableVersion, 'table_name' | 'operation'>>(
    `SELECT v.table_name, v.operation ${FROM_CURRENT_VERSIONS}
     WHERE t.name = ANY ($1) AND v.attempt_id IS NULL ORDER BY v.table_name`,
    [tables],
  );
  const rows = new Map<string, number>();
  for (const { table_name, operation } of operations) {
    if (operation?.kind === kind) rows.set(table_name, (rows.get(table_name) ?? 0) + operation.rows);
  }
  return rows;
}

/** The operations by people that these tables have ever had. */
export async function countOperationsByPeople(sql: Sql, tables: readonly string[]): Promise<number> {
  const { count } = await sql.one<{ count: number }>(
    "SELECT count(*) FROM table_versions WHERE table_name = ANY ($1) AND attempt_id IS NULL AND kind <> 'compact'",
    [tables],
  );
  return count;
}

/** The versions below a number, newest first. */
export function versionsBefore(sql: Sql, table: string, before: number, limit: number): Promise<TableVersion[]> {
  return sql.rows(
    'SELECT * FROM table_versions WHERE table_name = $1 AND version < $2::bigint ORDER BY version DESC LIMIT $3',
    [table, Math.min(before, Number.MAX_SAFE_INTEGER), limit],
  );
}

/** The versions after this one that added or removed rows. A compaction does neither. */
export async function countChangesAfter(sql: Sql, table: string, version: number): Promise<number> {
  const { count } = await sql.one<{ count: number }>(
    `SELECT count(*) FROM table_versions v WHERE table_name = $1 AND version > $2 AND CASE kind
       WHEN 'append' THEN EXISTS (SELECT FROM table_files f WHERE (f.table_name, f.added_in, f.role) = ($1, v.version, 'data'))
       ELSE kind <> 'compact' END`,
    [table, version],
  );
  return count;
}

export type BatchVersion = Pick<TableVersion, 'table_name' | 'attempt_id' | 'committed_at'>;

/** Each table's last version that a batch made, and not an operation, by the table's name. */
export async function lastBatchVersions(sql: Sql, tables: readonly string[]): Promise<Map<string, BatchVersion>> {
  const rows = await sql.rows<BatchVersion>(
    `SELECT last.* FROM unnest($1::text[]) AS t(name), LATERAL (
       SELECT table_name, attempt_id, committed_at FROM table_versions
       WHERE table_name = t.name AND attempt_id IS NOT NULL ORDER BY version DESC LIMIT 1) last`,
    [tables],
  );
  return new Map(rows.map((row) => [row.table_name, row]));
}

/**
 * When rows arrived in a table, in the `days` up to `until`, oldest first: how many were added, and how many it then had.
 * Batches within five minutes count as one. Replays are no arrivals, and a full refresh counts for what it gained.
 */
export function arrivalsOf(
  sql: Sql,
  table: string,
  until: Date,
  days: number,
): Promise<{ at: Date; added: number; total: number }[]> {
  return sql.rows(
    `SELECT max(committed_at) AS at, sum(added)::bigint AS added, (array_agg(total_rows ORDER BY version DESC))[1] AS total
     FROM (
       SELECT version, committed_at, total_rows, attempt_id,
         greatest(total_rows - lag(total_rows, 1, 0) OVER (ORDER BY version), CASE WHEN full_refresh THEN 0 END) AS added
       FROM table_versions WHERE table_name = $1 AND committed_at > $2::timestamptz - make_interval(days => $3)) v
     WHERE attempt_id IS NOT NULL GROUP BY floor(extract(epoch FROM committed_at) / 300) ORDER BY 1`,
    [table, until, days],
  );
}

/** The rows in the files that one version added and removed, as they were before any erasure. */
export interface FileTotals {
  /** The table's rows that are new in the version. */
  fresh: number;
  /** The table's rows that the version only wrote again. */
  rewritten: number;
  /** The table's rows in the files that the version removed, whether or not it wrote them again. */
  removed: number;
  quarantined: number;
  /** For AUTO CDC, the events that are new in the version. */
  events: number;
}

/** Loads the totals of a range of one table's versions, and returns the function that gives those of each. */
export async function fileTotalsOf(
  sql: Sql,
  versions: readonly TableVersion[],
): Promise<(version: TableVersion) => FileTotals> {
  const totals = new Map<number, FileTotals>(
    versions.map(({ version }) => [version, { fresh: 0, rewritten: 0, removed: 0, quarantined: 0, events: 0 }]),
  );
  const ordered = versions.toSorted((a, b) => a.version - b.version);
  const first = ordered.at(0);
  const last = ordered.at(-1);
  const files = first && last ? await filesTouchedBetween(sql, first.table_name, first.version - 1, last.version) : [];
  for (const { role, rewritten, added_in, removed_in, ...counts } of files) {
    const rows = counts.rows + counts.erased_rows;
    const ofRemoval = removed_in === null ? undefined : totals.get(removed_in);
    if (ofRemoval && role === 'data') ofRemoval.removed += rows;
    const ofAddition = totals.get(added_in);
    if (!ofAddition) continue;
    if (role === 'data') ofAddition[rewritten ? 'rewritten' : 'fresh'] += rows;
    if (role === 'quarantine' && !rewritten) ofAddition.quarantined += rows;
    if (role === 'changes' && !rewritten) ofAddition.events += rows;
  }
  return ({ version }) => required(totals.get(version), `the totals of version ${version}`);
}

/** The rows that erasures have taken out of a version's own files since it was made. For AUTO CDC, `kept` are events. */
export async function rowsPurgedFrom(sql: Sql, version: TableVersion): Promise<{ kept: number; quarantined: number }> {
  const files = await filesOf(sql, version, [version.change_columns ? 'changes' : 'data', 'quarantine']);
  const purged = { kept: 0, quarantined: 0 };
  for (const { role, erased_rows } of files) purged[role === 'quarantine' ? 'quarantined' : 'kept'] += erased_rows;
  return purged;
}

/** Each pair of tables of which the second has ever been built from the first. */
export function everyRead(sql: Sql): Promise<{ parent: string; child: string }[]> {
  return sql.rows('SELECT DISTINCT json_object_keys(built_from) AS parent, table_name AS child FROM table_versions');
}

/** All of a table's versions, each at the index of its number. */
export async function allVersionsOf(sql: Sql, table: string): Promise<TableVersion[]> {
  return (await versionsBefore(sql, table, Infinity, Number.MAX_SAFE_INTEGER)).reverse();
}

/** Whether a person has corrected or replayed rows of a table after the version `after`, and up to `until`. */
export function hasEditsBetween(sql: Sql, table: string, after: number, until: number): Promise<boolean> {
  return sql.won(
    `SELECT FROM table_versions WHERE table_name = $1 AND version > $2 AND version <= $3
       AND operation ->> 'kind' IN ('correct', 'replay') LIMIT 1`,
    [table, after, until],
  );
}
