import type { Secrets } from '@tidegate/core';
import type { Column, Ignored, Relation } from '@tidegate/sql';
import type { DataRoots } from './files/data.roots.js';
import type { FileLedger } from './files/file.ledger.js';
import type { FileSource } from './files/file.options.js';
import type { SourceComparison } from './files/file.overlap.js';
import type { PostgresConnections } from './postgres/postgres.address.js';
import type { BoundEvaluator } from './postgres/postgres.filter.js';
import type { ImportPaths, PostgresCopy } from './postgres/postgres.reader.js';
import type { CopyOptions } from './scratch.js';
import type { Discovery, FilesData, SourceData } from './source.data.js';
import type { BatchFacts, SourcePlanner, StoredCursor } from './source.planner.js';

/** The columns of a source or a table. While `open` is true, there may be more than those listed. */
export type Shape = Pick<Relation, 'columns' | 'hidden' | 'open'>;

/**
 * All that Tidegate knows about one kind of source outside the lake. `Call` is the table function as it was parsed,
 * `Source` is its checked options, and `Cursor` is what a stream stores to go on where it stopped.
 *
 * Checking a project loads every connector, so a connector imports its driver only when it first reads.
 */
export interface Connector<Call, Source, Cursor extends StoredCursor = StoredCursor> {
  // These need only the text of the call.

  /** Checks the options of a call, and throws if one is wrong. */
  readOptions(call: Call): Source;
  /** The options of a valid call that are accepted and have no effect. */
  ignoredOptions(call: Call): Ignored[];
  /** The source's name in reports and lineage. */
  nameOf(source: Source): string;
  /** The source as a phrase in a message, such as "the files in landing/orders". */
  describe(source: Source): string;
  /** What makes two calls the same stream, from one deploy to the next. Checkpoints store it, so it must never change. */
  streamIdentity(source: Source): string;
  /** Whether two sources of this kind can have rows in common. */
  mayBeSame(a: Source, b: Source, known: SourceFacts): boolean;
  /** The columns that the options alone give. */
  declaredShape(source: Source): Shape;
  /** Throws unless Spark can read the source, with the same result as DuckDB. */
  requireSparkCanRead(source: Source): void;

  // These look at the source itself.

  /** The source's columns as they are now, for a check before a deploy. Undefined adds nothing to `declaredShape`. */
  probe(source: Source, history: ProbeHistory, runtime: SourceRuntime): Promise<Shape | undefined>;
  /** Reads all of the source, for a query outside any pipeline. */
  readWhole(source: Source, runtime: SourceRuntime): Promise<SourceData>;
  /** Makes the planner for one batch. All of the batch's sources of this kind go through it. */
  newPlanner(batch: BatchFacts, runtime: SourceRuntime): SourcePlanner<Source, Cursor>;
  /** A JSON value that changes when the source has new input. Undefined where there is no cheap way to tell. */
  newInputMarker(source: Source, access: SourceAccess): Promise<unknown>;

  // These are capabilities, which a connector may leave out.

  /** A JSON value that stands for all of the source's rows. Without it, a view of the source is computed every time. */
  contentsMarker?(source: Source, roots: DataRoots): Promise<unknown>;
  /** The name of the project's connection that the source is read through. */
  connectionOf?(source: Source): string;
  /** The source's address in OpenLineage's terms, where it is on a server. */
  addressOf?(source: Source, connections: PostgresConnections): { namespace: string; name: string };
  /** The files behind the source, whose loads are recorded and can be retracted. */
  filesOf?(source: Source): FileSource;
  /** True where a stream writes `ReadRequest.stateFile`, which must be removed if its batch is discarded. */
  readonly writesStateFile?: boolean;
}

/** What helps to tell whether two sources are one. */
export interface SourceFacts {
  connections: PostgresConnections;
  mayShareFiles: SourceComparison;
}

/** What the table that reads a source has on record about it. */
export interface ProbeHistory {
  /** The columns that a stream has inferred so far. Empty for a source that is read whole. */
  columns: Column[];
  /** The paths of the files that the table has loaded. */
  loadedPaths: ReadonlySet<string>;
}

/** What a connector needs to reach its sources. */
export interface SourceAccess {
  roots: DataRoots;
  secrets: Secrets;
  connections: PostgresConnections;
}

/** What a connector needs to read rows, for the length of one batch or query. */
export interface SourceRuntime extends SourceAccess, CopyOptions {
  ledger: FileLedger;
  /** Set where a source may leave out the rows and the values that its query has no use for. */
  valuesOfBound: BoundEvaluator | undefined;
  /** Has the engine that will read the files find their columns. */
  discoverColumns(files: Omit<FilesData, 'kind'>): Promise<Discovery>;
  /** Has the engine turn what PostgreSQL sent into Parquet, and gives the number of rows. */
  importCopy(copy: PostgresCopy, paths: ImportPaths): Promise<number>;
  /** Has the engine write the rows of some files, which all have the same columns, to one Parquet file. */
  copyFiles(files: readonly FilesData[], path: string): Promise<{ rows: number; rescuedExample: string | null }>;
}
