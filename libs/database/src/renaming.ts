import type { Rename } from '@tidegate/core';
import type { Sql } from './sql.js';

/** Where one of the database's tables names tables of the lake. */
export interface NamingColumns {
  table: string;
  /** The column that says whose a row is. Rows that have the new name there are left from failed batches, and are deleted. */
  owner?: string;
  /** Other columns that hold a name. */
  names?: readonly string[];
  /** Columns of JSON, which have names as keys and as values. */
  documents?: readonly string[];
}

/** In JSON, a name is a whole string, the end of a stream's key ("flow: name"), or the start of a version's ("name@3"). */
const spellings = (name: string) => [`"${name}"`, `: ${name}"`, `"${name}@`];

/** A document as `renameIn` would leave it. */
export function withNewName<Document>(document: Document, { from, to }: Rename): Document {
  let text = JSON.stringify(document);
  for (const spelling of spellings(from)) text = text.replaceAll(spelling, spelling.replace(from, to));
  return JSON.parse(text) as Document;
}

/** Gives a table of the lake its new name in one table of the database. Call it in a transaction. */
export async function renameIn(
  sql: Sql,
  { from, to }: Rename,
  { table, owner, names = [], documents = [] }: NamingColumns,
): Promise<void> {
  if (owner) await sql.write(`DELETE FROM ${table} WHERE ${owner} = $1`, [to]);
  for (const column of owner ? [owner, ...names] : names)
    await sql.write(`UPDATE ${table} SET ${column} = $2 WHERE ${column} = $1`, [from, to]);

  for (const column of documents) {
    await sql.write(
      `UPDATE ${table} SET ${column} = replace(replace(replace(${column}::text, $2, $5), $3, $6), $4, $7)::json
       WHERE strpos(${column}::text, $1) > 0`,
      [from, ...spellings(from), ...spellings(to)],
    );
  }
}
