import { messageOf, type Place, type Secrets, systemCodeOf, TidegateError } from '@tidegate/core';
import type { Connection } from '@tidegate/definitions';
import pg from 'pg';

/** A connection of the definitions, with the means to open it. */
export interface PostgresLink {
  name: string;
  connection: Connection;
  secrets: Secrets;
  at?: Place;
}

const CONNECT_MS = 15_000;

/** Values travel as text, which these make the same on every server. */
const SESSION = `SET TimeZone = 'UTC'; SET DateStyle = 'ISO, YMD'; SET IntervalStyle = 'iso_8601'; SET extra_float_digits = 3;
  SET client_encoding = 'UTF8'; SET bytea_output = 'hex'; SET standard_conforming_strings = on`;

/** Runs `work` on a client of its own, which an abort cuts off. An open transaction is rolled back. */
export async function withPostgres<T>(
  { name, connection, secrets, at }: PostgresLink,
  signal: AbortSignal,
  work: (client: pg.Client) => Promise<T>,
): Promise<T> {
  const url = URL.parse(secrets.fill(connection.postgres));
  if (!url?.protocol.startsWith('postgres') || !(url.host || url.searchParams.has('host')))
    throw new TidegateError(
      'connection_failed',
      `The connection ${name} needs a URL such as postgres://user@host/database.`,
      { at },
    );
  if (connection.password) url.searchParams.set('password', secrets.fill(connection.password));
  const client = new pg.Client({
    connectionString: url.href,
    connectionTimeoutMillis: CONNECT_MS,
    application_name: 'tidegate',
    keepAlive: true,
  });
  // The driver would otherwise send this host the server's own PGPASSWORD or .pgpass.
  Object.assign(client, { password: url.searchParams.get('password') ?? decodeURIComponent(url.password) });
  client.on('error', () => undefined);
  const cutOff = () => client.connection.stream.destroy();
  signal.addEventListener('abort', cutOff);
  let isConnected = false;
  try {
    signal.throwIfAborted();
    await client.connect();
    isConnected = true;
    await client.query(SESSION);
    return await work(client);
  } catch (cause) {
    signal.throwIfAborted();
    const isTheirs =
      !isConnected || cause instanceof pg.DatabaseError || systemCodeOf(cause) || /terminated/.test(messageOf(cause));
    if (cause instanceof TidegateError || !isTheirs) throw cause;
    const message = secrets.mask(messageOf(cause));
    throw isConnected
      ? new TidegateError('postgres_failed', `PostgreSQL, at the connection ${name}, says: ${message}`, {
          at,
          withoutValues: `PostgreSQL, at the connection ${name}, gave the error ${systemCodeOf(cause) ?? 'of a lost connection'}.`,
        })
      : new TidegateError(
          'connection_failed',
          `Can't open the connection ${name}: ${message}. Check its URL and password.`,
          { at },
        );
  } finally {
    signal.removeEventListener('abort', cutOff);
    await client.end().catch(() => undefined);
  }
}
