import { required } from '@tidegate/core';
import type { Sql } from '@tidegate/database';
import type { VersionKind } from './entities/table-version.entity.js';
import { appendEntry, beginLogAt, type DeltaEntryRow, entriesBetween } from './stores/delta-entry.store.js';
import { type LakeTable, lastEntryOf, saveLogsPassed } from './stores/lake-table.store.js';
import { lastVersionWithSameRows, versionsBetween, versionsNumbered } from './stores/version.store.js';

// These functions record the entries of a log that is numbered apart from its table's versions. Their caller has locked
// the table's row. `DeltaPublisher` then writes the entries to the lake.

/** What an entry shows. */
type Shown = Pick<DeltaEntryRow, 'version' | 'is_empty'>;

/**
 * Has a table's log show its version `passed`, or no rows if none has passed. A log that had every version so far begins
 * afresh, since some of its entries may show rows that a gate rejected.
 */
export async function logPassedVersion(
  sql: Sql,
  table: LakeTable,
  passed: number | undefined,
  now: Date,
): Promise<void> {
  const shown = await shownFor(sql, table, passed);
  if (!table.logs_passed) {
    await restartLog(sql, table, now, shown);
    await saveLogsPassed(sql, table.name, true);
  } else if (!shown.is_empty) {
    await moveLogOn(sql, table, shown.version, now);
  }
}

/** Has a log that showed only passed versions show the newest one, and from now on each that is committed. */
export async function logEveryVersion(sql: Sql, table: LakeTable, now: Date): Promise<void> {
  await moveLogOn(sql, table, table.version, now);
  await saveLogsPassed(sql, table.name, false);
}

/**
 * Adds an entry with which the log then begins. By default it shows what the last one does. Its number follows the last
 * one's, so a reader that has the earlier entries can go on.
 */
export async function restartLog(sql: Sql, table: LakeTable, now: Date, shown?: Shown): Promise<void> {
  const number = lastEntryOf(table);
  const stamp = { table_name: table.name, logged_at: now };
  // A log that had the versions' numbers so far has no records. The new entry is a change from its last, so that gets one.
  if (table.last_entry === null)
    await appendEntry(sql, { ...stamp, number, version: table.version, kind: 'append', is_empty: false });
  const [last] = await entriesBetween(sql, table.name, number, number);
  if (!last) return;
  const { version, is_empty } = shown ?? last;
  const kind = shown ? 'replace' : 'append';
  await appendEntry(sql, { ...stamp, number: number + 1, version, is_empty, kind });
  await beginLogAt(sql, table.name, number + 1);
}

/**
 * A compaction of a passed version has the same rows, so the log follows it at once. Its entry then tells readers that no
 * row has changed, which it couldn't if it were part of the next pass's.
 */
async function shownFor(sql: Sql, table: LakeTable, passed: number | undefined): Promise<Shown> {
  const nothing = { version: table.version, is_empty: true };
  if (passed === undefined) return nothing;
  const number = await lastVersionWithSameRows(sql, table.name, passed);
  const [version] = await versionsNumbered(sql, table.name, [number]);
  return required(version, 'a passed version').expired ? nothing : { version: number, is_empty: false };
}

/** Adds an entry that shows this version, unless the log has come that far. */
async function moveLogOn(sql: Sql, table: LakeTable, version: number, now: Date): Promise<void> {
  const number = lastEntryOf(table);
  const [last] = await entriesBetween(sql, table.name, number, number);
  const before = last && !last.is_empty ? last.version : undefined;
  if (before !== undefined && before >= version) return;
  const kind = before === undefined ? 'append' : await kindOfChange(sql, table.name, before, version);
  await appendEntry(sql, {
    table_name: table.name,
    number: number + 1,
    version,
    kind,
    is_empty: false,
    logged_at: now,
  });
}

/** What the versions after `from`, up to and with `to`, do together. */
async function kindOfChange(sql: Sql, table: string, from: number, to: number): Promise<VersionKind> {
  const kinds = new Set((await versionsBetween(sql, table, from + 1, to)).map(({ kind }) => kind));
  if (kinds.has('replace')) return 'replace';
  const [only, ...others] = kinds;
  return only !== undefined && others.length === 0 ? only : 'merge';
}
