import { required } from '@tidegate/core';
import { type Definitions, pipelinesRunBy, type Task } from '@tidegate/definitions';
import { endAttempt, taskOf } from '../attempt.ending.js';
import { startChildRun } from '../child.run.js';
import type { Step } from '../step.js';
import { type AttemptRow, lockUnfinishedAttempt } from '../stores/attempt.store.js';
import type { RunRow } from '../stores/run.store.js';
import { loadItems, saveItemRun } from '../stores/task-item.store.js';
import { failureOfItems, isUnderWay, itemsToStart } from './item.policy.js';

/** Whether a run, or its last repair, is to refresh in full a table that this task writes. */
export function refreshesIn(definitions: Definitions, { options }: RunRow, task: Task): boolean {
  const pipelines = pipelinesRunBy(definitions, [task]);
  const writesTables = pipelines.some((name) => definitions.pipelines.get(name)?.datasets.length);
  if (!options.repair) return options.full_refresh === true && writesTables;
  return options.repair.full_refresh.some((table) =>
    pipelines.includes(definitions.datasets.get(table)?.pipeline ?? ''),
  );
}

/** Starts as many items of a `for_each` as it has room for, or ends its attempt once all have ended. One that fails stops no other. */
export async function advanceItems(step: Step, lockedRun: RunRow, attempt: AttemptRow): Promise<void> {
  const { sql } = step;
  if (!(await lockUnfinishedAttempt(sql, attempt.id))) return;
  const task = await taskOf(step, lockedRun, attempt);
  const { job } = required(task.work.kind === 'job' ? task.work : undefined, 'a job task');
  const concurrency = required(attempt.concurrency, 'the concurrency of a for_each');
  const firstRefreshes = refreshesIn(await step.definitions.at(attempt.revision, sql), lockedRun, task);

  const items = await loadItems(sql, [attempt.id]);
  const starting = itemsToStart(items, concurrency, firstRefreshes);
  for (const item of starting) {
    const refreshes = firstRefreshes && item.position === 0;
    const child = await startChildRun(step, lockedRun, attempt, job, {
      parameters: item.parameters,
      concurrency,
      refreshes,
    });
    await saveItemRun(sql, item, child.id);
  }
  if (starting.length > 0 || items.some(isUnderWay)) return;
  const error = failureOfItems(job, items);
  await endAttempt(step, lockedRun, attempt, error ? { state: 'FAILED', error } : { state: 'SUCCESS' });
}
