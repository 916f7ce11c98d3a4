import { createReadStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { TidegateError } from '@tidegate/core';
import { type Column, findColumn, isIntegral, losesNothing, typeName } from '@tidegate/sql';
import pg from 'pg';
import { from as copyFrom } from 'pg-copy-streams';
import { type PostgresLink, withPostgres } from './postgres.link.js';
import { columnsOf, type PostgresColumn, postgresType } from './postgres.types.js';

export { isPlainArray } from './postgres.types.js';

export interface PostgresExport {
  table: string;
  columns: readonly Column[];
  /** A CSV file of the rows, in PostgreSQL's spelling. */
  path: string;
  /** Calls `commit`, unless the export may no longer take effect. */
  guard: (commit: () => Promise<unknown>) => Promise<unknown>;
}

const MAX_NAME_BYTES = 63;
const quoted = pg.escapeIdentifier;

/**
 * Swaps a table's rows in one transaction. The table itself stays, and so do the views, grants and indexes on it. Unlike
 * TRUNCATE, DELETE lets its readers go on, and none of them sees it empty.
 */
export function exportToPostgres(
  link: PostgresLink,
  { table, columns, path, guard }: PostgresExport,
  signal: AbortSignal,
) {
  const refuse = (message: string) => new TidegateError('export_mismatch', message);
  const long = columns.find(({ name }) => Buffer.byteLength(name) > MAX_NAME_BYTES);
  if (long) throw refuse(`PostgreSQL would cut the name "${long.name}" to ${MAX_NAME_BYTES} bytes. Shorten it.`);
  const defined = ({ name, type }: Column) => `${quoted(name)} ${postgresType(type)}`;

  return withPostgres(link, signal, async (client) => {
    await client.query('BEGIN');
    // IF NOT EXISTS would need the right to create tables even where there is one.
    const { rows } = await client.query<{ found: string | null }>('SELECT to_regclass($1)::text AS found', [table]);
    if (!rows[0]?.found) await client.query(`CREATE TABLE ${table} (${columns.map(defined).join(', ')})`);
    await client.query(`LOCK TABLE ${table} IN EXCLUSIVE MODE`);
    const { rows: dependents } = await client.query<{ name: string }>(
      "SELECT conrelid::regclass::text AS name FROM pg_constraint WHERE confrelid = $1::regclass AND conrelid <> confrelid AND confdeltype IN ('c', 'n', 'd')",
      [table],
    );
    if (dependents[0])
      throw refuse(
        `Replacing the rows of ${table} would change ${dependents[0].name}, whose foreign key follows deletes. Export to another table.`,
      );
    const present = await columnsOf(client, table);
    const names: string[] = [];
    for (const column of columns) {
      const there = present.find(({ name }) => name === column.name) ?? findColumn(present, column.name);
      if (!there) await client.query(`ALTER TABLE ${table} ADD ${defined(column)}`);
      else if (!holds(there, column)) {
        throw refuse(
          `"${there.name}" of ${table} is ${there.declared}, which can't hold every ${typeName(column.type)}. ` +
            `Alter it to ${postgresType(column.type)}, or CAST the column in the pipeline.`,
        );
      }
      names.push(quoted(there?.name ?? column.name));
    }
    await client.query(`DELETE FROM ${table}`);
    const copy = client.query(copyFrom(`COPY ${table} (${names.join(', ')}) FROM STDIN (FORMAT csv)`));
    await pipeline(createReadStream(path), copy, { signal });
    await guard(() => client.query('COMMIT'));
  });
}

/** PostgreSQL refuses text that a column can't take, but it rounds numbers and times without a word. */
function holds({ type, declared }: PostgresColumn, column: Column): boolean {
  const scale = /^numeric\(\d+,(-?\d+)\)/.exec(declared)?.[1];
  if (scale !== undefined && type.kind !== 'array')
    return (
      (isIntegral(column.type) ? 0 : column.type.kind === 'decimal' ? column.type.scale : Infinity) <= Number(scale)
    );
  if (declared === postgresType(column.type) || type.kind === 'string') return true;
  if (declared === 'numeric') return /int|decimal|float|double/.test(column.type.kind);
  return losesNothing(column.type, type) && !/^timestamp\([0-5]\)/.test(declared);
}
