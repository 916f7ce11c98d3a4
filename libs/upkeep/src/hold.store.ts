import { type Rename, shortName, TidegateError } from '@tidegate/core';
import { type Database, renameIn, type Sql } from '@tidegate/database';
import { type Actor, audit } from '@tidegate/events';
import { expiryOfVersions } from '@tidegate/lake';
import { HoldEntity } from './entities/hold.entity.js';

export interface VersionName {
  table: string;
  version: number;
}

export interface AuditHold extends VersionName {
  id: number;
  /** The version itself, and all that went into it. Those that had expired before the hold are past keeping. */
  keeps: (VersionName & { expired: boolean })[];
  by: string;
  reason: string;
  created_at: Date;
}

const FIELDS = 'id, table_name AS "table", version, keeps, held_by AS by, reason, created_at';

/** A hold and an expiry take turns. */
export const lockRetention = (sql: Sql) => sql.lock('retention');

export async function listHolds(sql: Sql): Promise<AuditHold[]> {
  const holds = await sql.repository(HoldEntity).find({ order: { id: 'ASC' } });
  return holds.map(({ table_name, held_by, ...hold }) => ({ ...hold, table: table_name, by: held_by }));
}

export async function heldVersions(sql: Sql, table: string): Promise<number[]> {
  return (await listHolds(sql)).flatMap(({ keeps }) =>
    keeps.flatMap((kept) => (kept.table === table ? kept.version : [])),
  );
}

export function addHold(
  database: Database,
  { table, version }: VersionName,
  inputs: readonly VersionName[],
  actor: Actor,
): Promise<AuditHold> {
  if (!actor.reason?.trim())
    throw new TidegateError('invalid_request', 'A hold needs a reason, which goes on record. Add one.');
  return database.transaction(async (sql) => {
    await lockRetention(sql);
    const keeps = await expiryOfVersions(sql, [{ table, version }, ...inputs]);
    if (keeps.some((each) => each.table === table && each.version === version && each.expired))
      throw new TidegateError(
        'version_expired',
        `The rows of version ${version} of ${shortName(table)} have been removed already. Its evidence stays.`,
      );
    const hold = await sql.one<AuditHold>(
      `INSERT INTO holds (table_name, version, keeps, held_by, reason) VALUES ($1, $2, $3, $4, $5) RETURNING ${FIELDS}`,
      [table, version, JSON.stringify(keeps), actor.name, actor.reason],
    );
    await audit(sql, actor, 'table.hold', table, { hold: hold.id, version });
    return hold;
  });
}

export function releaseHold(database: Database, id: number, actor: Actor): Promise<AuditHold> {
  return database.transaction(async (sql) => {
    const hold = await sql.maybe<AuditHold>(`DELETE FROM holds WHERE id = $1::bigint RETURNING ${FIELDS}`, [id]);
    if (!hold) throw new TidegateError('hold_not_found', `There is no hold ${id}. List them with: tidegate hold`);
    await audit(sql, actor, 'table.release', hold.table, { hold: id, version: hold.version });
    return hold;
  });
}

export function renameInHolds(sql: Sql, rename: Rename): Promise<void> {
  return renameIn(sql, rename, { table: 'holds', names: ['table_name'], documents: ['keeps'] });
}
