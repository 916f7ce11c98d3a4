const FIRST_WAIT_MS = 2000;
const MAX_WAIT_MS = 3_600_000;
const GIVE_UP_AFTER_MS = 86_400_000;

/** When to try a delivery again, or undefined once it has been tried for a day. `retryAfter` is the receiver's header. */
export function nextTry(tries: number, firstTry: Date, now: Date, retryAfter: string | undefined): Date | undefined {
  if (now.getTime() - firstTry.getTime() >= GIVE_UP_AFTER_MS) return undefined;
  const asked = /^\d+$/.test(retryAfter ?? '')
    ? Number(retryAfter) * 1000
    : Date.parse(retryAfter ?? '') - now.getTime();
  const backoff = Math.min(FIRST_WAIT_MS * 2 ** (tries - 1), MAX_WAIT_MS);
  return new Date(now.getTime() + Math.max(backoff, Math.min(asked || 0, GIVE_UP_AFTER_MS)));
}
