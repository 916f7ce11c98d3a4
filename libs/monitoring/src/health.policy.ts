import { required } from '@tidegate/core';
import { type Arrival, DAY, dayOffset, growsOnly, HOUR, WEEK, WEEKS_NEEDED } from './arrival.js';
import { type Freshness, judgeFreshness } from './freshness.policy.js';
import { judgeVolume, type Volume } from './volume.policy.js';

/** A table with fewer updates than this is not judged yet. */
const UPDATES_NEEDED = 5;
/** Judging a wait reads the whole history, so within a day only this many, the longest, are judged. */
const WAITS_JUDGED = 4;

export const HEALTH_STATUSES = ['learning', 'healthy', 'late', 'incomplete', 'stale'] as const;

/** How a table is doing, by its own history. `freshness` and `volume` are undefined while there is too little of that. */
export interface Health {
  status: (typeof HEALTH_STATUSES)[number];
  freshness: Freshness | undefined;
  volume: Volume | undefined;
}

function isLearning(arrivals: readonly Arrival[]): boolean {
  const span = (arrivals.at(-1)?.at ?? 0) - (arrivals[0]?.at ?? 0);
  return arrivals.length < UPDATES_NEEDED || span < WEEKS_NEEDED * WEEK - HOUR;
}

/**
 * Judges whether a table is late or incomplete. `arrivals` are oldest first. A table that `isRecomputed` is judged by
 * its size and not by the rows that it gained, unless it only ever grows.
 */
export function judgeHealth(arrivals: readonly Arrival[], isRecomputed: boolean, now: number): Health {
  if (isLearning(arrivals)) return { status: 'learning', freshness: undefined, volume: undefined };
  const freshness = judgeFreshness(arrivals, now);
  const volume = judgeVolume(arrivals, isRecomputed, now);
  return { status: statusOf(freshness, volume), freshness, volume };
}

function statusOf(freshness: Freshness, volume: Volume | undefined): Health['status'] {
  if (freshness.isLate) return 'late';
  if (!volume) return 'learning';
  return volume.isIncomplete ? 'incomplete' : 'healthy';
}

/** The time from one update to the next, and what the earlier one gave reason to expect. */
interface Wait {
  hours: number | null;
  expected_hours: number | null;
  late_after_hours: number | null;
  is_late: boolean;
}

/**
 * One day of a table's history. Its wait is that for one of the day's updates: one that came late, or else the first.
 */
export interface Day extends Wait {
  /** The time of the day's last update. */
  at: number;
  rows: number;
  expected_min: number | null;
  expected_max: number | null;
  /** Whether this entry stands for the present, because the table is late. Its wait is still going on. */
  is_overdue: boolean;
}

/** The last days that had an update, each as it was judged when it was over, and then the present if the table is late. */
export function judgeDays(arrivals: readonly Arrival[], isRecomputed: boolean, now: number, count: number): Day[] {
  const offset = dayOffset(arrivals, now);
  const dayOf = (time: number) => Math.floor((time - offset) / DAY);
  const isJudgedBySize = isRecomputed && !growsOnly(arrivals.slice(1, -1));
  const isLastOfDay = ({ at }: Arrival, index: number) => {
    const next = arrivals[index + 1];
    return next === undefined || dayOf(next.at) !== dayOf(at);
  };
  const ends = arrivals.flatMap((arrival, index) => (isLastOfDay(arrival, index) ? [index] : []));
  const days = ends.slice(-count).map((end): Day => {
    const known = arrivals.slice(0, end + 1);
    const { at, total } = required(arrivals[end], "a day's last update");
    const endOfDay = offset + (dayOf(at) + 1) * DAY - 1;
    const { volume } = judgeHealth(known, isRecomputed, Math.min(now, endOfDay));
    const isVolumeOfDay = volume !== undefined && volume.dayStart <= at && at < volume.dayStart + DAY;
    const range = isVolumeOfDay ? volume : undefined;
    const first = known.findIndex((each) => dayOf(each.at) === dayOf(at));
    const added = known.slice(first).reduce((sum, each) => sum + each.added, 0);
    return {
      at,
      rows: range?.rows ?? (isJudgedBySize ? total : added),
      expected_min: range?.min ?? null,
      expected_max: range?.max ?? null,
      ...waitOfDay(known, first),
      is_overdue: false,
    };
  });
  const wait = judgeWait(arrivals, now);
  if (wait.is_late) days.push({ at: now, rows: 0, expected_min: null, expected_max: null, ...wait, is_overdue: true });
  return days;
}

/**
 * The wait to show for a day: a late one, or else that for its first update. The day's updates start at the index
 * `first`.
 */
function waitOfDay(arrivals: readonly Arrival[], first: number): Wait {
  const timeOf = (index: number) => required(arrivals[index], 'an update').at;
  const waitFor = (index: number) => judgeWait(arrivals.slice(0, index), timeOf(index));
  const gapBefore = (index: number) => timeOf(index) - timeOf(index - 1);
  const later = [...arrivals.keys()].slice(first + 1);
  const longest = later.sort((a, b) => gapBefore(b) - gapBefore(a)).slice(0, WAITS_JUDGED);
  const opening = waitFor(first);
  return [opening, ...longest.map(waitFor)].find(({ is_late }) => is_late) ?? opening;
}

/** Judges the wait from the last of the `earlier` updates until a time. */
function judgeWait(earlier: readonly Arrival[], until: number): Wait {
  const since = earlier.at(-1)?.at;
  const freshness = isLearning(earlier) ? undefined : judgeFreshness(earlier, until);
  const hoursTo = (time: number | undefined) =>
    since === undefined || time === undefined ? null : (time - since) / HOUR;
  return {
    hours: hoursTo(until),
    expected_hours: hoursTo(freshness?.next),
    late_after_hours: hoursTo(freshness?.lateAfter),
    is_late: freshness?.isLate ?? false,
  };
}
