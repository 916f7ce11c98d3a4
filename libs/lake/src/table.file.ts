import type { Row } from '@tidegate/database';
import type { ColumnRanges } from './column.range.js';
import type { TableFileEntity } from './entities/table-file.entity.js';

/** A Parquet file that an engine has just written. */
export interface DataFile {
  /** The file's whole location. */
  path: string;
  rows: number;
  bytes: number;
  /** By column, for those that aren't nested. */
  null_counts: Record<string, number>;
  ranges: ColumnRanges;
  /** Whether the file has each row's trace, in columns that the table doesn't show. */
  traced?: boolean;
  /** Set where the engine had the file at hand, and so could hash it without fetching it from S3. */
  sha256?: string;
}

/** A file that is durable in the lake and has its checksum, and that no version names yet. */
export type StagedFile = Pick<
  TableFileEntity,
  | 'path'
  | 'role'
  | 'rewritten'
  | 'traced'
  | 'rows'
  | 'bytes'
  | 'sha256'
  | 'null_counts'
  | 'ranges'
  | 'index_of'
  | 'modified_ms'
  | 'row_ids'
  | 'first_row_id'
  | 'copied_from'
> &
  /** A new file has all its table's columns. A copy has those of its original. */
  Partial<Pick<TableFileEntity, 'width'>>;

/** A row of the catalog, without the statistics, which are large and which most readers don't need. */
export type CatalogFile = Omit<Row<TableFileEntity>, 'null_counts' | 'ranges'>;

export type FileWithStatistics = Row<TableFileEntity>;

export type FileCounts = Pick<DataFile, 'rows' | 'null_counts'>;

export function rowsIn(files: readonly { rows: number }[]): number {
  return files.reduce((sum, file) => sum + file.rows, 0);
}

/** Whether a file only spares work, and has no rows of its own. Only the next batch reads it, and can do without it. */
export function servesShortcut({ role }: Pick<CatalogFile, 'role'>): boolean {
  return role === 'state' || role === 'keys';
}

/** Whether a version has this file. */
export function isInVersion(
  { added_in, removed_in }: Pick<CatalogFile, 'added_in' | 'removed_in'>,
  version: number,
): boolean {
  return added_in <= version && version < (removed_in ?? Infinity);
}

/** By column, from the files' statistics. With `columns`, one that a file is too old to have is NULL in all its rows. */
export function nullCounts(
  files: readonly FileCounts[],
  columns: readonly string[] = Object.keys(files[0]?.null_counts ?? {}),
): { name: string; rows: number; nulls: number }[] {
  const rows = rowsIn(files);
  return columns.map((name) => {
    let nulls = 0;
    for (const file of files)
      nulls += Object.hasOwn(file.null_counts, name) ? Number(file.null_counts[name]) : file.rows;
    return { name, rows, nulls };
  });
}
