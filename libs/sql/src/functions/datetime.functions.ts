import type { Place } from '@tidegate/core';
import { BIGINT, type DataType, DATE, INT, STRING, TIMESTAMP } from '../data-type.js';
import { unsupported } from '../sql.errors.js';
import type { ExpressionOf } from '../syntax/ast.js';
import { cast } from '../translation/cast.js';
import { formatWithPattern, parseWithPattern } from '../translation/datetime.pattern.js';
import { once, raise, typed } from '../translation/duckdb.text.js';
import { type Call, fixed, type FunctionTable, scalar } from '../translation/spark.function.js';
import { coerce } from '../translation/type.coercion.js';
import type { Result, Value } from '../translation/value.js';

const DATE_UNITS = {
  year: ['year', 'yyyy', 'yy'],
  quarter: ['quarter'],
  month: ['month', 'mm', 'mon'],
  week: ['week'],
};
const TIME_UNITS = { ...DATE_UNITS, day: ['day', 'dd'], hour: ['hour'], minute: ['minute'], second: ['second'] };

/** A date stays a date when whole days or months are added. */
export function addInterval(value: Value, interval: ExpressionOf<'interval'>, sign: 1 | -1, at: Place): Result {
  if (value.type.kind === 'unknown') return value;
  if (value.type.kind === 'string') throw unsupported(at, 'Adding an interval to text', 'CAST the text to TIMESTAMP.');
  const type = value.type.kind === 'date' && interval.wholeDays ? DATE : TIMESTAMP;
  const span = `to_months(${sign * interval.months}) + to_seconds(${sign * interval.seconds})`;
  return { type, sql: typed(`${coerce(value, TIMESTAMP, 'An interval')} + (${span})`, type) };
}

function unit(call: Call, index: number, units: Record<string, string[]>): string {
  const written = call.constant(index);
  const found = Object.entries(units).find(([, names]) => names.includes(written.toLowerCase()));
  if (found) return found[0];
  throw unsupported(call.arg(index).at, `The unit "${written}"`, `Use one of: ${Object.keys(units).join(', ')}.`);
}

const parse = (type: DataType, orNull: boolean) =>
  fixed([1, 2], type, (call) => {
    const value = call.arg(0);
    if (call.args.length === 1 || ['date', 'timestamp'].includes(value.type.kind)) return cast(value, type, orNull);
    const pattern = call.constant(1);
    const message = `The value {} of ${value.label} doesn't match the pattern "${pattern}". Mend it, or use try_to_timestamp.`;
    return once([call.as(0, STRING)], (text) => {
      const parsed = parseWithPattern(text, pattern, call.arg(1).at);
      const failure = `CASE WHEN ${text} IS NOT NULL THEN ${raise('cast_failed', message, text)} END`;
      return orNull ? parsed : `coalesce(${parsed}, ${failure})`;
    });
  });

const part = (of: DataType, name: string, offset = 0) => scalar([of], INT, (value) => `${name}(${value}) + ${offset}`);

/** The start of the statement's transaction, so every row of a batch gets the same. */
const NOW = 'make_timestamp(epoch_us(current_timestamp))';

export const DATETIME_FUNCTIONS: FunctionTable = {
  'current_date, curdate': { ...fixed([0, 0], DATE, () => NOW), drift: 'mixed' },
  'current_timestamp, now': { ...fixed([0, 0], TIMESTAMP, () => NOW), drift: 'stamp' },
  year: part(DATE, 'year'),
  quarter: part(DATE, 'quarter'),
  month: part(DATE, 'month'),
  'day, dayofmonth': part(DATE, 'day'),
  dayofweek: part(DATE, 'dayofweek', 1),
  weekday: part(DATE, 'isodow', -1),
  dayofyear: part(DATE, 'dayofyear'),
  weekofyear: part(DATE, 'weekofyear'),
  hour: part(TIMESTAMP, 'hour'),
  minute: part(TIMESTAMP, 'minute'),
  second: part(TIMESTAMP, 'second'),
  date_add: scalar([DATE, INT], DATE, (date, days) => `${date} + ${days}`),
  date_sub: scalar([DATE, INT], DATE, (date, days) => `${date} - ${days}`),
  'datediff, date_diff': scalar([DATE, DATE], INT, (end, start) => `${end} - ${start}`),
  add_months: scalar([DATE, INT], DATE, (date, months) => `${date} + to_months(${months})`),
  last_day: scalar([DATE], DATE, (date) => `last_day(${date})`),
  make_date: scalar([INT, INT, INT], DATE, (year, month, day) => `make_date(${year}, ${month}, ${day})`),
  date_trunc: fixed(
    [2, 2],
    TIMESTAMP,
    (call) => `date_trunc('${unit(call, 0, TIME_UNITS)}', ${call.as(1, TIMESTAMP)})`,
  ),
  trunc: fixed([2, 2], DATE, (call) => `date_trunc('${unit(call, 1, DATE_UNITS)}', ${call.as(0, DATE)})`),
  date_format: fixed([2, 2], STRING, (call) =>
    formatWithPattern(call.as(0, TIMESTAMP), call.constant(1), call.arg(1).at),
  ),
  to_date: parse(DATE, false),
  to_timestamp: parse(TIMESTAMP, false),
  try_to_timestamp: parse(TIMESTAMP, true),
  timestamp_millis: scalar([BIGINT], TIMESTAMP, (millis) => `make_timestamp(${millis} * 1000)`),
};
