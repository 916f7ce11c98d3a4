import { MAX_FILE_COLUMNS, required } from '@tidegate/core';
import { quotedField } from '../csv/csv.tidier.js';
import { type CellRange, hasCell } from './cell.range.js';
import type { SheetRow } from './sheet.reader.js';

/**
 * Lays a sheet's rows out as the lines of a CSV file. It sees each row twice: `measure` finds where the table is, and
 * `linesFor` then writes it. Line numbers stay the numbers of the rows, counted from the top of the range.
 */
export class SheetGrid {
  /** The first row with several values. The rows above it are titles, or all there is of a table with one column. */
  private firstWideRow = Infinity;
  private left = Infinity;
  private right = 0;
  private nextLine: number;
  /** The merged areas that no row has reached yet, the topmost last. */
  private comingMerges: CellRange[] = [];
  private openMerges: { area: CellRange; text: string }[] = [];

  constructor(private readonly range: CellRange) {
    this.nextLine = range.top;
  }

  measure(row: SheetRow): void {
    const columns = this.cellsInRange(row).map(([column]) => column);
    if (columns.length > 1 && this.firstWideRow === Infinity) {
      this.firstWideRow = row.number;
      // A title can stand further left than its table.
      this.left = Infinity;
      this.right = 0;
    }
    this.left = Math.min(this.left, ...columns);
    this.right = Math.max(this.right, ...columns);
    if (this.right - this.left >= MAX_FILE_COLUMNS) {
      throw new Error(
        `row ${row.number} reaches past ${MAX_FILE_COLUMNS.toLocaleString('en-US')} columns, which is the limit. Set range.`,
      );
    }
  }

  /** Call it between the two passes. */
  setMerges(merges: readonly CellRange[]): void {
    this.comingMerges = merges.toSorted((a, b) => b.top - a.top);
    // A merged value that reaches into the range from above has a column there, even if no cell of it has one.
    const { top } = this.range;
    for (const area of merges.filter(
      (each) => each.top < top && hasCell(this.range, Math.min(each.bottom, top), each.left),
    )) {
      this.left = Math.min(this.left, area.left);
      this.right = Math.max(this.right, area.left);
    }
  }

  /** The row's line, after a blank one for each empty row above it. Empty for a row that has nothing in the range. */
  linesFor(row: SheetRow): string {
    this.followMerges(row);
    const cells = this.cellsInRange(row);
    if (cells.length === 0) return '';

    const fields = new Array<string>(this.right - this.left + 1).fill('');
    const isTitle = row.number < this.firstWideRow && this.firstWideRow !== Infinity;
    for (const [column, text] of cells) fields[isTitle ? 0 : column - this.left] = quotedField(text);
    // A value that spans several cells is each one's value.
    for (const { area, text } of isTitle ? [] : this.openMerges) {
      fields.fill(quotedField(text), Math.max(area.left - this.left, 0), Math.max(area.right - this.left + 1, 0));
    }
    const blankLines = '\n'.repeat(Math.max(row.number - this.nextLine, 0));
    this.nextLine = row.number + 1;
    return `${blankLines}${fields.join(',')}\n`;
  }

  private cellsInRange({ number, cells }: SheetRow): SheetRow['cells'] {
    return cells.filter(([column]) => hasCell(this.range, number, column));
  }

  /** Only the first cell of a merged area has its value, and that can be outside the range. */
  private followMerges({ number, cells }: SheetRow): void {
    this.openMerges = this.openMerges.filter(({ area }) => area.bottom >= number);
    while ((this.comingMerges.at(-1)?.top ?? Infinity) <= number) {
      const area = required(this.comingMerges.pop(), 'a merged area');
      const first = area.top === number ? cells.find(([column]) => column === area.left) : undefined;
      if (first) this.openMerges.push({ area, text: first[1] });
    }
  }
}
