import { Readable } from 'node:stream';
import { applyKey, columnNamed, type InputKey, keepsOrder } from '@tidegate/definitions';
import { type InputData, type QueryData, type Read, traceColumnName } from '@tidegate/engine';
import { type FileWithStatistics, hasRange } from '@tidegate/lake';
import { type Column, parseSchema } from '@tidegate/sql';
import { withColumns } from './data.query.js';

const RANGES = parseSchema('position INT, min STRING, max STRING');

/** Whether a file's range of this column gives the range of this key. */
export function hasKeyRange({ column, key }: InputKey): boolean {
  return hasRange(column.type) && keepsOrder(key, column.type);
}

/**
 * A row for each file, with its `position` in the list, and the `low` and `high` between which its keys lie. Those are
 * NULL where the file has no range for the column.
 */
export function keyRangesOf(
  files: readonly FileWithStatistics[],
  { column, key }: InputKey,
  parameters: Read['parameters'],
): QueryData {
  const records = files.map(({ ranges }, position) => ({ position, ...ownValue(ranges ?? {}, column.name) }));
  const keyOf = (name: string) =>
    applyKey(key, { kind: 'cast', operand: columnNamed(name, key.at), to: column.type, orNull: false, at: key.at });
  const ranges: InputData = { kind: 'records', columns: RANGES, pages: Readable.from([records]) };
  return withColumns(ranges, { low: keyOf('min'), high: keyOf('max') }, parameters);
}

/** How many of a file's rows have NULL in a column. Undefined where that isn't known. */
export function nullsIn({ null_counts }: FileWithStatistics, { name }: Column): number | undefined {
  return ownValue(null_counts, name);
}

/** Whether a file can have rows of these origins. One that keeps no origins has none. */
export function mayHaveOrigins({ traced, ranges }: FileWithStatistics, origins: readonly string[]): boolean {
  const range = ranges?.[traceColumnName('origin')];
  if (!traced || !range) return traced;
  return origins.map(BigInt).some((origin) => origin >= BigInt(range.min) && origin <= BigInt(range.max));
}

/** A column can be named `constructor`, which every object would seem to have. */
function ownValue<Value>(byColumn: Readonly<Record<string, Value>>, name: string): Value | undefined {
  return Object.hasOwn(byColumn, name) ? byColumn[name] : undefined;
}
