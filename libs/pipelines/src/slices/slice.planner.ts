import { isDeepStrictEqual } from 'node:util';
import { required, TidegateError } from '@tidegate/core';
import { type Dataset, type Input, translateBound } from '@tidegate/definitions';
import { dataOf, type Read, shapeOf } from '@tidegate/engine';
import { dataOfFiles, type RemovingVersion, type TableData, versionsThatRemoveRows } from '@tidegate/lake';
import { type Expression, parseExpression } from '@tidegate/sql';
import { Lineage, newestAmong } from '../fitness/lineage.js';
import { isRejectedAfter } from '../fitness/rejected.store.js';
import { type BatchPlan, changeToolsOf, type PlanningTools, type Versions } from '../planning/batch.plan.js';
import type { Checkpoint, Slice } from '../planning/checkpoint.policy.js';
import { haveSameRows } from '../reading/changed.rows.js';
import { asInput, queryOver, quoted } from '../reading/data.query.js';
import type { LoadOptions } from '../reading/input.loader.js';
import { storeRows } from '../reading/key.set.js';
import { writeRows } from '../writing/rows.writer.js';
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

  const changed: Slice[] = [];
  if (others.length > 0 && (await hasInputLostRows(tools, plan, versions))) {
    const comparer = new SliceComparer(tools, plan, versions, where);
    for (const slice of others) if (await comparer.hasChanged(slice)) changed.push(slice);
  }
  const version = (plan.previous?.version ?? -1) + 1;
  plan.checkpoint.slices = slicesAfter(dataset, before, { own, changed, version });
  if (plan.kind === 'append' && plan.previous) plan.takesOut = { where };

  const backfill = backfillFor(context.revision, dataset, plan.checkpoint.slices.filter(isStale), context.job);
  if (backfill) plan.notes.push(describeStale(backfill));
}

/** Whether, since the table's last batch, any table upstream has lost rows to an operation, a refresh or a rejection. */
async function hasInputLostRows({ database }: PlanningTools, plan: BatchPlan, { drafts }: Versions): Promise<boolean> {
  const lineage = new Lineage(database, drafts);
  const then = newestAmong(await lineage.followedBy(plan.last?.reads ?? {}));
  const now = newestAmong(await lineage.followedBy(plan.checkpoint.reads));
  for (const [table, from] of then) {
    const to = now.get(table) ?? from;
    if (to === from) continue;
    const between = [...(await versionsThatRemoveRows(database, table, from))];
    const draft = drafts.get(table);
    if (draft) between.push(draft);
    const losesRows = ({ version, retracted, revised, full_refresh }: RemovingVersion) =>
      version <= to && (retracted.length > 0 || revised !== null || full_refresh);
    if (between.some(losesRows)) return true;
    if (between.length > 0 && (await isRejectedAfter(database, table, from - 1))) return true;
  }
  return false;
}

/** Runs a table's query for an earlier slice, over the input as it was at the last batch and as it is now. */
class SliceComparer {
  constructor(
    private readonly tools: PlanningTools,
    private readonly plan: BatchPlan,
    private readonly versions: Versions,
    /** The rows that this batch replaces anyway. */
    private readonly isReplacedNow: Expression,
  ) {}

  /** A slice whose rows can't be worked out counts as changed. */
  async hasChanged(slice: Slice): Promise<boolean> {
    const { plan, tools } = this;
    const parameters = { ...tools.context.parameters, ...slice.parameters };
    const options = { ...tools.options, parameters, skipsNoFiles: false };
    try {
      const then = await this.inputsAt({ ...plan.checkpoint.reads, ...plan.last?.reads }, options);
      const now = await this.inputsAt(plan.checkpoint.reads, options);
      if (isDeepStrictEqual([...then.values()], [...now.values()])) return false;
      return !(await haveSameRows(
        changeToolsOf(tools),
        await this.rowsOver(then, options),
        await this.rowsOver(now, options),
      ));
    } catch (error) {
      if (options.signal.aborted || !(error instanceof TidegateError)) throw error;
      return true;
    }
  }

  private async inputsAt(reads: Checkpoint['reads'], options: LoadOptions): Promise<Read['inputs']> {
    const { database, lake, loader } = this.tools;
    const inputs = new Map(this.plan.inputs);
    for (const input of this.plan.query.inputs) {
      if (input.kind === 'system') inputs.set(input, await loader.system(input, options));
      if (input.kind !== 'table') continue;
      const number = required(reads[input.table], `a version of ${input.table}`);
      const draft = this.versions.drafts.get(input.table);
      const latest = draft?.version === number ? draft : await lake.tables.version(database, input.table, number);
      const version = await loader.version(input, latest, options);
      inputs.set(input, asInput(await loader.table(input, version, options), input.quarantine));
    }
    return inputs;
  }

  /** The slice's rows that this batch doesn't replace, without the columns that only tell the time. */
  private async rowsOver(inputs: Read['inputs'], { parameters }: LoadOptions): Promise<TableData> {
    const { plan, isReplacedNow } = this;
    const tools = changeToolsOf(this.tools);
    const path = await tools.engine.newWorkPath(tools.options.scratch);
    const files = await writeRows(
      tools.engine,
      { query: plan.query, inputs, parameters },
      { columns: plan.columns, path },
      tools.options,
    );

    const relationOf = (input: Input) => ({ ...shapeOf(dataOf(inputs, input)), sql: '' });
    const { columns } = await tools.engine.withDialect(
      (dialect) => translateBound(plan.query, relationOf, dialect),
      tools.options,
    );
    const lasting = columns.filter(({ drift }) => drift !== 'stamp').map(({ name }) => quoted(name));
    const { at } = isReplacedNow;
    const isReplaced: Expression = {
      kind: 'call',
      name: 'coalesce',
      args: [isReplacedNow, parseExpression('false', at.file)],
      at,
    };
    const how = {
      parameters: tools.options.parameters,
      where: { kind: 'call', name: 'not', args: [isReplaced], at } satisfies Expression,
    };
    const rows = { t: asInput(dataOfFiles(plan.columns, files)) };
    return storeRows(tools, queryOver(`SELECT ${['true AS _tidegate_row', ...lasting].join(', ')} FROM t`, rows, how));
  }
}
