import type { Sql } from '@tidegate/database';
import type { Dispatch } from '@tidegate/queue';
import type { DefinitionStore } from '@tidegate/revisions';
import type { Tracing } from '@tidegate/runtime';
import type { AttemptRow } from './stores/attempt.store.js';

/** One transaction on runs, and what is to follow its commit. Locks are taken in the order job, run, pipeline, attempt. */
export interface Step {
  sql: Sql;
  definitions: DefinitionStore;
  now: Date;
  tracing: Tracing;
  /** Whether starts and ends go into the outbox of the lineage server. */
  sendsLineage: boolean;
  /** The attempts to enqueue. */
  dispatches: (AttemptRow & Dispatch)[];
  /** Whether a run or a job task has ended in this step, which other runs may have been waiting for. */
  affectsOthers: boolean;
}
