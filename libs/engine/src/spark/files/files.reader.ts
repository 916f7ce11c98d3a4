import path from 'node:path';
import {
  discoverColumns,
  type Discovery,
  type FilesData,
  type FileSource,
  folderTexts,
  type SourceFile,
  withoutPatterns,
} from '@tidegate/connectors';
import { required, TidegateError } from '@tidegate/core';
import { type Column, positionalNames, sparkCast, sparkText, STRING, TRACE, typeName } from '@tidegate/sql';
import { type BatchResult, shapeOf } from '../../engine.js';
import { FORMAT_READERS } from '../../format.readers.js';
import { boundRescued } from '../../judging/sample.js';
import type { TraceMode } from '../../trace.columns.js';
import { SAME_PATHS } from '../spark.errors.js';
import type { SparkSession } from '../spark.session.js';
import { noRows, traceOnSpark } from '../spark.tables.js';
import { beyondSpark, type Fault, type Scan } from './format.js';
import { readOnSpark } from './text.values.js';

const readerOf = ({ format }: FileSource) => required(FORMAT_READERS[format].spark, `Spark's reader of ${format}`);

/** Refuses a file that Spark can't read as it was delivered. Spark reads the file itself, and never the worker's copy. */
function requireAsDelivered(file: SourceFile): void {
  if (file.isRewritten)
    throw beyondSpark(file, 'is not plain UTF-8, or needs tidying, as of spaces after its separators');
  if (file.compression && file.compression !== 'gzip')
    throw beyondSpark(file, `is compressed with ${file.compression}`);
  if (file.compression && !file.listed.realPath.endsWith('.gz'))
    throw beyondSpark(file, 'is gzipped, and its name does not end in .gz');
  if (/:[^/]*$/.test(file.listed.realPath)) throw beyondSpark(file, 'has a colon in its name');
}

export function discoverOnSpark(session: SparkSession, data: FilesData): Promise<Discovery> {
  data.files.forEach(requireAsDelivered);
  return discoverColumns(readerOf(data.source).survey(session), data);
}

/** The files' rows, with the columns that DuckDB's `filesSql` gives. It reads the files once beforehand, to refuse odd ones and to add to `rescued`. */
export async function fileRows(
  session: SparkSession,
  data: FilesData,
  { mode, isOrdered }: { mode: TraceMode | undefined; isOrdered: boolean },
  rescued: BatchResult['rescued'],
): Promise<string> {
  const { source } = data;
  const { columns, hidden = [] } = shapeOf(data);
  const all = [...columns, ...hidden];
  if (mode) all.push(TRACE);
  const selects: string[] = [];
  for (const scan of await readerOf(source).scans(session, data)) {
    const from = `${scan.from} JOIN ${factsOf(scan.files, data)} USING (location)`;
    await checkFiles(session, scan, from, rescued, data);
    const items = columnValues(scan, data);
    if (source.rescuedDataColumn) items.push(rescuedJson(scan));
    items.push('metadata');
    if (mode) items.push(traceOnSpark({ origin: 'origin' }));
    items.push('ordinal', '_tidegate_part', '_tidegate_line');
    selects.push(`SELECT /*+ BROADCAST(facts) */ ${items.join(', ')} FROM ${from} WHERE ${scan.isRow}`);
  }
  if (selects.length === 0) return noRows(all);
  const names = positionalNames(all.length);
  const order = isOrdered ? 'ORDER BY ordinal, part, line' : '';
  return `SELECT ${names} FROM (${selects.join(' UNION ALL ')}) AS f(${names}, ordinal, part, line) ${order}`;
}

/** SQL for each column's value. A folder's value wins over the file's own. */
function columnValues(scan: Scan, { columns, source }: FilesData): string[] {
  const inFolders = folderTexts(scan.files, columns, source);
  return columns.map((column, index) => {
    const own = required(scan.values[index], 'a value for each column');
    if (!inFolders.has(index)) return own;
    return `if(folders[${index}] = '', NULL, coalesce(${folderRead(column, index, source)}, ${own}))`;
  });
}

