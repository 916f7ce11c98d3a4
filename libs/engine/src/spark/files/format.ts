import type { FilesData, SourceFile, Survey } from '@tidegate/connectors';
import { TidegateError } from '@tidegate/core';
import { LOCATION, PLACE_IN_FILE, type SparkSession } from '../spark.session.js';

/** Something in a row that Spark can't read as DuckDB does. `when` is SQL, and `reason` follows "it", the file. */
export interface Fault {
  when: string;
  reason: string;
}

/** Files that are written alike, and so are read in one scan. */
export interface Scan {
  files: SourceFile[];
  /** A FROM item. It gives `location`, and the columns of `PLACE_IN_FILE`. */
  from: string;
  /** SQL for the value of each column. */
  values: string[];
  /** The values that have no place in the columns. */
  rescuedValues: { name: string; when: string; text: string }[];
  faults: Fault[];
  /** SQL that tests whether a line of `from` is a row, and not a header or blank. */
  isRow: string;
  /** SQL that tests for the header, which one line of each file must pass. */
  isHeader?: string;
  /** Asked about a file of which `from` gave nothing. Unless the file is empty, the cluster has missed it. */
  isEmpty?(file: SourceFile): Promise<boolean>;
}

/** How Spark reads one file format: as DuckDB does, or not at all. */
export interface SparkFormat {
  survey(session: SparkSession): Survey;
  scans(session: SparkSession, data: FilesData): Promise<Scan[]>;
}

/** The error for a file that DuckDB can read and Spark can't. `reason` follows "it", the file. */
export function beyondSpark({ path }: SourceFile, reason: string): TidegateError {
  return new TidegateError(
    'unsupported_on_spark',
    `Spark can't read ${path}: it ${reason}. Mend the file, or load it in a pipeline on DuckDB.`,
  );
}

/**
 * A FROM item with each line of some text files as `value`, and with the select item `parsed`, which is SQL over `value`.
 * Spark copies nothing from this SELECT into a filter, so `parsed` runs once for each line.
 */
export async function linesOf(session: SparkSession, files: readonly SourceFile[], parsed: string): Promise<string> {
  const view = await session.view(
    'text',
    files.map(({ listed }) => listed.realPath),
  );
  return `(SELECT value, ${parsed}, ${LOCATION} AS location, ${PLACE_IN_FILE} FROM ${view})`;
}

export const NOT_UTF8: Fault = { when: 'NOT is_valid_utf8(value)', reason: 'is not UTF-8 text' };

/** The survey of files whose columns are all known beforehand. */
export const NOTHING_TO_FIND: Survey = {
  names: () => Promise.resolve([]),
  newColumns: () => Promise.resolve([]),
  neededTypes: () => Promise.resolve(new Map()),
};
