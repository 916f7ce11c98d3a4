import { TidegateError } from '@tidegate/core';
import type { Database } from '@tidegate/database';
import { QUARANTINE_COLUMNS, type TableInput } from '@tidegate/definitions';
import type { BatchEngine, CallOptions, Read } from '@tidegate/engine';
import {
  columnsOfRole,
  filesWithStatisticsOf,
  type FileWithStatistics,
  type Part,
  type TableData,
  type TableStore,
  type TableVersion,
} from '@tidegate/lake';
import {
  type Bound,
  type Column,
  type DataType,
  type Expression,
  findColumn,
  isDatetime,
  isNumeric,
  isRepeatable,
  noteBounds,
  parseQuery,
} from '@tidegate/sql';
import { queryOver, withColumns } from './data.query.js';
import { hasKeyRange, keyRangesOf, nullsIn } from './file.ranges.js';

/** Each value of an IN list is compared with each file, so a longer list skips none. */
export const MAX_BOUND_VALUES = 200;

export interface SkippingOptions {
  parameters: Read['parameters'];
  /** Files, and a database's rows, are skipped by what the query asks with these parameters. Set this where it will also be run with others. */
  skipsNoFiles?: boolean;
}

export interface SkippingTools {
  database: Database;
  tables: TableStore;
  engine: BatchEngine;
  options: CallOptions & SkippingOptions;
}

/** The rows of a version or of its quarantine, without the files in which the input's WHERE can match no row. */
export async function dataWithinBounds(
  tools: SkippingTools,
  { bounds, quarantine }: TableInput,
  version: TableVersion,
): Promise<TableData> {
  const part = quarantine ? 'quarantine' : 'data';
  const skipped = await filesOutsideBounds(tools, bounds, version, part);
  return tools.tables.data(tools.database, version, part, skipped);
}

/** What a condition over one row of a table asks of its columns. */
export function boundsOf(condition: Expression): Bound[] {
  const { query, sources } = parseQuery('SELECT * FROM t');
  if (query.body.kind === 'select') noteBounds({ ...query.body, where: condition });
  return sources.flatMap((source) => (source.kind === 'table' ? source.bounds : []));
}

/** The files of one part of a version in which no row can be within these bounds. */
export async function filesOutsideBounds(
  tools: SkippingTools,
  bounds: readonly Bound[],
  version: TableVersion,
  part: Part,
): Promise<FileWithStatistics[]> {
  const { database, engine, options } = tools;
  // On a cluster, the questions below would take longer than its own look at each file's footer.
  if (bounds.length === 0 || !engine.takesShortcuts || options.skipsNoFiles) return [];

  // In a quarantine, Tidegate's own columns take the place of a table's of the same name.
  const columns = columnsOfRole(version, part).filter(
    ({ name }) => part !== 'quarantine' || !findColumn(QUARANTINE_COLUMNS, name),
  );
  const files = await filesWithStatisticsOf(database, version, part);
  const skipped = new Set<FileWithStatistics>();
  for (const bound of bounds) {
    // A name with a dot can be a struct's field, which has no range.
    const column = bound.column.includes('.') ? undefined : findColumn(columns, bound.column);
    const left = files.filter((file) => !skipped.has(file));
    // One file is as soon read as ruled out.
    if (!column || left.length < 2) continue;
    for (const file of await filesOutside(tools, left, column, bound)) skipped.add(file);
  }
  return [...skipped];
}

async function filesOutside(
  { engine, options }: SkippingTools,
  files: readonly FileWithStatistics[],
  column: Column,
  bound: Bound,
): Promise<FileWithStatistics[]> {
  const { subject, side, values } = bound;
  // The query reads the clock later than this would, and might then want other files.
  if (!isRepeatable(values) || values.length > MAX_BOUND_VALUES || !hasKeyRange({ column, key: subject })) return [];

  try {
    const ranges = keyRangesOf(files, { column, key: subject }, options.parameters);
    const named = Object.fromEntries(values.map((value, index) => [`value${index}`, value]));
    const compared = withColumns(ranges, named, options.parameters);
    const types = compared.columns.slice(ranges.columns.length).map(({ type }) => type);
    if (!comparesInOrder(column.type, types)) return [];

    // For `x IN (1, 5)`, a file is ruled out if it misses both values. Where it has no range, each test is NULL.
    const misses = Object.keys(named).map((value) => missTest(side, value));
    const sql = `SELECT position FROM t WHERE forall(array(${misses.join(', ')}), missed -> missed)`;
    const { rows } = await engine.query(queryOver(sql, { t: compared }), files.length, options);
    const outside = new Set(rows.flat());
    return files.filter((file, position) => outside.has(position) || nullsIn(file, column) === file.rows);
  } catch (error) {
    // A value that fails is for the query itself to report, at its place.
    if (error instanceof TidegateError) return [];
    throw error;
  }
}

/** SQL for whether a file's range, from `low` to `high`, lies wholly outside what one of a bound's values allows. */
function missTest(side: Bound['side'], value: string): string {
  if (side === 'from') return `high < ${value}`;
  if (side === 'until') return `low > ${value}`;
  return `high < ${value} OR low > ${value}`;
}

/**
 * Whether SQL compares a column with values of these types in the column's own order. It doesn't where it casts a column
 * of text to a number. A list is cast to one type together with the column, so only the plainest lists count.
 */
export function comparesInOrder(column: DataType, values: readonly DataType[]): boolean {
  const [first] = values;
  if (!first || values.some(({ kind }) => kind !== first.kind)) return false;
  // A parameter is text, so `id = :id` compares a number with one text.
  if (first.kind === 'string') return column.kind === 'string' || isDatetime(column) || values.length === 1;
  return isDatetime(first) ? isDatetime(column) : isNumeric(first) && isNumeric(column);
}
