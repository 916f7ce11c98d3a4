import type { SourceData } from '@tidegate/connectors';
import { required } from '@tidegate/core';
import { bindQuery, inputName, translateBound } from '@tidegate/definitions';
import { dataOf, type InputData, type QueryData, type Read, shapeOf, type TraceSql } from '@tidegate/engine';
import { dataOfFiles, type TableData } from '@tidegate/lake';
import {
  type Column,
  containsKind,
  type Expression,
  parseQuery,
  type Select,
  TRACE,
  TRACE_FIELDS,
  typeName,
} from '@tidegate/sql';

interface HowToRead {
  /** Whether the query can name the column `_tidegate_trace`. If it selects that last, its rows are stored with it. */
  traced?: boolean;
  parameters?: Read['parameters'];
  /** A condition that takes the place of the query's own WHERE. A person's text is parsed by itself, and comes in here. */
  where?: Expression;
}

/** One of Tidegate's own queries, over data that is at hand. `tables` gives the data for each name in the SQL. */
export function queryOver(sql: string, tables: Record<string, InputData>, how: HowToRead = {}): Read {
  const parsed = parseQuery(sql);
  const { body } = parsed.query;
  if (how.where && body.kind === 'select') body.where = how.where;
  const query = bindQuery(parsed, ({ parts }) => parts.join('.'), { traced: how.traced });
  const inputs = query.inputs.map(
    (input) => [input, required(tables[inputName(input)], 'data for each table')] as const,
  );
  return { query, inputs: new Map(inputs), parameters: how.parameters ?? {} };
}

/** A table's rows, or those of its quarantine, as an engine's input. */
export const asInput = (data: TableData, quarantine = false): InputData => ({ kind: 'table', quarantine, ...data });

/** A query's rows, as the input of another. */
export function queryAsInput(read: Read): QueryData {
  const { columns } = translateBound(read.query, (input) => ({ ...shapeOf(dataOf(read.inputs, input)), sql: '' }));
  return { kind: 'query', read, columns: columns.map(({ name, type }) => ({ name, type })) };
}

/** The rows of all these inputs together. Their columns must be alike. */
export function unionOf(parts: readonly InputData[]): QueryData {
  const tables = Object.fromEntries(parts.map((part, index) => [`part${index}`, part]));
  const selects = Object.keys(tables).map((name) => `SELECT * FROM ${name}`);
  return queryAsInput(queryOver(selects.join(' UNION ALL '), tables));
}

/** Some rows with further columns, which these expressions give. */
export function withColumns(
  rows: InputData,
  added: Record<string, Expression>,
  parameters: Read['parameters'],
): QueryData {
  const read = queryOver('SELECT * FROM t', { t: rows }, { parameters });
  for (const [alias, expression] of Object.entries(added))
    selectOf(read).items.push({ kind: 'expression', expression, alias });
  return queryAsInput(read);
}

/** The SELECT of one of Tidegate's own queries, for a caller that adds items to it. */
export function selectOf({ query }: Read): Select {
  if ('query' in query && query.query.body.kind === 'select') return query.query.body;
  throw new Error('Expected a plain SELECT');
}

/** The names of some columns, as a list in Spark's SQL. */
export const namesOf = (columns: readonly Pick<Column, 'name'>[]) => columns.map(({ name }) => quoted(name)).join(', ');

/** What a connector has read, as an engine's input. An engine reads a Parquet copy as it does a table of one file. */
export function sourceAsInput(data: SourceData): InputData {
  if (data.kind === 'files') return data;
  return asInput(dataOfFiles(data.columns, [data]));
}

/** A name in backticks, as Spark SQL quotes it. */
export const quoted = (name: string) => `\`${name.replaceAll('`', '``')}\``;

/** SQL for the values of a row, in a form that can be compared. Maps can't be, so they are compared as JSON. */
export function comparableValues(alias: string, columns: readonly Column[]): string[] {
  return columns.map(({ name, type }) => {
    const column = `${alias}.${quoted(name)}`;
    return containsKind(type, 'map') ? `to_json(${column})` : column;
  });
}

/** A select item that gives the rows of `alias` their own traces, with these fields set to other SQL. */
export function traceWith(alias: string, changes: TraceSql = {}): string {
  const fields = TRACE_FIELDS.map(({ name, type }) => {
    const value = changes[name] ?? `${alias}.${TRACE.name}.${name}`;
    return `'${name}', CAST(${value} AS ${typeName(type)})`;
  });
  return `named_struct(${fields.join(', ')}) AS ${TRACE.name}`;
}
