import { findColumn } from '../data-type.js';
import { invalidSql, unsupported } from '../sql.errors.js';
import { isAggregate } from './aggregate.names.js';
import { parseAlias, parseColumnAliases } from './alias.parser.js';
import {
  type Cte,
  type Expression,
  type FromItem,
  type ParsedQuery,
  type Query,
  queryOf,
  type Select,
  selectAll,
  type SelectItem,
  type Source,
  type Values,
} from './ast.js';
import { fromItemsOf, selectsOf, someExpression } from './ast.walker.js';
import { ExpressionParser } from './expression.parser.js';
import { FromParser, type SubqueryParser } from './from.parser.js';
import { tokenize } from './lexer.js';
import { ReshapeParser } from './reshape.parser.js';
import { sortByWindowStart, spellOutGroupingIds, spellOutTimeWindow } from './select.shorthands.js';
import { noteBounds } from './source.bounds.js';
import { noteUsedNames } from './source.names.js';
import type { Predicate } from './statement.ast.js';
import { TokenCursor } from './token.cursor.js';
import { wholeNumberOf } from './whole.number.js';

/** As in Spark. */
const DEFAULT_MAX_LEVEL = 100;

function hasAggregateItem({ items }: Select): boolean {
  const isTotal = (node: Expression) => node.kind === 'call' && isAggregate(node.name) && !node.over;
  return items.some((item) => item.kind === 'expression' && someExpression(item.expression, isTotal));
}

/** Refuses the forms of a recursive query that Spark doesn't have, or whose result depends on how the levels are run. */
function checkRecursion({ name, query }: Cte, selfReads: readonly FromItem['source'][]): void {
  const { body, ctes, orderBy, limit, offset, at } = query;
  const isPlain = ctes.length + orderBy.length === 0 && (limit ?? offset) === undefined;
  const step = body.kind === 'set' && body.operator === 'UNION' && body.all ? body.right : undefined;
  const selects = step ? selectsOf(queryOf(step, at)) : [];
  const readsSelf = ({ from }: Select) => fromItemsOf(from).some(({ source }) => selfReads.includes(source));
  const aggregates = selects.some(
    (select) => readsSelf(select) && (select.groupBy !== undefined || hasAggregateItem(select)),
  );
  if (isPlain && !aggregates && selfReads.length === 1 && selects.some(readsSelf)) return;
  const fix = `Write a first query, UNION ALL, and a second one with ${name} once in its FROM. Aggregate, sort and limit outside.`;
  throw unsupported(at, 'This form of a recursive query', fix);
}

/** Parses the queries of one statement, and collects the sources that they read. */
export class QueryParser implements SubqueryParser {
  readonly expressions: ExpressionParser;
  private readonly reshapes: ReshapeParser;
  private readonly fromParser: FromParser;
  private depth = 0;
  /** The WITH queries that a name can mean here, innermost first. */
  private ctesInScope: { name: string; read: () => ReturnType<SubqueryParser['findCte']> }[] = [];

  constructor(
    private readonly cursor: TokenCursor,
    use: 'query' | 'rule' = 'query',
  ) {
    this.expressions = new ExpressionParser(cursor, () => this.query(), use === 'rule');
    this.reshapes = new ReshapeParser(cursor, this.expressions);
    this.fromParser = new FromParser(cursor, this, this.expressions, this.reshapes, use === 'rule');
  }

  get sources(): Source[] {
    return this.fromParser.sources;
  }

  /** Whether a subquery has read `stream`, which in a rule is the batch that it judges. */
  get readsBatch(): boolean {
    return this.fromParser.readsBatch;
  }

  findCte(name: string): ReturnType<SubqueryParser['findCte']> {
    return findColumn(this.ctesInScope, name)?.read();
  }

  parsed(query = this.query()): ParsedQuery {
    if (this.sources.some(({ kind }) => kind === 'postgres')) noteUsedNames(query);
    return { query, sources: this.sources, parameters: this.expressions.parameters };
  }

  /** Parses the source of AUTO CDC, as the query of all its columns. A table there can leave out its STREAM. */
  changes(isStream: boolean): ParsedQuery {
    const at = this.cursor.at;
    const source = this.fromParser.source();
    if (isStream && source.kind === 'table' && !source.quarantine) source.stream = true;
    return this.parsed(queryOf(selectAll(at, { kind: 'item', source, alias: undefined, columns: undefined, at }), at));
  }

  /** Parses the source of AUTO CDC FROM SNAPSHOT, as the query of all its columns and then these. */
  snapshot(added: readonly SelectItem[]): ParsedQuery {
    const at = this.cursor.at;
    const select = selectAll(at, {
      kind: 'item',
      source: this.fromParser.source(),
      alias: undefined,
      columns: undefined,
      at,
    });
    select.items.push(...added);
    return this.parsed(queryOf(select, at));
  }

  /** Parses an expression that reads no table and no parameter. */
  rowExpression(): Expression {
    const expression = this.expressions.expression();
    const [outside] = [...this.sources, ...this.expressions.parameters];
    if (outside) {
      throw unsupported(outside.at, 'A table or a parameter, here,', "Use the row's own columns, and values.");
    }
    return expression;
  }

  /** Parses a condition over one row, which may use parameters, and reads no table. */
  predicate(): Predicate {
    const condition = this.expressions.expression();
    const [source] = this.sources;
    if (source) throw unsupported(source.at, 'A table in REPLACE WHERE', "Use the row's own columns, and parameters.");
    if (someExpression(condition, (node) => node.kind === 'call' && /^(?:rand|uuid$)/.test(node.name)))
      throw unsupported(condition.at, 'A random value in REPLACE WHERE', 'It must find the same rows each time.');
    return { condition, parameters: this.expressions.parameters };
  }

