import type { Place } from '@tidegate/core';
import { arrayOf, type Column, type Expectation, findColumn, STRING, TIMESTAMP } from '@tidegate/sql';
import type { Destination } from './definition.schema.js';
import type { Job } from './job.js';
import type { BoundQuery } from './query.binder.js';

/** All that a server holds at one revision, checked and linked. */
export interface Definitions {
  pipelines: ReadonlyMap<string, Pipeline>;
  jobs: ReadonlyMap<string, Job>;
  destinations: ReadonlyMap<string, Destination>;
  /** By the full name of the table that each writes. */
  flows: ReadonlyMap<string, Flow>;
  /** The views that any query can read, by full name. */
  views: ReadonlyMap<string, BoundQuery>;
}

export interface Flow {
  table: string;
  pipeline: string;
  /** A view with rules is stored, as one or the other. */
  kind: 'streaming_table' | 'materialized_view';
  query: BoundQuery;
  expectations: Expectation[];
  /** False where no rejected row may be kept, in quarantine or as a sample. */
  keepsRejected: boolean;
  comment: string | undefined;
  at: Place;
}

export interface PipelineFlows {
  name: string;
  /** Each after those that it reads. */
  flows: Flow[];
  /** The tables of other pipelines that it reads, each with the place of its first read. */
  inputs: ReadonlyMap<string, Place>;
  unchecked: ReadonlySet<string>;
  isGate: boolean;
  /** The parameters that its SQL uses, `run_date` aside. */
  parameters: string[];
  /** Changes when, and only when, its SQL or rules change in more than spacing and comments. */
  fingerprint: string;
}

export interface Gating {
  /** Every gate that it is behind. */
  behind: ReadonlySet<string>;
  /** The last gate of each chain. Their passes hold all that the earlier ones do. */
  deciding: string[];
  /** The tables that a pass of this pipeline holds. Empty unless it is a gate. */
  holds: ReadonlySet<string>;
}

export type Pipeline = PipelineFlows & Gating;

export const QUARANTINE_COLUMNS: readonly Column[] = [
  { name: '_failed_rules', type: arrayOf(STRING) },
  { name: '_status', type: STRING },
  { name: '_row_id', type: STRING },
  { name: '_run_id', type: STRING },
  { name: '_quarantined_at', type: TIMESTAMP },
];

/** The columns of `quarantine(t)`. Only a table without drop rules can have a column that is named like one of ours. */
export function quarantineColumns(columns: readonly Column[]): Column[] {
  return [...columns.filter(({ name }) => !findColumn(QUARANTINE_COLUMNS, name)), ...QUARANTINE_COLUMNS];
}

export function tablesRead(flow: Flow): string[] {
  return [...new Set(flow.query.inputs.flatMap((input) => (input.kind === 'table' ? [input.table] : [])))];
}
