import type { MetricSample, Row, Sql } from '@tidegate/database';
import { LineageEntryEntity, type LineageFact } from './entities/lineage-entry.entity.js';

export type LineageEntry = Row<LineageEntryEntity>;

/** Puts a fact in the outbox. Call it in the transaction that makes the change, and only where lineage is sent. */
export function queueLineage(sql: Sql, fact: LineageFact): Promise<void> {
  return sql.write('INSERT INTO lineage_outbox (fact) VALUES ($1)', [JSON.stringify(fact)]);
}

/**
 * Claims the oldest entry for so many seconds, if it is due, and counts the try. No later entry is claimed meanwhile, so
 * events arrive in order, however many senders there are.
 */
export function claimOldestLineage(sql: Sql, seconds: number): Promise<LineageEntry | undefined> {
  // No wait is set for as long as an hour, so such a time is from a clock that was ahead.
  return sql.maybe(
    `UPDATE lineage_outbox SET tries = tries + 1, next_try_at = now() + make_interval(secs => $1)
     WHERE position = (SELECT min(position) FROM lineage_outbox)
       AND (next_try_at <= now() OR next_try_at > now() + interval '1 hour') RETURNING *`,
    [seconds],
  );
}

export async function removeLineage(sql: Sql, { position }: LineageEntry): Promise<void> {
  await sql.repository(LineageEntryEntity).delete({ position });
}

/** Makes an entry due in so many seconds. */
export function postponeLineage(sql: Sql, { position }: LineageEntry, seconds: number): Promise<void> {
  return sql.write('UPDATE lineage_outbox SET next_try_at = now() + make_interval(secs => $2) WHERE position = $1', [
    position,
    seconds,
  ]);
}

/** Gives up on what happened more than so many days ago, and returns how many entries those were. */
export async function deleteOldLineage(sql: Sql, days: number): Promise<number> {
  const { rowCount } = await sql.execute(
    'DELETE FROM lineage_outbox WHERE happened_at < now() - make_interval(days => $1)',
    [days],
  );
  return rowCount ?? 0;
}

export function samplePendingLineage(sql: Sql): Promise<MetricSample[]> {
  return sql.rows('SELECT count(*) AS value FROM lineage_outbox');
}
