import type { Sql } from '@tidegate/database';
import { type Definitions, pipelinesRunBy, type Task } from '@tidegate/definitions';
import { type RunRequest, tablesToRefresh } from './run.request.js';
import { familyOf } from './stores/run-family.store.js';
import { tablesRefreshedOrOvertaken } from './stores/run-search.store.js';
import type { RunRow } from './stores/run.store.js';

/**
 * The tables that a repair of these tasks refreshes in full. `asked` is the `full_refresh` of the repair's request.
 * Without it, the repair finishes the refresh that the run was asked for, except for the tables that the run has
 * refreshed already or that a later run has written.
 */
export async function planRefresh(
  sql: Sql,
  definitions: Definitions,
  { run, tasks }: { run: RunRow; tasks: readonly Task[] },
  { full_refresh: asked, cascade }: Pick<RunRequest, 'full_refresh' | 'cascade'>,
): Promise<string[]> {
  const pipelines = new Set(pipelinesRunBy(definitions, tasks));
  const datasets = [...pipelines].flatMap((name) => definitions.pipelines.get(name)?.datasets ?? []);
  if (typeof asked === 'object') return tablesToRefresh(definitions, datasets, asked, cascade);
  const refreshable = datasets.filter(({ protectedBy }) => !protectedBy).map(({ table }) => table);
  if (asked !== undefined) return asked ? refreshable : [];

  const { full_refresh, repair } = run.options;
  const requested = refreshable.filter(
    (table) => full_refresh === true || full_refresh.includes(table) || repair?.full_refresh.includes(table),
  );
  if (requested.length === 0) return [];
  const family = [...(await familyOf(sql, run.id)).members];
  const noLongerNeeded = await tablesRefreshedOrOvertaken(sql, requested, run, family);
  return requested.filter((table) => !noLongerNeeded.includes(table));
}
