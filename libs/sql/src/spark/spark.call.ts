import type { ExpressionOf } from '../syntax/ast.js';
import type { Modifiers } from '../translation/spark.function.js';
import type { Value } from '../translation/value.js';
import { sparkName, sparkText } from './spark.text.js';

type CallNode = ExpressionOf<'call'>;
type Form = (args: string[], values: readonly Value[]) => string | undefined;

const infix =
  (operator: string): Form =>
  (args) =>
    args.join(` ${operator} `);
const like =
  (operator: string): Form =>
  ([text, pattern, escape]) =>
    `${text ?? ''} ${operator} ${pattern ?? ''}${escape ? ` ESCAPE ${escape}` : ''}`;

const branches = (args: string[]) =>
  args
    .map((sql, index) => `${index === args.length - 1 ? 'ELSE' : index % 2 === 0 ? 'WHEN' : 'THEN'} ${sql}`)
    .join(' ');

/** A unit is a keyword to Spark's grammar. */
const withUnit =
  (name: string): Form =>
  ([, ...rest], [unit]) =>
    rest.length === 2 && /^\w+$/.test(unit?.constant ?? '')
      ? `${name}(${unit?.constant ?? ''}, ${rest.join(', ')})`
      : undefined;

/** The calls that the parser has made of other syntax, as that syntax again. */
const FORMS = new Map<string, Form>([
  ...'+ - * / % div = == <> != < <= > >= <=> and or & | ^ ||'
    .split(' ')
    .map((name): [string, Form] => [name, infix(name)]),
  ...'timestampadd dateadd date_add'.split(' ').map((name): [string, Form] => [name, withUnit('timestampadd')]),
  ...'timestampdiff timediff datediff date_diff'
    .split(' ')
    .map((name): [string, Form] => [name, withUnit('timestampdiff')]),
  ['like', like('LIKE')],
  ['ilike', like('ILIKE')],
  ['not', (args) => `NOT ${args.join()}`],
  ['~', (args) => `~ ${args.join()}`],
  ['is true', (args) => `${args.join()} IS TRUE`],
  ['is false', (args) => `${args.join()} IS FALSE`],
  ['between', ([value = '', ...ends]) => `${value} BETWEEN ${ends.join(' AND ')}`],
  ['in', ([value = '', ...choices]) => `${value} IN (${choices.join(', ')})`],
  ['case', (args) => `CASE ${branches(args)} END`],
  ['case of', ([value = '', ...rest]) => `CASE ${value} ${branches(rest)} END`],
  ['[]', ([value = '', key = '']) => `${value}[${key}]`],
  ['extract', (args) => `date_part(${args.join(', ')})`],
  [
    // Columns have lost their names by now, so the fields are given theirs.
    'struct',
    (args, values) =>
      `named_struct(${args.map((sql, index) => `${sparkText(values[index]?.name ?? `col${index + 1}`)}, ${sql}`).join(', ')})`,
  ],
]);

/** A call as Spark's SQL. `args` is the SQL of `values`, with the lambdas written out. */
export function sparkCall({ name }: CallNode, args: string[], values: readonly Value[], modifiers: Modifiers): string {
  const form = FORMS.get(name)?.(args, values);
  if (form) return `(${form})`;
  const { distinct, filter, ignoresNulls, over } = modifiers;
  const [first, ...rest] = args;
  const isInverse = name === 'percentile_cont' || name === 'percentile_disc';
  const order = isInverse ? first : modifiers.order;
  const clauses = [
    `${sparkName(name)}(${distinct ? 'DISTINCT ' : ''}${(isInverse ? rest : args).join(', ')})`,
    order && `WITHIN GROUP (ORDER BY ${order})`,
    filter && `FILTER (WHERE ${filter})`,
    ignoresNulls && 'IGNORE NULLS',
    over !== undefined && `OVER (${over})`,
  ];
  return clauses.filter(Boolean).join(' ');
}
