import { UNKNOWN } from '../data-type.js';
import { comparable } from '../functions/predicate.functions.js';
import { unsupported } from '../sql.errors.js';
import type { Join } from '../syntax/ast.js';
import { aligned, type Dialect } from './dialect.js';
import type { ExpressionTranslator } from './expression.translator.js';
import { Scope, type ScopeColumn } from './scope.js';
import { unify } from './type.coercion.js';

/** A translated FROM clause, or a part of one. */
export interface Rows {
  sql: string;
  scope: Scope;
  streaming: boolean;
}

export function translateJoin(
  join: Join,
  left: Rows,
  right: Rows,
  expressionsIn: (scope: Scope) => ExpressionTranslator,
): Rows {
  checkStreams(join, left, right);
  const both = new Scope([...left.scope.columns, ...right.scope.columns], [...left.scope.open, ...right.scope.open]);
  const expressions = expressionsIn(both);
  const merged = (join.using ?? []).map((name) =>
    mergeColumn(name, join, left.scope, right.scope, expressions.dialect),
  );
  const on = join.on
    ? expressions.filter(join.on, 'ON')
    : merged.map(({ equality }) => equality).join(' AND ') || 'true';

  const kept = join.type === 'SEMI' || join.type === 'ANTI' ? left.scope : both;
  const replaced = new Set(merged.flatMap(({ sides }) => sides));
  const columns = kept.columns.map((column): ScopeColumn =>
    replaced.has(column.sql) ? { ...column, reach: 'qualified' } : column,
  );
  return {
    sql: `${left.sql} ${join.type} JOIN ${right.sql} ON ${on}`,
    scope: new Scope([...merged.map(({ column }) => column), ...columns], kept.open),
    streaming: left.streaming || right.streaming,
  };
}

/** Joining batch by batch is right only where each result row comes from one row of one stream. */
function checkStreams({ type, at }: Join, left: Rows, right: Rows): void {
  if (left.streaming && right.streaming) {
    throw unsupported(at, 'A join of two streams', 'Read one side without STREAM, or use a materialized view.');
  }
  const leftMay = type !== 'RIGHT' && type !== 'FULL';
  const rightMay = type === 'INNER' || type === 'RIGHT';
  if ((left.streaming && !leftMay) || (right.streaming && !rightMay)) {
    throw unsupported(at, `A stream on this side of a ${type} JOIN`, 'Use a materialized view, without STREAM.');
  }
}

function mergeColumn(name: string, { type, at }: Join, left: Scope, right: Scope, dialect: Dialect) {
  const side = (scope: Scope) => {
    const found = scope.find([name], at);
    if (!found) throw scope.unknownColumn([name], at);
    return found.value;
  };
  const [a, b] = [side(left), side(right)];
  const common = unify([a, b], at, `USING (${name})`);
  const either = { type: common.type, sql: `coalesce(${aligned(dialect, [a, b], common.sql).join(', ')})` };
  const chosen = type === 'FULL' ? either : type === 'RIGHT' ? b : a;
  const isKnown = common.type.kind !== UNKNOWN.kind;
  const column: ScopeColumn = {
    name,
    type: isKnown ? chosen.type : UNKNOWN,
    sql: chosen.sql,
    qualifier: [],
    reach: 'all',
  };
  return {
    column,
    sides: [a.sql, b.sql],
    equality: aligned(dialect, [a, b], comparable({ name: 'USING', at }, [a, b])).join(' = '),
  };
}
