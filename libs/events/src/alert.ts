import { randomUUID } from 'node:crypto';
import type { AlertEvent } from '@tidegate/core';

/** A rule that was broken, with the numbers of rows that failed and passed it. */
export interface Violation {
  dataset: string;
  rule: string;
  failed: number;
  passed: number;
  /** For a rule on rescued data: the columns whose values didn't fit, as far as a sample of its rows shows. */
  rescued_columns?: string[];
}

/** A sample of a dataset's rows that broke a rule. */
export interface OffendingRows {
  dataset: string;
  columns: { name: string; type: string }[];
  rows: unknown[][];
}

/** What a destination is told, as it is stored. Its `url` is added when it is sent. */
export interface Alert {
  /** The alert's id, which is the same in every try and for every destination. */
  id: string;
  event: AlertEvent | 'test';
  /** Whether this failure has been alerted before, and is still happening. */
  reminder: boolean;
  at: string;
  summary: string;
  job: string;
  run_id: string | null;
  scheduled_for: string | null;
  task: string | null;
  error: { code: string; message: string } | null;
  /** The table that a warning, or a late or incomplete table's alert, is about. */
  dataset: string | null;
  /** What was seen, and the range that it should have been in: a pass rate in percent, a number of rows, or a time. */
  expected: { actual: number | string | null; min: number | string | null; max: number | string | null } | null;
  violations: Violation[];
  blocked_tasks: string[];
  repair_command: string | null;
  /** Where a `job` task started the run: the outermost run, which is the one that `repair_command` repairs. */
  outer_run?: { id: string; job: string; task: string };
  /** Set in the summary of a backfill, whose `run_id`, `task` and `error` are those of its first failed date. */
  backfill?: { id: string; dates: number; failed_dates: string[] };
  /** Samples of the offending rows. Only the destinations that may see the values of rows get them. */
  rows?: OffendingRows[];
  /** The end of what a failed command printed. That can quote rows, so it goes only where `rows` does. */
  output?: string;
}

/**
 * An alert without the values of rows. One that has rows can quote them in its error too, so the summary replaces that
 * message.
 */
export function withoutRows({ rows, output: _output, ...alert }: Alert): Alert {
  return rows ? { ...alert, error: alert.error && { ...alert.error, message: alert.summary } } : alert;
}

/** The fields that are given for a new alert. The others take their defaults. */
export type AlertFacts = Pick<Alert, 'event' | 'job' | 'summary'> & Partial<Alert>;

export function newAlert(facts: AlertFacts, now: Date): Alert {
  const { event, job, summary } = facts;
  const blank = {
    run_id: null,
    scheduled_for: null,
    task: null,
    error: null,
    dataset: null,
    expected: null,
    violations: [],
    blocked_tasks: [],
    repair_command: null,
  };
  const head = {
    id: `alert_${randomUUID().replaceAll('-', '')}`,
    event,
    reminder: false,
    at: now.toISOString(),
    summary,
    job,
  };
  return { ...head, ...blank, ...facts };
}
