import { required, sameName, TidegateError } from '@tidegate/core';
import type { Dataset } from '@tidegate/definitions';
import { type RemovingVersion, type TableData, versionsThatRemoveRows, withNextColumns } from '@tidegate/lake';
import { type Expression, flatten, isNotTrue } from '@tidegate/sql';
import { isAfterOpenErasure } from '../erasures/erased.values.js';
import { Lineage, newestAmong } from '../fitness/lineage.js';
import { isRejectedAfter } from '../fitness/rejected.store.js';
import { type BatchPlan, changeToolsOf, type PlanningTools, type Versions } from '../planning/batch.plan.js';
import type { Slice } from '../planning/checkpoint.policy.js';
import { asInput, queryOver, quoted } from '../reading/data.query.js';
import { storeRows } from '../reading/key.set.js';
import { QueryComparer } from './query.comparer.js';
import { backfillFor, describeStale, isSameSlice, isStale, replacedBy, sliceOf, slicesAfter } from './slice.policy.js';

/**
 * Completes the plan of a batch with REPLACE WHERE: it takes out the rows of its own slice, and notes which other slices
 * were made from input that has since been retracted, corrected or erased. Late rows alone make no slice stale.
 */
export async function planSlices(
  tools: PlanningTools,
  dataset: Dataset,
  plan: BatchPlan,
  versions: Versions,
): Promise<void> {
  const { context } = tools;
  const where = replacedBy(plan.query.flows);
  if (!where) return;
  const before = plan.checkpoint.slices ?? [];
  const own = sliceOf(dataset, context.parameters);
  const others = before.filter((slice) => !isStale(slice) && !isSameSlice(dataset, slice, own));

  if (plan.isFullRefresh && plan.previous && !context.fullRefresh.force)
    await refuseLossOfOtherRows(tools, dataset, plan, where);

  const changed: Slice[] = [];
  if (plan.kind === 'append' && plan.previous && (await hasInputLostRows(tools, plan, versions))) {
    const comparer = new QueryComparer(tools, plan, versions, where);
    // An erasure can't rely on the last batch's input. A slice can have rows of older input, or of older SQL.
    const isErasing = await isAfterOpenErasure(tools.database, context.revision, dataset.table);
    for (const slice of others) {
      const { parameters } = slice;
      const hasChanged = await comparer.hasChanged(parameters);
      if (hasChanged || (isErasing && (await comparer.hasOtherRows(where, parameters)))) changed.push(slice);
    }
    // No backfill makes such rows again, so for an erasure they are as good as joined.
    if (isErasing && (await hasRowsOfNoSlice(tools, plan, where, [...before, own])))
      plan.checkpoint.joined = Object.keys(plan.checkpoint.reads);
  }
  const version = (plan.previous?.version ?? -1) + 1;
  plan.checkpoint.slices = slicesAfter(dataset, before, { own, changed, version });
  if (plan.kind === 'append' && plan.previous) plan.takesOut = { where };

  const backfill = backfillFor(context.revision, dataset, plan.checkpoint.slices, context.job);
  if (backfill) plan.notes.push(describeStale(backfill));
}

/** A full refresh keeps only the rows that meet the predicate now. */
async function refuseLossOfOtherRows(
  tools: PlanningTools,
  { table }: Dataset,
  plan: BatchPlan,
  where: Expression,
): Promise<void> {
  const { columns, change_columns } = required(plan.previous, 'a version');
  const lost = await rowsOutside(tools, { ...plan, columns, change_columns }, where);
  if (lost.rows === 0) return;
  const message = `A full refresh would keep only what this run writes, and lose the rows that its REPLACE WHERE leaves alone. To make other dates again, use a backfill. To go without them, add --force.`;
  throw new TidegateError('dates_would_be_lost', message, { fullRefresh: [table], needsForce: true });
}

/** Whether the table has rows that no slice's predicate finds: those of a ONCE flow, or that a moving window has left behind. */
async function hasRowsOfNoSlice(
  tools: PlanningTools,
  plan: BatchPlan,
  where: Expression,
  slices: readonly Slice[],
): Promise<boolean> {
  let rest = await rowsOutside(tools, plan, where);
  for (const slice of slices) {
    if (rest.rows === 0) break;
    const how = { where: isNotTrue(where), parameters: { ...tools.options.parameters, ...slice.parameters } };
    rest = await storeRows(changeToolsOf(tools), queryOver('SELECT * FROM t', { t: asInput(rest) }, how));
  }
  return rest.rows > 0;
}

/** The values of the predicate's columns, each once, in the rows of the table and its quarantine that this batch doesn't replace. */
async function rowsOutside(tools: PlanningTools, plan: BatchPlan, where: Expression): Promise<TableData> {
  const { database, lake, options } = tools;
  const version = withNextColumns(required(plan.previous, 'a version'), plan);
  const named = flatten(where).flatMap((node) => (node.kind === 'column' ? node.parts : []));
  const columns = plan.columns.filter(({ name }) => named.some((each) => sameName(each, name)));
  const items = ['true AS _tidegate_row', ...columns.map(({ name }) => quoted(name))].join(', ');
  const tables = {
    kept: asInput(await lake.tables.data(database, version)),
    dropped: asInput(await lake.tables.data(database, version, 'quarantine'), true),
  };
  const sql = `SELECT DISTINCT * FROM (SELECT ${items} FROM kept UNION ALL SELECT ${items} FROM dropped) t`;
  return storeRows(
    changeToolsOf(tools),
    queryOver(sql, tables, { where: isNotTrue(where), parameters: options.parameters }),
  );
}

/** Whether, since the table's last batch, any table upstream has lost rows to an operation, a refresh or a rejection. */
async function hasInputLostRows({ database }: PlanningTools, plan: BatchPlan, { drafts }: Versions): Promise<boolean> {
  const lineage = new Lineage(database, drafts);
  const earlier = newestAmong(await lineage.followedBy(plan.last?.reads ?? {}));
  const now = newestAmong(await lineage.followedBy(plan.checkpoint.reads));
  for (const [table, from] of earlier) {
    const to = now.get(table) ?? from;
    if (to === from) continue;
    const between = [...(await versionsThatRemoveRows(database, table, from))];
    const draft = drafts.get(table);
    if (draft) between.push(draft);
    const losesRows = ({ version, retracted, revised, full_refresh }: RemovingVersion) =>
      version <= to && (retracted.length > 0 || revised !== null || full_refresh);
    if (between.some(losesRows)) return true;
    // The version that the last batch read counts too, since it can have been rejected afterwards.
    if (between.length > 0 && (await isRejectedAfter(database, table, from - 1))) return true;
  }
  return false;
}
