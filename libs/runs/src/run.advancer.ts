import { graphOf } from '@tidegate/definitions';
import { queueLineage } from '@tidegate/events';
import { finalState, nextStates, readiedAmong } from './policies/task.policy.js';
import { alertOnRun, alertOnTasks } from './run.alerts.js';
import { jobOf } from './run.request.js';
import type { RunState, TaskState } from './run.states.js';
import type { Step } from './step.js';
import { createAttempts, hasLiveAttempts } from './stores/attempt.store.js';
import { markMended } from './stores/incident.store.js';
import { isOfThePast } from './stores/run-search.store.js';
import { moveRun, type RunRow } from './stores/run.store.js';
import { loadTasks, loadUnblocked, moveTasks, type TaskRow } from './stores/task.store.js';

/** Readies the tasks that can start, alerts on those that have just `failed`, and ends the run if it is over. */
export async function advanceRun(step: Step, lockedRun: RunRow, failed: readonly string[] = []): Promise<void> {
  const { sql } = step;
  const before = await loadTasks(sql, [lockedRun.id]);
  const changes = nextStates(before);
  const movingTo = (state: TaskState) => [...changes.keys()].filter((key) => changes.get(key) === state);
  for (const state of new Set(changes.values())) await moveTasks(sql, lockedRun.id, movingTo(state), state);
  step.dispatches.push(...(await createAttempts(sql, lockedRun, movingTo('QUEUED'))));

  const tasks = before.map((task) => ({ ...task, state: changes.get(task.key) ?? task.state }));
  await alertOnTasks(step, lockedRun, tasks, failed);
  const end = finalState(tasks);
  if (end) await endRun(step, lockedRun, tasks, end);
}

/**
 * Advances a run after one of its tasks has succeeded. Most successes only ready some of the task's dependents, and
 * then the rest of the run isn't read, however large it is.
 */
export async function advanceAfterSuccess(step: Step, lockedRun: RunRow, key: string): Promise<void> {
  const { sql } = step;
  const job = jobOf(await step.definitions.at(lockedRun.revision, sql), lockedRun.job);
  const dependents = graphOf(job).dependents.get(key) ?? [];
  const [near, , hasOtherAttempts] = await Promise.all([
    dependents.length > 0 ? loadUnblocked(sql, lockedRun.id, dependents) : [],
    // The success of an earlier date doesn't mend what failed tonight, and nor does that of some of a task's tables.
    isOfThePast(lockedRun) || lockedRun.options.tables ? undefined : markMended(sql, lockedRun.job, key),
    hasLiveAttempts(sql, lockedRun.id),
  ]);
  const ready = readiedAmong(near);
  if (!ready || (ready.length === 0 && !hasOtherAttempts)) return advanceRun(step, lockedRun);
  if (ready.length > 0) await moveTasks(sql, lockedRun.id, ready, 'QUEUED');
  step.dispatches.push(...(await createAttempts(sql, lockedRun, ready)));
}

/** Moves a run to its final state, and queues the alerts about that. */
export async function endRun(
  step: Step,
  lockedRun: RunRow,
  tasks: readonly TaskRow[],
  state: RunState,
  note?: string,
): Promise<void> {
  await moveRun(step.sql, lockedRun, state, note);
  if (step.sendsLineage)
    await queueLineage(step.sql, { kind: 'run', run_id: lockedRun.id, repair: lockedRun.repairs, state });
  await alertOnRun(step, { ...lockedRun, state }, tasks);
  step.affectsOthers = true;
}
