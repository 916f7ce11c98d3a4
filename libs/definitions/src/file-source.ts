import path from 'node:path';
import { type Place, TidegateError } from '@tidegate/core';
import { type Column, type FilesSource, parseSchema, parseWithPattern } from '@tidegate/sql';
import iconv from 'iconv-lite';
import { OptionReader } from './option.reader.js';

export type FileFormat = 'csv' | 'json' | 'parquet';

/** A call of `read_files`, checked. What is undefined is judged for each file. */
export interface FileSource {
  path: string;
  /** Whether the path was written with a `/` at its end, which `path` has lost. */
  namesFolder: boolean;
  format: FileFormat;
  pathGlobFilter: string | undefined;
  schema: Column[] | undefined;
  schemaHints: Column[];
  inferColumnTypes: boolean;
  /** What becomes of a column that the table doesn't have. */
  evolution: 'addNewColumns' | 'rescue' | 'failOnNewColumns' | 'none';
  /** What a stream does about a file that has changed since it was loaded. */
  onChange: 'fail' | 'replace' | 'append';
  /** Parquet has one only if it is asked for: its values have their types already. */
  rescuedDataColumn: string | undefined;
  dateFormat: string | undefined;
  timestampFormat: string | undefined;
  decimalSeparator: '.' | ',' | undefined;
  encoding: string | undefined;
  /** Undefined means that a header is assumed. */
  header: boolean | undefined;
  separator: string | undefined;
  quote: string;
  escape: string | undefined;
  comment: string | undefined;
  trim: { start: boolean | undefined; end: boolean };
  nullValue: string | undefined;
  skipRows: number | undefined;
  skipFooter: number | undefined;
  at: Place;
}

/** These say how Lakeflow is to find and pace its files, or what Tidegate does anyway. `ignoredOptions` warns of them. */
const HINTS =
  'maxFilesPerTrigger maxBytesPerTrigger schemaLocation useNotifications mergeSchema inferSchema multiLine'.split(' ');
const COMMON = [
  ...'format schema schemaHints inferColumnTypes schemaEvolutionMode rescuedDataColumn pathGlobFilter'.split(' '),
  ...'on_change allowOverwrites includeExistingFiles mode'.split(' '),
  ...HINTS,
];
const TEXT = [...COMMON, 'dateFormat', 'timestampFormat', 'encoding', 'charset'];
const CSV =
  'header sep delimiter quote escape comment nullValue skipRows skipFooter decimalSeparator ignoreLeadingWhiteSpace ignoreTrailingWhiteSpace';
const OPTIONS: Readonly<Record<FileFormat, string[]>> = {
  csv: [...TEXT, ...CSV.split(' ')],
  json: TEXT,
  parquet: COMMON,
};

const FORMATS = { csv: 'csv', tsv: 'csv', json: 'json', parquet: 'parquet' } as const;
const EXTENSIONS = new Map<string, FileFormat>([...Object.entries(FORMATS), ['jsonl', 'json'], ['ndjson', 'json']]);

const sameAsNames = <Name extends string>(...names: Name[]) => Object.fromEntries(names.map((name) => [name, name]));

