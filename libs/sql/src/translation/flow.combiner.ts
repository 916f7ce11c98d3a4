import { type Place, required } from '@tidegate/core';
import {
  type Column,
  containsKind,
  type DataType,
  findColumn,
  findRepeated,
  isNested,
  sameType,
  STRING,
  typeName,
  UNKNOWN,
  VOID,
} from '../data-type.js';
import { offlineDialect } from '../dialects.js';
import { invalidSql } from '../sql.errors.js';
import type { Expression } from '../syntax/ast.js';
import type { ColumnSpec } from '../syntax/statement.ast.js';
import { widenedType } from '../type.widening.js';
import { positionalName, positionalNames } from './column.names.js';
import { type Relation, TRACE, withColumnNames } from './relation.js';
import { rowTranslator } from './rule.translator.js';
import type { SqlDialect } from './sql.dialect.js';
import { unify } from './type.coercion.js';
import { uncutValue, widenedValue } from './type.conversion.js';
import { type Drift, forbidAggregates, type Value } from './value.js';

/** What a dataset's rows must look like, beyond what its flows give. */
export interface DatasetTarget {
  /** The dataset's column list. It is empty where the dataset has none. */
  declared: readonly ColumnSpec[];
  /** The narrowest types that columns may have, such as those of a ONCE flow that has already run. */
  narrowestTypes?: readonly Column[];
  /** The columns that the table has already. A value of a narrower type, or with its fields in another order, is made to fit. */
  storedColumns?: readonly Column[];
  /** The declared columns that must take each value whole. Any other cuts a value to fit, as Spark does. */
  uncutColumns?: readonly string[];
  /** Whether a flow may leave out a declared column, as each of several flows can. */
  allowsGaps: boolean;
  at: Place;
}

/** A column of the dataset, with the SQL for its value in each flow. */
interface CombinedColumn extends Column {
  drift: Drift | undefined;
  sqlByFlow: string[];
}

/** The rows of one flow. With `where`, only those count that meet it once they have the dataset's columns. */
export interface FlowRows extends Relation {
  where?: Expression;
}

/** Puts the rows of a dataset's flows together by column name, and into the declared columns. */
export function combineFlows(flows: readonly FlowRows[], target: DatasetTarget, dialect = offlineDialect()): Relation {
  return inStoredTypes(unionOfFlows(flows, target, dialect), target, dialect);
}

/** The rows, with each column that has no declared type widened to hold the values which the table has stored too. */
function inStoredTypes(rows: Relation, { storedColumns = [], declared }: DatasetTarget, dialect: SqlDialect): Relation {
  const storedTypes = new Map(storedColumns.map(({ name, type }) => [name.toLowerCase(), type]));
  const columns = rows.columns.map((column) => {
    const stored = findColumn(declared, column.name)?.type ? undefined : storedTypes.get(column.name.toLowerCase());
    const type = stored && widenedType(stored, column.type);
    return type && !sameType(type, column.type) ? { ...column, type } : column;
  });
  if (columns.every((column, index) => column === rows.columns[index])) return rows;
  const values = rows.columns.map(({ type }, index) =>
    widenedValue({ sql: positionalName(index), type }, required(columns[index], 'a column'), dialect),
  );
  const hiddenValues = (rows.hidden ?? []).map((_, index) => positionalName(columns.length + index));
  return { ...rows, columns, sql: `SELECT ${[...values, ...hiddenValues].join(', ')} FROM ${fromItem(rows)}` };
}

