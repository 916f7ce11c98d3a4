import { type Place, suggest, TidegateError } from '@tidegate/core';
import {
  arrayOf,
  BOOLEAN,
  type DataType,
  DATE,
  findColumn,
  isIntegral,
  STRING,
  typeName,
  UNKNOWN,
} from '../data-type.js';
import { condition } from '../functions/conditional.functions.js';
import { addInterval } from '../functions/datetime.functions.js';
import type { NativeTypes } from '../functions/duckdb.functions.js';
import { comparable } from '../functions/predicate.functions.js';
import { invalidSql, unsupported } from '../sql.errors.js';
import { type Expression, type ExpressionOf, type Query, RUN_DATE } from '../syntax/ast.js';
import { translateCall } from './call.translator.js';
import { cast } from './cast.js';
import { isVolatile, mapList, parameterVariable, positionalName, quoteText, typed } from './duckdb.text.js';
import { extractJson } from './json.path.js';
import type { Relation, Scope } from './scope.js';
import { coerce } from './type.coercion.js';
import { driftOf, forbid, type Result, type Value } from './value.js';

/** The select list's aliases, for the clauses that can use them. */
export interface Aliases {
  values: readonly { name: string; value: Value }[];
  /** Whether an alias wins over this column of the same name. */
  winsOver: (column: Value) => boolean;
}

/** What the expressions of one statement share. */
export interface Surroundings {
  subquery(query: Query, outer: Scope): Relation;
  natives: NativeTypes;
  /** Throws once the statement has grown past all reason, as views or aliases that each use the last twice make it. */
  spend(sql: string, at: Place): void;
}

export class ExpressionTranslator {
  constructor(
    private readonly scope: Scope,
    private readonly surroundings: Surroundings,
    private readonly aliases?: Aliases,
    /** The parameters of the lambdas that it is inside, innermost first. */
    private readonly parameters: readonly (Result & { name: string })[] = [],
  ) {}

  get depth(): number {
    return this.parameters.length;
  }

  using(aliases: Aliases | undefined): ExpressionTranslator {
    return new ExpressionTranslator(this.scope, this.surroundings, aliases, this.parameters);
  }

  /** There a name means the input column, even where an alias has the same. */
  insideAggregate(): ExpressionTranslator {
    return this.using(this.aliases && { ...this.aliases, winsOver: () => false });
  }

  withParameters(names: readonly string[], values: readonly Result[]): ExpressionTranslator {
    const bound = values.slice(0, names.length).map((value, index) => ({ ...value, name: names[index] ?? '' }));
    return new ExpressionTranslator(this.scope, this.surroundings, this.aliases, [...bound, ...this.parameters]);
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
    this.surroundings.spend(value.sql, node.at);
    return { ...value, label: value.label.slice(0, MAX_LABEL), drift: value.drift ?? driftOf(value.operands ?? []) };
  }

  /** The columns that a generator such as `explode` makes. Undefined where they aren't known yet. */
  generate(node: ExpressionOf<'call'>, isOuter = node.name.endsWith('_outer')): Value[] | undefined {
    const rows = forbid(translateCall(node, this, this.surroundings.natives, true), node.name, 'window');
    const row = rows.type.kind === 'array' ? rows.type.element : undefined;
    if (row?.kind !== 'struct') return undefined;
    const list = isOuter
      ? `list_transform([${rows.sql}], lambda made: CASE WHEN len(made) > 0 THEN made ELSE [NULL] END)[1]`
      : rows.sql;
    const drift = driftOf(rows.operands ?? []);
    return row.fields.map(({ name }) => ({
      ...field({ ...rows, sql: `unnest(${list})`, type: row }, name, node.at),
      drift,
    }));
  }

