import { isDeepStrictEqual } from 'node:util';
import { counted, listed, type Place, type Problem, sameName, shortName, suggest, TidegateError } from '@tidegate/core';
import type { Dataset } from '@tidegate/definitions';
import type { Rows } from '@tidegate/engine';
import { asInput, brokenRules, type FlowReport, VALIDATION_FAILED } from '@tidegate/pipelines';
import { canFail, type Expectation } from '@tidegate/sql';
import type { TestTools } from '../fixtures/fixture.file.js';
import { textOf } from '../fixtures/written.values.js';
import { type Fixture, invalidTest, type Step } from '../test.case.js';
import type { TestPlan } from '../test.plan.js';
import type { StepOutcome, TestRun } from '../test.run.js';
import { type ActualRows, compareRows, FAILED_RULES, type RowMismatch } from './row.checker.js';

/** A way in which a step of a test did not go as expected. */
export interface TestFailure extends Problem {
  rows?: RowMismatch;
  /** Some of the rows that failed an update. */
  offending_rows?: Rows;
}

/** A rule, with the table that has it. */
interface TableRule {
  table: string;
  rule: Expectation;
}

/** Compares what came of a step with what the test expects. It throws where the expectation itself is wrong. */
export async function checkStep(
  tools: TestTools,
  run: TestRun,
  step: Step,
  outcome: StepOutcome,
): Promise<TestFailure[]> {
  const { target } = run.plan;
  const { rows, dropped } = step.expected;
  const verdictFailures = checkVerdict(run.plan, step, outcome.reports);
  const warningFailures = checkWarnings(target, step, outcome.reports);

  const shape = run.shape(outcome);
  const name = shortName(target.table);
  const rowFailures: TestFailure[] = [];
  const compare = async (fixture: Fixture, actual: ActualRows, subject: string) => {
    const mismatch = await compareRows(tools, fixture, actual);
    if (mismatch)
      rowFailures.push({
        code: 'rows_differ',
        message: `${subject}: ${summaryOf(mismatch)}.`,
        ...fixture.placeOf(),
        rows: mismatch,
      });
  };
  if (rows && shape) {
    const data = outcome.table && asInput(outcome.table.rows);
    await compare(rows, { owner: name, columns: shape.columns, data }, `${name} has other rows than expected`);
  }
  if (dropped && shape) {
    refuseUnknownRules(target, dropped);
    const data = outcome.dropped && asInput(outcome.dropped, true);
    await compare(
      dropped,
      { owner: name, columns: [...shape.judged, FAILED_RULES], data },
      `${name} dropped other rows than expected`,
    );
  }
  // After a wrong verdict the rows can only be wrong too, and would hide the cause.
  return verdictFailures.length > 0 ? verdictFailures : [...warningFailures, ...rowFailures];
}

function checkVerdict(
  { datasets }: TestPlan,
  { expected, placeOf }: Step,
  reports: readonly FlowReport[],
): TestFailure[] {
  const at = placeOf('expect', 'fails');
  const wanted = (expected.fails ?? []).map((name) => failingRuleNamed(datasets, name, at));
  const isBrokenIn = (report: FlowReport) => (each: TableRule) =>
    each.table === report.dataset && brokenRules(report).some(({ name }) => name === each.rule.name);

  const unexpected = reports.flatMap((report): TestFailure[] => {
    const { dataset, error, offending_rows } = report;
    if (!error || wanted.flat().some(isBrokenIn(report))) return [];
    const message = error.code === VALIDATION_FAILED ? error.message : `${shortName(dataset)}: ${error.message}`;
    return [{ code: error.code, message, ...at, offending_rows: offending_rows ?? undefined }];
  });
  const unbroken = wanted.filter((rules) => !reports.some((report) => rules.some(isBrokenIn(report))));
  const missing = unbroken.flatMap(([first]) =>
    first ? [{ code: 'rule_passed', message: whyNotFailed(first, reports), ...at }] : [],
  );
  return [...missing, ...unexpected];
}

