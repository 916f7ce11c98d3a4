import { randomBytes } from 'node:crypto';
import { Readable } from 'node:stream';
import { Inject, Injectable } from '@nestjs/common';
import { shortName, suggest, TidegateError } from '@tidegate/core';
import { Database } from '@tidegate/database';
import { IDENTITY } from '@tidegate/definitions';
import { type Engine, ENGINE, type InputData } from '@tidegate/engine';
import type { Actor } from '@tidegate/events';
import { columnsOfRole, filesWithStatisticsOf, type TableVersion } from '@tidegate/lake';
import {
  asInput,
  erasuresOf,
  hashOfValue,
  judgedPartOf,
  KeySet,
  queryOver,
  type QueryTools,
  quoted,
  storeRows,
  textToHash,
} from '@tidegate/pipelines';
import { TableFinder } from '@tidegate/queries';
import { type Column, findColumn, isNested, parseSchema, typeName } from '@tidegate/sql';
import type { EraseOperation } from '../operation.request.js';

export interface EraseRequest {
  column: string;
  values: readonly (string | number | boolean)[];
  force?: boolean;
  dry_run?: boolean;
}

/** Turns the values of an erasure into keyed hashes, in the process that received them. No other ever sees the values. */
@Injectable()
export class ValueHasher {
  constructor(
    private readonly database: Database,
    private readonly finder: TableFinder,
    @Inject(ENGINE) private readonly engine: Engine,
  ) {}

  async hash(
    written: string,
    { column: name, values, ...how }: EraseRequest,
    actor: Actor,
    signal: AbortSignal,
  ): Promise<EraseOperation> {
    const version = await this.finder.newest(written);
    const { table_name: table } = version;
    const column = erasableColumn(version, name);
    const typed = values.map(String);
    const tools = { engine: this.engine, options: { signal, parameters: {}, scratch: this.engine.newScratch() } };
    try {
      const rows = await castValues(tools, column, typed);
      const read = queryOver(`SELECT DISTINCT ${textToHash(column)} FROM t`, { t: rows });
      const texts = (await this.engine.query(read, typed.length, tools.options)).rows
        .flat()
        .filter((text) => typeof text === 'string');
      const [earlier] = await erasuresOf(this.database, table);
      const key = earlier?.key ?? randomBytes(32).toString('hex');
      const hashed = { column_name: column.name, key, hashes: texts.map((text) => hashOfValue(key, text)).sort() };
      const ruled_out = await this.filesWithoutValues(tools, version, column, rows);
      const reason = actor.reason && withoutValues(actor.reason, [...typed, ...texts]);
      return { kind: 'erase', table, request: { ...how, values: hashed, ruled_out }, actor: { ...actor, reason } };
    } finally {
      await tools.options.scratch.remove();
    }
  }

  private async filesWithoutValues(
    tools: QueryTools,
    version: TableVersion,
    column: Column,
    rows: InputData,
  ): Promise<string[]> {
    const key = { column, key: IDENTITY };
    const values = await KeySet.of([{ ...key, rows }], tools);
    const files = await filesWithStatisticsOf(this.database, version, judgedPartOf(version));
    const mayHaveValues = new Set(await values.filesThatMayHave(files, key));
    return files.filter((file) => !mayHaveValues.has(file)).map(({ path }) => path);
  }
}

function erasableColumn(version: TableVersion, name: string): Column {
  const columns = columnsOfRole(version, judgedPartOf(version));
  const column = findColumn(columns, name);
  const table = shortName(version.table_name);
  if (!column)
    throw new TidegateError(
      'unknown_column',
      `${table} has no column "${name}". ${suggest(
        name,
        columns.map((each) => each.name),
      )}`,
    );
  if (!isNested(column.type) && column.type.kind !== 'binary') return column;
  const message = `"${column.name}" is ${typeName(column.type)}, and rows are erased by a plain value. Name another column, or give the value one of its own.`;
  throw new TidegateError('not_erasable', message);
}

/** The values as a table of the one column. It throws where one can't be of the column's type, without repeating that value. */
async function castValues(tools: QueryTools, { name, type }: Column, texts: readonly string[]): Promise<InputData> {
  const records = texts.map((text, index) => ({ position: index + 1, text }));
  const given: InputData = {
    kind: 'records',
    columns: parseSchema('position INT, text STRING'),
    pages: Readable.from([records]),
  };
  const sql = `SELECT position AS _tidegate_number, try_cast(text AS ${typeName(type)}) AS ${quoted(name)} FROM t`;
  const rows = asInput(await storeRows(tools, queryOver(sql, { t: given })));
  const misfits = queryOver(`SELECT min(_tidegate_number) FROM t WHERE ${quoted(name)} IS NULL`, { t: rows });
  const [[first] = []] = (await tools.engine.query(misfits, 1, tools.options)).rows;
  if (typeof first !== 'number') return rows;
  throw new TidegateError(
    'invalid_value',
    `Value ${first} of ${texts.length} is no ${typeName(type)}, which "${name}" is, so nothing was erased. Mend it, or leave it out.`,
  );
}

/** A reason is kept for ever, so it must not name what was erased. */
function withoutValues(reason: string, values: readonly string[]): string {
  const isPartOfWord = (character = '') => /[\p{L}\p{N}]/u.test(character);
  let masked = reason;
  for (const value of new Set(values.filter((each) => each !== ''))) {
    masked = masked.replaceAll(value, (found, at: number, text: string) =>
      isPartOfWord(text[at - 1]) || isPartOfWord(text[at + found.length]) ? found : '[erased]',
    );
  }
  return masked;
}
