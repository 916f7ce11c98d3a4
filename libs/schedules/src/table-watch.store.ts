import type { Rename } from '@tidegate/core';
import { renameIn, type Row, type Sql } from '@tidegate/database';
import { TableWatchEntity } from './entities/table-watch.entity.js';

export type TableWatch = Row<TableWatchEntity>;

type WatchKey = Pick<TableWatch, 'job' | 'table_name'>;

export function loadWatches(sql: Sql, job?: string): Promise<TableWatch[]> {
  return sql.repository(TableWatchEntity).findBy(job === undefined ? {} : { job });
}

export async function addWatch(sql: Sql, key: WatchKey, version: number): Promise<void> {
  await sql.repository(TableWatchEntity).insert({ ...key, version });
}

export async function removeWatch(sql: Sql, { job, table_name }: WatchKey): Promise<void> {
  await sql.repository(TableWatchEntity).delete({ job, table_name });
}

/** Takes a table's changes up to a version. Of any number of callers, one wins. `firedAt` is given where they start a run. */
export function takeChanges(
  sql: Sql,
  { job, table_name, version }: TableWatch,
  upTo: number,
  firedAt?: Date,
): Promise<boolean> {
  return sql.won(
    `UPDATE table_watches SET version = $4, fired_at = coalesce($5, fired_at)
     WHERE job = $1 AND table_name = $2 AND version = $3 RETURNING job`,
    [job, table_name, version, upTo, firedAt],
  );
}

export function renameInWatches(sql: Sql, rename: Rename): Promise<void> {
  return renameIn(sql, rename, { table: 'table_watches', owner: 'table_name' });
}
