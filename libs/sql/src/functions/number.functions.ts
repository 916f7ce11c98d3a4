import {
  BIGINT,
  type DataType,
  DATE,
  decimal,
  DOUBLE,
  INT,
  isFloating,
  isIntegral,
  isNumeric,
  MAX_PRECISION,
  typeName,
} from '../data-type.js';
import { invalidSql, unsupported } from '../sql.errors.js';
import { cast } from '../translation/cast.js';
import { once, raise, typed } from '../translation/duckdb.text.js';
import { type Call, fixed, type FunctionTable, generic, scalar } from '../translation/spark.function.js';
import { asDecimal, unify } from '../translation/type.coercion.js';
import type { Result, Value } from '../translation/value.js';
import { addDecimals, decimalOperand, divideDecimals, multiplyDecimals, quotientType } from './decimal.arithmetic.js';

/** The arguments in their common type, which must be a number. */
function operands(call: Call): { type: DataType; sql: string[] } {
  if (call.args.every(({ isJsonText }) => isJsonText))
    return { type: DOUBLE, sql: call.args.map((arg) => cast(arg, DOUBLE)) };
  const common = unify(call.args, call.at, `"${call.name}"`);
  if (isNumeric(common.type)) return common;
  if (common.type.kind === 'void') return { type: DOUBLE, sql: common.sql.map((sql) => typed(sql, DOUBLE)) };
  if (common.type.kind === 'date' || common.type.kind === 'timestamp') {
    throw unsupported(call.at, `"${call.name}" on these dates or timestamps`, 'Use datediff, or add an INTERVAL.');
  }
  throw invalidSql(call.at, `"${call.name}" takes numbers, not ${typeName(common.type)}. CAST them.`);
}

/** A number argument as it is, or text as a double. */
export function numberArgument(call: Call, index = 0): Result {
  const value = call.arg(index);
  return isNumeric(value.type) ? value : { sql: call.as(index, DOUBLE), type: DOUBLE };
}

const arithmetic = (operator: '+' | '-' | '*') =>
  generic([2, 2], (call) => {
    const [left, right] = [call.arg(0), call.arg(1)];
    const [date, days] = operator === '+' && right.type.kind === 'date' ? [right, left] : [left, right];
    if (operator !== '*' && date.type.kind === 'date' && isIntegral(days.type)) {
      return { type: DATE, sql: `(${date.sql} ${operator} ${cast(days, INT)})` };
    }
    const { type, sql } = operands(call);
    if (type.kind !== 'decimal') return { type, sql: `(${sql.join(` ${operator} `)})` };
    const operand = (value: Value) => decimalOperand(value.type.kind === 'void' ? { ...value, type } : value);
    const [a, b] = [operand(left), operand(right)];
    return operator === '*' ? multiplyDecimals(a, b) : addDecimals(operator, a, b);
  });

/** Dividing by zero is an error, or NULL with `orNull`, unless the dividend is NULL. */
function guarded(call: Call, args: string[], divide: (a: string, b: string) => string, orNull = false): string {
  const message = `${call.arg(0).label} is divided by ${call.arg(1).constant ?? `${call.arg(1).label}, which is 0`}. Use try_divide to get NULL.`;
  const onZero = orNull ? 'NULL' : raise('divide_by_zero', message);
  return once(
    args,
    (a, b) => `CASE WHEN ${b} <> 0 THEN ${divide(a, b)} WHEN ${b} = 0 AND ${a} IS NOT NULL THEN ${onZero} END`,
  );
}

const division = (orNull: boolean) =>
  generic([2, 2], (call) => {
    const common = operands(call);
    if (common.type.kind !== 'decimal') {
      const doubles = common.sql.map((sql) => typed(sql, DOUBLE));
      return { type: DOUBLE, sql: guarded(call, doubles, (a, b) => `${a} / ${b}`, orNull) };
    }
    const [top, bottom] = [decimalOperand(call.arg(0)), decimalOperand(call.arg(1))];
    const type = quotientType(top.type, bottom.type);
    const divide = (a: string, b: string) => divideDecimals({ ...top, sql: a }, { ...bottom, sql: b }, type);
    return { type, sql: guarded(call, [top.sql, bottom.sql], divide, orNull) };
  });

