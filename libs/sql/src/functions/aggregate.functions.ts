import {
  arrayOf,
  BIGINT,
  BOOLEAN,
  type DataType,
  decimal,
  type DecimalType,
  DOUBLE,
  isIntegral,
  isNested,
  MAX_PRECISION,
  STRING,
} from '../data-type.js';
import { duckdbCast, evaluatedFirst, quoteText } from '../duckdb/duckdb.text.js';
import { sortable } from '../duckdb/sort.key.js';
import { fullIntervalOf } from '../interval.js';
import { invalidSql, unsupported } from '../sql.errors.js';
import { type Call, fixed, type FunctionTable, generic, type SparkFunction } from '../translation/spark.function.js';
import type { TypedSql } from '../translation/value.js';
import { amountArgument } from './arithmetic.functions.js';
import { divideDecimals, fromDigits } from './decimal.arithmetic.js';
import { requireEquality } from './predicate.functions.js';
import { divideInterval } from './time.arithmetic.js';

const atMost = (precision: number, scale: number) =>
  decimal(Math.min(precision, MAX_PRECISION), Math.min(scale, MAX_PRECISION));

/** An aggregate that DuckDB has too, whose argument and result are of this type. */
const ofType = (type: DataType, name: string) =>
  fixed([1, 1], type, (call) => call.aggregate(name, call.as(0, type)), 'aggregate');

/** The first argument's value in the row where the last is least or greatest. */
const pick = (name: 'min' | 'max', arity: number) =>
  generic(
    [arity, arity],
    (call) => {
      const value = call.arg(0);
      const key = call.arg(arity - 1);
      requireEquality(key.type, call.at);
      const isPlain = arity === 1 && !isNested(key.type);
      return {
        type: value.type,
        sql: isPlain
          ? call.aggregate(name, value.sql)
          : call.aggregate(`arg_${name}_null`, value.sql, sortable(key.sql, key.type)),
      };
    },
    'aggregate',
  );

/** Without an order, which row comes first is up to the engine, as in Spark. */
const firstOrLast = (name: 'first' | 'last'): SparkFunction => ({
  ...generic(
    [1, 2],
    (call) => {
      const { sql, type } = call.arg(0);
      const skipsNulls = call.flag(1, call.ignoresNulls);
      if (call.isWindow) return { type, sql: call.aggregate(name, sql + (skipsNulls ? ' IGNORE NULLS' : '')) };
      return { type, sql: call.where(skipsNulls ? `${sql} IS NOT NULL` : 'true').aggregate(name, sql + call.order) };
    },
    'aggregate',
  ),
  canIgnoreNulls: true,
});

const collect = (isSet: boolean) =>
  generic(
    [1, 1],
    (call) => {
      const { sql, type } = call.arg(0);
      const list = call.where(`${sql} IS NOT NULL`).aggregate('list', isSet ? sql : sql + call.order);
      return {
        type: arrayOf(type),
        sql: duckdbCast(`coalesce(${isSet ? `list_sort(list_distinct(${list}))` : list}, [])`, arrayOf(type)),
      };
    },
    'aggregate',
  );

const bits = (name: string) =>
  generic([1, 1], (call) => ({ type: call.arg(0).type, sql: call.aggregate(name, call.arg(0).sql) }), 'aggregate');

function listAgg(call: Call): string {
  if (call.isDistinct && call.hasOrder && !call.order.startsWith(` ORDER BY ${call.as(0, STRING)} `)) {
    throw invalidSql(
      call.at,
      `With DISTINCT, ${call.name} can only order by its own text. CAST the value to STRING in both places.`,
    );
  }
  const separator = call.args.length > 1 ? quoteText(call.constant(1)) : "''";
  // Without an order, DuckDB would list distinct values differently from one run to the next.
  const order = call.isDistinct && !call.hasOrder ? ` ORDER BY ${call.as(0, STRING)}` : call.order;
  return call.aggregate('string_agg', call.as(0, STRING), separator + order);
}

function decimalAverage(total: { sql: string; scale: number }, count: string, type: DecimalType): string {
  const dividend = { sql: total.sql, type: decimal(MAX_PRECISION, total.scale) };
  return divideDecimals(dividend, { sql: `nullif(${count}, 0)`, type: decimal(20, 0) }, type);
}

/** The name of a call that only Tidegate makes. It takes a sum of decimals, their count, and a NULL of the result's type. */
export const AVERAGE_OF_SUM = 'average of sum';

/** Gives exactly what `avg` gives. A division in SQL would round twice. */
export const averageOfSum = generic([3, 3], (call) => {
  const total = call.arg(0);
  const { type } = call.arg(2);
  if (total.type.kind !== 'decimal' || type.kind !== 'decimal')
    throw invalidSql(call.at, `${call.name} takes decimals.`);
  return { type, sql: decimalAverage({ sql: total.sql, scale: total.type.scale }, call.arg(1).sql, type) };
});

