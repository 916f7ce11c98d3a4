import type { Sql } from './sql.js';

/** About 600 small runs write this much to the write-ahead log. */
const LOG_BYTES_BETWEEN_ROUNDS = 32 * 2 ** 20;

/** Whether so much has been written since the last checkpoint that maintenance shouldn't wait for the hourly upkeep. */
export function isMaintenanceDue(sql: Sql): Promise<boolean> {
  return sql.won('SELECT FROM pg_control_checkpoint() WHERE pg_current_wal_insert_lsn() - redo_lsn > $1', [
    LOG_BYTES_BETWEEN_ROUNDS,
  ]);
}

/**
 * PGlite has no background processes, so nothing else frees the room of deleted rows, or recycles the write-ahead log.
 * The process stands still while PGlite works, so each table gets a statement of its own, and requests get in between.
 */
export async function maintainEmbedded(sql: Sql, command: 'VACUUM' | 'VACUUM (ANALYZE)'): Promise<void> {
  const tables = await sql.rows<{ name: string }>(
    "SELECT oid::regclass::text AS name FROM pg_class WHERE relkind = 'r' AND relpersistence = 'p'",
  );
  for (const { name } of tables) await sql.rows(`${command} ${name}`);
  await sql.rows('CHECKPOINT');
}
