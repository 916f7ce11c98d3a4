import type { Sql } from '@tidegate/database';
import type { CatalogFile, FileWithStatistics, StagedFile } from '../table.file.js';
import type { TableVersion } from '../table.version.js';

// An erasure is the one thing that changes what earlier versions have. These statements are all that it does to them.

/** The files of a table that upkeep has not let go of, with their statistics. */
export function storedFilesOf(sql: Sql, table: string): Promise<FileWithStatistics[]> {
  return sql.rows('SELECT * FROM table_files WHERE table_name = $1 AND NOT deleted ORDER BY added_in, position', [
    table,
  ]);
}

/** Puts a copy that lacks some rows in a file's place, in every version that has it. False where the file is no longer there. */
export function replaceFile(sql: Sql, old: CatalogFile, copy: StagedFile & { width: number }): Promise<boolean> {
  return sql.won(
    `UPDATE table_files SET path = $3, erased_rows = erased_rows + rows - $4, rows = $4, bytes = $5, sha256 = $6, modified_ms = $7,
       null_counts = $8, ranges = $9, width = $10, traced = true, row_ids = 'stored', checked_at = NULL
     WHERE table_name = $1 AND path = $2 RETURNING path`,
    [
      old.table_name,
      old.path,
      copy.path,
      copy.rows,
      copy.bytes,
      copy.sha256,
      copy.modified_ms,
      JSON.stringify(copy.null_counts),
      JSON.stringify(copy.ranges),
      copy.width,
    ],
  );
}

/** Expires every version that has one of these files. */
export function expireVersionsWith(sql: Sql, table: string, paths: readonly string[]): Promise<void> {
  return sql.write(
    `UPDATE table_versions v SET expired = true WHERE table_name = $1 AND NOT expired AND EXISTS (
       SELECT FROM table_files f WHERE f.table_name = $1 AND path = ANY ($2) AND added_in <= v.version AND v.version < removed_in)`,
    [table, paths],
  );
}

/** Forgets the least and greatest values of the files that are gone. */
export function forgetRangesOfDeleted(sql: Sql, table: string): Promise<void> {
  return sql.write("UPDATE table_files SET ranges = '{}' WHERE table_name = $1 AND deleted AND ranges::text <> '{}'", [
    table,
  ]);
}

/** Forgets the conditions and edits of a table's operations, which can quote rows. Who did what, when and why stays. */
export async function forgetEditsOfVersions(sql: Sql, table: string): Promise<void> {
  const versions = await sql.rows<Pick<TableVersion, 'version' | 'operation'>>(
    "SELECT version, operation FROM table_versions WHERE table_name = $1 AND attempt_id IS NULL AND kind <> 'compact'",
    [table],
  );
  for (const { version, operation } of versions) {
    if (!operation || (operation.where === null && Object.keys(operation.set).length === 0)) continue;
    const forgotten = JSON.stringify({ ...operation, where: null, set: {} });
    await sql.write('UPDATE table_versions SET operation = $3 WHERE table_name = $1 AND version = $2', [
      table,
      version,
      forgotten,
    ]);
  }
}
