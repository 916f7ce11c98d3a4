import { Injectable } from '@nestjs/common';
import { type Place, required, shortName, TidegateError } from '@tidegate/core';
import { isAmong, type Sql } from '@tidegate/database';
import { typesOfFile } from './column.types.js';
import type { FileRole } from './entities/table-file.entity.js';
import { type CheckDepth, FileChecker } from './file.checker.js';
import { LakeFolder } from './lake.folder.js';
import { filesOf, filesTouchedBetween } from './stores/catalog.store.js';
import { retractionsBetween, versionsNumbered, versionsSinceRebuild } from './stores/version.store.js';
import type { Closure, FileGroup, TableData } from './table.data.js';
import { type CatalogFile, rowsIn } from './table.file.js';
import type { Retraction } from './table.operation.js';
import { columnsOfRole, isInEffect, type TableVersion } from './table.version.js';

export interface TableSummary extends Pick<TableVersion, 'version' | 'columns' | 'comment'> {
  name: string;
  rows: number;
  location: string;
  updated_at: Date;
}

/** The roles of the files that a query can read as a table. */
export type Part = Extract<FileRole, 'data' | 'quarantine' | 'changes'>;

export interface DataOptions {
  /** The loads whose rows are in the files, and don't count. */
  without?: readonly Pick<Retraction, 'origin'>[];
  /** By default, only the files' sizes are checked. */
  depth?: CheckDepth;
}

const NEWEST = 'table_versions v JOIN lake_tables t ON t.name = v.table_name AND t.version = v.version';
const CHANGED_AT =
  '(SELECT committed_at FROM table_versions WHERE table_name = t.name AND version = t.changed_version)';

/** Finds a table's versions, and the files to read for each. PostgreSQL says which those are; the Delta log only repeats it. */
@Injectable()
export class TableStore {
  constructor(
    private readonly folder: LakeFolder,
    private readonly checker: FileChecker,
  ) {}

  newest(sql: Sql, table: string): Promise<TableVersion | undefined> {
    return sql.maybe(`SELECT v.* FROM ${NEWEST} WHERE t.name = $1`, [table]);
  }

  version(sql: Sql, table: string, version: number): Promise<TableVersion> {
    return sql.one('SELECT * FROM table_versions WHERE table_name = $1 AND version = $2', [table, version]);
  }

  /** The version with this number, or the one that was the newest at this moment. It is never one after `latest`. */
  async asOf(sql: Sql, latest: TableVersion, wanted: number | Date, at?: Place): Promise<TableVersion> {
    const { table_name: table, version: last } = latest;
    if (wanted === last) return latest;
    const found = await sql.maybe<TableVersion>(
      `SELECT * FROM table_versions WHERE table_name = $1 AND version <= $2
       AND ${wanted instanceof Date ? 'committed_at <= $3' : 'version = $3::bigint'} ORDER BY version DESC LIMIT 1`,
      [table, last, wanted],
    );
    if (found) return found;
    const [first] = await versionsNumbered(sql, table, [0]);
    const asked = wanted instanceof Date ? `as of ${wanted.toISOString()}` : wanted;
    const since = first ? `, the first from ${first.committed_at.toISOString()}` : '';
    const message = `${shortName(table)} has no version ${asked}. Its versions are ${first?.version ?? 0} to ${last}${since}.`;
    throw new TidegateError('unknown_version', message, { at });
  }

  /** By `changed_version`, compactions don't count, so they never make two gates disagree or a view look stale. */
  async newestNumbers(
    sql: Sql,
    tables?: readonly string[],
    by: 'version' | 'changed_version' = 'version',
  ): Promise<Map<string, number>> {
    const rows = await sql.rows<{ name: string; version: number }>(
      `SELECT name, ${by} AS version FROM lake_tables WHERE ${tables ? `name ${isAmong(tables, 1)}` : 'NOT dropped'}`,
      tables && [tables],
    );
    return new Map(rows.map(({ name, version }) => [name, version]));
  }

  /** All tables, or one. */
  async list(sql: Sql, table?: string): Promise<TableSummary[]> {
    const rows = await sql.rows<Omit<TableSummary, 'location'>>(
      `SELECT name, v.version, total_rows AS rows, columns, comment, ${CHANGED_AT} AS updated_at FROM ${NEWEST}
       WHERE NOT dropped AND ($1::text IS NULL OR name = $1) ORDER BY name COLLATE "C"`,
      [table],
    );
    return rows.map((row) => ({ ...row, location: this.folder.tableFolder(row.name) }));
  }

