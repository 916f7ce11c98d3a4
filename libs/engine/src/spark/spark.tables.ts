import { required, TidegateError } from '@tidegate/core';
import { CLOSURE_COLUMNS } from '@tidegate/definitions';
import { type Closure, type FileGroup, type TableData, typesInGroup } from '@tidegate/lake';
import {
  BIGINT,
  type Column,
  convertedTo,
  type DataType,
  offlineDialect,
  positionalName,
  sparkCast,
  sparkName,
  sparkText,
  STRING,
  TIMESTAMP,
  TRACE,
  TRACE_FIELDS,
  wideningsBetween,
} from '@tidegate/sql';
import { type InputData, type OriginCount, shapeOf } from '../engine.js';
import { STORED_TRACE, traceColumnName, type TraceMode, traceOfRow, type TraceSql } from '../trace.columns.js';
import { SAME_PATHS } from './spark.errors.js';
import { LOCATION, PLACE_IN_FILE, type SparkSession } from './spark.session.js';

const ROW_ID: Column = { name: '_row_id', type: STRING };
const ORIGIN_NAME = traceColumnName('origin');

/** Spark's reader of Parquet fills a column of this name with each row's position in its file. A view has no `_metadata`. */
const ROW_INDEX: Column = { name: '_tmp_metadata_row_index', type: BIGINT };

/** SQL for a row's trace. */
export function traceOnSpark(fields: TraceSql): string {
  const values = TRACE_FIELDS.map(({ name, type }) => `'${name}', ${sparkCast(fields[name] ?? 'NULL', type)}`);
  return `named_struct(${values.join(', ')})`;
}

/** SQL for the trace of a row whose file has the index `_tidegate_file` among all the files of the data. */
function traceByFile(data: TableData, mode: TraceMode): string {
  const ids = data.groups.flatMap(({ firstIds }) => firstIds.map((id) => sparkCast(id ?? 'NULL', BIGINT)));
  const place = { firstId: `array(${ids.join(', ')})[_tidegate_file]`, position: ROW_INDEX.name };
  let filesSoFar = 0;
  const cases = data.groups.map((group) => {
    filesSoFar += group.paths.length;
    return `WHEN _tidegate_file < ${filesSoFar} THEN ${traceOnSpark(traceOfRow(group, place, { ...data, mode }))}`;
  });
  return `CASE ${cases.join(' ')} END`;
}

/** A query with these columns and no rows. */
export const noRows = (columns: readonly Column[]) =>
  `SELECT ${columns.map(({ type }, index) => `${sparkCast('NULL', type)} AS ${positionalName(index)}`).join(', ')} WHERE false`;

const originList = (origins: readonly string[]) => `(${origins.map((origin) => `${BigInt(origin)}L`).join(', ')})`;

/**
 * A query over these of a table's files, which all have the same types. Spark reads a column that an older file lacks as NULL.
 * `placeColumns` are further select items, which can ask where a row is.
 */
async function scanOf(
  session: SparkSession,
  { groups, typeInFiles }: { groups: readonly FileGroup[]; typeInFiles: (column: Column) => DataType },
  columns: readonly Column[],
  placeColumns: readonly string[],
): Promise<string> {
  const own = [...STORED_TRACE, ROW_INDEX];
  const stored = columns.map((column) => ({ name: column.name, type: typeInFiles(column) }));
  const view = await session.view(
    'parquet',
    groups.flatMap(({ paths }) => paths),
    [...stored, ...own],
  );
  const values = [...columns, ...own].map((column) => {
    const name = sparkName(column.name);
    return `${convertedTo({ sql: name, type: typeInFiles(column) }, column.type, offlineDialect('spark'))} AS ${name}`;
  });
  return `SELECT ${[...values, ...placeColumns].join(', ')} FROM ${view}`;
}

/** A FROM item with these columns of a table's files. Undefined where it has no files. */
async function filesOfTable(
  session: SparkSession,
  data: TableData,
  columns: readonly Column[],
  placeColumns: readonly string[],
): Promise<string | undefined> {
  const { rows } = data;
  const paths = data.groups.flatMap((group) => group.paths);
  if (paths.length === 0) return undefined;

  const byTypes = new Map<string, FileGroup[]>();
  for (const group of data.groups.filter((each) => each.paths.length > 0)) {
    const key = JSON.stringify(wideningsBetween(group.columns, data.columns));
    byTypes.set(key, [...(byTypes.get(key) ?? []), group]);
  }
  const scans: string[] = [];
  for (const groups of byTypes.values()) {
    const types = typesInGroup(data, required(groups[0], 'a group'));
    const typeInFiles = (column: Column) => types.get(column) ?? column.type;
    scans.push(await scanOf(session, { groups, typeInFiles }, columns, placeColumns));
  }
  const view = `(${scans.join(' UNION ALL ')})`;
  if (paths.length === 1) return view;
  // Spark skips one of several files that it doesn't find, so the rows are counted. That reads only the footers.
  const [[found] = []] = await session.rows(['count(*)'], `FROM ${view}`);
  if (found === rows) return view;
  throw new TidegateError(
    'spark_failed',
    `Spark finds ${String(found)} rows in files that have ${rows}, beside ${required(paths[0], 'a path')}. ${SAME_PATHS}`,
  );
}

