import { counted, formatThreshold, listed, shortName } from '@tidegate/core';
import type { Flow, Rule } from '@tidegate/definitions';
import { type BatchResult, type Rows, SAMPLE_ROWS } from '@tidegate/engine';
import type { Threshold } from '@tidegate/sql';
import {
  brokenRules,
  emptyReport,
  emptyResult,
  type FlowReport,
  type RuleResult,
  VALIDATION_FAILED,
} from './flow.report.js';
import type { WaiverNote } from './gates/update.record.js';

export interface Counts extends Omit<BatchResult, 'data' | 'quarantine' | 'waived' | 'deliveries'> {
  /** The rows that earlier attempts of the run have taken in, for AT LEAST. Undefined where that rule is not judged. */
  rowsEarlier: number | undefined;
  /** By rule: how it failed an earlier run's batch, whose rows the stream has yet to take in. */
  rejected: ReadonlyMap<string, RuleResult>;
  /** Those in force. `covered` is the rows that each decided on, and `rowsIn` the size of the batch that it was for. */
  waivers: readonly { note: WaiverNote; covered: number; rowsIn: number }[];
}

const MILLION = 1_000_000;

/** In whole numbers, since 0.07 * 100 is more than 7. */
export function isAbove(threshold: Threshold | null, failed: number, total: number): boolean {
  if (threshold?.unit !== 'percent') return threshold !== null && failed > threshold.amount;
  return BigInt(failed) * BigInt(100 * MILLION) > BigInt(Math.round(threshold.amount * MILLION)) * BigInt(total);
}

/** A batch's verdict: SUCCESS if it may be committed. */
export function judgeBatch(flow: Flow, counts: Counts): FlowReport {
  const { rowsIn, rowsDropped, offending, rescued, waivers } = counts;
  const expectations = flow.expectations.map((rule, index) =>
    judgeRule(flow, rule, counts.violations[index] ?? 0, counts),
  );
  const isUsed = ({ note, covered }: Counts['waivers'][number]) =>
    covered > 0 && expectations.some(({ name, waived }) => name === note.rule && waived > 0);
  const report: FlowReport = {
    ...emptyReport(flow, 'SUCCESS'),
    rows_in: rowsIn,
    rows_rescued: rescued.rows,
    rescued_example: rescued.example,
    expectations,
    waivers: waivers.filter(isUsed).map(({ note }) => note),
  };
  const broken = brokenRules(report);
  if (broken.length === 0) return { ...report, rows_written: rowsIn - rowsDropped, rows_dropped: rowsDropped };

  const rules = broken.map((rule) =>
    describeBreach(rule, rowsIn + (rule.scope === 'run' ? (counts.rowsEarlier ?? 0) : 0)),
  );
  const message = `${shortName(flow.table)} broke ${listed(rules)}, so nothing was written to it.`;
  const notes = broken
    .filter((rule) => rule.waived === 0 && waivers.some(({ note }) => note.rule === rule.name))
    .map(
      ({ name }) =>
        `The waiver of ${name} covers none of these rows. They are new, or have a column that changes with the clock.`,
    );
  return {
    ...withoutEffect(report),
    state: 'FAILED',
    offending_rows: sampleOf(offending, broken),
    error: { code: VALIDATION_FAILED, message },
    notes,
  };
}

/** The counts of a batch that is not committed. */
export function withoutEffect(report: FlowReport): FlowReport {
  const expectations = report.expectations.map((rule) => ({ ...rule, dropped: 0 }));
  return { ...report, rows_written: 0, rows_dropped: 0, expectations };
}

function judgeRule(
  { kind }: Flow,
  rule: Rule,
  violations: number,
  { rowsIn, rowsEarlier, rejected, waivers }: Counts,
): RuleResult {
  const { test } = rule;
  const total = test.kind === 'at_least' ? Number(rowsEarlier !== undefined) : rowsIn;
  if (total === 0) return emptyResult(rule);

  const failed = test.kind === 'at_least' ? Number(rowsIn + (rowsEarlier ?? 0) < test.rows) : violations;
  // A part of the batch that was waived is another batch, which may be far worse.
  const own = waivers.filter(
    (each) => each.note.rule === rule.name && each.covered > 0 && (test.kind !== 'batch' || each.rowsIn === rowsIn),
  );
  const coveredTo = (rows: WaiverNote['rows']) =>
    own.reduce((sum, each) => sum + (each.note.rows === rows ? each.covered : 0), 0);
  const waived = Math.min(failed, coveredTo('accept') + coveredTo('quarantine'));
  const open = failed - waived;
  // The stretch of a stream that a waiver was for must not thin out the bad rows that came after it.
  const settled = kind === 'streaming_table' ? Math.max(0, ...own.map((each) => each.rowsIn)) : 0;
  const rest = Math.max(total - settled, open);

  // Nor may the good rows of later runs thin out a stretch that was rejected.
  const earlier = rejected.get(rule.name);
  const isStillRejected =
    earlier?.condition === rule.text &&
    open >= earlier.failed &&
    isAbove(rule.failAbove, earlier.failed, earlier.failed + earlier.passed);

  const isFailed = rule.action === 'fail' ? open > 0 : isAbove(rule.failAbove, open, rest) || isStillRejected;
  const mild = waived > 0 ? 'waived' : failed > 0 ? 'violated' : 'passed';
  const status = isFailed ? 'failed' : isAbove(rule.warnAbove, open, rest) ? 'warning' : mild;
  const dropped = test.kind === 'at_least' ? 0 : coveredTo('quarantine') + (rule.action === 'drop' ? open : 0);
  return { ...emptyResult(rule), status, passed: total - failed, failed, waived, dropped };
}

/** As in "has_passengers on 1,579 of 10,000 rows (15.79%, above 5%)". */
export function describeBreach(rule: RuleResult, rows: number): string {
  if (rule.scope === 'run') return `${rule.name}, with ${counted(rows, 'row')} in this run`;
  if (rule.scope === 'batch') return `${rule.name}, on its batch of ${counted(rows, 'row')}`;
  const open = rule.failed - rule.waived;
  const limit = rule.status === 'failed' ? rule.fail_above : rule.warn_above;
  const share = rule.waived === 0 ? `${Number(((100 * open) / rows).toPrecision(4))}%, ` : '';
  const isEarlier = rule.waived === 0 && !isAbove(limit, open, rows);
  const over = limit
    ? ` (${share}${isEarlier ? 'but with the rows that an earlier run found ' : ''}above ${formatThreshold(limit)})`
    : '';
  return `${rule.name} on ${open.toLocaleString('en-US')} of ${counted(rows, 'row')}${over}`;
}

/** The engine's sample also has rows of rules that stayed under their thresholds. */
function sampleOf({ columns, rows }: Rows, broken: readonly RuleResult[]): Rows | null {
  const names = broken.filter(({ scope }) => scope === 'row').map(({ name }) => name);
  const isWanted = (failed: unknown) => Array.isArray(failed) && names.some((name) => failed.includes(name));
  const wanted = rows.filter((row) => isWanted(row.at(-1))).slice(0, SAMPLE_ROWS);
  return wanted.length > 0 ? { columns, rows: wanted } : null;
}