const keepingType = (template: (sql: string) => string) =>
  generic([1, 1], (call) => {
    const { sql, type } = numberArgument(call);
    return { type, sql: template(sql) };
  });

const toWhole = (name: 'floor' | 'ceil') =>
  generic([1, 1], (call) => {
    const { sql, type } = numberArgument(call);
    if (isIntegral(type)) return { type: BIGINT, sql: typed(sql, BIGINT) };
    const whole = type.kind === 'decimal' ? decimal(type.precision - type.scale + Math.sign(type.scale), 0) : BIGINT;
    return { type: whole, sql: typed(`${name}(${sql})`, whole) };
  });

function round(call: Call): Result {
  const { sql, type } = numberArgument(call);
  const places = call.args.length > 1 ? Number(call.constant(1)) : 0;
  if (!Number.isInteger(places) || Math.abs(places) > 15) throw unsupported(call.at, `Rounding to ${places} places`);
  if (isFloating(type)) {
    // Spark rounds the digits that print the number. Where those don't fit the decimal, there is nothing to round.
    const scale = Math.max(places, 0);
    const digits = (x: string) =>
      `TRY_CAST(CAST(CAST(${x} AS DOUBLE) AS VARCHAR) AS DECIMAL(${MAX_PRECISION}, ${places < 0 ? 18 : scale}))`;
    return {
      type,
      sql: once([sql], (x) => `coalesce(${typed(`CAST(round(${digits(x)}, ${places}) AS VARCHAR)`, type)}, ${x})`),
    };
  }
  const exact = asDecimal(type);
  const scale = Math.max(0, Math.min(exact.scale, places));
  const precision = Math.max(exact.precision - exact.scale + 1 + scale, 1 - places);
  const rounded = type.kind === 'decimal' ? decimal(Math.min(precision, MAX_PRECISION), scale) : type;
  return { type: rounded, sql: typed(`round(${typed(sql, decimal(MAX_PRECISION, exact.scale))}, ${places})`, rounded) };
}

const logarithm = (name: string) => scalar([DOUBLE], DOUBLE, (x) => `CASE WHEN ${x} > 0 THEN ${name}(${x}) END`);

export const NUMBER_FUNCTIONS: FunctionTable = {
  '+': arithmetic('+'),
  '-': arithmetic('-'),
  '*': arithmetic('*'),
  '/': division(false),
  try_divide: division(true),
  '%, mod': generic([2, 2], (call) => {
    const { type, sql } = operands(call);
    return {
      type,
      sql: typed(
        guarded(call, sql, (a, b) => `${a} % ${b}`),
        type,
      ),
    };
  }),
  div: generic([2, 2], (call) => {
    const { type, sql } = operands(call);
    if (!isIntegral(type)) throw unsupported(call.at, `div on ${typeName(type)}`, 'CAST both sides to BIGINT.');
    return { type: BIGINT, sql: guarded(call, sql, (a, b) => `${typed(a, BIGINT)} // ${b}`) };
  }),
  negative: keepingType((x) => `(- ${x})`),
  positive: keepingType((x) => x),
  abs: keepingType((x) => `abs(${x})`),
  floor: toWhole('floor'),
  'ceil, ceiling': toWhole('ceil'),
  round: generic([1, 2], round),
  'sign, signum': scalar([DOUBLE], DOUBLE, (x) => `CASE WHEN isnan(${x}) THEN ${x} ELSE sign(${x}) END`),
  sqrt: scalar([DOUBLE], DOUBLE, (x) => `CASE WHEN ${x} < 0 THEN 'nan'::DOUBLE ELSE sqrt(${x}) END`),
  'power, pow': scalar([DOUBLE, DOUBLE], DOUBLE, (x, y) => `pow(${x}, ${y})`),
  exp: scalar([DOUBLE], DOUBLE, (x) => `exp(${x})`),
  ln: logarithm('ln'),
  log10: logarithm('log10'),
  'rand, random': { ...fixed([0, 0], DOUBLE, () => 'random()'), drift: 'stamp' },
};
