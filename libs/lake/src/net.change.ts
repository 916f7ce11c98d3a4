import type { Sql } from '@tidegate/database';
import { sortTouchedFiles } from './change.policy.js';
import { filesOf, filesTouchedBetween } from './stores/catalog.store.js';
import { versionsBetween } from './stores/version.store.js';
import type { TableData } from './table.data.js';
import type { CatalogFile } from './table.file.js';
import type { Retraction } from './table.operation.js';
import type { TableStore } from './table.store.js';
import { type DraftVersion, filesAsOf, isDraft, type TableVersion } from './table.version.js';

/** Some rows, as files: those of `rows`, less one copy for each row of `except`. In SQL that is `EXCEPT ALL`. */
export interface RowSet {
  rows: TableData;
  except: TableData;
}

/** What became of a table's rows between two of its versions. A row that came and went in between is in neither set. */
export interface NetChange {
  /**
   * - `grown`: rows were appended, and the only rows that left are those of the `retracted` loads.
   * - `revised`: single rows were taken out or replaced, as by a correction, a rewind or an erasure.
   * - `changed`: AUTO CDC changed or removed rows that were stored.
   * - `rebuilt`: the table was built afresh.
   */
  kind: 'grown' | 'revised' | 'changed' | 'rebuilt';
  /** The rows that the later version has, and the earlier one lacks. */
  added(): Promise<RowSet>;
  /** The rows that the earlier version has, and the later one lacks. */
  removed(): Promise<RowSet>;

  // A stream follows a table that has grown by whole loads, so it needs no comparison of rows.

  /** The loads of source files whose rows were taken out in between. */
  retracted: Retraction[];
  /** The rows that were appended in between, less those of the `retracted` loads. */
  appended(): Promise<TableData>;
  /** How many versions changed stored rows. `appended` has nothing of those, which is what `skipChangeCommits` wants. */
  changingVersions: number;
  /** The versions in between, and the later one. */
  versions: TableVersion[];
}

/**
 * Answers what changed between the version `from` and a later one, which need not be committed. It asks only about the
 * versions in between, so its cost doesn't grow with the table's history.
 */
export async function netChange(sql: Sql, tables: TableStore, from: number, to: TableVersion): Promise<NetChange> {
  const table = to.table_name;
  const [stored, between] = await Promise.all([
    filesTouchedBetween(sql, table, from, to.version),
    from + 1 < to.version ? versionsBetween(sql, table, from + 1, to.version - 1) : [],
  ]);
  const versions = from < to.version ? [...between, to] : [];
  const touched = isDraft(to) ? filesAsOf(to, await withFilesRemovedBy(sql, to, stored)) : stored;
  const compactions = new Set(versions.filter(({ kind }) => kind === 'compact').map(({ version }) => version));
  const change = sortTouchedFiles(
    touched.filter((file) => file.role === 'data'),
    from,
    to.version,
    (version) => compactions.has(version),
  );
  const retracted = versions.flatMap((version) => version.retracted);

  let kind: NetChange['kind'] = 'grown';
  if (to.base_version > from) kind = 'rebuilt';
  else if (to.change_columns !== null && change.merges > 0) kind = 'changed';
  // A stream that was rewound can be so far back that the files which first had its rows are gone.
  else if (versions.some(({ revised }) => revised) || change.appended.some(({ deleted }) => deleted)) kind = 'revised';

  const appendedFiles = change.appended.filter(({ deleted }) => !deleted);
  const appended = () => tables.dataOf(sql, to, 'data', appendedFiles, { without: retracted });
  const later = () => tables.dataOf(sql, to, 'data', change.onlyInLater);
  const earlier = async () => tables.dataOf(sql, await tables.version(sql, table, from), 'data', change.onlyInEarlier);
  return {
    kind,
    retracted,
    versions,
    added: async () => ({ rows: await later(), except: await earlier() }),
    removed: async () => ({ rows: await earlier(), except: await later() }),
    appended,
    changingVersions: kind === 'changed' ? change.merges : 0,
  };
}

/** The catalog doesn't know yet which files a draft removes, so they are looked up and added to those that were touched. */
async function withFilesRemovedBy(
  sql: Sql,
  draft: DraftVersion,
  touched: readonly CatalogFile[],
): Promise<CatalogFile[]> {
  const previous = { ...draft, version: draft.version - 1, kind: 'append' as const, added: [], removed: [] };
  const removed = draft.kind === 'replace' ? await filesOf(sql, previous, ['data']) : draft.removed;
  const known = new Set(touched.map(({ path }) => path));
  return [...removed.filter(({ path }) => !known.has(path)), ...touched];
}
