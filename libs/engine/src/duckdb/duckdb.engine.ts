import { randomUUID } from 'node:crypto';
import path from 'node:path';
import { type DuckDBConnection, DuckDBInstance, version } from '@duckdb/node-api';
import { type Discovery, type FilesData, type ImportPaths, type PostgresCopy, Scratch } from '@tidegate/connectors';
import { MAX_RESULT_MB, messageOf, temporaryDiskFull, TidegateError } from '@tidegate/core';
import type { TableData } from '@tidegate/lake';
import { positionalNames, quoteText, type SqlDialect } from '@tidegate/sql';
import type {
  Batch,
  BatchPiece,
  BatchResult,
  CallOptions,
  Engine,
  InputData,
  KeyIndexer,
  OriginCount,
  QueryResult,
  Read,
  Rows,
} from '../engine.js';
import { executeBatch, executePieces } from './batch.executor.js';
import { toRows } from './cell.converter.js';
import { DuckDbSession } from './duckdb.session.js';
import { withDialect } from './duckdb.translation.js';
import { discoverOnDuckDb, withRemedies } from './files/files.reader.js';
import { registerHostFunctions } from './host.registry.js';
import { writeKeyIndex } from './key.index.js';
import { exportCopy, importCopy } from './postgres.csv.js';
import { translateRead } from './read.translator.js';
import { escapeGlob, originCountsSql } from './table.files.js';

export interface DuckDbOptions {
  /** The only folders that DuckDB may touch, besides `temporary`. Only translated SQL reaches it, so this is a second defence. */
  folders: readonly string[];
  temporary: string;
  /** The memory for all the queries that run at once. Beyond it, DuckDB spills to `temporary`, up to `spillMb` or the size of the disk. */
  memoryMb: number;
  spillMb?: number;
}

/** A connection, with the values that its variables have. */
interface KeptConnection {
  connection: DuckDBConnection;
  variables: Map<string, string>;
}

const MAX_IDLE_CONNECTIONS = 4;

/** The engine in this process. It opens DuckDB at its first use, and gives each call a connection to itself. */
export class DuckDbEngine implements Engine {
  readonly takesShortcuts = true;
  readonly keyIndexer: KeyIndexer = {
    format: `DuckDB ${version()}`,
    write: (rows, rule, to, options) =>
      this.withSession([], options, (session) => writeKeyIndex(session, rows, rule, to)),
  };
  private instance: Promise<DuckDBInstance> | undefined;
  private opened: DuckDBInstance | undefined;
  private hasFilledDisk = false;
  /** To open a connection and set it up costs as much as a small query, so those that are done with wait here. */
  private idle: KeptConnection[] = [];

  constructor(private readonly options: DuckDbOptions) {}

  newScratch(): Scratch {
    return new Scratch(this.options.temporary);
  }

  newWorkPath(scratch: Scratch): Promise<string> {
    return scratch.newPath();
  }

  discoverColumns(files: Omit<FilesData, 'kind'>, options: CallOptions): Promise<Discovery> {
    const data: FilesData = { kind: 'files', ...files };
    return this.withSession([data], options, (session) => discoverOnDuckDb(session, data));
  }

  async withDialect<T>(translate: (dialect: SqlDialect) => T, { signal }: CallOptions): Promise<T> {
    let connection = undefined as DuckDBConnection | undefined;
    const openSession = async () => {
      connection ??= await this.connect();
      return new DuckDbSession(connection, signal);
    };
    try {
      return await withDialect(openSession, translate);
    } finally {
      connection?.closeSync();
    }
  }

  runBatch(batch: Batch, options: CallOptions): Promise<BatchResult> {
    return this.withSession(batch.inputs.values(), options, (session) => executeBatch(session, batch));
  }

  runPieces(batch: Batch, pieces: readonly BatchPiece[], options: CallOptions): Promise<BatchResult | undefined> {
    return this.withSession(batch.inputs.values(), options, (session) => executePieces(session, batch, pieces));
  }

  query(read: Read, limit: number, options: CallOptions): Promise<QueryResult> {
    return this.withSession(read.inputs.values(), options, async (session) => {
      const { relation } = await translateRead(session, read);
      const names = positionalNames(relation.columns.length);
      const result = { ...toRows(relation.columns, []), truncated: false };
      let length = 0;
      await session.eachRow(`SELECT ${names} FROM (${relation.sql}) AS r(${names}) LIMIT ${limit + 1}`, (values) => {
        const [row] = toRows(relation.columns, [values]).rows;
        if (row && result.rows.length < limit) result.rows.push(row);
        else result.truncated = true;
        length += JSON.stringify(row).length;
        if (length > MAX_RESULT_MB * 2 ** 20) {
          const message = `The answer is over ${MAX_RESULT_MB} MB. Ask for fewer rows or columns.`;
          throw new TidegateError('result_too_large', message);
        }
      });
      return result;
    });
  }

