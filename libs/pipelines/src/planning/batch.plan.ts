import type { ListedFile, SchemaChange } from '@tidegate/connectors';
import type { Database } from '@tidegate/database';
import type { Dataset, DatasetQuery, Input } from '@tidegate/definitions';
import type { InputData } from '@tidegate/engine';
import type { Lake, StoredColumns, TableVersion } from '@tidegate/lake';
import type { ChangeTools } from '../reading/changed.rows.js';
import type { InputLoader, LoadOptions } from '../reading/input.loader.js';
import type { FromSource, Load, RetractedFile } from '../stores/checkpoint.store.js';
import type { UpdateContext } from '../updates/update.context.js';
import type { BatchInput } from '../verdicts/flow.report.js';
import type { RowTest } from '../writing/row.picker.js';
import type { Origin } from '../writing/version.builder.js';
import type { Checkpoint } from './checkpoint.policy.js';
import type { SourceRevision } from './revised.rows.js';

/** The version to read of each table. */
export interface Versions {
  numbers: ReadonlyMap<string, number>;
  /** The versions that an atomic update has made and not yet committed. */
  drafts: ReadonlyMap<string, TableVersion>;
}

/** A source file that a batch loads. */
export interface PlannedFile extends FromSource<ListedFile> {
  /** Whether the file is read in every batch, and not once by a stream. */
  isWhole: boolean;
}

/** What a batch reads for one input, for one flow, or for all its flows. */
export interface Reading {
  /** Whether there is anything new. */
  hasWork: boolean;
  inputs: Map<Input, InputData>;
  /** What the batch's report says that it read. */
  reads: BatchInput[];
  files: PlannedFile[];
  /** The loaded files that have a new time and the same content. */
  touched: ListedFile[];
  /** The origins whose rows the batch takes out of the table. */
  retracts: Origin[];
  /** The single rows that have left the tables which the batch streams. */
  revisions: SourceRevision[];
  /** The streams that follow their tables' changes, each with the version that it reads. */
  followed: Map<Input, TableVersion>;
  /** Picks the single rows that the batch takes out of the table. */
  takesOut?: RowTest;
  schemaChanges: SchemaChange[];
  /** The tables that rows are made from without following their changes, as in a join. */
  joined: string[];
}

/** What one batch reads, and what its table will look like. */
export interface BatchPlan extends Reading, StoredColumns {
  /** The table's newest version before this batch. */
  previous: TableVersion | undefined;
  kind: 'append' | 'replace';
  isFullRefresh: boolean;
  /** Whether the rows of AUTO CDC are to be made again, although no event touches them. */
  recomputes: boolean;
  query: DatasetQuery;
  /** The loads that the batch takes out, because their files were retracted from a table beside this one. */
  retractedBeside: Load[];
  /** The checkpoint before this batch. */
  last: Checkpoint | undefined;
  /** The checkpoint after this batch. */
  checkpoint: Checkpoint;
  notes: string[];
}

/** Where a table stands when its next batch is planned. */
export interface BatchStart extends Pick<BatchPlan, 'previous' | 'last' | 'isFullRefresh' | 'retractedBeside'> {
  dataset: Dataset;
  /** The table's loads, oldest first. Those among `retractedBeside` count as retracted already. */
  loads: Load[];
  /** The files that were retracted from other tables, and that this one must do without too. */
  filesRetractedBeside: readonly RetractedFile[];
}

/** What the steps that plan one batch work with. */
export interface PlanningTools {
  database: Database;
  lake: Lake;
  loader: InputLoader;
  context: UpdateContext;
  options: LoadOptions;
  /** Collects sentences for the batch's report. */
  notes: Set<string>;
}

export function emptyReading(): Reading {
  return {
    hasWork: false,
    inputs: new Map(),
    reads: [],
    files: [],
    touched: [],
    retracts: [],
    revisions: [],
    followed: new Map(),
    schemaChanges: [],
    joined: [],
  };
}

/** All that two readings have, in order, with nothing listed twice. */
export function mergeReadings(first: Reading, second: Reading): Reading {
  return {
    hasWork: first.hasWork || second.hasWork,
    inputs: new Map([...first.inputs, ...second.inputs]),
    reads: distinct([...first.reads, ...second.reads]),
    files: distinct([...first.files, ...second.files]),
    touched: distinct([...first.touched, ...second.touched]),
    retracts: distinct([...first.retracts, ...second.retracts]),
    revisions: [...first.revisions, ...second.revisions],
    followed: new Map([...first.followed, ...second.followed]),
    schemaChanges: distinct([...first.schemaChanges, ...second.schemaChanges]),
    joined: distinct([...first.joined, ...second.joined]),
  };
}

/** Whether some of a batch's rows take the place of changed ones. */
export function hasReplacements({ inputs }: Reading): boolean {
  return [...inputs.values()].some((data) => data.kind === 'table' && data.hasReplacements);
}

/** The tools for Tidegate's own queries, on the engine of the batch that is being planned. */
export function changeToolsOf({ database, lake, loader, options }: PlanningTools): ChangeTools {
  return { database, lake, engine: loader.engine, options };
}

/** Leaves out each item that is equal, as JSON, to an earlier one. */
export function distinct<Item>(items: readonly Item[]): Item[] {
  const byJson = new Map(items.map((item) => [JSON.stringify(item), item]));
  return [...byJson.values()];
}
