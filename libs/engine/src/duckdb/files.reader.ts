import path from 'node:path';
import { unescape } from 'node:querystring';
import { TidegateError } from '@tidegate/core';
import type { FileFormat } from '@tidegate/definitions';
import type { SourceFile } from '@tidegate/sources';
import { type Column, findColumn, quoteText, raise, typeName } from '@tidegate/sql';
import { type FilesData, shapeOf } from '../engine.js';
import { csvFormat } from './csv.format.js';
import type { Session } from './duckdb.session.js';
import type { Format } from './format.js';
import { jsonFormat, unmarkNumbers } from './json.format.js';
import { parquetFormat } from './parquet.format.js';
import { emptySql } from './table.files.js';
import { readText } from './text.values.js';

const FORMATS: Readonly<Record<FileFormat, Format>> = { csv: csvFormat, json: jsonFormat, parquet: parquetFormat };

/** A declared schema is final. Otherwise known columns keep their types, and new ones come after them. */
export async function discoverColumns(session: Session, data: FilesData): Promise<Column[]> {
  const { source, files, columns: known } = data;
  if (source.schema) return source.schema;
  const withHints = (columns: Column[]) =>
    columns.map(({ name, type }) => ({ name, type: findColumn(source.schemaHints, name)?.type ?? type }));
  const found = files.length > 0 ? await FORMATS[source.format].newColumns(session, data) : [];
  const columns = withHints([...known, ...found]);
  if (source.rescuedDataColumn && findColumn(columns, source.rescuedDataColumn)) {
    const message = `The files have a column "${source.rescuedDataColumn}". Set rescuedDataColumn to another name.`;
    throw new TidegateError('unreadable_file', message, { at: source.at });
  }
  return [...columns, ...source.schemaHints.filter(({ name }) => !findColumn(columns, name))];
}

/** What a `name=value` folder, below the path that was asked for, says of a column that the file leaves NULL. */
function folderValue(file: SourceFile, { name }: Column, { source }: FilesData): string | undefined {
  const prefix = `${name.toLowerCase()}=`;
  const folders = file.path
    .split('/')
    .slice(0, -1)
    .filter((folder) => !source.path.split('/').includes(folder));
  const value = folders.findLast((folder) => folder.toLowerCase().startsWith(prefix))?.slice(prefix.length);
  return value === undefined || value === '__HIVE_DEFAULT_PARTITION__' ? undefined : unescape(value);
}

/** The files' rows: their columns, the rescued data where the format has any, and `_metadata`. */
export async function filesSql(session: Session, data: FilesData): Promise<string> {
  const groups = await FORMATS[data.source.format].read(session, data);
  const selects = groups.map(({ files, values, misfits, from }) => {
    const ofFile = (value: (file: SourceFile) => string) => {
      const all = files.map(value).join(', ');
      return files.length > 1 ? `[${all}][CAST(file_index AS BIGINT) + 1]` : all;
    };
    const filePath = ofFile((file) => quoteText(file.path));
    const entries = misfits && `list_append(${misfits.entries}, {k: '_file_path', v: to_json(${filePath})})`;
    const rescued =
      misfits &&
      `CASE WHEN ${misfits.any} THEN ${unmarkNumbers(`CAST(to_json(map_from_entries(${entries ?? ''})) AS VARCHAR)`)} END`;
    const filled = data.columns.map((column, index) => {
      const value = values[index] ?? '';
      if (files.every((file) => folderValue(file, column, data) === undefined)) return value;
      const text = ofFile((file) => quoteText(folderValue(file, column, data) ?? ''));
      const read = readText(`nullif(${text}, '')`, column.type, data.source, true);
      const misfit = raise(
        'unreadable_file',
        `A folder gives {} for "${column.name}", which is no ${typeName(column.type)}.`,
        text,
      );
      return `coalesce(${value}, ${read}, CASE WHEN ${text} <> '' THEN ${misfit} END)`;
    });
    const metadata = `{file_path: ${filePath}, file_name: ${ofFile((file) => quoteText(path.posix.basename(file.path)))},
      file_size: ${ofFile((file) => `CAST(${file.size} AS BIGINT)`)},
      file_modification_time: ${ofFile((file) => `epoch_ms(${Math.floor(file.modifiedMs)})`)}}`;
    return `SELECT ${[...filled, rescued, metadata].filter(Boolean).join(', ')} FROM ${from}`;
  });
  const { columns, hidden = [] } = shapeOf(data);
  return selects.join(' UNION ALL ') || emptySql([...columns, ...hidden]);
}
