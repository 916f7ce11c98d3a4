import type { Place } from '@tidegate/core';
import type { Column } from '@tidegate/sql';

/** The options of `read_files` that belong to no one format. An option that is undefined is worked out for each file. */
export interface CommonFileOptions {
  /** The key of the format in `format.registry.ts`. */
  format: string;
  path: string;
  /** Whether the path was written with a `/` at its end, which `path` has lost. */
  namesFolder: boolean;
  pathGlobFilter: string | undefined;
  schema: Column[] | undefined;
  schemaHints: Column[];
  inferColumnTypes: boolean;
  /** What becomes of a column that the table doesn't have. */
  evolution: 'addNewColumns' | 'rescue' | 'failOnNewColumns' | 'none';
  /** Whether a type that was inferred from text widens for a value that doesn't fit it. */
  widensText: boolean;
  /** What a stream does about a file that has changed since it was loaded. */
  onChange: 'fail' | 'replace' | 'append';
  /** The column for values that don't fit. A format that isn't text has one only where it is asked for. */
  rescuedDataColumn: string | undefined;
  dateFormat: string | undefined;
  timestampFormat: string | undefined;
  /** The zone of the times that are written without one. By default they are UTC. */
  timeZone: string | undefined;
  decimalSeparator: '.' | ',' | undefined;
  encoding: string | undefined;
  /** The most files, and the most bytes of files, that are read at once. They change no row, and no verdict. */
  maxFiles: number | undefined;
  maxBytes: number | undefined;
  at: Place;
}

/** The value of `schemaEvolutionMode` under which the types of text widen too. */
export const WIDENING_MODE = 'addNewColumnsWithTypeWidening';
