import type { DuckDBValue } from '@duckdb/node-api';
import { type ColumnRange, type DataFile, rangeOf } from '@tidegate/lake';
import { type Column, findColumn, isNested, quoteName } from '@tidegate/sql';
import { z } from 'zod';
import { STORED_TRACE } from '../trace.columns.js';

/** What `COPY ... (RETURN_STATS)` says of one column of a file. It leaves out what it doesn't know. */
const columnSchema = z.object({
  null_count: z.string().optional(),
  min: z.string().optional(),
  max: z.string().optional(),
  has_nan: z.string().optional(),
});

const filesSchema = z.array(
  z.object({ path: z.string(), rows: z.number(), bytes: z.number(), columns: z.record(z.string(), columnSchema) }),
);

/** Reads the JSON in which a batch's statement describes the files that it wrote. Of a trace, only the origin and the parent get a range. */
export function toFiles(json: DuckDBValue | undefined, columns: readonly Column[], traced: boolean): DataFile[] {
  if (typeof json !== 'string') return [];
  const flatColumns = columns.filter(({ type }) => !isNested(type));
  const ranged = traced ? STORED_TRACE.filter(({ field }) => field === 'origin' || field === 'parent') : [];
  flatColumns.push(...ranged);
  const files = filesSchema.nullable().parse(JSON.parse(json)) ?? [];
  return files.map(({ columns: statistics, ...file }) => {
    const nullCounts = new Map<string, number>();
    const ranges = new Map<string, ColumnRange>();
    for (const { name, type } of flatColumns) {
      const { null_count, min, max, has_nan } = statistics[quoteName(name)] ?? {};
      if (null_count !== undefined && !findColumn(ranged, name)) nullCounts.set(name, Number(null_count));
      // DuckDB leaves NaN out of the bounds, and in SQL that is greater than every number.
      const range = min !== undefined && max !== undefined && has_nan !== 'true' ? rangeOf(type, min, max) : undefined;
      if (range) ranges.set(name, range);
    }
    return { ...file, null_counts: Object.fromEntries(nullCounts), ranges: Object.fromEntries(ranges), traced };
  });
}
