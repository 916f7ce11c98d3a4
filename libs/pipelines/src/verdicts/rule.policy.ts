import { type Dataset, takesDeliveries } from '@tidegate/definitions';
import type { WaiverNote } from '@tidegate/gates';
import type { Rule } from '@tidegate/rules';
import type { Threshold } from '@tidegate/sql';
import { rowsInFavour } from '../rejections/delivery.policy.js';
import { hasBroken } from '../rejections/rejection.js';
import {
  type BatchCounts,
  type CountedDelivery,
  type DeliveryResults,
  replacingRowsIn,
  sumOf,
} from './batch.counts.js';
import { emptyResult, type RuleResult } from './flow.report.js';
import type { Waiver } from './waiver.js';

const MILLION = 1_000_000;

/** Whether `failed` of `total` rows is more than a threshold allows. No count is above a threshold of null. */
export function isAbove(threshold: Threshold | null, failed: number, total: number): boolean {
  if (threshold === null) return false;
  if (threshold.unit === 'rows') return failed > threshold.amount;
  // Shares are compared in whole numbers, because in floating point 0.07 * 100 is more than 7.
  const millionthsOfPercent = BigInt(Math.round(threshold.amount * MILLION));
  return BigInt(failed) * BigInt(100 * MILLION) > millionthsOfPercent * BigInt(total);
}

/** Judges one delivery by each of the dataset's rules. */
export function judgeDelivery(dataset: Dataset, delivery: CountedDelivery, counts: BatchCounts): DeliveryResults {
  const results = dataset.expectations.map((rule, index) => {
    if (rule.test.kind === 'at_least') return judgeAtLeast(rule, rule.test.rows, delivery, counts);
    const failed = delivery.violations[index] ?? 0;
    return judgeRows(dataset, rule, failed, delivery, counts.waivers);
  });
  return { delivery, results };
}

function judgeAtLeast(rule: Rule, least: number, delivery: CountedDelivery, counts: BatchCounts): RuleResult {
  const result = emptyResult(rule);
  if (counts.rowsOfRun === undefined || delivery.replacesAmong !== undefined) return result;
  if (rowsForAtLeast(rule, delivery, counts) >= least) return { ...result, status: 'passed', passed: 1 };
  const isWaived = counts.runWaivers.some((note) => note.rule === rule.name);
  if (isWaived) return { ...result, status: 'waived', failed: 1, waived: 1 };
  return { ...result, status: statusOf(rule, { unwaived: 1, waived: 0, among: 1 }), failed: 1 };
}

/** AT LEAST counts all rows that the run takes in. But a delivery that broke it once goes on being counted by itself. */
export function rowsForAtLeast(rule: Rule, delivery: CountedDelivery, counts: BatchCounts): number {
  const { rowsOfRun = 0, deliveries } = counts;
  if (delivery.rowsIn === 0 || !hasBroken(delivery.earlier, rule)) return rowsOfRun;
  const ownRows = rowsInFavour(delivery, delivery.rowsIn);
  if (!delivery.isOwn) return ownRows;
  const committedByRun = rowsOfRun - sumOf(deliveries.map(({ rowsIn }) => rowsIn)) + replacingRowsIn(deliveries);
  return ownRows + committedByRun;
}

/** A waiver, with the number of one delivery's rows that it covers. */
type AppliedWaiver = Waiver & { covered: number };

function judgeRows(
  dataset: Dataset,
  rule: Rule,
  failed: number,
  delivery: CountedDelivery,
  waivers: readonly Waiver[],
): RuleResult {
  const { rowsIn } = delivery;
  if (rowsIn === 0) return emptyResult(rule);

  const applied = waiversThatApply(rule, delivery, waivers);
  const rowsWaivedTo = (rows: WaiverNote['rows']) =>
    sumOf(applied.filter(({ note }) => note.rows === rows).map(({ covered }) => covered));
  const quarantined = rowsWaivedTo('quarantine');
  const waived = Math.min(failed, rowsWaivedTo('accept') + quarantined);
  const unwaived = failed - waived;

  const among = Math.max(rowsForShare(dataset, rule, delivery, applied), unwaived);
  const status = statusOf(rule, { unwaived, waived, among });
  const dropped = rule.action === 'drop' ? quarantined + unwaived : quarantined;
  return { ...emptyResult(rule), status, passed: rowsIn - failed, failed, waived, dropped };
}

function waiversThatApply(rule: Rule, delivery: CountedDelivery, waivers: readonly Waiver[]): AppliedWaiver[] {
  const covering = waivers
    .map((waiver, position) => ({ ...waiver, covered: delivery.waived[position] ?? 0 }))
    .filter(({ note, covered }) => note.rule === rule.name && covered > 0);
  if (rule.test.kind !== 'batch') return covering;

  // A rule on the whole batch is waived only for a batch of the same size. A part of that batch may be far worse.
  return covering.filter((waiver) => {
    if (waiver.deliveries) return waiver.deliveries.some(({ rows }) => rows === delivery.rowsIn);
    return waiver.rowsIn === delivery.rowsIn;
  });
}

/**
 * The number of rows of which a threshold takes its percentage. Where the old and new rows of a stream can't be told
 * apart, neither may dilute the other's bad rows.
 */
function rowsForShare(dataset: Dataset, rule: Rule, delivery: CountedDelivery, applied: readonly Waiver[]): number {
  const { rowsIn } = delivery;
  if (delivery.replacesAmong !== undefined) return Math.max(rowsIn, delivery.replacesAmong);
  if (!takesDeliveries(dataset) || delivery.files) return rowsIn;
  if (applied.length > 0) return rowsIn - Math.max(...applied.map((waiver) => waiver.rowsIn));
  if (hasBroken(delivery.earlier, rule)) return rowsInFavour(delivery, rowsIn);
  return rowsIn;
}

/** The `unwaived` and `waived` rows broke the rule. A threshold takes the `unwaived` ones as a share of `among`. */
function statusOf(rule: Rule, rows: { unwaived: number; waived: number; among: number }): RuleResult['status'] {
  const { unwaived, waived, among } = rows;
  const fails = rule.action === 'fail' ? unwaived > 0 : isAbove(rule.failAbove, unwaived, among);
  if (fails) return 'failed';
  if (isAbove(rule.warnAbove, unwaived, among)) return 'warning';
  if (waived > 0) return 'waived';
  return unwaived > 0 ? 'violated' : 'passed';
}
