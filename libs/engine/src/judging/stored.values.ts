import { QUARANTINE_COLUMNS } from '@tidegate/definitions';
import { findColumn, positionalName, type Column, type Relation } from '@tidegate/sql';
import type { Batch } from '../engine.js';
import type { Phrasebook } from './phrasebook.js';

/** The column of `judged` that has the query's column of this name. */
export function outputOf({ columns }: Relation, name: string): string | undefined {
  const column = findColumn(columns, name);
  return column && positionalName(columns.indexOf(column));
}

/** Over `judged`, a value for each of the table's columns, and for each of its quarantine's. */
export function storedValues({ columns, runId }: Batch, relation: Relation, phrases: Phrasebook, failedRules: string) {
  const valueOf = ({ name, type }: Column) => outputOf(relation, name) ?? phrases.nullOf(type);
  const own = columns.filter(({ name }) => !findColumn(QUARANTINE_COLUMNS, name));
  return {
    kept: columns.map(valueOf),
    dropped: [...own.map(valueOf), failedRules, "'open'", 'uuid()', phrases.text(runId), 'current_timestamp'],
  };
}

/**
 * A batch with no rows is not judged, but engines run the subqueries on `stream` even so, and a share of no rows is a
 * division by zero. This gives the batch to run instead, or throws the error where that is not its cause.
 */
export async function withoutBatchRules(batch: Batch, hasRows: () => Promise<boolean>, error: unknown): Promise<Batch> {
  const readsBatch = ({ test }: Batch['expectations'][number]) => 'readsBatch' in test && test.readsBatch;
  if (!batch.expectations.some(readsBatch) || (await hasRows())) throw error;
  const test = { kind: 'at_least', rows: 0 } as const;
  return { ...batch, expectations: batch.expectations.map((rule) => (readsBatch(rule) ? { ...rule, test } : rule)) };
}
