import { type Relation, rowTranslator, type SqlDialect } from '@tidegate/sql';
import type { Batch, BatchResult } from '../engine.js';
import type { Step } from './judging.context.js';

/** SQL for the number of rows that the batch left out because they were erased. */
export const erasedCountSql = ({ isErased }: Batch) =>
  isErased ? '(SELECT count(*) FROM offered WHERE is_erased)' : '0';

/** The batch's rows without those that were erased, and the step that tells them apart. `names` are those of its columns. */
export function withoutErased(
  { isErased }: Batch,
  relation: Relation,
  names: string,
  dialect: SqlDialect,
): { steps: Step[]; sql: string } {
  if (!isErased) return { steps: [], sql: relation.sql };
  const test = rowTranslator(relation, 'r', dialect).rowCondition(isErased, 'An erasure');
  const offered = `SELECT r.*, coalesce(${test}, false) AS is_erased, ${dialect.rowPosition} AS offered_at
    FROM (${relation.sql}) AS r(${names})`;
  return {
    steps: [{ name: 'offered', sql: offered }],
    sql: `SELECT ${names} FROM offered WHERE NOT is_erased ORDER BY offered_at`,
  };
}

/** The example of rescued data is taken from the source files, so it could be that of an erased row. */
export function withoutErasedExample(result: BatchResult): BatchResult {
  return result.rowsErased > 0 ? { ...result, rescued: { ...result.rescued, example: null } } : result;
}
