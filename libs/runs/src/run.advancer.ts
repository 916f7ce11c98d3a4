import type { Sql } from '@tidegate/database';
import { createAttempts } from './attempt.store.js';
import { loadTasks, moveRun, moveTasks, type RunRow } from './run.store.js';
import { finalState, nextStates } from './task.policy.js';

/** Readies the tasks that can start, and ends the run if it is over. Returns the attempts to enqueue after the commit. */
export async function advanceRun(sql: Sql, lockedRun: RunRow): Promise<string[]> {
  const tasks = await loadTasks(sql, [lockedRun.id]);
  const changes = nextStates(tasks);
  const movingTo = (state: string) => [...changes].flatMap(([key, next]) => (next === state ? [key] : []));
  for (const state of new Set(changes.values())) await moveTasks(sql, lockedRun.id, movingTo(state), state);

  const end = finalState(tasks.map(({ key, state }) => changes.get(key) ?? state));
  if (end) await moveRun(sql, lockedRun, end);
  const ready = movingTo('QUEUED');
  return ready.length > 0 ? createAttempts(sql, lockedRun, ready) : [];
}
