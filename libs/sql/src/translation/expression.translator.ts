import type { Place } from '@tidegate/core';
import {
  BOOLEAN,
  containsKind,
  DATE,
  findColumn,
  isIntegral,
  STRING,
  typeName,
  UNKNOWN,
  type DataType,
} from '../data-type.js';
import { condition } from '../functions/conditional.functions.js';
import { addInterval } from '../functions/datetime.functions.js';
import { comparable } from '../functions/predicate.functions.js';
import { sparkCast, sparkInterval, sparkLiteral, sparkText } from '../spark/spark.text.js';
import { invalidSql, notOnSpark, unlessUnsupported, unsupported } from '../sql.errors.js';
import { RUN_DATE, type Expression, type ExpressionOf, type Query } from '../syntax/ast.js';
import { translateCall } from './call.translator.js';
import { cast } from './cast.js';
import { aligned, isSpark, type Dialect } from './dialect.js';
import { isVolatile, parameterVariable, positionalName, quoteText, typed } from './duckdb.text.js';
import { field } from './field.js';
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
  dialect: Dialect;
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

  get dialect(): Dialect {
    return this.surroundings.dialect;
  }

  /** The type that Spark gives this SQL, with a NULL in the place of each column. */
  askType(sql: string, at: Place): DataType {
    const types: DataType[] = [];
    const probe = sql.replace(/`(?:[^`]|``)*`|'[^']*'|\b(?:r\d*\.c\d+|l\d+_\d+)\b/g, (name) => {
      const type = this.parameters.find((each) => each.sql === name)?.type ?? this.scope.typeOf(name);
      if (type) types.push(type);
      return type ? sparkCast('NULL', type) : name;
    });
    const isAskable = this.scope.open.length === 0 && !types.some((type) => containsKind(type, 'unknown'));
    return (isAskable && this.dialect.typeOf(`SELECT ${probe}`, at)) || UNKNOWN;
  }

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
    const rows = forbid(translateCall(node, this, this.surroundings.dialect, true), node.name, 'window');
    const row = rows.type.kind === 'array' ? rows.type.element : undefined;
    if (row?.kind !== 'struct') {
      if (this.dialect.isAsked)
        throw notOnSpark(node.at, `${node.name} of this value`, 'CAST it to an array or a map first.');
      return undefined;
    }
    const drift = driftOf(rows.operands ?? []);
    if (isSpark(this.dialect)) {
      const sql = isOuter ? rows.sql.replace(/^`(explode|posexplode|inline)`/, '`$1_outer`') : rows.sql;
      const count = row.fields.length;
      return row.fields.map(({ name, type }, index) => ({
        sql,
        type,
        label: name,
        operands: [rows],
        drift,
        generated: { index, count },
        at: node.at,
      }));
    }
    const list = isOuter
      ? `list_transform([${rows.sql}], lambda made: CASE WHEN len(made) > 0 THEN made ELSE [NULL] END)[1]`
      : rows.sql;
    return row.fields.map(({ name }) => ({
      ...field({ ...rows, sql: `unnest(${list})`, type: row }, name, node.at, this.dialect),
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
    const onSpark = isSpark(this.dialect);
    switch (node.kind) {
      case 'literal': {
        const { type, text } = node;
        if (text === null) return { sql: 'NULL', type, label: 'NULL', at };
        return {
          sql: onSpark ? sparkLiteral(text, type) : typed(quoteText(text), type),
          type,
          label: text,
          constant: text,
          at,
        };
      }
      case 'interval':
        if (onSpark) return { sql: sparkInterval(node), type: UNKNOWN, label: 'INTERVAL', at };
        throw unsupported(at, 'An interval, here,', 'Add it to, or subtract it from, a date or a timestamp.');
      case 'lambda':
      case 'named':
      case 'star':
        throw unsupported(at, `${node.kind === 'lambda' ? 'A lambda' : 'This'}, here,`);
      case 'parameter': {
        const [type, drift] = node.name === RUN_DATE ? [DATE, 'mixed' as const] : [STRING];
        const value = this.dialect.parameters?.[node.name];
        return {
          sql: onSpark
            ? sparkCast(value === undefined ? 'NULL' : sparkText(value), type)
            : typed(`getvariable('${parameterVariable(node.name)}')`, type),
          type,
          label: node.name,
          drift,
          at,
        };
      }
      case 'column':
        return this.column(node.parts, at);
      case 'field':
        return field(this.translate(node.operand), node.name, at, this.dialect);
      case 'json': {
        if (onSpark) throw notOnSpark(at, 'A path after a colon', 'Use get_json_object, or from_json.');
        const operand = this.translate(node.operand);
        const label = node.path.findLast((step) => step.kind === 'field')?.name ?? operand.label;
        const sql = extractJson(coerce(operand, STRING, 'A JSON path'), node.path);
        return { sql, type: STRING, label, isJsonText: true, operands: [operand], at };
      }
      case 'cast': {
        const operand = this.translate(node.operand);
        const keepsName = ['column', 'field', 'json', 'cast'].includes(node.operand.kind);
        const label = keepsName ? operand.label : `CAST(${operand.label} AS ${typeName(node.to).toUpperCase()})`;
        const translated = () => cast(operand, node.to, node.orNull);
        if (onSpark) unlessUnsupported(translated);
        return {
          sql: onSpark ? sparkCast(operand.sql, node.to, node.orNull) : translated(),
          type: node.to,
          label,
          operands: [operand],
          at,
        };
      }
      case 'call':
        return this.intervalArithmetic(node) ?? translateCall(node, this, this.surroundings.dialect);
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
    const pairs = operands.map((value, index) => {
      const pair = [value, { sql: positionalName(index), type: types[index] ?? UNKNOWN, label: 'the subquery', at }];
      return aligned(this.dialect, pair, comparable({ name: 'IN', at }, pair));
    });
    const side = (index: number) => pairs.map((pair) => pair[index]).join(', ');
    const label = `(${operands.map((each) => each.label).join(', ')} IN (listquery()))`;
    return { sql: `((${side(0)}) IN (SELECT ${side(1)} FROM (${relation.sql})))`, type: BOOLEAN, label, operands, at };
  }

  private column(parts: string[], at: Place): Value {
    const [first = '', ...rest] = parts;
    const withFields = (value: Value, names: string[]) =>
      names.reduce((inner, name) => field(inner, name, at, this.dialect), value);
    const parameter = findColumn(this.parameters, first);
    if (parameter) return withFields({ sql: parameter.sql, type: parameter.type, label: first, at }, rest);

    const own = this.scope.findOwn(parts, at);
    const alias = this.aliases && findColumn(this.aliases.values, first);
    const isAlias = alias && (own ? rest.length === 0 && this.aliases.winsOver(own.value) : !this.scope.open.length);
    if (isAlias && isVolatile(alias.value.sql)) {
      throw unsupported(at, `Using the random value ${first} twice in one SELECT`, 'Compute it in a subquery.');
    }
    if (isAlias && alias.value.generated)
      throw notOnSpark(at, `Using the generated column ${first} in its own SELECT`, 'Make the rows in a subquery.');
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
    const made = (result: Result): Value => ({
      sql: result.sql,
      type: result.type,
      label: `${value.label} ${name} INTERVAL`,
      operands: [value, ...factors],
      at,
    });
    // Spark's product of days is a span of seconds, so it makes a timestamp of a date.
    const added = (times: string) =>
      addInterval(value, factors.length > 0 ? { ...interval, wholeDays: interval.seconds === 0 } : interval, times, at);
    if (isSpark(this.dialect)) {
      const sql = `(${value.sql} ${name} ${[sparkInterval(interval), ...factors.map((factor) => factor.sql)].join(' * ')})`;
      const type = unlessUnsupported(() => added('1').type) ?? UNKNOWN;
      return made({ sql, type: type.kind === 'unknown' ? this.askType(sql, at) : type });
    }
    if (factors.some(({ type }) => !isIntegral(type) && type.kind !== 'unknown'))
      throw unsupported(at, 'A fraction of an interval', 'Use a smaller unit.');
    return made(added(`(${[name === '+' ? '1' : '-1', ...factors.map(({ sql }) => sql)].join(' * ')})`));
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
