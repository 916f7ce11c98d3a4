import type { Column } from '@tidegate/sql';
import type { FileSource } from './files/file.options.js';
import type { SourceFile } from './files/source.file.js';

/** A source's rows, in one of the two forms that an engine can read. */
export type SourceData = FilesData | CopiedRows;

/** Source files that are ready for an engine. */
export interface FilesData {
  kind: 'files';
  source: FileSource;
  files: SourceFile[];
  columns: Column[];
}

/** Rows that a connector has copied to a Parquet file in scratch space. */
export interface CopiedRows {
  kind: 'copy';
  path: string;
  columns: Column[];
  rows: number;
}

export const SCHEMA_CHANGES = ['added', 'rescued', 'ignored', 'missing', 'widened'] as const;

/** A column or a nested field that came, went or widened, and the first file in which it did. */
export interface SchemaChange {
  column: string;
  change: (typeof SCHEMA_CHANGES)[number];
  file: string;
}

/** The columns of some files, and how they differ from those that were known. */
export interface Discovery {
  columns: Column[];
  changes: SchemaChange[];
}
