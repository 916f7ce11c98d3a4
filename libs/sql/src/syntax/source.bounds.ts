import { sameName } from '@tidegate/core';
import type { Bound, Expression, From, FromItem, Select, Source } from './ast.js';
import { conjunctsOf, isConstant } from './ast.walker.js';

type Side = Bound['side'];

const SIDES = new Map<string, Side>([
  ['=', 'among'],
  ['==', 'among'],
  ['in', 'among'],
  ['>', 'from'],
  ['>=', 'from'],
  ['<', 'until'],
  ['<=', 'until'],
]);
const MIRRORED = { among: 'among', from: 'until', until: 'from' } as const;

/**
 * Tells each table in the FROM, be it of the lake, the system or a database, what the WHERE asks of its columns, so that less of it is read. That is
 * right for outer joins too: they give NULL in the place of a row that wasn't read, and NULL is within no bound.
 */
export function noteBounds({ from, where }: Select): void {
  const items = visibleItemsOf(from);
  for (const { source, alias, columns } of items) {
    if ((source.kind !== 'system' && source.kind !== 'table' && source.kind !== 'postgres') || columns) continue;
    const name = alias ?? ownNameOf(source);
    for (const { side, subject, values } of conjunctsOf(where).flatMap(comparisons)) {
      const { operand, slackDays } = unrounded(subject);
      if (operand.kind !== 'column' || !values.every(isConstant)) continue;
      const [first, second] = operand.parts;
      const isQualified = first !== undefined && second !== undefined && name !== undefined && sameName(first, name);
      // A bare name goes to every item. Only one can have such a column, or else the query is refused as ambiguous.
      const isBareName = second === undefined && !isJoinedOn(from, operand.parts.join('.'));
      if (!isQualified && !isBareName && items.length > 1) continue;
      const column = operand.parts.slice(isQualified ? 1 : 0).join('.');
      source.bounds.push({ column: column.toLowerCase(), subject, side, values, slackDays });
    }
  }
}

function ownNameOf(source: Source): string | undefined {
  if (source.kind === 'system') return source.name;
  return source.kind === 'table' ? source.parts.at(-1) : undefined;
}

/** The items whose columns a WHERE can name. The right side of a SEMI or ANTI join is not among them. */
function visibleItemsOf(from: From | undefined): FromItem[] {
  if (!from) return [];
  if (from.kind === 'item') return [from];
  const hidesRight = from.type === 'SEMI' || from.type === 'ANTI';
  return [...visibleItemsOf(from.left), ...(hidesRight ? [] : visibleItemsOf(from.right))];
}

/** Whether a USING merges the columns of this name into one. */
function isJoinedOn(from: From | undefined, name: string): boolean {
  if (from?.kind !== 'join') return false;
  const { using, left, right } = from;
  const mergesIt = from.isNatural ?? using?.some((each) => sameName(each, name)) ?? false;
  return mergesIt || isJoinedOn(left, name) || isJoinedOn(right, name);
}

/** The ways to read a test as a limit on its `subject`. `a < b` limits both `a` and `b`. */
function comparisons(test: Expression): { side: Side; subject: Expression; values: Expression[] }[] {
  if (test.kind !== 'call') return [];
  const [subject, ...values] = test.args;
  const [first] = values;
  if (!subject || !first) return [];
  if (test.name === 'between') {
    return [
      { side: 'from', subject, values: [first] },
      { side: 'until', subject, values: values.slice(1) },
    ];
  }
  const side = SIDES.get(test.name);
  if (!side) return [];
  const asWritten = { side, subject, values };
  if (test.name === 'in') return [asWritten];
  return [asWritten, { side: MIRRORED[side], subject: first, values: [subject] }];
}

/** Sees through `date(t)` and `date_trunc('month', t)`, which differ from `t` by no more than the slack. */
function unrounded(node: Expression): { operand: Expression; slackDays: number } {
  if (node.kind === 'cast' && node.to.kind === 'date') return { operand: node.operand, slackDays: 1 };
  if (node.kind !== 'call') return { operand: node, slackDays: 0 };
  const { name } = node;
  const [first, second] = node.args;
  if (['date', 'to_date'].includes(name) && first && !second) return { operand: first, slackDays: 1 };
  if (name === 'date_trunc' && first?.kind === 'literal' && second) {
    return { operand: second, slackDays: /^[yq]/i.test(first.text ?? '') ? 366 : 31 };
  }
  return { operand: node, slackDays: 0 };
}
