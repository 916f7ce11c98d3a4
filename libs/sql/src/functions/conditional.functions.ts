import { BOOLEAN, typeName } from '../data-type.js';
import { invalidSql } from '../sql.errors.js';
import { once } from '../translation/duckdb.text.js';
import { type Call, type FunctionTable, generic } from '../translation/spark.function.js';
import { unify } from '../translation/type.coercion.js';
import type { Result, Value } from '../translation/value.js';
import { comparable, requireOrder } from './predicate.functions.js';

/** The SQL of a value that decides something. Spark casts nothing to a boolean there. */
export function condition(value: Value, what: string): string {
  if ([BOOLEAN.kind, 'void', 'unknown'].includes(value.type.kind)) return `CAST(${value.sql} AS BOOLEAN)`;
  throw invalidSql(value.at, `${what} must be true or false, but ${value.label} is ${typeName(value.type)}.`);
}

/** `args` is test, outcome, test, outcome, ..., and last the outcome where no test holds. */
function choose(call: Call, args: readonly Value[], tests: (values: Value[]) => string[]): Result {
  const isTest = (index: number) => index % 2 === 0 && index < args.length - 1;
  const outcomes = args.filter((_, index) => !isTest(index));
  const { type, sql } = unify(outcomes, call.at, call.name.toUpperCase().replace(' OF', ''));
  const [subject = '', ...whens] = tests(args.filter((_, index) => isTest(index)));
  const branches = whens.map((when, index) => `WHEN ${when} THEN ${sql[index] ?? ''}`);
  return { type, sql: `CASE ${subject} ${branches.join(' ')} ELSE ${sql.at(-1) ?? ''} END` };
}

const conditions = (values: Value[]) => ['', ...values.map((value) => condition(value, 'A condition'))];

const across = (name: string, least: number, most = Infinity) =>
  generic([least, most], (call) => {
    const { type, sql } = unify(call.args, call.at, call.name);
    if (name !== 'coalesce') requireOrder(type, call.at);
    return { type, sql: `${name}(${sql.join(', ')})` };
  });

export const CONDITIONAL_FUNCTIONS: FunctionTable = {
  case: generic([3, Infinity], (call) => choose(call, call.args, conditions)),
  'case of': generic([4, Infinity], (call) =>
    choose(call, call.args.slice(1), (values) => comparable(call, [call.arg(0), ...values])),
  ),
  'if, iff': generic([3, 3], (call) => choose(call, call.args, conditions)),
  nvl2: generic([3, 3], (call) => choose(call, call.args, () => ['', `${call.arg(0).sql} IS NOT NULL`])),
  coalesce: across('coalesce', 1),
  'nvl, ifnull': across('coalesce', 2, 2),
  greatest: across('greatest', 2),
  least: across('least', 2),
  nullif: generic([2, 2], (call) => ({
    type: call.arg(0).type,
    sql: once([call.arg(0).sql, call.arg(1).sql], (first, second) => {
      const pair = [
        { ...call.arg(0), sql: first },
        { ...call.arg(1), sql: second },
      ];
      return `CASE WHEN ${comparable(call, pair).join(' = ')} THEN NULL ELSE ${first} END`;
    }),
  })),
};
