import { type ListedFile, type LoadedFile, originOf } from '@tidegate/connectors';
import { isAmong, type Row, type Sql } from '@tidegate/database';
import {
  FROM_CURRENT_VERSIONS,
  isInEffect,
  retractionsBetween,
  type TableVersion,
  wasRefreshedBy,
} from '@tidegate/lake';
import { LessThan } from 'typeorm';
import type { CheckpointEntity } from '../entities/checkpoint.entity.js';
import { PastCheckpointEntity } from '../entities/past-checkpoint.entity.js';
import { SourceFileEntity } from '../entities/source-file.entity.js';
import { type Checkpoint, cursorFilesOf, withReadMode } from '../planning/checkpoint.policy.js';
import type { FileContent } from '../rejections/rejection.js';
import type { UpdateContext } from '../updates/update.context.js';
import type { Origin } from '../writing/version.builder.js';

/** A file, under the key of the `read_files` call that found it. */
export type FromSource<File> = File & { source: string };

export async function readCheckpoints(sql: Sql, tables: readonly string[]): Promise<Map<string, Checkpoint>> {
  const rows = await sql.rows<Row<CheckpointEntity>>(
    `SELECT * FROM checkpoints WHERE table_name ${isAmong(tables, 1)}`,
    [tables],
  );
  return new Map(rows.map((row) => [row.table_name, row.checkpoint]));
}

/** Stores the checkpoint of a new version. A streaming table's last one is kept, for a rewind. */
export async function saveCheckpoint(sql: Sql, table: string, version: number, checkpoint: Checkpoint): Promise<void> {
  await sql.write(
    `WITH past AS (
       INSERT INTO past_checkpoints (table_name, version, checkpoint, replaced_at)
       SELECT table_name, $3, checkpoint, now() FROM checkpoints WHERE table_name = $1 AND $4)
     INSERT INTO checkpoints (table_name, checkpoint) VALUES ($1, $2) ON CONFLICT (table_name) DO UPDATE SET checkpoint = $2`,
    [table, JSON.stringify(checkpoint), version, checkpoint.kind === 'streaming_table'],
  );
}

/** The checkpoint that a streaming table had until this version, if it is still kept. */
export async function checkpointBefore(sql: Sql, table: string, version: number): Promise<Checkpoint | undefined> {
  return (await sql.repository(PastCheckpointEntity).findOneBy({ table_name: table, version }))?.checkpoint;
}

/** The files of hashes that a table's past checkpoints need. */
export async function pastCursorFiles(sql: Sql, table: string): Promise<string[]> {
  const rows = await sql.rows<Pick<PastCheckpointEntity, 'checkpoint'>>(
    `SELECT checkpoint FROM past_checkpoints WHERE table_name = $1 AND strpos(checkpoint::text, '"seen"') > 0`,
    [table],
  );
  return rows.flatMap(({ checkpoint }) => cursorFilesOf(checkpoint));
}

export async function deletePastCheckpoints(sql: Sql, before: Date): Promise<void> {
  await sql.repository(PastCheckpointEntity).delete({ replaced_at: LessThan(before) });
}

/** One time that a table loaded a file. */
export type Load = FromSource<LoadedFile> & LoadName & { retracted: boolean; isWhole: boolean };

/** What a load's origin is made of. */
export interface LoadName {
  /** The name that the table had then. */
  loadedAs: string;
  version: number;
  path: string;
}

/** Selects the field `loadedAs` of a row of `source_files`. */
export const LOADED_AS = 'coalesce(loaded_as, table_name) AS "loadedAs"';

export function originOfLoad({ loadedAs, version, path }: LoadName): Origin {
  return { origin: originOf(loadedAs, version, path), path };
}

/** The loads that are in effect in this version, and all of the table's loads that were ever retracted, oldest first. */
export async function loadsOf(sql: Sql, table: TableVersion): Promise<Load[]> {
  const { table_name, base_version, version, undone } = table;
  const loads = await sql.rows<Omit<Load, 'isWhole'>>(
    `SELECT source, path, size, modified_ms AS "modifiedMs", sha256, version, retracted, ${LOADED_AS} FROM source_files
     WHERE table_name = $1 AND (version BETWEEN $2 AND $3 OR retracted) ORDER BY version`,
    [table_name, base_version, version],
  );
  if (undone.length === 0) return loads.map(withReadMode);

  // The rows of a file that changed stay out after a rewind, so such a file is read as a new one.
  const swapped = new Set(
    (await retractionsBetween(sql, table_name, base_version, version)).map(({ origin }) => origin),
  );
  const isLoaded = (load: LoadName) =>
    isInEffect(table, load.version) && !(swapped.size > 0 && swapped.has(originOfLoad(load).origin));
  return loads.filter((load) => load.retracted || isLoaded(load)).map(withReadMode);
}

