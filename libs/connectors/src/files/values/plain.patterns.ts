import { type Column, findColumn } from '@tidegate/sql';
import type { FileSource } from '../file.options.js';

// How a clean file writes its values. Both engines read text by these patterns.

// 12.0 is twelve, but 12.000 may be twelve thousand.
export const WHOLE = '[+-]?(?:\\d+(?:\\.(?:00?|0{4,}))?|(?:0|\\d{4,})\\.000)';
export const NUMBER = '[+-]?(?:\\d+\\.?\\d*|\\.\\d+)(?:[eE][+-]?\\d+)?';
// Where the type was only inferred, text such as 007, +49 or a 20-digit id is not a number: that would lose something.
export const PLAIN_WHOLE = '-?(?:0|[1-9]\\d*)';
export const PLAIN_NUMBER = '-?(?:(?:0|[1-9]\\d{0,14})(?:\\.\\d+)?|\\.\\d+)(?:[eE][+-]?\\d{1,2})?';
export const DAY = '\\d{4}-\\d\\d-\\d\\d';
const CLOCK = '[ T](?:[01]\\d|2[0-3]):\\d\\d';

export const SPECIAL_FLOATS = 'NaN|[+-]?Inf(?:inity)?';
/** In CSV, 1E5 is more likely a code. A program writes 1e+05 or 1.0E5. */
export const CODE_WITH_E = '\\d+[eE]\\d+';

/** The patterns for a time in UTC, and for one with an offset. */
export function timePatterns(declared: boolean): [string, string] {
  const seconds = `:\\d\\d(?:\\.${declared ? '\\d+' : '\\d{1,6}0*'})?`;
  return [`${DAY}(?:${CLOCK}(?:${seconds}(?:Z| UTC)?)?)?`, `${DAY}${CLOCK}${seconds}[+-]\\d\\d(?::?\\d\\d)?`];
}

/** Whether a column's type was given in the schema or a hint, and not inferred. */
export function isDeclared({ schema, schemaHints }: FileSource, { name }: Column): boolean {
  return findColumn(schema ?? schemaHints, name) !== undefined;
}

/** SQL that tests whether a text didn't fit its type. Blank text is NULL in any type but a string, and isn't rescued. */
export const isRescued = (text: string, value: string) => `(${value} IS NULL AND coalesce(trim(${text}) <> '', false))`;

/**
 * The pattern for a time that names its own zone, and to which `timeZone` so doesn't apply. Undefined where
 * `timestampFormat` reads no zone.
 */
export function zonedTimePattern({ timestampFormat }: FileSource): string | undefined {
  if (timestampFormat === undefined) return '.*:\\d\\d(?:\\.\\d+)?(?:Z| UTC|[+-]\\d\\d(?::?\\d\\d)?)';
  const letters = timestampFormat.replace(/'[^']*'/g, '');
  if (!/[XxZzVO]/.test(letters)) return undefined;
  const isOptional = !/[XxZzVO]/.test(letters.replace(/\[[^\]]*\]/g, ''));
  return isOptional ? '.*:\\d\\d(?:\\.\\d+)? ?(?:[A-Za-z][\\w/]*|[+-]\\d\\d(?::?\\d\\d)?)' : '.*';
}
