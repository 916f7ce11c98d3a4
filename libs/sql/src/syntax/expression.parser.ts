import type { Place } from '@tidegate/core';
import { INT, VOID } from '../data-type.js';
import { unsupported } from '../sql.errors.js';
import type { Expression, ExpressionOf, JsonStep, ParameterUse, Query, SortKey, Window } from './ast.js';
import { literal, parseLiteral } from './literal.parser.js';
import type { TokenCursor } from './token.cursor.js';
import { parseType } from './type.parser.js';

/** Binary operators below the predicates, from loosest to tightest. */
const ARITHMETIC_LEVELS = [['|'], ['^'], ['&'], ['+', '-', '||'], ['*', '/', '%', 'DIV']];
const COMPARISONS = ['<=>', '<>', '!=', '<=', '>=', '==', '=', '<', '>'];

/** Words that end an expression, and so name a column only in backticks. */
const RESERVED = new Set(
  'SELECT FROM WHERE GROUP HAVING ORDER UNION AND OR WHEN THEN ELSE AS ON JOIN CREATE'.split(' '),
);

const call = (name: string, at: Place, ...args: Expression[]): Expression => ({
  kind: 'call',
  name: name.toLowerCase(),
  args,
  at,
});

export class ExpressionParser {
  readonly parameters: ParameterUse[] = [];

  constructor(
    private readonly cursor: TokenCursor,
    private readonly subquery: () => Query,
    /** Published rules write `COUNT()` for `COUNT(*)`. Spark refuses that in a query. */
    private readonly takesEmptyCount = false,
  ) {}

  expression(): Expression {
    return this.cursor.nested(() => this.chain('OR', () => this.chain('AND', () => this.negation())));
  }

  expressions(): Expression[] {
    return this.cursor.list(() => this.expression());
  }

  sortKeys(): SortKey[] {
    return this.cursor.list(() => {
      const expression = this.expression();
      const descending = this.cursor.accept('ASC', 'DESC') === 'DESC';
      const nulls = this.cursor.accept('NULLS FIRST', 'NULLS LAST');
      return { expression, descending, nullsFirst: nulls ? nulls === 'NULLS FIRST' : !descending };
    });
  }

  private chain(operator: 'AND' | 'OR', operand: () => Expression): Expression {
    const first = operand();
    const at = this.cursor.at;
    const rest: Expression[] = [];
    while (this.cursor.accept(operator)) rest.push(operand());
    return rest.length > 0 ? call(operator, at, first, ...rest) : first;
  }

  private negation(): Expression {
    const at = this.cursor.at;
    if (!this.cursor.accept('NOT', '!')) return this.predicate(this.binary([COMPARISONS, ...ARITHMETIC_LEVELS]));
    return this.cursor.nested(() => call('not', at, this.negation()));
  }

  private predicate(operand: Expression): Expression {
    const { cursor } = this;
    const at = cursor.at;
    const value = () => this.binary(ARITHMETIC_LEVELS);
    const negatedIf = (negated: unknown, test: Expression) => (negated ? call('not', at, test) : test);

    if (cursor.accept('IS')) {
      const negated = cursor.accept('NOT');
      const test = cursor.expect('NULL', 'TRUE', 'FALSE', 'DISTINCT FROM');
      if (test === 'DISTINCT FROM') return negatedIf(!negated, call('<=>', at, operand, value()));
      return negatedIf(negated, call(test === 'NULL' ? 'isnull' : `is ${test}`, at, operand));
    }
    const negated = cursor.accept('NOT');
    const words = ['BETWEEN', 'IN', 'LIKE', 'ILIKE', 'RLIKE', 'REGEXP'] as const;
    const word = negated ? cursor.expect(...words) : cursor.accept(...words);
    if (!word) return operand;
    if (word === 'BETWEEN') {
      const low = value();
      cursor.expect('AND');
      return negatedIf(negated, call('between', at, operand, low, value()));
    }
    if (word === 'IN') {
      const test: Expression = this.seesSubquery()
        ? { kind: 'in-subquery', operand, query: cursor.parenthesized(this.subquery), at }
        : { kind: 'call', name: 'in', args: [operand, ...cursor.parenthesized(() => this.expressions())], at };
      return negatedIf(negated, test);
    }
    cursor.refuse('ANY (', 'ALL (', 'SOME (');
    const pattern = value();
    cursor.refuse('ESCAPE');
    return negatedIf(negated, call(word, at, operand, pattern));
  }

