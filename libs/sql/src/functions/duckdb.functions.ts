import { nearest, type Place } from '@tidegate/core';
import { UNKNOWN, type DataType } from '../data-type.js';
import { notOnSpark, unsupported } from '../sql.errors.js';
import { isSpark, type Dialect } from '../translation/dialect.js';
import { typed } from '../translation/duckdb.text.js';
import { generic, type SparkFunction } from '../translation/spark.function.js';
import { DUCKDB_AGGREGATES, DUCKDB_SCALARS } from './duckdb.names.js';

/** `duckdb.NAME(...)`, which has DuckDB's meaning on purpose. */
export function duckdbFunction(name: string, at: Place, dialect: Dialect): SparkFunction {
  if (isSpark(dialect)) throw notOnSpark(at, `duckdb.${name}`, "Use one of Spark's functions.");
  const isAggregate = DUCKDB_AGGREGATES.has(name);
  if (!isAggregate && !DUCKDB_SCALARS.has(name)) {
    const near = nearest(name, [...DUCKDB_SCALARS, ...DUCKDB_AGGREGATES]);
    const fix = near
      ? `Did you mean duckdb.${near}?`
      : "Only DuckDB's plain scalar and aggregate functions can be called.";
    throw unsupported(at, `The function duckdb.${name}`, fix);
  }
  return generic(
    [0, Infinity],
    (call) => {
      const literal = ({ sql, type }: { sql: string; type: DataType }) =>
        type.kind === 'string' ? sql.replace(/^CAST\((.*) AS VARCHAR\)$/s, '$1') : sql;
      const args = call.args.map((value) => (value.constant === undefined ? value.sql : literal(value)));
      // A literal can decide the type, as a pattern's list of names does. Any other argument matters only by its type.
      const columns = call.args.map(({ type }, index) => `${typed('NULL', type)} AS a${index}`);
      const stand = call.args.map((value, index) =>
        value.constant === undefined && !isFixed(value.sql) ? `a${index}` : (args[index] ?? ''),
      );
      const type = dialect.typeOf(
        `SELECT "${name}"(${stand.join(', ')}) FROM (SELECT ${['1', ...columns].join(', ')})`,
        at,
      );
      if (!type) return { type: UNKNOWN, sql: 'NULL' };
      return {
        type,
        sql: typed(isAggregate ? call.aggregate(`"${name}"`, ...args) : `"${name}"(${args.join(', ')})`, type),
      };
    },
    isAggregate ? 'aggregate' : 'scalar',
  );
}

/** An array of literals. */
const isFixed = (sql: string) =>
  /^CAST\(\[(?:CAST\('(?:[^']|'')*' AS [\w(), ]+?\)(?:, )?)*\] AS [\w(), ]+\[\]\)$/.test(sql);
