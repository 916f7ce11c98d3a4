import { BIGINT, BOOLEAN, type DataType, decimal, DOUBLE, INT, isIntegral, MAX_PRECISION } from '../data-type.js';
import { cast } from '../translation/cast.js';
import { typed } from '../translation/duckdb.text.js';
import { fixed, type FunctionTable, generic } from '../translation/spark.function.js';
import { divideDecimals } from './decimal.arithmetic.js';
import { numberArgument } from './number.functions.js';
import { requireOrder } from './predicate.functions.js';

const atMost = (precision: number, scale: number) =>
  decimal(Math.min(precision, MAX_PRECISION), Math.min(scale, MAX_PRECISION));

const over = (type: DataType, name: string) =>
  fixed([1, 1], type, (call) => call.aggregate(name, call.as(0, type)), 'aggregate');

/** Gives one of its first argument's values. */
const pick = (name: string, arity: number) =>
  generic(
    [arity, arity],
    (call) => {
      requireOrder(call.arg(arity - 1).type, call.at);
      return { type: call.arg(0).type, sql: call.aggregate(name, ...call.args.map(({ sql }) => sql)) };
    },
    'aggregate',
  );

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
  sum: generic(
    [1, 1],
    (call) => {
      const { sql, type: input } = numberArgument(call);
      const wide = isIntegral(input) ? BIGINT : DOUBLE;
      const type = input.kind === 'decimal' ? atMost(input.precision + 10, input.scale) : wide;
      return { type, sql: typed(call.aggregate('sum', sql), type) };
    },
    'aggregate',
  ),
  'avg, mean': generic(
    [1, 1],
    (call) => {
      const { sql, type: input } = numberArgument(call);
      if (input.kind !== 'decimal') return { type: DOUBLE, sql: call.aggregate('avg', typed(sql, DOUBLE)) };
      const type = atMost(input.precision + 4, input.scale + 4);
      const total = { sql: call.aggregate('sum', sql), type: decimal(MAX_PRECISION, input.scale) };
      const count = { sql: `nullif(${call.aggregate('count', sql)}, 0)`, type: decimal(20, 0) };
      return { type, sql: divideDecimals(total, count, type) };
    },
    'aggregate',
  ),
  min: pick('min', 1),
  max: pick('max', 1),
  min_by: pick('arg_min_null', 2),
  max_by: pick('arg_max_null', 2),
  'stddev, stddev_samp, std': over(DOUBLE, 'stddev_samp'),
  stddev_pop: over(DOUBLE, 'stddev_pop'),
  'variance, var_samp': over(DOUBLE, 'var_samp'),
  var_pop: over(DOUBLE, 'var_pop'),
  median: over(DOUBLE, 'median'),
  'bool_and, every': over(BOOLEAN, 'bool_and'),
  'bool_or, any, some': over(BOOLEAN, 'bool_or'),
};

const ranking = (name: string) => fixed([0, 0], INT, (call) => call.aggregate(name), 'window');

const neighbour = (name: string) =>
  generic(
    [1, 3],
    (call) => {
      const { sql, type } = call.arg(0);
      const offset = call.args.length > 1 ? call.as(1, INT) : '1';
      const fallback = call.args.length > 2 ? cast(call.arg(2), type) : 'NULL';
      return { type, sql: call.aggregate(name, sql, offset, fallback) };
    },
    'window',
  );

export const WINDOW_FUNCTIONS: FunctionTable = {
  row_number: ranking('row_number'),
  rank: ranking('rank'),
  dense_rank: ranking('dense_rank'),
  lag: neighbour('lag'),
  lead: neighbour('lead'),
};
