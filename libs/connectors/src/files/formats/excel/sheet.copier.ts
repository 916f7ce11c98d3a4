import { closeSync, createReadStream, createWriteStream, openSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { createInterface } from 'node:readline';
import { pipeline } from 'node:stream/promises';
import { required, sameName } from '@tidegate/core';
import type { CopyOptions } from '../../../scratch.js';
import type { CsvSource } from '../csv/csv.options.js';
import { parseRange, WHOLE_SHEET } from './cell.range.js';
import type { ExcelOptions } from './excel.options.js';
import { SharedStrings } from './shared.strings.js';
import { SheetGrid } from './sheet.grid.js';
import { SheetReader, type SheetRow } from './sheet.reader.js';
import { WorkbookArchive } from './workbook.archive.js';
import { readWorkbook, type Workbook } from './workbook.js';

/** Writes the chosen cells of a workbook as a CSV file. It throws a reason that follows the file's name. */
export async function copySheetAsCsv(
  file: string,
  source: ExcelOptions & Pick<CsvSource, 'decimalSeparator'>,
  { scratch, signal }: CopyOptions,
): Promise<{ path: string; note?: string }> {
  const range = source.range === undefined ? WHOLE_SHEET : required(parseRange(source.range), 'a range');
  const grid = new SheetGrid(range);
  // Merged cells are listed after all rows, so the rows wait in a file of their own, one line of JSON for each.
  const rowsPath = await scratch.newPath();
  const stringsPath = await scratch.newPath();
  const archive = await WorkbookArchive.open(file, signal);
  let note: string | undefined;
  try {
    const workbook = await readWorkbook(archive);
    const sheet = chooseSheet(workbook, source.sheet);
    const isOneOfSeveral = source.sheet === undefined && workbook.sheets.filter(({ isHidden }) => !isHidden).length > 1;
    if (isOneOfSeveral) note = `it has several sheets, and "${sheet.name}" was read. Set sheet to choose one.`;

    const strings = new SharedStrings(stringsPath);
    const rows = openSync(rowsPath, 'w');
    try {
      if (workbook.stringsPart) await strings.load(archive, workbook.stringsPart);
      const reader = new SheetReader(workbook, strings, range, source.decimalSeparator ?? '.', (row) => {
        grid.measure(row);
        writeFileSync(rows, `${JSON.stringify(row)}\n`);
      });
      await archive.read(sheet.part, reader);
      grid.setMerges(reader.merges);
    } finally {
      strings.close();
      closeSync(rows);
    }
  } finally {
    archive.close();
  }

  async function* lines() {
    for await (const json of createInterface(createReadStream(rowsPath)))
      yield grid.linesFor(JSON.parse(json) as SheetRow);
  }
  const path = await scratch.newPath();
  await pipeline(lines, createWriteStream(path), { signal });
  await Promise.all([rm(rowsPath), rm(stringsPath)]);
  return { path, note };
}

function chooseSheet({ sheets }: Workbook, wanted: string | undefined): Workbook['sheets'][number] {
  const isWanted = ({ name, isHidden }: Workbook['sheets'][number]) =>
    wanted === undefined ? !isHidden : sameName(name.trim(), wanted.trim());
  const sheet = sheets.find(isWanted);
  if (sheet) return sheet;
  if (sheets.length === 0) throw new Error('it is no workbook with sheets. Move it away, or set pathGlobFilter.');
  const problem = wanted === undefined ? 'all its sheets are hidden' : `it has no sheet "${wanted}"`;
  throw new Error(`${problem}. Set sheet to one of: ${sheets.map(({ name }) => name).join(', ')}.`);
}