/** For each column that folders give, the fault of a folder whose value doesn't fit the column's type. */
function folderFaults(scan: Scan, { columns, source }: FilesData): Fault[] {
  const inFolders = folderTexts(scan.files, columns, source);
  return columns.flatMap((column, index) => {
    if (!inFolders.has(index)) return [];
    return {
      when: `folders[${index}] <> '' AND ${folderRead(column, index, source)} IS NULL`,
      reason: `is in a folder whose value for "${column.name}" is no ${typeName(column.type)}`,
    };
  });
}

/** SQL that reads a folder's text as its column's type. */
function folderRead({ type }: Column, index: number, source: FileSource): string {
  const readings = [withoutPatterns(source), source].map((options) =>
    readOnSpark(`folders[${index}]`, type, options, true),
  );
  return `coalesce(${[...new Set(readings)].join(', ')})`;
}

/** A FROM item with a row for each file: its location, its place among all the files, its metadata, origin and folder values. */
function factsOf(files: readonly SourceFile[], { files: all, columns, source }: FilesData): string {
  const ordinals = new Map(all.map((file, index) => [file, index]));
  const inFolders = folderTexts(files, columns, source);
  const rows = files.map((file, position) => {
    const { realPath, size, modifiedMs } = file.listed;
    const folders = columns
      .map((_, index) => inFolders.get(index)?.[position])
      .map((text) => (text === undefined ? sparkCast('NULL', STRING) : sparkText(text ?? '')));
    const metadata = `named_struct('file_path', ${sparkText(file.path)}, 'file_name', ${sparkText(path.posix.basename(file.path))},
      'file_size', ${size}L, 'file_modification_time', timestamp_millis(${Math.floor(modifiedMs)}L))`;
    return `(${sparkText(realPath)}, ${ordinals.get(file) ?? 0}, ${metadata}, CAST(${file.origin ?? 'NULL'} AS bigint), array(${folders.join(', ')}))`;
  });
  return `(VALUES ${rows.join(', ')}) AS facts(location, ordinal, metadata, origin, folders)`;
}

function rescuedJson({ rescuedValues }: Scan): string {
  if (rescuedValues.length === 0) return sparkCast('NULL', STRING);
  const entries = rescuedValues.map(({ name, when, text }) => `${sparkText(name)}, if(${when}, ${text}, NULL)`);
  return `if(${rescuedValues.map(({ when }) => when).join(' OR ')},
    to_json(named_struct(${entries.join(', ')}, '_file_path', metadata.file_path), map('ignoreNullFields', 'true')), NULL)`;
}

/** Reads a scan's files, throws at the first that has a fault, and adds their rescued rows to `rescued`. */
async function checkFiles(
  session: SparkSession,
  scan: Scan,
  from: string,
  rescued: BatchResult['rescued'],
  data: FilesData,
): Promise<void> {
  const { source, files } = data;
  const faults = [...scan.faults, ...folderFaults(scan, data)];
  const kept = source.rescuedDataColumn ? `if(${scan.isRow}, ${rescuedJson(scan)}, NULL)` : 'NULL';
  const cases = faults.map(({ when }, index) => `WHEN ${when} THEN ${index}`);
  // The first WHEN keeps the SQL valid for a scan with no faults.
  const firstFault = `CASE WHEN false THEN 0 ${cases.join(' ')} END`;
  const rows = await session.rows(
    ['ordinal', 'min(fault)', 'bool_or(has_header)', 'count(kept)', 'min(kept)'],
    `FROM (SELECT ordinal, ${firstFault} AS fault, ${scan.isHeader ?? 'true'} AS has_header, ${kept} AS kept FROM ${from}) GROUP BY ordinal ORDER BY ordinal`,
  );
  const unseen = new Set(scan.files);
  for (const [ordinal, index, hasHeader, count, example] of rows) {
    const file = required(files[Number(ordinal)], 'a file');
    const fault = typeof index === 'number' ? faults[index] : undefined;
    if (fault) throw beyondSpark(file, fault.reason);
    if (!hasHeader)
      throw beyondSpark(file, 'has a name in its header that is blank, or has a tab or an odd space around it');
    unseen.delete(file);
    rescued.rows += Number(count);
    rescued.example ??= typeof example === 'string' ? boundRescued(example) : null;
  }
  for (const file of unseen) {
    const isEmpty = await scan.isEmpty?.(file);
    if (!isEmpty) throw new TidegateError('spark_failed', `Spark finds nothing in ${file.path}. ${SAME_PATHS}`);
  }
}