function unionOfFlows(flows: readonly FlowRows[], target: DatasetTarget, dialect: SqlDialect): Relation {
  const { declared, narrowestTypes, at } = target;
  for (const { columns } of flows) {
    const repeated = findRepeated(columns);
    if (repeated) throw invalidSql(at, `The query gives two columns named "${repeated.name}". Rename one with AS.`);
  }
  const [only] = flows;
  if (only && flows.length === 1 && declared.length === 0 && !narrowestTypes)
    return filtered(only, only.where, dialect);

  const named = flows.map((flow) => matchToDeclared(flow, target));
  const columns = columnNames(named, target).map((name) => combineColumn(name, named, target, dialect));
  const hasTrace = flows.some(({ hidden }) => hidden?.includes(TRACE));
  const parts = named.map((flow, index) => {
    const values = columns.map(({ sqlByFlow }) => sqlByFlow[index]);
    if (hasTrace) values.push(traceSql(flow, dialect));
    const rows: Relation = {
      sql: `SELECT ${values.join(', ')} FROM ${fromItem(flow)}`,
      columns: columns.map(({ name, type, drift }) => ({ name, type, drift })),
      hidden: hasTrace ? [TRACE] : [],
      open: declared.length === 0 && flows.some(({ open }) => open),
      streaming: flows.some(({ streaming }) => streaming),
    };
    const whole = declared.some(({ generated }) => generated) ? withGenerated(rows, declared, dialect) : rows;
    return filtered(whole, flows[index]?.where, dialect);
  });
  return { ...required(parts[0], 'a flow'), sql: parts.map(({ sql }) => sql).join(' UNION ALL ') };
}

function filtered(rows: Relation, where: Expression | undefined, dialect: SqlDialect): Relation {
  if (!where) return rows;
  const condition = rowTranslator(rows, 'r', dialect).rowCondition(where, 'REPLACE WHERE');
  return { ...rows, sql: `SELECT * FROM ${fromItem(rows)} WHERE ${condition}` };
}

function traceSql({ columns, hidden }: Relation, dialect: SqlDialect): string {
  return hidden?.includes(TRACE) ? positionalName(columns.length) : dialect.nullOf(TRACE.type);
}

function fromItem({ sql, columns, hidden = [] }: Relation): string {
  return `(${sql}) AS r(${positionalNames(columns.length + hidden.length)})`;
}

/** The names of the columns that the flows fill. */
function columnNames(flows: readonly Relation[], { declared, narrowestTypes = [] }: DatasetTarget): string[] {
  if (declared.length > 0) return declared.filter(({ generated }) => !generated).map(({ name }) => name);
  const all = [...flows.flatMap(({ columns }) => columns), ...narrowestTypes];
  return all.filter((column) => findColumn(all, column.name) === column).map(({ name }) => name);
}

function combineColumn(
  name: string,
  flows: readonly Relation[],
  target: DatasetTarget,
  dialect: SqlDialect,
): CombinedColumn {
  const declared = findColumn(target.declared, name);
  const values = flows.map(({ columns, open }): Value => {
    const column = findColumn(columns, name);
    if (!column) return { sql: 'NULL', type: open ? UNKNOWN : VOID, label: name, at: target.at };
    const sql = positionalName(columns.indexOf(column));
    return { sql, type: column.type, drift: column.drift, label: name, at: declared?.at ?? target.at };
  });
  const merged = declared?.type ? undefined : mergedByFieldNames(name, values, target);
  const type = declared?.type ?? merged ?? commonType(name, values, target);
  const sqlByFlow = values.map((value) => {
    if (merged) return widenedValue(value, { name, type }, dialect);
    refuseBooleanMismatch(value, type);
    if (target.uncutColumns?.includes(name)) return uncutValue(value, { name, type }, dialect);
    return dialect.castToColumn(value, type);
  });
  return { name, type, drift: values.find(({ drift }) => drift)?.drift, sqlByFlow };
}

/**
 * For a column of structs: the type with the fields of all its flows. Undefined for any other column, and for structs that
 * have no field name in common, which are matched by position.
 */
function mergedByFieldNames(
  name: string,
  values: readonly Value[],
  { narrowestTypes = [] }: DatasetTarget,
): DataType | undefined {
  const types = [findColumn(narrowestTypes, name)?.type ?? VOID, ...values.map(({ type }) => type)];
  const [first, ...others] = types.filter(({ kind }) => kind !== 'void');
  if (!first || !containsKind(first, 'struct') || !others.every((other) => shareFieldName(first, other)))
    return undefined;
  return others.reduce<DataType | undefined>((soFar, other) => soFar && widenedType(soFar, other), first);
}

