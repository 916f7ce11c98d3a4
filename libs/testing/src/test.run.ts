import { required } from '@tidegate/core';
import {
  type Dataset,
  type DatasetShape,
  fileSourceOf,
  type Input,
  isGivenToProgram,
  streamsTable,
  tablesRead,
  takesDeliveries,
} from '@tidegate/definitions';
import type { InputData } from '@tidegate/engine';
import type { TableData } from '@tidegate/lake';
import { asInput, type FlowReport } from '@tidegate/pipelines';
import {
  checkParameters,
  followedBy,
  givenNameOf,
  parametersFor,
  reportOfError,
  rowsAppendedSince,
  SandboxBatch,
  type SandboxTable,
  type SandboxTools,
  wholeOf,
} from '@tidegate/sandbox';
import { supplyFiles } from './fixtures/file.supply.js';
import type { TestTools } from './fixtures/fixture.file.js';
import { addLeftOutColumns, describeTest } from './fixtures/left-out.columns.js';
import type { Supply } from './fixtures/supply.js';
import { supplyTable } from './fixtures/table.supply.js';
import { invalidTest, type Step, type TestCase } from './test.case.js';
import { planTest, type TestPlan } from './test.plan.js';

/** What came of one step of a test. */
export interface StepOutcome {
  /** The reports of all the step's batches, in the order in which they ran. */
  reports: FlowReport[];
  /** The tested table after the step. Undefined until it has had a batch that passed. */
  table: SandboxTable | undefined;
  /** The rows that the tested table's rules dropped in this step. */
  dropped: TableData | undefined;
}

/** Where one dataset stands between two steps. */
interface Progress {
  table?: SandboxTable;
  /** The step in which its streams were last read, and the tables as they were then. */
  readAt?: { step: number; tables: ReadonlyMap<string, SandboxTable | undefined> };
  /** The input of streams that is not in the table yet, oldest first. Rejected input stays here, as a rejection stands. */
  waiting: ReadonlyMap<Input, InputData>[];
  /** How often the table has started afresh. For a stream of it, that is a removal of rows. */
  restarts: number;
}

/** Runs the steps of one test, one after another. */
export class TestRun {
  private readonly progress = new Map<string, Progress>();

  private constructor(
    private readonly tools: TestTools,
    private readonly test: TestCase,
    readonly plan: TestPlan,
    private readonly supplies: ReadonlyMap<Input, Supply>,
    /** Sentences on what was assumed for the test, which can explain a failure. */
    readonly notes: string[],
  ) {}

  /** Looks up the test's names and loads its given rows. It throws what is wrong with them. */
  static async prepare(tools: TestTools, test: TestCase): Promise<TestRun> {
    const plan = planTest(tools.project, test);
    const timeOf = (step: number) => test.steps[step]?.now ?? new Date();
    const supplies = new Map<Input, Supply>();
    const byTable = new Map<string, Supply>();
    for (const [input, givens] of plan.givens) {
      const source = fileSourceOf(input);
      // A database's table is supplied apart to a stream and to a whole read. The one gets its changes, and the other its state.
      const key = `${givenNameOf(input)} ${input.kind !== 'table' && input.stream}`;
      const supply = source
        ? await supplyFiles(tools, source, givens, timeOf)
        : (byTable.get(key) ?? (await supplyTable(tools, input, givens)));
      if (!source) byTable.set(key, supply);
      supplies.set(input, supply);
    }

    const leftOut = addLeftOutColumns(plan, supplies);
    const [shapeless] = [...supplies].find(([, { columns }]) => columns.length === 0) ?? [];
    if (shapeless)
      throw invalidTest(
        `The columns of ${givenNameOf(shapeless)} are unknown. Give it a row, or { schema, rows: [] }.`,
        test.placeOf('given'),
      );
    const empty = new Set(
      [...plan.givens].filter(([, givens]) => givens.length === 0).map(([input]) => givenNameOf(input)),
    );
    const notes: string[] = [];
    if (empty.size > 0) notes.push(`Not given, and so empty: ${[...empty].join(', ')}.`);
    if (leftOut.length > 0) notes.push(`Not given, and so NULL: ${leftOut.join(', ')}.`);
    return new TestRun(tools, test, plan, supplies, notes);
  }

  /** The tested table's columns, and those of the rows that its rules judge. Undefined where its SQL has an error. */
  shape({ table }: StepOutcome): Pick<DatasetShape, 'columns' | 'judged'> | undefined {
    if (table) return { columns: table.columns, judged: table.judged.columns };
    return describeTest(this.plan, this.supplies).shapes.get(this.plan.target.table);
  }

