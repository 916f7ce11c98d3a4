import { counted, MAX_TEST_ROWS, type Place } from '@tidegate/core';
import type { Cell, InputData, Read, Rows } from '@tidegate/engine';
import { namesOf, queryOver, quoted } from '@tidegate/pipelines';
import { arrayOf, type Column, findColumn, STRING, typeName } from '@tidegate/sql';
import { readFixtureFile, type TestTools } from '../fixtures/fixture.file.js';
import { refuseUnknownColumns, unknownColumn, withWrittenRows } from '../fixtures/written.rows.js';
import { valueIn } from '../fixtures/written.values.js';
import { type Fixture, invalidTest } from '../test.case.js';
import { type ExpectedRow, findRowFaults, type RowFault } from './row.matcher.js';

export const FAILED_RULES: Column = { name: '_failed_rules', type: arrayOf(STRING) };

/** The rows that a test compares. */
export interface ActualRows {
  /** What messages call them. */
  owner: string;
  columns: Column[];
  /** Undefined where there are none. */
  data: InputData | undefined;
}

/** The rows in which a table is not as a test expects, in the columns that the test names. */
export interface RowMismatch {
  columns: Rows['columns'];
  faults: RowFault[];
}

/** Undefined where the rows are as expected. It throws where the expected rows have an unknown column, or a value that doesn't fit. */
export async function compareRows(
  tools: TestTools,
  fixture: Fixture,
  { owner, columns: all, data }: ActualRows,
): Promise<RowMismatch | undefined> {
  const { named, rows: expected } = await expectedRows(tools, fixture, all, owner);
  const columns = named.length > 0 ? named : all;
  const actual = data
    ? await allRows(tools, queryOver(`SELECT ${namesOf(columns)} FROM t`, { t: data }), fixture.placeOf())
    : [];

  // The order of a row's rules says nothing.
  const rulesAt = columns.findIndex(({ name }) => name === FAILED_RULES.name);
  for (const rules of [...expected, ...actual].map((row) => row[rulesAt])) {
    if (Array.isArray(rules)) rules.sort();
  }
  const faults = findRowFaults(columns, expected, actual);
  return faults.length > 0
    ? { columns: columns.map(({ name, type }) => ({ name, type: typeName(type) })), faults }
    : undefined;
}

export async function allRows({ engine, options }: TestTools, read: Read, at: Place): Promise<Cell[][]> {
  const { rows, truncated } = await engine.query(read, MAX_TEST_ROWS, options);
  if (truncated) throw invalidTest(`A test compares at most ${counted(MAX_TEST_ROWS, 'row')}. Give it fewer.`, at);
  return rows;
}

async function expectedRows(
  tools: TestTools,
  fixture: Fixture,
  columns: readonly Column[],
  owner: string,
): Promise<{ named: Column[]; rows: ExpectedRow[] }> {
  const { placeOf } = fixture;
  if (fixture.file !== undefined) return expectedInFile(tools, fixture.file, columns, { owner, at: placeOf() });

  const written = fixture.rows.map((row) =>
    typeof row._failed_rules === 'string' ? { ...row, _failed_rules: [row._failed_rules] } : row,
  );
  refuseUnknownColumns(written, columns, owner, placeOf);
  const named = columns.filter(({ name }) => written.some((row) => valueIn(row, name) !== undefined));
  if (named.length === 0) return { named, rows: written.map(() => []) };
  const typed = await withWrittenRows(tools, { rows: written, placeOf }, named, ({ read }) =>
    allRows(tools, read, placeOf()),
  );
  const rows = written.map((row, index) =>
    named.map(({ name }, position) => (valueIn(row, name) === undefined ? undefined : typed[index]?.[position])),
  );
  return { named, rows };
}

/** In a file, `_failed_rules` can be a list, or names with commas or spaces between. */
async function expectedInFile(
  tools: TestTools,
  file: string,
  columns: readonly Column[],
  { owner, at }: { owner: string; at: Place },
) {
  const known = columns.map((column) => (column === FAILED_RULES ? { ...column, type: STRING } : column));
  const read = await readFixtureFile(tools, file, known, at);
  const unknown = read.named.find(({ name }) => !findColumn(columns, name));
  if (unknown) throw unknownColumn(unknown.name, columns, owner, at);

  const named = columns.filter(({ name }) => findColumn(read.named, name));
  const values = named.map((column) =>
    column === FAILED_RULES ? `regexp_extract_all(_failed_rules, '[^\\\\[\\\\]",; ]+', 0)` : quoted(column.name),
  );
  return { named, rows: await allRows(tools, queryOver(`SELECT ${values.join(', ')} FROM t`, { t: read.query }), at) };
}
