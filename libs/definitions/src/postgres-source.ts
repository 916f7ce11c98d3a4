import { type Place, TidegateError } from '@tidegate/core';
import type { DatabaseSource } from '@tidegate/sql';
import { DURATION, toMilliseconds } from './duration.js';
import { OptionReader } from './option.reader.js';

/** A call of `read_postgres`, checked. */
export interface PostgresSource {
  connection: string;
  /** As PostgreSQL would read it: with or without a schema, and in double quotes where case matters. */
  table: string;
  cursor: string | undefined;
  /** How far behind the greatest cursor a row can still appear: a time, or for a numeric cursor a difference. */
  lookBack: { milliseconds: number } | { steps: number } | undefined;
  /** Whether it is enough to get the rows that the table's row-level security lets through. */
  rowSecurity?: boolean;
  at: Place;
}

const NAME = '(?:[\\p{L}_][\\p{L}\\p{N}_$]*|"(?:[^"\\0]|"")+")';
export const POSTGRES_TABLE = new RegExp(`^(?:${NAME}\\.)?${NAME}$`, 'u');
export const POSTGRES_TABLE_RULE = 'a table, such as orders, sales.orders or "Order Lines"';

export function readPostgresSource({ connection, options, stream, at }: DatabaseSource): PostgresSource {
  const reader = new OptionReader(options);
  reader.allowOnly(['table', 'cursor', 'lookback', 'rowSecurity'], 'read_postgres');
  const table = reader.matching('table', POSTGRES_TABLE, `Name ${POSTGRES_TABLE_RULE}.`);
  const cursor = reader.matching('cursor', /^[^\0]+$/, "Give a column's name.");
  if (!table) throw new TidegateError('invalid_option', "Add table => 'name'.", { at });
  if (stream && !cursor)
    throw new TidegateError('invalid_option', "A stream needs cursor => 'column', which grows with each change.", {
      at,
    });
  const lookBack = reader.read(
    'lookback',
    (text) =>
      /^\d{1,15}$/.test(text)
        ? { steps: Number(text) }
        : DURATION.test(text)
          ? { milliseconds: toMilliseconds(text) }
          : undefined,
    "Give a duration such as '10m' or, for a numeric cursor, a whole number.",
  );
  return { connection, table, cursor, lookBack, rowSecurity: reader.flag('rowSecurity'), at };
}
