import type { Database } from '@tidegate/database';
import type { EventType } from '@tidegate/events';

const RUNS_AT_ONCE = 200;

/** The other events are verdicts, passes and what people did, which are evidence. */
const PASSING_EVENTS: EventType[] = [
  'run_state_changed',
  'task_state_changed',
  'attempt_state_changed',
  'update_started',
  'update_succeeded',
];
const OLD_EVENTS = 'events WHERE at < $1 AND type = ANY ($2)';

/** A job's last run stays, and so does one that a waiver rests on, or that may have to be repaired to answer a rejection. */
const OLD_RUNS = `runs r WHERE created_at < $1 AND ended_at < $1
  AND position < (SELECT max(position) FROM runs WHERE job = r.job)
  AND NOT EXISTS (SELECT FROM waivers w JOIN attempts a ON a.id = w.attempt_id WHERE a.run_id = r.id)
  AND NOT EXISTS (SELECT FROM rejections WHERE run_id = r.id AND state = 'rejected')`;

/** Forgets how old runs went. What they wrote and judged is kept apart from them, and stays. */
export async function pruneHistory(database: Database, before: Date, isDryRun: boolean, signal: AbortSignal) {
  const count = async (from: string, ...values: unknown[]) =>
    (await database.one<{ count: number }>(`SELECT count(*) FROM ${from}`, [before, ...values])).count;
  const counts = { runs_removed: await count(OLD_RUNS), events_removed: await count(OLD_EVENTS, PASSING_EVENTS) };
  if (isDryRun) return counts;

  for (let left = counts.runs_removed; left > 0 && !signal.aborted; left -= RUNS_AT_ONCE) {
    await database.transaction(async (sql) => {
      const runs = await sql.rows<{ id: string }>(
        `SELECT id FROM ${OLD_RUNS} LIMIT ${RUNS_AT_ONCE} FOR UPDATE SKIP LOCKED`,
        [before],
      );
      const ids = [runs.map(({ id }) => id)];
      await sql.rows('DELETE FROM attempt_logs USING attempts a WHERE a.id = attempt_id AND a.run_id = ANY ($1)', ids);
      for (const table of ['read_pins', 'attempts', 'tasks'])
        await sql.rows(`DELETE FROM ${table} WHERE run_id = ANY ($1)`, ids);
      await sql.rows('DELETE FROM runs WHERE id = ANY ($1)', ids);
    });
  }
  for (let left = counts.events_removed; left > 0 && !signal.aborted; left -= 10_000)
    await database.rows(`DELETE FROM events WHERE id IN (SELECT id FROM ${OLD_EVENTS} LIMIT 10000)`, [
      before,
      PASSING_EVENTS,
    ]);
  await database.rows("DELETE FROM deliveries WHERE delivered_at < $1 OR (state = 'DISMISSED' AND queued_at < $1)", [
    before,
  ]);
  await database.rows('DELETE FROM missed_slots WHERE slot < $1', [before]);
  return counts;
}
