import { containsKind, INT, UNKNOWN, VOID } from '../data-type.js';
import { duckdbFunction } from '../functions/duckdb.functions.js';
import { requireEquality } from '../functions/predicate.functions.js';
import { sparkCall } from '../spark/spark.call.js';
import { sparkCast, sparkInterval } from '../spark/spark.text.js';
import { invalidSql, unlessUnsupported, unsupported } from '../sql.errors.js';
import type { Expression, ExpressionOf, SortKey, Window } from '../syntax/ast.js';
import { isSpark, type Dialect } from './dialect.js';
import type { ExpressionTranslator } from './expression.translator.js';
import { findFunction } from './function.registry.js';
import { sortable } from './sort.key.js';
import { Call, type Modifiers, type SparkFunction } from './spark.function.js';
import { forbid, type Result, type Value } from './value.js';

type CallNode = ExpressionOf<'call'>;

const OPERATOR_LABELS = new Set('+ - * / % div = == <> != < <= > >= <=> and or & | ^'.split(' '));

/** `sql` is the value's own, or its position in the select list. */
export function sortTerm(
  { descending, nullsFirst }: SortKey,
  { type, at, sql: own }: Value,
  dialect: Dialect,
  sql = own,
): string {
  requireEquality(type, at);
  const key = isSpark(dialect) ? own : sortable(own, type);
  return `${key === own ? sql : key} ${descending ? 'DESC' : 'ASC'} NULLS ${nullsFirst ? 'FIRST' : 'LAST'}`;
}

export function translateCall(
  node: CallNode,
  outer: ExpressionTranslator,
  dialect: Dialect,
  mayGenerate = false,
): Value {
  const { name, at } = node;
  const definition = name.startsWith('duckdb.')
    ? duckdbFunction(name.slice('duckdb.'.length), at, dialect)
    : findFunction(name, at, dialect);
  if (definition.kind === 'generator' && !mayGenerate) {
    throw invalidSql(at, `${name} makes rows, so it must stand by itself in a SELECT, or in a LATERAL VIEW.`);
  }
  const isAggregate = definition.kind === 'aggregate' && !node.over;
  const inner = isAggregate ? outer.insideAggregate() : outer;
  const nodes = node.args.flatMap((argument) => (argument.kind === 'star' ? outer.expand(argument) : [argument]));
  const args = nodes.map((argument) => argumentOf(argument, definition, inner));
  checkUse(node, args.length, definition, dialect);
  if (isAggregate) for (const argument of args) forbid(argument, name, 'aggregate', 'window');

  const window = node.over && translateWindow(node.over, outer);
  const order = node.order && translateWindow({ partitionBy: [], orderBy: node.order, frame: undefined }, inner);
  const [bodies, texts] = [[] as Value[], args.map(({ sql }) => sql)];
  const modifiers: Modifiers = {
    distinct: node.distinct,
    filter: node.filter && inner.rowCondition(node.filter, 'FILTER'),
    over: window?.sql,
    order: order?.sql.replace('ORDER BY ', ''),
    ignoresNulls: node.ignoresNulls,
    depth: outer.depth,
    lambda: (index, params, least) => {
      const lambda = nodes[index];
      if (lambda?.kind !== 'lambda' || lambda.params.length < least || lambda.params.length > params.length) {
        const example = least > 1 ? '(a, b) -> a + b' : 'x -> x > 0';
        throw invalidSql(lambda?.at ?? at, `Argument ${index + 1} of ${name} must be a lambda, such as ${example}.`);
      }
      const named = isSpark(dialect)
        ? params.map(({ type }, place) => ({ type, sql: `l${outer.depth}_${place}` }))
        : params;
      const body = inner.withParameters(lambda.params, named).translate(lambda.operand);
      bodies.push(body);
      const names = named.slice(0, lambda.params.length).map(({ sql }) => sql);
      texts[index] = `${names.length > 1 ? `(${names.join(', ')})` : names.join()} -> ${body.sql}`;
      return body;
    },
  };
  const isUnknown = !definition.takesUnknown && args.some(({ type }) => containsKind(type, 'unknown'));
  const translated = (): Result =>
    isUnknown ? { sql: 'NULL', type: UNKNOWN } : definition.translate(new Call(name, args, at, modifiers));
  // Spark gets the call as it was written. The translation only tells its type or, where there is none, Spark does.
  const onSpark = (): Result => {
    const known = unlessUnsupported(() => (isArityKnown(args.length, definition) ? translated().type : undefined));
    nodes.forEach((each, index) => {
      if (each.kind === 'lambda' && texts[index] === 'NULL')
        modifiers.lambda?.(
          index,
          each.params.map(() => ({ sql: '', type: UNKNOWN })),
          1,
        );
    });
    const text = sparkCall(node, texts, args, modifiers);
    if (known && (definition.kind === 'generator' || !containsKind(known, 'unknown')))
      return { sql: name === 'arrays_zip' ? sparkCast(text, known) : text, type: known };
    return { sql: text, type: definition.kind === 'generator' ? UNKNOWN : outer.askType(text, at) };
  };
  const { sql, type } = isSpark(dialect) ? onSpark() : translated();

  const labels = args.map(({ label }) => label);
  const label = OPERATOR_LABELS.has(name)
    ? `(${labels.join(` ${name.toUpperCase()} `)})`
    : `${name}(${node.distinct ? 'DISTINCT ' : ''}${labels.join(', ')})`;
  const role = window ? 'window' : isAggregate ? 'aggregate' : undefined;
  const drift = definition.drift ?? (args.length === 0 ? definition.driftWithoutArguments : undefined);
  return { sql, type, label, role, drift, operands: [...args, ...bodies, ...(window?.keys ?? [])], at };
}

