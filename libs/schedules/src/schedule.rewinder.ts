import { isFarAhead, TidegateError } from '@tidegate/core';
import type { Sql } from '@tidegate/database';
import { type Actor, audit } from '@tidegate/events';
import { loadSchedules, type ScheduleRow } from './schedule.store.js';

const REWIND_ACTION = 'schedule.rewind';

/** Whether the schedule has dealt with slots that, by this clock, are still to come. */
export function isAhead({ handled_until }: ScheduleRow, now: Date): boolean {
  return handled_until !== null && isFarAhead(handled_until, now);
}

/**
 * For a schedule that is ahead, tells which clock was wrong. If its next slot has already had a run on time, that time
 * was really lived through, and it is this clock that is behind. A clock that leaps ahead skips that slot, or runs it
 * far from its time.
 */
export function isClockBehind(sql: Sql, job: string, now: Date): Promise<boolean> {
  return sql.won(
    `SELECT FROM (
       SELECT scheduled_for AS slot, abs(extract(epoch FROM created_at - scheduled_for)) < 600 AS was_on_time
       FROM runs WHERE job = $1 AND scheduled_for > $2
       UNION ALL SELECT slot, false FROM missed_slots WHERE job = $1 AND slot > $2
       ORDER BY slot LIMIT 1) next
     WHERE was_on_time`,
    [job, now],
  );
}

/**
 * Has a schedule go on from `now`, and forgets what it had decided of later slots, so that each runs when it really comes.
 * Runs that were made for them stay, without a slot. The caller must hold the schedule's row.
 */
export async function rewindSchedule(sql: Sql, row: ScheduleRow, now: Date, actor: Actor): Promise<ScheduleRow> {
  const { job } = row;
  for (const table of ['missed_slots', 'deadlines', 'missed_deadlines'])
    await sql.write(`DELETE FROM ${table} WHERE job = $1 AND slot > $2`, [job, now]);
  await sql.write(
    `UPDATE runs SET scheduled_for = NULL, repair_until = CASE WHEN repair_until IS NOT NULL THEN $2::timestamptz END,
       note = coalesce(note, 'It was started while the clock was ahead, for a slot that had not come.')
     WHERE job = $1 AND scheduled_for > $2`,
    [job, now],
  );
  await audit(sql, actor, REWIND_ACTION, job, { from: row.handled_until, to: now });
  return sql.one(
    `UPDATE schedules SET handled_until = $2, next_slot = $2,
       paused_at = CASE WHEN paused_at > $2 THEN $2 ELSE paused_at END,
       resumed_at = CASE WHEN resumed_at > $2 THEN $2 ELSE resumed_at END
     WHERE job = $1 RETURNING *`,
    [job, now],
  );
}

const positionOf = ({ job, handled_until }: ScheduleRow) =>
  `The schedule of ${job} had come to ${handled_until?.toISOString() ?? ''}, which is in the future.`;

export function rewindNotice(row: ScheduleRow): TidegateError {
  const message = `${positionOf(row)} A clock must have been ahead, so the schedule goes on from now. Check NTP.`;
  return new TidegateError('clock_leapt', message);
}

export function clockBehindNotice(row: ScheduleRow): TidegateError {
  const fix = `Set the clock with NTP or, if it is right, go on from now with: tidegate resume ${row.job}`;
  return new TidegateError('clock_leapt', `${positionOf(row)} No run starts before then. ${fix}`);
}

/** For `doctor`: the schedules that are ahead of the clock, and those that were rewound in the last week. */
export async function examineSchedules(sql: Sql, now: Date): Promise<['ok' | 'warning' | 'failed', string]> {
  const rows = [...(await loadSchedules(sql)).values()];
  const ahead = rows.find((row) => row.calendar && isAhead(row, now));
  if (ahead) return ['failed', clockBehindNotice(ahead).message];

  const rewind = await sql.maybe<{ job: string; position: string }>(
    `SELECT subject AS job, details ->> 'from' AS position FROM audit_log
     WHERE action = $1 AND at > now() - interval '7 days' ORDER BY id DESC LIMIT 1`,
    [REWIND_ACTION],
  );
  if (!rewind) return ['ok', 'None is ahead of the clock.'];
  return [
    'warning',
    `In the last week, a clock leapt ahead and took the schedule of ${rewind.job} to ${rewind.position}. ` +
      'The schedule was put back. Check NTP, and the runs that started meanwhile.',
  ];
}
