import { TidegateError } from '@tidegate/core';
import type { Column } from '../data-type.js';
import { syntaxError, unsupported } from '../sql.errors.js';
import type { CreateStatement, Expression, ParsedQuery } from './ast.js';
import { tokenize, type Variables } from './lexer.js';
import { QueryParser } from './query.parser.js';
import { type Excerpt, RuleParser } from './rule.parser.js';
import { parseSettingValue } from './source.parser.js';
import { TokenCursor } from './token.cursor.js';
import { parseColumns } from './type.parser.js';

const KINDS = {
  'STREAMING TABLE': 'streaming_table',
  'MATERIALIZED VIEW': 'materialized_view',
  VIEW: 'view',
} as const;

const WRITING_STATEMENTS = 'INSERT UPDATE DELETE MERGE DROP ALTER TRUNCATE COPY SET USE APPLY'.split(' ');
const PIPELINE_FIX = 'A pipeline holds CREATE STREAMING TABLE, CREATE MATERIALIZED VIEW and CREATE VIEW statements.';

/** Parses a pipeline file. An error ends its own statement only, so that one check reports on them all. */
export function parseStatements(
  source: string,
  file: string,
  variables: Variables,
): { statements: CreateStatement[]; errors: TidegateError[] } {
  const statements: CreateStatement[] = [];
  const errors: TidegateError[] = [];
  const excerpt: Excerpt = (start, end) =>
    source.slice(start, end).replace(/\$\{([^}\n]*)\}/g, (whole, name: string) => variables.get(name) ?? whole);
  const attempt = (work: () => void) => {
    try {
      work();
    } catch (error) {
      if (!(error instanceof TidegateError)) throw error;
      errors.push(error);
    }
  };
  attempt(() => {
    const tokens = tokenize(source, file, variables);
    let start = 0;
    tokens.forEach((token, index) => {
      if (token.kind !== 'end' && !(token.kind === 'symbol' && token.text === ';')) return;
      const cursor = new TokenCursor([...tokens.slice(start, index), { ...token, kind: 'end' }]);
      start = index + 1;
      if (!cursor.ended) attempt(() => statements.push(new StatementParser(cursor, excerpt).create()));
    });
  });
  return { statements, errors };
}

/** Parses one read-only query. */
export function parseQuery(source: string): ParsedQuery {
  const cursor = new TokenCursor(tokenize(source, 'query'));
  if (cursor.peek().kind === 'word' && !['SELECT', 'WITH', 'VALUES'].some((word) => cursor.sees(word))) {
    throw unsupported(cursor.at, cursor.peek().text.toUpperCase(), 'A query only reads: start it with SELECT or WITH.');
  }
  const parser = new QueryParser(cursor);
  const query = parser.query();
  cursor.accept(';');
  cursor.expectEnd('the end of the query');
  return { query, sources: parser.sources, parameters: parser.expressions.parameters };
}

/** Parses a query, or an expression as the query that selects it. */
export function parseCondition(source: string): ParsedQuery {
  const cursor = new TokenCursor(tokenize(source, 'condition'));
  return parseQuery(cursor.sees('SELECT') || cursor.sees('WITH') ? source : `SELECT ${source}`);
}

/** Parses an expression over one row, which reads no table and no parameter. `file` is what errors call it. */
export function parseExpression(source: string, file: string): Expression {
  const cursor = new TokenCursor(tokenize(source, file));
  const parser = new QueryParser(cursor);
  const expression = parser.expressions.expression();
  cursor.expectEnd('the end of the expression');
  const [outside] = [...parser.sources, ...parser.expressions.parameters];
  if (outside) throw unsupported(outside.at, 'A table or a parameter, here,', "Use the row's own columns, and values.");
  return expression;
}

/** Parses `name type, ...`. */
export function parseSchema(source: string): Column[] {
  const cursor = new TokenCursor(tokenize(source, 'schema'));
  const columns = parseColumns(cursor);
  cursor.expectEnd('a comma');
  return columns;
}

class StatementParser {
  private readonly queries: QueryParser;

  constructor(
    private readonly cursor: TokenCursor,
    private readonly excerpt: Excerpt,
  ) {
    this.queries = new QueryParser(cursor);
  }

