import { MAX_FILE_COLUMNS, required } from '@tidegate/core';
import { findRepeated } from '@tidegate/sql';
import { type SplitSample, splitSamples } from './csv.header.js';
import type { CsvSource } from './csv.options.js';
import { countLineEnds, isValue, type SampleRow, sampleRows, splitLines } from './csv.sample.js';

/** How a CSV file is written, as an engine must know it. */
export interface CsvLayout {
  format: 'csv';
  separator: string;
  quote: string;
  escape: string;
  /** The number of lines before the header, or before the first row where there is no header. */
  skip: number;
  hasHeader: boolean;
  /** A name for each field of a line. Empty for a file of blank lines. */
  names: string[];
  /** How many of the fields are columns. The others come of separators at the ends of the lines. */
  width: number;
  /** Whether each line ends in one more field, with the values that didn't fit the line's shape, as JSON. */
  isTidied: boolean;
}

/** All that a CSV file's first and last lines show. */
export interface CsvFindings {
  layout: CsvLayout;
  /** The number of bytes in the lines that `layout.skip` counts. */
  start: number;
  /** Whether spaces follow the file's separators. */
  isSpaced: boolean;
  /** Whether the engine needs a tidied copy of the file. */
  isUntidy: boolean;
  /** Whether lines above the header were taken for a title. */
  hasTitle: boolean;
}

/** Where a file's rows begin, after any lines that are skipped, blank or comments. */
interface Beginning {
  /** The offset of the first row's first byte. */
  offset: number;
  /** The lines from the first row on. */
  lines: string[];
  /** The separator that a line such as Excel's `sep=;` names. */
  declaredSeparator: string | undefined;
}

const BYTE_ORDER_MARK = '\uFEFF';
const TOTAL = /^(?:grand |sub)?(?:totals?|sum|summe|gesamt(?:summe)?|totaal|totale)\s*:?$/i;

const isNumber = (cell: string) => /^\s*-?\d+(?:\.\d+)?\s*$/.test(cell);
const isBlank = (cell: string) => cell.trim() === '';

/** Finds a file's layout from its first and last bytes. It throws a reason where the file would be misread. */
export function inspectCsv(
  head: Buffer,
  tail: Buffer,
  source: CsvSource,
  expectedNames: readonly string[],
): CsvFindings {
  const { offset, lines, declaredSeparator } = findBeginning(head, source);
  const samples = splitSamples(head.subarray(offset), source.separator ?? declaredSeparator, source, expectedNames);
  const sample = required(samples[0], 'a separator');
  const { separator, firstRow } = sample;

  const hasHeader = source.header ?? true;
  const start = offset + (firstRow?.start ?? 0);
  const textAbove = head.toString('utf8', 0, start);
  const skip = countLineEnds(textAbove);
  const line = skip + 1;
  const cells = hasHeader ? (firstRow?.cells ?? []) : paddedFirstRow(sample, source);

  refuseTooManyColumns(cells, line);
  if (!firstRow) refuseUnlessBlank(head, tail, lines, line);
  if (hasHeader && sample.knownNames === 0) refuseDoubtfulHeader(sample, samples, source, line);
  if (source.skipFooter === undefined) refuseTotals(tail, separator, source);

  const givenName = (cell: string, index: number) => (hasHeader ? cell.trim() : source.schema?.[index]?.name);
  const names = cells.map((cell, index) => givenName(cell, index) || `_c${index}`);
  refuseRepeated(names, source, line);

  const { quote, escape = quote } = source;
  const width = hasHeader ? countUsedFields(names.length, sample) : names.length;
  const isSpaced = source.trim.start ?? hasSpacesAfterSeparators(sample);
  return {
    layout: { format: 'csv', separator, quote, escape, skip, hasHeader, names, width, isTidied: false },
    start,
    isSpaced,
    isUntidy: isSpaced || hasOptionsForTidying(source) || isHardToSkip(textAbove, head.toString('utf8', start), quote),
    hasTitle: sample.hasTitle,
  };
}

function findBeginning(head: Buffer, { comment, skipRows = 0 }: CsvSource): Beginning {
  const lines = splitLines(head.toString());
  const isText = (line: string) => !isBlank(line) && !(comment && line.startsWith(comment));
  const firstTextFrom = (from: number) => lines.findIndex((line, index) => index >= from && isText(line));
  let first = firstTextFrom(skipRows);
  const declaredSeparator = /^\uFEFF?"?sep=(.)"?[\r\n]*$/i.exec(lines[first] ?? '')?.[1];
  if (declaredSeparator) first = firstTextFrom(first + 1);
  if (first < 0) return { offset: head.length, lines: [], declaredSeparator };
  return { offset: Buffer.byteLength(lines.slice(0, first).join('')), lines: lines.slice(first), declaredSeparator };
}

/** In a file without a header, a later row can be longer than the first. It counts as far as a schema goes. */
function paddedFirstRow({ firstRow, rowsBelow }: SplitSample, { schema }: CsvSource): string[] {
  const cells = firstRow?.cells ?? [];
  const lengths = rowsBelow.map((row) => Math.min(row.cells.length, schema?.length ?? Infinity));
  return Array.from({ length: Math.max(cells.length, ...lengths) }, (_, index) => cells[index] ?? '');
}

