import path from 'node:path';
import { type Place, suggest, TidegateError } from '@tidegate/core';
import { type Column, type FilesSource, findColumn, parseSchema, parseWithPattern } from '@tidegate/sql';

export type FileFormat = 'csv' | 'json' | 'parquet';
export type Encoding = 'utf-8' | 'utf-16' | 'latin-1';

/** A call of `read_files`, checked. */
export interface FileSource {
  path: string;
  format: FileFormat;
  pathGlobFilter: string | undefined;
  schema: Column[] | undefined;
  schemaHints: Column[];
  inferColumnTypes: boolean;
  /** Parquet has none: its values have their types already. */
  rescuedDataColumn: string | undefined;
  dateFormat: string | undefined;
  timestampFormat: string | undefined;
  /** Undefined means that a header is assumed. */
  header: boolean | undefined;
  separator: string | undefined;
  quote: string;
  escape: string;
  nullValue: string | undefined;
  skipRows: number;
  encoding: Encoding | undefined;
  at: Place;
}

const TEXT_OPTIONS = [
  'schemaHints',
  'inferColumnTypes',
  'rescuedDataColumn',
  'dateFormat',
  'timestampFormat',
  'multiLine',
];
const CSV_OPTIONS = ['header', 'sep', 'delimiter', 'quote', 'escape', 'nullValue', 'skipRows', 'encoding'];
const OPTIONS: Readonly<Record<FileFormat, string[]>> = {
  csv: ['format', 'schema', 'pathGlobFilter', ...TEXT_OPTIONS, ...CSV_OPTIONS],
  json: ['format', 'schema', 'pathGlobFilter', ...TEXT_OPTIONS],
  parquet: ['format', 'schema', 'pathGlobFilter'],
};

const FORMATS = new Map<string, FileFormat>([
  ['csv', 'csv'],
  ['json', 'json'],
  ['parquet', 'parquet'],
]);
const EXTENSIONS = new Map<string, FileFormat>([...FORMATS, ['tsv', 'csv'], ['jsonl', 'json'], ['ndjson', 'json']]);
const TRUTHS = new Map([
  ['true', true],
  ['false', false],
]);
const ENCODINGS = new Map<string, Encoding>([
  ['utf-8', 'utf-8'],
  ['utf8', 'utf-8'],
  ['utf-16', 'utf-16'],
  ['iso-8859-1', 'latin-1'],
  ['latin-1', 'latin-1'],
  ['latin1', 'latin-1'],
]);

export function readFileSource({ path: location, options, at }: FilesSource): FileSource {
  const option = <T>(name: string, read: (value: string, at: Place) => T | undefined, rule: string): T | undefined => {
    const given = findColumn(options, name);
    const value = given && read(given.value, given.at);
    if (!given || value !== undefined) return value;
    throw new TidegateError('invalid_option', `${name} is "${given.value}". ${rule}`, { at: given.at });
  };
  const text = (name: string) => findColumn(options, name)?.value;
  const choice = <T>(name: string, choices: Map<string, T>) =>
    option(name, (value) => choices.get(value.toLowerCase()), `Use one of: ${[...choices.keys()].join(', ')}.`);
  const matching = (name: string, pattern: RegExp, rule: string) =>
    option(name, (value) => pattern.exec(value)?.[0], rule);
  const columns = (name: string) => option(name, (value, place) => readColumns(name, value, place), '');
  const pattern = (name: string) => option(name, (value, place) => parseWithPattern("''", value, place) && value, '');

  if (!location || location.includes('://') || location.includes('\0')) {
    throw new TidegateError('invalid_option', `"${location}" is not a path. Give a file, a folder or a glob.`, { at });
  }
  const format =
    choice('format', FORMATS) ?? EXTENSIONS.get(path.extname(location.replace(/\.gz$/, '')).slice(1).toLowerCase());
  if (!format) throw new TidegateError('invalid_option', "Add format => 'csv', 'json' or 'parquet'.", { at });
  for (const given of options) {
    const known = OPTIONS[format];
    if (findColumn(options, given.name) !== given) {
      throw new TidegateError('invalid_option', `${given.name} is given twice. Remove one.`, { at: given.at });
    }
    if (known.some((name) => name.toLowerCase() === given.name.toLowerCase())) continue;
    const message = `The option ${given.name} is not supported for ${format}. ${suggest(given.name, known)}`;
    throw new TidegateError('unsupported_sql', message, { at: given.at });
  }
  // Values that span lines are always read, so this only has to be well formed.
  choice('multiLine', TRUTHS);

  const separator = (name: string) => matching(name, /^[^\r\n\0]{1,4}$/, 'Give 1 to 4 characters.');
  const quote = matching('quote', /^[!-~]?$/, 'Give one character, or none.') ?? '"';
  const rescued = matching('rescuedDataColumn', /^.+$/, "Give a column's name.") ?? '_rescued_data';
  return {
    path: path.posix.normalize(location).replace(/(?<=.)\/$/, ''),
    format,
    pathGlobFilter: matching('pathGlobFilter', /^.+$/, "Give a glob, such as '*.csv'."),
    schema: columns('schema')?.filter(({ name }) => name !== rescued),
    schemaHints: columns('schemaHints') ?? [],
    inferColumnTypes: choice('inferColumnTypes', TRUTHS) ?? true,
    rescuedDataColumn: format === 'parquet' ? undefined : rescued,
    dateFormat: pattern('dateFormat'),
    timestampFormat: pattern('timestampFormat'),
    header: choice('header', TRUTHS),
    separator: separator('sep') ?? separator('delimiter'),
    quote,
    escape: matching('escape', /^[!-~]$/, 'Give one character.') ?? quote,
    nullValue: text('nullValue'),
    skipRows: Number(matching('skipRows', /^\d{1,4}$/, 'Give a whole number under 10000.') ?? 0),
    encoding: choice('encoding', ENCODINGS),
    at,
  };
}

/** Whether two calls could read the same file, as far as their text tells. */
export function mayOverlap(a: FileSource, b: FileSource): boolean {
  const start = ({ path: location }: FileSource) => (location === '.' ? '' : `${location}/`.replace(/[*?[{].*/, ''));
  return a.format === b.format && (start(a).startsWith(start(b)) || start(b).startsWith(start(a)));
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
