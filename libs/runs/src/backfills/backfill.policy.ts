import { counted, MAX_BACKFILL_DATES, TidegateError } from '@tidegate/core';
import {
  type Calendar,
  type Dataset,
  dateIn,
  type Definitions,
  type Job,
  nextSlot,
  tablesRead,
  takesSnapshots,
} from '@tidegate/definitions';
import { canFail, RUN_DATE } from '@tidegate/sql';

const DAY_MS = 86_400_000;

/** No zone's day starts further from UTC's than this. */
const ZONE_SLACK_MS = 15 * 3_600_000;

/** Throws for a date that is over a year ahead, which is a slip of the pen. */
export function refuseFarDate(job: Pick<Job, 'name' | 'timezone'>, date: string, now: Date): void {
  const today = dateIn(job.timezone, now);
  if (Date.parse(date) - Date.parse(today) <= 366 * DAY_MS) return;
  throw new TidegateError(
    'invalid_request',
    `${date} is over a year ahead: for ${job.name}, today is ${today}. Check the year.`,
  );
}

/** The dates of a backfill, oldest first: those on which the job's schedule has a slot or, without one, each day. */
export function datesOfBackfill(
  job: Pick<Job, 'name' | 'schedule' | 'timezone'>,
  { from, to }: { from: string; to: string },
  now: Date,
): string[] {
  const refusal = (message: string) => new TidegateError('invalid_request', message);

  if (from > to) throw refusal(`The range is backwards: ${from} is after ${to}. Swap them.`);
  refuseFarDate(job, to, now);
  const days = (Date.parse(to) - Date.parse(from)) / DAY_MS + 1;
  if (days > MAX_BACKFILL_DATES)
    throw refusal(
      `From ${from} to ${to} is ${counted(days, 'day')}, and a backfill covers at most ${counted(MAX_BACKFILL_DATES, 'day')}. Check the years, or split it.`,
    );

  const all = Array.from({ length: days }, (_, index) =>
    new Date(Date.parse(from) + index * DAY_MS).toISOString().slice(0, 10),
  );
  const { schedule } = job;
  const dates = schedule ? all.filter((date) => hasSlotOn(schedule.calendar, date)) : all;
  if (dates.length > 0) return dates;
  throw refusal(
    `The schedule of ${job.name} has no slot from ${from} to ${to}. To run another date: tidegate run ${job.name} --date ${from}`,
  );
}

/** Whether a calendar has a slot on a date of its own time zone. */
function hasSlotOn(calendar: Calendar, date: string): boolean {
  // A binary search for the last millisecond of the day before, so that a schedule of every minute costs no more than others.
  let before = Date.parse(date) - ZONE_SLACK_MS;
  let within = Date.parse(date) + ZONE_SLACK_MS;
  while (within - before > 1) {
    const middle = Math.floor((before + within) / 2);
    if (dateIn(calendar.timezone, new Date(middle)) < date) before = middle;
    else within = middle;
  }
  return dateIn(calendar.timezone, nextSlot(calendar, new Date(before))) === date;
}

/**
 * The materialized views and the tables of snapshots, in these pipelines, whose rows depend on `:run_date`, and so show the date of the last run.
 * Validation tables don't count: to judge each date in turn is what they are for.
 */
export function viewsOfOneDate(
  { pipelines, datasets }: Pick<Definitions, 'pipelines' | 'datasets'>,
  names: readonly string[],
): Dataset[] {
  const isRead = (table: string) =>
    [...datasets.values()].some((reader) => tablesRead(reader).includes(table)) ||
    [...pipelines.values()].some(({ inputs }) => inputs.has(table));
  // Behind a gate, and before none, a view with rules is a report that checks itself, and no validation table.
  const isFinalReader = (name: string) =>
    pipelines.get(name)?.behind.size !== 0 && ![...pipelines.values()].some(({ behind }) => behind.has(name));
  const isValidation = ({ table, pipeline, expectations }: Dataset) =>
    expectations.some(canFail) && !isRead(table) && !isFinalReader(pipeline);
  const showsDate = ({ query }: Dataset) =>
    query.flows.some(({ parameters }) => parameters.some(({ name }) => name === RUN_DATE));
  const own = [...datasets.values()].filter(({ pipeline }) => names.includes(pipeline));
  const isReplaced = (dataset: Dataset) =>
    dataset.kind === 'materialized_view' ? !isValidation(dataset) : takesSnapshots(dataset);
  return own.filter((dataset) => showsDate(dataset) && isReplaced(dataset));
}