export function readFileSource({ path: location, options, at }: FilesSource): FileSource {
  requirePath(location, at);
  const reader = new OptionReader(options);
  const format =
    reader.choice('format', FORMATS) ??
    EXTENSIONS.get(path.extname(location.replace(/\.gz$/i, '')).slice(1).toLowerCase());
  if (!format) throw new TidegateError('invalid_option', "Add format => 'csv', 'json' or 'parquet'.", { at });
  reader.allowOnly(OPTIONS[format], format);
  reader.flag('multiLine');
  reader.choice('includeExistingFiles', { true: true });
  reader.choice('mode', { PERMISSIVE: true });

  const columns = (name: string) => reader.read(name, (value, place) => readColumns(name, value, place));
  const pattern = (name: string) => reader.read(name, (value, place) => parseWithPattern("''", value, place) && value);
  const separator = (name: string) =>
    reader.matching(name, /^[^\r\n\0]{1,4}$/, 'Give 1 to 4 characters.')?.replace(/^\\t$/, '\t');
  const encoding = (name: string) =>
    reader.read(
      name,
      (value) => (isEncoding(value) ? value.toLowerCase() : undefined),
      "Name one such as 'utf-8', 'windows-1252' or 'shift_jis'.",
    );
  const count = (name: string) =>
    reader.read(
      name,
      (value) => (/^\d{1,4}$/.test(value) ? Number(value) : undefined),
      'Give a whole number under 10000.',
    );

  const schema = columns('schema');
  const evolution = reader.choice(
    'schemaEvolutionMode',
    sameAsNames('addNewColumns', 'rescue', 'failOnNewColumns', 'none'),
  );
  const rescues = format !== 'parquet' || evolution === 'rescue';
  const rescued =
    reader.matching('rescuedDataColumn', /^.+$/, "Give a column's name.") ?? (rescues ? '_rescued_data' : undefined);
  const isTsv = reader.read('format', (value) => value.toLowerCase() === 'tsv');
  return {
    path: location
      .replace(/^(s3:\/\/)?([^]*)/, (_, scheme = '', rest: string) => `${scheme}${path.posix.normalize(rest)}`)
      .replace(/(?<=.)\/$/, ''),
    namesFolder: location.endsWith('/'),
    format,
    pathGlobFilter: reader.matching('pathGlobFilter', /^.+$/, "Give a glob, such as '*.csv'."),
    schema: schema?.filter(({ name }) => name !== rescued),
    schemaHints: columns('schemaHints') ?? [],
    inferColumnTypes: reader.flag('inferColumnTypes') ?? true,
    evolution: evolution ?? (schema ? 'rescue' : 'addNewColumns'),
    onChange:
      reader.choice('on_change', sameAsNames('fail', 'replace', 'append')) ??
      (reader.flag('allowOverwrites') ? 'append' : 'fail'),
    rescuedDataColumn: rescued,
    dateFormat: pattern('dateFormat'),
    timestampFormat: pattern('timestampFormat'),
    decimalSeparator: reader.choice('decimalSeparator', sameAsNames('.', ',')),
    encoding: encoding('encoding') ?? encoding('charset'),
    header: reader.flag('header'),
    separator: separator('sep') ?? separator('delimiter') ?? (isTsv ? '\t' : undefined),
    quote: reader.matching('quote', /^[!-~]?$/, 'Give one character, or none.') ?? '"',
    escape: reader.matching('escape', /^[!-~]$/, 'Give one character.'),
    comment: reader.matching('comment', /^[!-~]$/, 'Give one character.'),
    trim: { start: reader.flag('ignoreLeadingWhiteSpace'), end: reader.flag('ignoreTrailingWhiteSpace') ?? false },
    nullValue: reader.read('nullValue', String),
    skipRows: count('skipRows'),
    skipFooter: count('skipFooter'),
    at,
  };
}

/** `dbfs:/mnt`, `file:/data` and the like. One letter before the colon is a drive of Windows. */
const OTHER_SCHEME = /^(?:[a-z][a-z\d+.-]+:[/\\]|dbfs:)|:\/\//i;

function requirePath(location: string, at: Place): void {
  const isOnS3 = location.startsWith('s3://');
  const hasOtherScheme = isOnS3 ? location.slice('s3://'.length).includes('://') : OTHER_SCHEME.test(location);
  if (location && !hasOtherScheme && !location.includes('\0')) return;
  const message =
    `"${location}" is not a path that can be read. Give a file, a folder or a glob: ` +
    'relative, as in landing/orders, absolute, as in /data/orders, or on S3, as in s3://bucket/orders.';
  throw new TidegateError('invalid_option', message, { at });
}

const isEncoding = (name: string): boolean => iconv.encodingExists(name) && !/^(?:hex|base64|binary)$/i.test(name);

/** Whether two calls could read the same file, as far as their text tells. */
export function mayOverlap(a: FileSource, b: FileSource): boolean {
  const [one, other] = [fixedStartOf(a), fixedStartOf(b)];
  return a.format === b.format && (one.startsWith(other) || other.startsWith(one));
}

/** What the name of each of a source's files starts with, or is with a slash added. */
export function fixedStartOf({ path: location }: FileSource): string {
  return location === '.' ? '' : `${location}/`.replace(/[*?[{].*/, '');
}

function readColumns(option: string, text: string, at: Place): Column[] {
  try {
    return parseSchema(text);
  } catch (error) {
    if (!(error instanceof TidegateError)) throw error;
    const message = `In ${option}, at character ${error.details.at?.column ?? 1}: ${error.reason}`;
    throw new TidegateError(error.code, message, { at });
  }
}
