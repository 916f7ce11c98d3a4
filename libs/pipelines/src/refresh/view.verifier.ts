import { Inject, Injectable } from '@nestjs/common';
import { DatabaseLost, required, showFailure, TidegateError, toFailure } from '@tidegate/core';
import { Database } from '@tidegate/database';
import { type Dataset, type Input, mayDependOnOrder, whyNotReproducible } from '@tidegate/definitions';
import { ENGINE, type Engine, type InputData, type Read } from '@tidegate/engine';
import { Lake } from '@tidegate/lake';
import { type Column, isClockWord, isFloating, isNested } from '@tidegate/sql';
import { erasuresOf } from '../erasures/erasure.store.js';
import type { Checkpoint } from '../planning/checkpoint.policy.js';
import { asInput, queryAsInput, queryOver, quoted, unionOf } from '../reading/data.query.js';
import { lastCommittedBatch } from '../stores/flow.store.js';
import { droppedRowsOf } from './earlier.rows.js';
import { definitionHashOf } from './view.basis.js';

/** What comparing a materialized view with its query has shown. */
export type ViewVerification =
  | { result: 'equal' }
  | { result: 'different'; version: number; missing: number; extra: number }
  | { result: 'not_compared'; reason: string };

/** A sum of doubles depends on the order of its rows, and so can differ by this share between two right answers. */
const TOLERANCE = '1e-9';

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
    const read = queryOver(comparingSql(version.columns), { stored: unionOf(parts), computed });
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

/**
 * Counts the rows that only `computed` has, and those that only `stored` has. Rows that are alike but for their doubles
 * are paired in the order of those, and a pair whose doubles are too far apart counts on both sides.
 */
function comparingSql(columns: readonly Column[]): string {
  const exact = columns
    .filter(({ type }) => !isFloating(type))
    .map(({ name, type }) => (isNested(type) ? `to_json(${quoted(name)})` : quoted(name)));
  const doubles = columns.filter(({ type }) => isFloating(type)).map(({ name }) => quoted(name));
  const exactNames = exact.map((_, index) => `exact${index}`);
  const doubleNames = doubles.map((_, index) => `double${index}`);
  // Rows are first sorted by rounded values, so that a last digit doesn't order two rows that a later double tells apart.
  const roundedNames = doubles.map((_, index) => `rounded${index}`);
  const values = [
    '0 AS constant',
    ...exact.map((sql, index) => `${sql} AS exact${index}`),
    ...doubles.map((sql, index) => `${sql} AS double${index}, try_cast(${sql} AS FLOAT) AS rounded${index}`),
  ];
  const window = `PARTITION BY ${['constant', ...exactNames].join(', ')} ORDER BY ${['constant', ...roundedNames, ...doubleNames].join(', ')}`;
  const numbered = (table: string) =>
    `(SELECT *, row_number() OVER (${window}) AS copy FROM (SELECT ${values.join(', ')} FROM ${table}))`;
  const isPair = [...exactNames, 'copy'].map((name) => `a.${name} <=> b.${name}`).join(' AND ');
  const areClose = doubleNames.map(
    (name) =>
      `(a.${name} <=> b.${name} OR (abs(a.${name} - b.${name}) <= ${TOLERANCE} * greatest(1, least(abs(a.${name}), abs(b.${name})))) IS TRUE)`,
  );
  return `SELECT count(a.copy), count(b.copy) FROM ${numbered('computed')} a FULL JOIN ${numbered('stored')} b ON ${isPair}
    WHERE NOT (${['a.copy <=> b.copy', ...areClose].join(' AND ')})`;
}
