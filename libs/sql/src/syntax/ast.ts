import type { Place } from '@tidegate/core';
import type { DataType, IntervalType } from '../data-type.js';

/** A node of an expression's tree. Operators, CASE and the like are calls too, so that one table of functions translates them all. */
export type Expression = { at: Place } & (
  | { kind: 'literal'; type: DataType; text: string | null }
  | { kind: 'lambda'; params: string[]; operand: Expression }
  | { kind: 'named'; operand: Expression; name: string }
  | { kind: 'star'; qualifier: string[]; except: string[][] }
  /** `otherwise` is the name to try where `parts` names nothing. */
  | { kind: 'column'; parts: string[]; otherwise?: string[] }
  | { kind: 'parameter'; name: string }
  | { kind: 'field'; operand: Expression; name: string }
  | { kind: 'json'; operand: Expression; path: JsonStep[] }
  | { kind: 'cast'; operand: Expression; to: DataType; orNull: boolean }
  | {
      kind: 'call';
      name: string;
      args: Expression[];
      distinct?: boolean;
      filter?: Expression;
      over?: Window;
      order?: SortKey[];
      ignoresNulls?: boolean;
      isTuple?: boolean;
    }
  | { kind: 'subquery'; form: 'scalar' | 'exists'; query: Query }
  | { kind: 'in-subquery'; operand: Expression; query: Query }
);

export type ExpressionOf<Kind extends Expression['kind']> = Extract<Expression, { kind: Kind }>;

/** One step of a JSON path. A field's name ignores case, unless it is `exact`. */
export type JsonStep =
  { kind: 'field'; name: string; exact: boolean } | { kind: 'index'; index: number } | { kind: 'all' };

export interface Window {
  partitionBy: Expression[];
  orderBy: SortKey[];
  frame: Frame | undefined;
}

/** The rows of a window that count for the current row. Without an `end`, the frame was written without BETWEEN. */
export interface Frame {
  unit: 'ROWS' | 'RANGE';
  start: FrameBound;
  end: FrameBound | undefined;
}

export type FrameBound =
  | { kind: 'current' }
  | { kind: 'unbounded'; direction: 'PRECEDING' | 'FOLLOWING' }
  | { kind: 'offset'; offset: FrameOffset; direction: 'PRECEDING' | 'FOLLOWING' };

export type FrameOffset = { kind: 'number'; digits: string } | { kind: 'interval'; type: IntervalType; amount: string };

export interface SortKey {
  expression: Expression;
  descending: boolean;
  nullsFirst: boolean;
}

export interface Query {
  ctes: Cte[];
  body: Select | SetOperation | Values | { kind: 'nested'; query: Query };
  orderBy: SortKey[];
  limit: string | undefined;
  offset: string | undefined;
  at: Place;
}

/** The query that is nothing but this body. */
export function queryOf(body: Query['body'], at: Place): Query {
  return { ctes: [], body, orderBy: [], limit: undefined, offset: undefined, at };
}

export interface Cte {
  name: string;
  columns: string[] | undefined;
  query: Query;
  /** Set where the query reads itself. It is then a UNION ALL, whose second part does so. */
  recursion?: { maxLevel: number };
}

export interface Select {
  kind: 'select';
  distinct: boolean;
  items: SelectItem[];
  from: From | undefined;
  where: Expression | undefined;
  groupBy: Grouping | 'all' | undefined;
  having: Expression | undefined;
  qualify: Expression | undefined;
  at: Place;
}

export interface Grouping {
  keys: Expression[];
  /** The sets of keys that ROLLUP, CUBE or GROUPING SETS stands for. */
  sets: Expression[][] | undefined;
}

/** `SELECT *`, with no clause but its FROM. */
export function selectAll(at: Place, from?: From): Select {
  const clauses = { where: undefined, groupBy: undefined, having: undefined, qualify: undefined };
  const items: SelectItem[] = [{ kind: 'star', qualifier: [], except: [], at }];
  return { kind: 'select', distinct: false, items, from, ...clauses, at };
}

export type SelectItem =
  { kind: 'expression'; expression: Expression; alias: string | undefined; aliases?: string[] } | ExpressionOf<'star'>;

export interface SetOperation {
  kind: 'set';
  operator: 'UNION' | 'INTERSECT' | 'EXCEPT';
  all: boolean;
  left: Query['body'];
  right: Query['body'];
  at: Place;
}

export interface Values {
  kind: 'values';
  rows: Expression[][];
  at: Place;
}

export type From = Join | FromItem;

