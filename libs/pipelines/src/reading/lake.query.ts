import { Inject, Injectable } from '@nestjs/common';
import type { RowAccess } from '@tidegate/access';
import {
  type Clock,
  DEFAULT_NAMESPACE,
  type ErrorReporter,
  qualify,
  shortName,
  suggest,
  TidegateError,
} from '@tidegate/core';
import { Database } from '@tidegate/database';
import {
  bindQuery,
  type BoundQuery,
  connectionOf,
  gatedViewsAmong,
  type Input,
  type TableInput,
  tablesRead,
} from '@tidegate/definitions';
import { type Engine, ENGINE, type InputData, type QueryResult, type Read } from '@tidegate/engine';
import { lastAgreedVersions, lastPassedVersions } from '@tidegate/gates';
import { TableStore, type TableVersion } from '@tidegate/lake';
import { DefinitionStore, type Revision } from '@tidegate/revisions';
import { CLOCK, REPORTER } from '@tidegate/runtime';
import { parseQuery, type TableSource } from '@tidegate/sql';
import { PassedRead, type PassedReport } from '../passes/passed.read.js';
import { PassedRecorder } from '../passes/passed.recorder.js';
import { asInput } from './data.query.js';
import { InputLoader, type LoadOptions } from './input.loader.js';
import { ReadGuard } from './read.guard.js';

/** A person's query. */
export interface QueryRequest {
  sql: string;
  limit: number;
  /** Whether each table that a gate covers is read at its last passed version. */
  passed: boolean;
}

/** Which versions a query gets. */
interface QueryVersions {
  /** By table, the version to read where no gate decides. */
  numbers: ReadonlyMap<string, number>;
  passed?: PassedRead;
}

/**
 * Answers read-only queries, over each table's newest version or its last passed one. A view behind a gate always shows
 * what last passed.
 */
@Injectable()
export class LakeQuery {
  constructor(
    private readonly database: Database,
    private readonly definitions: DefinitionStore,
    private readonly tables: TableStore,
    private readonly loader: InputLoader,
    @Inject(ENGINE) private readonly engine: Engine,
    private readonly guard: ReadGuard,
    private readonly recorder: PassedRecorder,
    @Inject(CLOCK) private readonly clock: Clock,
    @Inject(REPORTER) private readonly report: ErrorReporter,
  ) {}

  /** Runs a person's query. A passed read's answer also says which passes it used. */
  async run(
    { sql, limit, passed }: QueryRequest,
    access: RowAccess,
    signal: AbortSignal,
  ): Promise<QueryResult & Partial<PassedReport>> {
    const parsed = parseQuery(sql);

    const revision = await this.definitions.current();
    const newest = await this.tables.newestNumbers(this.database);
    const query = bindQuery(parsed, (source) => {
      const name = lookUp(source, revision, newest);
      access.requireName(name, source.at);
      return (source.quarantine ? undefined : revision.views.get(name)) ?? name;
    });
    // The parser's own list has only what the query names itself, and nothing that it reads through a view.
    const named = new Set(parsed.sources.map((source) => query.bindings.get(source)));
    for (const input of query.inputs) access.requireInput(input, { isThroughView: !named.has(input) });
    const [parameter] = query.parameters;
    if (parameter) {
      const message = `Only a run has parameters. Write a value for :${parameter.name}.`;
      throw new TidegateError('unknown_parameter', message, parameter);
    }
    if (!passed && !access.isPassedOnly) return this.answer(query, { numbers: newest }, {}, limit, signal);

    const versions = await this.versionsOfOneMoment(query, signal);
    const result = await this.answer(query, versions, {}, limit, signal);
    return { ...result, ...versions.passed.report(query.inputs, this.clock.now()) };
  }

