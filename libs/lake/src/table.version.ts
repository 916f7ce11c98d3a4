import type { Row } from '@tidegate/database';
import type { Column } from '@tidegate/sql';
import { earlierTypesAfter } from './column.types.js';
import type { FileRole } from './entities/table-file.entity.js';
import type { TableVersionEntity } from './entities/table-version.entity.js';
import { type CatalogFile, type FileWithStatistics, rowsIn, type StagedFile } from './table.file.js';

export type TableVersion = Row<TableVersionEntity>;

/** What a batch or an operation does to a table's columns and files. */
export interface VersionContent extends Pick<
  TableVersion,
  'table_name' | 'columns' | 'change_columns' | 'comment' | 'retracted' | 'revised'
> {
  added: StagedFile[];
  /** A version that builds the table afresh lists none, since it removes all that it doesn't keep. */
  removed: CatalogFile[];
  /** For a version that builds the table afresh: the files that it takes over, since it would write the same rows again. */
  kept?: readonly CatalogFile[];
}

export type NewVersion = VersionContent &
  Pick<TableVersion, 'kind' | 'built_from' | 'full_refresh' | 'attempt_id' | 'operation'> & {
    /** For a rewind: the version that this one goes on from, in place of the one before it. */
    rewindsTo?: TableVersion;
  };

/** A version that is still to be committed. It can be read like any other, which an atomic update relies on. */
export interface DraftVersion extends TableVersion, Pick<VersionContent, 'kept'> {
  added: FileWithStatistics[];
  removed: CatalogFile[];
}

export const isDraft = (version: TableVersion): version is DraftVersion => 'added' in version;

/** Whether what the version `number` did is part of this version: no later one built the table afresh, or undid it. */
export function isInEffect(
  { base_version, version, undone }: Pick<TableVersion, 'base_version' | 'version' | 'undone'>,
  number: number,
): boolean {
  if (number < base_version || number > version) return false;
  return !undone.some(([first, last]) => first <= number && number <= last);
}

/** The content of a version that leaves every row and file as it is. */
export function unchangedContent({ table_name, columns, change_columns, comment }: TableVersion): VersionContent {
  return { table_name, columns, change_columns, comment, retracted: [], revised: null, added: [], removed: [] };
}

/** The columns that a version's files of this role are read with. A quarantine's files have some more, of their own. */
export function columnsOfRole(
  { columns, change_columns }: Pick<TableVersion, 'columns' | 'change_columns'>,
  role: FileRole,
): Column[] {
  return role === 'data' ? columns : (change_columns ?? columns);
}

/** The version that would follow `previous`. Its time is set when it is committed. */
export function draftVersion(previous: TableVersion | undefined, next: NewVersion): DraftVersion {
  const version = (previous?.version ?? -1) + 1;
  const earlier = next.kind === 'replace' ? undefined : previous;
  const dataRowsIn = (files: readonly Pick<StagedFile, 'role' | 'rows'>[]) =>
    rowsIn(files.filter(({ role }) => role === 'data'));
  const changesRows = next.revised !== null || next.removed.some(({ role }) => role === 'data');
  const isMerge = next.kind === 'append' && changesRows;
  const { rewindsTo } = next;
  const base = rewindsTo ?? earlier;
  return {
    ...next,
    kind: isMerge ? 'merge' : next.kind,
    version,
    base_version: base?.base_version ?? version,
    earlier_types: base ? earlierTypesAfter(base, next, version) : [],
    undone: rewindsTo ? [...rewindsTo.undone, [rewindsTo.version + 1, version - 1]] : (earlier?.undone ?? []),
    total_rows:
      (earlier?.total_rows ?? dataRowsIn(next.kept ?? [])) + dataRowsIn(next.added) - dataRowsIn(next.removed),
    committed_at: previous?.committed_at ?? new Date(0),
    expired: false,
    added: next.added.map((file, index) => ({
      ...file,
      table_name: next.table_name,
      added_in: version,
      removed_in: null,
      position: index + 1,
      width: file.width ?? (file.role === 'closed' ? 1 : columnsOfRole(next, file.role).length),
      erased_rows: 0,
      checked_at: null,
      damage: null,
      deleted: false,
    })),
  };
}

/** The catalog's rows as they will be once the version is committed. For a committed version they are that already. */
export function filesAsOf<File extends CatalogFile>(
  version: TableVersion,
  stored: readonly File[],
): readonly (File | FileWithStatistics)[] {
  if (!isDraft(version)) return stored;
  const removedPaths = new Set(version.removed.map(({ path }) => path));
  const keptPaths = new Set(version.kept?.map(({ path }) => path));
  const isRemoved = ({ path, removed_in }: CatalogFile) =>
    removed_in === null && (version.kind === 'replace' ? !keptPaths.has(path) : removedPaths.has(path));
  const earlier = stored.map((file) => (isRemoved(file) ? { ...file, removed_in: version.version } : file));
  return [...earlier, ...version.added];
}
