import {
  CODE_WITH_E,
  DAY,
  type FileSource,
  formatOf,
  NUMBER,
  PLAIN_NUMBER,
  PLAIN_WHOLE,
  SPECIAL_FLOATS,
  timePatterns,
  WHOLE,
  zonedTimePattern,
} from '@tidegate/connectors';
import { TidegateError } from '@tidegate/core';
import {
  type DataType,
  DATE,
  duckdbCast,
  duckdbType,
  isDatetime,
  isFloating,
  isIntegral,
  parseWithPattern,
  quoteText,
  shifted,
  tryRead,
  typeName,
} from '@tidegate/sql';
import { matches } from './spelling.sql.js';

const when = (sql: string, pattern: string, value: string) => `WHEN ${matches(sql, pattern)} THEN ${value}`;

/** The length of a date as DuckDB prints it, and of a time in whole seconds. */
const PRINTED_LENGTHS: Partial<Record<DataType['kind'], number>> = { date: 10, timestamp: 19, timestamp_ntz: 19 };

/**
 * A WHEN clause for text that is just as DuckDB would print its value. Such text needs no pattern, which costs more than
 * printing. The clause repeats `sql`, so it is left out unless that is a bare name.
 */
function whenAsPrinted(sql: string, type: DataType): string {
  const direct = `TRY_CAST(${sql} AS ${duckdbType(type)})`;
  if (!/^\w+$/.test(sql)) return '';
  const length = PRINTED_LENGTHS[type.kind];
  const hasLength = length ? `strlen(${sql}) = ${length} AND ` : '';
  return `WHEN ${hasLength}CAST(${direct} AS VARCHAR) = ${sql} THEN ${direct}`;
}

/** SQL for an inferred float: `value`, or NULL if the text may be a code such as `12E3`, or has digits that the float would lose. */
function unlessLossy(sql: string, value: string, native: string, source: FileSource): string {
  const digits = (text: string) => `trim(regexp_replace(${text}, '[eE].*|\\D', '', 'g'), '0')`;
  const kept = [`CAST(${native} AS VARCHAR)`, `printf('%.17g', ${native})`].map(digits).join(', ');
  const isCode = formatOf(source).hasNumbersAsText ? matches(sql, CODE_WITH_E) : 'false';
  return `CASE WHEN ${isCode} THEN NULL WHEN strlen(${sql}) <= 16 THEN ${value} WHEN ${digits(sql)} IN (${kept}) THEN ${value} END`;
}

/** SQL for a time that was read from `text` as UTC, and that is in the source's `timeZone` unless the text names its own. */
function inTimeZone(text: string, time: string, source: FileSource): string {
  if (source.timeZone === undefined) return time;
  const inZone = shifted(time, quoteText(source.timeZone), 'to');
  const zoned = zonedTimePattern(source);
  return zoned ? `CASE ${when(text, zoned, time)} ELSE ${inZone} END` : inZone;
}

/** SQL that reads a file's text as a type, and gives NULL where it doesn't fit. `declared` is false for an inferred type. */
export function readText(sql: string, type: DataType, source: FileSource, declared: boolean): string {
  const value = readByOptions(sql, type, source, declared);
  const hasPattern = (source.dateFormat ?? source.timestampFormat) !== undefined;
  if (!hasPattern || !isDatetime(type) || !formatOf(source).hasTypedCells) return value;
  // A pattern is for the dates that a sheet has as text, and not for its real ones.
  const withoutPatterns = { ...source, dateFormat: undefined, timestampFormat: undefined };
  return `coalesce(${readByOptions(sql, type, withoutPatterns, declared)}, ${value})`;
}

function readByOptions(sql: string, type: DataType, source: FileSource, declared: boolean): string {
  const native = tryRead(sql, type);
  const shortcut = isFloating(type) ? '' : whenAsPrinted(sql, type);
  const matching = (pattern: string) => `CASE ${shortcut} ${when(sql, pattern, native)} END`;
  if (isIntegral(type)) return matching(declared ? WHOLE : PLAIN_WHOLE);
  if (isFloating(type)) {
    const value = matching(`${declared ? NUMBER : PLAIN_NUMBER}|${SPECIAL_FLOATS}`);
    return declared ? value : unlessLossy(sql, value, native, source);
  }
  switch (type.kind) {
    case 'string':
      return sql;
    case 'decimal':
      return matching(NUMBER);
    case 'boolean':
      return `CASE ${when(sql, '(?i:true)', 'true')} ${when(sql, '(?i:false)', 'false')} END`;
    case 'date':
      return source.dateFormat ? duckdbCast(parseWithPattern(sql, source.dateFormat, source.at), DATE) : matching(DAY);
    case 'timestamp_ntz': {
      if (source.timestampFormat) return parseWithPattern(sql, source.timestampFormat, source.at, type);
      const [withoutOffset] = timePatterns(declared);
      return matching(withoutOffset);
    }
    case 'timestamp': {
      if (source.timestampFormat)
        return inTimeZone(sql, parseWithPattern(sql, source.timestampFormat, source.at), source);
      const zoned = `make_timestamp(epoch_us(TRY_CAST(${sql} AS TIMESTAMPTZ)))`;
      const [inUtc, withOffset] = timePatterns(declared);
      return inTimeZone(
        sql,
        `CASE ${shortcut} ${when(sql, inUtc, native)} ${when(sql, withOffset, zoned)} END`,
        source,
      );
    }
    default: {
      const message = `Reading ${typeName(type)} from ${source.format} is not supported. Read it as STRING.`;
      throw new TidegateError('unsupported_sql', message, { at: source.at });
    }
  }
}
