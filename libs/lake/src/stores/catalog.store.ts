import type { Sql } from '@tidegate/database';
import { Any } from 'typeorm';
import { withoutOutdatedRanges } from '../column.types.js';
import { type FileRole, TableFileEntity } from '../entities/table-file.entity.js';
import { type CatalogFile, type FileWithStatistics, isInVersion } from '../table.file.js';
import { type DraftVersion, filesAsOf, type TableVersion } from '../table.version.js';

/** The columns of a `CatalogFile`. */
export const FILE_FIELDS = `table_name, path, role, added_in, removed_in, position, rewritten, width, traced, rows, bytes,
  sha256, index_of, modified_ms, checked_at, damage, deleted, row_ids, first_row_id, copied_from, erased_rows`;

const IN_ORDER = 'ORDER BY added_in, position';

/**
 * The files that version `$2` of the table `$1` has. For a recent version, the index on `removed_in` finds just those.
 * The `+ 0` keeps PostgreSQL from the index on `added_in`, which would go through the table's whole history.
 */
const IS_IN_VERSION = 'table_name = $1 AND (removed_in IS NULL OR removed_in > $2) AND added_in + 0 <= $2';

/** The files that were added or removed after version `$2` of the table `$1`, up to and with version `$3`. */
const IS_TOUCHED = 'table_name = $1 AND ((added_in > $2 AND added_in <= $3) OR (removed_in > $2 AND removed_in <= $3))';

const LAST_POSSIBLE_VERSION = 2 ** 31 - 1;

/** Puts a version's changes in the catalog. The version's own row must be there already. */
export async function recordFiles(
  sql: Sql,
  { table_name, version, kind, added, removed, kept = [] }: DraftVersion,
): Promise<void> {
  if (kind === 'replace') {
    await sql.write(
      `UPDATE table_files SET removed_in = $2
       WHERE table_name = $1 AND removed_in IS NULL AND path NOT IN (SELECT unnest($3::text[]))`,
      [table_name, version, kept.map(({ path }) => path)],
    );
  } else if (removed.length > 0) {
    await sql.write('UPDATE table_files SET removed_in = $2 WHERE table_name = $1 AND path = ANY ($3)', [
      table_name,
      version,
      removed.map(({ path }) => path),
    ]);
  }
  for (const file of added) {
    await sql.write(
      `INSERT INTO table_files (table_name, path, role, added_in, position, rewritten, width, traced, rows, bytes, sha256,
         modified_ms, null_counts, ranges, index_of, row_ids, first_row_id, copied_from)
       VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18)`,
      [
        table_name,
        file.path,
        file.role,
        version,
        file.position,
        file.rewritten,
        file.width,
        file.traced,
        file.rows,
        file.bytes,
        file.sha256,
        file.modified_ms,
        JSON.stringify(file.null_counts),
        file.ranges && JSON.stringify(file.ranges),
        file.index_of && JSON.stringify(file.index_of),
        file.row_ids,
        file.first_row_id,
        file.copied_from,
      ],
    );
  }
}

/** The files of these roles that a version has, oldest first. The version need not be committed. */
export async function filesOf(sql: Sql, version: TableVersion, roles: readonly FileRole[]): Promise<CatalogFile[]> {
  const stored = await sql.rows<CatalogFile>(
    `SELECT ${FILE_FIELDS} FROM table_files WHERE ${IS_IN_VERSION} AND role = ANY ($3) ${IN_ORDER}`,
    [version.table_name, version.version, roles],
  );
  return filesAsOf(version, stored).filter((file) => roles.includes(file.role) && isInVersion(file, version.version));
}

