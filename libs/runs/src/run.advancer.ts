import { finalState, nextStates } from './policies/task.policy.js';
import { alertOnRun, alertOnTasks } from './run.alerts.js';
import type { RunState } from './run.states.js';
import type { Step } from './step.js';
import { createAttempts } from './stores/attempt.store.js';
import { loadTasks, moveRun, moveTasks, type RunRow, type TaskRow } from './stores/run.store.js';

/** Readies the tasks that can start, alerts on those that have just `ended`, and ends the run if it is over. */
export async function advanceRun(step: Step, lockedRun: RunRow, ended: readonly string[] = []): Promise<void> {
  const { sql } = step;
  const before = await loadTasks(sql, [lockedRun.id]);
  const changes = nextStates(before);
  const movingTo = (state: string) => [...changes].flatMap(([key, next]) => (next === state ? [key] : []));
  for (const state of new Set(changes.values())) await moveTasks(sql, lockedRun.id, movingTo(state), state);
  step.dispatches.push(...(await createAttempts(sql, lockedRun, movingTo('QUEUED'))));

  const tasks = before.map((task) => ({ ...task, state: changes.get(task.key) ?? task.state }));
  await alertOnTasks(step, lockedRun, tasks, ended);
  const end = finalState(tasks);
  if (end) await endRun(step, lockedRun, tasks, end);
}

export async function endRun(
  step: Step,
  lockedRun: RunRow,
  tasks: readonly TaskRow[],
  state: RunState,
  note?: string,
): Promise<void> {
  await moveRun(step.sql, lockedRun, state, note);
  await alertOnRun(step, { ...lockedRun, state }, tasks);
  step.affectsOthers = true;
}
