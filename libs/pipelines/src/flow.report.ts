import { counted, type Failure, listed, shortName, showFailure } from '@tidegate/core';
import type { Flow } from '@tidegate/definitions';
import type { BatchResult, Rows } from '@tidegate/engine';
import type { Action } from '@tidegate/sql';
import type { WaiverNote } from './gates/update.record.js';

export const FLOW_STATES = ['QUEUED', 'RUNNING', 'SUCCESS', 'FAILED', 'SKIPPED'] as const;

export const VALIDATION_FAILED = 'validation_failed';

/** One flow in one attempt, as it is stored and served. */
export interface FlowReport {
  dataset: string;
  state: (typeof FLOW_STATES)[number];
  rows_in: number;
  rows_written: number;
  rows_dropped: number;
  rows_rescued: number;
  rescued_example: string | null;
  files_read: number;
  /** The version that it committed, if it made one. */
  version: number | null;
  /** `waived` counts those of the `failed` rows that a waiver covered. */
  expectations: { name: string; action: Action; condition: string; passed: number; failed: number; waived: number }[];
  waivers: WaiverNote[];
  offending_rows: Rows | null;
  error: Failure | null;
  notes: string[];
}

export function emptyReport({ table, expectations }: Flow, state: FlowReport['state']): FlowReport {
  return {
    dataset: table,
    state,
    rows_in: 0,
    rows_written: 0,
    rows_dropped: 0,
    rows_rescued: 0,
    rescued_example: null,
    files_read: 0,
    version: null,
    expectations: expectations.map(({ name, action, text }) => ({
      name,
      action,
      condition: text,
      passed: 0,
      failed: 0,
      waived: 0,
    })),
    waivers: [],
    offending_rows: null,
    error: null,
    notes: [],
  };
}

/** A batch's verdict: SUCCESS if it may be committed. `waivers` are those that the batch was given, in that order. */
export function judgeBatch(
  flow: Flow,
  result: Omit<BatchResult, 'data' | 'quarantine'>,
  waivers: readonly WaiverNote[],
): FlowReport {
  const { rowsIn, rowsDropped, violations, waived, offending, rescued } = result;
  const report = emptyReport(flow, 'SUCCESS');
  const expectations = report.expectations.map((rule, index) => {
    const failed = violations[index] ?? 0;
    const covered = waivers.reduce(
      (sum, waiver, position) => sum + (waiver.rule === rule.name ? (waived[position] ?? 0) : 0),
      0,
    );
    return { ...rule, passed: rowsIn - failed, failed, waived: covered };
  });
  const used = waivers.filter((_, position) => waived[position]);
  const counts = {
    ...report,
    rows_in: rowsIn,
    rows_rescued: rescued.rows,
    rescued_example: rescued.example,
    expectations,
    waivers: used,
  };

  const broken = brokenRules(counts);
  if (broken.length === 0) return { ...counts, rows_written: rowsIn - rowsDropped, rows_dropped: rowsDropped };
  const rules = listed(
    broken.map(
      (rule) => `${rule.name} on ${(rule.failed - rule.waived).toLocaleString('en-US')} of ${counted(rowsIn, 'row')}`,
    ),
  );
  const error = {
    code: VALIDATION_FAILED,
    message: `${shortName(flow.table)} broke ${rules}, so nothing was written to it.`,
  };
  const notes = broken
    .filter((rule) => rule.waived === 0 && waivers.some((waiver) => waiver.rule === rule.name))
    .map(
      ({ name }) =>
        `The waiver of ${name} covers none of these rows. They are new, or have a column that changes with the clock.`,
    );
  return { ...counts, state: 'FAILED', offending_rows: offending, error, notes };
}

/** The rules that stopped the batch. */
export function brokenRules({ expectations }: FlowReport): FlowReport['expectations'] {
  return expectations.filter(({ action, failed, waived }) => action === 'fail' && failed > waived);
}

/** The report as it is served: with the values of rows, or with none. */
export function showFlow(report: FlowReport, withValues: boolean): FlowReport {
  const error = report.error && showFailure(report.error, withValues);
  return withValues ? { ...report, error } : { ...report, error, offending_rows: null, rescued_example: null };
}

/** Why an update failed. A broken rule comes first, since that decides how the run is repaired. */
export function failureOf(reports: readonly FlowReport[]): Failure | undefined {
  const failures = reports.flatMap(({ error }) => error ?? []);
  const main = failures.find(({ code }) => code === VALIDATION_FAILED) ?? failures[0];
  if (!main) return undefined;
  const alike = failures.filter(({ code }) => code === main.code);
  const joined = (withValues: boolean) => alike.map((failure) => showFailure(failure, withValues).message).join(' ');
  const tables = [...new Set(alike.flatMap((failure) => failure.full_refresh ?? []))];
  return {
    ...main,
    message: joined(true),
    without_values: joined(false),
    ...(tables.length > 0 && { full_refresh: tables }),
  };
}
