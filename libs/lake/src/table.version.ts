import type { Column } from '@tidegate/sql';

/** An immutable Parquet file of a table. */
export interface DataFile {
  /** From the table's folder. */
  path: string;
  rows: number;
  bytes: number;
  /** By column, for those that aren't nested. */
  null_counts: Record<string, number>;
  /** It has each row's origin, in a column that the table doesn't show. */
  traced?: boolean;
  /** It takes the place of removed files, so its rows are not news to a stream. */
  rewritten?: boolean;
}

export interface TableVersion {
  table_name: string;
  version: number;
  /** An append adds its files to those before, and a merge also removes some. A compaction is a merge that changes no row. A replace stands alone. */
  kind: 'append' | 'merge' | 'compact' | 'replace';
  /** The table is the files of the versions from this one on. */
  base_version: number;
  /** An append can add columns, at the end. Each file has all the columns of the version that added it. */
  columns: Column[];
  comment: string | null;
  files: DataFile[];
  quarantine_files: DataFile[];
  /** For AUTO CDC: the columns of its events, which are also the quarantine's, and the files of those that passed. */
  change_columns: Column[] | null;
  change_files: DataFile[];
  removed: Pick<DataFile, 'path' | 'rows'>[];
  /** The loads of source files whose rows it took out, with how many of those rows were in the table and its quarantine. */
  retracted: Retraction[];
  total_rows: number;
  /** The versions of the tables that its flow had come to. */
  built_from: Record<string, number>;
  full_refresh: boolean;
  /** A version is made by an attempt, or else by an operator. */
  attempt_id: string | null;
  operation: Operation | null;
  committed_at: Date;
  /** Whether some of its rows' files have been removed. Its record and its quarantine stay. */
  expired: boolean;
}

export interface Retraction {
  origin: string;
  path: string;
  /** For AUTO CDC, events. */
  rows: number;
  /** Those that were still open. */
  quarantined: number;
}

/** A replay or a discard of quarantined rows, the retraction of a file, or a compaction. It is stored as it is. */
export interface Operation {
  kind: 'replay' | 'discard' | 'retract' | 'compact';
  by: string;
  reason: string | null;
  where: string | null;
  /** By column, the expression that replaced its value. */
  set: Record<string, string>;
  rows: number;
  /** The file of those rows' ids, from the table's folder. */
  closed_path: string | null;
  rules: { name: string; condition: string; version: number | null; passed: number; failed: number }[];
}

/** The quarantined rows that one operation closed. */
export interface Closure extends Pick<Operation, 'by' | 'reason'> {
  path: string;
  status: 'replayed' | 'discarded';
  at: Date;
  /** The operation's `set`, as JSON. */
  edit: string | null;
}

export type NewVersion = Omit<TableVersion, 'version' | 'base_version' | 'total_rows' | 'committed_at' | 'expired'>;

/** The version that would follow `previous`. Its time is set when it is committed. */
export function draftVersion(previous: TableVersion | undefined, next: NewVersion): TableVersion {
  const version = (previous?.version ?? -1) + 1;
  const earlier = next.kind === 'replace' ? undefined : previous;
  return {
    ...next,
    kind: next.removed.length > 0 && next.kind !== 'compact' ? 'merge' : next.kind,
    expired: false,
    version,
    base_version: earlier?.base_version ?? version,
    total_rows: (earlier?.total_rows ?? 0) + rowsIn(next.files) - rowsIn(next.removed),
    committed_at: previous?.committed_at ?? new Date(0),
  };
}

export const rowsIn = (files: readonly { rows: number }[]) => files.reduce((sum, file) => sum + file.rows, 0);

/** The files that are left after these versions, which are in order. */
export function liveFiles(parts: readonly Pick<TableVersion, 'files' | 'removed'>[]): DataFile[] {
  const removed = new Set(parts.flatMap((part) => part.removed.map(({ path }) => path)));
  return parts.flatMap(({ files }) => files).filter(({ path }) => !removed.has(path));
}

/** By column, from the files' statistics. With `columns`, one that a file is too old to have is NULL in all its rows. */
export function nullCounts(
  files: readonly DataFile[],
  columns?: readonly string[],
): { name: string; rows: number; nulls: number }[] {
  const rows = rowsIn(files);
  const nullsOf = (name: string, { null_counts, rows: all }: DataFile) =>
    Object.hasOwn(null_counts, name) ? (null_counts[name] ?? 0) : all;
  return (columns ?? Object.keys(files[0]?.null_counts ?? {})).map((name) => ({
    name,
    rows,
    nulls: files.reduce((sum, file) => sum + nullsOf(name, file), 0),
  }));
}

/** Some of a table's rows, as files. */
export interface TableData {
  columns: Column[];
  /** Each group's files have the first `width` columns. The others are NULL there. */
  groups: { width: number; traced: boolean; paths: string[] }[];
  /** The origins whose rows are in the files, and don't count. */
  without: string[];
  /** Empty but for a quarantine. */
  closures: Closure[];
  /** In the files. */
  rows: number;
}
