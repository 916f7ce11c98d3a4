import { DATABASE_LOST } from '@tidegate/core';
import type { Task } from '@tidegate/definitions';
import { VALIDATION_FAILED } from '@tidegate/pipelines';

export const WORKER_LOST = 'worker_lost';
export const WORKER_STOPPED = 'worker_stopped';

/** A task that takes its worker down would otherwise go on to take down all the others. */
export const MAX_LOST_WORKERS = 3;

/** By code, how many attempts can end through no fault of the task's. They start again at once, and use up no retry. */
const MISHAPS = new Map([
  [WORKER_LOST, MAX_LOST_WORKERS],
  [DATABASE_LOST, 10],
  [WORKER_STOPPED, Infinity],
]);

const MAX_BACKOFF_MS = 3_600_000;

/**
 * How long to wait before the next attempt, or undefined where the task has failed. `codes` are the errors of its attempts
 * in this repair, the newest last. `random` is from 0 to 1.
 */
export function retryDelay(
  { retries, retryDelayMs }: Pick<Task, 'retries' | 'retryDelayMs'>,
  codes: readonly string[],
  random: number,
): number | undefined {
  const last = codes.at(-1) ?? '';
  // Another attempt would only judge the same rows again.
  if (last === VALIDATION_FAILED) return undefined;
  const most = MISHAPS.get(last);
  if (most) return codes.filter((code) => code === last).length < most ? 0 : undefined;
  const failures = codes.filter((code) => !MISHAPS.has(code)).length;
  if (failures > retries) return undefined;
  const backoff = Math.min(retryDelayMs * 2 ** (failures - 1), Math.max(MAX_BACKOFF_MS, retryDelayMs));
  return Math.round(backoff * (1 + random / 4));
}
