import type { Failure } from '@tidegate/core';
import type { RunIf, TaskKind } from '@tidegate/definitions';
import type { InputReport, WaiverNote } from '@tidegate/gates';
import type { FlowReport } from '@tidegate/pipelines';
import type { EngineName } from '@tidegate/sql';
import type { WaitingReason } from './policies/waiting.policy.js';
import type { AttemptState, RunState, TaskState } from './run.states.js';
import type { OuterRun } from './stores/run-family.store.js';

/** Times are ISO 8601, in UTC. */
interface Timed {
  created_at: string;
  started_at: string | null;
  ended_at: string | null;
}

/** One item of a `for_each`. */
export interface ItemView {
  parameters: Record<string, string>;
  /** Null until the item's turn has come. An item that succeeded in an earlier attempt has that attempt's run. */
  run_id: string | null;
  state: RunState | null;
}

export interface AttemptView extends Timed {
  id: string;
  number: number;
  state: AttemptState;
  repair: number;
  revision: number;
  worker: string | null;
  /** The engine of a pipeline's attempt, once that has started. */
  engine: EngineName | null;
  /** The Spark application, once the attempt has sent work to Spark. */
  spark_application_id: string | null;
  /** For a retry, when its wait ends. */
  not_before: string;
  error: Failure | null;
  /** The outcome of a condition task. */
  outcome: boolean | null;
  /** The run that a job task started. */
  child_run_id: string | null;
  /** The items of a `for_each`, once they are known. */
  items: ItemView[] | null;
  /** The task's own parameters. */
  parameters: Record<string, string> | null;
  /** What the attempt hands to later tasks. Only a caller who may see all rows gets that. */
  values: Record<string, string> | null;
  inputs: InputReport[];
  flows: FlowReport[];
}

/** A task as the API gives it. The fields that it shares with `AttemptView` are those of its last attempt. */
export interface TaskView extends Pick<
  AttemptView,
  'error' | 'outcome' | 'child_run_id' | 'items' | 'parameters' | 'values' | 'inputs' | 'flows'
> {
  key: string;
  kind: TaskKind;
  /** Whether the task starts a command or a program. It then has a log, and needs a worker that allows commands. */
  runs_commands: boolean;
  pipeline: string | null;
  depends_on: string[];
  run_if: RunIf;
  state: TaskState;
  /** What the task waits for, in words for people. */
  waiting_for: string | null;
  /** The kind of thing that the task waits for, as a code for programs. */
  waiting_reason: WaitingReason | null;
  attempts: AttemptView[];
}

export interface RunPage {
  items: RunView[];
  next_cursor: string | null;
}

/** A run as the API gives it. */
export interface RunView extends Timed {
  id: string;
  job: string;
  state: RunState;
  trigger: string;
  started_by: string;
  scheduled_for: string | null;
  waiting_for: string | null;
  /** Why the run was skipped or stopped. */
  note: string | null;
  repair_until: string | null;
  parameters: Record<string, string>;
  only: string[] | null;
  tables: string[] | null;
  full_refresh: string[] | true;
  repairs: number;
  /** The outermost run above this one. Null unless a `job` task started this run. */
  outer_run: OuterRun | null;
  /** The backfill that the run is part of. */
  backfill_id: string | null;
  /** The trace of the run, or of its last repair. Null where traces are off. */
  trace_id: string | null;
  /** The waivers that this run's repairs gave, oldest first. */
  waivers: WaiverNote[];
  tasks: TaskView[];
}
