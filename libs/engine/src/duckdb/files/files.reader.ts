import path from 'node:path';
import {
  discoverColumns,
  type Discovery,
  type FilesData,
  type FileSource,
  folderTexts,
  piecesOf,
  type SourceFile,
  type Survey,
  textCanWiden,
  WIDER_TEXT_TYPES,
  withoutPatterns,
} from '@tidegate/connectors';
import { required, TidegateError } from '@tidegate/core';
import {
  type Column,
  type DataType,
  duckdbCast,
  positionalNames,
  quoteText,
  raise,
  STRING,
  TRACE,
  typeName,
} from '@tidegate/sql';
import { shapeOf } from '../../engine.js';
import { FORMAT_READERS } from '../../format.readers.js';
import { explainError } from '../duckdb.errors.js';
import type { DuckDbSession } from '../duckdb.session.js';
import { byFile, emptySql, traceStruct } from '../table.files.js';
import { type FileGroup, groupBySpelling, SPELLINGS } from './format.js';
import { unmarkNumbers } from './json.values.js';
import { ODD_SPELLING, profile, readSpelled } from './spelling.profiler.js';
import { readText } from './text.values.js';

const readerOf = ({ format }: FileSource) => FORMAT_READERS[format].duckdb;

/** Finds the columns of some files. If any has numbers or dates that aren't written plainly, it profiles them at once. */
export async function discoverOnDuckDb(session: DuckDbSession, data: FilesData): Promise<Discovery> {
  const format = readerOf(data.source);
  let isOdd = false as boolean;
  const survey: Survey = {
    async names(of) {
      const byPiece: Awaited<ReturnType<Survey['names']>>[] = [];
      for (const piece of piecesOf(of)) byPiece.push(await format.names(session, piece));
      return byPiece.flat();
    },
    async newColumns(of) {
      const found = await format.newColumns(session, of);
      isOdd = found.isOdd;
      return found.columns;
    },
    async neededTypes(of) {
      return new Map([...(await format.neededTypes(session, of)), ...(await widerTextTypes(session, of))]);
    },
  };
  const discovery = await discoverColumns(survey, data);
  if (isOdd) await profileFiles(session, { ...data, columns: discovery.columns });
  return discovery;
}

/** The inferred columns for which some text fits only a wider type, each with that type. It reads all the files. */
async function widerTextTypes(session: DuckDbSession, data: FilesData): Promise<Map<Column, DataType>> {
  const { source } = data;
  const needed = new Map<Column, DataType>();
  if (!source.widensText) return needed;
  for (const { key: spellings, files } of groupBySpelling(data.files)) {
    for (const scan of piecesOf({ ...data, files }).flatMap((piece) => readerOf(source).texts(piece))) {
      const file = required(scan.files[0], 'a file');
      const candidates = scan.fields
        .filter(({ column }) => textCanWiden(source, column))
        .map(({ column, text }) => {
          const wider = required(WIDER_TEXT_TYPES[column.type.kind], 'a wider type');
          const read = (type: DataType) => readSpelled(text, { ...column, type }, source, file, spellings);
          return {
            column,
            wider,
            isNeeded: `bool_or(CASE WHEN ${read(column.type)} IS NULL THEN ${read(wider)} IS NOT NULL END)`,
          };
        });
      if (candidates.length === 0) continue;
      const answers = await session.firstRow(
        `SELECT ${candidates.map(({ isNeeded }) => isNeeded).join(', ')} FROM ${scan.from}`,
      );
      for (const [index, { column, wider }] of candidates.entries())
        if (answers[index] === true) needed.set(column, wider);
    }
  }
  return needed;
}

async function profileFiles(session: DuckDbSession, data: FilesData): Promise<void> {
  for (const scan of piecesOf(data).flatMap((piece) => readerOf(data.source).texts(piece))) {
    for (const [file, spellings] of await profile(session, scan, data.source)) SPELLINGS.set(file, spellings);
  }
}

/**
 * Does `work` as if the files were clean. Where it then stops at one that is not, the files get a closer look or a tidy
 * copy, and the work starts again. Each remedy is tried once.
 */
export async function withRemedies<T>(
  session: DuckDbSession,
  inputs: readonly FilesData[],
  work: () => Promise<T>,
): Promise<T> {
  const all = inputs.flatMap(({ files }) => files);
  let isOdd = false;
  let isMended = false;
  for (;;) {
    try {
      if (isOdd) for (const data of inputs) await profileFiles(session, data);
      return await work();
    } catch (raw) {
      session.signal.throwIfAborted();
      const error = explainError(raw, all);
      const code = error instanceof TidegateError && error !== raw ? error.code : undefined;
      if (code === ODD_SPELLING && !isOdd) {
        isOdd = true;
        continue;
      }
      if (code !== 'unreadable_file' || isMended) throw error;
      isMended = await mendFiles(session, inputs);
      if (!isMended) throw error;
    }
  }
}