/** The rules of that name, among those that can fail these datasets. The name can have its table's before it. */
function failingRuleNamed(datasets: readonly Dataset[], written: string, at: Place): TableRule[] {
  const all = datasets.flatMap(({ table, expectations }) => expectations.map((rule) => ({ table, rule })));
  const named = all.filter(
    ({ table, rule }) =>
      sameName(rule.name, written) || `.${table}.${rule.name}`.toLowerCase().endsWith(`.${written.toLowerCase()}`),
  );
  const failing = named.filter(({ rule }) => canFail(rule));
  if (failing.length > 0) return failing;
  if (named[0]) {
    const key = named[0].rule.action === 'drop' ? 'dropped' : 'warns';
    throw invalidTest(`The rule ${written} can't fail an update. Expect it under "${key}".`, at);
  }
  const names = all.map(({ rule }) => rule.name);
  throw new TidegateError(
    'unknown_rule',
    `No table that this test runs has a rule "${written}". ${suggest(written, names)}`,
    { at },
  );
}

function whyNotFailed({ table, rule }: TableRule, reports: readonly FlowReport[]): string {
  const result = reports
    .findLast(({ dataset }) => dataset === table)
    ?.expectations.find(({ name }) => name === rule.name);
  const start = `${rule.name} was expected to fail ${shortName(table)}`;
  if (!result || result.status === 'not_evaluated') return `${start}, and had no rows to judge.`;
  if (result.failed > 0)
    return `${start}, but the ${counted(result.failed, 'row')} that broke it stayed within its threshold.`;
  return `${start}, and passed.`;
}

function checkWarnings(target: Dataset, { expected, placeOf }: Step, reports: readonly FlowReport[]): TestFailure[] {
  if (!expected.warns) return [];
  const at = placeOf('expect', 'warns');
  const wanted = expected.warns.map((name) => ruleNamed(target, name, at));
  const other = wanted.find(({ action }) => action !== 'warn');
  if (other)
    throw invalidTest(
      `The rule ${other.name} does more than warn. Expect it under "${other.action === 'drop' ? 'dropped' : 'fails'}".`,
      at,
    );

  const results = reports.filter(({ dataset }) => dataset === target.table).flatMap(({ expectations }) => expectations);
  const warned = new Set(
    results.filter(({ action, failed }) => action === 'warn' && failed > 0).map(({ name }) => name),
  );
  const names = new Set(wanted.map(({ name }) => name));
  if (isDeepStrictEqual(warned, names)) return [];
  const message = `${shortName(target.table)} warned of ${listed(warned) || 'no rule'}, and was expected to warn of ${listed(names) || 'none'}.`;
  return [{ code: 'warnings_differ', message, ...at }];
}

function ruleNamed({ table, expectations }: Dataset, name: string, at: Place): Expectation {
  const rule = expectations.find((each) => sameName(each.name, name));
  if (rule) return rule;
  const names = expectations.map((each) => each.name);
  throw new TidegateError('unknown_rule', `${shortName(table)} has no rule "${name}". ${suggest(name, names)}`, { at });
}

function refuseUnknownRules(target: Dataset, { rows = [], placeOf }: Fixture): void {
  for (const [index, row] of rows.entries()) {
    for (const name of [row._failed_rules ?? []].flat())
      ruleNamed(target, textOf(name), placeOf(index, FAILED_RULES.name));
  }
}

function summaryOf({ faults }: RowMismatch): string {
  const words = { differs: 'with other values', missing: 'missing', extra: 'extra' } as const;
  const parts = Object.entries(words).flatMap(([kind, word]) => {
    const count = faults.filter((fault) => fault.kind === kind).length;
    return count > 0 ? [`${count.toLocaleString('en-US')} ${word}`] : [];
  });
  return parts.join(', ');
}
