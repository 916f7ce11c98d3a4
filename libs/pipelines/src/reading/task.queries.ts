import { Injectable } from '@nestjs/common';
import { TidegateError } from '@tidegate/core';
import { Database } from '@tidegate/database';
import { type BoundQuery, tablesRead } from '@tidegate/definitions';
import type { QueryResult, Read } from '@tidegate/engine';
import { TableStore } from '@tidegate/lake';
import { LakeQuery } from './lake.query.js';

/** What a task's query is run with. */
export interface QueryReading {
  /** By table, the version to read. */
  numbers: ReadonlyMap<string, number>;
  parameters: Read['parameters'];
  signal: AbortSignal;
}

/** Runs the queries that tasks have themselves: a condition's, and those under `values` and `for_each`. */
@Injectable()
export class TaskQueries {
  constructor(
    private readonly database: Database,
    private readonly tables: TableStore,
    private readonly queries: LakeQuery,
  ) {}

  /** The first `limit` rows of a query. */
  answer(query: BoundQuery, { numbers, parameters, signal }: QueryReading, limit: number): Promise<QueryResult> {
    return this.queries.answer(query, { numbers }, parameters, limit, signal);
  }

  /** The condition's outcome. As with a rule, only TRUE is true. */
  async evaluate(query: BoundQuery, parameters: Read['parameters'], signal: AbortSignal): Promise<boolean> {
    const tables = tablesRead({ query });
    const numbers =
      tables.length > 0 ? await this.tables.newestNumbers(this.database, tables) : new Map<string, number>();
    const { columns, rows, truncated } = await this.answer(query, { numbers, parameters, signal }, 1);

    const isOneBoolean = rows.length === 1 && !truncated && columns.length === 1 && columns[0]?.type === 'boolean';
    if (isOneBoolean) return rows[0]?.[0] === true;
    throw new TidegateError(
      'invalid_value',
      'A condition must give exactly one row, with one true or false. Aggregate it, or use EXISTS.',
    );
  }
}