/** A file that a person took out of a table, and that the table has not loaded again. A load that a rewind has undone doesn't count. */
export type RetractedFile = LoadedFile & { table: string };

export function retractedFiles(sql: Sql): Promise<RetractedFile[]> {
  return sql.rows(
    `SELECT table_name AS "table", path, size, modified_ms AS "modifiedMs", sha256 FROM source_files s
     WHERE retracted AND NOT EXISTS (SELECT FROM source_files later WHERE later.sha256 = s.sha256
       AND later.table_name = s.table_name AND later.path = s.path AND later.version > s.version
       AND NOT later.retracted AND later.source NOT LIKE 'whole %'
       AND later.version IN (SELECT v.version ${FROM_CURRENT_VERSIONS} WHERE t.name = s.table_name))
     ORDER BY table_name, version, path`,
  );
}

export async function markRetracted(sql: Sql, table: string, loads: readonly Load[]): Promise<void> {
  for (const { version, path } of loads)
    await sql.repository(SourceFileEntity).update({ table_name: table, version, path }, { retracted: true });
}

export async function saveLoadedFiles(
  sql: Sql,
  table: string,
  version: number,
  files: readonly FromSource<LoadedFile>[],
): Promise<void> {
  if (files.length === 0) return;
  await sql.write(
    `INSERT INTO source_files (table_name, version, source, path, size, modified_ms, sha256)
     SELECT $1, $2, f.* FROM json_to_recordset($3) AS f(source text, path text, size bigint, "modifiedMs" float8, sha256 text)
     ON CONFLICT DO NOTHING`,
    [table, version, JSON.stringify(files)],
  );
}

/** Notes the new times of files that were only touched, so that they aren't hashed again every night. */
export async function saveTouchedFiles(sql: Sql, version: TableVersion, files: readonly ListedFile[]): Promise<void> {
  if (files.length === 0) return;
  await sql.write(
    `UPDATE source_files s SET modified_ms = f."modifiedMs" FROM json_to_recordset($3) AS f(path text, "modifiedMs" float8)
     WHERE s.table_name = $1 AND s.version >= $2 AND s.path = f.path AND NOT s.retracted`,
    [version.table_name, version.base_version, JSON.stringify(files)],
  );
}

/** Whether this repair of the run, or the run itself before any repair, has already refreshed the table. */
export async function wasRefreshedIn(
  sql: Sql,
  table: string,
  context: Pick<UpdateContext, 'attemptsOfRepair'>,
): Promise<boolean> {
  return wasRefreshedBy(sql, table, await context.attemptsOfRepair(sql));
}

/** The source files that a table loaded between two of its versions, with both ends included, by path. */
export function filesLoadedBetween(
  sql: Sql,
  table: string,
  first: number,
  last: number,
): Promise<Pick<SourceFileEntity, 'version' | 'path' | 'size' | 'sha256'>[]> {
  return sql.rows(
    `SELECT DISTINCT version, path, size, sha256 FROM source_files
     WHERE table_name = $1 AND version BETWEEN $2 AND $3 ORDER BY path`,
    [table, first, last],
  );
}

/** The files with these contents that a run other than these has loaded, into any table. */
export function filesLoadedByOtherRuns(
  sql: Sql,
  files: readonly FileContent[],
  runIds: readonly string[],
): Promise<FileContent[]> {
  return sql.rows(
    `SELECT DISTINCT path, sha256 FROM source_files JOIN table_versions USING (table_name, version) JOIN updates USING (attempt_id)
     WHERE sha256 = ANY ($1) AND run_id <> ALL ($2)`,
    [files.map(({ sha256 }) => sha256), runIds],
  );
}

/** Each time that one of these tables has ever loaded a file. */
export function everyLoadOf(sql: Sql, tables: readonly string[]): Promise<(LoadName & FileContent)[]> {
  return sql.rows(
    `SELECT DISTINCT ${LOADED_AS}, version, path, sha256 FROM source_files WHERE table_name = ANY ($1) ORDER BY path, version`,
    [tables],
  );
}

/** For each of these tables, the last version in which it loaded one of these paths, retracted loads aside. */
export function newestLoadsOfPaths(
  sql: Sql,
  tables: readonly string[],
  paths: readonly string[],
): Promise<Pick<SourceFileEntity, 'table_name' | 'version'>[]> {
  return sql.rows(
    `SELECT table_name, max(version) AS version FROM source_files
     WHERE table_name = ANY ($1) AND path = ANY ($2) AND NOT retracted GROUP BY table_name`,
    [tables, paths],
  );
}
