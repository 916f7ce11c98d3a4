import { required } from '@tidegate/core';
import type { TableData, TableVersion } from '@tidegate/lake';
import {
  brokenRules,
  combineResults,
  emptyReport,
  type FlowReport,
  judgedPartOf,
  type RuleResult,
  type Slice,
  sumOf,
} from '@tidegate/pipelines';
import { type PastDecisions, reportOfError, SandboxBatch } from '../sandbox.batch.js';
import { type SandboxTable, tableOf } from '../sandbox.table.js';
import { type InputOrder, ServerInputs, type ServerTools } from './server.inputs.js';

/** What a dataset's SQL gives, from the beginning of its input. */
export interface BuiltTable {
  report: FlowReport;
  /** Undefined where a batch failed, or had no input to run on. */
  table?: SandboxTable;
  /** The rows that the rules dropped in the last batch. */
  dropped?: TableData;
}

/** What to build, and from which input. */
export interface BuildOrder extends InputOrder {
  decisions: PastDecisions;
  /** For REPLACE WHERE: the slices to make, oldest first. With none, it makes that of the tools' own parameters. */
  slices: readonly Slice[];
  /** For a table of snapshots: the stored version to go on from, since no earlier snapshot can be read again. */
  base: TableVersion | undefined;
  /** Whether the table is to have the rows of a batch although these rules fail it. */
  tolerates: (broken: readonly RuleResult[]) => Promise<boolean>;
}

/** Builds a dataset's table in scratch space, as a full refresh would in the lake. */
export async function buildTable(tools: ServerTools, order: BuildOrder): Promise<BuiltTable> {
  const parameterSets = order.slices.length > 0 ? order.slices.map(({ parameters }) => parameters) : [{}];
  const notes = new Set<string>();
  const batches: BuiltTable[] = [];
  const base = order.base && (await storedAsSandboxTable(tools, order.base));
  for (const ofSlice of parameterSets) {
    const options = { ...tools.options, parameters: { ...tools.options.parameters, ...ofSlice } };
    const batch = await runBatch({ ...tools, options }, order, batches.at(-1)?.table ?? base, notes);
    batches.push(batch);
    if (!batch.table) break;
  }
  const reports = batches.map(({ report }) => report);
  return { ...batches.at(-1), report: sumOfReports(reports, notes) };
}

async function storedAsSandboxTable({ database, lake }: ServerTools, version: TableVersion): Promise<SandboxTable> {
  return {
    ...tableOf(await lake.tables.data(database, version)),
    change_columns: version.change_columns,
    judged: await lake.tables.data(database, version, judgedPartOf(version)),
    quarantine: await lake.tables.data(database, version, 'quarantine'),
  };
}

async function runBatch(
  tools: ServerTools,
  order: BuildOrder,
  earlier: SandboxTable | undefined,
  notes: Set<string>,
): Promise<BuiltTable> {
  const { dataset } = order;
  try {
    const flows = dataset.query.flows.filter(({ once }) => !once || !earlier);
    const inputs = await new ServerInputs(tools, order, notes).load(flows);
    if (inputs.flows.length === 0) return { report: emptyReport(dataset, 'SKIPPED') };

    const batch = await SandboxBatch.judge(tools, dataset, inputs, earlier, order.decisions);
    const { report, dropped } = batch;
    const broken = brokenRules(report);
    if (broken.length > 0 && !(await order.tolerates(broken))) return { report };
    return { report, dropped, table: await batch.apply() };
  } catch (error) {
    return { report: reportOfError(dataset, error, tools.options.signal) };
  }
}

/** One report for several batches: the verdict of the first that failed or else of the last, with the counts of all. */
function sumOfReports(reports: readonly FlowReport[], notes: ReadonlySet<string>): FlowReport {
  const main = required(reports.find(({ error }) => error) ?? reports.at(-1), 'a report');
  const total = (count: 'rows_in' | 'rows_written' | 'rows_dropped') => sumOf(reports.map((report) => report[count]));
  const resultsOfRule = (index: number) => reports.flatMap((report) => report.expectations[index] ?? []);
  return {
    ...main,
    rows_in: total('rows_in'),
    rows_written: total('rows_written'),
    rows_dropped: total('rows_dropped'),
    expectations: main.expectations.map((rule, index) => combineResults(rule, resultsOfRule(index))),
    notes: [...notes, ...main.notes],
  };
}
