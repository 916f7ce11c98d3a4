import { required } from '@tidegate/core';
import type { Sql } from '@tidegate/database';
import type { Pipeline } from '@tidegate/definitions';
import type { BatchEngine } from '@tidegate/engine';
import { dataOfFiles, type TableData } from '@tidegate/lake';
import { asInput, comparableValues, queryOver } from '../reading/data.query.js';
import type { LoadOptions } from '../reading/input.loader.js';
import { writeRows } from '../writing/rows.writer.js';
import { isRejectedAfter } from './rejected.store.js';

/**
 * Whether a stream that skips a table's changes must leave out the rows that were added and then changed again. Behind a
 * gate, those were in no version that passed. Before a gate it matters only where one of these versions was rejected.
 */
export async function mayHaveUnpassedRows(sql: Sql, reader: Pipeline, table: string, after: number): Promise<boolean> {
  if (reader.unchecked.has(table)) return false;
  const isBehindGate = reader.behind.size > 0 && reader.inputs.has(table);
  return isBehindGate || isRejectedAfter(sql, table, after);
}

/** The `added` rows that are also among the `current` ones, written to files that last until the batch ends. */
export async function rowsStillThere(
  engine: BatchEngine,
  { added, current }: { added: TableData; current: TableData },
  options: LoadOptions,
): Promise<TableData> {
  if (added.rows === 0) return added;
  const { columns } = added;
  const currentValues = comparableValues('c', columns);
  const comparisons = comparableValues('a', columns).map(
    (value, index) => `${value} <=> ${required(currentValues[index], 'a value for each column')}`,
  );
  const sql = `SELECT a.* FROM added a LEFT SEMI JOIN current_rows c ON ${comparisons.join(' AND ')}`;
  const read = queryOver(sql, { added: asInput(added), current_rows: asInput(current) });
  const path = await engine.newWorkPath(options.scratch);
  const data = await writeRows(engine, read, { columns, path }, options);
  return dataOfFiles(columns, data);
}
