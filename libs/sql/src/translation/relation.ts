import { required } from '@tidegate/core';
import { BIGINT, BOOLEAN, type Column } from '../data-type.js';
import type { Query, Source } from '../syntax/ast.js';
import type { ColumnOrigin } from './origin.tracker.js';
import type { Drift } from './value.js';

/**
 * Where a row came from. Each row of a streaming query comes from one row of one stream, so such a query hands this
 * hidden column on. A file's rows, or those made from one row, can then be found in every table that they reach.
 *
 * - `origin`: the load of a source file.
 * - `parent`: the `id` of the row, in another table, that this one was made from.
 * - `id`: the row's own. It is NULL in a new row, which gets one from its place in its file.
 * - `replaces`: whether the row stands in for one that was changed, and so is no part of a new delivery.
 * - `file`: the first id of the file that the row was read from. This field alone is not stored.
 */
export const TRACE_FIELDS = [
  { name: 'origin', type: BIGINT },
  { name: 'parent', type: BIGINT },
  { name: 'id', type: BIGINT },
  { name: 'replaces', type: BOOLEAN },
  { name: 'file', type: BIGINT },
] as const satisfies Column[];

export const TRACE: Column = { name: '_tidegate_trace', type: { kind: 'struct', fields: [...TRACE_FIELDS] } };

/** A number that grows with the order of the rows, for aggregates such as `collect_list`. */
export const POSITION: Column = { name: '_tidegate_position', type: BIGINT };

/** A set of rows. */
export interface Relation {
  /** A query that gives `columns`, and then `hidden`, by position. */
  sql: string;
  columns: (Column & { drift?: Drift; origins?: readonly ColumnOrigin[] })[];
  /** Columns that `*` leaves out. */
  hidden?: Column[];
  /** Whether the relation may have more columns than are listed: only the files will tell. */
  open: boolean;
  /** Whether the relation holds only the rows that are new since the last batch. */
  streaming: boolean;
  /** Whether the rows come in the order of an ORDER BY. */
  isSorted?: boolean;
  /**
   * Set for rows that are `written` out as VALUES, or `computed` from those one by one. Spark works out all of such rows
   * before it plans the query, so a cast in them fails even where nothing reads its result.
   */
  inline?: 'written' | 'computed';
}

/** Says what each source of a query stands for. */
export type Sources = (source: Source) => Relation | { view: Query };

/** The relation with these names for its columns, in order. There must be a name for each. */
export function withColumnNames(relation: Relation, names: readonly string[]): Relation {
  const columns = relation.columns.map((column, index) => ({ ...column, name: required(names[index], 'a name') }));
  return { ...relation, columns };
}
