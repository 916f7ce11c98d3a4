import { type Column, containsKind, type DataType, duckdbType, quoteName, quoteText, typed } from '@tidegate/sql';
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
  return selects.join(' UNION ALL ') || emptySql(columns);
}
