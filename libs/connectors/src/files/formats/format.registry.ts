import path from 'node:path';
import { type Place, required, TidegateError } from '@tidegate/core';
import type { OptionReader } from '../../option.reader.js';
import type { CommonFileOptions } from '../common.options.js';
import { withoutCompression } from '../file.compression.js';
import { binaryDefinition } from './binary/binary.definition.js';
import { csvDefinition } from './csv/csv.definition.js';
import { type CsvOptions, readCsvOptions } from './csv/csv.options.js';
import { deltaDefinition, type DeltaOptions, readDeltaOptions } from './delta/delta.definition.js';
import { excelDefinition } from './excel/excel.definition.js';
import { type ExcelOptions, readExcelOptions } from './excel/excel.options.js';
import type { FormatDefinition } from './format.definition.js';
import { jsonDefinition } from './json/json.definition.js';
import { parquetDefinition } from './parquet/parquet.definition.js';
import { readTextOptions, textDefinition, type TextOptions } from './text/text.definition.js';

/** Every file format. Its key is part of a stream's stored key, so it must never change. */
const FORMATS = {
  csv: csvDefinition,
  json: jsonDefinition,
  parquet: parquetDefinition,
  delta: deltaDefinition,
  excel: excelDefinition,
  text: textDefinition,
  binaryFile: binaryDefinition,
};

export type FileFormat = keyof typeof FORMATS;

/** How a file of any format is written. */
export type Layout = Awaited<ReturnType<(typeof FORMATS)[FileFormat]['inspect']>>['layout'];

/** The options that only some formats take. A source of another format has their defaults. */
export type FormatOptions = CsvOptions & DeltaOptions & ExcelOptions & TextOptions;

export function readFormatOptions(reader: OptionReader): FormatOptions {
  return {
    ...readCsvOptions(reader),
    ...readDeltaOptions(reader),
    ...readExcelOptions(reader),
    ...readTextOptions(reader),
  };
}

export function formatOf({
  format,
}: {
  format: FileFormat;
}): FormatDefinition<Layout, CommonFileOptions & FormatOptions> {
  return FORMATS[format];
}

const FORMAT_KEYS = Object.keys(FORMATS) as FileFormat[];

/** The format that a path's ending stands for, if any. */
export function formatNamedBy(location: string): FileFormat | undefined {
  const extension = path.extname(withoutCompression(location)).slice(1).toLowerCase();
  return FORMAT_KEYS.find((format) => FORMATS[format].extensions.includes(extension));
}

/** The format that a call names or, failing that, the one that its path ends in. */
export function readFormat(reader: OptionReader, location: string, at: Place): FileFormat {
  const byName = Object.fromEntries(
    FORMAT_KEYS.flatMap((format) => FORMATS[format].names.map((name) => [name, format])),
  );
  const found = reader.choice('format', byName) ?? formatNamedBy(location);
  if (found) return found;

  const choices = FORMAT_KEYS.map((format) => `'${format}'`);
  const message = `Add format => ${choices.slice(0, -1).join(', ')} or ${required(choices.at(-1), 'a format')}.`;
  throw new TidegateError('invalid_option', message, { at });
}
