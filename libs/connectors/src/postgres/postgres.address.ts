import { type Place, required, type Secrets } from '@tidegate/core';

/** A project's connection to PostgreSQL. Both fields may name secrets. */
export interface PostgresConnection {
  postgres: string;
  password?: string;
}

/** A project's connections to PostgreSQL, by name. */
export type PostgresConnections = ReadonlyMap<string, PostgresConnection>;

/** A connection, with the means to open it. */
export interface PostgresLink {
  name: string;
  connection: PostgresConnection;
  secrets: Secrets;
  /** The place in the SQL that errors point to. */
  at?: Place;
}

/** A PostgreSQL table, as a project names it. */
export interface TableAddress {
  connection: string;
  table: string;
}

export function linkTo(
  { connection: name, at }: { connection: string; at?: Place },
  { connections, secrets }: { connections: PostgresConnections; secrets: Secrets },
): PostgresLink {
  const connection = required(connections.get(name), `the connection ${name}`);
  return { name, connection, secrets, at };
}

/** The parts of a PostgreSQL table's name, with quotes and letter case resolved. */
export function partsOfTableName(name: string): string[] {
  const parts: string[] = name.match(/"(?:[^"]|"")+"|[^."]+/g) ?? [];
  return parts.map((part) => (part.startsWith('"') ? part.slice(1, -1).replaceAll('""', '"') : part.toLowerCase()));
}

/** A text that is the same for all the ways to write one table, as far as can be told without asking its server. */
export function tableIdentity(connections: PostgresConnections, { connection, table }: TableAddress): string {
  const parts = partsOfTableName(table);
  if (parts.length === 1) parts.unshift('public');
  const server = connections.get(connection)?.postgres ?? connection;
  return JSON.stringify([server, ...parts]);
}

/** What OpenLineage calls a table. Where a secret hides the server, the connection's name stands for it. */
export function lineageAddressOf(
  connections: PostgresConnections,
  { connection, table }: TableAddress,
): { namespace: string; name: string } {
  const parts = partsOfTableName(table);
  if (parts.length === 1) parts.unshift('public');
  const written = connections.get(connection)?.postgres.replace(/\/\/[^/]*@/, '//') ?? '';
  if (written.includes('${') || !URL.canParse(written))
    return { namespace: `postgres://${connection}`, name: parts.join('.') };
  const { hostname, port, pathname } = new URL(written);
  return {
    namespace: `postgres://${hostname}:${port || '5432'}`,
    name: [pathname.slice(1), ...parts].filter(Boolean).join('.'),
  };
}
