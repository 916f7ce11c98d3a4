import { counted, shortName, TidegateError } from '@tidegate/core';
import type { Dataset } from '@tidegate/definitions';
import type { BatchEngine, CallOptions } from '@tidegate/engine';
import type { TableData } from '@tidegate/lake';
import { asInput, queryOver, quoted } from '../reading/data.query.js';

/** Throws where a column that is declared NOT NULL has a NULL in these rows. */
export async function refuseNulls(
  engine: BatchEngine,
  { declared, table }: Dataset,
  data: TableData,
  options: CallOptions,
): Promise<void> {
  const notNullColumns = declared.filter(({ notNull }) => notNull);
  if (notNullColumns.length === 0 || data.rows === 0) return;
  const counts = notNullColumns.map(({ name }) => `count_if(${quoted(name)} IS NULL)`);
  const read = queryOver(`SELECT ${counts.join(', ')} FROM t`, { t: asInput(data) });
  const { rows } = await engine.query(read, 1, options);
  for (const [index, { name, at }] of notNullColumns.entries()) {
    const nulls = rows[0]?.[index];
    if (nulls === 0) continue;
    const message = `"${name}" is NOT NULL, and is NULL in ${counted(Number(nulls), 'row')}, so nothing was written to ${shortName(table)}. Mend them, or add a rule that drops them.`;
    throw new TidegateError('null_not_allowed', message, { at });
  }
}
