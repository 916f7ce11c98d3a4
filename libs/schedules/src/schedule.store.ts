import type { Sql } from '@tidegate/database';
import type { Calendar } from '@tidegate/definitions';

export interface ScheduleRow {
  job: string;
  paused: boolean;
  paused_at: Date | null;
  resumed_at: Date | null;
  /** The calendar that the two times go by. After a deploy it differs from the job's, until the scheduler's next pass. */
  calendar: Calendar | null;
  handled_until: Date | null;
  next_slot: Date | null;
}

/** Whoever holds the row decides on the job's slots, so each is decided once. */
export function lockSchedule(sql: Sql, job: string): Promise<ScheduleRow> {
  return sql.one('INSERT INTO schedules (job) VALUES ($1) ON CONFLICT (job) DO UPDATE SET job = $1 RETURNING *', [job]);
}

export async function loadSchedules(sql: Sql): Promise<Map<string, ScheduleRow>> {
  return new Map((await sql.rows<ScheduleRow>('SELECT * FROM schedules')).map((row) => [row.job, row]));
}

export async function saveProgress(
  sql: Sql,
  job: string,
  calendar: Calendar | undefined,
  handledUntil: Date | null,
  next: Date | null,
): Promise<void> {
  await sql.rows('UPDATE schedules SET calendar = $2, handled_until = $3, next_slot = $4 WHERE job = $1', [
    job,
    calendar && JSON.stringify(calendar),
    handledUntil,
    next,
  ]);
}

export const sameCalendar = (a: Calendar | null | undefined, b: Calendar | undefined) =>
  a?.cron === b?.cron && a?.timezone === b?.timezone;