/** The files of one role that a version has, with their statistics, oldest first. The version need not be committed. */
export async function filesWithStatisticsOf(
  sql: Sql,
  version: TableVersion,
  role: FileRole,
): Promise<FileWithStatistics[]> {
  const stored = await sql.rows<FileWithStatistics>(
    `SELECT * FROM table_files WHERE ${IS_IN_VERSION} AND role = $3 ${IN_ORDER}`,
    [version.table_name, version.version, role],
  );
  return filesAsOf(version, stored)
    .filter((file) => file.role === role && isInVersion(file, version.version))
    .map((file) => withoutOutdatedRanges(version, file));
}

/** The files that were added or removed after one version, up to and with another: by default the newest. */
export function filesTouchedBetween(
  sql: Sql,
  table: string,
  after: number,
  last = LAST_POSSIBLE_VERSION,
): Promise<CatalogFile[]> {
  return sql.rows(`SELECT ${FILE_FIELDS} FROM table_files WHERE ${IS_TOUCHED} ${IN_ORDER}`, [table, after, last]);
}

/** A file as a Delta log has it: with its statistics, and the time of the version that added it. */
export type LoggedFile = FileWithStatistics & { added_at: Date };

const SELECT_LOGGED = `SELECT f.*,
  (SELECT committed_at FROM table_versions v WHERE (v.table_name, v.version) = (f.table_name, f.added_in)) AS added_at
  FROM table_files f`;

/** The data files of a committed version, with their statistics. */
export function loggedFilesOf(sql: Sql, { table_name, version }: TableVersion): Promise<LoggedFile[]> {
  return sql.rows(`${SELECT_LOGGED} WHERE ${IS_IN_VERSION} AND role = 'data' ${IN_ORDER}`, [table_name, version]);
}

/** The data files that were added or removed after one version, up to and with another, with their statistics. */
export function loggedFilesTouchedBetween(sql: Sql, table: string, after: number, last: number): Promise<LoggedFile[]> {
  return sql.rows(`${SELECT_LOGGED} WHERE ${IS_TOUCHED} AND role = 'data' ${IN_ORDER}`, [table, after, last]);
}

/** A file that the newest version no longer has, and that upkeep has not let go of. */
export type RemovedFile = Pick<CatalogFile, 'path' | 'role' | 'rewritten' | 'added_in'> & {
  removed_in: number;
  /** The base version of the version that added the file. */
  base_version: number;
};

export function removedFilesOf(sql: Sql, table: string): Promise<RemovedFile[]> {
  return sql.rows(
    `SELECT path, role, rewritten, added_in, removed_in, base_version
     FROM table_files f JOIN table_versions v ON (v.table_name, v.version) = (f.table_name, f.added_in)
     WHERE f.table_name = $1 AND removed_in IS NOT NULL AND NOT deleted`,
    [table],
  );
}

/** Lets go of files that no kept version needs. They are removed from the lake afterwards. */
export async function markDeleted(sql: Sql, table: string, paths: readonly string[]): Promise<void> {
  if (paths.length === 0) return;
  await sql
    .repository(TableFileEntity)
    .update({ table_name: table, path: Any(paths) }, { deleted: true, damage: null });
}

/** For each of these paths that the catalog has, whether upkeep has let go of its file. */
export async function deletionOfPaths(
  sql: Sql,
  table: string,
  paths: readonly string[],
): Promise<Map<string, boolean>> {
  const files = await sql
    .repository(TableFileEntity)
    .find({ select: { path: true, deleted: true }, where: { table_name: table, path: Any(paths) } });
  return new Map(files.map(({ path, deleted }) => [path, deleted]));
}

/** Whether rows came or went after one version of a table, up to and with another. A compaction doesn't count. */
export function hasChangedRows(sql: Sql, table: string, after: number, last: number): Promise<boolean> {
  return sql.won(
    `SELECT FROM table_files f WHERE ${IS_TOUCHED} AND role = 'data' AND rows > 0 AND EXISTS (
       SELECT FROM table_versions v WHERE v.table_name = $1 AND v.version IN (f.added_in, f.removed_in)
         AND v.version > $2 AND v.version <= $3 AND v.kind <> 'compact') LIMIT 1`,
    [table, after, last],
  );
}
