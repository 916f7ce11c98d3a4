import { isDeepStrictEqual } from 'node:util';
import { required, TidegateError } from '@tidegate/core';
import { type Input, isGivenToProgram, translateBound } from '@tidegate/definitions';
import { dataOf, type Read, shapeOf } from '@tidegate/engine';
import { dataOfFiles, type TableData, withNextColumns } from '@tidegate/lake';
import { type Expression, isNotTrue } from '@tidegate/sql';
import { type BatchPlan, changeToolsOf, type PlanningTools, type Versions } from '../planning/batch.plan.js';
import type { Checkpoint } from '../planning/checkpoint.policy.js';
import { hasRowsBeyond, haveSameRows } from '../reading/changed.rows.js';
import { asInput, queryOver, quoted } from '../reading/data.query.js';
import type { LoadOptions } from '../reading/input.loader.js';
import { storeRows } from '../reading/key.set.js';
import { writeRows } from '../writing/rows.writer.js';

type Parameters = Readonly<Record<string, string>>;

/** Runs a batch's query with the parameters of an earlier run, to find out whether what that run made still holds. */
export class QueryComparer {
  constructor(
    private readonly tools: PlanningTools,
    private readonly plan: BatchPlan,
    private readonly versions: Versions,
    /** The rows that this batch replaces anyway. They are left out of every comparison. */
    private readonly isReplacedNow?: Expression,
  ) {}

  /** Whether the query gives other rows over the input as it is now than over that of the table's last batch. */
  hasChanged(parameters: Parameters): Promise<boolean> {
    const { checkpoint, last } = this.plan;
    return this.trueOnError(parameters, async (options) => {
      const earlier = await this.inputsAt({ ...checkpoint.reads, ...last?.reads }, options);
      const current = await this.inputsAt(checkpoint.reads, options);
      if (isDeepStrictEqual([...earlier.values()], [...current.values()])) return false;
      // A program isn't run again to see what it would make of the earlier input.
      if (this.plan.query.inputs.some(isGivenToProgram)) return true;
      const [before, after] = [await this.rowsOver(earlier, options), await this.rowsOver(current, options)];
      return !(await haveSameRows(changeToolsOf(this.tools), before, after));
    });
  }

  /** Whether the table or its quarantine has a row that meets `where`, and that the query no longer gives. */
  hasOtherRows(where: Expression, parameters: Parameters): Promise<boolean> {
    const { plan, tools } = this;
    return this.trueOnError(parameters, async (options) => {
      const current = await this.rowsOver(await this.inputsAt(plan.checkpoint.reads, options), options);
      for (const stored of await storedRowsWhere({ ...tools, options }, plan, where)) {
        if (await hasRowsBeyond(changeToolsOf(tools), await this.comparable(stored, plan.inputs), current)) return true;
      }
      return false;
    });
  }

  /** Rows that can't be worked out count as changed. */
  private async trueOnError(
    parameters: Parameters,
    test: (options: LoadOptions) => Promise<boolean>,
  ): Promise<boolean> {
    const { options, context } = this.tools;
    try {
      return await test({ ...options, parameters: { ...context.parameters, ...parameters }, skipsNoFiles: false });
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

  private async rowsOver(inputs: Read['inputs'], { parameters }: LoadOptions): Promise<TableData> {
    const { query, columns } = this.plan;
    const { engine, options } = changeToolsOf(this.tools);
    const path = await engine.newWorkPath(options.scratch);
    const files = await writeRows(engine, { query, inputs, parameters }, { columns, path }, options);
    return this.comparable(dataOfFiles(columns, files), inputs);
  }

  /** The rows that this batch doesn't replace, without the columns that only tell the time. */
  private async comparable(rows: TableData, inputs: Read['inputs']): Promise<TableData> {
    const { plan, isReplacedNow } = this;
    const tools = changeToolsOf(this.tools);
    const relationOf = (input: Input) => ({ ...shapeOf(dataOf(inputs, input)), sql: '' });
    const { columns } = await tools.engine.withDialect(
      (dialect) => translateBound(plan.query, relationOf, dialect),
      tools.options,
    );
    const lasting = columns.filter(({ drift }) => drift !== 'stamp').map(({ name }) => quoted(name));
    const how = { parameters: tools.options.parameters, where: isReplacedNow && isNotTrue(isReplacedNow) };
    // The first column keeps the query valid where no other is left.
    const sql = `SELECT ${['true AS _tidegate_row', ...lasting].join(', ')} FROM t`;
    return storeRows(tools, queryOver(sql, { t: asInput(rows) }, how));
  }
}

/** The rows of the table before this batch that meet a condition, and then those of its quarantine. */
async function storedRowsWhere(tools: PlanningTools, plan: BatchPlan, where: Expression): Promise<TableData[]> {
  const { database, lake, options } = tools;
  const version = withNextColumns(required(plan.previous, 'a version'), plan);
  const sql = `SELECT ${plan.columns.map(({ name }) => quoted(name)).join(', ')} FROM t`;
  const found: TableData[] = [];
  for (const part of ['data', 'quarantine'] as const) {
    const t = asInput(await lake.tables.data(database, version, part), part === 'quarantine');
    found.push(await storeRows(changeToolsOf(tools), queryOver(sql, { t }, { where, parameters: options.parameters })));
  }
  return found;
}
