import { required } from '@tidegate/core';

/** Somewhere to run SQL: the database, or one transaction in it. */
export abstract class Sql {
  abstract rows<Row = never>(text: string, values?: readonly unknown[]): Promise<Row[]>;

  async maybe<Row>(text: string, values?: readonly unknown[]): Promise<Row | undefined> {
    return (await this.rows<Row>(text, values))[0];
  }

  async one<Row>(text: string, values?: readonly unknown[]): Promise<Row> {
    return required(await this.maybe<Row>(text, values), `a row from ${text}`);
  }

  /** Runs a guarded statement that ends in RETURNING, and says whether its guard let it through. */
  async won(text: string, values?: readonly unknown[]): Promise<boolean> {
    return (await this.rows(text, values)).length > 0;
  }

  /** For a statement whose answer nobody needs. In a transaction it doesn't wait, and a failure fails what follows. */
  async write(text: string, values?: readonly unknown[]): Promise<void> {
    await this.rows(text, values);
  }

  /** The statements that follow wait for the lock of this name, which is held until the transaction ends. */
  async lock(name: string): Promise<void> {
    await this.write('SELECT pg_advisory_xact_lock(hashtextextended($1, 0))', [`tidegate ${name}`]);
  }

  /** Takes the same lock, if it is free. That is safe in any order. */
  tryLock(name: string): Promise<boolean> {
    return this.won('SELECT WHERE pg_try_advisory_xact_lock(hashtextextended($1, 0))', [`tidegate ${name}`]);
  }
}

/**
 * A `json` column, in a form that `->>` can read. The column takes a NUL or half a surrogate pair in any string, but then
 * PostgreSQL refuses to read any field of that document. Use this on documents that hold users' text, to read their others.
 */
export const readableJson = (column: string) =>
  String.raw`regexp_replace(${column}::text, '\\u(0000|d[89a-f]..)', '\\ufffd', 'g')::json`;

/** `= ANY ($n)`. For one key it is a plain `=`, which is planned once, and never reads more than that key. */
export const isAmong = (keys: readonly string[], parameter: number) =>
  keys.length === 1 ? `= ($${parameter}::text[])[1]` : `= ANY ($${parameter})`;
