import path from 'node:path';
import { TidegateError } from '@tidegate/core';
import type { FileFormat } from '@tidegate/definitions';
import type { SourceFile } from '@tidegate/sources';
import { type Column, findColumn, quoteText } from '@tidegate/sql';
import { type FilesData, shapeOf } from '../engine.js';
import { csvFormat } from './csv.format.js';
import type { Session } from './duckdb.session.js';
import type { Format } from './format.js';
import { jsonFormat } from './json.format.js';
import { parquetFormat } from './parquet.format.js';
import { emptySql } from './table.files.js';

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

/** The files' rows: their columns, the rescued data where the format has any, and `_metadata`. */
export async function filesSql(session: Session, data: FilesData): Promise<string> {
  const groups = await FORMATS[data.source.format].read(session, data);
  const selects = groups.map(({ files, values, misfits, from }) => {
    const ofFile = (value: (file: SourceFile) => string) => {
      const all = files.map(value).join(', ');
      return files.length > 1 ? `[${all}][CAST(file_index AS BIGINT) + 1]` : all;
    };
    const filePath = ofFile((file) => quoteText(file.path));
    const rescued =
      misfits &&
      `CASE WHEN ${misfits.any} THEN CAST(to_json(map_from_entries(
        list_append(${misfits.entries}, {k: '_file_path', v: to_json(${filePath})}))) AS VARCHAR) END`;
    const metadata = `{file_path: ${filePath}, file_name: ${ofFile((file) => quoteText(path.posix.basename(file.path)))},
      file_size: ${ofFile((file) => `CAST(${file.size} AS BIGINT)`)},
      file_modification_time: ${ofFile((file) => `epoch_ms(${Math.floor(file.modifiedMs)})`)}}`;
    return `SELECT ${[...values, rescued, metadata].filter(Boolean).join(', ')} FROM ${from}`;
  });
  const { columns, hidden = [] } = shapeOf(data);
  return selects.join(' UNION ALL ') || emptySql([...columns, ...hidden]);
}
