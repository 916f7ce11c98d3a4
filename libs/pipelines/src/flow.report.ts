import { counted, type Failure, listed, shortName } from '@tidegate/core';
import type { Flow } from '@tidegate/definitions';
import type { BatchResult, Rows } from '@tidegate/engine';
import type { Action } from '@tidegate/sql';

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
  files_read: number;
  /** The version that it committed, if it made one. */
  version: number | null;
  expectations: { name: string; action: Action; condition: string; passed: number; failed: number }[];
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
    files_read: 0,
    version: null,
    expectations: expectations.map(({ name, action, text }) => ({
      name,
      action,
      condition: text,
      passed: 0,
      failed: 0,
    })),
    offending_rows: null,
    error: null,
    notes: [],
  };
}

/** A batch's verdict: SUCCESS if it may be committed. */
export function judgeBatch(flow: Flow, result: Omit<BatchResult, 'data' | 'quarantine'>): FlowReport {
  const { rowsIn, rowsDropped, violations, offending, rescued } = result;
  const report = emptyReport(flow, 'SUCCESS');
  const expectations = report.expectations.map((rule, index) => {
    const failed = violations[index] ?? 0;
    return { ...rule, passed: rowsIn - failed, failed };
  });
  const example = rescued.example ? `, such as ${rescued.example.slice(0, 300)}` : '';
  const notes =
    rescued.rows > 0
      ? [`${counted(rescued.rows, 'row')} had values that don't fit their columns, and are NULL there${example}`]
      : [];
  const counts = { ...report, rows_in: rowsIn, rows_rescued: rescued.rows, expectations, notes };

  const broken = expectations.filter(({ action, failed }) => action === 'fail' && failed > 0);
  if (broken.length === 0) return { ...counts, rows_written: rowsIn - rowsDropped, rows_dropped: rowsDropped };
  const rules = listed(
    broken.map(({ name, failed }) => `${name} on ${failed.toLocaleString('en-US')} of ${counted(rowsIn, 'row')}`),
  );
  const error = {
    code: VALIDATION_FAILED,
    message: `${shortName(flow.table)} broke ${rules}, so nothing was written to it.`,
  };
  return { ...counts, state: 'FAILED', offending_rows: flow.keepsRejected ? offending : null, error };
}

/** Why an update failed. A broken rule comes first, since that decides how the run is repaired. */
export function failureOf(reports: readonly FlowReport[]): Failure | undefined {
  const failures = reports.flatMap(({ error }) => error ?? []);
  const main = failures.find(({ code }) => code === VALIDATION_FAILED) ?? failures[0];
  if (!main) return undefined;
  const alike = failures.filter(({ code }) => code === main.code);
  const tables = alike.flatMap((failure) => failure.full_refresh ?? []);
  return {
    ...main,
    message: alike.map(({ message }) => message).join(' '),
    ...(tables.length > 0 && { full_refresh: tables }),
  };
}
