import { createReadStream } from 'node:fs';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { messageOf, required, TidegateError } from '@tidegate/core';
import type { Encoding, FileSource } from '@tidegate/definitions';
import { findRepeated } from '@tidegate/sql';
import { parse } from 'csv-parse/sync';
import type { ListedFile } from './file.lister.js';

export interface CsvLayout {
  format: 'csv';
  encoding: Encoding;
  separator: string;
  /** The lines before the header, or before the first row where there is no header. */
  skip: number;
  /** Empty for a file of blank lines. */
  names: string[];
}

/** How one file is written. Each is judged by itself, from its first bytes. */
export type Layout = CsvLayout | { format: 'json'; isArray: boolean } | { format: 'parquet' };

export interface SourceFile extends ListedFile {
  layout: Layout;
}

const HEAD_BYTES = 256 * 1024;
const SAMPLE_ROWS = 20;
const SEPARATORS = [',', ';', '\t', '|'];

export async function withLayouts(files: readonly ListedFile[], source: FileSource): Promise<SourceFile[]> {
  const result: SourceFile[] = [];
  for (const file of files) {
    try {
      result.push({ ...file, layout: await layoutOf(file, source) });
    } catch (cause) {
      throw new TidegateError('unreadable_file', `Can't read ${file.path}: ${messageOf(cause)}`, { cause });
    }
  }
  return result;
}

async function layoutOf(file: ListedFile, source: FileSource): Promise<Layout> {
  if (source.format === 'parquet') return { format: 'parquet' };
  const head = await readHead(file.realPath);
  const encoding = source.encoding ?? (head[0] === 0xff && head[1] === 0xfe ? 'utf-16' : 'utf-8');
  const text = decode(head, encoding, source);
  return source.format === 'json'
    ? { format: 'json', isArray: /^\s*\[/.test(text) }
    : csvLayout(text, encoding, source);
}

async function readHead(file: string): Promise<Buffer> {
  const raw = createReadStream(file);
  const stream: AsyncIterable<Buffer> = file.endsWith('.gz') ? pipeline(raw, createGunzip(), () => undefined) : raw;
  let head = Buffer.alloc(0);
  for await (const chunk of stream) {
    head = Buffer.concat([head, chunk]);
    if (head.length >= HEAD_BYTES) break;
  }
  return head;
}

function decode(head: Buffer, encoding: Encoding, { format }: FileSource): string {
  const fix = format === 'csv' ? "Save it as UTF-8, or set encoding => 'iso-8859-1' or 'utf-16'." : 'Save it as UTF-8.';
  const notText = () => new Error(`it is not ${format === 'csv' ? encoding.toUpperCase() : 'UTF-8'} text. ${fix}`);
  if (format === 'json' && encoding !== 'utf-8') throw notText();
  let text: string;
  try {
    text = new TextDecoder(encoding === 'latin-1' ? 'latin1' : encoding, { fatal: true }).decode(head, {
      stream: true,
    });
  } catch {
    throw notText();
  }
  if (text.slice(0, 100).includes('\0')) throw notText();
  return text;
}

function csvLayout(text: string, encoding: Encoding, source: FileSource): CsvLayout {
  const lines = text.split(/(?<=\n|\r(?!\n))/);
  const skip = lines.findIndex((line, index) => index >= source.skipRows && line.trim() !== '');
  if (skip < 0) return { format: 'csv', encoding, separator: ',', skip: 0, names: [] };

  const body = lines.slice(skip).join('');
  const readings = (source.separator ? [source.separator] : SEPARATORS).map((separator) => {
    const [first = [], ...rows] = sampleRows(body, separator, source);
    return { separator, first, rows, isEven: rows.every((row) => row.length === first.length) };
  });
  const splitting = readings.filter(({ first }) => first.length > 1).sort((a, b) => b.first.length - a.first.length);
  const { separator, first } =
    splitting.find(({ isEven }) => isEven) ?? splitting[0] ?? required(readings[0], 'a separator');

  // A title above the header would otherwise become the name of the only column.
  const hasOneName = first.filter((name) => name.trim()).length === 1;
  const isWiderBelow = readings.some(({ rows }) => rows.filter((row) => row.length > 1).length * 2 > rows.length);
  const hasHeader = source.header ?? true;
  if (source.header === undefined && !source.schema && first.some((name) => /^\s*-?\d+(?:\.\d+)?\s*$/.test(name))) {
    throw new Error(
      `line ${skip + 1} has numbers where names are expected. Set header => false, or true if they are names.`,
    );
  }
  if (hasHeader && hasOneName && isWiderBelow && first.length !== 2) {
    throw new Error(
      `line ${skip + 1} looks like a title, not a header. Set skipRows to pass over it, or sep if it is the header.`,
    );
  }
  const names = first.map((name, index) => (hasHeader ? name.trim() : source.schema?.[index]?.name) || `_c${index}`);
  const repeated = findRepeated([...names, source.rescuedDataColumn ?? ''].map((name) => ({ name })));
  if (repeated?.name === source.rescuedDataColumn)
    throw new Error(`it has a column "${repeated?.name}". Set rescuedDataColumn to another name.`);
  if (repeated)
    throw new Error(
      `its header names "${repeated.name}" twice. Rename one, or set skipRows if line ${skip + 1} is not the header.`,
    );
  return { format: 'csv', encoding, separator, skip, names };
}

function sampleRows(text: string, delimiter: string, { quote, escape }: FileSource): string[][] {
  return parse(text, {
    delimiter,
    quote: quote || false,
    escape: escape || null,
    record_delimiter: ['\r\n', '\n', '\r'],
    to: SAMPLE_ROWS,
    ltrim: delimiter.trim() !== '',
    relax_column_count: true,
    relax_quotes: true,
    skip_empty_lines: true,
    skip_records_with_error: true,
  });
}
