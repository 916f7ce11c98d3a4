import { type Closure, type TableData, typesInGroup } from '@tidegate/lake';
import {
  BIGINT,
  type Column,
  containsKind,
  convertedTo,
  type DataType,
  duckdbCast,
  duckdbType,
  offlineDialect,
  positionalName,
  positionalNames,
  quoteName,
  quoteText,
  TIMESTAMP,
  TRACE,
  TRACE_FIELDS,
} from '@tidegate/sql';
import { type InputData, shapeOf } from '../engine.js';
import { traceColumnName, type TraceMode, traceOfRow, type TraceSql } from '../trace.columns.js';

/** Escapes a path. DuckDB takes each path for a glob, so `a[1].csv` would otherwise read `a1.csv`. */
export const escapeGlob = (path: string) => path.replace(/[*?[]/g, '[$&]');

/** An SQL list of these paths, for `read_parquet` and the like. */
export function pathList(paths: readonly string[]): string {
  return `[${paths.map((path) => quoteText(escapeGlob(path))).join(', ')}]`;
}

/** Turns DuckDB's partition columns off. With them, a folder named `key=value` anywhere in the path would add a column, or overwrite one. */
export const NO_PARTITIONS = 'hive_partitioning = false';

/** A query with these columns and no rows. */
export function emptySql(columns: readonly Column[]): string {
  return `SELECT ${columns.map(({ type }) => duckdbCast('NULL', type)).join(', ')} WHERE false`;
}

/** A value as the lake's files hold it. Going through microseconds is 20 times faster than the cast. */
export function toStored(sql: string, type: DataType): string {
  return type.kind === 'timestamp'
    ? `make_timestamptz(epoch_us(${sql}))`
    : `CAST(${sql} AS ${duckdbType(type, 'TIMESTAMPTZ')})`;
}

function fromStored(sql: string, type: DataType): string {
  if (type.kind === 'timestamp') return `make_timestamp(epoch_us(${sql}))`;
  return containsKind(type, 'timestamp') ? duckdbCast(sql, type) : sql;
}

const ORIGIN_NAME = traceColumnName('origin');
const originList = (origins: readonly string[]) => `(${origins.map(BigInt).join(', ')})`;

/** From one SQL value for each file of a scan, SQL for the value of the row's file. */
export function byFile(values: readonly string[]): string {
  return values.length > 1 ? `[${values.join(', ')}][CAST(file_index AS BIGINT) + 1]` : values.join();
}

/** SQL for a row's trace. */
export function traceStruct(fields: TraceSql): string {
  const values = TRACE_FIELDS.map(
    ({ name, type }) => `${quoteText(name)}: ${duckdbCast(fields[name] ?? 'NULL', type)}`,
  );
  return `{${values.join(', ')}}`;
}

/** A file's column of one of these names would hide the one of DuckDB's own, so it is read under another. */
const scannedName = (name: string) => quoteName(/^file_(?:index|row_number)$/i.test(name) ? `_tidegate_${name}` : name);

/** The query that reads a table's files, or its quarantine's. With a `mode`, each row's trace comes last. */
export function tableSql(data: Extract<InputData, { kind: 'table' }>, mode?: TraceMode): string {
  const { columns } = shapeOf(data);
  const isTraced = mode !== undefined;
  const selects = data.groups.map((group) => {
    const { traced, paths, firstIds } = group;
    const types = typesInGroup(data, group);
    // A quarantine's own columns are not among the data's, and all its files have them.
    const typeInFiles = (column: Column) => (types.has(column) ? types.get(column) : column.type);
    const values = columns.map((column) => {
      const type = typeInFiles(column);
      if (!type) return duckdbCast('NULL', column.type);
      return convertedTo({ sql: fromStored(scannedName(column.name), type), type }, column.type, offlineDialect());
    });
    if (mode) {
      const firstId = byFile(firstIds.map((id) => duckdbCast(id ?? 'NULL', BIGINT)));
      values.push(traceStruct(traceOfRow(group, { firstId, position: 'file_row_number' }, { ...data, mode })));
    }
    const leavesOutOrigins = traced && data.without.length > 0;
    const where = leavesOutOrigins ? `WHERE (${ORIGIN_NAME} IN ${originList(data.without)}) IS NOT TRUE` : '';
    const names = columns.filter(typeInFiles).map(({ name }) => name);
    const isRenamed = names.some((name) => scannedName(name) !== quoteName(name));
    const alias = isRenamed ? `AS f(${names.map(scannedName).join(', ')})` : '';
    return `SELECT ${values.join(', ')} FROM read_parquet(${pathList(paths)}, ${NO_PARTITIONS}) ${alias} ${where}`;
  });
  const allColumns = isTraced ? [...columns, TRACE] : columns;
  const rows = selects.length > 0 ? selects.join(' UNION ALL ') : emptySql(allColumns);
  return data.quarantine ? withClosures(rows, columns, data.closures, isTraced) : rows;
}

/**
 * The query that counts the rows of each origin in each file. In a quarantine, only the open rows count.
 * Undefined if no file can have such a row.
 */
export function originCountsSql({ groups, closures }: TableData, origins: readonly string[]): string | undefined {
  const tracedGroups = groups.filter(({ traced }) => traced);
  if (origins.length === 0 || tracedGroups.length === 0) return undefined;
  const isOpen = closures.length > 0 ? `AND _row_id NOT IN (SELECT _row_id FROM ${closureScan(closures)})` : '';
  const selects = tracedGroups.map(
    ({ paths }) => `SELECT ${ORIGIN_NAME}, _tidegate_file, count(*)
        FROM read_parquet(${pathList(paths)}, filename = '_tidegate_file', ${NO_PARTITIONS})
        WHERE ${ORIGIN_NAME} IN ${originList(origins)} ${isOpen} GROUP BY ALL`,
  );
  return selects.join(' UNION ALL ');
}

function closureScan(closures: readonly Closure[]): string {
  return `read_parquet(${pathList(closures.map(({ path }) => path))}, ${NO_PARTITIONS})`;
}

/**
 * Gives a quarantine's rows their status, and the columns that say who closed them. A quarantine's files never change, so
 * the rows that were replayed or discarded since are listed in files of their own, one for each closure.
 */
function withClosures(
  rows: string,
  columns: readonly Column[],
  closures: readonly Closure[],
  isTraced: boolean,
): string {
  /** SQL for a field of the closure that closed the row. It is NULL for an open row. */
  const ofClosure = (field: (closure: Closure) => string | null) => {
    const texts = closures.map(field).map((text) => (text === null ? 'NULL' : quoteText(text)));
    return `CAST([${texts.join(', ')}] AS VARCHAR[])[closed.position]`;
  };
  const closed =
    closures.length > 0
      ? `SELECT _row_id, CAST(file_index AS BIGINT) + 1 AS position FROM ${closureScan(closures)}`
      : "SELECT '' AS _row_id, 0 AS position WHERE false";
  const values = columns.map(({ name }, index) =>
    name === '_status' ? `coalesce(${ofClosure(({ status }) => status)}, 'open')` : positionalName(index),
  );
  const closedAt = ofClosure(({ at }) => at.toISOString());
  values.push(duckdbCast(closedAt, TIMESTAMP));
  values.push(ofClosure(({ by }) => by));
  values.push(ofClosure(({ reason }) => reason));
  values.push(ofClosure(({ edit }) => edit));
  if (isTraced) values.push(positionalName(columns.length));
  const id = positionalName(columns.findIndex(({ name }) => name === '_row_id'));
  const width = isTraced ? columns.length + 1 : columns.length;
  return `SELECT ${values.join(', ')}
    FROM (${rows}) AS r(${positionalNames(width)}) LEFT JOIN (${closed}) AS closed ON closed._row_id = ${id}`;
}
