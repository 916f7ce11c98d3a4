import { TidegateError } from '@tidegate/core';
import type { FileSource } from '@tidegate/definitions';
import {
  DATE,
  duckdbType,
  findColumn,
  isFloating,
  isIntegral,
  parseWithPattern,
  tryRead,
  typed,
  typeName,
  type Column,
  type DataType,
} from '@tidegate/sql';
import { matches } from './spelling.sql.js';

// 12.0 is twelve, but 12.000 may be twelve thousand.
const WHOLE = '[+-]?(?:\\d+(?:\\.(?:00?|0{4,}))?|(?:0|\\d{4,})\\.000)';
export const NUMBER = '[+-]?(?:\\d+\\.?\\d*|\\.\\d+)(?:[eE][+-]?\\d+)?';
// Where the type was only inferred, text such as 007, +49 or a 20-digit id is not a number: that would lose something.
const PLAIN_WHOLE = '-?(?:0|[1-9]\\d*)';
const PLAIN_NUMBER = '-?(?:(?:0|[1-9]\\d{0,14})(?:\\.\\d+)?|\\.\\d+)(?:[eE][+-]?\\d{1,2})?';
const DAY = '\\d{4}-\\d\\d-\\d\\d';
const CLOCK = '[ T](?:[01]\\d|2[0-3]):\\d\\d';

const when = (sql: string, pattern: string, value: string) => `WHEN ${matches(sql, pattern)} THEN ${value}`;

export function isDeclared({ schema, schemaHints }: FileSource, { name }: Column): boolean {
  return findColumn(schema ?? schemaHints, name) !== undefined;
}

/** Reads a file's text as a type. It gives NULL for text that doesn't fit. */
export function readText(sql: string, type: DataType, source: FileSource, declared: boolean): string {
  const native = tryRead(sql, type);
  // Text that is just as DuckDB would print its value needs no pattern, which costs more than printing it.
  const printed = { date: 10, timestamp: 19 }[type.kind as string];
  const direct = `TRY_CAST(${sql} AS ${duckdbType(type)})`;
  const asPrinted = /^\w+$/.test(sql)
    ? `WHEN ${printed ? `strlen(${sql}) = ${printed} AND ` : ''}CAST(${direct} AS VARCHAR) = ${sql} THEN ${direct}`
    : '';
  const matching = (pattern: string) => `CASE ${isFloating(type) ? '' : asPrinted} ${when(sql, pattern, native)} END`;
  if (isIntegral(type)) return matching(declared ? WHOLE : PLAIN_WHOLE);
  if (isFloating(type)) {
    const value = matching(`${declared ? NUMBER : PLAIN_NUMBER}|NaN|[+-]?Inf(?:inity)?`);
    const digits = (text: string) => `trim(regexp_replace(${text}, '[eE].*|\\D', '', 'g'), '0')`;
    const kept = [`CAST(${native} AS VARCHAR)`, `printf('%.17g', ${native})`].map(digits).join(', ');
    // In CSV, 1E5 is more likely a code. A program writes 1e+05 or 1.0E5.
    const isCode = source.format === 'csv' ? matches(sql, '\\d+[eE]\\d+') : 'false';
    return declared
      ? value
      : `CASE WHEN ${isCode} THEN NULL WHEN strlen(${sql}) <= 16 THEN ${value} WHEN ${digits(sql)} IN (${kept}) THEN ${value} END`;
  }
  switch (type.kind) {
    case 'string':
      return sql;
    case 'decimal':
      return matching(NUMBER);
    case 'boolean':
      return `CASE ${when(sql, '(?i:true)', 'true')} ${when(sql, '(?i:false)', 'false')} END`;
    case 'date':
      return source.dateFormat ? typed(parseWithPattern(sql, source.dateFormat, source.at), DATE) : matching(DAY);
    case 'timestamp': {
      if (source.timestampFormat) return parseWithPattern(sql, source.timestampFormat, source.at);
      const zoned = `make_timestamp(epoch_us(TRY_CAST(${sql} AS TIMESTAMPTZ)))`;
      const seconds = `:\\d\\d(?:\\.${declared ? '\\d+' : '\\d{1,6}0*'})?`;
      return `CASE ${asPrinted} ${when(sql, `${DAY}(?:${CLOCK}(?:${seconds}(?:Z| UTC)?)?)?`, native)}
        ${when(sql, `${DAY}${CLOCK}${seconds}[+-]\\d\\d(?::?\\d\\d)?`, zoned)} END`;
    }
    default: {
      const message = `Reading ${typeName(type)} from ${source.format} is not supported. Read it as STRING.`;
      throw new TidegateError('unsupported_sql', message, { at: source.at });
    }
  }
}

/** Blank text is NULL in any type but a string, and no misfit. */
export const isMisfit = (text: string, value: string) => `(${value} IS NULL AND coalesce(trim(${text}) <> '', false))`;