  private binary([operators, ...tighter]: string[][]): Expression {
    if (!operators) return this.unary();
    const continued = (left: Expression): Expression => {
      const at = this.cursor.at;
      const operator = this.cursor.accept(...operators);
      return operator ? this.cursor.nested(() => continued(call(operator, at, left, this.binary(tighter)))) : left;
    };
    return continued(this.binary(tighter));
  }

  private unary(): Expression {
    const at = this.cursor.at;
    const constant = parseLiteral(this.cursor);
    if (constant) return this.postfix(constant);
    const sign = this.cursor.accept('-', '+', '~');
    if (!sign) return this.postfix(this.primary());
    const name = { '-': 'negative', '+': 'positive', '~': '~' }[sign];
    return this.cursor.nested(() => call(name, at, this.unary()));
  }

  private postfix(operand: Expression): Expression {
    const { cursor } = this;
    const at = cursor.at;
    const continued = (next: Expression) => cursor.nested(() => this.postfix(next));
    if (cursor.accept('::')) return continued({ kind: 'cast', operand, to: parseType(cursor), orNull: false, at });
    if (cursor.accept('.')) return continued({ kind: 'field', operand, name: cursor.name('a field name'), at });
    if (cursor.accept('[')) {
      const index = this.expression();
      cursor.expect(']');
      return continued(call('[]', at, operand, index));
    }
    if (cursor.accept(':')) return continued({ kind: 'json', operand, path: this.jsonPath(), at });
    if (cursor.sees('->')) throw unsupported(at, 'A lambda');
    cursor.refuse('COLLATE');
    return operand;
  }

  /** What follows the first colon of `col:field[0].x`. Further colons are the same as dots. */
  private jsonPath(): JsonStep[] {
    const { cursor } = this;
    const path: JsonStep[] = [];
    do {
      if (cursor.accept('[')) {
        if (cursor.accept('*')) path.push({ kind: 'all' });
        else if (cursor.peek().kind === 'string') path.push({ kind: 'field', name: cursor.string(), exact: true });
        else path.push({ kind: 'index', index: Number(cursor.wholeNumber()) });
        cursor.expect(']');
      } else path.push({ kind: 'field', name: cursor.name('a JSON field'), exact: false });
    } while (cursor.sees('[') || cursor.accept('.', ':'));
    return path;
  }

  private primary(): Expression {
    const { cursor } = this;
    const { at, kind, text } = cursor.peek();
    if (this.seesSubquery())
      return { kind: 'subquery', form: 'scalar', query: cursor.parenthesized(this.subquery), at };
    if (cursor.sees('(')) {
      const [inner, ...others] = cursor.parenthesized(() => this.expressions());
      if (!inner || others.length > 0) throw unsupported(at, 'A list of values in parentheses, here,');
      return inner;
    }
    if (cursor.accept(':')) {
      const name = cursor.name('a parameter name');
      this.parameters.push({ name, at });
      return { kind: 'parameter', name, at };
    }
    if (cursor.accept('CASE')) return this.caseExpression(at);
    if (this.seesSubquery(1) && cursor.accept('EXISTS')) {
      return { kind: 'subquery', form: 'exists', query: cursor.parenthesized(this.subquery), at };
    }
    const cast = cursor.accept('CAST (', 'TRY_CAST (');
    if (cast) {
      const operand = this.expression();
      cursor.expect('AS');
      const to = parseType(cursor);
      cursor.expect(')');
      return { kind: 'cast', operand, to, orNull: cast !== 'CAST (', at };
    }
    if (kind === 'word' && RESERVED.has(text.toUpperCase())) throw cursor.unexpected('a value or a column');
    const bare = !cursor.sees('(', 1) && cursor.accept('CURRENT_DATE', 'CURRENT_TIMESTAMP');
    if (bare) return call(bare, at);
    const parts = cursor.dottedName('a value or a column');
    return cursor.sees('(') ? this.functionCall(parts.join('.').toLowerCase(), at) : { kind: 'column', parts, at };
  }

