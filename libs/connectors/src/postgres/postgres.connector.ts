import { type DatabaseSource, notOnSpark } from '@tidegate/sql';
import type { Connector, SourceRuntime } from '../connector.js';
import type { CopiedRows } from '../source.data.js';
import type { PlannedRead, ReadRequest, SourcePlanner, StoredCursor } from '../source.planner.js';
import { LOAD_ON_DUCKDB } from '../spark.refusal.js';
import { lineageAddressOf, linkTo, tableIdentity } from './postgres.address.js';
import { ignoredPostgresOptions, type PostgresSource, readPostgresSource } from './postgres.options.js';
import type { CursorPosition, ImportPaths } from './postgres.reader.js';

/** A stream's position in a PostgreSQL table. Its state file has the hashes of the rows that the next read gets again. */
type PostgresCursor = CursorPosition & Required<StoredCursor>;

/** The reader imports the driver, which checking a project must not wait for. */
const loadReader = () => import('./postgres.reader.js');

const nameOfTable = ({ connection, table }: PostgresSource) => `${connection}:${table}`;

/** `read_postgres`: a table or a view, read whole or as a stream by a cursor column. */
export const postgresConnector: Connector<DatabaseSource, PostgresSource, PostgresCursor> = {
  readOptions: readPostgresSource,
  ignoredOptions: ignoredPostgresOptions,
  nameOf: nameOfTable,
  describe: nameOfTable,
  streamIdentity: (source) => `${nameOfTable(source)} by ${source.cursor ?? ''}`,
  mayBeSame: (a, b, { connections }) => tableIdentity(connections, a) === tableIdentity(connections, b),
  declaredShape: () => ({ columns: [], open: true }),
  addressOf: (source, connections) => lineageAddressOf(connections, source),
  connectionOf: (source) => source.connection,
  writesStateFile: true,
  newPlanner: (_batch, runtime) => new PostgresPlanner(runtime),

  requireSparkCanRead({ at }) {
    throw notOnSpark(at, 'read_postgres', LOAD_ON_DUCKDB);
  },

  async probe(source, _history, runtime) {
    const reader = await loadReader();
    const columns = await reader.describePostgres(linkTo(source, runtime), source, runtime.signal);
    return { columns, open: false };
  },

  async readWhole(source, runtime) {
    const { data } = await copyRows(source, undefined, runtime);
    return data;
  },

  async newInputMarker(source, access) {
    if (source.cursor === undefined) return undefined;
    const reader = await loadReader();
    return reader.newestRowsOf(linkTo(source, access), source);
  },
};

/** Plans one batch's reads of PostgreSQL. Each stream is copied once, and so is each table that is read whole. */
class PostgresPlanner implements SourcePlanner<PostgresSource, PostgresCursor> {
  private readonly streams = new Map<string, PlannedRead<PostgresCursor>>();
  private readonly wholeTables = new Map<string, PlannedRead<PostgresCursor>>();

  constructor(private readonly runtime: SourceRuntime) {}

  async plan(request: ReadRequest<PostgresSource, PostgresCursor>): Promise<PlannedRead<PostgresCursor>> {
    const reads = request.stream ? this.streams : this.wholeTables;
    const key = request.stream ? request.key : nameOfTable(request.source);
    const read = reads.get(key) ?? (await this.copy(request));
    reads.set(key, read);
    return read;
  }

  private async copy(request: ReadRequest<PostgresSource, PostgresCursor>): Promise<PlannedRead<PostgresCursor>> {
    const { source, stream, cursor, stateFile } = request;
    if (!stream) {
      const { data } = await copyRows(source, undefined, this.runtime);
      return { data, hasNewInput: false, notes: [] };
    }
    const hashes = await stateFile.prepare();
    const seenBefore = cursor && stateFile.locate(cursor.seen);
    const { data, position } = await copyRows(
      source,
      { position: cursor, seen: hashes.path, seenBefore },
      this.runtime,
    );
    const nextCursor = position && { ...position, seen: hashes.storedName };
    return { data, hasNewInput: data.rows > 0, notes: [], cursor: nextCursor };
  }
}

/** Copies a table to Parquet: all of it or, with `stream`, the rows that the stream hasn't had. */
async function copyRows(
  source: PostgresSource,
  stream: ({ position: CursorPosition | undefined } & Omit<ImportPaths, 'rows'>) | undefined,
  runtime: SourceRuntime,
): Promise<{ data: CopiedRows; position: CursorPosition | undefined }> {
  const reader = await loadReader();
  const copy = await reader.copyPostgres(linkTo(source, runtime), source, stream, runtime);
  const path = await runtime.scratch.newPath();
  const rows = await runtime.importCopy(copy, { rows: path, seen: stream?.seen, seenBefore: stream?.seenBefore });
  return { data: { kind: 'copy', path, columns: copy.columns, rows }, position: copy.position };
}
