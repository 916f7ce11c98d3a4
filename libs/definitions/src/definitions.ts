import type { Place, Problem } from '@tidegate/core';
import type { CatalogRule, Rule } from '@tidegate/rules';
import {
  arrayOf,
  type Cdc,
  type Column,
  type ColumnSpec,
  type DatasetStatement,
  type EngineName,
  findColumn,
  type RefreshPolicy,
  STRING,
  TIMESTAMP,
} from '@tidegate/sql';
import { type BoundQuery, type DatasetQuery, runsProgram } from './datasets/query.binder.js';
import type { Job } from './jobs/job.js';
import type { Connection, Destination, SparkConnection } from './project/definition.schema.js';

/** All that a server holds at one revision, checked and linked. */
export interface Definitions {
  pipelines: ReadonlyMap<string, Pipeline>;
  jobs: ReadonlyMap<string, Job>;
  destinations: ReadonlyMap<string, Destination>;
  /** The connections to PostgreSQL. A pipeline has its connection to Spark in `cluster`. */
  connections: ReadonlyMap<string, Connection>;
  rules: ReadonlyMap<string, CatalogRule>;
  /** The stored datasets, by the full name of the table that each writes. */
  datasets: ReadonlyMap<string, Dataset>;
  /** The views that any query can read, by full name. */
  views: ReadonlyMap<string, BoundQuery>;
  /** The same views, each as the dataset that it would be if it were stored. */
  viewDatasets: ReadonlyMap<string, Dataset>;
}

/** A dataset that is stored as a table. */
export interface Dataset {
  table: string;
  pipeline: string;
  engine: EngineName;
  /** A view with rules is stored, as one or the other. */
  kind: 'streaming_table' | 'materialized_view';
  query: DatasetQuery;
  /** The column list of the dataset's statement. Empty where it has none. */
  declared: ColumnSpec[];
  /** For a target of AUTO CDC: how the change events that its query gives make its rows. */
  cdc: Cdc | undefined;
  refreshPolicy: RefreshPolicy;
  /** The columns of PARTITIONED BY or CLUSTER BY. Those that the table lacks, or that are nested, don't count. */
  clusterBy: DatasetStatement['clusterBy'];
  /** A hash that changes when the dataset's SQL or rules do. */
  fingerprint: string;
  expectations: Rule[];
  /** The tags by which the dataset takes rules from the catalog. */
  tags: string[];
  /** False where no rejected row may be kept, in quarantine or as a sample. */
  keepsRejected: boolean;
  /** False where the table property `pipelines.reset.allowed` forbids a full refresh of this table. */
  allowsFullRefresh?: boolean;
  /** True where the table property `allow_empty_snapshot` lets a snapshot without rows delete all of the table's. */
  allowsEmptySnapshot?: boolean;
  /** Set where the table is never refreshed in full: the table that forbids it, which is this one or a stream downstream. */
  protectedBy?: string;
  /** The full name that the table property `renamed_from` gives. A deploy renames the table of that name, if there is one. */
  renamedFrom?: string;
  comment: string | undefined;
  at: Place;
}

/** A pipeline, before it is known which gates it is behind. */
export interface PipelineDatasets {
  name: string;
  /** The pipeline's datasets, each after those that it reads. */
  datasets: Dataset[];
  /** The tables of other pipelines that this one reads, each with the place of its first read. */
  inputs: ReadonlyMap<string, Place>;
  /** The tables that the pipeline reads without waiting for a gate to pass them. */
  unchecked: ReadonlySet<string>;
  /** Whether the pipeline has a rule that can fail it. */
  isGate: boolean;
  /** An export is gated as a pipeline that reads one table and has no datasets. */
  exported?: Export;
  /** A command with inputs is gated in the same way. These are their full names, by the names that its task writes. */
  commandInputs?: ReadonlyMap<string, string>;
  /** Set for the stand-in of a stored pipeline or task that this release can't link. It has no datasets, and fails. */
  broken?: Problem;
  /** Where the pipeline's batches run, with `engine: spark`. */
  cluster?: Cluster;
  /** Whether the pipeline's datasets commit together, or not at all. */
  atomic: boolean;
  /** Whether the Delta logs of the pipeline's tables get only the versions that gates have passed. */
  logsPassed: boolean;
  /** For a continuous pipeline, how often it looks for new input. */
  intervalMs: number | undefined;
  /** A fall of so many points in a rule's pass rate is alerted, once there are so many rows to go by. */
  monitor: { passRateDrop: number; minRows: number };
  /** The parameters that the pipeline's SQL uses, `run_date` aside. */
  parameters: string[];
  /** A hash that changes when, and only when, the pipeline's SQL or rules change in more than spacing and comments. */
  fingerprint: string;
}

