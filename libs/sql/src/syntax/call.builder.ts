import type { Expression } from './ast.js';
import { parseExpression } from './fragment.parser.js';

/** The call of a function or an operator, at the place of its first argument. */
export const callOf = (name: string, first: Expression, ...rest: Expression[]): Expression => ({
  kind: 'call',
  name,
  args: [first, ...rest],
  at: first.at,
});

/** True where a condition is false or NULL. */
export const isNotTrue = (condition: Expression) =>
  callOf('not', callOf('coalesce', condition, parseExpression('false', condition.at.file)));
