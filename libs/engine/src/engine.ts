import {
  type Discovery,
  type FilesData,
  fileShape,
  type ImportPaths,
  type PostgresCopy,
  type Scratch,
  type Shape,
} from '@tidegate/connectors';
import { required } from '@tidegate/core';
import { type BoundQuery, type DatasetQuery, hasTraces, type Input, quarantineShape } from '@tidegate/definitions';
import type { DataFile, TableData } from '@tidegate/lake';
import type { Column, Expectation, Expression, SqlDialect } from '@tidegate/sql';
import type { DeliveryCounts, DeliveryRows } from './judging/deliveries.js';
import type { TraceMode } from './trace.columns.js';

export type { DeliveryCounts, DeliveryRows };

/** Runs Spark SQL over files. An engine knows nothing of runs, versions or commits, and rows leave it only in a result. */
export interface BatchEngine {
  /** Whether an input can be `QueryData`, and a file can be written inside a folder of the batch. Shortcuts need both. */
  readonly takesShortcuts: boolean;
  /** Undefined for an engine that reads all of a table's keys for UNIQUE. */
  readonly keyIndexer: KeyIndexer | undefined;
  /** Makes a place for copies that the engine can read. The caller removes it. */
  newScratch(): Scratch;
  /** Gives a path where the engine can write rows and read them again, until the batch ends. A cluster can't see `scratch`. */
  newWorkPath(scratch: Scratch): Promise<string>;
  /** The columns of some files: those that are declared or known, and then any new ones. Empty where nothing tells. */
  discoverColumns(files: Omit<FilesData, 'kind'>, options: CallOptions): Promise<Discovery>;
  /** Runs a translation, as often as it takes to tell it the types of the engine's own functions. */
  withDialect<T>(translate: (dialect: SqlDialect) => T, options: CallOptions): Promise<T>;
  /** Judges each row by each rule, once, and writes it to the table's file or to the quarantine's. */
  runBatch(batch: Batch, options: CallOptions): Promise<BatchResult>;
  /**
   * Runs a batch one piece of its input after another, all at one moment of the clock, and adds up the results. It stops,
   * and gives undefined, once a row breaks a rule that can fail the batch: only a whole batch has all that a failure needs.
   */
  runPieces?(batch: Batch, pieces: readonly BatchPiece[], options: CallOptions): Promise<BatchResult | undefined>;
  /** The first `limit` rows of a query. */
  query(read: Read, limit: number, options: CallOptions): Promise<QueryResult>;

  /** Counts the rows of these origins in each of a table's files. In a quarantine, only the open rows count. */
  countOrigins(data: TableData, origins: readonly string[], options: CallOptions): Promise<OriginCount[]>;
}

/** Writes the indexes that spare UNIQUE a look at most of a table's files. An index has a hash of each row's key. */
export interface KeyIndexer {
  /** Changes whenever the hashes may, so that no index is used with another hash function than it was written with. */
  readonly format: string;
  /** Writes the index of some rows for one UNIQUE rule. */
  write(rows: TableData, rule: Expectation, path: string, options: CallOptions): Promise<DataFile[]>;
}

/** The index of one of a table's files, for one UNIQUE rule. Paths are absolute. */
export interface KeyIndex {
  rule: string;
  path: string;
  dataPath: string;
}

/** The engine in this process, which also imports and exports rows. */
export interface Engine extends BatchEngine {
  runPieces: NonNullable<BatchEngine['runPieces']>;
  /** Hands over all of a query's rows, in pages. The first page has the columns and no rows. */
  scan(read: Read, take: (rows: Rows) => Promise<void>, options: CallOptions): Promise<void>;
  /** Turns what PostgreSQL sent into Parquet, and gives the number of rows. */
  importCopy(copy: PostgresCopy, paths: ImportPaths, options: CallOptions): Promise<number>;
  /** Writes a query's rows as CSV for PostgreSQL, and gives their number. */
  exportCopy(read: Read, to: string, options: CallOptions): Promise<number>;
  close(): void;
}

/** How many rows of one origin are in one of a table's files. */
export interface OriginCount {
  origin: string;
  file: string;
  rows: number;
}

export interface CallOptions {
  signal: AbortSignal;
  /** The time that `current_timestamp()` and the like give, in place of the real one. Only the engine in this process takes it. */
  now?: Date;
}

