import { type FilesData, type FileSource, groupAlike, type SourceFile } from '@tidegate/connectors';
import { type Column, type DataType, quoteText } from '@tidegate/sql';
import type { DuckDbSession } from '../duckdb.session.js';
import type { Spellings, TextScan } from './spelling.profiler.js';

/** How DuckDB reads one file format. */
export interface Format {
  /** The names of the columns that each file has. */
  names(session: DuckDbSession, data: FilesData): Promise<{ files: SourceFile[]; names: string[] }[]>;
  /** The columns that the files have and `data.columns` lacks, and whether it saw values that aren't written plainly. */
  newColumns(session: DuckDbSession, data: FilesData): Promise<{ columns: Column[]; isOdd: boolean }>;
  /** As `Survey.neededTypes`, for structs and for typed files. The scalar columns of text are left to `texts`. */
  neededTypes(session: DuckDbSession, data: FilesData): Promise<Map<Column, DataType>>;
  /** The scans that give the files' values as text, for profiling. Empty for a format that isn't text. */
  texts(data: FilesData): TextScan[];
  /** The SQL that reads the files' values as the types of `data.columns`. */
  read(session: DuckDbSession, data: FilesData): Promise<FileGroup[]> | FileGroup[];
  /** A query that fails if the file would need mending. */
  trial(file: SourceFile, source: FileSource): string | undefined;
}

/** How each file that has been profiled spells its numbers and dates. */
export const SPELLINGS = new WeakMap<SourceFile, Spellings>();

export const groupBySpelling = (files: readonly SourceFile[]) => groupAlike(files, (file) => SPELLINGS.get(file));

/** Files that are written alike, and so are read in one scan. */
export interface FileGroup {
  files: SourceFile[];
  /** A FROM clause. It gives `file_index`, which counts through `files` from 0. */
  from: string;
  /** SQL for the value of each of `data.columns`. */
  values: string[];
  rescuedValues: RescuedValues;
}

/** The values of a row that have no place in its columns. */
export interface RescuedValues {
  /** SQL that tests whether the row has any such value. */
  any: string;
  /** SQL for a list of `{k: name, v: JSON}`. */
  entries: string;
}

export function rescuedValuesOf(candidates: readonly { name: string; when: string; json: string }[]): RescuedValues {
  const entries = candidates.map(
    ({ name, when, json }) => `CASE WHEN ${when} THEN {k: ${quoteText(name)}, v: ${json}} END`,
  );
  return {
    any: ['false', ...candidates.map(({ when }) => when)].join(' OR '),
    entries: `list_filter(CAST([${entries.join(', ')}] AS STRUCT(k VARCHAR, v JSON)[]), lambda entry: entry IS NOT NULL)`,
  };
}
