import type { Sql } from '@tidegate/database';
import type { Dataset } from '@tidegate/definitions';
import { hasEditsBetween } from '@tidegate/lake';
import { RUN_DATE } from '@tidegate/sql';
import type { PlannedBatch } from '../batches/planned.batch.js';
import { Lineage, newestAmong } from '../fitness/lineage.js';
import type { PlanningTools, Versions } from '../planning/batch.plan.js';
import { QueryComparer } from '../slices/query.comparer.js';
import { readCheckpoints } from '../stores/checkpoint.store.js';
import type { UpdateContext } from '../updates/update.context.js';
import { dateDependenceOf } from './date.policy.js';
import type { Rejection } from './rejection.js';

// A validation table that uses :run_date looks at one date's rows. An edit of an earlier date's rows would get past it
// unseen. So its next batch also judges each date that it has passed, and for which its query now gives other rows.

/** Whether, since a view's last batch, a person has corrected or replayed rows that it may judge only for other dates. */
export async function hasEditsToJudge(
  sql: Sql,
  { revision }: UpdateContext,
  dataset: Dataset,
  { numbers, drafts }: Versions,
): Promise<boolean> {
  if (dataset.kind !== 'materialized_view' || dateDependenceOf(revision, dataset) !== 'own') return false;
  const last = (await readCheckpoints(sql, [dataset.table])).get(dataset.table);
  const lineage = new Lineage(sql, drafts);
  const reads = Object.fromEntries([...numbers].filter(([table]) => last && Object.hasOwn(last.reads, table)));
  const current = newestAmong(await lineage.followedBy(reads));
  for (const [table, after] of newestAmong(await lineage.followedBy(last?.reads ?? {}))) {
    const until = current.get(table) ?? after;
    if (until > after && (await hasEditsBetween(sql, table, after, until))) return true;
  }
  return false;
}

/** A rejection for each such date. It goes on record only if the batch fails. */
export async function datesToJudgeAgain(
  tools: PlanningTools,
  { dataset, plan, versions, onRecord }: Pick<PlannedBatch, 'dataset' | 'plan' | 'versions' | 'onRecord'>,
): Promise<Rejection[]> {
  const { database, context } = tools;
  const judgedAnyway = [context.parameters[RUN_DATE], ...onRecord.map(({ run_date }) => run_date)];
  const comparer = new QueryComparer(tools, plan, versions);
  const run_id = (await context.runFamily(database)).outermost;
  const rejections: Rejection[] = [];
  for (const run_date of await context.datesPassedBy(database, dataset.pipeline)) {
    if (judgedAnyway.includes(run_date) || !(await comparer.hasChanged({ [RUN_DATE]: run_date }))) continue;
    rejections.push({
      run_id,
      run_date,
      state: 'rejected',
      rules: [],
      files: null,
      rows: 0,
      rows_seen: 0,
      arrivals: [],
    });
  }
  return rejections;
}
