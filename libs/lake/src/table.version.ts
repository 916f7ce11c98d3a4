import type { Column } from '@tidegate/sql';

/** An immutable Parquet file of a table. */
export interface DataFile {
  /** From the table's folder. */
  path: string;
  rows: number;
  bytes: number;
  /** By column, for those that aren't nested. */
  null_counts: Record<string, number>;
}

export interface TableVersion {
  table_name: string;
  version: number;
  /** An append adds its files to those before. A replace stands alone. */
  kind: 'append' | 'replace';
  /** The table is the files of the versions from this one on. */
  base_version: number;
  /** An append can add columns, at the end. Each file has all the columns of the version that added it. */
  columns: Column[];
  comment: string | null;
  files: DataFile[];
  quarantine_files: DataFile[];
  total_rows: number;
  committed_at: Date;
}

export interface NewVersion extends Pick<TableVersion, 'kind' | 'columns' | 'comment' | 'files' | 'quarantine_files'> {
  table: string;
  /** The newest version when the batch began. */
  previous: TableVersion | undefined;
  /** The versions of the tables that the batch read. */
  builtFrom: Record<string, number>;
  fullRefresh: boolean;
  attemptId: string;
}

/** Some of a table's rows, as files. */
export interface TableData {
  columns: Column[];
  /** Each group's files have the first `width` columns. The others are NULL there. */
  groups: { width: number; paths: string[] }[];
  rows: number;
}