  /** Runs a query whose names have been looked up. */
  async answer(
    query: BoundQuery,
    { numbers, passed }: QueryVersions,
    parameters: Read['parameters'],
    limit: number,
    signal: AbortSignal,
  ): Promise<QueryResult> {
    if (query.inputs.length === 0) {
      return this.engine.query({ query, inputs: new Map(), parameters }, limit, { signal });
    }
    const revision = await this.definitions.current();
    const undecided = query.inputs.filter((input) => !passed?.covers(input));
    const throughViews = await this.versionsThroughViews(revision, undecided, signal);
    const options = { signal, parameters, connections: revision.connections, scratch: this.engine.newScratch() };
    const inputs = new Map<Input, InputData>();
    try {
      for (const input of query.inputs) {
        refuseUnreadable(input, revision);
        if (input.kind !== 'table') {
          inputs.set(input, await this.loader.whole(input, options));
          continue;
        }
        const number = throughViews.get(input) ?? numbers.get(input.table);
        if (number === undefined) throw notWrittenYet(input, revision);
        const version = await this.versionOf(input, number, passed, options);
        inputs.set(input, asInput(await this.loader.table(input, version, options), input.quarantine));
      }
      return await this.engine.query({ query, inputs, parameters }, limit, options);
    } finally {
      await options.scratch.remove();
    }
  }

  /** Reads the passed and the newest versions in one snapshot, so that a pass which comes meanwhile counts for all tables or none. */
  private async versionsOfOneMoment(query: BoundQuery, signal: AbortSignal): Promise<Required<QueryVersions>> {
    // If a new pass can't be recorded, the query gets the versions that passed before it.
    await this.recorder.catchUp(signal).catch((error: unknown) => {
      signal.throwIfAborted();
      this.report('recording passed versions', error);
    });
    const tables = tablesRead({ query });
    return this.database.snapshot(async (sql) => {
      const moment = {
        revision: await this.definitions.current(sql),
        lastPassed: await lastPassedVersions(sql, tables),
        lastAgreed: await lastAgreedVersions(sql, tables),
        lastChanged: await this.tables.newestNumbers(sql, tables, 'changed_version'),
      };
      return { numbers: await this.tables.newestNumbers(sql, tables), passed: new PassedRead(this.database, moment) };
    });
  }

  /** The version to read of a table. That is `number`, unless a pass decides, or the input asks for another with AS OF. */
  private async versionOf(
    input: TableInput,
    number: number,
    passed: PassedRead | undefined,
    options: LoadOptions,
  ): Promise<TableVersion> {
    const { database, tables, loader } = this;
    if (!passed?.covers(input))
      return loader.version(input, await tables.version(database, input.table, number), options);
    const asOf = await loader.askedVersion(input, options);
    return tables.version(database, input.table, await passed.versionOf(input, asOf));
  }

  /** The versions of those of these inputs that are read through views behind gates. */
  private async versionsThroughViews(
    revision: Revision,
    inputs: readonly Input[],
    signal: AbortSignal,
  ): Promise<Map<Input, number>> {
    const passed = new Map<Input, number>();
    for (const gated of gatedViewsAmong(revision, inputs)) {
      const versions = await this.guard.versionsFor(revision, gated, signal);
      for (const input of gated.inputs) {
        const version = input.kind === 'table' ? versions.get(input.table) : undefined;
        if (version !== undefined) passed.set(input, version);
      }
    }
    return passed;
  }
}

/** Throws for an input that no query can read: a STREAM, or a connection that is not defined. */
function refuseUnreadable(input: Input, { connections }: Revision): void {
  const { at } = input;
  if (input.stream) {
    throw new TidegateError('invalid_sql', 'Only a streaming table can read a STREAM. Remove STREAM.', { at });
  }
  const connection = connectionOf(input);
  if (connection === undefined || connections.has(connection)) return;
  const message = `There is no connection "${connection}". ${suggest(connection, connections.keys())}`;
  throw new TidegateError('unknown_connection', message, { at });
}

function notWrittenYet({ table, at }: TableInput, { datasets }: Revision): TidegateError {
  // The table can be without a dataset: a condition's query is not looked up in the current revision.
  const pipeline = datasets.get(table)?.pipeline ?? '';
  const message = `${shortName(table)} has not been written yet. Run the pipeline ${pipeline}.`;
  return new TidegateError('unknown_table', message, { at });
}

/** Resolves a name in a query to the full name of a view or a table. */
function lookUp(
  { parts, quarantine, at }: TableSource,
  { views, datasets }: Revision,
  newest: ReadonlyMap<string, number>,
): string {
  const name = qualify(parts, DEFAULT_NAMESPACE, at);
  if (newest.has(name) || datasets.has(name) || (views.has(name) && !quarantine)) return name;

  const known = [...newest.keys()];
  if (!quarantine) known.push(...views.keys());
  const written = parts.join('.');
  const message = `There is no table "${written}". ${suggest(written, known.map(shortName))}`;
  throw new TidegateError('unknown_table', message, { at });
}
