import type { InputData, Read } from '@tidegate/engine';
import {
  type CatalogFile,
  dataOfFiles,
  filesWithStatisticsOf,
  type FileWithStatistics,
  type Part,
  type Retraction,
  type TableData,
  type TableVersion,
} from '@tidegate/lake';
import { type Expression, parseSchema } from '@tidegate/sql';
import type { ChangeTools } from '../reading/changed.rows.js';
import { asInput, queryOver } from '../reading/data.query.js';
import { boundsOf, filesOutsideBounds } from '../reading/file.skipper.js';
import { type QueryTools, storeRows } from '../reading/key.set.js';
import { sumOf } from '../verdicts/batch.counts.js';

/** Says which rows of a table are meant. */
export interface RowTest {
  /** A condition over one row. As text it is Tidegate's own, and can read the row's trace and `tables`. */
  where: string | Expression;
  tables?: Record<string, InputData>;
  /** Leaves out the files that can have no such row. */
  mayMatch?: (file: FileWithStatistics) => boolean;
}

/** Some rows of one part of a version, found by a test. Each is known by its id from here on. */
export interface PickedRows {
  part: Part;
  /** For each row: its `id`, its `origin`, the `file` that it is in, and whether it `is_open`. */
  ids: TableData;
  /** The files that have any of the rows. */
  files: CatalogFile[];
  /** The number of the rows. In a quarantine, only the open ones count. */
  count: number;
}

export const NO_PICKED_ROWS = dataOfFiles(parseSchema('id BIGINT, origin BIGINT, file BIGINT, is_open BOOLEAN'), []);

/** The part of a table that has the rows which its rules have passed. For AUTO CDC those are events. */
export const judgedPartOf = ({ change_columns }: TableVersion): Part => (change_columns ? 'changes' : 'data');

/** Finds the rows that pass a test, apart from those of the loads `without`. It reads only the files that can have one. */
export async function pickRows(
  tools: ChangeTools,
  version: TableVersion,
  part: Part,
  test: RowTest,
  without: readonly Pick<Retraction, 'origin'>[] = [],
): Promise<PickedRows> {
  const { database, lake } = tools;
  const { where, mayMatch = () => true } = test;
  const files = await filesWithStatisticsOf(database, version, part);
  const skipped = files.filter((file) => !mayMatch(file));
  if (typeof where !== 'string')
    skipped.push(...(await filesOutsideBounds({ ...tools, tables: lake.tables }, boundsOf(where), version, part)));
  const data = await lake.tables.data(database, version, part, skipped);
  data.without.push(...without.map(({ origin }) => origin));
  return pickAmong(tools, { part, data, files }, test);
}

/** Finds the rows that pass a test among `data`, which has the rows of some of `files`. */
export async function pickAmong(
  tools: QueryTools,
  { part, data, files: all }: { part: Part; data: TableData; files: readonly CatalogFile[] },
  { where, tables = {} }: RowTest,
): Promise<PickedRows> {
  const { engine, options } = tools;
  if (data.rows === 0) return { part, ids: NO_PICKED_ROWS, files: [], count: 0 };
  const isOpen = part === 'quarantine' ? "_status = 'open'" : 'true';
  const sql = `SELECT _tidegate_trace.id, _tidegate_trace.origin, _tidegate_trace.file, ${isOpen} AS is_open
    FROM t WHERE ${typeof where === 'string' ? where : 'true'}`;
  const how = { traced: true, parameters: options.parameters, where: typeof where === 'string' ? undefined : where };
  const ids = await storeRows(tools, queryOver(sql, { ...tables, t: asInput(data, part === 'quarantine') }, how));
  if (ids.rows === 0) return { part, ids, files: [], count: 0 };

  const byFile = queryOver('SELECT string(file), count_if(is_open) FROM t GROUP BY file', { t: asInput(ids) });
  const counts = new Map(
    (await engine.query(byFile, all.length, options)).rows.map(([id, rows]) => [id, Number(rows)]),
  );
  const files = all.filter(({ first_row_id }) => counts.has(first_row_id));
  return { part, ids, files, count: sumOf([...counts.values()]) };
}

/** Picks the rows that pass a test among those that a table has kept, and among those in its quarantine. */
export async function pickEverywhere(
  tools: ChangeTools,
  version: TableVersion,
  test: RowTest,
  without: readonly Pick<Retraction, 'origin'>[] = [],
): Promise<[kept: PickedRows, quarantined: PickedRows]> {
  return [
    await pickRows(tools, version, judgedPartOf(version), test, without),
    await pickRows(tools, version, 'quarantine', test, without),
  ];
}

/** The query for the picked rows themselves. `items` is its select list, over the rows as `t`. */
export async function readPicked(
  { database, lake, options }: ChangeTools,
  version: TableVersion,
  { part, ids, files }: PickedRows,
  items: string,
): Promise<Read> {
  const data = await lake.tables.dataOf(database, version, part, files);
  const sql = `SELECT ${items} FROM t LEFT SEMI JOIN picked ON t._tidegate_trace.id = picked.id`;
  const tables = { t: asInput(data, part === 'quarantine'), picked: asInput(ids) };
  return queryOver(sql, tables, { traced: true, parameters: options.parameters });
}

/** The origins that the picked rows have, each once. */
export async function originsOf(
  { engine, options }: QueryTools,
  { ids }: Pick<PickedRows, 'ids'>,
): Promise<(string | null)[]> {
  if (ids.rows === 0) return [];
  const read = queryOver('SELECT DISTINCT string(origin) FROM t', { t: asInput(ids) });
  const { rows } = await engine.query(read, ids.rows, options);
  return rows.map(([origin]) => (typeof origin === 'string' ? origin : null));
}
