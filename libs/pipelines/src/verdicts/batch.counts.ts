import type { BatchResult, DeliveryCounts } from '@tidegate/engine';
import type { WaiverNote } from '@tidegate/gates';
import type { Delivery } from '../rejections/delivery.policy.js';
import type { RuleResult } from './flow.report.js';
import type { Waiver } from './waiver.js';

/** A delivery, with the number of its rows that broke each rule and that each waiver covered. */
export type CountedDelivery = Delivery & DeliveryCounts;

/** All that was counted of a batch. Its verdict follows from this and from its dataset's rules. */
export interface BatchCounts extends Pick<BatchResult, 'rowsDropped' | 'offending' | 'rescued'> {
  rowsErased?: number;
  /** The parts of the batch. Each is judged by itself. */
  deliveries: readonly CountedDelivery[];
  /** The rows that the run takes in with this batch and earlier ones. Where this is undefined, AT LEAST is not judged. */
  rowsOfRun: number | undefined;
  /** The waivers of rows that are in force, in the order of each delivery's `waived`. */
  waivers: readonly Waiver[];
  /** The waivers of AT LEAST that this run was given. */
  runWaivers: readonly WaiverNote[];
}

/** One delivery, with its result for each of the dataset's rules, in their order. */
export interface DeliveryResults {
  delivery: CountedDelivery;
  results: RuleResult[];
}

export const sumOf = (numbers: readonly number[]) => numbers.reduce((total, each) => total + each, 0);

/** How many of a batch's rows replace changed ones. */
export function replacingRowsIn(deliveries: readonly CountedDelivery[]): number {
  return deliveries.find(({ replacesAmong }) => replacesAmong !== undefined)?.rowsIn ?? 0;
}
