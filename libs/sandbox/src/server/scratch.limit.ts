import type { Scratch } from '@tidegate/connectors';
import { TidegateError } from '@tidegate/core';

const MEASURE_EVERY_MS = 500;

/** Does `work` with a signal that aborts once the scratch space has grown past `mostMb`, and then removes that space. */
export async function withLimitedScratch<T>(
  scratch: Scratch,
  mostMb: number,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const tooLarge = new AbortController();
  const measure = async () => {
    const bytes = await scratch.bytes().catch(() => 0);
    if (bytes <= mostMb * 2 ** 20) return;
    const message = `The tables that this builds take over ${mostMb} MB. Name one table, or raise TIDEGATE_QUERY_MEMORY_MB.`;
    tooLarge.abort(new TidegateError('result_too_large', message));
  };
  const timer = setInterval(() => void measure(), MEASURE_EVERY_MS);
  try {
    return await work(tooLarge.signal);
  } catch (error) {
    tooLarge.signal.throwIfAborted();
    throw error;
  } finally {
    clearInterval(timer);
    await scratch.remove();
  }
}
