import type { Sql } from './sql.js';

/** The id that this database was given when it was made. Its lake and its queue carry it too. */
export async function readInstallation(sql: Sql): Promise<string> {
  return (await sql.one<{ id: string }>('SELECT id FROM installation')).id;
}
