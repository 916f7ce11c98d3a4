import { type Rename, TidegateError } from '@tidegate/core';
import { type Page, type PageRequest, type Row, type Sql, toPage } from '@tidegate/database';
import { IsNull } from 'typeorm';
import { ErasureEntity } from '../entities/erasure.entity.js';

export type Erasure = Row<ErasureEntity>;
export type NewErasure = Omit<Erasure, 'id' | 'purged' | 'created_at' | 'done_at'>;

/** The erasures that were made in a table, whether they are open or done, oldest first. */
export function erasuresOf(sql: Sql, table: string): Promise<Erasure[]> {
  return sql.rows('SELECT * FROM erasures WHERE table_name = $1 ORDER BY id', [table]);
}

export function openErasures(sql: Sql): Promise<Erasure[]> {
  return sql.repository(ErasureEntity).find({ where: { done_at: IsNull() }, order: { id: 'ASC' } });
}

export async function findErasure(sql: Sql, id: number): Promise<Erasure> {
  const erasure = await sql.maybe<Erasure>('SELECT * FROM erasures WHERE id = $1::bigint', [id]);
  if (erasure) return erasure;
  throw new TidegateError('erasure_not_found', `There is no erasure ${id}. List them with: tidegate erasures`);
}

/** A page of erasures, newest first. With `table`, only those that were made in that table. */
export async function listErasures(sql: Sql, page: PageRequest, table?: string): Promise<Page<Erasure>> {
  const rows = await sql.rows<Erasure>(
    'SELECT * FROM erasures WHERE id < $1::bigint AND table_name = coalesce($3, table_name) ORDER BY id DESC LIMIT $2',
    [page.cursor ?? Number.MAX_SAFE_INTEGER, page.limit + 1, table ?? null],
  );
  return toPage(rows, page, ({ id }) => id);
}

/** Takes the number of an erasure that is yet to be inserted. */
export async function newErasureId(sql: Sql): Promise<number> {
  return (await sql.one<{ id: number }>("SELECT nextval(pg_get_serial_sequence('erasures', 'id')) AS id")).id;
}

export function insertErasure(sql: Sql, id: number, erasure: NewErasure): Promise<void> {
  const { table_name, column_name, key, hashes, version, clean_from, rows, quarantined, erased_by, reason } = erasure;
  return sql.write(
    `INSERT INTO erasures (id, table_name, column_name, key, hashes, version, clean_from, rows, quarantined, erased_by, reason)
     OVERRIDING SYSTEM VALUE VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)`,
    [id, table_name, column_name, key, hashes, version, clean_from, rows, quarantined, erased_by, reason],
  );
}

export function notePurged(sql: Sql, id: number, table: string, version: number): Promise<void> {
  return sql.write('UPDATE erasures SET purged = purged || $2::jsonb WHERE id = $1', [
    id,
    JSON.stringify({ [table]: version }),
  ]);
}

/** Returns false where the erasure was done already. */
export function finishErasure(sql: Sql, id: number): Promise<boolean> {
  return sql.won('UPDATE erasures SET done_at = now() WHERE id = $1 AND done_at IS NULL RETURNING id', [id]);
}

/** An erasure goes with its table to a new name. */
export async function renameInErasures(sql: Sql, { from, to }: Rename): Promise<void> {
  await sql.repository(ErasureEntity).update({ table_name: from }, { table_name: to });
  await sql.write(
    'UPDATE erasures SET purged = (purged - $1::text) || jsonb_build_object($2::text, purged -> $1::text) WHERE purged ? $1::text',
    [from, to],
  );
}
