import { shortName, TidegateError, type Place } from '@tidegate/core';
import type { Database } from '@tidegate/database';
import { SYSTEM_TABLES, type Input, type SystemInput, type SystemTable, type TableInput } from '@tidegate/definitions';
import type { BatchEngine, Cell, InputData, Read } from '@tidegate/engine';
import type { TableStore, TableVersion } from '@tidegate/lake';
import { BIGINT, queryOf, selectAll, STRING, TIMESTAMP, type DataType, type Expression } from '@tidegate/sql';

import type { SourceLoader, SourceOptions } from './source.loader.js';

const DAY_MS = 86_400_000;

/** The records that a query can have a use for. To give more is no error. */
export interface RecordFilter {
  /** By time column, with both ends included. */
  times: { column: string; side: 'from' | 'until'; time: Date }[];
  pipelines: string[] | undefined;
}

export interface SystemRecords {
  read(table: SystemTable, filter: RecordFilter): AsyncIterable<readonly object[]>;
  /** Throws unless there is such a pipeline, or once was. */
  requirePipeline(name: string, at: Place): Promise<void>;
}

export interface LoadOptions extends SourceOptions {
  parameters: Read['parameters'];
}

/** Turns a query's inputs into what the engine takes: lists of files or records, with their columns. */
export class InputLoader {
  constructor(
    private readonly database: Database,
    private readonly tables: TableStore,
    readonly sources: SourceLoader,
    readonly engine: BatchEngine,
    private readonly records: SystemRecords,
  ) {}

  on(engine: BatchEngine): InputLoader {
    return new InputLoader(this.database, this.tables, this.sources.readingWith(engine), engine, this.records);
  }

  /** The version that the input asks for, where `latest` is the last that its reader may see. */
  async version({ asOf, at }: TableInput, latest: TableVersion, options: LoadOptions): Promise<TableVersion> {
    if (!asOf) return latest;
    const [value] = await this.constants([asOf.value], asOf.by === 'version' ? BIGINT : TIMESTAMP, options);
    if (typeof value === 'number' || (typeof value === 'string' && Date.parse(value) >= 0 && asOf.by === 'timestamp')) {
      return this.tables.asOf(this.database, latest, typeof value === 'number' ? value : new Date(value), at);
    }
    const example = asOf.by === 'version' ? 'a whole number' : "a time, such as '2026-01-02 03:00:00'";
    throw new TidegateError(
      'unknown_version',
      `That names no version of ${shortName(latest.table_name)}. Give ${example}.`,
      { at },
    );
  }

  /** Any input but a table, whole. */
  async whole(input: Exclude<Input, TableInput>, options: LoadOptions): Promise<InputData> {
    const { sources } = this;
    if (input.kind === 'system') return this.system(input, options);
    if (input.kind === 'postgres') return (await sources.postgres(input.source, options)).data;
    const { data } = await sources.files(input.source, await sources.list(input.source), [], options);
    if (data.columns.length > 0) return data;
    const message = `There are no rows in ${input.source.path} yet, so its columns are unknown. Deliver a file, or give read_files a schema.`;
    throw new TidegateError('no_input_files', message, { at: input.at });
  }

  async system({ name, pipeline, bounds, at }: SystemInput, options: LoadOptions): Promise<InputData> {
    const { columns, times, pipelines } = SYSTEM_TABLES[name];
    const filter: RecordFilter = { times: [], pipelines: pipeline === undefined ? undefined : [pipeline] };
    if (pipeline !== undefined) await this.records.requirePipeline(pipeline, at);
    for (const { column, side, values, slackDays } of bounds) {
      const isTime = times.includes(column);
      if (!isTime && !(pipelines.includes(column) && side === 'among' && slackDays === 0)) continue;
      // What is wrong with a value is for the query itself to say.
      const known = await this.constants(values, isTime ? TIMESTAMP : STRING, options).catch((): Cell[] => []);
      const cells = known.filter((cell) => typeof cell === 'string');
      if (cells.length < values.length) continue;
      const moments = cells.map((cell) => Date.parse(cell));
      const slack = slackDays * DAY_MS + 1;
      if (!isTime)
        filter.pipelines = cells.filter((cell) => !cell.includes('\0') && (filter.pipelines?.includes(cell) ?? true));
      if (!isTime || !moments.every((moment) => moment >= 0)) continue;
      if (side !== 'until') filter.times.push({ column, side: 'from', time: new Date(Math.min(...moments) - slack) });
      if (side !== 'from') filter.times.push({ column, side: 'until', time: new Date(Math.max(...moments) + slack) });
    }
    return { kind: 'records', columns, pages: this.records.read(name, filter) };
  }

  /** Each is NULL where it can't be cast. */
  private async constants(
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
    return (await this.engine.query({ query, inputs: new Map(), parameters }, 1, { signal })).rows[0] ?? [];
  }
}
