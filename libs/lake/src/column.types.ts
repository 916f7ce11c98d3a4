import { findColumn, type Widening, wideningsBetween } from '@tidegate/sql';
import type { EarlierTypes, TableVersionEntity } from './entities/table-version.entity.js';
import type { CatalogFile, FileWithStatistics } from './table.file.js';

// A table's types can widen while its older files stay as they were written. These functions say which types a file has.

export type StoredColumns = Pick<TableVersionEntity, 'columns' | 'change_columns'>;

type TypedVersion = StoredColumns & Pick<TableVersionEntity, 'version' | 'earlier_types'>;

/** The columns whose types differ between two states of a table, among its rows and its change events. */
export function wideningsOfTable(earlier: StoredColumns, later: StoredColumns): Widening[] {
  const ofEvents = wideningsBetween(earlier.change_columns ?? [], later.change_columns ?? []);
  const ofRows = wideningsBetween(earlier.columns, later.columns);
  return [...ofEvents, ...ofRows.filter(({ name }) => !findColumn(ofEvents, name))];
}

/** The `earlier_types` of the version `number`, which goes on from `base` and has these columns. */
export function earlierTypesAfter(base: TypedVersion, next: StoredColumns, number: number): EarlierTypes[] {
  if (wideningsOfTable(base, next).length === 0) return base.earlier_types;
  return [...base.earlier_types, { widened_in: number, columns: base.columns, change_columns: base.change_columns }];
}

/** A version whose rows are read with the columns that the table's next version will have. */
export function withNextColumns<Version extends TypedVersion>(version: Version, next: StoredColumns): Version {
  const { columns, change_columns } = next;
  return { ...version, columns, change_columns, earlier_types: earlierTypesAfter(version, next, version.version + 1) };
}

/** The columns, as one of a version's files has their types. It is the version itself where no type has changed since. */
export function typesOfFile(version: TypedVersion, file: Pick<CatalogFile, 'added_in' | 'copied_from'>): StoredColumns {
  const writtenIn = file.copied_from ?? file.added_in;
  return version.earlier_types.find(({ widened_in }) => writtenIn < widened_in) ?? version;
}

/** A file without the ranges of the columns that have widened since it was written. A float's bounds don't hold for it as a double. */
export function withoutOutdatedRanges(version: TypedVersion, file: FileWithStatistics): FileWithStatistics {
  const own = typesOfFile(version, file);
  if (own === version || !file.ranges) return file;
  const widened = wideningsOfTable(own, version);
  return {
    ...file,
    ranges: Object.fromEntries(Object.entries(file.ranges).filter(([name]) => !findColumn(widened, name))),
  };
}
