import type { Dataset } from '@tidegate/definitions';
import { columnsOfRole, type Part, type StoredColumns, type TableVersion } from '@tidegate/lake';
import { BEYOND_DOUBLE, lossTest, offlineDialect, wideningsBetween } from '@tidegate/sql';
import { asInput, queryOver, quoted } from '../reading/data.query.js';
import type { PlanningTools } from './batch.plan.js';
import { describeNewType, needsFullRefresh } from './checkpoint.policy.js';

/**
 * Throws where a table's whole numbers are to become doubles, and one of them might not stay the same. It reads those
 * columns of all the table's rows, dropped rows and change events. Any other widening is exact by its types alone.
 */
export async function refuseInexactWidening(
  tools: PlanningTools,
  dataset: Dataset,
  base: TableVersion,
  next: StoredColumns,
): Promise<void> {
  const { database, lake, loader, options } = tools;
  const parts: Part[] = base.change_columns ? ['changes', 'quarantine'] : ['data', 'quarantine'];
  for (const part of parts) {
    for (const { name, from, to } of wideningsBetween(columnsOfRole(base, part), columnsOfRole(next, part))) {
      const isLossy = lossTest({ sql: quoted(name), type: from }, to, offlineDialect('spark'));
      if (!isLossy) continue;
      const rows = asInput(await lake.tables.data(database, base, part), part === 'quarantine');
      const found = await loader.engine.query(
        queryOver(`SELECT 1 FROM t WHERE ${isLossy} LIMIT 1`, { t: rows }),
        1,
        options,
      );
      if (found.rows.length === 0) continue;
      const reason = `${describeNewType(name, from, to)}. It has ${BEYOND_DOUBLE}. Mend the new input, or read the column as DECIMAL or STRING.`;
      throw needsFullRefresh(dataset, reason);
    }
  }
}
