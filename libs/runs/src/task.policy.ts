import { isActive, isFailure, type RunState, type TaskState } from './run.states.js';

export interface TaskNode {
  key: string;
  dependsOn: readonly string[];
  state: TaskState;
  /** Not asked for, as with `--only`. Its dependents wait for whatever it would have waited for. */
  leftOut: boolean;
}

/** The tasks that can leave BLOCKED now, and for which state. Each task must come after those that it depends on. */
export function nextStates(tasks: readonly TaskNode[]): Map<string, TaskState> {
  const changes = new Map<string, TaskState>();
  /** For each task, the states that a dependent sees in it. */
  const shown = new Map<string, TaskState[]>();
  for (const { key, dependsOn, state, leftOut } of tasks) {
    const parents = [...new Set(dependsOn.flatMap((parent) => shown.get(parent) ?? []))];
    const next = state !== 'BLOCKED' ? state : leftOut ? 'EXCLUDED' : decide(parents);
    if (next !== state) changes.set(key, next);
    shown.set(key, leftOut ? parents : [next]);
  }
  return changes;
}

function decide(parents: readonly TaskState[]): TaskState {
  if (parents.some(isFailure)) return 'UPSTREAM_FAILED';
  return parents.some(isActive) ? 'BLOCKED' : 'QUEUED';
}

/** How the run ends, or undefined while it goes on. Nothing that succeeds after a failure makes it green. */
export function finalState(states: readonly TaskState[]): RunState | undefined {
  if (states.some(isActive)) return undefined;
  return states.some(isFailure) ? 'FAILED' : 'SUCCESS';
}
