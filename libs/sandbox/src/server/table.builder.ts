import { required } from '@tidegate/core';
import type { TableData } from '@tidegate/lake';
import {
  brokenRules,
  combineResults,
  emptyReport,
  type FlowReport,
  type RuleResult,
  type Slice,
  sumOf,
} from '@tidegate/pipelines';
import type { Revision } from '@tidegate/revisions';
import { reportOfError, SandboxBatch, type TableRecord } from '../sandbox.batch.js';
import type { SandboxTable } from '../sandbox.table.js';
import { type InputChoice, ServerInputs, type ServerTools } from './server.inputs.js';

/** What a dataset's SQL gives, from the beginning of its input. */
export interface BuiltTable {
  report: FlowReport;
  /** Undefined where no batch could be committed. */
  table?: SandboxTable;
  /** The rows that the rules dropped in the last batch. */
  dropped?: TableData;
}

export interface BuildChoice extends Omit<InputChoice, 'notes'> {
  record: TableRecord;
  /** For REPLACE WHERE: the slices to make, oldest first. With none, it makes that of the request's own parameters. */
  slices: readonly Slice[];
  /** Whether the table is to have the rows of a batch although these rules fail it. */
  tolerates?: (broken: readonly RuleResult[]) => Promise<boolean>;
}

/** Builds a dataset's table in scratch space, as a full refresh would in the lake. */
export async function buildTable(tools: ServerTools, deployed: Revision, choice: BuildChoice): Promise<BuiltTable> {
  const { dataset, record, slices } = choice;
  const notes = new Set<string>();
  const built: Omit<BuiltTable, 'report'> = {};
  const reports: FlowReport[] = [];
  for (const { parameters } of slices.length > 0 ? slices : [{ parameters: {} }]) {
    const options = { ...tools.options, parameters: { ...tools.options.parameters, ...parameters } };
    const toolsOfBatch = { ...tools, options };
    try {
      const flows = dataset.query.flows.filter(({ once }) => !once || !built.table);
      const inputs = await new ServerInputs(toolsOfBatch, deployed, { ...choice, notes }).load(flows);
      if (inputs.flows.length === 0) return { report: { ...emptyReport(dataset, 'SKIPPED'), notes: [...notes] } };
      const batch = await SandboxBatch.judge(toolsOfBatch, dataset, inputs, built.table, record);
      const broken = brokenRules(batch.report);
      const isKept = broken.length === 0 || (await choice.tolerates?.(broken)) === true;
      if (isKept) built.table = await batch.apply();
      built.dropped = batch.dropped;
      reports.push(batch.report);
      if (isKept) continue;
    } catch (error) {
      reports.push(reportOfError(dataset, error, options.signal));
    }
    return { report: sumOfReports(reports, notes), dropped: built.dropped };
  }
  return { ...built, report: sumOfReports(reports, notes) };
}

/** One report for several batches: the verdict of the first that failed or else of the last, with the counts of all. */
function sumOfReports(reports: readonly FlowReport[], notes: ReadonlySet<string>): FlowReport {
  const main = required(reports.find(({ error }) => error) ?? reports.at(-1), 'a report');
  const total = (count: 'rows_in' | 'rows_written' | 'rows_dropped') => sumOf(reports.map((report) => report[count]));
  const expectations = main.expectations.map((rule, index) =>
    combineResults(
      rule,
      reports.flatMap((report) => report.expectations[index] ?? []),
    ),
  );
  return {
    ...main,
    rows_in: total('rows_in'),
    rows_written: total('rows_written'),
    rows_dropped: total('rows_dropped'),
    expectations,
    notes: [...notes, ...main.notes],
  };
}
