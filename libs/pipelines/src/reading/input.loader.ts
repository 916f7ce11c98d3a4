import { Inject, Injectable } from '@nestjs/common';
import { connectorOf } from '@tidegate/connectors';
import { type Place, shortName, TidegateError } from '@tidegate/core';
import { Database } from '@tidegate/database';
import { type Input, SYSTEM_TABLES, type SystemInput, type SystemTable, type TableInput } from '@tidegate/definitions';
import { type BatchEngine, type Cell, ENGINE, type InputData } from '@tidegate/engine';
import { type TableData, TableStore, type TableVersion } from '@tidegate/lake';
import {
  BIGINT,
  type Bound,
  type DataType,
  type Expression,
  queryOf,
  selectAll,
  STRING,
  TIMESTAMP,
} from '@tidegate/sql';
import { sourceAsInput } from './data.query.js';
import { dataWithinBounds, type SkippingOptions, type SkippingTools } from './file.skipper.js';
import { SourceLoader, type SourceOptions } from './source.loader.js';

const DAY_MS = 86_400_000;

/** The records of a system table that a query can have a use for. It is no error to give the query more. */
export interface RecordFilter {
  /** Bounds on time columns, with both ends included. */
  times: { column: string; side: 'from' | 'until'; time: Date }[];
  /** The only pipelines whose records count. Undefined stands for all. */
  pipelines: string[] | undefined;
}

/** Gives the `SystemRecords`. A library above this one provides them, in a global module. */
export const SYSTEM_RECORDS = Symbol('system records');

/** Reads the system tables from Tidegate's own database. */
export interface SystemRecords {
  read(table: SystemTable, filter: RecordFilter): AsyncIterable<readonly object[]>;
  /** Throws unless there is such a pipeline, or once was. */
  requirePipeline(name: string, at: Place): Promise<void>;
}

export type LoadOptions = SourceOptions & SkippingOptions;

/** Turns a query's inputs into what the engine takes: lists of files or records, with their columns. */
@Injectable()
export class InputLoader {
  constructor(
    private readonly database: Database,
    private readonly tables: TableStore,
    readonly sources: SourceLoader,
    @Inject(ENGINE) readonly engine: BatchEngine,
    @Inject(SYSTEM_RECORDS) private readonly records: SystemRecords,
  ) {}

  /** A loader like this one, for a batch that runs on another engine. */
  on(engine: BatchEngine): InputLoader {
    return new InputLoader(this.database, this.tables, this.sources.readingWith(engine), engine, this.records);
  }

  /** The version that the input asks for, where `latest` is the last that its reader may see. */
  async version(input: TableInput, latest: TableVersion, options: LoadOptions): Promise<TableVersion> {
    const wanted = await this.askedVersion(input, options);
    return wanted === undefined ? latest : this.tables.asOf(this.database, latest, wanted, input.at);
  }

  /** The number or the moment that an input's AS OF gives, if it has one. */
  async askedVersion({ table, asOf, at }: TableInput, options: LoadOptions): Promise<number | Date | undefined> {
    if (!asOf) return undefined;
    const isByVersion = asOf.by === 'version';
    const [value] = await this.evaluate([asOf.value], isByVersion ? BIGINT : TIMESTAMP, options);
    if (typeof value === 'number') return value;
    if (!isByVersion && typeof value === 'string' && Date.parse(value) >= 0) return new Date(value);
    const example = isByVersion ? 'a whole number' : "a time, such as '2026-01-02 03:00:00'";
    const message = `That names no version of ${shortName(table)}. Give ${example}.`;
    throw new TidegateError('unknown_version', message, { at });
  }

  /** The rows of a version or of its quarantine, without the files that the query's own conditions rule out. */
  table(input: TableInput, version: TableVersion, options: SkippingTools['options']): Promise<TableData> {
    const { database, tables, engine } = this;
    return dataWithinBounds({ database, tables, engine, options }, input, version);
  }

  /** Reads all of any input but a table. */
  async whole(input: Exclude<Input, TableInput>, options: LoadOptions): Promise<InputData> {
    if (input.kind === 'system') return this.system(input, options);
    return sourceAsInput(await connectorOf(input).readWhole(input.source, this.sources.runtime(options)));
  }

  /** Reads a system table, without the records that the query's own conditions rule out. */
  async system({ name, pipeline, bounds, at }: SystemInput, options: LoadOptions): Promise<InputData> {
    const table = SYSTEM_TABLES[name];
    const filter: RecordFilter = { times: [], pipelines: undefined };
    if (pipeline !== undefined) {
      await this.records.requirePipeline(pipeline, at);
      filter.pipelines = [pipeline];
    }
    for (const bound of bounds) {
      if (table.times.includes(bound.column)) await this.narrowByTime(filter, bound, options);
      else if (table.pipelines.includes(bound.column)) await this.narrowByPipeline(filter, bound, options);
    }
    return { kind: 'records', columns: table.columns, pages: this.records.read(name, filter) };
  }

  private async narrowByTime(filter: RecordFilter, bound: Bound, options: LoadOptions): Promise<void> {
    const { column, side, slackDays } = bound;
    const texts = await this.textsOf(bound, TIMESTAMP, options);
    const moments = texts?.map((text) => Date.parse(text));
    if (!moments?.every((moment) => moment >= 0)) return;
    const slackMs = slackDays * DAY_MS + 1;
    if (side !== 'until') filter.times.push({ column, side: 'from', time: new Date(Math.min(...moments) - slackMs) });
    if (side !== 'from') filter.times.push({ column, side: 'until', time: new Date(Math.max(...moments) + slackMs) });
  }

  private async narrowByPipeline(filter: RecordFilter, bound: Bound, options: LoadOptions): Promise<void> {
    if (bound.side !== 'among' || bound.slackDays !== 0) return;
    const names = await this.textsOf(bound, STRING, options);
    if (!names) return;
    // PostgreSQL refuses text with a NUL, and no pipeline has such a name.
    const possible = names.filter((name) => !name.includes('\0'));
    filter.pipelines = possible.filter((name) => filter.pipelines?.includes(name) ?? true);
  }

  /** A bound's values as text. Undefined if any is NULL or fails, which is for the query itself to report. */
  private async textsOf({ values }: Bound, type: DataType, options: LoadOptions): Promise<string[] | undefined> {
    const cells = await this.evaluate(values, type, options).catch((): Cell[] => []);
    const texts = cells.filter((cell) => typeof cell === 'string');
    return texts.length < values.length ? undefined : texts;
  }

  /** The values of constant expressions as a type. A value is NULL where it can't be cast. */
  private async evaluate(
    values: readonly Expression[],
    to: DataType,
    { parameters, signal }: LoadOptions,
  ): Promise<Cell[]> {
    const [first] = values;
    if (!first) return [];
    const items = values.map((operand) => ({
      kind: 'expression' as const,
      expression: { kind: 'cast' as const, operand, to, orNull: true, at: operand.at },
      alias: undefined,
    }));
    const query = {
      query: queryOf({ ...selectAll(first.at), items }, first.at),
      bindings: new Map(),
      inputs: [],
      parameters: [],
    };
    const { rows } = await this.engine.query({ query, inputs: new Map(), parameters }, 1, { signal });
    return rows[0] ?? [];
  }
}
