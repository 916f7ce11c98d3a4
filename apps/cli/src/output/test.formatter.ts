import { counted, formatPlace, shortName } from '@tidegate/core';
import type { Cell } from '@tidegate/engine';
import type { RowFault, RowMismatch, SuiteResult, TestResult } from '@tidegate/testing';
import { formatProblems } from './problem.formatter.js';
import { exactCell, formatRows, formatTable } from './table.formatter.js';
import { formatCount, indent, printable, styled } from './text.js';

type Sources = Readonly<Record<string, string>>;

/** The most wrong rows that a failure shows. */
const MOST_ROWS = 20;
const LONGEST_VALUE = 80;

const MARKS = { passed: styled('green', 'ok   '), failed: styled('red', 'FAIL '), wrong: styled('red', 'WRONG') };

/** `listsRules` says whether all tests were run, so that the rules which none of them broke mean something. */
export function formatSuite({ tests, unbroken_rules }: SuiteResult, sources: Sources, listsRules: boolean): string {
  const lines: string[] = [];
  for (const [index, result] of tests.entries()) {
    if (result.file !== tests[index - 1]?.file) lines.push(printable(result.file));
    lines.push(`  ${MARKS[result.state]} ${printable(result.name)}`, ...indent(detailsOf(result, sources), 8));
  }

  const count = (state: TestResult['state']) => tests.filter((each) => each.state === state).length;
  const totals = (['passed', 'failed', 'wrong'] as const)
    .filter(count)
    .map((state) => `${formatCount(count(state))} ${state}`);
  lines.push('', `${counted(tests.length, 'test')}: ${totals.join(', ')}.`);
  if (listsRules && unbroken_rules.length > 0) {
    const tables = [...new Set(unbroken_rules.map(({ table }) => table))];
    const rulesOf = (table: string) => unbroken_rules.filter((each) => each.table === table).map(({ rule }) => rule);
    lines.push(
      'No test breaks these rules:',
      ...tables.map((table) => printable(`  ${shortName(table)}: ${rulesOf(table).join(', ')}`)),
    );
  }
  return lines.join('\n');
}

/** The lines that say why a test did not pass. */
export function detailsOf({ state, step, problems, notes }: TestResult, sources: Sources): string[] {
  if (state === 'wrong') return formatProblems('error', problems, sources).split('\n');
  const inStep = step === null ? '' : `In step ${step}, `;
  const failures = problems.flatMap(({ file, line, message, rows, offending_rows }) => [
    printable(`${formatPlace({ file, line })}: ${inStep}${message}`),
    ...indent(rows ? formatMismatch(rows) : []),
    ...indent(
      offending_rows
        ? formatRows({ ...offending_rows, rows: offending_rows.rows.slice(0, MOST_ROWS) }, LONGEST_VALUE)
        : [],
    ),
  ]);
  return [...failures, ...notes.map(printable)];
}

function formatMismatch({ columns, faults }: RowMismatch): string[] {
  const cellsOf = (fault: RowFault) =>
    columns.map((_, index) => {
      if (fault.kind === 'missing') return shown(fault.expected[index]);
      const actual = shown(fault.actual[index]);
      const isWrong = fault.kind === 'differs' && fault.columns.includes(index);
      return isWrong ? styled('red', `${actual} (expected ${shown(fault.expected[index])})`) : actual;
    });
  const rows = faults.slice(0, MOST_ROWS).map((fault) => [fault.kind, ...cellsOf(fault)]);
  const lines = formatTable(['', ...columns.map(({ name }) => printable(name))], rows);
  return faults.length > MOST_ROWS ? [...lines, `and ${formatCount(faults.length - MOST_ROWS)} more`] : lines;
}

const shown = (cell: Cell | undefined) => (cell === undefined ? '' : exactCell(cell, LONGEST_VALUE));
