import { makeTemporaryFolder, type Place, type Problem } from '@tidegate/core';
import { DuckDbEngine, type Engine } from '@tidegate/engine';
import type { FlowReport } from '@tidegate/pipelines';
import pMap from 'p-map';
import { checkStep, type TestFailure } from './expectations/step.checker.js';
import type { TestTools } from './fixtures/fixture.file.js';
import type { TestCase } from './test.case.js';
import { problemsOf, type TestEntry } from './test.file.js';
import type { TestProject } from './test.project.js';
import { TestRun } from './test.run.js';
/** A test is `wrong` where it can't be run as it is written, and `failed` where the project doesn't do what it expects. */
export interface TestResult extends Place {
  name: string;
  state: 'passed' | 'failed' | 'wrong';
  seconds: number;
  /** The number of the step that failed, from 1, in a test that has several. */
  step: number | null;
  problems: TestFailure[];
  notes: string[];
}

export interface SuiteResult {
  tests: TestResult[];
  /** The rules that no row broke in any of the tests. */
  unbroken_rules: { table: string; rule: string }[];
}

/** Tests wait on the engine for much of their time, so several run side by side. */
const TESTS_AT_ONCE = 4;

/** Runs tests of a project on an engine of its own, which can touch nothing but a temporary folder. */
export class TestRunner {
  private readonly temporary = makeTemporaryFolder();
  private readonly engine: Engine;

  constructor(memoryMb: number) {
    this.engine = new DuckDbEngine({ folders: [], temporary: this.temporary.path, memoryMb });
  }

  async run(project: TestProject, entries: readonly TestEntry[]): Promise<SuiteResult> {
    const reports: FlowReport[] = [];
    const tests = await pMap(entries, (entry) => this.runEntry(project, entry, reports), {
      concurrency: TESTS_AT_ONCE,
    });
    const broken = new Set(
      reports.flatMap(({ dataset, expectations }) =>
        expectations.filter(({ failed }) => failed > 0).map(({ name }) => `${dataset} ${name}`),
      ),
    );
    const rules = [...project.definitions.datasets.values()].flatMap(({ table, expectations }) =>
      expectations.map(({ name }) => ({ table, rule: name })),
    );
    return { tests, unbroken_rules: rules.filter(({ table, rule }) => !broken.has(`${table} ${rule}`)) };
  }

  /** Gives `work` the tools for one test, and then removes all that it wrote. */
  async withTools<T>(project: TestProject, work: (tools: TestTools) => Promise<T>): Promise<T> {
    const { engine } = this;
    const scratch = engine.newScratch();
    try {
      return await work({
        project,
        engine,
        options: { scratch, signal: new AbortController().signal, parameters: {} },
      });
    } finally {
      await scratch.remove();
    }
  }

  close(): void {
    this.engine.close();
    this.temporary.remove();
  }

  /** Adds the reports of the test's batches to `reports`. */
  private async runEntry(project: TestProject, entry: TestEntry, reports: FlowReport[]): Promise<TestResult> {
    const start = performance.now();
    const wrong = (problems: Problem[]) => ({
      state: 'wrong' as const,
      step: null,
      problems: problems.map((problem) => ({ ...entry.at, ...problem })),
      notes: [],
    });
    const outcome =
      'problems' in entry
        ? wrong(entry.problems)
        : await this.withTools(project, (tools) => runTest(tools, entry.test, reports)).catch((error: unknown) =>
            wrong(problemsOf(error)),
          );
    return { name: entry.name, ...entry.at, ...outcome, seconds: (performance.now() - start) / 1000 };
  }
}

/** Runs a test's steps until one fails, since each builds on the last. */
async function runTest(
  tools: TestTools,
  test: TestCase,
  reports: FlowReport[],
): Promise<Pick<TestResult, 'state' | 'step' | 'problems' | 'notes'>> {
  const run = await TestRun.prepare(tools, test);
  for (const [index, step] of test.steps.entries()) {
    const outcome = await run.runStep(index);
    reports.push(...outcome.reports);
    const problems = await checkStep(tools, run, step, outcome);
    if (problems.length > 0)
      return { state: 'failed', step: test.steps.length > 1 ? index + 1 : null, problems, notes: run.notes };
  }
  return { state: 'passed', step: null, problems: [], notes: [] };
}