/** A pipeline that has no SQL of its own. */
export function pipelineWithoutDatasets(name: string, fields: Partial<PipelineDatasets>): PipelineDatasets {
  return {
    name,
    datasets: [],
    inputs: new Map(),
    unchecked: new Set(),
    isGate: false,
    atomic: false,
    logsPassed: false,
    intervalMs: undefined,
    monitor: { passRateDrop: 0, minRows: 0 },
    parameters: [],
    fingerprint: '',
    ...fields,
  };
}

/** A connection to Spark, with its name. */
export interface Cluster {
  name: string;
  connection: SparkConnection;
}

/** What an export task copies: a table of the lake, to the PostgreSQL table `to`. */
export interface Export {
  table: string;
  connection: string;
  to: string;
  /** The columns by which changed rows are found in `to`. With none, every export sends all rows. */
  key: string[];
}

/** Where a pipeline stands among the gates. */
export interface Gating {
  /** Every gate that the pipeline is behind. */
  behind: ReadonlySet<string>;
  /** The last gate of each chain. Their passes cover all that the earlier ones do. */
  deciding: string[];
  /** The tables that a pass of this pipeline covers. Empty unless it is a gate. */
  covers: ReadonlySet<string>;
}

export type Pipeline = PipelineDatasets & Gating;

/** The columns that a quarantine has besides those of its table. */
export const QUARANTINE_COLUMNS: readonly Column[] = [
  { name: '_failed_rules', type: arrayOf(STRING) },
  { name: '_status', type: STRING },
  { name: '_row_id', type: STRING },
  { name: '_run_id', type: STRING },
  { name: '_quarantined_at', type: TIMESTAMP },
];

/** The columns that say who closed a quarantined row, and how. `*` leaves them out. */
export const CLOSURE_COLUMNS: Column[] = [
  { name: '_closed_at', type: TIMESTAMP },
  { name: '_closed_by', type: STRING },
  { name: '_closed_reason', type: STRING },
  { name: '_edit', type: STRING },
];

export function quarantineShape(columns: readonly Column[]): { columns: Column[]; hidden: Column[] } {
  return { columns: quarantineColumns(columns), hidden: CLOSURE_COLUMNS };
}

/** The columns of `quarantine(t)`. Only a table without drop rules can have a column that is named like one of ours. */
export function quarantineColumns(columns: readonly Column[]): Column[] {
  return [...columns.filter(({ name }) => !findColumn(QUARANTINE_COLUMNS, name)), ...QUARANTINE_COLUMNS];
}

/** The full names of the tables that a dataset reads, each once. */
export function tablesRead(dataset: { query: Pick<BoundQuery, 'inputs'> }): string[] {
  return [...new Set(dataset.query.inputs.flatMap((input) => (input.kind === 'table' ? [input.table] : [])))];
}

/** Whether a dataset is filled by REPLACE WHERE. It keeps its rows as a streaming table does, and is judged as a view is. */
export function replacesRows({ query }: Pick<Dataset, 'query'>): boolean {
  return query.flows.some(({ replaceWhere }) => replaceWhere);
}

/** Whether a dataset takes each piece of input once, and so judges it delivery by delivery. */
export function takesDeliveries(dataset: Pick<Dataset, 'kind' | 'query' | 'cdc'>): boolean {
  return dataset.kind === 'streaming_table' && !replacesRows(dataset) && !takesSnapshots(dataset);
}

/** Whether a dataset is filled by AUTO CDC FROM SNAPSHOT. Its query gives all rows each time, which are judged as a view's are. */
export function takesSnapshots({ cdc }: Pick<Dataset, 'cdc'>): boolean {
  return cdc?.isOfSnapshots === true;
}

/** Whether an update of the pipeline starts a program, and so needs a worker that allows commands. */
export function runsPrograms({ datasets }: Pick<PipelineDatasets, 'datasets'>): boolean {
  return datasets.some(({ query }) => query.inputs.some(runsProgram));
}
