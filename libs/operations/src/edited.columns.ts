import { counted, shortName, suggest, TidegateError } from '@tidegate/core';
import {
  callOf,
  type Column,
  type DataType,
  DOUBLE,
  type Expression,
  findColumn,
  findRepeated,
  isIntegral,
  parseExpression,
  type SelectItem,
  someExpression,
  STRING,
} from '@tidegate/sql';

type ExpressionItem = Extract<SelectItem, { kind: 'expression' }>;

/** The select list of a replay or a correction: each column, or the expression that `set` gives in its place. */
export function editedColumns(columns: readonly Column[], set: Readonly<Record<string, string>>): ExpressionItem[] {
  const edits = Object.entries(set).map(([name, text]) => ({ name, expression: parseExpression(text, `set ${name}`) }));
  const unknown = edits.find(({ name }) => !findColumn(columns, name));
  if (unknown) {
    const names = columns.map(({ name }) => name);
    const hint = suggest(unknown.name, names);
    throw new TidegateError('unknown_column', `The table has no column "${unknown.name}" to set. ${hint}`);
  }
  const repeated = findRepeated(edits);
  if (repeated) throw new TidegateError('invalid_request', `"${repeated.name}" is set twice. Remove one.`);
  return columns.map(({ name, type }): ExpressionItem => {
    const unedited: Expression = { kind: 'column', parts: [name], at: { file: 'set', line: 1, column: 1 } };
    const edit = findColumn(edits, name)?.expression;
    return { kind: 'expression', expression: edit ? castToColumn(edit, name, type) : unedited, alias: name };
  });
}

/**
 * Casts an edit to its column's type. For whole numbers it raises an error on a fraction, which a cast would cut off.
 */
function castToColumn(edit: Expression, column: string, type: DataType): Expression {
  const { at } = edit;
  const cast = (operand: Expression, to: DataType): Expression => ({ kind: 'cast', operand, to, orNull: false, at });

  // The check evaluates the edit several times, so it can't be used on a random value.
  const isRandom = someExpression(edit, (node) => node.kind === 'call' && node.name.startsWith('rand'));
  if (!isIntegral(type) || isRandom) return cast(edit, type);

  const hasFraction = callOf('<>', cast(edit, DOUBLE), cast(cast(edit, type), DOUBLE));
  const message: Expression = {
    kind: 'literal',
    type: STRING,
    text: `${column} takes whole numbers: round the value`,
    at,
  };
  return callOf('if', hasFraction, callOf('raise_error', message), cast(edit, type));
}

/** Throws where an edit has given some rows a value that was erased from the table. */
export function refuseErasedValues(table: string, rows: number, code: string): void {
  if (rows === 0) return;
  const message = `That would give ${counted(rows, 'row')} a value that was erased from ${shortName(table)}, so nothing was changed. Set another value.`;
  throw new TidegateError(code, message);
}
