import { containsKind, typeName, type DataType } from '../data-type.js';
import type { Interval } from '../syntax/ast.js';

/** All of a user's text reaches Spark through this function or `sparkName`. Only plain characters stand as they are. */
export function sparkText(text: string): string {
  return `'${text.replace(/[^\w /:,-]/g, unicodeEscape)}'`;
}

/** One UTF-16 unit, as both Spark's literals and Java's patterns write it. */
export const unicodeEscape = (unit: string) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;

export const sparkName = (name: string) => `\`${name.replaceAll('`', '``')}\``;

export function sparkType(type: DataType): string {
  if (type.kind === 'array') return `array<${sparkType(type.element)}>`;
  if (type.kind === 'map') return `map<${sparkType(type.key)}, ${sparkType(type.value)}>`;
  if (type.kind !== 'struct') return typeName(type);
  return `struct<${type.fields.map((field) => `${sparkName(field.name)}: ${sparkType(field.type)}`).join(', ')}>`;
}

export const sparkCast = (sql: string, to: DataType, orNull = false) =>
  containsKind(to, 'unknown') ? sql : `${orNull ? 'TRY_' : ''}CAST(${sql} AS ${sparkType(to)})`;

const SUFFIXES: Readonly<Record<string, string>> = {
  tinyint: 'Y',
  smallint: 'S',
  bigint: 'L',
  float: 'F',
  double: 'D',
  decimal: 'BD',
};

/** A true literal, and no cast of text: Spark gives `price * 2` its type by the digits of the 2. */
export function sparkLiteral(text: string, { kind }: DataType): string {
  return kind === 'string' ? sparkText(text) : `(${text}${SUFFIXES[kind] ?? ''})`;
}

export function sparkInterval({ months, seconds, wholeDays }: Interval): string {
  if (months !== 0) return `(INTERVAL '${months}' MONTH)`;
  return wholeDays ? `(INTERVAL '${seconds / 86_400}' DAY)` : `(INTERVAL '${seconds}' SECOND)`;
}
