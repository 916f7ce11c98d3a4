import { setTimeout } from 'node:timers/promises';
import type { ErrorReporter } from '@tidegate/core';

/** Repeats a background duty, one pass at a time. Returns the function that stops it, which waits for a pass under way. */
export function repeat(
  doing: string,
  everyMs: number,
  pass: (stopped: AbortSignal) => Promise<void>,
  report: ErrorReporter,
): () => Promise<void> {
  const stopped = new AbortController();
  const loop = async () => {
    while (await setTimeout(everyMs, true, { signal: stopped.signal }).catch(() => false)) {
      await pass(stopped.signal).catch((error: unknown) => {
        report(doing, error);
      });
    }
  };
  const done = loop();
  return () => {
    stopped.abort();
    return done;
  };
}
