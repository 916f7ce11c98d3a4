import type { DatasetShape } from '@tidegate/definitions';
import type { StoredColumns, TableVersion } from '@tidegate/lake';
import type { BatchPlan, Reading } from './batch.plan.js';
import type { Checkpoint } from './checkpoint.policy.js';

/** The part of planning a batch that depends on the kind of dataset. */
export interface DatasetPlanner {
  /** Whether the batch adds to the table's rows or replaces them. */
  readonly kind: BatchPlan['kind'];
  /** The checkpoint that streams go on from. Undefined where all input is read from its beginning. */
  readonly resumed: Checkpoint | undefined;
  /** The version whose rows and columns the batch builds on. Undefined where it builds on none. */
  readonly base: TableVersion | undefined;
  /** Whether the table's rows must be made again even if there is no new input. */
  readonly recomputes: boolean;
  /** Completes what the flows have read, and the next checkpoint, in place. */
  complete(reading: Reading, checkpoint: Checkpoint): Promise<void>;
  /** The table's columns after a batch of this shape. It throws where the table can't take such a batch. */
  columnsAfter(shape: DatasetShape): StoredColumns;
}
