import type { Column, DataType } from '@tidegate/sql';
import type { RowIds } from './entities/table-file.entity.js';
import { type DataFile, rowsIn } from './table.file.js';
import type { Operation } from './table.operation.js';

/** The quarantined rows that one operation closed. */
export interface Closure extends Pick<Operation, 'by' | 'reason'> {
  path: string;
  status: 'replayed' | 'discarded';
  at: Date;
  /** The operation's `set`, as JSON. */
  edit: string | null;
}

/** Files that can be read in one scan. */
export interface FileGroup {
  /** The first of the data's columns, with the types that these files have. The others are NULL there. */
  columns: readonly Column[];
  /** Whether the files have each row's origin. */
  traced: boolean;
  row_ids: RowIds;
  paths: string[];
  /** For each path, the id of the file's first row. A file that belongs to no version gives its rows no ids. */
  firstIds: (string | null)[];
}

/** The group with only those of its files that `keeps` accepts. */
export function someOfGroup(group: FileGroup, keeps: (path: string, index: number) => boolean): FileGroup {
  const isKept = group.paths.map(keeps);
  return {
    ...group,
    paths: group.paths.filter((_, index) => isKept[index]),
    firstIds: group.firstIds.filter((_, index) => isKept[index]),
  };
}

/** Some of a table's rows, as files. */
export interface TableData {
  columns: Column[];
  groups: FileGroup[];
  /** Whether a stream is to take the rows that are marked as replacements for such. Otherwise all rows are new to it. */
  hasReplacements?: boolean;
  /** The origins whose rows are in the files, and don't count. */
  without: string[];
  /** Empty but for a quarantine. */
  closures: Closure[];
  /** In the files. */
  rows: number;
}

/** Describes files that belong to no version, so that an engine can read them as a table. Their paths are absolute. */
export function dataOfFiles(
  columns: Column[],
  files: readonly Pick<DataFile, 'path' | 'rows' | 'traced'>[],
): TableData {
  return {
    columns,
    groups: files.map(({ path, traced = false }) => ({
      columns,
      traced,
      row_ids: traced ? 'stored' : 'by_position',
      paths: [path],
      firstIds: [null],
    })),
    without: [],
    closures: [],
    rows: rowsIn(files),
  };
}

/** The rows of `data`, and after them those of other files with the same columns. */
export function withMoreRows(data: TableData, more: TableData): TableData {
  return { ...data, groups: [...data.groups, ...more.groups], rows: data.rows + more.rows };
}

/** The type that a group's files have for each of the data's columns. It is undefined for a column that they lack. */
export function typesInGroup({ columns }: TableData, group: FileGroup): Map<Column, DataType | undefined> {
  return new Map(columns.map((column, index) => [column, group.columns[index]?.type]));
}
