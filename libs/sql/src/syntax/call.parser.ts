import type { Place } from '@tidegate/core';
import { INT, STRING } from '../data-type.js';
import { syntaxError, unsupported } from '../sql.errors.js';
import type { Expression, ExpressionOf, Window } from './ast.js';
import type { ExpressionParser } from './expression.parser.js';
import { literal, parseLiteral } from './literal.parser.js';
import type { TokenCursor } from './token.cursor.js';

/** Those that take a unit first, without quotes, when they have three arguments. */
const WITH_UNIT = 'timestampadd timestampdiff timediff dateadd date_add datediff date_diff'.split(' ');
const UNIT = /^(?:year|quarter|month|week|day|dayofyear|hour|minute|(?:milli|micro)?second)$/i;

/** The words that can stand where a comma would. */
const SEPARATORS: Readonly<Record<string, string[]>> = {
  substring: ['FROM', 'FOR'],
  substr: ['FROM', 'FOR'],
  overlay: ['PLACING', 'FROM', 'FOR'],
};

type CallNode = ExpressionOf<'call'>;

/** Parses a function's call from its opening parenthesis on, and windows. */
export class CallParser {
  /** The windows of the current SELECT that are used by name. Its WINDOW clause fills them in. */
  namedWindows: { name: string; window: Window; at: Place }[] = [];

  constructor(
    private readonly cursor: TokenCursor,
    private readonly expressions: ExpressionParser,
    /** Published rules write `COUNT()` for `COUNT(*)`. Spark refuses that in a query. */
    private readonly takesEmptyCount: boolean,
  ) {}

  call(name: string, at: Place): Expression {
    const { cursor } = this;
    if (name === 'input_file_name' && cursor.accept('( )'))
      return { kind: 'column', parts: ['_metadata', 'file_path'], at };
    const node: CallNode = { kind: 'call', name, args: [], at };
    cursor.expect('(');
    if (cursor.accept('DISTINCT')) node.distinct = true;
    if (name === 'count' && (cursor.accept('*') ?? (this.takesEmptyCount && cursor.sees(')'))))
      node.args = [literal(INT, '1', at)];
    else if (!cursor.sees(')')) node.args = this.worded(node) ?? this.arguments(name);
    const nullsInside = cursor.accept('IGNORE NULLS');
    cursor.expect(')');

    if (cursor.accept('WITHIN GROUP ( ORDER BY')) this.withinGroup(node);
    if (cursor.accept('FILTER ( WHERE')) {
      node.filter = this.expressions.expression();
      cursor.expect(')');
    }
    if ((nullsInside ?? cursor.accept('IGNORE NULLS', 'RESPECT NULLS')) === 'IGNORE NULLS') node.ignoresNulls = true;
    if (cursor.accept('OVER'))
      node.over = cursor.sees('(') && !cursor.sees(')', 2) ? this.window() : this.namedWindow();
    return node;
  }

  window(): Window {
    const { cursor, expressions } = this;
    return cursor.parenthesized(() => {
      const partitionBy = cursor.accept('PARTITION BY') ? expressions.expressions() : [];
      const orderBy = cursor.accept('ORDER BY') ? expressions.sortKeys() : [];
      return { partitionBy, orderBy, frame: this.frame() };
    });
  }

  private namedWindow(): Window {
    const { cursor } = this;
    if (cursor.sees('( )')) return this.window();
    const window: Window = { partitionBy: [], orderBy: [], frame: undefined };
    const readName = () => ({ at: cursor.at, name: cursor.name('a window') });
    this.namedWindows.push({ ...(cursor.sees('(') ? cursor.parenthesized(readName) : readName()), window });
    return window;
  }

