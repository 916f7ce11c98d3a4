import { Inject, Injectable } from '@nestjs/common';
import { DatabaseLost, required, showFailure, TidegateError, toFailure } from '@tidegate/core';
import { Database } from '@tidegate/database';
import { type Dataset, type Input, mayDependOnOrder, whyNotReproducible } from '@tidegate/definitions';
import { ENGINE, type Engine, type InputData, type Read } from '@tidegate/engine';
import { Lake } from '@tidegate/lake';
import { isClockWord } from '@tidegate/sql';
import { erasuresOf } from '../erasures/erasure.store.js';
import type { Checkpoint } from '../planning/checkpoint.policy.js';
import { asInput, queryAsInput, queryOver, unionOf } from '../reading/data.query.js';
import { unpairedRowsSql } from '../reading/row.pairs.js';
import { lastCommittedBatch } from '../stores/flow.store.js';
import { droppedRowsOf } from './earlier.rows.js';
import { definitionHashOf } from './view.basis.js';

/** What comparing a materialized view with its query has shown. */
export type ViewVerification =
  | { result: 'equal' }
  | { result: 'different'; version: number; missing: number; extra: number }
  | { result: 'not_compared'; reason: string };

/** Computes a materialized view again from the versions that it read, and compares that with the rows that it has. */
@Injectable()
export class ViewVerifier {
  constructor(
    private readonly database: Database,
    private readonly lake: Lake,
    @Inject(ENGINE) private readonly engine: Engine,
  ) {}

  async verify(dataset: Dataset, signal: AbortSignal): Promise<ViewVerification> {
    try {
      return await this.compare(dataset, signal);
    } catch (error) {
      if (signal.aborted || error instanceof DatabaseLost || !(error instanceof TidegateError)) throw error;
      return notCompared(showFailure(toFailure(error), false).message);
    }
  }

  private async compare(dataset: Dataset, signal: AbortSignal): Promise<ViewVerification> {
    const { database } = this;
    const { tables } = this.lake;
    const obstacle = whyNotReproducible(dataset);
    if (obstacle) return notCompared(obstacle);
    if ((await erasuresOf(database, dataset.table)).length > 0) return notCompared('Rows were erased from it.');
    const last = await lastCommittedBatch(database, dataset.table);
    const basis = last?.checkpoint.basis;
    if (!last || basis?.definition !== definitionHashOf(dataset))
      return notCompared('It has not been refreshed since it was changed or rewound, or since Tidegate was upgraded.');
    if (Object.values(basis.parameters).some(isClockWord))
      return notCompared('A parameter stood for the time of the run.');

    const version = await tables.version(database, dataset.table, last.version);
    const table = await tables.data(database, version);
    const quarantine = await tables.data(database, version, 'quarantine');
    if (quarantine.rows < last.report.rows_dropped)
      return notCompared('The rows that its rules dropped were not kept.');
    const parts = [asInput(table)];
    if (quarantine.rows > 0) parts.push(droppedRowsOf(quarantine));

    const inputs = await this.inputsOf(dataset, last.checkpoint);
    const computed = queryAsInput({ query: dataset.query, inputs, parameters: basis.parameters });
    const read = queryOver(`SELECT count(a.copy), count(b.copy) ${unpairedRowsSql(version.columns)}`, {
      a: computed,
      b: unionOf(parts),
    });
    const [missing = 0, extra = 0] = (await this.engine.query(read, 1, { signal })).rows.flat().map(Number);
    if (missing + extra === 0) return { result: 'equal' };
    if (mayDependOnOrder(dataset))
      return notCompared('Its query now gives other rows, as one may that picks among rows which tie.');
    return { result: 'different', version: version.version, missing, extra };
  }

  private async inputsOf({ query }: Dataset, { reads }: Checkpoint): Promise<Read['inputs']> {
    const { tables } = this.lake;
    const inputs = new Map<Input, InputData>();
    for (const input of query.inputs.filter((each) => each.kind === 'table')) {
      const version = await tables.version(
        this.database,
        input.table,
        required(reads[input.table], 'a version that was read'),
      );
      const data = await tables.data(this.database, version, input.quarantine ? 'quarantine' : 'data');
      inputs.set(input, asInput(data, input.quarantine));
    }
    return inputs;
  }
}

const notCompared = (reason: string): ViewVerification => ({ result: 'not_compared', reason });
