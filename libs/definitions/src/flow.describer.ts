import { shortName, TidegateError } from '@tidegate/core';
import {
  BIGINT,
  type Column,
  containsKind,
  findColumn,
  findRepeated,
  type Relation,
  STRING,
  TIMESTAMP,
  translateQuery,
  translateRule,
} from '@tidegate/sql';
import { type Flow, QUARANTINE_COLUMNS } from './definitions.js';
import type { FileSource } from './file-source.js';
import { type Input, sourcesOf } from './query.binder.js';

export type Shape = Pick<Relation, 'columns' | 'hidden' | 'open'>;

const METADATA: Column = {
  name: '_metadata',
  type: {
    kind: 'struct',
    fields: [
      { name: 'file_path', type: STRING },
      { name: 'file_name', type: STRING },
      { name: 'file_size', type: BIGINT },
      { name: 'file_modification_time', type: TIMESTAMP },
    ],
  },
};

/** What `read_files` gives, where the files have these columns. Undefined means that they aren't known yet. */
export function fileRelation({ rescuedDataColumn }: FileSource, columns: Column[] | undefined): Shape {
  const rescued = rescuedDataColumn === undefined ? [] : [{ name: rescuedDataColumn, type: STRING }];
  return { columns: [...(columns ?? []), ...rescued], hidden: [METADATA], open: !columns };
}

/** The columns that a flow gives for inputs of these shapes. It throws whatever is wrong with the query or a rule. */
export function describeFlow(flow: Flow, shapeOf: (input: Input) => Shape): Shape {
  const name = shortName(flow.table);
  const refuse = (message: string) => new TidegateError('invalid_sql', message, { at: flow.at });
  const sources = sourcesOf(flow.query, (input) => ({ ...shapeOf(input), sql: '' }));
  const { columns, open, streaming } = translateQuery(flow.query.query, sources);

  if (streaming && flow.kind === 'materialized_view') {
    throw refuse(`The materialized view ${name} reads a STREAM. Remove STREAM, or make it a STREAMING TABLE.`);
  }
  if (!streaming && flow.kind === 'streaming_table') {
    throw refuse(
      `The streaming table ${name} reads no stream. Write FROM STREAM(...), or make it a MATERIALIZED VIEW.`,
    );
  }
  const repeated = findRepeated(columns);
  if (repeated) throw refuse(`${name} would have two columns named "${repeated.name}". Rename one with AS.`);
  const untyped = columns.find(({ type }) => containsKind(type, 'void'));
  if (untyped) throw refuse(`The column "${untyped.name}" of ${name} has no type. Write CAST(NULL AS type).`);
  const reserved = columns.find((column) => findColumn(QUARANTINE_COLUMNS, column.name));
  if (reserved && flow.expectations.some(({ action }) => action === 'drop')) {
    throw refuse(`The quarantine of ${name} needs the column name "${reserved.name}" for itself. Rename it with AS.`);
  }
  for (const rule of flow.expectations) {
    try {
      translateRule(rule, { columns, open }, 'r');
    } catch (error) {
      if (rule.version === null || !(error instanceof TidegateError)) throw error;
      const message = `The catalog's rule ${rule.name} doesn't fit ${name}: ${error.reason}`;
      throw new TidegateError(error.code, message, { at: rule.at });
    }
  }
  return { columns: columns.map((column) => ({ name: column.name, type: column.type })), open };
}
