import { isDeepStrictEqual } from 'node:util';
import type { Cell } from '@tidegate/engine';
import { DOUBLE_TOLERANCE } from '@tidegate/pipelines';
import { type Column, containsKind, isNested } from '@tidegate/sql';

/** An expected row. A cell is undefined where the row doesn't name its column, and so matches any value. */
export type ExpectedRow = (Cell | undefined)[];

/** A row that a table lacks, has too many of, or has with other values in some cells. */
export type RowFault =
  | { kind: 'missing'; expected: ExpectedRow }
  | { kind: 'extra'; actual: Cell[] }
  | { kind: 'differs'; expected: ExpectedRow; actual: Cell[]; columns: number[] };

/** Beyond so many wrong rows, none are paired up to show their cells, since each would be compared with every other. */
const MOST_TO_PAIR = 1000;

/** Matches each expected row with one actual row, in any order, and gives what is left over. Repeated rows count. */
export function findRowFaults(
  columns: readonly Column[],
  expected: readonly ExpectedRow[],
  actual: readonly Cell[][],
): RowFault[] {
  const isInexact = columns.map(({ type }) => containsKind(type, 'double') || containsKind(type, 'float'));
  const differing = (want: ExpectedRow, have: readonly Cell[]) =>
    [...want.keys()].filter(
      (index) => want[index] !== undefined && !areEqual(want[index], have[index] ?? null, isInexact[index] === true),
    );

  // Rows can match only where they agree in the plain columns that every expected row names.
  const plain = [...columns.entries()].filter(
    ([index, { type }]) => !isNested(type) && !isInexact[index] && expected.every((row) => row[index] !== undefined),
  );
  const groups = new Map<string, { wanted: ExpectedRow[]; present: Cell[][] }>();
  const groupOf = (row: ExpectedRow) => {
    const key = JSON.stringify(plain.map(([index]) => row[index]));
    const group = groups.get(key) ?? { wanted: [], present: [] };
    groups.set(key, group);
    return group;
  };
  for (const row of expected) groupOf(row).wanted.push(row);
  for (const row of actual) groupOf(row).present.push(row);

  const left = [...groups.values()].map(({ wanted, present }) =>
    leftOver(wanted, present, (want, have) => differing(want, have).length === 0),
  );
  return paired(
    left.flatMap(({ missing }) => missing),
    left.flatMap(({ extra }) => extra),
    differing,
  );
}

/** Doubles are equal if they differ only in their last digits, which depend on the order of a sum. */
function areEqual(a: Cell, b: Cell, isInexact: boolean): boolean {
  if (isInexact && typeof a === 'number' && typeof b === 'number')
    return Math.abs(a - b) <= DOUBLE_TOLERANCE * Math.max(Math.abs(a), Math.abs(b), 1e-3);
  if (typeof a !== 'object' || typeof b !== 'object' || a === null || b === null) return a === b;
  const inB = new Map(Object.entries(b));
  const inA = Object.entries(a);
  return (
    inA.length === inB.size &&
    inA.every(([key, cell]) => inB.has(key) && areEqual(cell, inB.get(key) ?? null, isInexact))
  );
}

/**
 * The rows that the largest possible matching leaves over. A row that names few columns can match several, so one that
 * finds no free match moves an earlier row to another of its own.
 */
function leftOver(
  wanted: readonly ExpectedRow[],
  present: readonly Cell[][],
  matches: (want: ExpectedRow, have: Cell[]) => boolean,
) {
  const free = new Set(present);
  const takenBy = new Map<Cell[], ExpectedRow>();
  const place = (want: ExpectedRow, visited: Set<Cell[]>): boolean => {
    for (const have of free) {
      if (!matches(want, have)) continue;
      free.delete(have);
      takenBy.set(have, want);
      return true;
    }
    for (const [have, other] of free.size > 0 ? takenBy : []) {
      if (visited.has(have) || isDeepStrictEqual(other, want) || !matches(want, have)) continue;
      visited.add(have);
      if (!place(other, visited)) continue;
      takenBy.set(have, want);
      return true;
    }
    return false;
  };
  const missing = wanted.filter((want) => !place(want, new Set()));
  return { missing, extra: [...free] };
}

/** Shows a missing and an extra row as one that differs, where they agree in at least half of their cells or are the only two. */
function paired(
  missing: readonly ExpectedRow[],
  extra: readonly Cell[][],
  differing: (want: ExpectedRow, have: Cell[]) => number[],
): RowFault[] {
  const unpaired = new Set(extra);
  const areOnlyTwo = missing.length === 1 && extra.length === 1;
  const faults = missing.map((expected): RowFault => {
    const candidates = missing.length + extra.length > MOST_TO_PAIR ? [] : [...unpaired];
    const [nearest] = candidates
      .map((actual) => ({ actual, columns: differing(expected, actual) }))
      .sort((a, b) => a.columns.length - b.columns.length);
    const named = expected.filter((cell) => cell !== undefined).length;
    if (!nearest || (!areOnlyTwo && nearest.columns.length * 2 > named)) return { kind: 'missing', expected };
    unpaired.delete(nearest.actual);
    return { kind: 'differs', expected, ...nearest };
  });
  return [...faults, ...[...unpaired].map((actual): RowFault => ({ kind: 'extra', actual }))];
}
