import { createHash } from 'node:crypto';
import { shortName, TidegateError } from '@tidegate/core';
import type { Sql } from '@tidegate/database';
import { type Definitions, type Input, translateBound, withAncestors } from '@tidegate/definitions';
import { type BatchEngine, type CallOptions, dataOf, shapeOf } from '@tidegate/engine';
import { columnsOfRole } from '@tidegate/lake';
import { type Column, type DataType, type Expression, findColumn, isTimestamp, parseExpression } from '@tidegate/sql';
import type { PlannedBatch } from '../batches/planned.batch.js';
import { quoted } from '../reading/data.query.js';
import { judgedPartOf } from '../writing/row.picker.js';
import { type Erasure, openErasures } from './erasure.store.js';

/** Values of one column, of which only keyed hashes are known. */
export type ErasedValues = Pick<Erasure, 'column_name' | 'key' | 'hashes'>;

/** The hexadecimal digits that are kept of a hash. */
const HASH_LENGTH = 32;

/** The hash of a value, given as SQL casts it to text. Hashes are stored, so this must never change. */
export function hashOfValue(key: string, text: string): string {
  return createHash('sha256').update(`${key}:${text}`).digest('hex').slice(0, HASH_LENGTH);
}

/** A condition for the rows that have an erased value. Undefined where they have none of the erasures' columns. */
export function hasErasedValue(erasures: readonly ErasedValues[], columns: readonly Column[]): Expression | undefined {
  // A table's erasures share their key, so each row's value is hashed once.
  const hashesBySql = new Map<string, Set<string>>();
  for (const { column_name, key, hashes } of erasures) {
    const column = findColumn(columns, column_name);
    for (const text of column ? spellingsOf(column) : []) {
      const sql = `left(sha2(concat('${key}:', ${text}), 256), ${HASH_LENGTH})`;
      const known = hashesBySql.get(sql) ?? new Set();
      for (const hash of hashes) known.add(hash);
      hashesBySql.set(sql, known);
    }
  }
  const tests = [...hashesBySql].map(([sql, hashes]) => `${sql} IN ('${[...hashes].join("', '")}')`);
  return tests.length > 0 ? parseExpression(tests.join(' OR '), 'erasure') : undefined;
}

/**
 * SQL for the text that an erased value is hashed as: that of the narrowest type which holds it. So the DOUBLE 7.0 is hashed
 * as `7`, and is found in the files from before its column widened too.
 */
export function textToHash(column: Column): string {
  return `coalesce(${spellingsOf(column).join(', ')})`;
}

/** SQL for a value's text in each narrower type, or NULL where that type can't hold it, and lastly in its own type. */
function spellingsOf({ name, type }: Column): string[] {
  const value = quoted(name);
  const asNarrower = narrowerTypesOf(type).map((narrower) => {
    const narrowed = `try_cast(${value} AS ${narrower})`;
    return `if(${narrowed} = ${value}, string(${narrowed}), NULL)`;
  });
  return [...asNarrower, `string(${value})`];
}

/** The narrower types that write this one's values in another way, the narrowest first. */
function narrowerTypesOf(type: DataType): string[] {
  if (type.kind === 'double') return ['BIGINT', 'FLOAT'];
  if (type.kind === 'float') return ['BIGINT'];
  if (type.kind === 'decimal')
    return Array.from({ length: type.scale }, (_, scale) => `DECIMAL(${type.precision}, ${scale})`);
  return isTimestamp(type) ? ['DATE'] : [];
}

/** Whether a table is built from one in which an erasure is still open. */
export async function isAfterOpenErasure(sql: Sql, definitions: Definitions, table: string): Promise<boolean> {
  const upstream = withAncestors(definitions, [table]);
  return (await openErasures(sql)).some(({ table_name }) => table_name !== table && upstream.has(table_name));
}

/**
 * The condition for the rows that a batch must leave out. It throws where the query has lost a column by which rows were
 * erased, since they would then come back unnoticed.
 */
export async function erasedRowsOfBatch(
  engine: BatchEngine,
  { dataset, plan, context }: Pick<PlannedBatch, 'dataset' | 'plan' | 'context'>,
  erasures: readonly ErasedValues[],
  options: CallOptions,
): Promise<Expression | undefined> {
  if (erasures.length === 0 || !plan.hasWork) return undefined;
  const relationOf = (input: Input) => ({ ...shapeOf(dataOf(plan.inputs, input)), sql: '' });
  const { columns } = await engine.withDialect((dialect) => translateBound(plan.query, relationOf, dialect), options);
  const before = plan.previous ? columnsOfRole(plan.previous, judgedPartOf(plan.previous)) : [];
  const lost = erasures.find(({ column_name }) => findColumn(before, column_name) && !findColumn(columns, column_name));
  if (lost && !(plan.isFullRefresh && context.fullRefresh.force)) {
    const name = shortName(dataset.table);
    const message =
      `Rows were erased from it by "${lost.column_name}", which its query no longer gives, so they couldn't be kept out. ` +
      `Keep that column. To go on without it, and let such rows in again, run the job with --full-refresh ${name} --force.`;
    throw new TidegateError('erased_column_missing', message, { fullRefresh: [dataset.table], needsForce: true });
  }
  return hasErasedValue(erasures, columns);
}