/** A sum of decimals, or NULL past 38 digits. DuckDB's own would fail, so the high and the low digits are summed apart. */
function wideSum(call: Call, value: string, type: DecimalType): string {
  if (call.isDistinct)
    throw unsupported(call.at, `${call.name} with DISTINCT, for so many digits,`, 'Use SELECT DISTINCT in a subquery.');
  const digits = `CAST(replace(${duckdbCast(value, STRING)}, '.', '') AS HUGEINT)`;
  const half = `CAST('1${'0'.repeat(MAX_PRECISION / 2)}' AS HUGEINT)`;
  const sums = ['//', '%'].map((operator) => call.aggregate('sum', `${digits} ${operator} ${half}`));
  return evaluatedFirst(sums, (high, low) => `TRY(${fromDigits(`${high} * ${half} + ${low}`, type)})`);
}

/** With `orNull`, a total that overflows gives NULL. */
const sum = (orNull: boolean) =>
  generic(
    [1, 1],
    (call) => {
      const { sql, type: input } = amountArgument(call);
      let type = isIntegral(input) ? BIGINT : DOUBLE;
      if (input.kind === 'decimal') type = atMost(input.precision + 10, input.scale);
      if (input.kind === 'interval') type = input;
      if (orNull && type.kind === 'decimal' && type.precision === MAX_PRECISION)
        return { type, sql: wideSum(call, sql, type) };
      return { type, sql: (orNull ? 'TRY_' : '') + duckdbCast(call.aggregate('sum', sql), type) };
    },
    'aggregate',
  );

export function average(call: Call, orNull = false): TypedSql {
  const { sql, type: input } = amountArgument(call);
  const count = call.aggregate('count', sql);
  if (input.kind === 'interval') {
    const type = fullIntervalOf(input);
    return {
      type,
      sql: divideInterval(sum(orNull).translate(call), { sql: `nullif(${count}, 0)`, type: BIGINT }, type),
    };
  }
  if (input.kind !== 'decimal') return { type: DOUBLE, sql: call.aggregate('avg', duckdbCast(sql, DOUBLE)) };
  const type = atMost(input.precision + 4, input.scale + 4);
  const quotient = (total: string, rows: string) => decimalAverage({ sql: total, scale: input.scale }, rows, type);
  const total = orNull ? sum(true).translate(call).sql : call.aggregate('sum', sql);
  return {
    type,
    sql: orNull ? evaluatedFirst([total, count], (a, b) => `TRY(${quotient(a, b)})`) : quotient(total, count),
  };
}

export const AGGREGATE_FUNCTIONS: FunctionTable = {
  count: fixed(
    [1, Infinity],
    BIGINT,
    (call) => {
      const args = call.args.map(({ sql }) => sql);
      const row = `CASE WHEN ${args.map((sql) => `${sql} IS NOT NULL`).join(' AND ')} THEN row(${args.join(', ')}) END`;
      return call.aggregate('count', args.length > 1 ? row : args.join());
    },
    'aggregate',
  ),
  count_if: fixed(
    [1, 1],
    BIGINT,
    (call) => call.aggregate('count', `nullif(${call.as(0, BOOLEAN)}, false)`),
    'aggregate',
  ),
  sum: sum(false),
  try_sum: sum(true),
  'avg, mean': generic([1, 1], average, 'aggregate'),
  try_avg: generic([1, 1], (call) => average(call, true), 'aggregate'),
  min: pick('min', 1),
  max: pick('max', 1),
  min_by: pick('min', 2),
  max_by: pick('max', 2),
  'first, first_value, any_value': firstOrLast('first'),
  'last, last_value': firstOrLast('last'),
  'collect_list, array_agg': collect(false),
  collect_set: collect(true),
  'listagg, string_agg': { ...fixed([1, 2], STRING, listAgg, 'aggregate'), takesOrder: true },
  // Spark only estimates this. DuckDB gives the exact result, which is a valid estimate.
  approx_count_distinct: fixed(
    [1, 2],
    BIGINT,
    (call) => call.aggregate('count', `DISTINCT ${call.arg(0).sql}`),
    'aggregate',
  ),
  bit_and: bits('bit_and'),
  bit_or: bits('bit_or'),
  bit_xor: bits('bit_xor'),
  grouping: fixed([1, 1], { kind: 'tinyint' }, (call) => `grouping(${call.arg(0).sql})`, 'aggregate'),
  grouping_id: fixed(
    [1, Infinity],
    BIGINT,
    (call) => `grouping(${call.args.map(({ sql }) => sql).join(', ')})`,
    'aggregate',
  ),
  'bool_and, every': ofType(BOOLEAN, 'bool_and'),
  'bool_or, any, some': ofType(BOOLEAN, 'bool_or'),
};