  create(): CreateStatement {
    const { cursor, queries } = this;
    const other = WRITING_STATEMENTS.find((word) => cursor.sees(word));
    if (other) throw unsupported(cursor.at, other, PIPELINE_FIX);
    cursor.expect('CREATE');
    cursor.accept('OR REFRESH', 'OR REPLACE');
    const isPrivate = cursor.accept('PRIVATE', 'TEMPORARY', 'TEMP') !== undefined;
    const otherKind = ['TABLE', 'LIVE', 'STREAMING LIVE', 'FLOW', 'FUNCTION'].find((word) => cursor.sees(word));
    if (otherKind) throw unsupported(cursor.at, `CREATE ${otherKind}`, PIPELINE_FIX);
    const kind = KINDS[cursor.expect('STREAMING TABLE', 'MATERIALIZED VIEW', 'VIEW')];
    const at = cursor.at;
    const parts = cursor.dottedName('a name for the dataset');
    const expectations = this.expectations();
    const clauses = this.clauses();
    if (cursor.ended) throw unsupported(cursor.at, 'A dataset without a query', 'Add AS SELECT ...');
    cursor.expect('AS');
    const query = queries.query();
    if (cursor.sees('CREATE')) throw syntaxError(cursor.at, 'The statement before this one has no end. Add ";".');
    cursor.expectEnd('";"');

    const normalized = JSON.stringify(
      cursor.tokens.slice(0, -1).map(({ kind, text }) => (kind === 'word' ? text.toLowerCase() : [kind, text])),
    );
    const outside = { sources: queries.sources, parameters: queries.expressions.parameters };
    return { kind, parts, private: isPrivate, expectations, ...clauses, query, ...outside, normalized, at };
  }

  /** In parentheses or not, and with or without commas. */
  private expectations(): CreateStatement['expectations'] {
    const { cursor } = this;
    const rules = new RuleParser(cursor, this.excerpt);
    const enclosed = cursor.accept('(');
    const expectations: CreateStatement['expectations'] = [];
    for (let word; (word = cursor.accept('CONSTRAINT', 'EXPECT ALL RULES')); cursor.accept(',')) {
      const at = cursor.at;
      const name = word === 'CONSTRAINT' ? cursor.name('a name for the rule') : undefined;
      cursor.refuse('PRIMARY KEY', 'FOREIGN KEY');
      expectations.push(name === undefined ? rules.group(at) : rules.expectation(name, at));
    }
    if (cursor.sees('EXPECT')) throw syntaxError(cursor.at, 'A rule needs a name: CONSTRAINT name EXPECT (...).');
    if (enclosed && cursor.seesName() && !cursor.sees('AS') && !cursor.sees('EXPECT', 2)) {
      throw unsupported(cursor.at, 'A column list', 'Name and cast the columns in the query.');
    }
    if (enclosed) cursor.expect(')', 'CONSTRAINT');
    return expectations;
  }

  private clauses(): Pick<CreateStatement, 'comment' | 'properties'> {
    const { cursor } = this;
    let comment: string | undefined;
    const properties: CreateStatement['properties'] = [];
    for (;;) {
      cursor.refuse('WITH ROW FILTER', 'SCHEDULE', 'LOCATION');
      if (cursor.accept('COMMENT')) comment = cursor.string();
      else if (cursor.accept('TBLPROPERTIES')) properties.push(...cursor.parenthesized(() => this.properties()));
      // Layout hints change no result, so they are read and left unused.
      else if (cursor.accept('USING DELTA', 'CLUSTER BY AUTO')) continue;
      else if (cursor.accept('PARTITIONED BY', 'CLUSTER BY'))
        cursor.parenthesized(() => cursor.list(() => cursor.name()));
      else return { comment, properties };
    }
  }

  private properties(): CreateStatement['properties'] {
    const { cursor } = this;
    return cursor.list(() => {
      const at = cursor.at;
      const name = cursor.seesName() ? cursor.dottedName('a property').join('.') : cursor.string('a property');
      cursor.accept('=');
      return { name, value: parseSettingValue(cursor), at };
    });
  }
}
