import path from 'node:path';
import { type Place, TidegateError } from '@tidegate/core';
import {
  type Column,
  type FilesSource,
  findColumn,
  isStorable,
  parseSchema,
  parseWithPattern,
  properSpellingOf,
  typeName,
  zoneNamed,
} from '@tidegate/sql';
import iconv from 'iconv-lite';
import { OptionReader } from '../option.reader.js';
import { type CommonFileOptions, WIDENING_MODE } from './common.options.js';
import {
  type FileFormat,
  formatOf,
  type FormatOptions,
  readFormat,
  readFormatOptions,
} from './formats/format.registry.js';

/** The checked options of a call of `read_files`. */
export interface FileSource extends CommonFileOptions, FormatOptions {
  format: FileFormat;
}

const COMMON_OPTIONS = [
  'format',
  'includeExistingFiles',
  'mode',
  'maxFilesPerTrigger',
  'maxBytesPerTrigger',
  // These say how Lakeflow is to find its files, or what Tidegate does anyway. `ignoredFileOptions` warns of them.
  'schemaLocation',
  'useNotifications',
  'useIncrementalListing',
  'mergeSchema',
  'inferSchema',
  'multiLine',
];
const COLUMN_OPTIONS = ['schema', 'schemaHints', 'inferColumnTypes', 'schemaEvolutionMode', 'rescuedDataColumn'];
const FOLDER_OPTIONS = ['pathGlobFilter', 'on_change', 'allowOverwrites'];
const TEXT_OPTIONS = ['dateFormat', 'timestampFormat', 'timeZone'];
const ENCODING_OPTIONS = ['encoding', 'charset'];

/** `dbfs:/mnt`, `file:/data` and the like. One letter before the colon is a drive of Windows. */
const OTHER_SCHEME = /^(?:[a-z][a-z\d+.-]+:[/\\]|dbfs:)|:\/\//i;
const S3_SCHEME = 's3://';

const BYTE_UNITS = ['', 'k', 'm', 'g', 't'];

/** Checks a call of `read_files`, and throws at the first option that is wrong. */
export function readFileSource({ path: location, options, at }: FilesSource): FileSource {
  requirePath(location, at);
  const format = readFormat(new OptionReader(options), location, at);
  const definition = formatOf({ format });
  const { isText, ownColumns } = definition;
  // `cloud_files` implies options on columns, for which some formats have no use.
  const reader = new OptionReader(ownColumns ? options.filter(({ isImplied }) => !isImplied) : options);
  reader.allowOnly(optionsOf(definition), format);
  // These are only checked. Their one allowed meaning is what Tidegate always does.
  reader.flag('multiLine');
  reader.oneOf('includeExistingFiles', ['true']);
  reader.oneOf('mode', ['PERMISSIVE']);

  const schema = readColumns(reader, 'schema');
  const mode = reader.oneOf('schemaEvolutionMode', [
    'addNewColumns',
    WIDENING_MODE,
    'rescue',
    'failOnNewColumns',
    'none',
  ]);
  const evolution = mode === WIDENING_MODE ? 'addNewColumns' : mode;
  const usualRescuedColumn = isText || evolution === 'rescue' ? '_rescued_data' : undefined;
  const rescuedDataColumn = reader.matching('rescuedDataColumn', /^.+$/, "Give a column's name.") ?? usualRescuedColumn;
  return {
    path: normalizePath(location),
    namesFolder: location.endsWith('/'),
    format,
    pathGlobFilter: reader.matching('pathGlobFilter', /^.+$/, "Give a glob, such as '*.csv'."),
    schema: ownColumns?.always ?? schema?.filter(({ name }) => name !== rescuedDataColumn),
    schemaHints: readColumns(reader, 'schemaHints') ?? [],
    inferColumnTypes: reader.flag('inferColumnTypes') ?? true,
    evolution: evolution ?? (schema ? 'rescue' : 'addNewColumns'),
    widensText: isText && mode === WIDENING_MODE,
    onChange: readOnChange(reader),
    rescuedDataColumn,
    dateFormat: readPattern(reader, 'dateFormat'),
    timestampFormat: readPattern(reader, 'timestampFormat'),
    timeZone: readTimeZone(reader),
    decimalSeparator: reader.oneOf('decimalSeparator', ['.', ',']),
    encoding: readEncoding(reader, 'encoding') ?? readEncoding(reader, 'charset'),
    // Any value of these two is accepted, since an earlier release did. One that can't be read gets a warning.
    maxFiles: parseFileCount(findColumn(options, 'maxFilesPerTrigger')?.value ?? ''),
    maxBytes: parseByteCount(findColumn(options, 'maxBytesPerTrigger')?.value ?? ''),
    ...readFormatOptions(reader),
    at,
  };
}

