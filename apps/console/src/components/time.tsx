import { useSyncExternalStore } from 'react';
import { dayAndTime, dayTimeAndZone, fullTime, relative } from '../format';

function subscribe(onTick: () => void) {
  const timer = setInterval(onTick, 1000);
  return () => clearInterval(timer);
}

/** The time, to the next whole step. */
export const useNow = (stepMs: number) =>
  useSyncExternalStore(subscribe, () => Math.ceil(Date.now() / stepMs) * stepMs);

export function Ago({ time }: { time: string }) {
  return (
    <time dateTime={time} title={fullTime(time)}>
      {relative(time, useNow(10_000))}
    </time>
  );
}

/** `zoned` is for a time that stands beside a schedule, whose zone may not be the browser's. */
export function At({ time, zoned }: { time: string; zoned?: boolean }) {
  return (
    <time dateTime={time} title={fullTime(time)}>
      {zoned ? dayTimeAndZone(time) : dayAndTime(time)}
    </time>
  );
}
