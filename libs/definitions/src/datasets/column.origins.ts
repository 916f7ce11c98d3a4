import type { Shape } from '@tidegate/connectors';
import { TidegateError } from '@tidegate/core';
import {
  type ColumnOrigin,
  type ColumnSpec,
  findColumn,
  flatten,
  mergeOrigins,
  offlineDialect,
  OriginTracker,
  type Relation,
  Resolution,
} from '@tidegate/sql';
import type { Dataset } from '../definitions.js';
import { type Flow, type Input, inputName, translateBound } from './query.binder.js';

/**
 * By the name of each of a dataset's columns, in lower case: the columns of its inputs whose values go into it, through any
 * views. A column that only filters, joins or groups the rows is not among them.
 */
export function columnOriginsOf(dataset: Dataset, shapeOf: (input: Input) => Shape): Map<string, ColumnOrigin[]> {
  const origins = new Map<string, ColumnOrigin[]>();
  const add = (name: string, more: readonly ColumnOrigin[]) =>
    origins.set(name.toLowerCase(), mergeOrigins([...(origins.get(name.toLowerCase()) ?? []), ...more]));

  const given = dataset.declared.filter(({ generated }) => !generated);
  for (const flow of dataset.query.flows) {
    const columns = columnsOfFlow(flow, shapeOf);
    const names = renamingOf(columns, given) ?? columns;
    columns.forEach((column, index) => add(names[index]?.name ?? column.name, column.origins ?? []));
  }
  for (const { name, generated } of dataset.declared) {
    if (!generated) continue;
    const used = flatten(generated).flatMap((node) =>
      node.kind === 'column' ? (origins.get(node.parts[0]?.toLowerCase() ?? '') ?? []) : [],
    );
    add(
      name,
      used.map((origin) => ({ ...origin, isCopy: false })),
    );
  }
  return origins;
}

/** A flow that doesn't fit its inputs as they are now, as after a deploy that has yet to run, gives no columns. */
function columnsOfFlow(flow: Flow, shapeOf: (input: Input) => Shape): Relation['columns'] {
  const relationOf = (input: Input) => {
    const shape = shapeOf(input);
    const withOrigins = (columns: Relation['columns'] = []) =>
      columns.map((column) => ({
        ...column,
        origins: [{ source: inputName(input), column: column.name, isCopy: true }],
      }));
    return { ...shape, columns: withOrigins(shape.columns), hidden: withOrigins(shape.hidden), sql: '' };
  };
  try {
    return translateBound(flow, relationOf, offlineDialect(), new Resolution(new OriginTracker())).columns;
  } catch (error) {
    if (error instanceof TidegateError) return [];
    throw error;
  }
}

/** A column list whose names differ from the query's renames its columns in order. */
function renamingOf(columns: Relation['columns'], given: readonly ColumnSpec[]): readonly ColumnSpec[] | undefined {
  const isRenaming = given.length === columns.length && columns.some(({ name }) => !findColumn(given, name));
  return isRenaming ? given : undefined;
}
