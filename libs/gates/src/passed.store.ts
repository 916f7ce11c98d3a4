import type { Rename } from '@tidegate/core';
import { renameIn, type Row, type Sql } from '@tidegate/database';
import { IsNull, LessThanOrEqual } from 'typeorm';
import { PassedVersionEntity } from './entities/passed-version.entity.js';

export type PassedVersion = Row<PassedVersionEntity>;

/** By table, its last passed version that is fit to be read. A table that has none is not there. */
export function lastPassedVersions(sql: Sql, tables: readonly string[]): Promise<Map<string, PassedVersion>> {
  return newestOfEach(sql, tables, 'unfit IS NULL');
}

/** By table, the last version on which its gates agreed, whether or not it is fit. */
export function lastAgreedVersions(sql: Sql, tables: readonly string[]): Promise<Map<string, PassedVersion>> {
  return newestOfEach(sql, tables, 'true');
}

async function newestOfEach(
  sql: Sql,
  tables: readonly string[],
  condition: string,
): Promise<Map<string, PassedVersion>> {
  if (tables.length === 0) return new Map();
  const rows = await sql.rows<PassedVersion>(
    `SELECT p.* FROM unnest($1::text[]) AS wanted,
       LATERAL (SELECT * FROM passed_versions WHERE table_name = wanted AND ${condition} ORDER BY version DESC LIMIT 1) p`,
    [tables],
  );
  return new Map(rows.map((row) => [row.table_name, row]));
}

/** The passed version with this number, or the one that was the last at this moment. It is never one after `latest`. */
export function passedVersionAsOf(
  sql: Sql,
  latest: PassedVersion,
  wanted: number | Date,
): Promise<PassedVersion | null> {
  const fit = { table_name: latest.table_name, unfit: IsNull() };
  const versions = sql.repository(PassedVersionEntity);
  if (wanted instanceof Date) {
    const where = { ...fit, version: LessThanOrEqual(latest.version), passed_at: LessThanOrEqual(wanted) };
    return versions.findOne({ where, order: { version: 'DESC' } });
  }
  if (wanted < 0 || wanted > latest.version) return Promise.resolve(null);
  return versions.findOneBy({ ...fit, version: wanted });
}

/** Records that the gates agree on a version. One that was fit stays so, and keeps its time and, unless it is fit again, its passes. */
export function savePassedVersion(sql: Sql, passed: PassedVersion): Promise<void> {
  return sql.write(
    `INSERT INTO passed_versions AS p (table_name, version, passes, passed_at, unfit) VALUES ($1, $2, $3, $4, $5)
     ON CONFLICT (table_name, version) DO UPDATE
       SET passes = $3, unfit = $5, passed_at = CASE WHEN p.unfit IS NULL THEN p.passed_at ELSE $4 END
       WHERE p.unfit IS NOT NULL OR $5::text IS NULL`,
    [passed.table_name, passed.version, JSON.stringify(passed.passes), passed.passed_at, passed.unfit],
  );
}

export function renameInPassedVersions(sql: Sql, rename: Rename): Promise<void> {
  return renameIn(sql, rename, { table: 'passed_versions', owner: 'table_name' });
}
