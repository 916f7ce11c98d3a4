import type { Place, TidegateError } from '@tidegate/core';
import { notOnSpark } from '@tidegate/sql';

/** The way out for any input that Spark can't read. */
export const LOAD_ON_DUCKDB = 'Load it in a pipeline on DuckDB, and read that table here.';

/** The error for an option whose value Spark can't follow as DuckDB does. */
export function optionNotOnSpark(option: string, { at }: { at: Place }): TidegateError {
  return notOnSpark(at, `The option ${option}, with this value,`, LOAD_ON_DUCKDB);
}

/** Throws, for a format that only DuckDB reads. */
export function refuseFormatOnSpark({ format, at }: { format: string; at: Place }): never {
  throw notOnSpark(at, `The format ${format}`, LOAD_ON_DUCKDB);
}
