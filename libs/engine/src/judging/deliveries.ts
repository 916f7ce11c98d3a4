import { required } from '@tidegate/core';
import type { Expectation } from '@tidegate/sql';

/**
 * A part of a stream's batch that is judged by itself, so that the other rows can't count in its favour. A row belongs
 * to the first delivery that has its origin, and to the last delivery if none has.
 */
export interface DeliveryRows {
  origins: readonly string[];
  /** Set for the delivery of the rows that replace changed ones, whatever their origins. It comes first. */
  isOfReplacements?: boolean;
  /** Rules on `stream` that every row of the delivery breaks, once the delivery has grown past this many rows. */
  brokenAbove?: { rows: number; rules: readonly string[] };
}

export interface DeliveryCounts {
  rowsIn: number;
  /** For each expectation, in order, the rows that broke it. */
  violations: number[];
  /** For each waiver, in order, the rows that it decided on. */
  waived: number[];
}

/** The parts of a batch that say how it is divided. */
interface DividedBatch {
  deliveries?: readonly DeliveryRows[];
  expectations: readonly unknown[];
}

/** Whether the batch's SQL needs a column `delivery`. A batch of one plain delivery doesn't. */
export function isDivided({ deliveries = [] }: DividedBatch): boolean {
  return deliveries.length > 1 || deliveries.some(({ brokenAbove }) => brokenAbove);
}

/** SQL for the index of a row's delivery. `trace` is the SQL for the row's trace, where rows have one. */
export function deliverySql({ deliveries = [] }: DividedBatch, trace: string | undefined): string {
  const last = Math.max(deliveries.length - 1, 0);
  const cases = deliveries.slice(0, last).flatMap(({ origins, isOfReplacements }, index) => {
    if (trace === undefined) return [];
    if (isOfReplacements) return `WHEN ${trace}.replaces THEN ${index}`;
    if (origins.length === 0) return [];
    return `WHEN ${trace}.origin IN (${origins.map(BigInt).join(', ')}) THEN ${index}`;
  });
  return cases.length > 0 ? `CASE ${cases.join(' ')} ELSE ${last} END` : String(last);
}

/**
 * The test of a rule that reads `stream`, where `stream` is the row's own delivery. `testOver` gives the rule's test
 * for a `stream` of those rows of `input` that meet a condition. Replacements are no typical batch: a rule on the whole
 * batch doesn't judge them, and for a rule on each row, `stream` has the table's rows too.
 */
export function testByDelivery(
  { deliveries = [] }: DividedBatch,
  rule: Pick<Expectation, 'name' | 'test'>,
  testOver: (condition: string, withExisting: boolean) => string,
): string {
  const cases = deliveries.map(({ brokenAbove, isOfReplacements = false }, index) => {
    if (isOfReplacements && rule.test.kind === 'batch') return `WHEN ${index} THEN true`;
    const size = `(SELECT count(*) FROM input WHERE delivery = ${index})`;
    // Engines run the subqueries of a delivery without rows too, where a share of no rows would divide by zero.
    const test = testOver(`delivery = ${index} OR ${size} = 0`, isOfReplacements);
    const bound = brokenAbove?.rules.includes(rule.name) ? ` AND ${size} <= ${brokenAbove.rows}` : '';
    return `WHEN ${index} THEN ${test}${bound}`;
  });
  return `CASE r.delivery ${cases.join(' ')} END`;
}

/** SQL for whether a row is in one of these deliveries. Without a list, every row is. */
export function isAmongDeliveries(batch: DividedBatch, indexes: readonly number[] | undefined): string {
  if (!indexes) return 'true';
  if (!isDivided(batch) || indexes.length === 0) return String(indexes.length > 0);
  return `delivery IN (${indexes.join(', ')})`;
}

/** The tests whose true rows an engine counts. `tests` are one for each expectation, and then one for each waiver. */
export function testsToCount(batch: DividedBatch, tests: readonly string[]): string[] {
  const own = ['true', ...tests];
  if (!isDivided(batch)) return own;
  return (batch.deliveries ?? []).flatMap((_, index) => own.map((test) => `(delivery = ${index} AND ${test})`));
}

/** Reads the counts of `testsToCount`, for the whole batch and for each of its deliveries. */
export function readCounts(batch: DividedBatch, counts: readonly number[]) {
  const deliveryCount = isDivided(batch) ? required(batch.deliveries, 'the deliveries').length : 1;
  const width = counts.length / deliveryCount;
  const toCounts = ([rowsIn = 0, ...rest]: readonly number[]): DeliveryCounts => ({
    rowsIn,
    violations: rest.slice(0, batch.expectations.length),
    waived: rest.slice(batch.expectations.length),
  });

  const deliveries: DeliveryCounts[] = [];
  for (let start = 0; start < counts.length; start += width) {
    deliveries.push(toCounts(counts.slice(start, start + width)));
  }
  const totals = new Array<number>(width).fill(0);
  for (const [index, count] of counts.entries()) {
    const test = index % width;
    totals[test] = required(totals[test], 'a total') + count;
  }
  const { violations, waived } = toCounts(totals);
  return { violations, waived, deliveries };
}
