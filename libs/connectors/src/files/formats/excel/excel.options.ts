import type { OptionReader } from '../../../option.reader.js';
import { parseRange } from './cell.range.js';

/** The options of `read_files` that only Excel takes. */
export interface ExcelOptions {
  /** The name of the sheet. By default it is the first that isn't hidden. */
  sheet: string | undefined;
  /** The cells to read, in a form that `parseRange` takes. By default they are all. */
  range: string | undefined;
}

export function readExcelOptions(reader: OptionReader): ExcelOptions {
  const rule = "Give cells such as 'B3:F20', columns such as 'B:F', or a first cell such as 'B3'.";
  return {
    sheet: reader.matching('sheet', /^.+$/, "Give a sheet's name."),
    range: reader.read('range', (text) => parseRange(text) && text.trim().toUpperCase(), rule),
  };
}
