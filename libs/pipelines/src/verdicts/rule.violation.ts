import { required } from '@tidegate/core';
import type { Sql } from '@tidegate/database';
import type { Violation } from '@tidegate/events';
import { lastReportsBetween } from '../stores/flow.store.js';
import type { FlowReport, RuleResult } from './flow.report.js';

const MAX_COLUMNS = 20;
const MAX_NAME_LENGTH = 100;
/** Every row's rescued data has this key, beside one for each column whose value didn't fit. */
const FILE_KEY = '_file_path';

/** What an alert says of a rule that rows broke. It has no values of rows. */
export async function violationOf(sql: Sql, report: FlowReport, rule: RuleResult): Promise<Violation> {
  const violation: Violation = { dataset: report.dataset, rule: rule.name, failed: rule.failed, passed: rule.passed };
  let columns = sampledValues(report, rule).flatMap(rescuedKeys);
  // Only a batch that failed keeps a sample. Otherwise there is the one example that the load of the files kept.
  if (columns.length === 0 && /rescued/i.test(rule.condition)) {
    const examples = await rescuedExamples(sql, report);
    columns = examples.flatMap(rescuedKeys);
  }
  if (columns.length > 0) violation.rescued_columns = [...new Set(columns)].slice(0, MAX_COLUMNS);
  return violation;
}

/** Of the sampled rows that broke the rule, the values in the columns that its condition names. */
function sampledValues({ offending_rows: sample }: FlowReport, rule: RuleResult): unknown[] {
  if (!sample) return [];
  const condition = rule.condition.toLowerCase();
  const isNamed = sample.columns.map(({ name }) => condition.includes(name.toLowerCase()));
  const namesRule = (failedRules: unknown) => Array.isArray(failedRules) && failedRules.includes(rule.name);
  // The last column of a sample lists the rules that the row broke.
  const offending = sample.rows.filter((row) => namesRule(row.at(-1)));
  return offending.flatMap((row) => row.filter((_, index) => isNamed[index]));
}

/**
 * Examples of rescued data: the batch's own or, if it has none, those of the latest batches that made the versions it
 * read.
 */
async function rescuedExamples(sql: Sql, report: FlowReport): Promise<unknown[]> {
  if (report.rescued_example !== null) return [report.rescued_example];
  const examples: unknown[] = [];
  for (const { name, after, version } of report.inputs.filter(({ kind }) => kind === 'table')) {
    const reports = await lastReportsBetween(sql, name, after ?? -1, required(version, 'the version of a table'));
    examples.push(...reports.map(({ rescued_example }) => rescued_example));
  }
  return examples;
}

/** The names of the columns in a row's rescued data. Any other value gives an empty list. */
export function rescuedKeys(value: unknown): string[] {
  if (typeof value !== 'string' || !value.includes(FILE_KEY)) return [];
  try {
    const keys = Object.keys(JSON.parse(value) as object);
    return keys.filter((key) => key !== FILE_KEY).map((key) => key.slice(0, MAX_NAME_LENGTH));
  } catch {
    return [];
  }
}
