import type { Dataset } from '@tidegate/definitions';
import type { KeyIndex } from '@tidegate/engine';
import type { Expression } from '@tidegate/sql';
import type { Lineage } from '../fitness/lineage.js';
import type { BatchPlan, Versions } from '../planning/batch.plan.js';
import type { LoadOptions } from '../reading/input.loader.js';
import type { RefreshRows } from '../refresh/refresh.rows.js';
import type { Rejection } from '../rejections/rejection.js';
import type { UpdateContext } from '../updates/update.context.js';
import type { WaiverInForce } from '../verdicts/waiver.js';
import type { Removal } from '../writing/row.remover.js';
import type { BatchRuntime } from './batch.runtime.js';

/** One planned batch, with all that its verdict depends on. */
export interface PlannedBatch {
  context: UpdateContext;
  dataset: Dataset;
  plan: BatchPlan;
  versions: Versions;
  /** For a materialized view that takes a shortcut: where its rows come from, in place of the plan's query. */
  rows?: RefreshRows;
  /** The indexes to look the batch's keys up in, for UNIQUE. */
  keyIndexes?: readonly KeyIndex[];
  /** The single rows that the batch takes out, which UNIQUE no longer counts. */
  removal?: Removal;
  /** True for the rows that were erased from the table, and that must stay out. */
  isErased?: Expression;
  lineage: Lineage;
  waivers: readonly WaiverInForce[];
  /** All the rejections that are on record against the dataset. */
  onRecord: readonly Rejection[];
  runtime: BatchRuntime;
  options: LoadOptions;
}
