import type { Expression, FromItem, Join, Select } from '../syntax/ast.js';
import type { OriginTracker } from './origin.tracker.js';
import type { ScopeColumn } from './scope.js';
import type { OrderKey } from './select.writer.js';
import type { TypedSql, Value } from './value.js';

/** One column that a SELECT gives. */
export interface SelectOutput {
  name: string;
  value: Value;
  /** The expression that the column was written as. A column of `*` or of a generator has none. */
  expression?: Expression;
}

/** What the translator found out about one SELECT. */
export interface ResolvedSelect {
  outputs: readonly SelectOutput[];
  /** The values of GROUP BY, with its numbers, aliases and ALL worked out. */
  keys: readonly Value[];
  /** Whether the SELECT makes one row of many: it has GROUP BY, HAVING or an aggregate. */
  isAggregated: boolean;
  hasGenerator: boolean;
  /** The keys of its query's ORDER BY. */
  order: readonly OrderKey[];
}

/** The one column that USING makes of a column on each side of a join. */
export interface UsingColumn {
  merged: TypedSql;
  left: TypedSql;
  right: TypedSql;
}

/**
 * What the names in a query stand for, as a translation has found. Code that reasons about a query asks this, and so
 * needn't know the rules of names. Within one SELECT, two values are the same exactly if they have the same `sql`.
 */
export class Resolution {
  readonly values = new Map<Expression, Value>();
  readonly selects = new Map<Select, ResolvedSelect>();
  /** The columns of each item of a FROM clause, in order. */
  readonly items = new Map<FromItem, readonly ScopeColumn[]>();
  readonly usings = new Map<Join, readonly UsingColumn[]>();

  /** With a `tracker`, each column of the result gets the `origins` of the sources' columns that it is made of. */
  constructor(readonly tracker?: OriginTracker) {}
}
