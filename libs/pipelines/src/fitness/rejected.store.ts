import type { Row, Sql } from '@tidegate/database';
import { isInEffect, type RemovingVersion, versionsThatRemoveRows } from '@tidegate/lake';
import { MoreThan } from 'typeorm';
import type { RejectedFileEntity } from '../entities/rejected-file.entity.js';
import { RejectedVersionEntity } from '../entities/rejected-version.entity.js';
import { withReadMode } from '../planning/checkpoint.policy.js';
import type { FileContent } from '../rejections/rejection.js';
import { LOADED_AS, type LoadName, originOfLoad } from '../stores/checkpoint.store.js';
import type { TableState } from './lineage.js';

export type RejectedVersion = Row<RejectedVersionEntity>;
export type RejectedFile = Row<RejectedFileEntity>;

/** Lists rejected versions. One is `open` until its dataset passes again, and `answered` from then on. */
export function rejectedVersions(sql: Sql, which: 'open' | 'answered'): Promise<RejectedVersion[]> {
  return sql.rows(
    `SELECT * FROM rejected_versions WHERE (passed_version IS NULL) = $1 ORDER BY table_name, version, dataset`,
    [which === 'open'],
  );
}

/** Whether a gate has rejected any version of the table after this one. */
export function isRejectedAfter(sql: Sql, table: string, version: number): Promise<boolean> {
  return sql.repository(RejectedVersionEntity).existsBy({ table_name: table, version: MoreThan(version) });
}

export function rejectedFiles(sql: Sql): Promise<RejectedFile[]> {
  return sql.rows('SELECT * FROM rejected_files ORDER BY path, dataset');
}

/** Notes a version as rejected, with the files that it has gained since `passed`, the last version that wasn't. */
export async function saveRejectedVersion(
  sql: Sql,
  dataset: string,
  { table_name, version, base_version }: TableState,
  passed: number | undefined,
): Promise<void> {
  await sql.write(
    `INSERT INTO rejected_versions (dataset, table_name, version, after_version) VALUES ($1, $2, $3, $4)
     ON CONFLICT DO NOTHING`,
    [dataset, table_name, version, passed ?? version - 1],
  );
  await sql.write(
    `INSERT INTO rejected_files (dataset, path, sha256)
     SELECT $1, path, sha256 FROM source_files s
     WHERE table_name = $2 AND version > $3 AND version BETWEEN $4 AND $5 AND NOT retracted AND NOT EXISTS (
       SELECT FROM source_files old WHERE old.sha256 = s.sha256 AND old.table_name = $2 AND old.path = s.path AND old.version <= $3)
     ON CONFLICT DO NOTHING`,
    [dataset, table_name, passed ?? -1, base_version, version],
  );
}

/** Notes as rejected the files that a failed batch read itself, except for those that the dataset has committed before. */
export async function saveRejectedFiles(sql: Sql, dataset: string, files: readonly FileContent[]): Promise<void> {
  if (files.length === 0) return;
  await sql.write(
    `INSERT INTO rejected_files (dataset, path, sha256)
     SELECT $1, path, sha256 FROM json_to_recordset($2) AS f(path text, sha256 text) WHERE NOT EXISTS (
       SELECT FROM source_files old WHERE old.sha256 = f.sha256 AND old.table_name = $1 AND old.path = f.path)
     ON CONFLICT DO NOTHING`,
    [dataset, JSON.stringify(files)],
  );
}

const keyOf = ({ dataset, table_name, version }: RejectedVersion) => ({ dataset, table_name, version });

/** Notes the version of the table that the dataset passed in place of the rejected one. */
export async function answerRejectedVersion(sql: Sql, rejected: RejectedVersion, passed: number): Promise<void> {
  await sql.repository(RejectedVersionEntity).update(keyOf(rejected), { passed_version: passed });
}

export async function forgetRejectedVersion(sql: Sql, rejected: RejectedVersion): Promise<void> {
  await sql.repository(RejectedVersionEntity).delete(keyOf(rejected));
}

export async function forgetRejectedFiles(sql: Sql, files: readonly RejectedFile[]): Promise<void> {
  if (files.length === 0) return;
  await sql.write(
    `DELETE FROM rejected_files r USING json_to_recordset($1) AS f(dataset text, path text, sha256 text)
     WHERE (r.dataset, r.path, r.sha256) = (f.dataset, f.path, f.sha256)`,
    [JSON.stringify(files)],
  );
}

/**
 * The versions of a table from `from` up to `until`, which is not included. `until` is Infinity where they have no end
 * yet.
 */
export interface Span {
  table: string;
  from: number;
  until: number;
}

export const isWithin = ({ from, until }: Span, version: number) => from <= version && version < until;

/** The versions of a table that have the rows of one load of a file. */
export interface LoadSpan extends Span, FileContent {
  source: string;
  /** Whether the file is read in every batch, and not once by a stream. */
  isWhole: boolean;
  origin: string;
}

/** Finds every load of these files' contents, by any table, each with the versions that have its rows. */
export async function spansOfLoads(sql: Sql, files: readonly FileContent[]): Promise<LoadSpan[]> {
  if (files.length === 0) return [];
  const loads = await sql.rows<Pick<LoadSpan, 'table' | 'source' | 'sha256'> & LoadName>(
    `SELECT table_name AS "table", version, source, path, sha256, ${LOADED_AS} FROM source_files
     WHERE sha256 = ANY ($1) ORDER BY version`,
    [[...new Set(files.map(({ sha256 }) => sha256))]],
  );
  const removalsByTable = new Map<string, RemovingVersion[]>();
  const spans: LoadSpan[] = [];
  for (const load of loads) {
    // Loads come oldest first, so the removals after a table's first load serve for its later ones too.
    const removals = removalsByTable.get(load.table) ?? (await versionsThatRemoveRows(sql, load.table, load.version));
    removalsByTable.set(load.table, removals);

    const { origin } = originOfLoad(load);
    for (const versions of versionsWithLoad(load.version, origin, removals))
      spans.push({ ...withReadMode(load), origin, ...versions });
  }
  return spans;
}

/** The versions that have a load's rows. A rewind can take them out, and another can bring them back. */
function versionsWithLoad(
  loadedIn: number,
  origin: string,
  removals: readonly RemovingVersion[],
): Omit<Span, 'table'>[] {
  let current = { from: loadedIn, until: Infinity };
  const spans = [current];
  for (const removal of removals.filter(({ version }) => version > loadedIn)) {
    const isRetracted = removal.retracted.some((each) => each.origin === origin);
    if (isRetracted || !isInEffect(removal, loadedIn)) current.until = Math.min(current.until, removal.version);
    else if (current.until < Infinity) spans.push((current = { from: removal.version, until: Infinity }));
    if (isRetracted) break;
  }
  return spans;
}
