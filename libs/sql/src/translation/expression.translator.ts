import { type Place, suggest, TidegateError } from '@tidegate/core';
import { BOOLEAN, containsKind, type DataType, DATE, findColumn, STRING, typeName, UNKNOWN } from '../data-type.js';
import { condition } from '../functions/conditional.functions.js';
import { addInterval } from '../functions/datetime.functions.js';
import { comparable, requireOrder } from '../functions/predicate.functions.js';
import { invalidSql, unsupported } from '../sql.errors.js';
import { type Expression, type ExpressionOf, type Query, RUN_DATE, type SortKey, type Window } from '../syntax/ast.js';
import { cast } from './cast.js';
import { isVolatile, parameterVariable, positionalName, quoteText, typed } from './duckdb.text.js';
import { findFunction } from './function.registry.js';
import { extractJson } from './json.path.js';
import type { Relation, Scope } from './scope.js';
import { Call, type SparkFunction } from './spark.function.js';
import { coerce } from './type.coercion.js';
import { driftOf, findRole, type Result, type Value } from './value.js';

/** The select list's aliases, for the clauses that can use them. */
export interface Aliases {
  values: readonly { name: string; value: Value }[];
  /** Whether an alias wins over this column of the same name. */
  winsOver: (column: Value) => boolean;
}

const OPERATOR_LABELS = new Set('+ - * / % div = == <> != < <= > >= <=> and or'.split(' '));

export function sortDirection({ descending, nullsFirst }: SortKey, { type, at }: Value): string {
  requireOrder(type, at);
  return `${descending ? 'DESC' : 'ASC'} NULLS ${nullsFirst ? 'FIRST' : 'LAST'}`;
}

/** Refuses an aggregate or window function where the clause can't have one. */
export function forbid(value: Value, clause: string, ...roles: Value['role'][]): Value {
  for (const role of roles) {
    const found = findRole(value, role);
    if (found)
      throw invalidSql(
        found.at,
        `${clause} can't hold an aggregate or a window function. Compute it in a subquery or view.`,
      );
  }
  return value;
}

export class ExpressionTranslator {
  constructor(
    private readonly scope: Scope,
    private readonly subquery: (query: Query, outer: Scope) => Relation,
    private readonly aliases?: Aliases,
  ) {}

  using(aliases: Aliases | undefined): ExpressionTranslator {
    return new ExpressionTranslator(this.scope, this.subquery, aliases);
  }

  /** A WHERE or an ON. Its conjuncts stay apart, so that DuckDB can join and prune by them. */
  filter(expression: Expression, clause: string): string {
    const conjuncts = expression.kind === 'call' && expression.name === 'and' ? expression.args : [expression];
    return conjuncts.map((each) => this.rowCondition(each, clause)).join(' AND ');
  }

  /** A test on single rows. */
  rowCondition(expression: Expression, clause: string): string {
    return condition(forbid(this.translate(expression), clause, 'aggregate', 'window'), clause);
  }

  translate(node: Expression): Value {
    const value = this.translateNode(node);
    return { ...value, drift: value.drift ?? driftOf(value.operands ?? []) };
  }

  private translateNode(node: Expression): Value {
    const { at } = node;
    switch (node.kind) {
      case 'literal': {
        const { type, text } = node;
        if (text === null) return { sql: 'NULL', type, label: 'NULL', at };
        return { sql: typed(quoteText(text), type), type, label: text, constant: text, at };
      }
      case 'interval':
        throw unsupported(at, 'An interval, here,', 'Add it to, or subtract it from, a date or a timestamp.');
      case 'parameter': {
        const [type, drift] = node.name === RUN_DATE ? [DATE, 'mixed' as const] : [STRING];
        return {
          sql: typed(`getvariable('${parameterVariable(node.name)}')`, type),
          type,
          label: node.name,
          drift,
          at,
        };
      }
      case 'column':
        return this.column(node.parts, at);
      case 'field':
        return field(this.translate(node.operand), node.name, at);
      case 'json': {
        const operand = this.translate(node.operand);
        const label = node.path.findLast((step) => step.kind === 'field')?.name ?? operand.label;
        const sql = extractJson(coerce(operand, STRING, 'A JSON path'), node.path);
        return { sql, type: STRING, label, isJsonText: true, operands: [operand], at };
      }
      case 'cast': {
        const operand = this.translate(node.operand);
        const keepsName = ['column', 'field', 'json', 'cast'].includes(node.operand.kind);
        const label = keepsName ? operand.label : `CAST(${operand.label} AS ${typeName(node.to).toUpperCase()})`;
        return { sql: cast(operand, node.to, node.orNull), type: node.to, label, operands: [operand], at };
      }
      case 'call':
        return this.intervalArithmetic(node) ?? this.call(node);
      case 'subquery': {
        const relation = this.unstreamed(node.query);
        if (node.form === 'exists') return { sql: `(EXISTS (${relation.sql}))`, type: BOOLEAN, label: 'exists()', at };
        return { sql: `(${relation.sql})`, type: onlyType(relation, at), label: 'scalarsubquery()', at };
      }
      case 'in-subquery': {
        const [operand, relation] = [this.translate(node.operand), this.unstreamed(node.query)];
        const choice = { sql: positionalName(0), type: onlyType(relation, at), label: 'the subquery', at };
        const [left = '', right = ''] = comparable({ name: 'IN', at }, [operand, choice]);
        const sql = `(${left} IN (SELECT ${right} FROM (${relation.sql})))`;
        return { sql, type: BOOLEAN, label: `(${operand.label} IN (listquery()))`, operands: [operand], at };
      }
    }
  }

