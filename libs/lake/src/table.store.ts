import path from 'node:path';
import { shortName, TidegateError } from '@tidegate/core';
import type { Sql } from '@tidegate/database';
import type { LakeFolder } from './lake.folder.js';
import type { NewVersion, TableData, TableVersion } from './table.version.js';

export interface TableSummary extends Pick<TableVersion, 'version' | 'columns' | 'comment'> {
  name: string;
  rows: number;
  location: string;
  updated_at: Date;
}

const NEWEST = 'table_versions v JOIN lake_tables t ON t.name = v.table_name AND t.version = v.version';

/** Table versions. PostgreSQL says which files make a table; the Delta log only repeats it. */
export class TableStore {
  constructor(private readonly folder: LakeFolder) {}

  newest(sql: Sql, table: string): Promise<TableVersion | undefined> {
    return sql.maybe(`SELECT v.* FROM ${NEWEST} WHERE t.name = $1`, [table]);
  }

  version(sql: Sql, table: string, version: number): Promise<TableVersion> {
    return sql.one('SELECT * FROM table_versions WHERE table_name = $1 AND version = $2', [table, version]);
  }

  async newestNumbers(sql: Sql, tables?: readonly string[]): Promise<Map<string, number>> {
    const rows = await sql.rows<{ name: string; version: number }>(
      'SELECT name, version FROM lake_tables WHERE $1::text[] IS NULL OR name = ANY ($1)',
      [tables ?? null],
    );
    return new Map(rows.map(({ name, version }) => [name, version]));
  }

  async list(sql: Sql): Promise<TableSummary[]> {
    const rows = await sql.rows<Omit<TableSummary, 'location'>>(
      `SELECT t.name, v.version, v.total_rows AS rows, v.columns, v.comment, v.committed_at AS updated_at
       FROM ${NEWEST} ORDER BY t.name COLLATE "C"`,
    );
    return rows.map((row) => ({ ...row, location: this.folder.tableFolder(row.name) }));
  }

  /** The rows of a version, or of its quarantine. With `after`, only those that later versions added. */
  async data(sql: Sql, of: TableVersion, options: { quarantine: boolean; after?: number }): Promise<TableData> {
    const added = await sql.rows<{ width: number; files: TableVersion['files'] }>(
      `SELECT json_array_length(columns) AS width, ${options.quarantine ? 'quarantine_files' : 'files'} AS files
       FROM table_versions WHERE table_name = $1 AND version BETWEEN $2 AND $3 ORDER BY version`,
      [of.table_name, Math.max(of.base_version, (options.after ?? -1) + 1), of.version],
    );
    const folder = this.folder.tableFolder(of.table_name);
    const groups = new Map<number, string[]>();
    let rows = 0;
    for (const { width, files } of added) {
      for (const file of files) {
        const paths = groups.get(width) ?? [];
        paths.push(path.join(folder, file.path));
        groups.set(width, paths);
        rows += file.rows;
      }
    }
    return { columns: of.columns, groups: [...groups].map(([width, paths]) => ({ width, paths })), rows };
  }

  /** Part of the commit transaction. Returns the new version's number. */
  async add(sql: Sql, next: NewVersion): Promise<number> {
    const { table, previous, kind } = next;
    const version = (previous?.version ?? -1) + 1;
    const won = await sql.won(
      `INSERT INTO lake_tables AS t (name, version) VALUES ($1, $2)
       ON CONFLICT (name) DO UPDATE SET version = $2 WHERE t.version = $2 - 1 RETURNING name`,
      [table, version],
    );
    if (!won) {
      // Only where a table has just moved to another pipeline, while a run of the old one was under way.
      throw new TidegateError(
        'write_conflict',
        `Another pipeline wrote ${shortName(table)} meanwhile. Repair the run.`,
      );
    }
    const earlier = kind === 'append' ? previous : undefined;
    await sql.rows(
      `INSERT INTO table_versions (table_name, version, kind, base_version, total_rows, full_refresh, attempt_id,
         columns, comment, files, quarantine_files, built_from)
       VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)`,
      [
        ...[table, version, kind, earlier?.base_version ?? version],
        next.files.reduce((sum, file) => sum + file.rows, earlier?.total_rows ?? 0),
        ...[next.fullRefresh, next.attemptId],
        ...[next.columns, next.comment, next.files, next.quarantine_files, next.builtFrom].map((value) =>
          JSON.stringify(value),
        ),
      ],
    );
    return version;
  }
}
