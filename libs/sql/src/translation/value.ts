import type { Place } from '@tidegate/core';
import type { DataType } from '../data-type.js';
import { invalidSql } from '../sql.errors.js';
import type { Interval } from '../syntax/ast.js';
import { positionalName } from './duckdb.text.js';

/** A translated expression. */
export interface Value {
  /** The engine's SQL that gives exactly `type`, and needs no parentheses around it. */
  sql: string;
  type: DataType;
  /** What Spark would call it: a column's name when it has no alias, and its name in messages. */
  label: string;
  at: Place;
  /** The text of a literal. */
  constant?: string;
  /** `column` is a column of the query's own FROM, not of an outer query's. */
  role?: 'column' | 'aggregate' | 'window';
  operands?: readonly Value[];
  drift?: Drift;
  /** It is the text that a JSON path gave. Arithmetic on two such texts is on doubles, where other text is refused. */
  isJsonText?: boolean;
  /** On Spark, the columns of a generator share its call. This is its place among them, and their number. */
  generated?: { index: number; count: number };
  /** As an argument: the name of the field that it would make. */
  name?: string;
  /** As an argument: the INTERVAL that it is. */
  interval?: Interval;
}

/**
 * How a value can differ between two batches over the same rows. A `stamp` is nothing but the time or a random draw, as
 * in `current_timestamp() AS loaded_at`. A `mixed` one depends on those, or on the day, and says something about the row.
 */
export type Drift = 'stamp' | 'mixed';

export function driftOf(operands: readonly Value[]): Drift | undefined {
  if (!operands.some(({ drift }) => drift)) return undefined;
  return operands.every(({ drift, constant }) => drift === 'stamp' || constant !== undefined) ? 'stamp' : 'mixed';
}

export type Result = Pick<Value, 'sql' | 'type'>;

export function findRole(value: Value, role: Value['role']): Value | undefined {
  if (value.role === role) return value;
  for (const operand of value.operands ?? []) {
    const found = findRole(operand, role);
    if (found) return found;
  }
  return undefined;
}

/** Refuses an aggregate or window function where the clause can't have one. */
export function forbid(value: Value, clause: string, ...roles: Value['role'][]): Value {
  const found = roles.map((role) => findRole(value, role)).find(Boolean);
  if (!found) return value;
  throw invalidSql(
    found.at,
    `${clause} can't hold an aggregate or a window function. Compute it in a subquery or view.`,
  );
}

/** A column that is neither inside an aggregate nor part of a grouping key. */
export function findUngrouped(value: Value, keys: ReadonlySet<string>): Value | undefined {
  if (keys.has(value.sql) || value.role === 'aggregate') return undefined;
  if (value.role === 'column') return value;
  return value.operands?.map((operand) => findUngrouped(operand, keys)).find(Boolean);
}

/** What follows SELECT. The columns are named by position. */
export function selectList(values: readonly Pick<Value, 'sql' | 'generated'>[]): string {
  const items = values.flatMap(({ sql, generated }, place) => {
    if (!generated) return `${sql} AS ${positionalName(place)}`;
    const names = Array.from({ length: generated.count }, (_, index) => positionalName(place + index));
    return generated.index === 0 ? `${sql} AS (${names.join(', ')})` : [];
  });
  return items.join(', ');
}