  private frame(): string | undefined {
    const { cursor } = this;
    const unit = cursor.accept('ROWS', 'RANGE');
    if (!unit) return undefined;
    const bound = () => {
      const fixed = cursor.accept('UNBOUNDED PRECEDING', 'UNBOUNDED FOLLOWING', 'CURRENT ROW');
      if (fixed) return fixed;
      const span = unit === 'RANGE' && cursor.sees('INTERVAL') ? parseLiteral(cursor) : undefined;
      const offset =
        span?.kind === 'interval' ? `(to_months(${span.months}) + to_seconds(${span.seconds}))` : cursor.wholeNumber();
      return `${offset} ${cursor.expect('PRECEDING', 'FOLLOWING')}`;
    };
    return `${unit} ${cursor.accept('BETWEEN') ? `BETWEEN ${bound()} ${cursor.expect('AND')} ${bound()}` : bound()}`;
  }

  /** A percentile's value becomes its first argument. */
  private withinGroup(node: CallNode): void {
    const at = this.cursor.at;
    const keys = this.expressions.sortKeys();
    this.cursor.expect(')');
    if (!node.name.startsWith('percentile_')) node.order = keys;
    else if (keys.length > 1 || keys[0]?.descending)
      throw unsupported(at, 'A percentile in this order', 'Order by one value, ascending.');
    else node.args.unshift(...keys.map(({ expression }) => expression));
  }

  /** The arguments, where they are written with keywords. */
  private worded(node: CallNode): Expression[] | undefined {
    const { cursor, expressions } = this;
    const word = () => literal(STRING, cursor.peek().text, cursor.take().at);
    if (node.name === 'extract') return [word(), (cursor.expect('FROM'), expressions.expression())];
    if (
      WITH_UNIT.includes(node.name) &&
      cursor.peek().kind === 'word' &&
      UNIT.test(cursor.peek().text) &&
      cursor.sees(',', 1)
    ) {
      const { text, at } = cursor.take();
      cursor.take();
      const rest = expressions.expressions();
      return [rest.length > 1 ? literal(STRING, text, at) : { kind: 'column', parts: [text], at }, ...rest];
    }
    if (node.name === 'position') {
      const part = expressions.value();
      return cursor.accept('IN')
        ? [part, expressions.value()]
        : [part, ...(cursor.accept(',') ? expressions.expressions() : [])];
    }
    if (node.name !== 'trim') return undefined;
    const side = cursor.sees(')', 1) ? undefined : cursor.accept('BOTH', 'LEADING', 'TRAILING');
    node.name = { BOTH: 'trim', LEADING: 'ltrim', TRAILING: 'rtrim' }[side ?? 'BOTH'];
    const args = cursor.sees('FROM') ? [] : [expressions.expression()];
    return cursor.accept('FROM', ',') ? [...args, expressions.expression()] : args;
  }

  private arguments(name: string): Expression[] {
    const { cursor } = this;
    const args: Expression[] = [];
    do {
      args.push(this.argument(name));
      if (cursor.sees('=>'))
        throw unsupported(cursor.at, `A named argument of ${name}`, 'Give the arguments in order.');
    } while (cursor.accept(',', ...(Object.hasOwn(SEPARATORS, name) ? (SEPARATORS[name] ?? []) : [])));
    return args;
  }

  private argument(name: string): Expression {
    const { cursor, expressions } = this;
    const at = cursor.at;
    const star = expressions.star();
    if (star) return star;
    let length = 1;
    while (cursor.sees('(') && cursor.seesName(length) && cursor.sees(',', length + 1)) length += 2;
    if (cursor.sees('->', 1) || (cursor.sees('(') && cursor.sees(') ->', length + 1))) {
      const params = cursor.sees('(') ? cursor.parenthesized(() => cursor.list(() => cursor.name())) : [cursor.name()];
      cursor.expect('->');
      return { kind: 'lambda', params, operand: expressions.expression(), at };
    }
    const operand = expressions.expression();
    if (!cursor.sees('AS')) return operand;
    if (name !== 'struct') throw syntaxError(cursor.at, `${name} takes no AS. Close its parenthesis first.`);
    cursor.take();
    return { kind: 'named', operand, name: cursor.name('a field name'), at };
  }
}
