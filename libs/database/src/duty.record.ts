import type { Sql } from './sql.js';

export type Duty = 'scheduling' | 'upkeep';

/** Notes that a duty is being done, unless that was noted in the last `seconds`. Of several callers, one gets true. */
export function noteDuty(sql: Sql, duty: Duty, seconds: number): Promise<boolean> {
  // ON CONFLICT locks the row even where it changes nothing, and that is a write. NOT EXISTS spares most calls it.
  return sql.won(
    `INSERT INTO duties AS d SELECT $1::text, now()
     WHERE NOT EXISTS (SELECT FROM duties WHERE name = $1 AND done_at > now() - make_interval(secs => $2))
     ON CONFLICT (name) DO UPDATE SET done_at = now()
     WHERE d.done_at <= now() - make_interval(secs => $2) RETURNING name`,
    [duty, seconds],
  );
}

/** Undefined where it has never been done. */
export async function secondsSinceDuty(sql: Sql, duty: Duty): Promise<number | undefined> {
  const text = 'SELECT extract(epoch FROM now() - done_at)::float8 AS seconds FROM duties WHERE name = $1';
  return (await sql.maybe<{ seconds: number }>(text, [duty]))?.seconds;
}
