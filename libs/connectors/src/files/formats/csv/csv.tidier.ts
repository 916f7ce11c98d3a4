import { createReadStream, createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { MAX_ROW_BYTES } from '@tidegate/core';
import { CsvError, type Options, parse } from 'csv-parse';
import { parse as parseAll } from 'csv-parse/sync';
import type { CopyOptions } from '../../../scratch.js';
import type { CsvFindings, CsvLayout } from './csv.layout.js';
import type { CsvSource } from './csv.options.js';
import { countLineEnds, parserOptions } from './csv.sample.js';

/** A value in a row. Null stands for an empty field without quotes. */
type Field = string | null;

const DOS_END = '\x1a';
const CHUNK_LENGTH = 1 << 16;
/** The end of the message for a line beyond the limit. */
export const LINE_TOO_LONG = `is longer than ${MAX_ROW_BYTES >> 20} MB. Check for a quote that is not closed.`;

class StrayQuote extends Error {}

/**
 * Writes a file again as the engine reads it quickest: one kind of line end, every line of the same shape, no header.
 * Only files that need it pay for this.
 */
export async function tidyCsv(
  file: string,
  findings: CsvFindings,
  source: CsvSource,
  options: CopyOptions,
): Promise<{ path: string; layout: CsvLayout }> {
  const path = await options.scratch.newPath();
  const copy = (escape: string) => writeCopy(file, path, findings, { ...source, escape }, options.signal);
  try {
    await copy(findings.layout.escape);
  } catch (error) {
    if (!(error instanceof StrayQuote) || source.escape !== undefined) throw error;
    // Spark writes a quote inside a value as \". If that reading fails too, the first error is the one to report.
    await copy('\\').catch(() => Promise.reject(error));
  }
  return { path, layout: { ...findings.layout, quote: '"', escape: '"', skip: 0, isTidied: true } };
}

async function writeCopy(from: string, to: string, findings: CsvFindings, source: CsvSource, signal: AbortSignal) {
  const { separator, names, hasHeader, skip } = findings.layout;
  const dialect: Options = { ...parserOptions(separator, source), ltrim: findings.isSpaced && separator.trim() !== '' };
  const parser = parse({ ...dialect, raw: true, relax_quotes: true, max_record_size: MAX_ROW_BYTES });
  let line = skip + 1;
  const strayQuote = () =>
    new StrayQuote(
      `line ${line} has a quote that is not closed, or text after one. Mend the line, or set quote or escape.`,
    );

  /** The parser is lenient, so that a value such as 5" pipe can be read. It would also join two rows at a stray quote, which this refuses. */
  function fieldsOf(record: string[], raw: string): Field[] {
    const { quote } = source;
    const isPlain = !quote || !(raw.includes(quote + quote) || record.some((field) => field.startsWith(quote)));
    if (isPlain) return record.map((field) => field || null);
    const cast = (field: string, { quoting }: { quoting: boolean }) => (field || quoting ? field : null);
    const read = (relax_quotes: boolean) =>
      (parseAll(raw, { ...dialect, cast, relax_quotes }) as Field[][]).at(-1) ?? [];
    try {
      return read(false);
    } catch (error) {
      if (error instanceof CsvError && error.code === 'INVALID_OPENING_QUOTE') return read(true);
      throw strayQuote();
    }
  }

  async function* lines(records: AsyncIterable<{ record: string[]; raw: string }>) {
    // The last rows are held back, since they may be the footer.
    const held: { fields: Field[]; isCut: boolean; line: number }[] = [];
    let text = '';
    let awaitsHeader = hasHeader;
    for await (const { record, raw } of records) {
      const fields = fieldsOf(record, raw).map((field) => (source.trim.end && field ? field.trimEnd() : field));
      const isBlank =
        fields.every((field) => field === null) || (names.length > 1 && ['', DOS_END].includes(raw.trim()));
      if (!isBlank) {
        const isCut = fields.length < names.length && !/[\r\n]$/.test(raw);
        if (!awaitsHeader) held.push({ fields, isCut, line });
        awaitsHeader = false;
      }
      line += countLineEnds(raw);
      const row = held.length > (source.skipFooter ?? 0) ? held.shift() : undefined;
      if (row?.isCut)
        throw new Error(
          `it ends in the middle of line ${row.line}, after ${row.fields.length} of ${names.length} fields. Deliver it again, whole.`,
        );
      if (row) text += evenLine(row.fields, names, separator);
      if (text.length < CHUNK_LENGTH) continue;
      yield text;
      text = '';
    }
    yield text;
  }

  const bytes = createReadStream(from, { start: findings.start });
  await pipeline(bytes, parser, lines, createWriteStream(to), { signal }).catch((error: unknown) => {
    if (!(error instanceof CsvError)) throw error;
    // The rows that the parser had ready are lost with its error, so only the error knows the line.
    line = skip + Number(error.records) + Number(error.comment_lines) + 1;
    throw error.code === 'CSV_MAX_RECORD_SIZE' ? new Error(`line ${line} ${LINE_TOO_LONG}`) : strayQuote();
  });
}

/** A row as a line with one field for each name, and one more with what is to be rescued, as JSON. */
function evenLine(fields: readonly Field[], names: readonly string[], separator: string): string {
  const rescued: [string, string | number][] = [];
  for (let index = names.length; index < fields.length; index++) {
    const surplus = fields[index];
    if (surplus?.trim()) rescued.push([`_c${index}`, surplus]);
  }
  if (fields.length < names.length) rescued.push(['_missing_fields', names.length - fields.length]);

  const values = names.map((_, index) => fields[index] ?? null);
  values.push(rescued.length > 0 ? JSON.stringify(Object.fromEntries(rescued)) : null);
  return `${values.map(quotedField).join(separator)}\n`;
}

/** A value as a field of a CSV line. An empty field without quotes is NULL. */
export function quotedField(field: Field): string {
  return field === null ? '' : `"${field.replaceAll('"', '""')}"`;
}