/** SQL for the index of a row's file among these. Spark itself would read them in the order of their sizes. */
function fileIndex(paths: readonly string[]): string {
  return `map(${paths.map((path, index) => `${sparkText(path)}, ${index}`).join(', ')})[${LOCATION}]`;
}

/** The query for a table's rows, as `tableSql` is for DuckDB. Keeping the rows in order costs a sort. */
export async function tableRows(
  session: SparkSession,
  data: Extract<InputData, { kind: 'table' }>,
  { mode, isOrdered = false }: { mode?: TraceMode; isOrdered?: boolean } = {},
): Promise<string> {
  const { columns, hidden = [] } = shapeOf(data);
  const paths = data.groups.flatMap((group) => group.paths);
  const placeColumns = isOrdered || mode ? [`${fileIndex(paths)} AS _tidegate_file`, PLACE_IN_FILE] : [];
  const view = await filesOfTable(session, data, columns, placeColumns);
  const trace = mode ? [TRACE] : [];
  if (!view) return noRows([...columns, ...hidden, ...trace]);

  const closed = data.quarantine ? await closedRows(session, data.closures) : undefined;
  const values = columns.map(({ name }) =>
    closed && name === '_status' ? "coalesce(closed.status, 'open')" : `t.${sparkName(name)}`,
  );
  if (closed) values.push('closed.at', 'closed.by', 'closed.reason', 'closed.edit');
  if (mode) values.push(traceByFile(data, mode));
  const items = values.map((sql, index) => `${sql} AS ${positionalName(index)}`);

  const clauses = [`SELECT ${items.join(', ')} FROM ${view} t`];
  if (closed) clauses.push(`LEFT JOIN (${closed}) closed ON closed._row_id = t._row_id`);
  if (data.without.length > 0) clauses.push(`WHERE (t.${ORIGIN_NAME} IN ${originList(data.without)}) IS NOT TRUE`);
  if (isOrdered) clauses.push('ORDER BY t._tidegate_file, t._tidegate_part, t._tidegate_line');
  return clauses.join(' ');
}

/** The quarantined rows that were replayed or discarded, with who did that. */
async function closedRows(session: SparkSession, closures: readonly Closure[]): Promise<string> {
  const text = (value: string | null) => (value === null ? sparkCast('NULL', STRING) : sparkText(value));
  const selects = [noRows([ROW_ID, ROW_ID, ...CLOSURE_COLUMNS])];
  for (const { path, status, at, by, reason, edit } of closures) {
    const facts = [text(status), sparkCast(text(at.toISOString()), TIMESTAMP), ...[by, reason, edit].map(text)];
    selects.push(`SELECT _row_id, ${facts.join(', ')} FROM ${await session.view('parquet', [path], [ROW_ID])}`);
  }
  return `SELECT * FROM (${selects.join(' UNION ALL ')}) AS c(_row_id, status, at, by, reason, edit)`;
}

/** Counts a table's rows from these origins, by origin and file. Closed rows of a quarantine don't count. */
export async function originCounts(
  session: SparkSession,
  data: TableData,
  origins: readonly string[],
): Promise<OriginCount[]> {
  if (origins.length === 0) return [];
  const hasClosures = data.closures.length > 0;
  const view = await filesOfTable(session, data, hasClosures ? [ROW_ID] : [], [`${LOCATION} AS file`]);
  if (!view) return [];
  const open = hasClosures ? `ANTI JOIN (${await closedRows(session, data.closures)}) USING (_row_id)` : '';
  const rows = await session.rows(
    [`CAST(${ORIGIN_NAME} AS string)`, 'file', 'count(*)'],
    `FROM ${view} ${open} WHERE ${ORIGIN_NAME} IN ${originList(origins)} GROUP BY ${ORIGIN_NAME}, file`,
  );
  return rows.map(([origin, file, count]) => ({ origin: String(origin), file: String(file), rows: Number(count) }));
}
