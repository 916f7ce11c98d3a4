import type { Failure } from '@tidegate/core';
import type { Rows } from '@tidegate/engine';
import type { FlowReport, RuleResult } from '@tidegate/pipelines';

/** Whether a gate would pass with the folder's SQL. */
export interface GateForecast {
  name: string;
  would_pass: boolean;
  /** The gate's datasets that would not pass, each with the reason. */
  failures: { dataset: string; error: Failure }[];
  /** What the forecast takes for granted, and what a pass would let through. */
  notes: string[];
}

/** What the folder's SQL gives for one table. */
export interface Preview extends Pick<
  FlowReport,
  'state' | 'rows_in' | 'rows_written' | 'rows_dropped' | 'expectations' | 'offending_rows' | 'error' | 'notes'
> {
  table: string;
  columns: Rows['columns'];
  /** Null for a caller who may not read rows. */
  rows: Rows['rows'] | null;
  total_rows: number;
  truncated: boolean;
  dropped: Rows | null;
  /** The gates ahead of the table that the change touches. */
  gates: GateForecast[];
}

export const REBUILDS = ['rewind', 'full_refresh', 'backfill'] as const;

/** What it takes, after a deploy, for a streaming table to have the rows that a diff shows. */
export interface Rebuild {
  kind: (typeof REBUILDS)[number];
  /** The table to rewind, refresh or backfill: this one, or one that it streams from. */
  table: string;
  /** For a rewind: the newest version whose rows the new SQL would have written too. */
  version: number | null;
  /** A job that runs that table's pipeline. Null where none does. */
  job: string | null;
  /** For a backfill: the first and the last date that the table has. */
  dates: { from: string; to: string } | null;
  /** Whether it undoes a replay or a correction, or loses the rows of files that are gone, and so must be forced. */
  needs_force: boolean;
  /** Why the table could not even go on without it. Null where it could, and would keep its earlier rows as they are. */
  reason: string | null;
}

/** How the rows of two tables differ. With a key, a changed row is neither added nor removed. */
export interface RowDifference {
  rows_added: number;
  rows_removed: number;
  /** The key's columns. Null where rows were compared whole. */
  key: string[] | null;
  rows_changed: number;
  /** By column, how many of the changed rows differ in it. */
  cells_changed: Record<string, number>;
  /** How many values of the key are in more than one row, before or after. Such rows are compared whole. */
  repeated_keys: number;
  /** Null for a caller who may not read rows. */
  samples: Record<'added' | 'removed' | 'changed' | 'repeated_keys', Rows> | null;
}

export const TABLE_CHANGES = ['added', 'changed', 'downstream'] as const;

export interface TableDiff extends RowDifference, Pick<FlowReport, 'state' | 'offending_rows' | 'error' | 'notes'> {
  name: string;
  change: (typeof TABLE_CHANGES)[number];
  columns_added: string[];
  columns_removed: string[];
  columns_retyped: { name: string; before: string; after: string }[];
  rows_before: number;
  rows_after: number;
  /** Each rule's result under the deployed SQL and under the folder's. It is null on the side that lacks the rule. */
  expectations: { name: string; before: RuleResult | null; after: RuleResult | null }[];
  needs: Rebuild | null;
}

export interface Diff {
  /** False where a gate would fail, or a table's SQL would. */
  ok: boolean;
  tables: TableDiff[];
  /** The datasets that the folder no longer defines. Their tables stay. */
  removed: string[];
  gates: GateForecast[];
}

/** Some rows of each input of a table, under the name by which a test gives them. */
export interface InputRows {
  inputs: (Rows & { name: string; is_filtered: boolean })[];
}