  scan(read: Read, take: (rows: Rows) => Promise<void>, options: CallOptions): Promise<void> {
    return this.withSession([], options, async (session) => {
      const { relation } = await translateRead(session, read);
      await take(toRows(relation.columns, []));
      await session.scan(relation.sql, (rows) => take(toRows(relation.columns, rows)));
    });
  }

  countOrigins(data: TableData, origins: readonly string[], options: CallOptions): Promise<OriginCount[]> {
    const sql = originCountsSql(data, origins);
    if (!sql) return Promise.resolve([]);
    return this.withSession([], options, async (session) => {
      const result = await session.read(sql);
      return result
        .getRows()
        .map(([origin, file, rows]) => ({ origin: String(origin), file: String(file), rows: Number(rows) }));
    });
  }

  importCopy(copy: PostgresCopy, paths: ImportPaths, options: CallOptions): Promise<number> {
    return this.withSession([], options, (session) => importCopy(session, copy, paths));
  }

  exportCopy(read: Read, to: string, options: CallOptions): Promise<number> {
    return this.withSession([], options, async (session) => {
      const { relation } = await translateRead(session, read);
      return exportCopy(session, relation, to);
    });
  }

  close(): void {
    this.dropIdle();
    this.opened?.closeSync();
  }

  /** Does `work` on a connection of its own. If one of the source files among `inputs` needs mending, `work` runs again. */
  private async withSession<T>(
    inputs: Iterable<InputData>,
    { signal, now }: CallOptions,
    work: (session: DuckDbSession) => Promise<T>,
  ): Promise<T> {
    const { idle } = this;
    const kept = idle.pop() ?? { connection: await this.connect(), variables: new Map<string, string>() };
    const session = new DuckDbSession(kept.connection, signal, kept.variables);
    try {
      await session.fixClock(now);
      const sourceFiles = [...inputs].filter((input) => input.kind === 'files');
      return await withRemedies(session, sourceFiles, () => work(session));
    } catch (error) {
      // An error can have made all of DuckDB unusable, or filled its disk. Only a new connection finds that out.
      this.dropIdle();
      // DuckDB says that it is out of memory when it has no more room to spill to.
      if (this.options.spillMb || !messageOf(error).includes('failed to offload data block')) throw error;
      this.hasFilledDisk = true;
      throw temporaryDiskFull(error);
    } finally {
      const isReusable = idle === this.idle && idle.length < MAX_IDLE_CONNECTIONS && session.leavesNoTrace;
      if (isReusable) idle.push(kept);
      else kept.connection.closeSync();
    }
  }

  /** Closes the idle connections. Those in use are closed when their calls end, since they came from the old list. */
  private dropIdle(): void {
    for (const { connection } of this.idle) connection.closeSync();
    this.idle = [];
  }

  private async connect(): Promise<DuckDBConnection> {
    this.instance ??= this.open();
    const { instance } = this;
    const connection = await (await instance).connect();
    try {
      await connection.run('SET errors_as_json = true');
    } catch (error) {
      connection.closeSync();
      // After an internal error in one query, DuckDB refuses all others until it is opened again.
      if (!messageOf(error).includes('database has been invalidated')) throw error;
      if (this.instance === instance) {
        this.close();
        this.instance = undefined;
      }
      return this.connect();
    }
    if (this.hasFilledDisk) await this.measureDiskAgain(connection);
    return connection;
  }

  /** DuckDB measures the free space once, and would never use room that has been made since. */
  private async measureDiskAgain(connection: DuckDBConnection): Promise<void> {
    try {
      await connection.run('RESET max_temp_directory_size');
      this.hasFilledDisk = false;
    } catch {
      // DuckDB refuses while more is spilled than it would then allow. The next connection tries again.
    }
  }

  private async open(): Promise<DuckDBInstance> {
    const { temporary, memoryMb, spillMb } = this.options;
    const settings: Record<string, string> = {
      autoinstall_known_extensions: 'false',
      autoload_known_extensions: 'false',
      // A source file can change under its name, and the cache would compete with batches for memory.
      enable_external_file_cache: 'false',
      temp_directory: path.join(temporary, randomUUID()),
      memory_limit: `${memoryMb}MiB`,
    };
    if (spillMb) settings.max_temp_directory_size = `${spillMb}MiB`;
    const instance = await DuckDBInstance.create(':memory:', settings);
    const connection = await instance.connect();
    const folders = [...this.options.folders, temporary].flatMap((folder) => [folder, escapeGlob(folder)]);
    await connection.run(`SET GLOBAL TimeZone = 'UTC'; SET GLOBAL Calendar = 'gregorian';
      SET allowed_directories = [${folders.map(quoteText).join(', ')}]; SET enable_external_access = false`);
    registerHostFunctions(connection);
    connection.closeSync();
    this.opened = instance;
    return instance;
  }
}
