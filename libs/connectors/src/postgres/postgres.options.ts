import { DURATION, type Place, TidegateError, toMilliseconds } from '@tidegate/core';
import type { DatabaseSource, Ignored } from '@tidegate/sql';
import { ignoredAmong, ONLY_IN_STREAM, OptionReader } from '../option.reader.js';

/** The checked options of a call of `read_postgres`. */
export interface PostgresSource extends Pick<DatabaseSource, 'bounds' | 'usedNames'> {
  connection: string;
  /** The table's name as PostgreSQL reads it: with or without a schema, and in double quotes where case matters. */
  table: string;
  /** The column that grows with each change, by which a stream finds new rows. */
  cursor: string | undefined;
  /** How far behind the greatest cursor a row can still appear: a time or, for a numeric cursor, a difference. */
  lookBack: { milliseconds: number } | { steps: number } | undefined;
  /** Whether it is enough to get the rows that the table's row-level security lets through. */
  rowSecurity?: boolean;
  at: Place;
}

const NAME = '(?:[\\p{L}_][\\p{L}\\p{N}_$]*|"(?:[^"\\0]|"")+")';
export const POSTGRES_TABLE = new RegExp(`^(?:${NAME}\\.)?${NAME}$`, 'u');
export const POSTGRES_TABLE_RULE = 'a table, such as orders, sales.orders or "Order Lines"';

export function readPostgresSource({
  connection,
  options,
  stream,
  bounds,
  usedNames,
  at,
}: DatabaseSource): PostgresSource {
  const reader = new OptionReader(options);
  reader.allowOnly(['table', 'cursor', 'lookback', 'rowSecurity'], 'read_postgres');
  const table = reader.matching('table', POSTGRES_TABLE, `Name ${POSTGRES_TABLE_RULE}.`);
  const cursor = reader.matching('cursor', /^[^\0]+$/, "Give a column's name.");
  if (!table) throw new TidegateError('invalid_option', "Add table => 'name'.", { at });
  if (stream && !cursor) {
    const message = "A stream needs cursor => 'column', which grows with each change.";
    throw new TidegateError('invalid_option', message, { at });
  }
  const lookBackRule = "Give a duration such as '10m' or, for a numeric cursor, a whole number.";
  const lookBack = reader.read('lookback', parseLookBack, lookBackRule);
  return { connection, table, cursor, lookBack, rowSecurity: reader.flag('rowSecurity'), bounds, usedNames, at };
}

function parseLookBack(text: string): PostgresSource['lookBack'] {
  if (/^\d{1,15}$/.test(text)) return { steps: Number(text) };
  if (DURATION.test(text)) return { milliseconds: toMilliseconds(text) };
  return undefined;
}

export function ignoredPostgresOptions({ options, stream }: DatabaseSource): Ignored[] {
  if (stream) return [];
  const reasons = new Map([
    ['cursor', ONLY_IN_STREAM],
    ['lookback', ONLY_IN_STREAM],
  ]);
  return ignoredAmong(options, reasons);
}
