import type { Rename } from '@tidegate/core';
import { renameIn, type Row, type Sql } from '@tidegate/database';
import { RetiredNameEntity } from '../entities/retired-name.entity.js';

export type RetiredName = Row<RetiredNameEntity>;

/** Gives a table another name in the catalog, and retires the old one. Its Delta log is then written afresh, in its new folder. */
export async function renameLakeTable(sql: Sql, rename: Rename, revision: number): Promise<void> {
  const { from, to } = rename;
  await sql.write('UPDATE lake_tables SET name = $2, published_version = -1, checkpoint_version = 0 WHERE name = $1', [
    from,
    to,
  ]);
  await sql.write('UPDATE table_files SET modified_ms = NULL WHERE table_name = $1', [to]);
  await renameIn(sql, rename, { table: 'table_versions', documents: ['built_from'] });
  await sql.repository(RetiredNameEntity).upsert({ name: from, revision, has_folder: true, is_copy: false }, ['name']);
}

/** Notes that a table's files are being copied to this name's folder, so that they are removed if the rename never comes. */
export function noteRenameCopy(sql: Sql, name: string): Promise<void> {
  return sql.write(
    `INSERT INTO retired_names (name, revision, has_folder, is_copy) VALUES ($1, 0, true, true)
     ON CONFLICT (name) DO UPDATE SET has_folder = true, is_copy = true`,
    [name],
  );
}

/** Marks a table as dropped, with all its versions expired and all its files let go of. */
export async function markDropped(sql: Sql, table: string): Promise<void> {
  await sql.write('UPDATE lake_tables SET dropped = true WHERE name = $1', [table]);
  await sql.write('UPDATE table_versions SET expired = true WHERE table_name = $1', [table]);
  await sql.write(
    `UPDATE table_files SET deleted = true, damage = NULL, ranges = '{}',
       removed_in = coalesce(removed_in, (SELECT version + 1 FROM lake_tables WHERE name = $1)) WHERE table_name = $1`,
    [table],
  );
}

export function findRetiredName(sql: Sql, name: string): Promise<RetiredName | undefined> {
  return sql.maybe('SELECT * FROM retired_names WHERE name = $1', [name]);
}

/** Every name that a table has given up, or that a rename has begun to take. */
export async function retiredNames(sql: Sql): Promise<string[]> {
  return (await sql.repository(RetiredNameEntity).find()).map(({ name }) => name);
}

/** Has a retired name's folder removed once more, unless a new table has the name. */
export function noteLeftFolder(sql: Sql, name: string): Promise<void> {
  return sql.write(
    `UPDATE retired_names SET has_folder = true, is_copy = false
     WHERE name = $1 AND NOT has_folder AND NOT EXISTS (SELECT FROM lake_tables WHERE name = $1)`,
    [name],
  );
}

/** The retired names whose folders may still be in the lake. */
export async function namesWithLeftFolders(sql: Sql): Promise<string[]> {
  return (await sql.repository(RetiredNameEntity).findBy({ has_folder: true })).map(({ name }) => name);
}

/** Says whether the folder was still to be removed. The name's row stays locked until the transaction ends. */
export function takeLeftFolder(sql: Sql, name: string): Promise<boolean> {
  return sql.won('UPDATE retired_names SET has_folder = false WHERE name = $1 AND has_folder RETURNING name', [name]);
}