  /**
   * The rows of a version, of its quarantine or of its change events, less those in the files `skipped`. The version need
   * not be committed.
   */
  async data(
    sql: Sql,
    version: TableVersion,
    part: Part = 'data',
    skipped: readonly Pick<CatalogFile, 'path'>[] = [],
  ): Promise<TableData> {
    const skippedPaths = new Set(skipped.map(({ path }) => path));
    const all = part === 'quarantine' ? await quarantineFilesOf(sql, version) : await filesOf(sql, version, [part]);
    const files = all.filter(({ path }) => !skippedPaths.has(path));
    if (part === 'data') return this.dataOf(sql, version, part, files);

    // A retraction rewrites only data files. In the others its rows stay, and are left out as they are read.
    const without = await this.retractionsOf(sql, version);
    return this.dataOf(sql, version, part, files, { without });
  }

  /** Some files of a version, as the engine takes them. It throws if one is damaged, so don't call it in a transaction. */
  async dataOf(
    sql: Sql,
    version: TableVersion,
    part: Part,
    files: readonly CatalogFile[],
    { without = [], depth = 'size' }: DataOptions = {},
  ): Promise<TableData> {
    if (version.expired && part !== 'quarantine') throw versionExpired(version);
    await this.checker.requireIntact(files, depth);

    const rowFiles = files.filter(({ role }) => role === part);
    const groups = new Map<string, FileGroup>();
    for (const file of rowFiles) {
      const { width, traced, row_ids, first_row_id, path } = file;
      const types = typesOfFile(version, file);
      const key = `${width} ${traced} ${row_ids} ${version.earlier_types.findIndex((each) => each === types)}`;
      const group = groups.get(key) ?? {
        columns: columnsOfRole(types, part).slice(0, width),
        traced,
        row_ids,
        paths: [],
        firstIds: [],
      };
      group.paths.push(this.folder.absolutePath(version.table_name, path));
      group.firstIds.push(first_row_id);
      groups.set(key, group);
    }
    const closedFiles = files.filter(({ role }) => role === 'closed');
    return {
      columns: columnsOfRole(version, part),
      groups: [...groups.values()],
      without: without.map(({ origin }) => origin),
      closures: await this.closuresOf(sql, version.table_name, closedFiles),
      rows: rowsIn(rowFiles),
    };
  }

  /** The loads that were taken out of a table, from when it was last built afresh up to this version. */
  async retractionsOf(sql: Sql, { table_name, base_version, version, retracted }: TableVersion): Promise<Retraction[]> {
    return [...(await retractionsBetween(sql, table_name, base_version, version - 1)), ...retracted];
  }

  private async closuresOf(sql: Sql, table: string, files: readonly CatalogFile[]): Promise<Closure[]> {
    if (files.length === 0) return [];
    const closedIn = ({ copied_from, added_in }: CatalogFile) => copied_from ?? added_in;
    const numbers = files.map(closedIn);
    const versions = new Map((await versionsNumbered(sql, table, numbers)).map((each) => [each.version, each]));
    return files.map((file) => {
      const { operation, committed_at } = required(
        versions.get(closedIn(file)),
        `the version that closed ${file.path}`,
      );
      const { kind, by, reason, set } = required(operation, 'the operation that closed some rows');
      return {
        path: this.folder.absolutePath(table, file.path),
        status: kind === 'replay' ? 'replayed' : 'discarded',
        at: committed_at,
        by,
        reason,
        edit: Object.keys(set).length > 0 ? JSON.stringify(set) : null,
      };
    });
  }
}

/**
 * The files of a version's quarantine. The files that a compaction made expire like any others. Those that the batches
 * wrote are evidence and stay for ever, so an old version is read from them.
 */
async function quarantineFilesOf(sql: Sql, version: TableVersion): Promise<CatalogFile[]> {
  const files = await filesOf(sql, version, ['quarantine', 'closed']);
  if (!files.some(({ deleted }) => deleted)) return files;
  const touched = await filesTouchedBetween(sql, version.table_name, version.base_version - 1, version.version);
  const originals = touched.filter(
    ({ role, rewritten, added_in }) =>
      (role === 'quarantine' || role === 'closed') && !rewritten && isInEffect(version, added_in),
  );
  // Those files still have the rows that were taken out singly, and an erasure can have deleted some.
  const wasRevised = (await versionsSinceRebuild(sql, version)).some(({ revised }) => revised);
  if (wasRevised || originals.some(({ deleted }) => deleted)) throw versionExpired(version);
  return originals;
}

export function versionExpired({ table_name, version }: TableVersion): TidegateError {
  const message = `The rows of version ${version} of ${shortName(table_name)} were removed, after TIDEGATE_KEEP_VERSIONS_DAYS or by an erasure. Its evidence stays. To keep a version longer, use: tidegate hold`;
  return new TidegateError('version_expired', message);
}
