import { type Bound, type Column, findColumn, isDatetime } from '@tidegate/sql';
import pg from 'pg';
import type { PostgresSource } from './postgres.options.js';
import type { PostgresColumn } from './postgres.types.js';

/** The types whose values PostgreSQL puts in the same order as Tidegate does. Text's order depends on a collation. */
const ORDERED = /^(?:smallint|integer|bigint|numeric(?:\(.*\))?|date|timestamp.*)$/;
/** The types in which PostgreSQL takes two values for equal whenever Tidegate does. */
const TEXTS = /^(?:text|character varying(?:\(\d+\))?|uuid)$/;
const UUID = /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/;
/** PostgreSQL has no year 0, and writes those before it in a way of its own. */
const PLAIN_TIME = /^(?!0000)\d{4}-/;

/**
 * A condition that is true for every row that can be within the query's bounds, and maybe for more. The query still applies
 * its own WHERE, so a bound that can't be said safely is just left out.
 */
export async function filterFor(
  { bounds }: PostgresSource,
  columns: readonly PostgresColumn[],
  valuesOf: BoundEvaluator,
): Promise<string> {
  const tests = ['true'];
  for (const bound of bounds) {
    // A name with a dot can be a field, and a rounded column can lie outside its bound.
    const column = bound.column.includes('.') || bound.slackDays > 0 ? undefined : findColumn(columns, bound.column);
    if (!column || !comparesAlike(column, bound)) continue;
    const values = await valuesOf(bound, column);
    if (!values?.every((value) => canBeSent(value, column))) continue;
    const operator = { among: 'IN', from: '>=', until: '<=' }[bound.side];
    tests.push(`${pg.escapeIdentifier(column.name)} ${operator} (${values.map(pg.escapeLiteral).join(', ')})`);
  }
  return tests.join(' AND ');
}

function comparesAlike({ declared, type }: PostgresColumn, { side }: Bound): boolean {
  if (TEXTS.test(declared)) return side === 'among';
  // A numeric of over 38 digits is read as text, and then compared as text.
  return ORDERED.test(declared) && type.kind !== 'string';
}

/** Whether PostgreSQL reads this text as a value of the column, without an error. */
function canBeSent(value: string, { declared, type }: PostgresColumn): boolean {
  if (declared === 'uuid') return UUID.test(value);
  // A database in another encoding than UTF-8 refuses the characters that it lacks.
  return isDatetime(type) ? PLAIN_TIME.test(value) : /^[ -~]*$/.test(value);
}

/**
 * Gives a bound's values as text, in the type of its column. Every row within the bound is within these values too.
 * Undefined where that can't be promised.
 */
export type BoundEvaluator = (bound: Bound, column: Column) => Promise<string[] | undefined>;
