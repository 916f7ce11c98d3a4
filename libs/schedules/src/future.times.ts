import { CLOCK_LEAP_MS } from '@tidegate/core';
import type { Sql } from '@tidegate/database';

/** For times that a process's clock gave. `$1` is its time now, and `$2` the latest that drift can explain. */
const BY_PROCESS_CLOCK = [
  `UPDATE deliveries SET queued_at = least(queued_at, $1), next_try_at = $1, first_tried_at = NULL
   WHERE state = 'PENDING' AND (queued_at > $2 OR first_tried_at > $2 OR next_try_at > $2::timestamptz + interval '1 day')`,
  'UPDATE incidents SET alerted_at = $1 WHERE alerted_at > $2',
  'UPDATE notices SET alerted_at = $1 WHERE alerted_at > $2',
  'UPDATE file_watches SET pending_since = $1 WHERE pending_since > $2',
];

/** For times that the database's clock gave. `$1` is how many seconds drift can explain. */
const FAR_AHEAD = 'now() + make_interval(secs => $1)';
const BY_DATABASE_CLOCK = [
  `UPDATE attempts SET created_at = least(created_at, now()), not_before = now(), enqueued_at = '-infinity'
   WHERE state = 'QUEUED' AND (created_at > ${FAR_AHEAD} OR enqueued_at > greatest(not_before, ${FAR_AHEAD}))`,
  // A worker that is alive renews its lease well within the hour, to its usual length.
  `UPDATE attempts SET lease_expires_at = ${FAR_AHEAD}
   WHERE state = 'RUNNING' AND kind <> 'job' AND lease_expires_at > ${FAR_AHEAD} + interval '1 minute'`,
  `UPDATE attempts SET timeout_at = now() + (timeout_at - started_at), started_at = now()
   WHERE state = 'RUNNING' AND started_at > ${FAR_AHEAD}`,
  `UPDATE runs SET timeout_at = now() + (timeout_at - queued_at), queued_at = now()
   WHERE ended_at IS NULL AND queued_at > ${FAR_AHEAD}`,
  `UPDATE runs SET repair_until = now() WHERE alerts_held AND created_at > ${FAR_AHEAD} AND repair_until > created_at`,
  `UPDATE workers SET alive_until = now() WHERE alive_until > ${FAR_AHEAD}`,
];

/**
 * Brings back the times that something waits for, where they were stored while a clock was far ahead. Otherwise an alert,
 * a reminder, a retry or a new file would wait until that day really comes. Times that only record the past stay.
 */
export async function pullBackFutureTimes(sql: Sql, now: Date): Promise<void> {
  const latestPlausible = new Date(now.getTime() + CLOCK_LEAP_MS);
  for (const statement of BY_PROCESS_CLOCK) await sql.rows(statement, [now, latestPlausible]);
  for (const statement of BY_DATABASE_CLOCK) await sql.rows(statement, [CLOCK_LEAP_MS / 1000]);
}
