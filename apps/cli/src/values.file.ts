import { readFile } from 'node:fs/promises';
import { counted, messageOf, required, TidegateError } from '@tidegate/core';

const SEPARATORS = [',', ';', '\t', '|'];

/** A name without what spreadsheets and people change about it: letter case, spaces and underscores. */
const plain = (name: string) => name.toLowerCase().replace(/[\s_-]/g, '');

/** The values in a file: those below a header with the column's name or, where there is none, one on each line. */
export async function readValuesFile(file: string, column: string): Promise<string[]> {
  const refusal = (why: string) => new TidegateError('invalid_request', `${file} ${why}`);
  const bytes = await readFile(file).catch((error: unknown) => {
    throw refusal(`can't be read: ${messageOf(error)}`);
  });
  const { parse } = await import('csv-parse/sync');
  const rowsBy = (delimiter: string) => {
    try {
      return parse(bytes, {
        bom: true,
        delimiter,
        trim: true,
        relax_quotes: true,
        relax_column_count: true,
        record_delimiter: ['\r\n', '\n', '\r'],
      });
    } catch {
      return undefined;
    }
  };
  const readings = SEPARATORS.map(rowsBy).filter((rows) => rows !== undefined);
  if (readings.length === 0) throw refusal('has a quote that is never closed. Mend it, or remove the quotes.');

  const isHeader = (row: string[]) => row.some((cell) => plain(cell) === plain(column));
  const widthOfHeader = (rows: string[][]) => rows.find(isHeader)?.length ?? 0;
  const rows = required(readings.toSorted((a, b) => widthOfHeader(b) - widthOfHeader(a))[0], 'a reading');
  const header = rows.findIndex(isHeader);
  const position = rows[header]?.findIndex((cell) => plain(cell) === plain(column)) ?? 0;
  const body = rows.slice(header + 1).filter((row) => !isHeader(row));
  const values = body.flatMap((row) => row[position] ?? []).filter((value) => value !== '');
  if (rows.flat().some((cell) => cell.includes('\0')) || values.some((value) => value.includes('\uFFFD')))
    throw refusal('is not text in UTF-8. Save it as CSV UTF-8.');

  const width = Math.max(widthOfHeader(rows), 1);
  const isTooWide = (row: string[]) => row.slice(width).some((cell) => cell !== '');
  const line = (width > 1 ? [rows] : readings)
    .map((each) => each.findIndex((row, index) => index > header && isTooWide(row)))
    .find((index) => index >= 0);
  if (line !== undefined)
    throw refusal(
      `has more than ${counted(width, 'value')} in row ${line + 1}. Give it a header with "${column}", and put in quotes each value that has a separator.`,
    );
  if (values.length === 0) throw refusal('has no values. Write one on each line.');
  return values;
}