function shareFieldName(a: DataType, b: DataType): boolean {
  if (a.kind === 'array' && b.kind === 'array') return shareFieldName(a.element, b.element);
  if (a.kind === 'map' && b.kind === 'map') return shareFieldName(a.value, b.value);
  return a.kind === 'struct' && b.kind === 'struct' && a.fields.some(({ name }) => findColumn(b.fields, name));
}

/** The type of a column that has none declared. */
function commonType(name: string, values: readonly Value[], { narrowestTypes = [], at }: DatasetTarget): DataType {
  const candidates = [...values];
  const narrowest = findColumn(narrowestTypes, name);
  if (narrowest) candidates.push({ sql: 'NULL', type: narrowest.type, label: name, at });

  // A set operation would make a number of 00123 to match another flow's numbers. Text loses nothing.
  const hasText = candidates.some(({ type }) => type.kind === 'string');
  if (hasText && !values.some(({ type }) => isNested(type))) return STRING;
  return unify(candidates, at, `The column ${name}`).type;
}

/** Checks a flow's columns against the column list. A list without types renames them in order, if their names differ. */
function matchToDeclared(flow: Relation, { declared, allowsGaps, at }: DatasetTarget): Relation {
  if (declared.length === 0) return flow;
  const given = declared.filter(({ generated }) => !generated);
  const mustGiveAll = !flow.open && !allowsGaps;

  const extra = flow.columns.find(({ name }) => !findColumn(given, name));
  if (extra) {
    const names = given.map(({ name }) => name);
    const isRenaming = mustGiveAll && given.length === flow.columns.length && given.every(({ type }) => !type);
    if (isRenaming) return withColumnNames(flow, names);
    const fix = findColumn(declared, extra.name)
      ? 'which is generated. Take it out of the query'
      : 'which the column list lacks. Add it there, or take it out of the query';
    throw invalidSql(at, `The query gives the column "${extra.name}", ${fix}.`);
  }

  const missing = given.find(({ name }) => !findColumn(flow.columns, name));
  if (missing && mustGiveAll) {
    const message = `The query gives no column "${missing.name}". Add it there, or take it out of the column list.`;
    throw invalidSql(missing.at, message);
  }
  return flow;
}

/** Without a CAST, a boolean is only stored as text, and only text is stored as a boolean. */
function refuseBooleanMismatch(value: Value, type: DataType): void {
  const kinds = [value.type.kind, type.kind];
  if (!kinds.includes('boolean')) return;
  if (kinds.every((kind) => ['boolean', 'string', 'void', 'unknown'].includes(kind))) return;
  const message = `"${value.label}" is declared as ${typeName(type)}, and the query gives ${typeName(value.type)}. CAST it.`;
  throw invalidSql(value.at, message);
}

function withGenerated(rows: Relation, declared: readonly ColumnSpec[], dialect: SqlDialect): Relation {
  const expressions = rowTranslator(rows, 'r', dialect);
  const columns = declared.map(({ name, type: declaredType, generated, at }) => {
    const node: Expression = generated ?? { kind: 'column', parts: [name], at };
    const value = forbidAggregates(expressions.translate(node), 'GENERATED');
    const type = declaredType ?? value.type;
    return { name, type, drift: value.drift, sql: dialect.castToColumn(value, type) };
  });
  const values = columns.map(({ sql }) => sql);
  if (rows.hidden?.includes(TRACE)) values.push(`r.${positionalName(rows.columns.length)}`);
  const sql = `SELECT ${values.join(', ')} FROM ${fromItem(rows)}`;
  return { ...rows, sql, columns: columns.map(({ name, type, drift }) => ({ name, type, drift })) };
}
