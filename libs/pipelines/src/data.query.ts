import { required } from '@tidegate/core';
import { bindQuery, nameOf } from '@tidegate/definitions';
import type { InputData, Read } from '@tidegate/engine';
import type { TableData } from '@tidegate/lake';
import { parseQuery, type Column, type DataType } from '@tidegate/sql';

interface HowToRead {
  /** Whether the query can name the column `_tidegate_origin`, and hands it on. */
  traced?: boolean;
  parameters?: Read['parameters'];
}

/** One of Tidegate's own queries, over data that is at hand. `tables` gives the data for each name in the SQL. */
export function readOver(sql: string, tables: Record<string, InputData>, how: HowToRead = {}): Read {
  const query = bindQuery(parseQuery(sql), ({ parts }) => parts.join('.'), { traced: how.traced });
  const inputs = query.inputs.map((input) => [input, required(tables[nameOf(input)], 'data for each table')] as const);
  return { query, inputs: new Map(inputs), parameters: how.parameters ?? {} };
}

export const asInput = (data: TableData, quarantine = false): InputData => ({ kind: 'table', quarantine, ...data });

export const quoted = (name: string) => `\`${name.replaceAll('`', '``')}\``;

function hasMap(type: DataType): boolean {
  if (type.kind === 'array') return hasMap(type.element);
  if (type.kind === 'struct') return type.fields.some((field) => hasMap(field.type));
  return type.kind === 'map';
}

/** SQL for the values of a row, in a form that can be compared. Maps can't be, so they are compared as JSON. */
export function comparableValues(alias: string, columns: readonly Column[]): string[] {
  return columns.map(({ name, type }) => {
    const column = `${alias}.${quoted(name)}`;
    return hasMap(type) ? `to_json(${column})` : column;
  });
}
