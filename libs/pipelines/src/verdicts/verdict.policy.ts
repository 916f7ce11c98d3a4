import { required } from '@tidegate/core';
import type { Dataset } from '@tidegate/definitions';
import { type Rows, SAMPLE_ROWS } from '@tidegate/engine';
import type { WaiverNote } from '@tidegate/gates';
import type { JudgedDelivery } from '../rejections/delivery.policy.js';
import {
  type BatchCounts,
  type CountedDelivery,
  type DeliveryResults,
  replacingRowsIn,
  sumOf,
} from './batch.counts.js';
import {
  brokenRules,
  emptyReport,
  emptyResult,
  type FlowReport,
  type RuleResult,
  VALIDATION_FAILED,
} from './flow.report.js';
import { judgeDelivery } from './rule.policy.js';
import { describeFailedBatch } from './verdict.messages.js';
import type { Waiver } from './waiver.js';

/** What a dataset's rules make of one batch. */
export interface Verdict {
  /** The batch's report. Its state is SUCCESS if the batch may be committed. */
  report: FlowReport;
  deliveries: JudgedDelivery[];
}

/** The statuses of a rule, from the mildest to the worst. */
const BY_SEVERITY: readonly RuleResult['status'][] = [
  'not_evaluated',
  'passed',
  'violated',
  'waived',
  'warning',
  'failed',
];

/** Gives a batch its verdict. A batch passes if each of its deliveries does. */
export function judgeBatch(dataset: Dataset, counts: BatchCounts): Verdict {
  const parts = counts.deliveries.map((delivery) => judgeDelivery(dataset, delivery, counts));
  const expectations = dataset.expectations.map((rule, index) => {
    const results = parts.map((part) => required(part.results[index], 'a result for each rule'));
    return combineResults(emptyResult(rule), results);
  });
  const deliveries = parts.map((part) => withVerdict(dataset, part, counts.waivers));

  const rowsIn = sumOf(deliveries.map((delivery) => delivery.rowsIn));
  const report: FlowReport = {
    ...emptyReport(dataset, 'SUCCESS'),
    rows_in: rowsIn,
    rows_written: rowsIn - counts.rowsDropped,
    rows_dropped: counts.rowsDropped,
    rows_replacing: replacingRowsIn(counts.deliveries),
    rows_erased: counts.rowsErased ?? 0,
    rows_rescued: counts.rescued.rows,
    rescued_example: counts.rescued.example,
    expectations,
    waivers: waiversUsed(expectations, counts),
  };
  const broken = brokenRules(report);
  if (broken.length === 0) return { report, deliveries };

  const failed: FlowReport = {
    ...withoutEffect(report),
    state: 'FAILED',
    offending_rows: sampleOf(counts.offending, broken),
    error: { code: VALIDATION_FAILED, message: describeFailedBatch(dataset, broken, parts, counts) },
    notes: notesOnUnusedWaivers(broken, counts),
  };
  return { report: failed, deliveries };
}

/** The report of a batch that is not committed, and so has neither written nor dropped any row. */
export function withoutEffect(report: FlowReport): FlowReport {
  const expectations = report.expectations.map((rule) => ({ ...rule, dropped: 0 }));
  return { ...report, rows_written: 0, rows_dropped: 0, expectations };
}

/** One rule's result for several parts: the worst status among them, and the sums of their counts. With no parts it is `none`. */
export function combineResults(none: RuleResult, results: readonly RuleResult[]): RuleResult {
  const worstFirst = results.toSorted((a, b) => BY_SEVERITY.indexOf(b.status) - BY_SEVERITY.indexOf(a.status));
  const worst = worstFirst[0] ?? none;
  // AT LEAST counts as 1, however many deliveries there are.
  if (worst.scope === 'run') return worst;
  const total = (count: 'passed' | 'failed' | 'waived' | 'dropped') => sumOf(results.map((result) => result[count]));
  return {
    ...worst,
    passed: total('passed'),
    failed: total('failed'),
    waived: total('waived'),
    dropped: total('dropped'),
  };
}

function withVerdict(dataset: Dataset, part: DeliveryResults, waivers: readonly Waiver[]): JudgedDelivery {
  const { delivery, results } = part;
  const notes = waivers.filter((_, position) => hasWaivedRows(delivery, position)).map(({ note }) => note);
  const rulesWaivedTo = (rows: WaiverNote['rows']) =>
    dataset.expectations.filter(({ name }) => notes.some((note) => note.rule === name && note.rows === rows));
  return {
    ...delivery,
    broken: dataset.expectations.filter((_, index) => results[index]?.status === 'failed'),
    quarantinedFor: rulesWaivedTo('quarantine'),
    hasSparedRows: rulesWaivedTo('accept').some(({ action }) => action === 'drop'),
  };
}

/** Whether the waiver at this position covers any of the delivery's rows. */
function hasWaivedRows({ waived }: CountedDelivery, position: number): boolean {
  return (waived[position] ?? 0) > 0;
}

/** The waivers that had an effect on these results. */
function waiversUsed(results: readonly RuleResult[], { waivers, runWaivers, deliveries }: BatchCounts): WaiverNote[] {
  const covering = waivers.filter((_, position) => deliveries.some((delivery) => hasWaivedRows(delivery, position)));
  const notes = [...covering.map(({ note }) => note), ...runWaivers];
  return notes.filter((note) => results.some(({ name, waived }) => name === note.rule && waived > 0));
}

/** A note for each rule that failed the batch although it has a waiver, because the waiver covered no row. */
function notesOnUnusedWaivers(broken: readonly RuleResult[], { waivers, runWaivers }: BatchCounts): string[] {
  const notes = [...waivers.map(({ note }) => note), ...runWaivers];
  const unhelped = broken.filter((rule) => rule.waived === 0 && notes.some((note) => note.rule === rule.name));
  return unhelped.map(
    ({ name }) =>
      `The waiver of ${name} covers none of these rows. They are new, or have a column that changes with the clock.`,
  );
}

/**
 * The sampled rows that broke these rules. The engine's sample also has rows of rules that stayed under their
 * thresholds.
 */
function sampleOf({ columns, rows }: Rows, broken: readonly RuleResult[]): Rows | null {
  const names = broken.filter(({ scope }) => scope === 'row').map(({ name }) => name);
  const isWanted = (row: readonly unknown[]) => {
    const failedRules = row.at(-1);
    return Array.isArray(failedRules) && names.some((name) => failedRules.includes(name));
  };
  const wanted = rows.filter(isWanted).slice(0, SAMPLE_ROWS);
  return wanted.length > 0 ? { columns, rows: wanted } : null;
}
