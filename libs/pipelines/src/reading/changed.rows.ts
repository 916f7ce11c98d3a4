import { isDeepStrictEqual } from 'node:util';
import { shortName } from '@tidegate/core';
import type { Database } from '@tidegate/database';
import { dataOfFiles, type Lake, netChange, type TableData, type TableVersion } from '@tidegate/lake';
import { containsKind } from '@tidegate/sql';
import { asInput, comparableValues, namesOf, queryAsInput, queryOver, quoted } from './data.query.js';
import { type QueryTools, writeToScratch } from './key.set.js';

/** The rows that a version has gained and lost since an earlier one. A changed row is in both. */
export interface ChangedRows {
  earlier: TableVersion;
  added: TableData;
  removed: TableData;
}

export interface ChangeTools extends QueryTools {
  database: Database;
  lake: Lake;
}

/**
 * The rows that have changed since a reader had the version `from`. Where they can't be found, or only by comparing more
 * than `maxCompared` rows, it gives a sentence on why, about that reader.
 */
export async function changedRowsSince(
  tools: ChangeTools,
  from: number,
  later: TableVersion,
  maxCompared = Infinity,
): Promise<ChangedRows | string> {
  const { database, lake } = tools;
  const table = shortName(later.table_name);
  if (later.version < from) return `It reads an earlier version of ${table} than last time.`;
  const earlier = await lake.tables.version(database, later.table_name, from);
  if (earlier.expired) return `The version of ${table} that it last read has expired.`;
  if (!isDeepStrictEqual(earlier.columns, later.columns)) return `The columns of ${table} have changed.`;

  const change = await netChange(database, lake.tables, from, later);
  if (change.kind === 'grown' && change.retracted.length === 0)
    return { earlier, added: await change.appended(), removed: dataOfFiles(later.columns, []) };

  const { rows: onlyLater, except: onlyEarlier } = await change.added();
  if (onlyLater.rows === 0 || onlyEarlier.rows === 0) return { earlier, added: onlyLater, removed: onlyEarlier };
  if (onlyLater.rows + onlyEarlier.rows > maxCompared)
    return `So much of ${table} was written again that to find its changed rows would cost more.`;
  if (later.columns.some(({ type }) => containsKind(type, 'map')))
    return `The rows of ${table} have maps in them, which can't be compared.`;
  return {
    earlier,
    added: await exceptAll(tools, onlyLater, onlyEarlier),
    removed: await exceptAll(tools, onlyEarlier, onlyLater),
  };
}

/** The rows of `rows`, less one copy for each row of `except`. Doubles are compared as text too, since 0.0 equals -0.0. */
async function exceptAll(tools: QueryTools, rows: TableData, except: TableData): Promise<TableData> {
  const { columns } = rows;
  const texts = columns
    .filter(({ type }) => containsKind(type, 'double') || containsKind(type, 'float'))
    .map(({ name }, index) => `, string(${quoted(name)}) AS _tidegate_text${index}`)
    .join('');
  const sql = `SELECT ${namesOf(columns)} FROM (SELECT *${texts} FROM a EXCEPT ALL SELECT *${texts} FROM b)`;
  const difference = queryAsInput(queryOver(sql, { a: asInput(rows), b: asInput(except) }));
  return dataOfFiles(columns, await writeToScratch(tools, difference));
}

/** Whether two sets of rows with the same columns are equal, in any order. */
export async function haveSameRows(tools: QueryTools, a: TableData, b: TableData): Promise<boolean> {
  return a.rows === b.rows && !(await hasRowsBeyond(tools, a, b));
}

/** Whether `a` has a row more often than `b` does. They have the same columns. */
export async function hasRowsBeyond({ engine, options }: QueryTools, a: TableData, b: TableData): Promise<boolean> {
  if (a.rows === 0 || a.rows > b.rows) return a.rows > 0;
  const values = comparableValues('t', a.columns).join(', ');
  const sql = `SELECT 1 FROM (SELECT ${values} FROM a t EXCEPT ALL SELECT ${values} FROM b t) LIMIT 1`;
  const { rows } = await engine.query(queryOver(sql, { a: asInput(a), b: asInput(b) }), 1, options);
  return rows.length > 0;
}