/** Tries to read each file by itself, and mends those that fail. Returns whether any file was mended. */
async function mendFiles(session: DuckDbSession, inputs: readonly FilesData[]): Promise<boolean> {
  let isAnyMended = false;
  for (const { source, files } of inputs) {
    for (const file of files) {
      const trial = readerOf(source).trial(file, source);
      const isReadable = !trial || (await session.read(trial).then(Boolean, () => false));
      if (!isReadable && (await file.mend())) isAnyMended = true;
    }
  }
  return isAnyMended;
}

/**
 * As in Spark, a folder's value wins over the file's own. `text` is empty for a folder that stands for NULL, and NULL
 * where there is no such folder. The file's value counts too where the folder's doesn't fit the type.
 */
function fromFolder(text: string, ownValue: string, { name, type }: Column, source: FileSource): string {
  const readings = new Set([withoutPatterns(source), source].map((options) => readText(text, type, options, true)));
  const message = `A folder gives {} for "${name}", which is no ${typeName(type)}. Rename it, or set the column's type in schemaHints.`;
  const refusal = `CASE WHEN ${text} IS NOT NULL THEN ${raise('unreadable_file', message, text)} END`;
  return `CASE WHEN ${text} = '' THEN NULL ELSE coalesce(${[...readings, ownValue, refusal].join(', ')}) END`;
}

/** The files' rows: their columns, the rescued data where there is such a column, `_metadata` and, if `isTraced`, their trace. */
export async function filesSql(session: DuckDbSession, data: FilesData, isTraced: boolean): Promise<string> {
  const pieces = piecesOf(data);
  if (pieces.length === 1) return pieceSql(session, data, isTraced);

  // The pieces go into one table, so that the batch's query and rules see all their rows together.
  async function* queries() {
    const columns = allColumnsOf(data, isTraced);
    yield `SELECT * FROM (${emptySql(columns)}) AS r(${positionalNames(columns.length)})`;
    for (const piece of pieces) yield await pieceSql(session, piece, isTraced);
  }
  return `SELECT * FROM ${await session.stage(queries())}`;
}

function allColumnsOf(data: FilesData, isTraced: boolean): Column[] {
  const { columns, hidden = [] } = shapeOf(data);
  return isTraced ? [...columns, ...hidden, TRACE] : [...columns, ...hidden];
}

async function pieceSql(session: DuckDbSession, data: FilesData, isTraced: boolean): Promise<string> {
  const groups = await readerOf(data.source).read(session, data);
  const selects = groups.map((group) => groupSql(group, data, isTraced));
  return selects.length > 0 ? selects.join(' UNION ALL ') : emptySql(allColumnsOf(data, isTraced));
}

function groupSql(group: FileGroup, data: FilesData, isTraced: boolean): string {
  const items = columnValues(group, data);
  if (data.source.rescuedDataColumn) items.push(rescuedJson(group));
  items.push(metadataOf(group.files));
  if (isTraced) {
    const origin = byFile(group.files.map((file) => `CAST(${file.origin ?? 'NULL'} AS BIGINT)`));
    items.push(traceStruct({ origin }));
  }
  return `SELECT ${items.join(', ')} FROM ${group.from}`;
}

function filePathOf(files: readonly SourceFile[]): string {
  return byFile(files.map((file) => quoteText(file.path)));
}

/** SQL for each column's value, which comes from the file or from the name of one of its folders. */
function columnValues({ files, values }: FileGroup, { columns, source }: FilesData): string[] {
  const inFolders = folderTexts(files, columns, source);
  return columns.map((column, index) => {
    const value = required(values[index], 'a value for each column');
    const texts = inFolders.get(index);
    if (!texts) return value;
    const literals = texts.map((text) => (text === undefined ? duckdbCast('NULL', STRING) : quoteText(text ?? '')));
    return fromFolder(byFile(literals), value, column, source);
  });
}

/** SQL for the column of rescued data: a JSON object with the row's rescued values and its file's path, or NULL. */
function rescuedJson({ files, rescuedValues }: FileGroup): string {
  const entries = `list_append(${rescuedValues.entries}, {k: '_file_path', v: to_json(${filePathOf(files)})})`;
  const json = unmarkNumbers(`CAST(to_json(map_from_entries(${entries})) AS VARCHAR)`);
  return `CASE WHEN ${rescuedValues.any} THEN ${json} END`;
}

/** SQL for the column `_metadata`. */
function metadataOf(files: readonly SourceFile[]): string {
  const name = byFile(files.map((file) => quoteText(path.posix.basename(file.path))));
  const size = byFile(files.map(({ listed }) => `CAST(${listed.size} AS BIGINT)`));
  const time = byFile(files.map(({ listed }) => `epoch_ms(${Math.floor(listed.modifiedMs)})`));
  return `{file_path: ${filePathOf(files)}, file_name: ${name},
      file_size: ${size},
      file_modification_time: ${time}}`;
}
