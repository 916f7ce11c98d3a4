import { type Place, type Problem, TidegateError } from '@tidegate/core';
import { describeIssues, type NumberKeeper, YamlFile } from '@tidegate/definitions';
import { Numeral } from './fixtures/written.values.js';
import { invalidTest, type PlaceFinder, requireExpectation, type TestCase, testCaseOf } from './test.case.js';
import { testSchema } from './test.schema.js';

/** One entry of a file of tests. A file that can't be read at all is one entry, with its own name. */
export type TestEntry = { name: string; at: Place } & ({ test: TestCase } | { problems: Problem[] });

/** YAML's words for doubles that are no numbers, with SQL's. */
const NOT_FINITE = new Map([
  ['.nan', 'NaN'],
  ['.inf', 'Infinity'],
  ['+.inf', 'Infinity'],
  ['-.inf', '-Infinity'],
]);

/** In a row, a number must not be taken for text that was in quotes. Elsewhere all values are text. */
const keepNumber: NumberKeeper = (written, keys) =>
  keys.includes('given') || keys.includes('rows') || keys.includes('dropped')
    ? new Numeral(NOT_FINITE.get(written.toLowerCase()) ?? written)
    : written;

/** Reads a file of tests. What is wrong with one test doesn't keep the others from being read. */
export function readTestFile(name: string, text: string): TestEntry[] {
  const start = { file: name, line: 1, column: 1 };
  try {
    const file = new YamlFile(name, text, keepNumber);
    const values = file.toValues();
    file.findings.throwIfAny();
    if (!Array.isArray(values)) throw invalidTest('A file of tests is a list. Start each test with "- name:".', start);
    return values.map((value: unknown, index) =>
      entryOf(value, (...path) => file.findings.locate([index, ...path]) ?? start),
    );
  } catch (error) {
    return [{ name, at: start, problems: problemsOf(error) }];
  }
}

function entryOf(value: unknown, placeOf: PlaceFinder): TestEntry {
  const at = placeOf();
  const { data, error } = testSchema.safeParse(value);
  if (error) {
    const issues = describeIssues(testSchema, value, error, 'A test');
    const name = testSchema.pick({ name: true }).loose().safeParse(value).data?.name ?? 'A test without a name';
    return { name, at, problems: issues.map(({ code, message, path }) => ({ code, message, ...placeOf(...path) })) };
  }
  try {
    const test = testCaseOf(data, placeOf);
    requireExpectation(test);
    return { name: data.name, at, test };
  } catch (thrown) {
    return { name: data.name, at, problems: problemsOf(thrown) };
  }
}

/** What one of Tidegate's own errors says is wrong. Any other error is thrown on. */
export function problemsOf(error: unknown): Problem[] {
  if (!(error instanceof TidegateError)) throw error;
  return error.details.problems ?? [error.toProblem()];
}