  /** The columns that `*` or `t.*` stands for as an argument. */
  expand({ qualifier, except, at }: ExpressionOf<'star'>): Expression[] {
    const found = this.scope.star(qualifier);
    if (!found) throw invalidSql(at, `There is no table for ${[...qualifier, '*'].join('.')} here.`);
    if (found.open) return [{ kind: 'column', parts: ['*'], at }];
    return found.columns
      .filter(
        ({ name }) =>
          !findColumn(
            except.map((each) => ({ name: each })),
            name,
          ),
      )
      .map((column) => ({ kind: 'column', parts: [...column.qualifier, column.name], at }));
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
      case 'lambda':
      case 'named':
      case 'star':
        throw unsupported(at, `${node.kind === 'lambda' ? 'A lambda' : 'This'}, here,`);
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
        return this.intervalArithmetic(node) ?? translateCall(node, this, this.surroundings.natives);
      case 'subquery': {
        const relation = this.unstreamed(node.query);
        if (node.form === 'exists') return { sql: `(EXISTS (${relation.sql}))`, type: BOOLEAN, label: 'exists()', at };
        return {
          sql: `(${relation.sql})`,
          type: typesOf(relation, 1, at)[0] ?? UNKNOWN,
          label: 'scalarsubquery()',
          at,
        };
      }
      case 'in-subquery':
        return this.inSubquery(node);
    }
  }

  private inSubquery({ operand, query, at }: ExpressionOf<'in-subquery'>): Value {
    const operands = (operand.kind === 'call' && operand.isTuple ? operand.args : [operand]).map((each) =>
      this.translate(each),
    );
    const relation = this.unstreamed(query);
    const types = typesOf(relation, operands.length, at);
    const pairs = operands.map((value, index) =>
      comparable({ name: 'IN', at }, [
        value,
        { sql: positionalName(index), type: types[index] ?? UNKNOWN, label: 'the subquery', at },
      ]),
    );
    const side = (index: number) => pairs.map((pair) => pair[index]).join(', ');
    const label = `(${operands.map((each) => each.label).join(', ')} IN (listquery()))`;
    return { sql: `((${side(0)}) IN (SELECT ${side(1)} FROM (${relation.sql})))`, type: BOOLEAN, label, operands, at };
  }

  private column(parts: string[], at: Place): Value {
    const [first = '', ...rest] = parts;
    const withFields = (value: Value, names: string[]) => names.reduce((inner, name) => field(inner, name, at), value);
    const parameter = findColumn(this.parameters, first);
    if (parameter) return withFields({ sql: parameter.sql, type: parameter.type, label: first, at }, rest);

    const own = this.scope.findOwn(parts, at);
    const alias = this.aliases && findColumn(this.aliases.values, first);
    const isAlias = alias && (own ? rest.length === 0 && this.aliases.winsOver(own.value) : !this.scope.open.length);
    if (isAlias && isVolatile(alias.value.sql)) {
      throw unsupported(at, `Using the random value ${first} twice in one SELECT`, 'Compute it in a subquery.');
    }
    const found = isAlias ? { value: { ...alias.value, label: first }, fields: rest } : this.scope.find(parts, at);
    if (!found) throw this.scope.unknownColumn(parts, at);
    return withFields(found.value, found.fields);
  }

  /** A time, plus or minus an interval or a whole multiple of one. */
  private intervalArithmetic({ name, args, at }: ExpressionOf<'call'>): Value | undefined {
    if (name !== '+' && name !== '-') return undefined;
    const factorsOf = (node: Expression | undefined) =>
      node?.kind === 'call' && node.name === '*' ? node.args : node ? [node] : [];
    const intervalIn = (node: Expression | undefined) => factorsOf(node).find((factor) => factor.kind === 'interval');
    const [other, span] = name === '+' && intervalIn(args[0]) ? args.toReversed() : args;
    const interval = intervalIn(span);
    if (!other || !interval) return undefined;

    const value = this.translate(other);
    const factors = factorsOf(span)
      .filter((factor) => factor !== interval)
      .map((factor) => this.translate(factor));
    if (factors.some(({ type }) => !isIntegral(type) && type.kind !== 'unknown'))
      throw unsupported(at, 'A fraction of an interval', 'Use a smaller unit.');
    const times = `(${[name === '+' ? '1' : '-1', ...factors.map(({ sql }) => sql)].join(' * ')})`;
    // Spark's product of days is a span of seconds, so it makes a timestamp of a date.
    const { sql, type } = addInterval(
      value,
      factors.length > 0 ? { ...interval, wholeDays: interval.seconds === 0 } : interval,
      times,
      at,
    );
    return { sql, type, label: `${value.label} ${name} INTERVAL`, operands: [value, ...factors], at };
  }

  private unstreamed(query: Query): Relation {
    const relation = this.surroundings.subquery(query, this.scope);
    if (relation.streaming) throw unsupported(query.at, 'STREAM in a subquery', 'Read the whole table there.');
    return relation;
  }
}

const MAX_LABEL = 1000;

function typesOf({ columns, open }: Relation, count: number, at: Place): DataType[] {
  if (open) return [];
  if (columns.length === count) return columns.map(({ type }) => type);
  throw invalidSql(
    at,
    `This subquery must give ${count === 1 ? 'one column' : `${count} columns`}, and gives ${columns.length}.`,
  );
}

export function field(value: Value, name: string, at: Place): Value {
  const { type } = value;
  const made = (result: Result): Value => ({ sql: result.sql, type: result.type, label: name, operands: [value], at });
  if (type.kind === 'unknown') return { sql: 'NULL', type, label: name, at };
  if (type.kind === 'map' && type.key.kind === 'string')
    return made({ sql: `map_extract_value(${value.sql}, ${quoteText(name)})`, type: type.value });
  if (type.kind === 'array' && (type.element.kind === 'struct' || type.element.kind === 'unknown')) {
    const of = (sql: string) => field({ ...value, sql, type: type.element }, name, at);
    return made({ sql: mapList(value.sql, (item) => of(item).sql), type: arrayOf(of('').type) });
  }
  if (type.kind !== 'struct')
    throw invalidSql(at, `${value.label} is ${typeName(type)}, so it has no field "${name}".`);
  const found = findColumn(type.fields, name);
  if (!found) {
    const names = type.fields.map((each) => each.name);
    throw new TidegateError('unknown_column', `${value.label} has no field "${name}". ${suggest(name, names)}`, { at });
  }
  return made({ sql: `struct_extract(${value.sql}, ${quoteText(found.name)})`, type: found.type });
}
