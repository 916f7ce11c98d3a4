import type { DatasetShape } from '@tidegate/definitions';
import type { StoredColumns } from '@tidegate/lake';
import type { DatasetPlanner } from './dataset.planner.js';

/** A materialized view's batch is planned over all its input, to replace all its rows. `ViewRefresher` looks for shortcuts. */
export class MaterializedViewPlanner implements DatasetPlanner {
  readonly kind = 'replace';
  readonly resumed = undefined;
  readonly base = undefined;
  readonly recomputes = false;

  complete(): Promise<void> {
    return Promise.resolve();
  }

  columnsAfter({ columns }: DatasetShape): StoredColumns {
    return { change_columns: null, columns };
  }
}
