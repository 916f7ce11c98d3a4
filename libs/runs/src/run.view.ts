import type { Failure } from '@tidegate/core';
import type { FlowReport, InputReport } from '@tidegate/pipelines';
import type { AttemptState, RunState, TaskState } from './run.states.js';

/** Times are ISO 8601, in UTC. */
interface Timed {
  created_at: string;
  started_at: string | null;
  ended_at: string | null;
}

export interface AttemptView extends Timed {
  id: string;
  number: number;
  state: AttemptState;
  repair: number;
  revision: number;
  worker: string | null;
  error: Failure | null;
  inputs: InputReport[];
  flows: FlowReport[];
}

/** `error`, `inputs` and `flows` are those of the last attempt. */
export interface TaskView extends Pick<AttemptView, 'error' | 'inputs' | 'flows'> {
  key: string;
  pipeline: string;
  depends_on: string[];
  state: TaskState;
  waiting_for: string | null;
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
  scheduled_for: string | null;
  parameters: Record<string, string>;
  only: string[] | null;
  full_refresh: string[] | true;
  repairs: number;
  tasks: TaskView[];
}
