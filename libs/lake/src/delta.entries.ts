import { required } from '@tidegate/core';
import type { Sql } from '@tidegate/database';
import { deltaEntry, type FileChange } from './delta.log.js';
import { type LoggedFile, loggedFilesOf, loggedFilesTouchedBetween } from './stores/catalog.store.js';
import { type DeltaEntryRow, entriesBetween } from './stores/delta-entry.store.js';
import type { LakeTable } from './stores/lake-table.store.js';
import { versionsBetween, versionsNumbered } from './stores/version.store.js';
import { isInVersion } from './table.file.js';
import type { TableVersion } from './table.version.js';

/** So many entries are made from one look at the catalog. */
const ENTRIES_AT_ONCE = 500;

export interface Entry {
  number: number;
  content: string;
}

/** What a table's Delta log must say in its entries from `first` to `last`. Those before the log begins are left out. */
export async function* entriesOf(sql: Sql, table: LakeTable, first: number, last: number): AsyncGenerator<Entry> {
  const read = table.last_entry === null ? entriesOfVersions : entriesOfRecords;
  for (let start = Math.max(first, table.first_entry); start <= last; start += ENTRIES_AT_ONCE)
    yield* read(sql, table, start, Math.min(start + ENTRIES_AT_ONCE - 1, last));
}

/**
 * The version that readers get from one entry of a table's log, with the data files that they get. Undefined where the
 * log has begun afresh since `table` was read, and the entry is forgotten.
 */
export async function contentOfEntry(
  sql: Sql,
  { name, last_entry }: LakeTable,
  number: number,
): Promise<{ version: TableVersion; files: LoggedFile[] } | undefined> {
  const entry =
    last_entry === null
      ? { version: number, is_empty: false }
      : (await entriesBetween(sql, name, number, number)).at(0);
  if (!entry) return undefined;
  const [version] = await versionsNumbered(sql, name, [entry.version]);
  if (!version) return undefined;
  return { version, files: entry.is_empty ? [] : await loggedFilesOf(sql, version) };
}

async function* entriesOfVersions(sql: Sql, table: LakeTable, first: number, last: number): AsyncGenerator<Entry> {
  const [versions, files] = await Promise.all([
    versionsBetween(sql, table.name, first - 1, last),
    loggedFilesTouchedBetween(sql, table.name, first - 1, last),
  ]);
  for (const [index, version] of versions.entries()) {
    if (version.version < first) continue;
    const added = files.filter(({ added_in }) => added_in === version.version);
    const removed = files.filter(({ removed_in }) => removed_in === version.version);
    const content = deltaEntry(table.id, version, versions[index - 1], { added, removed });
    yield { number: version.version, content };
  }
}

async function* entriesOfRecords(sql: Sql, table: LakeTable, first: number, last: number): AsyncGenerator<Entry> {
  const records = await entriesBetween(sql, table.name, first - 1, last);
  const numbers = records.map(({ version }) => version);
  const versions = new Map((await versionsNumbered(sql, table.name, numbers)).map((each) => [each.version, each]));
  const versionOf = ({ version }: DeltaEntryRow) => required(versions.get(version), 'the version of an entry');
  for (const [index, record] of records.entries()) {
    const previous = records[index - 1];
    // An entry can't be made without the one before it, which is gone where the log has just begun afresh.
    if (record.number < first || (record.number > 0 && !previous)) continue;
    const logged = { ...versionOf(record), kind: record.kind, committed_at: record.logged_at };
    const files = await changeBetween(sql, previous, record);
    yield { number: record.number, content: deltaEntry(table.id, logged, previous && versionOf(previous), files) };
  }
}

/** The net change of files from one entry to the next. The next one can show an earlier version, or no rows. */
async function changeBetween(sql: Sql, from: DeltaEntryRow | undefined, to: DeltaEntryRow): Promise<FileChange> {
  // No file is in the version -1.
  const before = !from || from.is_empty ? -1 : from.version;
  const after = to.is_empty ? -1 : to.version;
  const touched = await loggedFilesTouchedBetween(sql, to.table_name, Math.min(before, after), Math.max(before, after));
  return {
    added: touched.filter((file) => isInVersion(file, after) && !isInVersion(file, before)),
    removed: touched.filter((file) => isInVersion(file, before) && !isInVersion(file, after)),
  };
}
