import { DEFAULT_NAMESPACE, qualify, shortName, suggest, TidegateError } from '@tidegate/core';
import type { Database } from '@tidegate/database';
import {
  bindQuery,
  type BoundQuery,
  type DefinitionStore,
  type Input,
  type Revision,
  type SystemTable,
} from '@tidegate/definitions';
import type { Engine, InputData, QueryResult, Read } from '@tidegate/engine';
import type { TableStore } from '@tidegate/lake';
import { parseQuery, type TableSource } from '@tidegate/sql';
import type { InputLoader } from './input.loader.js';

/** Answers read-only queries, over each table's newest version. */
export class LakeQuery {
  constructor(
    private readonly database: Database,
    private readonly definitions: DefinitionStore,
    private readonly tables: TableStore,
    private readonly loader: InputLoader,
    private readonly engine: Engine,
  ) {}

  /** `hidden` names the system tables that the caller may not read. */
  async run(
    sql: string,
    limit: number,
    signal: AbortSignal,
    hidden: readonly SystemTable[] = [],
  ): Promise<QueryResult> {
    const parsed = parseQuery(sql);
    const denied = parsed.sources.find(
      (source) => source.kind === 'system' && hidden.some((name) => name === source.name),
    );
    if (denied) throw new TidegateError('forbidden', 'This table needs the role operator.', { at: denied.at });
    const revision = await this.definitions.current();
    const newest = await this.tables.newestNumbers(this.database);
    const query = bindQuery(parsed, (source) => lookUp(source, revision, newest));
    const [parameter] = query.parameters;
    if (parameter) {
      throw new TidegateError(
        'unknown_parameter',
        `Only a run has parameters. Write a value for :${parameter.name}.`,
        parameter,
      );
    }

    return this.answer(query, newest, {}, limit, signal);
  }

  /** A condition's outcome. As with a rule, only TRUE is true. */
  async test(query: BoundQuery, parameters: Read['parameters'], signal: AbortSignal): Promise<boolean> {
    const newest = await this.tables.newestNumbers(this.database);
    const { columns, rows, truncated } = await this.answer(query, newest, parameters, 1, signal);
    if (rows.length === 1 && !truncated && columns.map(({ type }) => type).join() === 'boolean')
      return rows[0]?.[0] === true;
    throw new TidegateError(
      'invalid_value',
      'A condition must give exactly one row, with one true or false. Aggregate it, or use EXISTS.',
    );
  }

  private async answer(
    query: BoundQuery,
    newest: ReadonlyMap<string, number>,
    parameters: Read['parameters'],
    limit: number,
    signal: AbortSignal,
  ): Promise<QueryResult> {
    const options = { signal, parameters };
    const inputs = new Map<Input, InputData>();
    for (const input of query.inputs) {
      const at = input.kind === 'files' ? input.source.at : input.at;
      if (input.stream)
        throw new TidegateError('invalid_sql', 'Only a streaming table can read a STREAM. Remove STREAM.', { at });
      if (input.kind === 'files') {
        inputs.set(input, await this.loader.files(input.source, await this.loader.list(input.source), [], options));
        continue;
      }
      if (input.kind === 'system') {
        inputs.set(input, await this.loader.system(input, options));
        continue;
      }
      const number = newest.get(input.table);
      if (number === undefined) {
        const pipeline = (await this.definitions.current()).flows.get(input.table)?.pipeline ?? '';
        throw new TidegateError(
          'unknown_table',
          `${shortName(input.table)} has not been written yet. Run the pipeline ${pipeline}.`,
          { at },
        );
      }
      const latest = await this.tables.version(this.database, input.table, number);
      inputs.set(input, await this.loader.table(input, await this.loader.version(input, latest, options)));
    }
    return this.engine.query({ query, inputs, parameters }, limit, options);
  }
}

function lookUp(
  { parts, quarantine, at }: TableSource,
  { views, flows }: Revision,
  newest: ReadonlyMap<string, number>,
): string | BoundQuery {
  const name = qualify(parts, DEFAULT_NAMESPACE, at);
  const view = quarantine ? undefined : views.get(name);
  if (view ?? (newest.has(name) || flows.has(name))) return view ?? name;
  const names = [...newest.keys(), ...(quarantine ? [] : views.keys())].map(shortName);
  throw new TidegateError(
    'unknown_table',
    `There is no table "${parts.join('.')}". ${suggest(parts.join('.'), names)}`,
    { at },
  );
}
