import type { Column } from '@tidegate/sql';
import { Column as TableColumn, Entity, PrimaryColumn } from 'typeorm';
import type { Operation, Retraction, RevisedRows } from '../table.operation.js';

/** One version of a table. Its files are rows of the catalog, `TableFileEntity`. */
@Entity('table_versions')
export class TableVersionEntity {
  @PrimaryColumn('text')
  table_name!: string;

  @PrimaryColumn('integer')
  version!: number;

  @TableColumn('text')
  kind!: VersionKind;

  /** The last version, among those that this one goes on from, that built the table afresh. */
  @TableColumn('integer')
  base_version!: number;

  /** An append can add columns, at the end, and widen their types. Each file has all the columns of the version that added it. */
  @TableColumn('json')
  columns!: Column[];

  /** For AUTO CDC: the columns of its events, which are also those of its quarantine. */
  @TableColumn('json', { nullable: true })
  change_columns!: Column[] | null;

  /** The columns as they were before each widening since `base_version`, oldest first. Older files still have those types. */
  @TableColumn('json')
  earlier_types!: EarlierTypes[];

  @TableColumn('json', { nullable: true })
  comment!: string | null;

  /** The loads of source files whose rows this version took out. */
  @TableColumn('json')
  retracted!: Retraction[];

  /** Set where the version took out or replaced single rows, which streams must then follow row by row. */
  @TableColumn('json', { nullable: true })
  revised!: RevisedRows | null;

  /** The first and last number of each span of versions, after `base_version`, that rewinds have undone. */
  @TableColumn('json')
  undone!: [first: number, last: number][];

  @TableColumn('bigint')
  total_rows!: number;

  /** The versions of other tables that the table's flows had come to. */
  @TableColumn('json')
  built_from!: Record<string, number>;

  @TableColumn('boolean')
  full_refresh!: boolean;

  /** The attempt that made the version. Null where an operation made it. */
  @TableColumn('uuid', { nullable: true })
  attempt_id!: string | null;

  /** The operation that made the version. Null where an attempt made it. */
  @TableColumn('json', { nullable: true })
  operation!: Operation | null;

  @TableColumn('timestamptz')
  committed_at!: Date;

  /** Whether some files of the version's rows have been removed. Its record and its quarantine stay. */
  @TableColumn('boolean')
  expired!: boolean;
}

/**
 * What a version does to the one before it. An `append` only adds data files. A `merge` also removes some. A `compact`
 * is a merge that changes no row. A `replace` removes all files, and so builds the table afresh.
 */
export type VersionKind = 'append' | 'merge' | 'compact' | 'replace';

/** A table's columns as they were until the version `widened_in` changed a type. */
export interface EarlierTypes extends Pick<TableVersionEntity, 'columns' | 'change_columns'> {
  widened_in: number;
}