/** Lets the rows that once made a rule fail their batch through it. */
export interface WaivedRows {
  rule: string;
  rows: 'accept' | 'quarantine';
  /** The `output.fingerprints` of the batch that they failed. */
  fingerprintsPath: string;
  /** By index, the only deliveries in which the waiver covers rows. By default it covers all. */
  deliveries?: readonly number[];
}

/** Rows that aren't in files, as objects with the columns' names. They can be read once. */
export interface RecordsData {
  kind: 'records';
  columns: Column[];
  pages: AsyncIterable<readonly object[]>;
}

/** The rows of another query, which the engine computes as part of the one that reads them. */
export interface QueryData {
  kind: 'query';
  columns: Column[];
  read: Read;
}

/** The most offending rows that a batch reports. */
export const SAMPLE_ROWS = 100;

/** The rows of one input of a query, in a form that an engine can read. */
export type InputData = FilesData | RecordsData | QueryData | ({ kind: 'table'; quarantine: boolean } & TableData);

/** A query, with the data for each of its inputs. */
export interface Read {
  query: BoundQuery | DatasetQuery;
  inputs: ReadonlyMap<Input, InputData>;
  parameters: Readonly<Record<string, string>>;
}

/** A dataset's query, with the rules to judge its rows by and the files to write them to. */
export interface Batch extends Read {
  expectations: readonly Expectation[];
  /** The table's columns. Those that the query lacks are written as NULL. */
  columns: Column[];
  /** The rows that the batch is added to, whose keys UNIQUE takes into account. */
  existing?: TableData;
  /** The indexes that the files of `existing` have. They change no result. */
  keyIndexes?: readonly KeyIndex[];
  /** Whether a rule's `stream` has the `existing` rows too. Rows that were picked out to be replayed are no measure for each other. */
  isComparedWithExisting?: boolean;
  /** The files to write. An engine may make `data` and `quarantine` folders of files. With none, the batch is only judged. */
  output: {
    data?: string;
    quarantine?: string;
    /** The rows that break a rule which can fail the batch, by hash, so that a waiver can know them again. */
    fingerprints?: string;
    /** The query's column `_row_id`, of the rows in `data`. */
    keptIds?: string;
  };
  /** Whether `output.data` is written even where it gets no row. Only the engine in this process can. */
  writesEmptyFile?: boolean;
  /** True for the rows of the query that were erased. They are left out before any rule or count sees them. */
  isErased?: Expression;
  /** Whether the dataset reads streams. A row is then known by fewer columns: none that depend on the day. */
  streaming?: boolean;
  /** The waivers, newest first. The first that covers a row decides what becomes of it. */
  waivers?: readonly WaivedRows[];
  /** The parts that are judged apart, where the batch takes in rejected input. By default it is one delivery. */
  deliveries?: readonly DeliveryRows[];
  /** The run that quarantined rows are put down to. Work that writes no quarantine needs none. */
  runId?: string;
}

/** Some of a batch's input, with the files to write its rows to. */
export type BatchPiece = Pick<Batch, 'inputs' | 'output'>;

export interface BatchResult {
  rowsIn: number;
  /** The rows that `isErased` left out. They are not among `rowsIn`. */
  rowsErased: number;
  /** The rows that broke a drop rule, or that a waiver sent to quarantine. */
  rowsDropped: number;
  /** For each expectation, in order, the rows that broke it. */
  violations: number[];
  /** For each waiver, in order, the rows that it decided on. */
  waived: number[];
  /** The counts of each delivery, in order. The list can be empty for a batch without rules. */
  deliveries: DeliveryCounts[];
  /** Some rows that broke a rule which can fail the batch, and that no waiver covers. `_failed_rules` is the last column. */
  offending: Rows;
  /** The rows of source files with a value that didn't fit, and one such row's rescued data. */
  rescued: { rows: number; example: string | null };
  /** The table's new files, with absolute paths. A file with no rows isn't written. */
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

/** The columns that a query sees in an input's data. */
export function shapeOf(data: InputData): Shape {
  if (data.kind === 'files') return fileShape(data.source, data.columns);
  if (data.kind === 'table' && data.quarantine) return { ...quarantineShape(data.columns), open: false };
  return { columns: data.columns, open: false };
}

/** How an input's rows bring their traces along. Undefined where they don't. */
export function traceModeOf(input: Input): TraceMode | undefined {
  if (!hasTraces(input)) return undefined;
  return input.stream ? 'stream' : 'stored';
}
