import { type CellRange, columnNumberOf, hasCell, MAX_SHEET_ROWS, parseRange } from './cell.range.js';
import { numberWriter } from './number.cells.js';
import type { SharedStrings } from './shared.strings.js';
import { RichText, unescaped } from './shared.strings.js';
import type { XmlHandlers } from './workbook.archive.js';
import type { Workbook } from './workbook.js';

/** A row that has values: its number, and each value as text after its column's number. */
export interface SheetRow {
  number: number;
  cells: [column: number, text: string][];
}

/** The cell that is being read. */
interface Cell {
  reference: string | undefined;
  column: number;
  type: string;
  style: number;
  hasFormula: boolean;
  stored: string | undefined;
}

/** Turns the XML of one sheet into rows of text. */
export class SheetReader implements XmlHandlers {
  /** The areas of merged cells. A sheet lists them after its rows. */
  readonly merges: CellRange[] = [];
  private readonly inlineText = new RichText();
  private readonly numberWriters = new Map<number, (stored: string) => string>();
  private row: SheetRow = { number: 0, cells: [] };
  private lastColumn = 0;
  private cell: Cell | undefined;

  constructor(
    private readonly workbook: Workbook,
    private readonly strings: SharedStrings,
    /** The cells that are wanted. A fault in any other is no error. */
    private readonly range: CellRange,
    /** The mark that numbers will be read with. */
    private readonly decimalMark: string,
    private readonly take: (row: SheetRow) => void,
  ) {}

  open(element: string, attributes: Readonly<Record<string, string | undefined>>): void {
    const { r: reference, t: type = 'n', s: style = '0', ref = '' } = attributes;
    if (element === 'row') {
      // A row or a cell that doesn't say where it is follows the one before it.
      this.row = { number: Number(reference ?? this.row.number + 1), cells: [] };
      this.lastColumn = 0;
      if (!(this.row.number <= MAX_SHEET_ROWS))
        throw new Error(`it has a row ${reference ?? ''}, which no sheet can have. Save it again.`);
    } else if (element === 'c') {
      this.lastColumn = reference ? columnNumberOf(reference) : this.lastColumn + 1;
      this.cell = {
        reference,
        column: this.lastColumn,
        type,
        style: Number(style),
        hasFormula: false,
        stored: undefined,
      };
    } else if (element === 'mergeCell') {
      const area = ref.includes(':') ? parseRange(ref) : undefined;
      if (area) this.merges.push(area);
    } else {
      this.inlineText.open(element);
    }
  }

  close(element: string, text: string): void {
    const { cell, row } = this;
    if (element === 'row' && row.cells.length > 0) this.take(row);
    if (!cell) return;
    if (element === 'v') cell.stored = text;
    else if (element === 'f') cell.hasFormula = true;
    else if (element === 'is') cell.stored = this.inlineText.take();
    else if (element !== 'c') this.inlineText.close(element, text);
    else {
      const value = this.textOf(cell);
      if (value !== '') row.cells.push([cell.column, value]);
      this.cell = undefined;
    }
  }

  private textOf(cell: Cell): string {
    const { type, stored, style } = cell;
    if (cell.hasFormula && this.lacksResult(cell)) this.refuseUncomputed(cell);
    if (!stored) return '';
    if (type === 's') return this.strings.at(Number(stored));
    if (type === 'b') return String(stored === '1' || stored === 'true');
    if (type === 'str') return unescaped(stored);
    if (type !== 'n') return stored;
    const { formats, is1904 } = this.workbook;
    const write = this.numberWriters.get(style) ?? numberWriter(formats[style] ?? 'General', is1904, this.decimalMark);
    this.numberWriters.set(style, write);
    return write(stored);
  }

  /** Programs store no result, or a 0 in its place. A result that is empty text has the type `str`. */
  private lacksResult({ type, stored }: Cell): boolean {
    if (type === 'str') return false;
    return !stored || (type === 'n' && stored === '0' && this.workbook.awaitsCalculation);
  }

  private refuseUncomputed({ reference, column }: Cell): void {
    const { number } = this.row;
    if (!hasCell(this.range, number, column)) return;
    throw new Error(
      `the formula in ${reference ?? `row ${number}`} has no stored value, as when a program has written it. Open the workbook in a spreadsheet, calculate it, and save it.`,
    );
  }
}
