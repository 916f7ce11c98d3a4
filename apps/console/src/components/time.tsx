import { useSyncExternalStore } from 'react';
import { dayAndTime, fullTime, relative } from '../format';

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

export function At({ time }: { time: string }) {
  return (
    <time dateTime={time} title={fullTime(time)}>
      {dayAndTime(time)}
    </time>
  );
}