  private column(parts: string[], at: Place): Value {
    const own = this.scope.findOwn(parts, at);
    const [first = '', ...rest] = parts;
    const alias = this.aliases && findColumn(this.aliases.values, first);
    const isAlias = alias && (own ? rest.length === 0 && this.aliases.winsOver(own.value) : !this.scope.open.length);
    if (isAlias && isVolatile(alias.value.sql)) {
      throw unsupported(at, `Using the random value ${first} twice in one SELECT`, 'Compute it in a subquery.');
    }
    const found = isAlias ? { value: { ...alias.value, label: first }, fields: rest } : this.scope.find(parts, at);
    if (!found) throw this.scope.unknownColumn(parts, at);
    return found.fields.reduce((value, name) => field(value, name, at), found.value);
  }

  private intervalArithmetic({ name, args, at }: ExpressionOf<'call'>): Value | undefined {
    if (name !== '+' && name !== '-') return undefined;
    const [other, interval] = name === '+' && args[0]?.kind === 'interval' ? args.toReversed() : args;
    if (!other || interval?.kind !== 'interval') return undefined;
    const value = this.translate(other);
    const { sql, type } = addInterval(value, interval, name === '+' ? 1 : -1, at);
    return { sql, type, label: `${value.label} ${name} INTERVAL`, operands: [value], at };
  }

  private call(node: ExpressionOf<'call'>): Value {
    const { name, at } = node;
    const definition = findFunction(name, at);
    checkUse(node, definition);
    const isAggregate = definition.kind === 'aggregate' && !node.over;
    // Inside an aggregate, a name means the input column, even where an alias has the same.
    const inner = isAggregate ? this.using(this.aliases && { ...this.aliases, winsOver: () => false }) : this;
    const args = node.args.map((argument) => inner.translate(argument));
    if (isAggregate) for (const argument of args) forbid(argument, name, 'aggregate', 'window');

    const window = node.over && this.window(node.over);
    const modifiers = {
      distinct: node.distinct ? 'DISTINCT ' : '',
      filter: node.filter ? ` FILTER (WHERE ${inner.rowCondition(node.filter, 'FILTER')})` : '',
      over: window ? ` OVER (${window.sql})` : '',
    };
    const isUnknown = !definition.takesUnknown && args.some(({ type }) => containsKind(type, 'unknown'));
    const { sql, type }: Result = isUnknown
      ? { sql: 'NULL', type: UNKNOWN }
      : definition.translate(new Call(name, args, at, modifiers));

    const labels = args.map(({ label }) => label);
    const label = OPERATOR_LABELS.has(name)
      ? `(${labels.join(` ${name.toUpperCase()} `)})`
      : `${name}(${modifiers.distinct}${labels.join(', ')})`;
    const role = window ? 'window' : isAggregate ? 'aggregate' : undefined;
    return { sql, type, label, role, drift: definition.drift, operands: [...args, ...(window?.keys ?? [])], at };
  }

  private window({ partitionBy, orderBy, frame }: Window): { sql: string; keys: Value[] } {
    const partitions = partitionBy.map((key) => this.translate(key));
    const order = orderBy.map((key) => {
      const value = this.translate(key.expression);
      return { value, direction: sortDirection(key, value) };
    });
    const clauses = [
      partitions.length > 0 && `PARTITION BY ${partitions.map(({ sql }) => sql).join(', ')}`,
      order.length > 0 && `ORDER BY ${order.map(({ value, direction }) => `${value.sql} ${direction}`).join(', ')}`,
      frame,
    ];
    return { sql: clauses.filter(Boolean).join(' '), keys: [...partitions, ...order.map(({ value }) => value)] };
  }

  private unstreamed(query: Query): Relation {
    const relation = this.subquery(query, this.scope);
    if (relation.streaming) throw unsupported(query.at, 'STREAM in a subquery', 'Read the whole table there.');
    return relation;
  }
}

function checkUse({ name, args, at, distinct, filter, over }: ExpressionOf<'call'>, definition: SparkFunction): void {
  const [least, most] = definition.arity;
  if (args.length < least || args.length > most) {
    const range = most === Infinity ? `${least} or more` : [...new Set([least, most])].join(' to ');
    throw unsupported(at, `${name} with ${args.length} argument${args.length === 1 ? '' : 's'}`, `Give it ${range}.`);
  }
  if (definition.kind !== 'aggregate' && (distinct || filter)) {
    throw invalidSql(at, `${name} is not an aggregate, so it takes no DISTINCT or FILTER.`);
  }
  if (definition.kind === 'scalar' && over) throw invalidSql(at, `${name} is not a window function. Remove OVER.`);
  if (definition.kind === 'window' && !over?.orderBy.length) throw invalidSql(at, `${name} needs OVER (ORDER BY ...).`);
}

function onlyType({ columns, open }: Relation, at: Place): DataType {
  const [column, second] = columns;
  if (open) return UNKNOWN;
  if (column && !second) return column.type;
  throw invalidSql(at, `This subquery must give one column, and gives ${columns.length}.`);
}

export function field(value: Value, name: string, at: Place): Value {
  const { type } = value;
  if (type.kind === 'unknown') return { sql: 'NULL', type, label: name, at };
  if (type.kind === 'array' || type.kind === 'map') throw unsupported(at, `.${name} on ${typeName(type)}`);
  if (type.kind !== 'struct')
    throw invalidSql(at, `${value.label} is ${typeName(type)}, so it has no field "${name}".`);
  const found = findColumn(type.fields, name);
  if (!found) {
    const names = type.fields.map((each) => each.name);
    throw new TidegateError('unknown_column', `${value.label} has no field "${name}". ${suggest(name, names)}`, { at });
  }
  const sql = `struct_extract(${value.sql}, ${quoteText(found.name)})`;
  return { sql, type: found.type, label: name, operands: [value], at };
}
