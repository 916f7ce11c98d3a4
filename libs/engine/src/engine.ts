import { required } from '@tidegate/core';
import {
  type BoundQuery,
  fileRelation,
  type FileSource,
  type Input,
  quarantineColumns,
  type Shape,
} from '@tidegate/definitions';
import type { DataFile, TableData } from '@tidegate/lake';
import type { SourceFile } from '@tidegate/sources';
import type { Column, Expectation } from '@tidegate/sql';

/** Runs Spark SQL over files. It knows nothing of runs, versions or commits, and no row leaves it but in a result. */
export interface Engine {
  /** The columns of some files: those that are declared or `known`, and then any new ones. */
  discoverColumns(files: Omit<FilesData, 'kind'>, options: CallOptions): Promise<Column[]>;
  /** Judges each row by each rule, once, and writes it to the table's file or to the quarantine's. */
  runBatch(batch: Batch, options: CallOptions): Promise<BatchResult>;
  query(read: Read, limit: number, options: CallOptions): Promise<QueryResult>;
  close(): void;
}

export interface CallOptions {
  signal: AbortSignal;
}

/** Lets the rows that once broke a fail rule through it. */
export interface WaivedRows {
  rule: string;
  rows: 'accept' | 'quarantine';
  /** The `fingerprintsPath` of the batch that they failed. */
  fingerprintsPath: string;
}

export interface FilesData {
  kind: 'files';
  source: FileSource;
  files: SourceFile[];
  columns: Column[];
}

export type InputData = FilesData | ({ kind: 'table'; quarantine: boolean } & TableData);

export interface Read {
  query: BoundQuery;
  inputs: ReadonlyMap<Input, InputData>;
  parameters: Readonly<Record<string, string>>;
}

export interface Batch extends Read {
  expectations: readonly Expectation[];
  /** The table's columns. Those that the query lacks are written as NULL. */
  columns: Column[];
  dataPath: string;
  /** Undefined where dropped rows aren't kept. */
  quarantinePath: string | undefined;
  /** Where to list the rows that break fail rules, by hash, so that a waiver can know them again. */
  fingerprintsPath: string;
  /** Whether the flow reads streams. A row is then known by fewer columns: none that depend on the day. */
  streaming: boolean;
  /** Newest first. The first that covers a row decides what becomes of it. */
  waivers: readonly WaivedRows[];
  runId: string;
}

export interface BatchResult {
  rowsIn: number;
  /** The rows that broke a drop rule, or that a waiver sent to quarantine. */
  rowsDropped: number;
  /** For each expectation, in order, the rows that broke it. */
  violations: number[];
  /** For each waiver, in order, the rows that it decided on. */
  waived: number[];
  /** Up to 100 rows that broke a fail rule and no waiver covers, with `_failed_rules` as their last column. */
  offending: Rows;
  /** The rows of source files with a value that didn't fit, and one such row's rescued data. */
  rescued: { rows: number; example: string | null };
  /** With absolute paths. A file with no rows isn't written. */
  data: DataFile[];
  quarantine: DataFile[];
}

export type Cell = null | boolean | number | string | Cell[] | { [name: string]: Cell };

/** Rows as the API gives them: types have Spark's names, and values are JSON. */
export interface Rows {
  columns: { name: string; type: string }[];
  rows: Cell[][];
}

export interface QueryResult extends Rows {
  truncated: boolean;
}

export function dataOf(inputs: Read['inputs'], input: Input): InputData {
  return required(inputs.get(input), 'data for each input');
}

export function shapeOf(data: InputData): Shape {
  if (data.kind === 'files') return fileRelation(data.source, data.columns);
  return { columns: data.quarantine ? quarantineColumns(data.columns) : data.columns, open: false };
}
