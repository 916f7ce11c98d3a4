import { required, suggest, TidegateError } from '@tidegate/core';
import {
  BOOLEAN,
  type Cdc,
  type Column,
  type ColumnChoice,
  type Expression,
  findColumn,
  isNested,
  parseQuery,
  type SelectItem,
} from '@tidegate/sql';
import { bindQuery, type BoundQuery } from './query.binder.js';

// A table that AUTO CDC fills keeps every event that passed its rules, and is a query over them. So its rows don't depend
// on the order in which events arrive. This file has what the queries over those events share.

/** The table name under which a query reads the events of the current batch. */
export const FRESH_EVENTS = 'fresh';
/** The table name under which a query reads the events of all earlier batches. */
export const EARLIER_EVENTS = 'earlier';
export const ALL_EVENTS = `(SELECT * FROM ${EARLIER_EVENTS} UNION ALL SELECT * FROM ${FRESH_EVENTS})`;

/** The columns of the change events, by the part that the AUTO CDC clauses give them. */
export interface ChangeColumns {
  keys: Column[];
  /** The columns that the table has, keys included. */
  kept: Column[];
  /** The columns in which a NULL leaves the earlier value in place (IGNORE NULL UPDATES). */
  filled: Column[];
  /** The columns in which a change starts a new row of history (TRACK HISTORY). */
  tracked: Column[];
}

/** A name, quoted for Spark SQL. */
export function backquoted(name: string): string {
  return `\`${name.replaceAll('`', '``')}\``;
}

export function columnList(columns: readonly Column[]): string {
  return columns.map(({ name }) => backquoted(name)).join(', ');
}

/** The expression `test IS TRUE`. A clause that was left out counts as false. */
export function isTrue(test: Expression | undefined, { at }: Cdc): Expression {
  const operand: Expression = test ?? { kind: 'literal', type: BOOLEAN, text: 'false', at };
  return { kind: 'call', name: 'is true', args: [operand], at: operand.at };
}

/** SQL for an event's content as one sortable value. Of events with one key and sequence, a delete sorts last, and wins. */
export function contentOf(columns: readonly Column[]): string {
  const fields = columns.map((column) => {
    const name = backquoted(column.name);
    const value = isNested(column.type) ? `to_json(${name})` : name;
    return `${value} AS ${name}`;
  });
  return `struct(__deletes, ${fields.join(', ')})`;
}

/** Finds the columns that the clauses name. Throws if a name is unknown, or if COLUMNS leaves out a key. */
export function changeColumnsOf(cdc: Cdc, events: readonly Column[]): ChangeColumns {
  const everyColumn = { names: [], except: true };
  const keys = chosenColumns(events, { names: cdc.keys, except: false }, 'KEYS', cdc);
  const kept = chosenColumns(events, cdc.columns ?? everyColumn, 'COLUMNS', cdc);
  const omittedKey = keys.find((key) => !kept.includes(key));
  if (omittedKey)
    throw new TidegateError('invalid_sql', `COLUMNS leaves out the key "${omittedKey.name}". Keep it.`, { at: cdc.at });
  const valueColumns = (choice: ColumnChoice, clause: string) =>
    chosenColumns(events, choice, clause, cdc).filter((column) => kept.includes(column) && !keys.includes(column));
  return {
    keys,
    kept,
    filled: cdc.ignoresNulls ? valueColumns(cdc.ignoresNulls, 'IGNORE NULL UPDATES') : [],
    tracked: valueColumns(cdc.tracked ?? everyColumn, 'TRACK HISTORY'),
  };
}

/** The columns that a clause names or, with EXCEPT, all the others. */
function chosenColumns(
  columns: readonly Column[],
  { names, except }: ColumnChoice,
  clause: string,
  { at }: Cdc,
): Column[] {
  const named = names.map((name) => {
    const column = findColumn(columns, name);
    if (column) return column;
    const known = columns.map((each) => each.name);
    const message = `${clause} names "${name}", which is no column there. ${suggest(name, known)}`;
    throw new TidegateError('unknown_column', message, { at, unknownName: [name] });
  });
  return except ? columns.filter((column) => !named.includes(column)) : [...new Set(named)];
}

/** Binds a query over the events, which get the further columns `__sequence`, `__deletes` and `__truncates`. */
export function bindOverEvents(cdc: Cdc, sql: string): BoundQuery {
  const views: Record<string, BoundQuery> = {
    [FRESH_EVENTS]: eventsView(cdc, FRESH_EVENTS),
    [EARLIER_EVENTS]: eventsView(cdc, EARLIER_EVENTS),
  };
  return bindQuery(parseQuery(sql), ({ parts }) => required(views[parts.join()], 'a view of the events'));
}

function eventsView(cdc: Cdc, table: string): BoundQuery {
  const parsed = parseQuery('SELECT * FROM events');
  const added: SelectItem[] = [
    { kind: 'expression', expression: cdc.sequence, alias: '__sequence' },
    { kind: 'expression', expression: isTrue(cdc.deleteWhen, cdc), alias: '__deletes' },
    { kind: 'expression', expression: isTrue(cdc.truncateWhen, cdc), alias: '__truncates' },
  ];
  if (parsed.query.body.kind === 'select') parsed.query.body.items.push(...added);
  return bindQuery(parsed, () => table);
}
