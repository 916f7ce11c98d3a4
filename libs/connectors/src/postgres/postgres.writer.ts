import { createReadStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { TidegateError } from '@tidegate/core';
import { revocationFor } from '@tidegate/database';
import {
  type Column,
  type DataType,
  findColumn,
  isIntegral,
  losesNothing,
  ntzAsTimestamp,
  sameType,
  typeName,
  widenedType,
} from '@tidegate/sql';
import pg from 'pg';
import { from as copyFrom } from 'pg-copy-streams';
import type { PostgresLink } from './postgres.address.js';
import { withPostgres } from './postgres.link.js';
import { stateOfTarget } from './postgres.mark.js';
import { columnsOf, type PostgresColumn, postgresType } from './postgres.types.js';

export interface PostgresExport {
  table: string;
  columns: readonly Column[];
  /** Gives every type that one of the columns has had in the lake. */
  typesEver: (column: string) => Promise<DataType[]>;
  /** A CSV file of the rows, in PostgreSQL's spelling. */
  path: string;
  /** Set where the rows replace only those with some keys. By default they replace all. */
  changes?: KeyedChanges | undefined;
  /** Whether to give `guard` the mark that a later export of changes needs. To make that, the whole table is read. */
  wantsMark: boolean;
  /** Calls `commit`, unless the export may no longer take effect. Nothing may end the export for the next `seconds`. */
  guard: (commit: () => Promise<void>, seconds: number, mark: string | null) => Promise<unknown>;
}

type ExportTarget = Pick<PostgresExport, 'table' | 'columns' | 'typesEver'>;

/** The keys whose rows have changed since an earlier export. */
export interface KeyedChanges {
  key: readonly Column[];
  /** A CSV file of the keys. None has a NULL in it. */
  keysPath: string;
  /** The mark with which the earlier export left the table, if it had one. */
  mark: string | null;
  /** How many rows the table must have afterwards. */
  totalRows: number;
}

/** Only an export of changes can end without a commit. All rows must then be sent instead. */
export type ExportOutcome =
  | 'committed'
  // The target is a view or a foreign table, so other writers can't be noticed.
  | 'not_a_table'
  // The table isn't as the earlier export left it.
  | 'target_changed'
  // The table has a foreign key to itself, so to delete some rows could change or orphan others.
  | 'refers_to_itself'
  // PostgreSQL gave an error for the keys, as it does for a type with no `=`.
  | 'keys_refused'
  // The table ended up with a wrong number of rows, as where it compares keys without case.
  | 'keys_differ';

/** The temporary table of the changed keys. */
const CHANGED_KEYS = 'pg_temp._tidegate_changed_keys';

const MAX_NAME_BYTES = 63;

/** The target rolls back unless it gets the COMMIT in this time, so that a worker that froze can't send it late. */
const SEND_COMMIT_SECONDS = 30;
const ANSWER_COMMIT_SECONDS = 30;

const quoted = pg.escapeIdentifier;
const definitionOf = ({ name, type }: Column) => `${quoted(name)} ${postgresType(type)}`;
const mismatch = (message: string) => new TidegateError('export_mismatch', message);

/**
 * Swaps a table's rows in one transaction. The table itself stays, and so do the views, grants and indexes on it. Unlike
 * TRUNCATE, DELETE lets its readers go on, and none of them sees it empty.
 */
export async function replaceRows(
  link: PostgresLink,
  { table, columns, typesEver, path, changes, wantsMark, guard }: PostgresExport,
  signal: AbortSignal,
): Promise<ExportOutcome> {
  const long = columns.find(({ name }) => Buffer.byteLength(name) > MAX_NAME_BYTES);
  if (long) throw mismatch(`PostgreSQL would cut the name "${long.name}" to ${MAX_NAME_BYTES} bytes. Shorten it.`);

  // Cutting the connection doesn't stop a COMMIT that is under way, and would only hide its result. So `signal` counts
  // only until then.
  const cutOff = new AbortController();
  const followSignal = () => cutOff.abort(signal.reason);
  const commit = async (client: pg.Client) => {
    cutOff.signal.throwIfAborted();
    signal.removeEventListener('abort', followSignal);
    const deadline = setTimeout(() => cutOff.abort(commitUnknown(link, table)), ANSWER_COMMIT_SECONDS * 1000);
    try {
      await client.query('COMMIT');
    } catch (error) {
      throw error instanceof pg.DatabaseError ? error : commitUnknown(link, table);
    } finally {
      clearTimeout(deadline);
    }
  };

  signal.throwIfAborted();
  signal.addEventListener('abort', followSignal);
  return withPostgres<ExportOutcome>(link, { access: 'write', signal: cutOff.signal }, async (client) => {
    await createIfAbsent(client, table, columns);
    await client.query(`LOCK TABLE ${table} IN EXCLUSIVE MODE`);
    const names = await fitColumns(client, { table, columns, typesEver });
    if (changes) {
      const keyNames = changes.key.map((column) => names[columns.indexOf(column)]).join(', ');
      const obstacle = await deleteChangedRows(client, table, { ...changes, keyNames }, cutOff.signal);
      if (obstacle) return obstacle;
    } else {
      await deleteRows(client, table, 'true');
    }
    await copyInto(client, `${table} (${names.join(', ')})`, path, cutOff.signal);
    // Deferred checks and triggers can be slow. They run here, where the export can still be stopped.
    await client.query('SET CONSTRAINTS ALL IMMEDIATE');
    const after = wantsMark ? await stateOfTarget(client, table) : undefined;
    if (changes && after?.rows !== changes.totalRows) return 'keys_differ';

    await client.query(`SET LOCAL idle_in_transaction_session_timeout = '${SEND_COMMIT_SECONDS}s'`);
    await guard(() => commit(client), SEND_COMMIT_SECONDS + ANSWER_COMMIT_SECONDS, after?.mark ?? null);
    return 'committed';
  }).finally(() => signal.removeEventListener('abort', followSignal));
}

function commitUnknown({ name, at }: PostgresLink, table: string): TidegateError {
  const message = `PostgreSQL, at the connection ${name}, did not answer the commit, so ${table} has either its old rows or the new ones. Run the export again.`;
  return new TidegateError('postgres_failed', message, { at });
}

async function createIfAbsent(client: pg.Client, table: string, columns: readonly Column[]): Promise<void> {
  const rows = async <Row>(text: string, values: readonly unknown[] = []) =>
    (await client.query(text, [...values])).rows as Row[];
  // IF NOT EXISTS would need the right to create tables even where there is one.
  if ((await rows('SELECT WHERE to_regclass($1) IS NOT NULL', [table])).length > 0) return;
  await client.query(`CREATE TABLE ${table} (${columns.map(definitionOf).join(', ')})`);
  // The table has no key, and without this its rows can't be deleted while a publication has it.
  await client.query(`ALTER TABLE ${table} REPLICA IDENTITY FULL`);
  const revocation = await revocationFor({ rows }, [table]);
  if (revocation) await client.query(revocation);
}

/** Adds the columns that the table lacks, widens those that have widened, and gives the table's own name for each, quoted. */
async function fitColumns(client: pg.Client, target: ExportTarget): Promise<string[]> {
  const { table, columns } = target;
  const present = await columnsOf(client, table);
  const names: string[] = [];
  for (const column of columns) {
    const existing = present.find(({ name }) => name === column.name) ?? findColumn(present, column.name);
    if (!existing) await client.query(`ALTER TABLE ${table} ADD ${definitionOf(column)}`);
    else if (!holds(existing, column)) await widenColumn(client, target, existing, column);
    names.push(quoted(existing?.name ?? column.name));
  }
  return names;
}

/** Only a type that an earlier export could have given the column is altered. Any other is somebody's own choice. */
async function widenColumn(
  client: pg.Client,
  { table, typesEver }: ExportTarget,
  existing: PostgresColumn,
  { name, type }: Column,
): Promise<void> {
  const problem = `"${existing.name}" of ${table} is ${existing.declared}, which can't hold every ${typeName(type)}.`;
  const advice = `Alter it to ${postgresType(type)}, or CAST the column in the pipeline.`;
  const hasWidened = (earlier: DataType) =>
    postgresType(earlier) === existing.declared && sameType(widenedType(earlier, type) ?? earlier, type);
  if (!(await typesEver(name)).some(hasWidened)) throw mismatch(`${problem} ${advice}`);
  try {
    await client.query(`ALTER TABLE ${table} ALTER ${quoted(existing.name)} TYPE ${postgresType(type)}`);
  } catch (error) {
    if (!(error instanceof pg.DatabaseError)) throw error;
    throw mismatch(`${problem} PostgreSQL refuses to widen it: ${error.message}. ${advice}`);
  }
}

function copyInto(client: pg.Client, table: string, csvPath: string, signal: AbortSignal): Promise<void> {
  return pipeline(createReadStream(csvPath), client.query(copyFrom(`COPY ${table} FROM STDIN (FORMAT csv)`)), {
    signal,
  });
}

/** Deletes the rows of the changed keys, or says what stands in the way. `keyNames` are the table's own, as a list in SQL. */
async function deleteChangedRows(
  client: pg.Client,
  table: string,
  { mark, keysPath, keyNames }: KeyedChanges & { keyNames: string },
  signal: AbortSignal,
): Promise<ExportOutcome | undefined> {
  const before = await stateOfTarget(client, table);
  if (!before) return 'not_a_table';
  if (before.mark !== mark) return 'target_changed';
  const selfReference = 'SELECT FROM pg_constraint WHERE confrelid = $1::regclass AND conrelid = confrelid';
  if ((await client.query(selfReference, [table])).rows.length > 0) return 'refers_to_itself';

  try {
    await client.query(`CREATE TEMP TABLE ${CHANGED_KEYS} ON COMMIT DROP AS SELECT ${keyNames} FROM ${table} LIMIT 0`);
    await copyInto(client, CHANGED_KEYS, keysPath, signal);
    await client.query(`ANALYZE ${CHANGED_KEYS}`);
    await deleteRows(client, table, `(${keyNames}) IN (TABLE ${CHANGED_KEYS})`);
    return undefined;
  } catch (error) {
    if (error instanceof pg.DatabaseError) return 'keys_refused';
    throw error;
  }
}

async function deleteRows(client: pg.Client, table: string, where: string): Promise<void> {
  const { rows: dependents } = await client.query<{ name: string }>(
    "SELECT conrelid::regclass::text AS name FROM pg_constraint WHERE confrelid = $1::regclass AND conrelid <> confrelid AND confdeltype IN ('c', 'n', 'd')",
    [table],
  );
  if (dependents[0])
    throw mismatch(
      `Replacing the rows of ${table} would change ${dependents[0].name}, whose foreign key follows deletes. Export to another table.`,
    );
  await client.query(`DELETE FROM ${table} WHERE ${where}`).catch((error: unknown) => {
    if (!(error instanceof pg.DatabaseError && error.routine === 'CheckCmdReplicaIdentity')) throw error;
    throw mismatch(
      `${table} is in a publication, so its rows can't be replaced without a replica identity. ` +
        `Give it a primary key, or run: ALTER TABLE ${table} REPLICA IDENTITY FULL`,
    );
  });
}

/** Whether a table's column takes every value of ours unchanged. PostgreSQL rounds numbers and times without an error. */
function holds({ type, declared }: PostgresColumn, column: Column): boolean {
  const scale = /^numeric\(\d+,(-?\d+)\)/.exec(declared)?.[1];
  if (scale !== undefined && type.kind !== 'array') return decimalPlacesOf(column.type) <= Number(scale);
  if (declared === postgresType(column.type) || type.kind === 'string') return true;
  if (declared === 'numeric') return /int|decimal|float|double/.test(column.type.kind);
  const roundsMicroseconds = /^timestamp\([0-5]\)/.test(declared);
  return losesNothing(ntzAsTimestamp(column.type), type) && !roundsMicroseconds;
}

function decimalPlacesOf(type: DataType): number {
  if (isIntegral(type)) return 0;
  return type.kind === 'decimal' ? type.scale : Infinity;
}