function optionsOf({ ownOptions, ownColumns, isTable, isText, hasEncoding }: ReturnType<typeof formatOf>): string[] {
  const names = [...COMMON_OPTIONS, ...ownOptions];
  if (!ownColumns) names.push(...COLUMN_OPTIONS);
  if (!isTable) names.push(...FOLDER_OPTIONS);
  if (isText) names.push(...TEXT_OPTIONS);
  if (hasEncoding) names.push(...ENCODING_OPTIONS);
  return names;
}

function requirePath(location: string, at: Place): void {
  const isOnS3 = location.startsWith(S3_SCHEME);
  const hasOtherScheme = isOnS3 ? location.slice(S3_SCHEME.length).includes('://') : OTHER_SCHEME.test(location);
  if (location && !hasOtherScheme && !location.includes('\0')) return;
  const message =
    `"${location}" is not a path that can be read. Give a file, a folder or a glob: ` +
    'relative, as in landing/orders, absolute, as in /data/orders, or on S3, as in s3://bucket/orders.';
  throw new TidegateError('invalid_option', message, { at });
}

/** Resolves `.` and `..`, and drops a slash at the end. The result is part of a stream's stored key. */
function normalizePath(location: string): string {
  const scheme = location.startsWith(S3_SCHEME) ? S3_SCHEME : '';
  const normalized = scheme + path.posix.normalize(location.slice(scheme.length));
  return normalized.replace(/(?<=.)\/$/, '');
}

function readOnChange(reader: OptionReader): FileSource['onChange'] {
  const given = reader.oneOf('on_change', ['fail', 'replace', 'append']);
  if (given) return given;
  return reader.flag('allowOverwrites') ? 'append' : 'fail';
}

function readPattern(reader: OptionReader, option: string): string | undefined {
  return reader.read(option, (pattern, at) => {
    // Translating the pattern throws if it is not valid.
    parseWithPattern("''", pattern, at);
    return pattern;
  });
}

function readTimeZone(reader: OptionReader): string | undefined {
  const rule = "Name one such as 'America/New_York', or give an offset such as '+05:30'.";
  return reader.read('timeZone', (name) => (zoneNamed(name) ? name : properSpellingOf(name)), rule);
}

function readEncoding(reader: OptionReader, option: string): string | undefined {
  const isEncoding = (name: string): boolean => iconv.encodingExists(name) && !/^(?:hex|base64|binary)$/i.test(name);
  const rule = "Name one such as 'utf-8', 'windows-1252' or 'shift_jis'.";
  return reader.read(option, (name) => (isEncoding(name) ? name.toLowerCase() : undefined), rule);
}

function readColumns(reader: OptionReader, option: string): Column[] | undefined {
  return reader.read(option, (text, at) => {
    try {
      const columns = parseSchema(text);
      const unreadable = columns.find(({ type }) => !isStorable(type));
      if (!unreadable) return columns;
      const message = `Reading ${typeName(unreadable.type)} from files is not supported. Read "${unreadable.name}" as STRING, and convert that.`;
      throw new TidegateError('unsupported_sql', message);
    } catch (error) {
      if (!(error instanceof TidegateError)) throw error;
      const message = `In ${option}, at character ${error.details.at?.column ?? 1}: ${error.reason}`;
      throw new TidegateError(error.code, message, { at });
    }
  });
}

/** Reads the value of `maxFilesPerTrigger`. Undefined for one that is no count. */
function parseFileCount(text: string): number | undefined {
  return /^\s*0*[1-9]\d*\s*$/.test(text) ? Number(text) : undefined;
}

/** Reads the value of `maxBytesPerTrigger`, such as `10g` or `512mb`. Undefined for one that is no size. */
function parseByteCount(text: string): number | undefined {
  const [, digits, unit = ''] = /^\s*0*([1-9]\d*)\s*([kmgt]?)b?\s*$/i.exec(text) ?? [];
  return digits === undefined ? undefined : Number(digits) * 1024 ** BYTE_UNITS.indexOf(unit.toLowerCase());
}
