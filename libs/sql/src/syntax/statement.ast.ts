import type { Namespace, Place } from '@tidegate/core';
import type { DataType } from '../data-type.js';
import type { Expression, ParameterUse, ParsedQuery } from './ast.js';
import type { Expectation, RuleGroup } from './rule.ast.js';

export type Statement = DatasetStatement | FlowStatement;

/** SQL that is accepted and has no effect. The message says so, and what to use instead. */
export interface Ignored {
  message: string;
  at: Place;
}

export interface StatementBase {
  /** The catalog and schema from the USE statements before it in its file. */
  namespace: Partial<Namespace>;
  /** The statement's tokens, without spacing, comments or the case of words. Stored fingerprints are made of this. */
  normalized: string;
}

/** How a materialized view chooses between a full refresh and an incremental one. */
export type RefreshPolicy = 'AUTO' | 'INCREMENTAL' | 'INCREMENTAL STRICT' | 'FULL';

export interface DatasetStatement extends StatementBase {
  kind: 'streaming_table' | 'materialized_view' | 'view';
  parts: string[];
  private: boolean;
  columns: ColumnSpec[];
  expectations: (Expectation | RuleGroup)[];
  comment: string | undefined;
  properties: { name: string; value: string; at: Place }[];
  refreshPolicy: RefreshPolicy;
  /** The columns of PARTITIONED BY or CLUSTER BY. */
  clusterBy: { name: string; at: Place }[];
  /** The dataset's query. A streaming table that only flows fill has none. */
  body: ParsedQuery | undefined;
  at: Place;
}

export interface ColumnSpec {
  name: string;
  type: DataType | undefined;
  notNull: boolean;
  generated: Expression | undefined;
  at: Place;
}

export interface FlowStatement extends StatementBase {
  kind: 'flow';
  /** The flow's name, which is empty for `APPLY CHANGES`. */
  name: string;
  target: string[];
  once: boolean;
  body: ParsedQuery;
  cdc: Cdc | undefined;
  replaceWhere?: Predicate;
  at: Place;
}

/** The condition of REPLACE WHERE, over one row of the flow's table. */
export interface Predicate {
  condition: Expression;
  parameters: ParameterUse[];
}

/** The named columns or, with `except`, all others. */
export interface ColumnChoice {
  names: string[];
  except: boolean;
}

/** The clauses of `AUTO CDC`. */
export interface Cdc {
  keys: string[];
  sequence: Expression;
  deleteWhen?: Expression;
  truncateWhen?: Expression;
  /** The columns in which NULL means no change. */
  ignoresNulls?: ColumnChoice;
  columns?: ColumnChoice;
  type?: 1 | 2;
  tracked?: ColumnChoice;
  /** True for FROM SNAPSHOT. The flow's query then gives all rows each time, and the events are worked out from those. */
  isOfSnapshots?: boolean;
  /** The normalized text of each clause, by its keywords. */
  clauses: Record<string, string>;
  at: Place;
}