export interface FromItem {
  kind: 'item';
  source:
    | Source
    | { kind: 'cte'; cte: Cte }
    /** The last level of the recursive WITH query that this is a part of. */
    | { kind: 'recursion'; name: string }
    | { kind: 'query'; query: Query }
    | Range
    | { kind: 'batch' }
    | { kind: 'generator'; call: ExpressionOf<'call'>; isOuter: boolean }
    | Pivot
    | Unpivot;
  /** Whether the item can use the columns of what it is joined to. */
  isLateral?: boolean;
  alias: string | undefined;
  columns: string[] | undefined;
  at: Place;
}

export interface Pivot {
  kind: 'pivot';
  from: From;
  aggregates: { expression: Expression; alias: string | undefined }[];
  column: string;
  values: Pivot['aggregates'];
  at: Place;
}

export interface Unpivot {
  kind: 'unpivot';
  from: From;
  keepsNulls: boolean;
  value: string;
  name: string;
  columns: { name: string; alias: string | undefined }[];
  at: Place;
}

export interface Range {
  kind: 'range';
  bounds: string[];
}

export interface Join {
  kind: 'join';
  type: 'INNER' | 'LEFT' | 'RIGHT' | 'FULL' | 'SEMI' | 'ANTI';
  left: From;
  right: From;
  on: Expression | undefined;
  using: string[] | undefined;
  isNatural?: boolean;
  at: Place;
}

/** Data from outside the query. */
export type Source = TableSource | FilesSource | DatabaseSource | ProgramSource | SystemSource;

export interface TableSource {
  kind: 'table';
  parts: string[];
  stream: boolean;
  quarantine: boolean;
  skipsChanges?: boolean;
  asOf?: AsOf;
  /** Set where the query doesn't read the table itself. It gives it to this program, under the name `as`. */
  givenTo?: { program: string; as: string };
  /** What the query asks of the table's columns. Files outside these bounds play no part in it, and needn't be read. */
  bounds: Bound[];
  at: Place;
}

export interface AsOf {
  by: 'version' | 'timestamp';
  value: Expression;
}

/** `system.NAME`, or `event_log('pipeline')`. */
export interface SystemSource {
  kind: 'system';
  name: string;
  /** The argument of `event_log`. */
  pipeline: string | undefined;
  /** What the query asks of the table's columns. Rows outside these bounds play no part in the query, and needn't be fetched. */
  bounds: Bound[];
  stream: false;
  at: Place;
}

/** A limit that a WHERE sets on one column of a table or a system table. */
export interface Bound {
  /** The column's name in lower case, with any fields after dots. */
  column: string;
  /** What is compared with the values: the column itself, or the column rounded to a date or a unit of time. */
  subject: Expression;
  /** How the values limit the column. `from` and `until` include the value itself. */
  side: 'from' | 'until' | 'among';
  values: Expression[];
  /** How far a time can lie outside, where the query rounds it before comparing. */
  slackDays: number;
}

export interface FilesSource {
  kind: 'files';
  path: string;
  options: Option[];
  stream: boolean;
  at: Place;
}

export interface DatabaseSource extends Omit<FilesSource, 'kind' | 'path'> {
  kind: 'postgres';
  connection: string;
  /** What the query asks of the table's columns. Rows outside these bounds play no part in the query, and needn't be fetched. */
  bounds: Bound[];
  /** Every name in the query that could be one of the table's columns, in lower case. Undefined where it may use them all. */
  usedNames?: string[];
}

/** `read_program('name')`. */
export interface ProgramSource {
  kind: 'program';
  name: string;
  /** What the project says of the program. Only the linking of a pipeline fills it in, so no other query can run one. */
  definition?: ProgramDefinition;
  stream: boolean;
  at: Place;
}

/** An executable whose output is a source. */
export interface ProgramDefinition {
  command: string[];
  /** The tables that the program is given, as the project writes their names. */
  inputs?: string[] | undefined;
  schema?: string | undefined;
  env?: Record<string, string> | undefined;
  timeout?: string | undefined;
}

/** The parameter that every run has. It is a date, and all others are strings. */
export const RUN_DATE = 'run_date';

export interface ParameterUse {
  name: string;
  at: Place;
}

/** A query with all that it takes from outside. */
export interface ParsedQuery {
  query: Query;
  sources: Source[];
  parameters: ParameterUse[];
}

/** Whether the text is a word such as `today`, which Spark casts to a date or time by reading the clock. */
export const isClockWord = (text: string) => /^\s*(?:now|today|tomorrow|yesterday)\b/i.test(text);

/** An option of a table function, such as `format => 'csv'`. */
export interface Option {
  name: string;
  value: string;
  /** Whether `cloud_files` implies the option, and nobody wrote it. */
  isImplied?: boolean;
  at: Place;
}