  query(): Query {
    const { cursor } = this;
    return cursor.nested(() => {
      const at = cursor.at;
      const outerCtes = this.ctesInScope;
      this.depth++;
      const keyword = cursor.accept('WITH RECURSIVE', 'WITH');
      const ctes = keyword ? cursor.list(() => this.cte(keyword === 'WITH RECURSIVE')) : [];
      const body = this.setOperations(['UNION', 'EXCEPT', 'MINUS'], () =>
        this.setOperations(['INTERSECT'], () => this.term()),
      );
      // Spark promises an order only within each partition for these, and one whole order is such an order too.
      if (cursor.accept('DISTRIBUTE BY')) this.expressions.expressions();
      const orderBy = cursor.accept('ORDER BY', 'SORT BY', 'CLUSTER BY') ? this.expressions.sortKeys() : [];
      cursor.refuse('WINDOW');
      if (body.kind === 'select') sortByWindowStart(body, orderBy);
      if (cursor.sees('| >')) throw unsupported(cursor.at, 'The pipe syntax', 'Write it with SELECT and WITH.');
      const [unresolved] = this.expressions.windows.references;
      if (unresolved && this.depth === 1) {
        throw unsupported(unresolved.at, 'A named window outside its SELECT', 'Sort by its alias.');
      }
      this.depth--;
      const limit = cursor.accept('LIMIT ALL') ? undefined : this.count('LIMIT');
      const offset = this.count('OFFSET');
      this.ctesInScope = outerCtes;
      return { ctes, body, orderBy, limit, offset, at };
    });
  }

  /** Parses LIMIT or OFFSET with its number, if that comes next. */
  private count(keyword: string): string | undefined {
    if (!this.cursor.accept(keyword)) return undefined;
    const node = this.expressions.value();
    const count = wholeNumberOf(node, keyword);
    if (count < 0n) throw invalidSql(node.at, `${keyword} can't be negative.`);
    return String(count);
  }

  private cte(mayRecur: boolean): Cte {
    const { cursor } = this;
    const name = cursor.name();
    const columns = parseColumnAliases(cursor);
    const maxLevel = cursor.accept('MAX RECURSION LEVEL') ? Number(cursor.wholeNumber()) : DEFAULT_MAX_LEVEL;
    cursor.accept('AS');
    const outerCtes = this.ctesInScope;
    const selfReads: FromItem['source'][] = [];
    const readSelf = () => {
      const source = { kind: 'recursion' as const, name };
      selfReads.push(source);
      return source;
    };
    if (mayRecur) this.ctesInScope = [{ name, read: readSelf }, ...outerCtes];
    const cte: Cte = { name, columns, query: cursor.parenthesized(() => this.query()) };
    if (selfReads.length > 0) {
      checkRecursion(cte, selfReads);
      cte.recursion = { maxLevel };
    }
    this.ctesInScope = [{ name, read: () => ({ kind: 'cte', cte }) }, ...outerCtes];
    return cte;
  }

  private setOperations(
    words: ('UNION' | 'EXCEPT' | 'MINUS' | 'INTERSECT')[],
    operand: () => Query['body'],
    left = operand(),
  ): Query['body'] {
    const at = this.cursor.at;
    const word = this.cursor.accept(...words);
    if (!word) return left;
    const all = this.cursor.accept('ALL', 'DISTINCT') === 'ALL';
    const operator = word === 'MINUS' ? 'EXCEPT' : word;
    return this.cursor.nested(() =>
      this.setOperations(words, operand, { kind: 'set', operator, all, left, right: operand(), at }),
    );
  }

  private term(): Query['body'] {
    if (this.cursor.sees('(')) return { kind: 'nested', query: this.cursor.parenthesized(() => this.query()) };
    return this.cursor.sees('VALUES') ? this.values() : this.select();
  }

  values(): Values {
    const { cursor, expressions } = this;
    const at = cursor.take().at;
    const row = () =>
      cursor.sees('(') ? cursor.parenthesized(() => expressions.expressions()) : [expressions.expression()];
    return { kind: 'values', rows: cursor.list(row), at };
  }

  private select(): Select {
    const { cursor, expressions } = this;
    const at = cursor.at;
    const firstReference = expressions.windows.references.length;
    cursor.expect('SELECT');
    const distinct = cursor.accept('DISTINCT', 'ALL') === 'DISTINCT';
    const items = cursor.list(() => this.selectItem());
    const from = cursor.accept('FROM') && this.fromParser.from();
    const where = cursor.accept('WHERE') && expressions.expression();
    const groupBy = cursor.accept('GROUP BY') && this.reshapes.groupBy();
    const having = cursor.accept('HAVING') && expressions.expression();
    // The WINDOW clause can stand before QUALIFY, or after it.
    const windows = expressions.windows.clause();
    const qualify = cursor.accept('QUALIFY') && expressions.expression();
    windows.push(...expressions.windows.clause());
    expressions.windows.resolve(firstReference, windows);
    const select: Select = { kind: 'select', distinct, items, from, where, groupBy, having, qualify, at };
    spellOutGroupingIds(select);
    spellOutTimeWindow(select, (sql) => new QueryParser(new TokenCursor(tokenize(sql, at.file))).rowExpression());
    noteBounds(select);
    return select;
  }

  private selectItem(): SelectItem {
    const { cursor, expressions } = this;
    const star = expressions.star();
    if (star) return star;
    const expression = expressions.expression();
    if (cursor.sees('AS (') && cursor.accept('AS')) {
      return { kind: 'expression', expression, alias: undefined, aliases: cursor.names() };
    }
    return { kind: 'expression', expression, alias: parseAlias(this.cursor) };
  }
}
