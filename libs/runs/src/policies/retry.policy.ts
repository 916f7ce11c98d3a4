import type { Task } from '@tidegate/definitions';
import { VALIDATION_FAILED } from '@tidegate/pipelines';

export const WORKER_LOST = 'worker_lost';

/** A task that takes its worker down would otherwise go on to take down all the others. */
export const MAX_LOST_WORKERS = 3;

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
  const lost = codes.filter((code) => code === WORKER_LOST).length;
  // Another attempt would only judge the same rows again.
  if (codes.at(-1) === VALIDATION_FAILED) return undefined;
  if (codes.at(-1) === WORKER_LOST) return lost < MAX_LOST_WORKERS ? 0 : undefined;
  const failures = codes.length - lost;
  if (failures > retries) return undefined;
  const backoff = Math.min(retryDelayMs * 2 ** (failures - 1), Math.max(MAX_BACKOFF_MS, retryDelayMs));
  return Math.round(backoff * (1 + random / 4));
}
