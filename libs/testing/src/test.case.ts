import { type Place, TidegateError } from '@tidegate/core';
import type { Path } from '@tidegate/definitions';
import { DateTime } from 'luxon';
import type { Row, WrittenRows, WrittenStep, WrittenTest } from './test.schema.js';

/** Finds a place in a test's file, by the keys that lead to it from some part of the test. */
export type PlaceFinder = (...path: Path) => Place;

/** Some rows that a test gives or expects: written out, or in a file. */
export type Fixture = { placeOf: PlaceFinder; schema?: string } & (
  { rows: Row[]; file?: undefined } | { file: string; rows?: undefined }
);

export interface Expected {
  rows: Fixture | undefined;
  dropped: Fixture | undefined;
  fails: string[] | undefined;
  warns: string[] | undefined;
}

/** One run of the tables that a test goes through. */
export interface Step {
  given: Map<string, Fixture>;
  expected: Expected;
  now: Date | undefined;
  parameters: Record<string, string>;
  placeOf: PlaceFinder;
}

/** A test whose form has been checked. Its names have not been looked up yet. */
export interface TestCase {
  name: string;
  table: string;
  steps: Step[];
  placeOf: PlaceFinder;
}

export const INVALID_TEST = 'invalid_test';

export const invalidTest = (message: string, at: Place) => new TidegateError(INVALID_TEST, message, { at });

const below =
  (placeOf: PlaceFinder, ...start: Path): PlaceFinder =>
  (...path) =>
    placeOf(...start, ...path);

/** A test without `steps` has one. The test's own `now` and `parameters` hold for each step, and its `given` for the first. */
export function testCaseOf(test: WrittenTest, placeOf: PlaceFinder): TestCase {
  const { name, table } = test;
  const own = stepOf(test, placeOf);
  if (!test.steps) return { name, table, steps: [own], placeOf };
  if (test.expect)
    throw invalidTest('A test with steps expects in each of them. Move this into a step.', placeOf('expect'));

  const steps: Step[] = [];
  for (const [index, written] of test.steps.entries()) {
    const step = stepOf(written, below(placeOf, 'steps', index));
    const earlier = steps.at(-1) ?? own;
    const repeated = index === 0 ? [...step.given.keys()].find((key) => own.given.has(key)) : undefined;
    if (repeated)
      throw invalidTest(
        `The test gives "${repeated}" before its steps too. Give it once.`,
        step.placeOf('given', repeated),
      );
    steps.push({
      ...step,
      given: index === 0 ? new Map([...own.given, ...step.given]) : step.given,
      now: step.now ?? earlier.now,
      parameters: { ...own.parameters, ...step.parameters },
    });
  }
  return { name, table, steps, placeOf };
}

/** Throws for a test that could never fail. */
export function requireExpectation({ steps, placeOf }: TestCase): void {
  const expects = ({ expected: { rows, dropped, fails, warns } }: Step) =>
    Boolean(rows ?? dropped ?? warns ?? fails?.length);
  if (!steps.some(expects))
    throw invalidTest('This test expects nothing. Give it "expect" with rows, dropped, fails or warns.', placeOf());
}

function stepOf({ given = {}, expect = {}, now, parameters = {} }: WrittenStep, placeOf: PlaceFinder): Step {
  const expectedRows = (key: 'rows' | 'dropped') =>
    expect[key] === undefined ? undefined : fixtureOf(expect[key], below(placeOf, 'expect', key));
  return {
    given: new Map(Object.entries(given).map(([key, rows]) => [key, fixtureOf(rows, below(placeOf, 'given', key))])),
    expected: {
      rows: expectedRows('rows'),
      dropped: expectedRows('dropped'),
      fails: expect.fails,
      warns: expect.warns,
    },
    now: now === undefined ? undefined : timeOf(now, placeOf('now')),
    parameters,
    placeOf,
  };
}

function fixtureOf(written: WrittenRows, placeOf: PlaceFinder): Fixture {
  if (typeof written === 'string') return { file: written, placeOf };
  if (Array.isArray(written)) return { rows: written, placeOf };
  const { schema, file, rows = [] } = written;
  return file === undefined ? { rows, schema, placeOf: below(placeOf, 'rows') } : { file, schema, placeOf };
}

function timeOf(text: string, at: Place): Date {
  const time = DateTime.fromISO(text.trim().replace(' ', 'T'), { zone: 'utc' });
  if (time.isValid && /^\d{4}-\d\d-\d\d/.test(text.trim())) return time.toJSDate();
  throw invalidTest(`"${text}" is not a time. Write it as 2026-01-31 02:00:00, or as 2026-01-31.`, at);
}
