import type { Sql } from '@tidegate/database';
import { isAmong } from '@tidegate/database';
import type { TableVersion } from '@tidegate/lake';
import type { ListedFile, LoadedFile } from '@tidegate/sources';
import type { Checkpoint } from './checkpoint.policy.js';

/** A file, under the key of the `read_files` call that found it. */
export type FromSource<File> = File & { source: string };

export async function readCheckpoints(sql: Sql, tables: readonly string[]): Promise<Map<string, Checkpoint>> {
  const rows = await sql.rows<{ table_name: string; checkpoint: Checkpoint }>(
    `SELECT * FROM checkpoints WHERE table_name ${isAmong(tables, 1)}`,
    [tables],
  );
  return new Map(rows.map((row) => [row.table_name, row.checkpoint]));
}

export async function saveCheckpoint(sql: Sql, table: string, checkpoint: Checkpoint): Promise<void> {
  await sql.write(
    'INSERT INTO checkpoints (table_name, checkpoint) VALUES ($1, $2) ON CONFLICT (table_name) DO UPDATE SET checkpoint = $2',
    [table, JSON.stringify(checkpoint)],
  );
}

/** One time that a table loaded a file. */
export type Load = FromSource<LoadedFile> & { version: number; retracted: boolean };

/** Those whose rows are in this version, and all that were ever retracted, oldest first. */
export function loadsOf(sql: Sql, { table_name, base_version }: TableVersion): Promise<Load[]> {
  return sql.rows(
    `SELECT source, path, size, modified_ms AS "modifiedMs", sha256, version, retracted FROM source_files
     WHERE table_name = $1 AND (version >= $2 OR retracted) ORDER BY version`,
    [table_name, base_version],
  );
}

export async function markRetracted(sql: Sql, { table_name, base_version }: TableVersion, path: string): Promise<void> {
  await sql.write('UPDATE source_files SET retracted = true WHERE table_name = $1 AND version >= $2 AND path = $3', [
    table_name,
    base_version,
    path,
  ]);
}

export async function saveLoadedFiles(
  sql: Sql,
  table: string,
  version: number,
  files: readonly FromSource<LoadedFile>[],
): Promise<void> {
  if (files.length === 0) return;
  await sql.write(
    `INSERT INTO source_files (table_name, version, source, path, size, modified_ms, sha256)
     SELECT $1, $2, f.* FROM json_to_recordset($3) AS f(source text, path text, size bigint, "modifiedMs" float8, sha256 text)
     ON CONFLICT DO NOTHING`,
    [table, version, JSON.stringify(files)],
  );
}

/** Notes the new times of files that were only touched, so that they aren't hashed again every night. */
export async function saveTouchedFiles(sql: Sql, of: TableVersion, files: readonly ListedFile[]): Promise<void> {
  if (files.length === 0) return;
  await sql.write(
    `UPDATE source_files s SET modified_ms = f."modifiedMs" FROM json_to_recordset($3) AS f(path text, "modifiedMs" float8)
     WHERE s.table_name = $1 AND s.version >= $2 AND s.path = f.path AND NOT s.retracted`,
    [of.table_name, of.base_version, JSON.stringify(files)],
  );
}

export function wasRefreshedIn(sql: Sql, table: string, runId: string): Promise<boolean> {
  return sql.won(
    'SELECT FROM table_versions JOIN updates USING (attempt_id) WHERE table_name = $1 AND run_id = $2 AND full_refresh',
    [table, runId],
  );
}
