import type { Cell, Rows } from '@tidegate/engine';
import stringWidth from 'string-width';
import { printable, styled } from './text.js';

const NUMERIC = /^(?:tinyint|smallint|int|bigint|float|double|decimal)\b/;

/** Lines up cells in columns. `right` has the indexes of the columns to align right. */
export function formatTable(
  head: readonly string[] | undefined,
  rows: readonly (readonly string[])[],
  right: readonly number[] = [],
): string[] {
  const all = head ? [head.map((name) => styled('dim', name)), ...rows] : rows;
  const widths: number[] = [];
  for (const row of all) {
    for (const [index, cell] of row.entries()) widths[index] = Math.max(widths[index] ?? 0, stringWidth(cell));
  }
  const padded = (cell: string, index: number) => {
    const gap = ' '.repeat((widths[index] ?? 0) - stringWidth(cell));
    return right.includes(index) ? gap + cell : cell + gap;
  };
  return all.map((row) => row.map(padded).join('  ').trimEnd());
}

/** Lines up the rows of a query under their columns' names. A value longer than `maxLength` is cut. */
export function formatRows({ columns, rows }: Rows, maxLength = Infinity): string[] {
  const text = (cell: Cell) => {
    if (cell === null) return styled('dim', 'NULL');
    return shortened(printable(typeof cell === 'string' ? cell : JSON.stringify(cell)), maxLength);
  };
  return formatTable(
    columns.map(({ name }) => printable(name)),
    rows.map((row) => row.map(text)),
    columns.flatMap(({ type }, index) => (NUMERIC.test(type) ? [index] : [])),
  );
}

/** A value for a place where it is compared with another. Text that could be mistaken, as for NULL or for nothing, is in quotes. */
export function exactCell(cell: Cell, maxLength: number): string {
  if (cell === null) return 'NULL';
  const isPlain = typeof cell === 'string' && cell !== '' && cell !== 'NULL' && cell === cell.trim();
  return shortened(printable(isPlain ? cell : JSON.stringify(cell)), maxLength);
}

function shortened(text: string, maxLength: number): string {
  return text.length > maxLength ? `${text.slice(0, maxLength - 3)}...` : text;
}