/** A lambda is translated only when its function has said what its parameters are. */
function argumentOf(
  node: Expression,
  { takesLambda, takesInterval }: SparkFunction,
  translator: ExpressionTranslator,
): Value {
  const { at } = node;
  if (node.kind === 'lambda' && takesLambda) return { sql: 'NULL', type: VOID, label: 'lambdafunction()', at };
  if (node.kind === 'interval' && takesInterval)
    return { sql: sparkInterval(node), type: INT, label: 'INTERVAL', interval: node, at };
  if (node.kind === 'named') return { ...translator.translate(node.operand), name: node.name };
  const value = translator.translate(node);
  return { ...value, name: node.kind === 'column' || node.kind === 'field' ? value.label : undefined };
}

function translateWindow(
  { partitionBy, orderBy, frame }: Window,
  translator: ExpressionTranslator,
): { sql: string; keys: Value[] } {
  const partitions = partitionBy.map((key) => translator.translate(key));
  const order = orderBy.map((key) => ({ key, value: translator.translate(key.expression) }));
  // Beside a date, Spark takes a plain offset for days.
  const { dialect } = translator;
  const bounds = isSpark(dialect)
    ? frame?.replace(/\(to_months\((-?\d+)\) \+ to_seconds\((-?\d+)\)\)/g, (_, months: string, seconds: string) =>
        sparkInterval({ months: Number(months), seconds: Number(seconds), wholeDays: Number(seconds) % 86_400 === 0 }),
      )
    : order[0]?.value.type.kind === 'date' && frame?.startsWith('RANGE')
      ? frame.replace(/\d+(?= [PF])/g, 'to_days($&)')
      : frame;
  const clauses = [
    partitions.length > 0 && `PARTITION BY ${partitions.map(({ sql }) => sql).join(', ')}`,
    order.length > 0 && `ORDER BY ${order.map(({ key, value }) => sortTerm(key, value, dialect)).join(', ')}`,
    bounds,
  ];
  return { sql: clauses.filter(Boolean).join(' '), keys: [...partitions, ...order.map(({ value }) => value)] };
}

const isArityKnown = (count: number, { arity: [least, most] }: SparkFunction) => count >= least && count <= most;

function checkUse(
  { name, at, distinct, filter, over, order, ignoresNulls }: CallNode,
  count: number,
  definition: SparkFunction,
  dialect: Dialect,
): void {
  const [least, most] = definition.arity;
  if (!isArityKnown(count, definition) && !(isSpark(dialect) && count > most)) {
    const range = most === Infinity ? `${least} or more` : [...new Set([least, most])].join(' to ');
    throw unsupported(at, `${name} with ${count} argument${count === 1 ? '' : 's'}`, `Give it ${range}.`);
  }
  if (definition.kind !== 'aggregate' && (distinct || filter))
    throw invalidSql(at, `${name} is not an aggregate, so it takes no DISTINCT or FILTER.`);
  if (over && (definition.kind === 'scalar' || definition.kind === 'generator'))
    throw invalidSql(at, `${name} is not a window function. Remove OVER.`);
  if (definition.kind === 'window' && !over?.orderBy.length) throw invalidSql(at, `${name} needs OVER (ORDER BY ...).`);
  if (order && !definition.takesOrder) throw unsupported(at, `WITHIN GROUP for ${name}`);
  if (ignoresNulls && !definition.canIgnoreNulls) throw invalidSql(at, `${name} takes no IGNORE NULLS.`);
  if (over && filter && definition.canIgnoreNulls) throw unsupported(at, `${name} with both FILTER and OVER`);
}
