import { counted, type Failure, listed, MAX_ITEMS, TidegateError } from '@tidegate/core';
import { isActive } from '../run.states.js';
import type { NewItem, TaskItem } from '../stores/task-item.store.js';
import { textOfValue } from '../values/value.policy.js';

type Parameters = TaskItem['parameters'];

const NAMED_FAILURES = 5;

/** An item in words, as in `region=north`. */
export function describeItem(parameters: Parameters): string {
  return Object.entries(parameters)
    .map(([name, value]) => `${name}=${value}`)
    .join(' ');
}

export function tooManyItems(): TidegateError {
  const message = `A for_each can have ${counted(MAX_ITEMS, 'item')} at most. Narrow it, or let one query do the work of many items.`;
  return new TidegateError('invalid_value', message);
}

/** Each combination of the parameters' values, once, in the order in which they are given. */
export function combineItems(lists: ReadonlyMap<string, readonly unknown[]>): Parameters[] {
  let items: Parameters[] = [{}];
  for (const [name, list] of lists) {
    if (list.includes(null))
      throw new TidegateError(
        'invalid_value',
        `One of the values of ${name} is NULL, which no parameter can be. Leave it out, or use coalesce.`,
      );
    const values = [...new Set(list.map(textOfValue))];
    if (items.length * values.length > MAX_ITEMS) throw tooManyItems();
    items = items.flatMap((item) => values.map((value) => ({ ...item, [name]: value })));
  }
  return items;
}

/** Gives each item that is among the `earlier` ones, and succeeded there, the run in which it did. */
export function withEarlierSuccesses(items: readonly Parameters[], earlier: readonly TaskItem[]): NewItem[] {
  const succeeded = earlier.filter(({ state }) => state === 'SUCCESS');
  const runs = new Map(succeeded.map(({ parameters, run_id }) => [JSON.stringify(parameters), run_id]));
  return items.map((parameters) => ({ parameters, run_id: runs.get(JSON.stringify(parameters)) ?? null }));
}

export const isUnderWay = ({ state }: Pick<TaskItem, 'state'>) => state !== null && isActive(state);

/** The items to start now. Where the first one does a full refresh, which would undo the others' rows, they wait for it. */
export function itemsToStart(items: readonly TaskItem[], concurrency: number, firstRefreshes: boolean): TaskItem[] {
  const [first] = items;
  const isFirstPending = first !== undefined && (first.run_id === null || isUnderWay(first));
  const room = (firstRefreshes && isFirstPending ? 1 : concurrency) - items.filter(isUnderWay).length;
  return items.filter(({ run_id }) => run_id === null).slice(0, Math.max(room, 0));
}

/** Why a `for_each` whose items have all ended has failed. Undefined where it has succeeded. */
export function failureOfItems(job: string, items: readonly TaskItem[]): Failure | undefined {
  const failed = items.filter(({ state }) => state !== null && state !== 'SUCCESS');
  const [first] = failed;
  if (!first) return undefined;
  const names = failed.slice(0, NAMED_FAILURES).map(({ parameters }) => describeItem(parameters));
  if (failed.length > NAMED_FAILURES) names.push(`${failed.length - NAMED_FAILURES} more`);
  const count = `${job} did not succeed for ${failed.length} of ${counted(items.length, 'item')}`;
  const advice = `See why with: tidegate runs ${first.run_id ?? ''}`;
  return {
    code: 'job_failed',
    message: `${count}: ${listed(names)}. ${advice}`,
    without_values: `${count}. ${advice}`,
  };
}
