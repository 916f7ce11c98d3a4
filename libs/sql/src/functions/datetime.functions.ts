import {
  BIGINT,
  type DataType,
  DATE,
  decimal,
  findColumn,
  INT,
  isDatetime,
  isTimestamp,
  STRING,
  TIMESTAMP,
  TIMESTAMP_NTZ,
  typeName,
} from '../data-type.js';
import { cast } from '../duckdb/cast.js';
import { formatWithPattern, parseWithAnyPattern, parseWithPattern } from '../duckdb/datetime.pattern.js';
import { FIXED_CLOCK_VARIABLE, once } from '../duckdb/duckdb.text.js';
import { raise } from '../duckdb/raised.errors.js';
import { invalidSql, unsupported } from '../sql.errors.js';
import { type Call, fixed, type FunctionTable, generic, scalar } from '../translation/spark.function.js';
import { orNullOnError } from './arithmetic.functions.js';
import { shifted, zoneArgument } from './zone.functions.js';

const DATE_UNITS = {
  year: ['year', 'yyyy', 'yy'],
  quarter: ['quarter'],
  month: ['month', 'mm', 'mon'],
  week: ['week'],
};
const TIME_UNITS = {
  ...DATE_UNITS,
  day: ['day', 'dd'],
  hour: ['hour'],
  minute: ['minute'],
  second: ['second'],
  millisecond: ['millisecond'],
  microsecond: ['microsecond'],
};

const WHOLE_SECONDS = 'yyyy-MM-dd HH:mm:ss';

function unit(call: Call, index: number, units: Record<string, string[]>): string {
  const written = call.constant(index);
  const found = Object.entries(units).find(([, names]) => names.includes(written.toLowerCase()));
  if (found) return found[0];
  throw unsupported(call.arg(index).at, `The unit "${written}"`, `Use one of: ${Object.keys(units).join(', ')}.`);
}

/** A function that reads text as a date or time, by the pattern that it is given or else by `fallback`. */
const parse = (type: DataType, orNull: boolean, fallback?: string) =>
  fixed([1, 2], type, (call) => {
    const value = call.arg(0);
    const given = call.args[1];
    const pattern = given ? given.constant : fallback;
    if ((!given && !fallback) || isDatetime(value.type)) return cast(value, type, orNull);
    const shown = pattern === undefined ? 'its pattern' : `the pattern "${pattern}"`;
    const message = `The value {} of ${value.label} doesn't match ${shown}. Mend it, or use try_to_timestamp.`;
    return once([call.as(0, STRING), call.optional(1, STRING, "''")], (text, patternOfRow) => {
      const parsed =
        pattern === undefined
          ? parseWithAnyPattern(text, patternOfRow, type)
          : parseWithPattern(text, pattern, given?.at ?? call.at, type);
      const failure = `CASE WHEN ${text} IS NOT NULL AND ${patternOfRow} IS NOT NULL THEN ${raise('cast_failed', message, text)} END`;
      return orNull ? parsed : `coalesce(${parsed}, ${failure})`;
    });
  });

/** `make_timestamp` of a date, or of six numbers and maybe a zone. */
const makeTimestamp = (type: DataType) =>
  fixed([1, type.kind === 'timestamp' ? 7 : 6], type, (call) => {
    if (call.args.length === 1) return call.as(0, DATE);
    if (call.args.length < 6) throw unsupported(call.at, `${call.name} with a TIME`, 'Give it six numbers.');
    const parts = [0, 1, 2, 3, 4].map((index) => call.as(index, INT));
    const local = once([...parts, call.as(5, decimal(16, 6))], (year, month, day, hour, minute, second) => {
      const isWrong = `(${hour} = 24 OR ${second} NOT BETWEEN 0 AND 60) AND ${[year, month, day, hour, minute, second].join(' IS NOT NULL AND ')} IS NOT NULL`;
      const start = `make_timestamp(${[year, month, day, hour, minute].join(', ')}, 0)`;
      return `CASE WHEN ${isWrong} THEN ${raise('invalid_value', 'That is no time of day.')} ELSE ${start} + to_microseconds(CAST(${second} * 1000000 AS BIGINT)) END`;
    });
    return call.args.length > 6 ? shifted(`(${local})`, zoneArgument(call, 6), 'to') : local;
  });

const part = (of: DataType, name: string, offset = 0) => scalar([of], INT, (value) => `${name}(${value}) + ${offset}`);

/** The start of the statement's transaction, so every row of a batch gets the same, unless the clock has been fixed. */
const NOW = `coalesce(CAST(getvariable('${FIXED_CLOCK_VARIABLE}') AS TIMESTAMP), make_timestamp(epoch_us(current_timestamp)))`;

export const DATETIME_FUNCTIONS: FunctionTable = {
  'current_date, curdate': { ...fixed([0, 0], DATE, () => NOW), drift: 'mixed' },
  'current_timestamp, now': { ...fixed([0, 0], TIMESTAMP, () => NOW), drift: 'stamp' },
  localtimestamp: { ...fixed([0, 0], TIMESTAMP_NTZ, () => NOW), drift: 'stamp' },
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
  dayname: scalar([DATE], STRING, (date) => `strftime(${date}, '%a')`),
  monthname: scalar([DATE], STRING, (date) => `strftime(${date}, '%b')`),
  'make_timestamp, make_timestamp_ltz': makeTimestamp(TIMESTAMP),
  make_timestamp_ntz: makeTimestamp(TIMESTAMP_NTZ),
  'try_make_timestamp, try_make_timestamp_ltz': orNullOnError(makeTimestamp(TIMESTAMP)),
  try_make_timestamp_ntz: orNullOnError(makeTimestamp(TIMESTAMP_NTZ)),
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
  to_date: { ...parse(DATE, false), castsTo: DATE },
  'to_timestamp, to_timestamp_ltz': parse(TIMESTAMP, false),
  try_to_timestamp: parse(TIMESTAMP, true),
  try_to_date: parse(DATE, true),
  to_timestamp_ntz: parse(TIMESTAMP_NTZ, false),
  window_time: generic([1, 1], (call) => {
    const { sql, type, label, at } = call.arg(0);
    const end = type.kind === 'struct' ? findColumn(type.fields, 'end') : undefined;
    if (!end || !isTimestamp(end.type))
      throw invalidSql(at, `window_time takes what window(...) gives, and ${label} is ${typeName(type)}.`);
    return { type: end.type, sql: `(struct_extract(${sql}, 'end') - to_microseconds(1))` };
  }),
  'unix_timestamp, to_unix_timestamp': {
    ...fixed([0, 2], BIGINT, (call) => {
      const time = call.args.length === 0 ? NOW : parse(TIMESTAMP, false, WHOLE_SECONDS).translate(call).sql;
      return `epoch_us(${time}) // 1000000`;
    }),
    driftWithoutArguments: 'stamp',
  },
  from_unixtime: fixed([1, 2], STRING, (call) =>
    formatWithPattern(
      `make_timestamp(${call.as(0, BIGINT)} * 1000000)`,
      call.args.length > 1 ? call.constant(1) : WHOLE_SECONDS,
      call.at,
    ),
  ),
};
