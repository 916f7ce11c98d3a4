/** A rectangle of cells. Rows and columns count from 1, and both ends are included. */
export interface CellRange {
  top: number;
  left: number;
  bottom: number;
  right: number;
}

/** The most rows that Excel allows in a sheet. */
export const MAX_SHEET_ROWS = 1_048_576;

export const WHOLE_SHEET: CellRange = { top: 1, left: 1, bottom: Infinity, right: Infinity };

/** The number of a column such as `C` or `AB`. Anything after its letters is ignored. */
export function columnNumberOf(reference: string): number {
  let number = 0;
  for (const letter of /^[A-Z]*/.exec(reference)?.[0] ?? '') number = number * 26 + letter.charCodeAt(0) - 64;
  return number;
}

/** Reads `B3:F20`, `B:F`, `3:20`, `B3:F`, or `B3` for all from that cell on. Undefined for anything else. */
export function parseRange(text: string): CellRange | undefined {
  const plain = text.trim().replaceAll('$', '').toUpperCase();
  const [, left, top, right, bottom] =
    /^(?!:|$)([A-Z]{0,3})([1-9]\d{0,6})?(?::(?!$)([A-Z]{0,3})([1-9]\d{0,6})?)?$/.exec(plain) ?? [];
  if (left === undefined) return undefined;
  const range = {
    top: Number(top ?? 1),
    left: left ? columnNumberOf(left) : 1,
    bottom: Number(bottom ?? Infinity),
    right: right ? columnNumberOf(right) : Infinity,
  };
  return range.top <= range.bottom && range.left <= range.right ? range : undefined;
}

export function hasCell({ top, left, bottom, right }: CellRange, row: number, column: number): boolean {
  return top <= row && row <= bottom && left <= column && column <= right;
}
