import type { Sql } from './sql.js';

/**
 * PGlite has no background processes, so nothing else frees the room of deleted rows, or recycles the write-ahead log.
 * The process stands still while PGlite works, so each table gets a statement of its own, and requests get in between.
 */
export async function maintainEmbedded(sql: Sql): Promise<void> {
  const tables = await sql.rows<{ name: string }>(
    "SELECT oid::regclass::text AS name FROM pg_class WHERE relkind = 'r' AND relpersistence = 'p'",
  );
  for (const { name } of tables) await sql.rows(`VACUUM (ANALYZE) ${name}`);
  await sql.rows('CHECKPOINT');
}
