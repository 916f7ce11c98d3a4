import { counted, DEFAULT_POOL, listed } from '@tidegate/core';
import { type AttemptState, isActive, type RunState, type TaskState } from '../run.states.js';

export const WAITING_REASONS = ['other_runs', 'upstream', 'child_run', 'retry', 'pipeline', 'worker'] as const;

export type WaitingReason = (typeof WAITING_REASONS)[number];

/** What a run or a task waits for. Programs go by `reason`, and people read `text`, which follows "waiting for". */
export interface Wait {
  reason: WaitingReason;
  text: string;
}

export interface WaitingTask {
  state: TaskState;
  runsCommands: boolean;
  pool: string;
  pipeline: string | null;
  /** The task's dependencies that have not ended. */
  activeDependencies: readonly string[];
  lastAttempt:
    | {
        state: AttemptState;
        child_run_id: string | null;
        items?: unknown[] | null;
        created_at: string;
        not_before: string;
      }
    | undefined;
  /** The run that is updating the task's pipeline, if one is. */
  busyRunId: string | undefined;
}

/** A run waits only for its turn among the runs of its job. */
export function waitOfRun(run: { job: string; state: RunState; admitted: boolean }): Wait | undefined {
  if (run.admitted || !isActive(run.state)) return undefined;
  return { reason: 'other_runs', text: `other runs of ${run.job}` };
}

export function waitOfTask(task: WaitingTask, ofRun: Wait | undefined, now: Date): Wait | undefined {
  const { state, lastAttempt: last } = task;
  if (state === 'BLOCKED')
    return ofRun ?? { reason: 'upstream', text: listed(task.activeDependencies) || 'upstream tasks' };
  if (state === 'RUNNING' && last?.child_run_id) return { reason: 'child_run', text: `the run ${last.child_run_id}` };
  if (state === 'RUNNING' && last?.items) return { reason: 'child_run', text: counted(last.items.length, 'item') };
  if (last?.state !== 'QUEUED') return undefined;

  const isDelayed = last.not_before > last.created_at && Date.parse(last.not_before) > now.getTime();
  if (isDelayed) return { reason: 'retry', text: `its retry, at ${last.not_before.slice(11, 19)} UTC` };
  if (task.pipeline !== null && task.busyRunId !== undefined)
    return { reason: 'pipeline', text: `the pipeline ${task.pipeline}, which the run ${task.busyRunId} is updating` };

  const ofPool = task.pool === DEFAULT_POOL ? '' : ` of the pool ${task.pool}`;
  const withFlag = task.runsCommands ? ' with --allow-commands' : '';
  return { reason: 'worker', text: `a worker${ofPool}${withFlag}` };
}
