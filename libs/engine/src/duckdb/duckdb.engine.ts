import { randomUUID } from 'node:crypto';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { type Input, sourcesOf } from '@tidegate/definitions';
import { type Column, quoteText, type Relation, translateQuery } from '@tidegate/sql';
import {
  type Batch,
  type BatchResult,
  type CallOptions,
  dataOf,
  type Engine,
  type FilesData,
  type InputData,
  type QueryResult,
  type Read,
  type Rows,
  shapeOf,
} from '../engine.js';
import { countRescued, withoutBatchRules, writeBatch } from './batch.writer.js';
import { toRows } from './cell.converter.js';
import { explainError } from './duckdb.errors.js';
import { Session } from './duckdb.session.js';
import { discoverColumns, filesSql } from './files.reader.js';
import { recordsSql } from './records.reader.js';
import { escapeGlob, tableSql } from './table.files.js';

export class DuckDbEngine implements Engine {
  private instance: Promise<DuckDBInstance> | undefined;
  private opened: DuckDBInstance | undefined;

  /** `folders` are all that DuckDB may touch. Only translated SQL reaches it, so this is a second fence. */
  constructor(private readonly folders: readonly string[]) {}

  discoverColumns(files: Omit<FilesData, 'kind'>, options: CallOptions): Promise<Column[]> {
    const data: FilesData = { kind: 'files', ...files };
    return this.withSession([data], options, (session) => discoverColumns(session, data));
  }

  runBatch(batch: Batch, options: CallOptions): Promise<BatchResult> {
    return this.withSession([...batch.inputs.values()], options, async (session) => {
      const { relation, inputSql } = await translate(session, batch);
      const { rescued, ...result } = await writeBatch(session, batch, relation).catch(async (error: unknown) =>
        writeBatch(session, await withoutBatchRules(session, batch, relation, error), relation),
      );
      return { ...result, rescued: rescued ?? (await countRescued(session, batch, inputSql)) };
    });
  }

  query(read: Read, limit: number, options: CallOptions): Promise<QueryResult> {
    return this.withSession([...read.inputs.values()], options, async (session) => {
      const { relation } = await translate(session, read);
      const rows = (await session.read(`SELECT * FROM (${relation.sql}) LIMIT ${limit + 1}`)).getRows();
      return { ...toRows(relation.columns, rows.slice(0, limit)), truncated: rows.length > limit };
    });
  }

  scan(read: Read, take: (rows: Rows) => Promise<void>, options: CallOptions): Promise<void> {
    return this.withSession([...read.inputs.values()], options, async (session) => {
      const { relation } = await translate(session, read);
      await take(toRows(relation.columns, []));
      await session.scan(relation.sql, (rows) => take(toRows(relation.columns, rows)));
    });
  }

  close(): void {
    this.opened?.closeSync();
  }

  private async withSession<T>(
    inputs: InputData[],
    options: CallOptions,
    work: (session: Session) => Promise<T>,
  ): Promise<T> {
    const connection = await (await (this.instance ??= this.open())).connect();
    try {
      await connection.run('SET errors_as_json = true');
      return await work(new Session(connection, options.signal));
    } catch (error) {
      options.signal.throwIfAborted();
      const files = inputs.flatMap((input) => (input.kind === 'files' ? input.files : []));
      throw explainError(error, files);
    } finally {
      connection.closeSync();
    }
  }

  private async open(): Promise<DuckDBInstance> {
    const instance = await DuckDBInstance.create(':memory:', {
      autoinstall_known_extensions: 'false',
      autoload_known_extensions: 'false',
      // A source file can change under its name, and the cache would compete with batches for memory.
      enable_external_file_cache: 'false',
      temp_directory: path.join(tmpdir(), `tidegate-${randomUUID()}`),
    });
    const connection = await instance.connect();
    const folders = this.folders.flatMap((folder) => [folder, escapeGlob(folder)]);
    await connection.run(`SET GLOBAL TimeZone = 'UTC'; SET GLOBAL Calendar = 'gregorian';
      SET allowed_directories = [${folders.map(quoteText).join(', ')}]; SET enable_external_access = false`);
    connection.closeSync();
    return (this.opened = instance);
  }
}

async function translate(session: Session, read: Read): Promise<{ relation: Relation; inputSql: Map<Input, string> }> {
  const inputSql = new Map<Input, string>();
  for (const [input, data] of read.inputs) {
    if (data.kind === 'table') inputSql.set(input, tableSql(data));
    else inputSql.set(input, await (data.kind === 'files' ? filesSql(session, data) : recordsSql(session, data)));
  }
  await session.bind(read.parameters);
  const sources = sourcesOf(read.query, (input) => ({
    ...shapeOf(dataOf(read.inputs, input)),
    sql: inputSql.get(input) ?? '',
  }));
  return { relation: translateQuery(read.query.query, sources), inputSql };
}
