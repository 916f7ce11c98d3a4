import type { Definitions } from './definitions.js';
import type { FileSource } from './file-source.js';
import type { OutsideInput } from './query.binder.js';

/** Whether two file sources can have a file in common. */
export type SourceComparison = (a: FileSource, b: FileSource) => boolean;

/** A PostgreSQL table, as the definitions name it. */
export interface TableAddress {
  connection: string;
  table: string;
}

/** The parts of a PostgreSQL table's name, with quotes and letter case resolved. */
export function partsOfTableName(name: string): string[] {
  const parts: string[] = name.match(/"(?:[^"]|"")+"|[^."]+/g) ?? [];
  return parts.map((part) => (part.startsWith('"') ? part.slice(1, -1).replaceAll('""', '"') : part.toLowerCase()));
}

/** The same for all the ways to write one table, as far as can be told without asking its server. */
export function tableIdentity(connections: Definitions['connections'], { connection, table }: TableAddress): string {
  const parts = partsOfTableName(table);
  const server = connections.get(connection)?.postgres ?? connection;
  return JSON.stringify([server, ...(parts.length === 1 ? ['public', ...parts] : parts)]);
}

export function mayBeSameSource(
  { connections }: Pick<Definitions, 'connections'>,
  [a, b]: [OutsideInput, OutsideInput],
  mayShare: SourceComparison,
): boolean {
  if (a.kind === 'files' || b.kind === 'files')
    return a.kind === 'files' && b.kind === 'files' && mayShare(a.source, b.source);
  return tableIdentity(connections, a.source) === tableIdentity(connections, b.source);
}
