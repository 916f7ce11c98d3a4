import {
  ANY_DATE,
  ANY_NUMBER,
  CODE_WITH_E,
  DAY,
  type FileSource,
  formatOf,
  NUMBER,
  PLAIN_NUMBER,
  PLAIN_WHOLE,
  SHORT_YEAR,
  SPECIAL_FLOATS,
  timePatterns,
  WHOLE,
  zonedTimePattern,
} from '@tidegate/connectors';
import {
  type DataType,
  isDatetime,
  isFloating,
  isIntegral,
  isNumeric,
  notOnSpark,
  sparkCast,
  sparkText,
  STRING,
  typeName,
} from '@tidegate/sql';

/** SQL that tests whether a whole text matches a pattern, apart from spaces around it. */
export const matching = (sql: string, pattern: string) => `(${sql} RLIKE ${sparkText(`\\A *(?:${pattern}) *\\z`)})`;

/** Reads a file's text as a type, as DuckDB's `readText` does. It gives NULL for text that doesn't fit. */
export function readOnSpark(sql: string, type: DataType, source: FileSource, declared: boolean): string {
  const text = `trim(${sql})`;
  const where = (pattern: string, value = text) =>
    `if(${matching(sql, pattern)}, ${sparkCast(value, type, true)}, NULL)`;
  const byPattern = (pattern: string) => sparkCast(`try_to_timestamp(${sql}, ${sparkText(pattern)})`, type);
  if (isIntegral(type)) return declared ? where(WHOLE, `substring_index(${text}, '.', 1)`) : where(PLAIN_WHOLE);
  if (isFloating(type)) {
    const value = where(`${declared ? NUMBER : PLAIN_NUMBER}|${SPECIAL_FLOATS}`);
    if (declared) return value;
    const digits = (of: string) => `btrim(regexp_replace(${of}, '[eE].*|[^0-9]', ''), '0')`;
    const isCode = formatOf(source).hasNumbersAsText ? matching(sql, CODE_WITH_E) : 'false';
    const keepsDigits = `length(${sql}) <= 16 OR ${digits(sql)} = ${digits(sparkCast(value, STRING))}`;
    return `if(NOT ${isCode} AND (${keepsDigits}), ${value}, NULL)`;
  }
  if (type.kind === 'string') return sql;
  if (type.kind === 'decimal') return where(NUMBER);
  if (type.kind === 'boolean') return where('(?i:true|false)');
  if (type.kind === 'date') return source.dateFormat ? byPattern(source.dateFormat) : where(DAY);
  if (type.kind === 'timestamp') {
    const time = source.timestampFormat ? byPattern(source.timestampFormat) : where(timePatterns(declared).join('|'));
    if (source.timeZone === undefined) return time;
    const inZone = `to_utc_timestamp(${time}, ${sparkText(source.timeZone)})`;
    const zoned = zonedTimePattern(source);
    return zoned ? `if(${matching(sql, zoned)}, ${time}, ${inZone})` : inZone;
  }
  if (type.kind === 'timestamp_ntz') {
    const [withoutOffset] = timePatterns(declared);
    return source.timestampFormat ? byPattern(source.timestampFormat) : where(withoutOffset);
  }
  throw notOnSpark(source.at, `Reading ${typeName(type)} from ${source.format}`, 'Read it as STRING.');
}

/** SQL that tests whether a text that didn't fit its type is in a spelling that DuckDB would profile, and might read. */
export function isSpelledOddly(text: string, type: DataType, source: FileSource): string {
  if (isNumeric(type))
    return `(${matching(text, ANY_NUMBER)} AND (NOT ${matching(text, NUMBER)} OR (${isFloating(type)} AND length(${text}) > 16)))`;
  const hasPattern = type.kind === 'date' ? source.dateFormat : source.timestampFormat;
  return isDatetime(type) && !hasPattern ? matching(text, `${ANY_DATE}|${SHORT_YEAR}`) : 'false';
}