/** The number of fields up to the last that has a name or a value. */
function countUsedFields(fields: number, { firstRow, rowsBelow }: SplitSample): number {
  const isUsed = (index: number) => [firstRow, ...rowsBelow].some((row) => row?.cells[index]?.trim());
  let used = fields;
  while (used > 0 && !isUsed(used - 1)) used--;
  return used;
}

function hasSpacesAfterSeparators({ separator, firstRow, rowsBelow }: SplitSample): boolean {
  if (!firstRow) return false;
  const isSpaced = ({ raw, cells }: SampleRow) => cells.length > 1 && raw.split(`${separator} `).length >= cells.length;
  return [firstRow, ...rowsBelow.slice(0, 1)].every(isSpaced);
}

/** The engine doesn't follow these options itself. */
function hasOptionsForTidying({ trim, comment, skipFooter }: CsvSource): boolean {
  return trim.end || Boolean(comment) || Boolean(skipFooter);
}

/**
 * The engine is not trusted to skip lines that have a quote, or that start with a byte order mark. And where they end in
 * another way than the header does, it skips the whole file without a word.
 */
function isHardToSkip(textAbove: string, textBelow: string, quote: string): boolean {
  const lineEnds = new Set([...(textAbove.match(/\r\n|\r|\n/g) ?? []), ...(/\r\n|\r|\n/.exec(textBelow) ?? [])]);
  if (lineEnds.size > 1) return true;
  if (quote !== '' && textAbove.includes(quote)) return true;
  return textAbove.startsWith(BYTE_ORDER_MARK) && countLineEnds(textAbove) > 0;
}

function refuseTooManyColumns(cells: readonly string[], line: number): void {
  if (cells.length <= MAX_FILE_COLUMNS) return;
  throw new Error(
    `line ${line} has over ${MAX_FILE_COLUMNS.toLocaleString('en-US')} columns, which is the limit. Check its line ends, or split the file by columns.`,
  );
}

/** A file in which no row was found may be taken as empty only if all of it was seen, and it has no text. */
function refuseUnlessBlank(head: Buffer, tail: Buffer, lines: readonly string[], line: number): void {
  const isAllSeen = head.subarray(-tail.length).equals(tail);
  if (!isAllSeen) throw new Error('it has no header in its first lines. Take out what stands above it.');
  if (lines.some((text) => /[^\s,;|"]/.test(text))) {
    throw new Error(`line ${line} has a quote that is not closed. Mend the line, or set quote or escape.`);
  }
}

/** A header that has no known name may in fact be a row of data, or a title. */
function refuseDoubtfulHeader(
  { firstRow, rowsBelow }: SplitSample,
  samples: readonly SplitSample[],
  source: CsvSource,
  line: number,
): void {
  if (!firstRow) return;
  if (source.header === undefined && !source.schema && firstRow.cells.some(isNumber)) {
    throw new Error(
      `line ${line} has numbers where names are expected. Set header => false, or true if they are names.`,
    );
  }
  const isMostlyWider = (sample: SplitSample) =>
    sample.rowsBelow.filter(({ filled }) => filled > 1).length * 2 > rowsBelow.length;
  if (firstRow.filled === 1 && firstRow.cells.length !== 2 && samples.some(isMostlyWider)) {
    throw new Error(
      `line ${line} looks like a title, not a header. Set skipRows to pass over it, or sep if it is the header of a CSV file.`,
    );
  }
}

/** A last line of a word such as "Total" and some numbers would be counted twice if it were loaded as a row. */
function refuseTotals(tail: Buffer, separator: string, source: CsvSource): void {
  const lastLines = splitLines(tail.toString())
    .filter((line) => !isBlank(line.replaceAll(separator, '')))
    .slice(-2);
  const [rowAbove = [], lastRow] = lastLines.map((line) => sampleRows(Buffer.from(line), separator, source)[0]?.cells);
  if (!lastRow) return;
  const [label = '', ...sums] = lastRow.filter((cell) => !isBlank(cell));
  if (!TOTAL.test(label.trim()) || sums.length === 0 || !sums.every(isValue)) return;

  const hasGaps = sums.length + 1 < rowAbove.length;
  const hasValueAboveLabel = isValue(rowAbove[lastRow.indexOf(label)] ?? '');
  if (hasGaps || hasValueAboveLabel) {
    throw new Error(
      'its last line looks like a row of totals. Set skipFooter => 1 to leave it out, or 0 if it is data.',
    );
  }
}

function refuseRepeated(names: readonly string[], { rescuedDataColumn }: CsvSource, line: number): void {
  const columns = names.map((name) => ({ name }));
  if (rescuedDataColumn !== undefined) columns.push({ name: rescuedDataColumn });
  const repeated = findRepeated(columns)?.name;
  if (repeated === undefined) return;
  if (repeated === rescuedDataColumn) {
    throw new Error(`it has a column "${repeated}". Set rescuedDataColumn to another name.`);
  }
  throw new Error(
    `its header names "${repeated}" twice. Rename one, or set skipRows if line ${line} is not the header.`,
  );
}
