import type { Place } from '@tidegate/core';
import { syntaxError } from '../sql.errors.js';
import type { Expression, Grouping, Pivot, Unpivot } from './ast.js';
import type { ExpressionParser } from './expression.parser.js';
import type { TokenCursor } from './token.cursor.js';

const MAX_CUBE = 12;

/** Parses the clauses that change a table's shape: groupings, PIVOT and UNPIVOT. */
export class ReshapeParser {
  constructor(
    private readonly cursor: TokenCursor,
    private readonly expressions: ExpressionParser,
    private readonly alias: () => string | undefined,
  ) {}

  /** What follows GROUP BY, as the sets of keys that it stands for. */
  grouping(): Grouping {
    const { cursor } = this;
    const at = cursor.at;
    const items = cursor.list(() => this.groupingItem());
    const keys = items.flat(2);
    const suffix = cursor.accept('WITH ROLLUP', 'WITH CUBE');
    if (suffix)
      return {
        keys,
        sets: subsets(
          suffix,
          keys.map((key) => [key]),
          at,
        ),
      };
    if (cursor.sees('GROUPING SETS')) return { keys, sets: this.groupingItem() };
    if (items.reduce((count, item) => count * item.length, 1) > 2 ** MAX_CUBE)
      throw syntaxError(at, `This makes over ${2 ** MAX_CUBE} groupings.`);
    const sets = items.reduce<Expression[][]>(
      (earlier, item) => earlier.flatMap((set) => item.map((more) => [...set, ...more])),
      [[]],
    );
    return { keys, sets: sets.length > 1 ? sets : undefined };
  }

  pivot(): Omit<Pivot, 'kind' | 'from' | 'at'> {
    const { cursor, expressions } = this;
    const named = () => ({
      expression: expressions.expression(),
      alias: cursor.sees('FOR') ? undefined : this.alias(),
    });
    return cursor.parenthesized(() => {
      const aggregates = cursor.list(named);
      cursor.expect('FOR');
      const column = cursor.sees('(') ? cursor.parenthesized(() => cursor.name('one column')) : cursor.name('a column');
      cursor.expect('IN');
      return { aggregates, column, values: cursor.parenthesized(() => cursor.list(named)) };
    });
  }

  unpivot(): Omit<Unpivot, 'kind' | 'from' | 'at'> {
    const { cursor } = this;
    const keepsNulls = cursor.accept('INCLUDE NULLS', 'EXCLUDE NULLS') === 'INCLUDE NULLS';
    return cursor.parenthesized(() => {
      const value = cursor.name('one column for the values');
      cursor.expect('FOR');
      const name = cursor.name('a column for the names');
      cursor.expect('IN');
      const columns = cursor.parenthesized(() =>
        cursor.list(() => ({ name: cursor.name('a column'), alias: this.alias() })),
      );
      return { keepsNulls, value, name, columns };
    });
  }

  private groupingItem(): Expression[][] {
    const { cursor, expressions } = this;
    const at = cursor.at;
    const word = cursor.accept('ROLLUP (', 'CUBE (', 'GROUPING SETS (');
    if (!word) return [[expressions.expression()]];
    const group = () => {
      if (cursor.accept('( )')) return [];
      const key = expressions.expression();
      return key.kind === 'call' && key.isTuple ? key.args : [key];
    };
    const groups = cursor.list(group);
    cursor.expect(')');
    return word === 'GROUPING SETS (' ? groups : subsets(word, groups, at);
  }
}

function subsets(word: string, groups: Expression[][], at: Place): Expression[][] {
  if (word.includes('ROLLUP')) return [groups.flat(), ...groups.map((_, count) => groups.slice(0, count).flat())];
  if (groups.length > MAX_CUBE) throw syntaxError(at, `A CUBE takes at most ${MAX_CUBE} keys.`);
  return groups.reduce<Expression[][]>((sets, group) => sets.flatMap((set) => [[...set, ...group], set]), [[]]);
}
