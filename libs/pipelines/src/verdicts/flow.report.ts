import type { SchemaChange, SourceKind } from '@tidegate/connectors';
import { type Failure, showFailure } from '@tidegate/core';
import type { Dataset, Technique } from '@tidegate/definitions';
import { boundRescued, boundSample, type Rows } from '@tidegate/engine';
import type { WaiverNote } from '@tidegate/gates';
import type { Dimension, Rule } from '@tidegate/rules';
import type { Action, Threshold } from '@tidegate/sql';

export const FLOW_STATES = ['QUEUED', 'RUNNING', 'SUCCESS', 'FAILED', 'SKIPPED'] as const;

/** A rule is `violated` where some rows break it, within its thresholds, and `warning` above its warning threshold. */
export const RULE_STATUSES = ['not_evaluated', 'passed', 'violated', 'warning', 'waived', 'failed'] as const;

export const VALIDATION_FAILED = 'validation_failed';

/** How one batch fared against one rule. */
export interface RuleResult {
  name: string;
  action: Action;
  condition: string;
  /** The rule's version in the catalog, or null for a rule that the pipeline states itself. */
  version: number | null;
  dimension: Dimension;
  /** All rows pass a `batch` rule, or none does. A `run` rule, AT LEAST, counts as 1. */
  scope: 'row' | 'batch' | 'run';
  warn_above: Threshold | null;
  fail_above: Threshold | null;
  status: (typeof RULE_STATUSES)[number];
  passed: number;
  failed: number;
  /** How many of the `failed` rows a waiver covered. */
  waived: number;
  /** How many of the `failed` rows this rule kept out of a committed batch. */
  dropped: number;
}

/** Something that a batch read. A stream read only the versions that came `after` one. */
export interface BatchInput {
  kind: 'table' | 'quarantine' | SourceKind | 'system';
  name: string;
  version: number | null;
  after: number | null;
}

/** A part of a stream's batch that was judged by itself. */
export interface DeliverySummary {
  /** The run that first brought the delivery to the rules. */
  run_id: string;
  rows: number;
  /** The names of the rules that the delivery failed. */
  broken: string[];
}

/** How a materialized view was refreshed, as its batch's report says it. */
export interface RefreshReport {
  technique: Technique;
  reason: string;
  /** The rows of tables that the view's query was given. Those of source files aren't counted. */
  rows_read: number;
}

/** How a snapshot compares with the one before it. Its written rows are those that are `unchanged` or `changed`. */
export interface SnapshotCounts {
  unchanged: number;
  /** The keys that are new, or have other values. Each makes a change event. */
  changed: number;
  /** The keys that it lacks. Each makes a change event too. */
  deleted: number;
}

/** The report of one dataset's batch in one attempt, as it is stored and served. */
export interface FlowReport {
  dataset: string;
  state: (typeof FLOW_STATES)[number];
  rows_in: number;
  rows_written: number;
  rows_dropped: number;
  /** How many of `rows_in` took the place of rows that were changed upstream. */
  rows_replacing: number;
  /** The rows that were left out because they were erased. They are not among `rows_in`. */
  rows_erased: number;
  rows_rescued: number;
  rescued_example: string | null;
  files_read: number;
  schema_changes: SchemaChange[];
  /** The version that the batch committed, if it made one. */
  version: number | null;
  /** True for a materialized view that wasn't computed again. Its counts are those of the version that stands. */
  unchanged?: boolean;
  /** How a materialized view was computed, or an export with a key was sent. It is null for any other batch. */
  refresh: RefreshReport | null;
  /** Null for any batch but a snapshot that has passed. */
  snapshot: SnapshotCounts | null;
  inputs: BatchInput[];
  expectations: RuleResult[];
  /** The parts that a failed batch was judged in, where it had input that an earlier attempt had failed on. */
  deliveries?: DeliverySummary[];
  waivers: WaiverNote[];
  offending_rows: Rows | null;
  error: Failure | null;
  notes: string[];
}

/** The reports of earlier formats lack these fields. */
type LaterField = 'refresh' | 'rows_replacing' | 'rows_erased' | 'snapshot';
export type StoredFlowReport = Omit<FlowReport, LaterField> & Partial<Pick<FlowReport, LaterField>>;

/** The result of a rule that has not been evaluated. */
export function emptyResult(rule: Rule): RuleResult {
  return {
    name: rule.name,
    action: rule.action,
    condition: rule.text,
    version: rule.version,
    dimension: rule.dimension,
    scope: scopeOf(rule),
    warn_above: rule.warnAbove,
    fail_above: rule.failAbove,
    status: 'not_evaluated',
    passed: 0,
    failed: 0,
    waived: 0,
    dropped: 0,
  };
}

function scopeOf({ test }: Rule): RuleResult['scope'] {
  if (test.kind === 'at_least') return 'run';
  return test.kind === 'batch' ? 'batch' : 'row';
}

/** The report of a batch that has read nothing and evaluated no rule. */
export function emptyReport(
  { table, expectations }: Pick<Dataset, 'table' | 'expectations'>,
  state: FlowReport['state'],
): FlowReport {
  return {
    dataset: table,
    state,
    rows_in: 0,
    rows_written: 0,
    rows_dropped: 0,
    rows_replacing: 0,
    rows_erased: 0,
    rows_rescued: 0,
    rescued_example: null,
    files_read: 0,
    schema_changes: [],
    version: null,
    refresh: null,
    snapshot: null,
    inputs: [],
    expectations: expectations.map(emptyResult),
    waivers: [],
    offending_rows: null,
    error: null,
    notes: [],
  };
}

/** The rules that stopped the batch. */
export function brokenRules({ expectations }: FlowReport): RuleResult[] {
  return expectations.filter(({ status }) => status === 'failed');
}

/** The report as it is served: with the values of rows, or with none. */
export function showFlow(stored: StoredFlowReport, withValues: boolean): FlowReport {
  const { refresh = null, rows_replacing = 0, rows_erased = 0, snapshot = null } = stored;
  const report = { ...stored, refresh, rows_replacing, rows_erased, snapshot };
  const error = report.error && showFailure(report.error, withValues);
  if (!withValues) return { ...report, error, offending_rows: null, rescued_example: null };
  // A stored sample can be as large as those of several rules together. Earlier releases stored it without any bound.
  const { offending_rows: sample, rescued_example: example } = report;
  return {
    ...report,
    error,
    offending_rows: sample && boundSample(sample),
    rescued_example: example && boundRescued(example),
  };
}

/** Why an update failed. A broken rule comes first, since that decides how the run is repaired. */
export function failureOf(reports: readonly FlowReport[]): Failure | undefined {
  const failures = reports.flatMap(({ error }) => error ?? []);
  const main = failures.find(({ code }) => code === VALIDATION_FAILED) ?? failures[0];
  if (!main) return undefined;
  const alike = failures.filter(({ code }) => code === main.code);
  const joinMessages = (withValues: boolean) =>
    alike.map((failure) => showFailure(failure, withValues).message).join(' ');
  const tables = [...new Set(alike.flatMap((failure) => failure.full_refresh ?? []))];
  const runs = [...new Set(alike.flatMap((failure) => failure.repair_runs ?? []))];

  const combined: Failure = { ...main, message: joinMessages(true), without_values: joinMessages(false) };
  if (tables.length > 0) combined.full_refresh = tables;
  if (alike.some(({ needs_force }) => needs_force)) combined.needs_force = true;
  if (runs.length > 0) combined.repair_runs = runs;
  return combined;
}
