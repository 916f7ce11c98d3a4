import type { Closure } from '@tidegate/lake';
import {
  type Column,
  containsKind,
  type DataType,
  duckdbType,
  positionalName,
  positionalNames,
  quoteName,
  quoteText,
  TIMESTAMP,
  typed,
} from '@tidegate/sql';
import { type InputData, shapeOf } from '../engine.js';

/** DuckDB takes each path for a glob, so that `a[1].csv` would read `a1.csv`. */
export const escapeGlob = (path: string) => path.replace(/[*?[]/g, '[$&]');

export function pathList(paths: readonly string[]): string {
  return `[${paths.map((path) => quoteText(escapeGlob(path))).join(', ')}]`;
}

/** Off, because a folder named `key=value` anywhere in the path would add a column, or overwrite one. */
export const NO_PARTITIONS = 'hive_partitioning = false';

export function emptySql(columns: readonly Column[]): string {
  return `SELECT ${columns.map(({ type }) => typed('NULL', type)).join(', ')} WHERE false`;
}

/** A value as the lake's files hold it. Going through microseconds is 20 times faster than the cast. */
export function toStored(sql: string, type: DataType): string {
  return type.kind === 'timestamp'
    ? `make_timestamptz(epoch_us(${sql}))`
    : `CAST(${sql} AS ${duckdbType(type, 'TIMESTAMPTZ')})`;
}

function fromStored(sql: string, type: DataType): string {
  if (type.kind === 'timestamp') return `make_timestamp(epoch_us(${sql}))`;
  return containsKind(type, 'timestamp') ? typed(sql, type) : sql;
}

export function tableSql(data: Extract<InputData, { kind: 'table' }>): string {
  const { columns } = shapeOf(data);
  const selects = data.groups.map(({ width, paths }) => {
    const addedLater = data.columns.slice(width);
    const values = columns.map((column) =>
      addedLater.includes(column) ? typed('NULL', column.type) : fromStored(quoteName(column.name), column.type),
    );
    return `SELECT ${values.join(', ')} FROM read_parquet(${pathList(paths)}, ${NO_PARTITIONS})`;
  });
  const rows = selects.join(' UNION ALL ') || emptySql(columns);
  return data.quarantine ? withClosures(rows, columns, data.closures) : rows;
}

/** A quarantine's files never change. The rows that were replayed or discarded since are listed in files of their own. */
function withClosures(rows: string, columns: readonly Column[], closures: readonly Closure[]): string {
  const each = (value: (closure: Closure) => string | null) => {
    const texts = closures.map(value).map((text) => (text === null ? 'NULL' : quoteText(text)));
    return `CAST([${texts.join(', ')}] AS VARCHAR[])[closed.position]`;
  };
  const closed =
    closures.length > 0
      ? `SELECT _row_id, CAST(file_index AS BIGINT) + 1 AS position FROM read_parquet(${pathList(closures.map(({ path }) => path))}, ${NO_PARTITIONS})`
      : "SELECT '' AS _row_id, 0 AS position WHERE false";
  const values = columns.map(({ name }, index) =>
    name === '_status' ? `coalesce(${each(({ status }) => status)}, 'open')` : positionalName(index),
  );
  const facts = [each(({ by }) => by), each(({ reason }) => reason), each(({ edit }) => edit)];
  const id = positionalName(columns.findIndex(({ name }) => name === '_row_id'));
  return `SELECT ${[
    ...values,
    typed(
      each(({ at }) => at.toISOString()),
      TIMESTAMP,
    ),
    ...facts,
  ].join(', ')}
    FROM (${rows}) AS r(${positionalNames(columns.length)}) LEFT JOIN (${closed}) AS closed ON closed._row_id = ${id}`;
}
