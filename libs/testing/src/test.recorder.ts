import { isDeepStrictEqual } from 'node:util';
import { type Place, required, shortName, TidegateError } from '@tidegate/core';
import type { Dataset } from '@tidegate/definitions';
import type { Cell, InputData, Rows } from '@tidegate/engine';
import { asInput, brokenRules, namesOf, queryOver, quoted, VALIDATION_FAILED } from '@tidegate/pipelines';
import { datasetNamed, givenNameOf, type InputRows } from '@tidegate/sandbox';
import { type Column, containsKind, findColumn } from '@tidegate/sql';
import { Document, isMap, isSeq, visit } from 'yaml';
import { allRows, FAILED_RULES } from './expectations/row.checker.js';
import type { TestTools } from './fixtures/fixture.file.js';
import { testCaseOf } from './test.case.js';
import type { TestProject } from './test.project.js';
import { type StepOutcome, TestRun } from './test.run.js';
import type { Row, WrittenRows, WrittenStep, WrittenTest } from './test.schema.js';

/** What a test is recorded from. */
export interface Recording extends InputRows {
  name: string;
  table: string;
  now: Date;
  parameters: Record<string, string> | undefined;
  /** The path of the file that the test is for. */
  file: string;
}

/** Writes a test that gives these real rows, and expects what the project's SQL makes of them today. */
export async function recordTest(
  tools: TestTools,
  { inputs, file, now, parameters, ...recording }: Recording,
): Promise<{ yaml: string; expectsNoRows: boolean }> {
  const dataset = datasetNamed(tools.project.definitions, recording.table);
  const given = inputs.map((input) => [input.name, givenOf(tools.project, dataset, input)] as const);
  const test = {
    name: recording.name,
    table: shortName(dataset.table),
    now: now.toISOString().slice(0, 19).replace('T', ' '),
    parameters,
    given: Object.fromEntries(given),
  };
  const at = { file, line: 1, column: 1 };
  const outcomeOf = async () => {
    const run = await TestRun.prepare(
      tools,
      testCaseOf(test, () => at),
    );
    return run.runStep(0);
  };
  const expect = await expectationOf(tools, [await outcomeOf(), await outcomeOf()], at);
  return { yaml: yamlOf({ ...test, expect }), expectsNoRows: isDeepStrictEqual(expect, { rows: [] }) };
}

/** An input's rows without their NULLs, and with the types that the project doesn't know. */
function givenOf(
  project: TestProject,
  { query }: Dataset,
  { name, columns, rows }: Rows & { name: string },
): WrittenRows {
  const input = required(
    query.inputs.find((each) => givenNameOf(each) === name),
    'an input',
  );
  const known = project.shapeOf(input).columns.filter(({ type }) => !containsKind(type, 'unknown'));
  const untyped = columns.filter((column) => !findColumn(known, column.name));
  const written = rows.map((row) =>
    Object.fromEntries(Object.entries(rowOf(columns, row)).filter(([, cell]) => cell !== null)),
  );
  if (untyped.length === 0) return written;
  const plain = (column: string) => (/^[A-Za-z_]\w*$/.test(column) ? column : quoted(column));
  return { schema: untyped.map((column) => `${plain(column.name)} ${column.type}`).join(', '), rows: written };
}

function rowOf(columns: readonly { name: string }[], cells: readonly Cell[]): Row {
  return Object.fromEntries(columns.map(({ name }, index) => [name, cells[index]]));
}

/** What two runs of a test have in common. A column in which they differ is random, and can't be expected. */
async function expectationOf(
  tools: TestTools,
  [first, second]: [StepOutcome, StepOutcome],
  at: Place,
): Promise<WrittenStep['expect']> {
  const failed = first.reports.find(({ error }) => error);
  if (failed?.error?.code === VALIDATION_FAILED) return { fails: brokenRules(failed).map(({ name }) => name) };
  if (failed?.error)
    throw new TidegateError(failed.error.code, `These rows can't be recorded. ${failed.error.message}`);

  const steadyRows = async (columns: readonly Column[], dataOfRun: (outcome: StepOutcome) => InputData) => {
    const read = (outcome: StepOutcome) =>
      allRows(tools, queryOver(`SELECT ${namesOf(columns)} FROM t`, { t: dataOfRun(outcome) }), at);
    const [rows, again] = [await read(first), await read(second)];
    const valuesOf = (some: Cell[][], index: number) =>
      some
        .map((row) => JSON.stringify(row[index]))
        .sort()
        .join();
    const random = columns
      .filter((_, index) => valuesOf(rows, index) !== valuesOf(again, index))
      .map(({ name }) => name);
    return rows.map((row) =>
      Object.fromEntries(Object.entries(rowOf(columns, row)).filter(([name]) => !random.includes(name))),
    );
  };
  const table = required(first.table, 'a table');
  const rows = await steadyRows(table.columns, (outcome) => asInput(required(outcome.table, 'a table').rows));
  if (!first.dropped?.rows) return { rows };
  const dropped = await steadyRows([...first.dropped.columns, FAILED_RULES], (outcome) =>
    asInput(required(outcome.dropped, 'dropped rows'), true),
  );
  return { rows, dropped };
}

/** The test as a file's text, with each row on a line of its own. */
function yamlOf(test: WrittenTest): string {
  const document = new Document([test], { aliasDuplicateObjects: false });
  visit(document, {
    Map(_key, node, ancestors) {
      const isRow = isSeq(ancestors.at(-1)) && ancestors.some((each) => isMap(each));
      if (isRow) node.flow = true;
    },
  });
  return document.toString({ lineWidth: 0, singleQuote: true });
}
