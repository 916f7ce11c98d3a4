import { type Place, sameName } from '@tidegate/core';
import { STRING, VOID } from '../data-type.js';
import { unsupported } from '../sql.errors.js';
import { type Expression, type Pivot, type Select, selectAll, type SelectItem, type Unpivot } from '../syntax/ast.js';
import { flatten } from '../syntax/ast.walker.js';
import { literal } from '../syntax/literal.parser.js';
import { isAggregate } from './function.registry.js';
import type { Scope } from './scope.js';

// PIVOT and UNPIVOT, as the SELECTs that they stand for.

const call = (name: string, at: Place, ...args: Expression[]): Expression => ({ kind: 'call', name, args, at });
const column = (name: string, at: Place): Expression => ({ kind: 'column', parts: [name], at });
const item = (expression: Expression, alias?: string): SelectItem => ({ kind: 'expression', expression, alias });

function othersThan(used: readonly string[], scope: Scope, at: Place): Expression[] {
  const all = scope.star([])?.columns ?? [];
  return all.filter(({ name }) => !used.some((each) => sameName(each, name))).map(({ name }) => column(name, at));
}

/** `isText` says whether an aggregate gives something other than a number. Only then does Spark count no rows as 0. */
export function pivotSelect(
  { aggregates, column: key, values, at }: Pivot,
  scope: Scope,
  isText: (aggregate: Expression) => boolean,
): Select {
  const read = aggregates
    .flatMap(({ expression }) => flatten(expression))
    .flatMap((node) => (node.kind === 'column' ? node.parts.slice(-1) : []));
  const keys = othersThan([key, ...read], scope, at);
  const leavesNull = !aggregates.some(({ expression }) => isText(expression));
  const cells = values.flatMap((value) =>
    aggregates.map(({ expression, alias }) => {
      const label =
        value.alias ?? (value.expression.kind === 'literal' ? (value.expression.text ?? 'null') : undefined);
      if (label === undefined || (aggregates.length > 1 && !alias))
        throw unsupported(at, 'A PIVOT column without a name', 'Name each with AS.');
      const filter = call('<=>', at, column(key, at), value.expression);
      const restricted = (node: Expression): Expression => {
        if (node.kind === 'call' && isAggregate(node.name))
          return { ...node, filter: node.filter ? call('and', at, node.filter, filter) : filter };
        if (node.kind === 'call') return { ...node, args: node.args.map(restricted) };
        return 'operand' in node ? { ...node, operand: restricted(node.operand) } : node;
      };
      const cell = leavesNull
        ? call('if', at, call('bool_or', at, filter), restricted(expression), literal(VOID, null, at))
        : restricted(expression);
      return item(cell, aggregates.length > 1 ? `${label}_${alias ?? ''}` : label);
    }),
  );
  return { ...selectAll(at), items: [...keys.map((each) => item(each)), ...cells], groupBy: { keys, sets: undefined } };
}

export function unpivotSelect({ keepsNulls, value, name, columns, at }: Unpivot, scope: Scope): Select {
  const text = (of: string) => literal(STRING, of, at);
  const pairs = columns.map((each) =>
    call('named_struct', at, text(name), text(each.alias ?? each.name), text(value), column(each.name, at)),
  );
  const hasValue: Expression = {
    kind: 'lambda',
    params: ['pair'],
    operand: call('isnotnull', at, { kind: 'column', parts: ['pair', value], at }),
    at,
  };
  const rows = keepsNulls ? call('array', at, ...pairs) : call('filter', at, call('array', at, ...pairs), hasValue);
  const kept = othersThan(
    columns.map((each) => each.name),
    scope,
    at,
  );
  return { ...selectAll(at), items: [...kept.map((each) => item(each)), item(call('inline', at, rows))] };
}
