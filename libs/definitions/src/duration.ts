import type { Cutoff } from './calendar.js';

const UNIT_MS: Readonly<Record<string, number>> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

export const DURATION = /^(?=.*[1-9])(?:\d{1,5}(?:ms|s|m|h|d) ?){1,4}$/;
export const TIME_OF_DAY = /^([01]?\d|2[0-3]):([0-5]\d)$/;

/** For text that matches DURATION, such as `1h30m`. */
export function toMilliseconds(duration: string): number {
  return [...duration.matchAll(/(\d+)(ms|[smhd])/g)].reduce(
    (sum, [, count, unit = '']) => sum + Number(count) * (UNIT_MS[unit] ?? 0),
    0,
  );
}

export function toCutoff(text: string): Cutoff {
  const [, hour, minute] = TIME_OF_DAY.exec(text) ?? [];
  return hour === undefined ? { afterMs: toMilliseconds(text) } : { hour: Number(hour), minute: Number(minute) };
}