  /** Gives `case(when, then, ..., else)`, or `case of(operand, when, then, ..., else)`. */
  private caseExpression(at: Place): Expression {
    const { cursor } = this;
    const args = cursor.sees('WHEN') ? [] : [this.expression()];
    const name = args.length > 0 ? 'case of' : 'case';
    cursor.expect('WHEN');
    do {
      args.push(this.expression());
      cursor.expect('THEN');
      args.push(this.expression());
    } while (cursor.accept('WHEN'));
    args.push(cursor.accept('ELSE') ? this.expression() : literal(VOID, null, at));
    cursor.expect('END');
    return { kind: 'call', name, args, at };
  }

  private functionCall(name: string, at: Place): Expression {
    const { cursor } = this;
    const node: ExpressionOf<'call'> = { kind: 'call', name, args: [], at };
    cursor.expect('(');
    if (cursor.accept('DISTINCT')) node.distinct = true;
    if (name === 'position') throw unsupported(at, 'The function position', 'Use instr(text, part).');
    if (name === 'trim') cursor.refuse('BOTH', 'LEADING', 'TRAILING');
    if (name === 'count' && (cursor.accept('*') ?? (this.takesEmptyCount && cursor.sees(')'))))
      node.args = [literal(INT, '1', at)];
    else if (cursor.sees('*')) throw unsupported(cursor.at, `${name}(*)`, 'List the columns.');
    else if (!cursor.sees(')')) node.args = this.arguments(name);
    cursor.expect(')');

    if (cursor.accept('FILTER ( WHERE')) {
      node.filter = this.expression();
      cursor.expect(')');
    }
    cursor.refuse('IGNORE NULLS', 'RESPECT NULLS', 'WITHIN GROUP');
    if (cursor.accept('OVER')) {
      if (!cursor.sees('(')) throw unsupported(cursor.at, 'A named window', 'Write the window in OVER (...).');
      node.over = cursor.parenthesized(() => this.window());
    }
    return node;
  }

  private arguments(name: string): Expression[] {
    return this.cursor.list(() => {
      const argument = this.expression();
      const word = ['FROM', 'AS', '=>', 'IGNORE'].find((phrase) => this.cursor.sees(phrase));
      if (word) throw unsupported(this.cursor.at, `${word} inside ${name}(...)`);
      return argument;
    });
  }

  private window(): Window {
    const { cursor } = this;
    const partitionBy = cursor.accept('PARTITION BY') ? this.expressions() : [];
    const orderBy = cursor.accept('ORDER BY') ? this.sortKeys() : [];
    const unit = cursor.accept('ROWS', 'RANGE');
    if (!unit) return { partitionBy, orderBy, frame: undefined };
    const bound = () => {
      const fixed = cursor.accept('UNBOUNDED PRECEDING', 'UNBOUNDED FOLLOWING', 'CURRENT ROW');
      if (fixed) return fixed;
      if (unit === 'RANGE') throw unsupported(cursor.at, 'RANGE with an offset', 'Use ROWS.');
      return `${cursor.wholeNumber()} ${cursor.expect('PRECEDING', 'FOLLOWING')}`;
    };
    const bounds = cursor.accept('BETWEEN') ? `BETWEEN ${bound()} ${cursor.expect('AND')} ${bound()}` : bound();
    return { partitionBy, orderBy, frame: `${unit} ${bounds}` };
  }

  private seesSubquery(ahead = 0): boolean {
    return this.cursor.sees('( SELECT', ahead) || this.cursor.sees('( WITH', ahead);
  }
}
