import type { Discovery, FilesData, Scratch } from '@tidegate/connectors';
import { type Place, required, TidegateError } from '@tidegate/core';
import { type Input, inputName, translateBound } from '@tidegate/definitions';
import type { TableData } from '@tidegate/lake';
import {
  type DataType,
  notOnSpark,
  positionalNames,
  SparkDialect,
  type SqlDialect,
  translateRule,
  UNKNOWN,
} from '@tidegate/sql';
import {
  type Batch,
  type BatchEngine,
  type BatchResult,
  type CallOptions,
  dataOf,
  type OriginCount,
  type QueryResult,
  type Read,
  shapeOf,
  traceModeOf,
} from '../engine.js';
import { withoutBatchRules } from '../judging/empty.batch.js';
import { withoutErasedExample } from '../judging/erased.rows.js';
import { askingTypes } from '../type.asker.js';
import { discoverOnSpark, fileRows } from './files/files.reader.js';
import { writeOnSpark } from './spark.batch.js';
import { fetchRows } from './spark.cells.js';
import { SparkSession, type SparkSite } from './spark.session.js';
import { originCounts, tableRows } from './spark.tables.js';

/** Runs the batch of one dataset on a cluster, which reads and writes the lake itself. Only counts and samples come back. */
export class SparkEngine implements BatchEngine {
  readonly takesShortcuts = false;
  readonly keyIndexer = undefined;
  private readonly session: SparkSession;
  /** The types that Spark has told so far, by the query that asked for each. */
  private readonly types = new Map<string, DataType>();

  /** `local` is the engine in this process, which provides the scratch space for copies of files. */
  constructor(
    site: SparkSite,
    private readonly local: Pick<BatchEngine, 'newScratch'>,
    signal: AbortSignal,
  ) {
    this.session = new SparkSession(site, signal);
  }

  newScratch(): Scratch {
    return this.local.newScratch();
  }

  newWorkPath(): Promise<string> {
    return Promise.resolve(this.session.newFolder());
  }

  discoverColumns(files: Omit<FilesData, 'kind'>): Promise<Discovery> {
    return discoverOnSpark(this.session, { kind: 'files', ...files });
  }

  withDialect<T>(
    translate: (dialect: SqlDialect) => T,
    _options?: CallOptions,
    parameters: Read['parameters'] = {},
  ): Promise<T> {
    return askingTypes(
      (probe, at) => this.askType(probe, at),
      (typeOf) => translate(new SparkDialect({ typeOf, parameters })),
      this.types,
    );
  }

  async runBatch(batch: Batch): Promise<BatchResult> {
    const { session } = this;
    const { relation, dialect, rescued } = await this.translate(batch, batch.expectations);
    const write = (each: Batch) => writeOnSpark(session, each, relation, dialect);
    const hasRows = async () => (await session.rows(['1'], `FROM (${relation.sql}) LIMIT 1`)).length > 0;
    const result = await write(batch).catch(async (error: unknown) =>
      write(await withoutBatchRules(batch, hasRows, error)),
    );
    return withoutErasedExample({ ...result, rescued });
  }

  async query(read: Read, limit: number): Promise<QueryResult> {
    const { relation } = await this.translate(read, []);
    const { sql, columns, hidden = [] } = relation;
    // Spark wants a name for every column, also for the hidden ones that are not fetched.
    const names = positionalNames(columns.length + hidden.length);
    const result = await fetchRows(this.session, columns, `FROM (${sql}) AS r(${names}) LIMIT ${limit + 1}`);
    return { ...result, rows: result.rows.slice(0, limit), truncated: result.rows.length > limit };
  }

  countOrigins(data: TableData, origins: readonly string[]): Promise<OriginCount[]> {
    return originCounts(this.session, data, origins);
  }

  /** Ends the session, and with it any job that is left, and removes what it had staged. */
  close(): Promise<void> {
    return this.session.close();
  }

  private async askType(probe: string, at: Place): Promise<DataType> {
    const [column] = await this.session.describe(probe).catch((error: unknown) => {
      const isRefusal =
        error instanceof TidegateError && ['unsupported_on_spark', 'invalid_value'].includes(error.code);
      throw isRefusal ? new TidegateError('invalid_sql', error.reason, { at }) : error;
    });
    return column?.type ?? UNKNOWN;
  }

  /** Makes views of the inputs, and translates the query over them. */
  private async translate(read: Read, rules: Batch['expectations']) {
    const inputSql = new Map<Input, string>();
    const rescued: BatchResult['rescued'] = { rows: 0, example: null };
    for (const [input, data] of read.inputs) {
      // UNIQUE keeps the first of two rows, here or in a table that streams from this one.
      const how = {
        mode: traceModeOf(input),
        isOrdered: input.stream || rules.some(({ test }) => test.kind === 'unique'),
      };
      if (data.kind === 'records' || data.kind === 'query')
        throw notOnSpark(input.at, inputName(input), 'Read it in a pipeline on DuckDB.');
      if (data.kind === 'table') inputSql.set(input, await tableRows(this.session, data, how));
      else inputSql.set(input, await fileRows(this.session, data, how, rescued));
    }
    const relationOf = (input: Input) => ({
      ...shapeOf(dataOf(read.inputs, input)),
      sql: required(inputSql.get(input), "an input's SQL"),
    });
    const translate = (dialect: SqlDialect) => {
      const relation = translateBound(read.query, relationOf, dialect);
      // The rules are translated here only so that Spark is asked for the types that they need.
      for (const rule of rules) translateRule(rule, relation, 'r', dialect);
      return { relation, dialect, rescued };
    };
    return this.withDialect(translate, undefined, read.parameters);
  }
}
