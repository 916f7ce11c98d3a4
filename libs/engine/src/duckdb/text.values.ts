import { TidegateError } from '@tidegate/core';
import type { FileSource } from '@tidegate/definitions';
import {
  BIGINT,
  BOOLEAN,
  type Column,
  type DataType,
  DATE,
  DOUBLE,
  findColumn,
  isFloating,
  isIntegral,
  parseWithPattern,
  quoteText,
  STRING,
  TIMESTAMP,
  tryRead,
  typed,
  typeName,
} from '@tidegate/sql';

const WHOLE = '[+-]?\\d+';
const NUMBER = '[+-]?(?:\\d+\\.?\\d*|\\.\\d+)(?:[eE][+-]?\\d+)?';
// Where the type was only inferred, text such as 007, +49 or a 20-digit id is not a number: that would lose something.
const PLAIN_WHOLE = '-?(?:0|[1-9]\\d*)';
const PLAIN_NUMBER = '-?(?:(?:0|[1-9]\\d{0,14})(?:\\.\\d+)?|\\.\\d+)(?:[eE][+-]?\\d{1,2})?';
const DAY = '\\d{4}-\\d\\d-\\d\\d';
const CLOCK = '[ T](?:[01]\\d|2[0-3]):\\d\\d';

const when = (sql: string, pattern: string, value: string) =>
  `WHEN regexp_full_match(${sql}, ${quoteText(` *(?:${pattern}) *`)}) THEN ${value}`;

export function isDeclared({ schema, schemaHints }: FileSource, { name }: Column): boolean {
  return findColumn(schema ?? schemaHints, name) !== undefined;
}

/** Reads a file's text as a type. It gives NULL for text that doesn't fit. */
export function readText(sql: string, type: DataType, source: FileSource, declared: boolean): string {
  const native = tryRead(sql, type);
  const matching = (pattern: string) => `CASE ${when(sql, pattern, native)} END`;
  if (isIntegral(type)) return matching(declared ? WHOLE : PLAIN_WHOLE);
  if (isFloating(type)) return matching(`${declared ? NUMBER : PLAIN_NUMBER}|NaN|[+-]?Inf(?:inity)?`);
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
      return `CASE ${when(sql, `${DAY}(?:${CLOCK}(?::\\d\\d(?:\\.\\d+)?Z?)?)?`, native)}
        ${when(sql, `${DAY}${CLOCK}:\\d\\d(?:\\.\\d+)?[+-]\\d\\d(?::?\\d\\d)?`, zoned)} END`;
    }
    default: {
      const message = `Reading ${typeName(type)} from ${source.format} is not supported. Read it as STRING.`;
      throw new TidegateError('unsupported_sql', message, { at: source.at });
    }
  }
}

/** Blank text is NULL in any type but a string, and no misfit. */
export const isMisfit = (text: string, value: string) => `(${value} IS NULL AND coalesce(trim(${text}) <> '', false))`;

const CANDIDATES = [BIGINT, DOUBLE, BOOLEAN, DATE, TIMESTAMP];
const ALL_FIT = 2 ** CANDIDATES.length - 1;
/** A bit that stays set while only blanks have been seen. */
const BLANK = ALL_FIT + 1;

/** An aggregate over a column of text: one bit for each candidate type that all of it fits. */
export function fittingTypesSql(sql: string, source: FileSource): string {
  const bit = (type: DataType) => 2 ** CANDIDATES.indexOf(type);
  const fits = (type: DataType) => `${readText(sql, type, source, false)} IS NOT NULL`;
  const also = (type: DataType) => `CASE WHEN ${fits(type)} THEN ${bit(type)} ELSE 0 END`;
  const dated = `WHEN ${fits(DATE)} THEN ${bit(DATE)} + ${also(TIMESTAMP)} WHEN ${fits(TIMESTAMP)} THEN ${bit(TIMESTAMP)}`;
  const numeric = `WHEN ${fits(BIGINT)} THEN ${bit(BIGINT)} + CASE WHEN strlen(${sql}) <= 15 THEN ${bit(DOUBLE)} ELSE 0 END
    WHEN ${fits(DOUBLE)} THEN ${bit(DOUBLE)}`;
  return `bit_and(CASE WHEN ${sql} IS NULL THEN NULL ${numeric} ${dated} WHEN ${fits(BOOLEAN)} THEN ${bit(BOOLEAN)}
    WHEN trim(${sql}) <> '' THEN 0 END)`;
}

/** The first type that fits a column, given what `fittingTypesSql` found in each group of files that has it. */
export function inferredType(findings: readonly (number | null)[]): DataType {
  const bits = findings.reduce<number>((soFar, found) => soFar & (found ?? soFar), ALL_FIT + BLANK);
  return (bits < BLANK && CANDIDATES.find((_, index) => bits & (2 ** index))) || STRING;
}