  async runStep(index: number): Promise<StepOutcome> {
    const { datasets, target } = this.plan;
    const tools = this.toolsFor(required(this.test.steps[index], 'a step'));
    const reports: FlowReport[] = [];
    const failed = new Set<string>();
    let dropped: TableData | undefined;
    for (const dataset of datasets) {
      const isBlocked = tablesRead(dataset).some((table) => failed.has(table));
      const batches = isBlocked ? [] : await this.runDataset(tools, dataset, index);
      reports.push(...batches.map(({ report }) => report));
      if (isBlocked || batches.some(({ report }) => report.error)) failed.add(dataset.table);
      if (dataset !== target) continue;
      for (const batch of batches) dropped = batch.dropped ? followedBy(dropped, batch.dropped) : dropped;
    }
    return { reports, table: this.progress.get(target.table)?.table, dropped };
  }

  private toolsFor({ now = new Date(), parameters: given, placeOf }: Step): SandboxTools {
    const { datasets } = this.plan;
    const parameters = parametersFor(this.tools.project.definitions, datasets, given, now);
    checkParameters(datasets, given, parameters, placeOf('parameters'));
    return { ...this.tools, options: { ...this.tools.options, now, parameters } };
  }

  /** Runs a batch for each piece of waiting input, until one fails. */
  private async runDataset(
    tools: SandboxTools,
    dataset: Dataset,
    step: number,
  ): Promise<{ report: FlowReport; dropped?: TableData }[]> {
    const progress = this.progressOf(dataset);

    this.progress.set(dataset.table, progress);
    const streams = dataset.query.inputs.filter(({ stream }) => stream);
    const arrived = new Map(streams.map((input) => [input, this.read(input, step, progress.readAt)]));
    progress.waiting = takesDeliveries(dataset) ? [...progress.waiting, arrived] : [arrived];
    progress.readAt = {
      step,
      tables: new Map(tablesRead(dataset).map((table) => [table, this.progress.get(table)?.table])),
    };

    const batches: { report: FlowReport; dropped?: TableData }[] = [];
    for (const streamed of [...progress.waiting]) {
      const flows = dataset.query.flows.filter(({ once }) => !once || !progress.table);
      if (flows.length === 0) break;
      const inputs = new Map(
        flows
          .flatMap((flow) => flow.inputs)
          .filter((input) => !isGivenToProgram(input))
          .map((input) => [input, streamed.get(input) ?? this.read(input, step)]),
      );
      try {
        const batch = await SandboxBatch.judge(tools, dataset, { flows, inputs }, progress.table);
        if (batch.report.error) return [...batches, { report: batch.report }];
        const table = await batch.apply();
        progress.table = { ...table, removals: Math.max(table.removals, progress.restarts) };
        progress.waiting.shift();
        batches.push(batch);
      } catch (error) {
        return [...batches, { report: reportOfError(dataset, error, tools.options.signal) }];
      }
    }
    return batches;
  }

  /** A stream follows its source. Where that has lost rows, the stream starts afresh, which leaves it the same rows as following would. */
  private progressOf(dataset: Dataset): Progress {
    const progress = this.progress.get(dataset.table);
    const hasLostRows = ([table, earlier]: [string, SandboxTable | undefined]) =>
      streamsTable(dataset, table) && earlier?.removals !== this.progress.get(table)?.table?.removals;
    if (!progress) return { waiting: [], restarts: 0 };
    const mustRestart = [...(progress.readAt?.tables ?? [])].some(hasLostRows);
    return mustRestart ? { waiting: [], restarts: progress.restarts + 1 } : progress;
  }

  /** An input's rows in a step. With `since`, only those that a stream has not had. */
  private read(input: Input, step: number, since?: Progress['readAt']): InputData {
    const supply = this.supplies.get(input);
    if (supply) return supply.read(step, since?.step);
    if (input.kind !== 'table') throw new Error('Expected a supply for each source');
    if (input.asOf)
      throw invalidTest(
        `A test's tables have no versions, so give ${givenNameOf(input)} the rows that AS OF is to find.`,
        this.test.placeOf('given'),
      );
    const table = required(this.progress.get(input.table)?.table, `the table ${input.table}`);
    return input.stream ? asInput(rowsAppendedSince(since?.tables.get(input.table), table)) : wholeOf(table, input);
  }
}
