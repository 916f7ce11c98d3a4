import { createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { required, suggest, TidegateError } from '@tidegate/core';
import { type Column, findColumn, findRepeated, isDatetime, isIntegral, isNumeric } from '@tidegate/sql';
import pg from 'pg';
import { to as copyTo } from 'pg-copy-streams';
import type { CopyOptions } from '../scratch.js';
import type { PostgresLink } from './postgres.address.js';
import { type BoundEvaluator, filterFor } from './postgres.filter.js';
import { withPostgres } from './postgres.link.js';
import type { PostgresSource } from './postgres.options.js';
import { columnsOf, type PostgresColumn } from './postgres.types.js';

/** Where a stream stands in a table. It is stored as it is, in the checkpoint. */
export interface CursorPosition {
  /** The value of the cursor column at which the next read starts. Null before there were any rows. */
  since: string | null;
  /** The columns that the stream's row hashes were made of. */
  columns: { name: string; declared: string }[];
}

/**
 * A CSV file that PostgreSQL wrote. Each line has three hashes, and then the row's values. The first hash is to be looked
 * for among those of the last read. The other two, of the whole row and of its key and cursor, are set only for the rows
 * that the next read will get again.
 */
export interface PostgresCopy {
  path: string;
  columns: Column[];
  /** Which of the last read's hashes the first hash is compared with. A row's hash is of no use once a column is gone. */
  matchBy: 'row' | 'key';
  /** A stream's position after this read. */
  position: CursorPosition | undefined;
}

/** The files that an engine reads and writes when it imports a `PostgresCopy`. */
export interface ImportPaths {
  /** Gets the rows, as Parquet. */
  rows: string;
  /** For a stream: has the hashes of the rows to leave out. */
  seenBefore?: string;
  /** For a stream: gets the hashes for the next read. */
  seen?: string;
}

/** The parts of a COPY statement that differ between a stream and a whole read. */
interface CopyPlan extends Pick<PostgresCopy, 'matchBy' | 'position'> {
  where: string;
  /** SQL that tests whether the next read gets a row again. No filter may leave such a row out, since its hash must be kept. */
  isReadAgain: string;
  /** SQL for the three hashes that start each line. */
  hashes: string[];
}

interface TableColumns {
  columns: PostgresColumn[];
  cursor: PostgresColumn | undefined;
}

const { escapeIdentifier: quoted, escapeLiteral } = pg;

const MINUTE_MS = 60_000;
const DAY_MS = 86_400_000;

/** Stands where there is no earlier read to compare a row with. No hash equals it. */
const NO_HASH = "'-'";

const WHOLE_TABLE: CopyPlan = {
  where: 'true',
  isReadAgain: 'false',
  hashes: [NO_HASH, 'NULL', 'NULL'],
  matchBy: 'row',
  position: undefined,
};

function inSnapshot<T>(
  link: PostgresLink,
  { rowSecurity }: PostgresSource,
  signal: AbortSignal,
  work: (client: pg.Client) => Promise<T>,
): Promise<T> {
  return withPostgres(link, { access: 'read', rowSecurity, signal }, work);
}

/** The columns of a source, with Spark's types. */
export async function describePostgres(
  link: PostgresLink,
  source: PostgresSource,
  signal: AbortSignal,
): Promise<Column[]> {
  const { columns } = await inSnapshot(link, source, signal, (client) => inspect(client, source));
  return namesAndTypes(columns);
}

/** For a source with a cursor: a hash of the rows with the greatest cursors, which changes when there is more to read. */
export function newestRowsOf(link: PostgresLink, source: PostgresSource): Promise<string> {
  return inSnapshot(link, source, AbortSignal.timeout(MINUTE_MS), async (client) => {
    const { cursor } = await inspect(client, source);
    const name = quoted(required(cursor, 'a cursor column').name);
    const { rows } = await client.query<{ hash: string | null }>(
      `SELECT sum(hashtext(ROW(newest.*)::text))::text AS hash
       FROM (SELECT * FROM ${source.table} WHERE ${name} IS NOT NULL ORDER BY ${name} DESC FETCH FIRST 1000 ROWS WITH TIES) AS newest`,
    );
    // The sum over an empty table is NULL.
    return rows[0]?.hash ?? '';
  });
}

/** Copies a table from one snapshot: all that the query can use or, for a stream, that from its position on. */
export function copyPostgres(
  link: PostgresLink,
  source: PostgresSource,
  stream: { position: CursorPosition | undefined } | undefined,
  { scratch, signal, valuesOfBound }: CopyOptions & { valuesOfBound: BoundEvaluator | undefined },
): Promise<PostgresCopy> {
  return inSnapshot(link, source, signal, async (client) => {
    const { columns, cursor } = await inspect(client, source);
    const plan = stream && cursor ? await planStream(client, source, columns, cursor, stream.position) : WHOLE_TABLE;
    // A column that the query doesn't use is sent as NULL, so that the source's columns are the same for every query.
    const usedNames = valuesOfBound && source.usedNames;
    const isUsed = ({ name }: Column) => usedNames?.includes(name.toLowerCase()) ?? true;
    const values = [...plan.hashes, ...columns.map((column) => (isUsed(column) ? asText(column) : 'NULL'))];
    const filter = valuesOfBound ? await filterFor(source, columns, valuesOfBound) : 'true';
    const select = `SELECT ${values.join(', ')} FROM ${source.table} WHERE ${plan.where} AND (${filter} OR ${plan.isReadAgain})`;
    const path = await scratch.newPath();
    const lines = client.query(copyTo(`COPY (${select}) TO STDOUT (FORMAT csv)`));
    await pipeline(lines, createWriteStream(path), { signal });
    return { path, columns: namesAndTypes(columns), matchBy: plan.matchBy, position: plan.position };
  });
}

const namesAndTypes = (columns: readonly Column[]) => columns.map(({ name, type }) => ({ name, type }));

/** SQL for a column's value, in a form that the engine can read back from text. */
function asText({ name, type, declared }: PostgresColumn): string {
  if (type.kind === 'array') return `to_json(${quoted(name)}::text[])`;
  if (type.kind === 'binary') return `encode(${quoted(name)}, 'hex')`;
  return declared === 'money' ? `${quoted(name)}::numeric` : quoted(name);
}

/** Finds the table's columns and its cursor column, and throws where the options don't fit them. */
async function inspect(client: pg.Client, source: PostgresSource): Promise<TableColumns> {
  const columns = await columnsOf(client, source.table);
  const repeated = findRepeated(columns);
  if (repeated) {
    const message = `${source.table} has two columns named "${repeated.name}", but for their case. Read a view that renames one.`;
    throw new TidegateError('invalid_option', message, { at: source.at });
  }
  const cursor = source.cursor === undefined ? undefined : findCursor(columns, source.cursor, source);
  return { columns, cursor };
}

function findCursor(columns: readonly PostgresColumn[], name: string, source: PostgresSource): PostgresColumn {
  const { table, lookBack, at } = source;
  const cursor = findColumn(columns, name);
  if (!cursor) {
    const names = columns.map((column) => column.name);
    const message = `${table} has no column "${name}" to be the cursor. ${suggest(name, names)}`;
    throw new TidegateError('unknown_column', message, { at });
  }
  const isTime = isDatetime(cursor.type);
  if (!isTime && !isNumeric(cursor.type)) {
    const message = `The cursor "${cursor.name}" is ${cursor.declared}. Choose a timestamp, a date or a number.`;
    throw new TidegateError('invalid_option', message, { at });
  }
  if (!lookBack) return cursor;
  const isDuration = 'milliseconds' in lookBack;
  if (isDuration !== isTime) {
    const wanted = isTime ? "a duration, such as '10m'" : 'a whole number';
    const message = `The cursor "${cursor.name}" is ${cursor.declared}, so give lookback as ${wanted}.`;
    throw new TidegateError('invalid_option', message, { at });
  }
  return cursor;
}

/**
 * A row can commit after one with a later cursor, so each read goes back over the end of the last one, and knows the rows
 * that it has had by their hashes. A row with no cursor is read every time.
 */
async function planStream(
  client: pg.Client,
  source: PostgresSource,
  columns: readonly PostgresColumn[],
  cursor: PostgresColumn,
  last: CursorPosition | undefined,
): Promise<CopyPlan> {
  const since = await nextStart(client, source, cursor, last);
  const keyHash = hashOf([...(await primaryKeyOf(client, source.table)), cursor]);
  const ifReadAgain = (hash: string) => `CASE WHEN ${isFrom(cursor, since)} THEN ${hash} END`;

  let matchBy: CopyPlan['matchBy'] = 'row';
  let matchHash = NO_HASH;
  if (last) {
    const isUnchanged = ({ name, declared }: CursorPosition['columns'][number]) =>
      columns.some((column) => column.name === name && column.declared === declared);
    matchBy = last.columns.every(isUnchanged) ? 'row' : 'key';
    matchHash = matchBy === 'row' ? hashOf(last.columns) : keyHash;
  }
  return {
    where: isFrom(cursor, last?.since),
    isReadAgain: isFrom(cursor, since),
    hashes: [matchHash, ifReadAgain(hashOf(columns)), ifReadAgain(keyHash)],
    matchBy,
    position: { since, columns: columns.map(({ name, declared }) => ({ name, declared })) },
  };
}

/** Where the next read starts: the greatest cursor less the look-back. It never moves back, nor for a time in the future. */
async function nextStart(
  client: pg.Client,
  source: PostgresSource,
  cursor: PostgresColumn,
  last: CursorPosition | undefined,
): Promise<string | null> {
  const name = quoted(cursor.name);
  const type = positionTypeOf(cursor);
  const back = lookBackOf(source, cursor);
  const isTime = isDatetime(cursor.type);
  const next = isTime ? `max(${name}) - ${back} * interval '1 millisecond'` : `max(${name})::numeric - ${back}`;
  const where = isTime ? `${name} <= now()` : 'true';
  const { rows } = await client.query<{ since: string | null }>(
    `SELECT greatest($1::${type}, (${next})::${type})::text AS since FROM ${source.table} WHERE ${where}`,
    [last?.since],
  );
  return rows[0]?.since ?? null;
}

/** How far a read goes back: in milliseconds for a date or a time, and otherwise as a difference. */
function lookBackOf({ lookBack }: PostgresSource, { type }: PostgresColumn): number {
  if (lookBack) return 'steps' in lookBack ? lookBack.steps : lookBack.milliseconds;
  if (type.kind === 'date') return DAY_MS;
  return isDatetime(type) ? 10 * MINUTE_MS : 1000;
}

/** The PostgreSQL type that holds a position in this cursor column without rounding or overflow. */
function positionTypeOf({ type, declared }: PostgresColumn): string {
  if (isDatetime(type)) return declared.replace(/\(\d\)/, '');
  return isIntegral(type) ? 'bigint' : 'numeric';
}

/** SQL that tests whether a read which starts at `since` gets a row. */
function isFrom(cursor: PostgresColumn, since: string | null | undefined): string {
  if (typeof since !== 'string') return 'true';
  const name = quoted(cursor.name);
  return `(${name} >= ${escapeLiteral(since)}::${positionTypeOf(cursor)} OR ${name} IS NULL)`;
}

function hashOf(columns: readonly { name: string }[]): string {
  return `md5(ROW(${columns.map(({ name }) => quoted(name)).join(', ')})::text)`;
}

async function primaryKeyOf(client: pg.Client, table: string): Promise<{ name: string }[]> {
  const { rows } = await client.query<{ name: string }>(
    `SELECT attname AS name FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY (indkey)
     WHERE indrelid = $1::regclass AND indisprimary ORDER BY attnum`,
    [table],
  );
  return rows;
}
