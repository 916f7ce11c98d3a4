import { TidegateError } from '@tidegate/core';
import type { Column } from '../data-type.js';
import { syntaxError, unsupported } from '../sql.errors.js';
import type { Expression, ParsedQuery } from './ast.js';
import { DatasetParser } from './dataset.parser.js';
import { FlowParser } from './flow.parser.js';
import { lex, tokenize, type Variables } from './lexer.js';
import { QueryParser } from './query.parser.js';
import type { Excerpt } from './rule.parser.js';
import type { Ignored, Statement, StatementBase } from './statement.ast.js';
import { TokenCursor } from './token.cursor.js';
import { parseColumns } from './type.parser.js';

const OTHER_STATEMENTS = 'INSERT UPDATE DELETE MERGE DROP ALTER TRUNCATE COPY SELECT GRANT'.split(' ');

/** Spark's settings that change results, with the one value of each that Tidegate has. */
const FIXED_SETTINGS = new Map([
  ['spark.sql.ansi.enabled', /^true$/i],
  ['spark.sql.session.timezone', /^(?:UTC|Etc\/UTC|GMT|Z)$/i],
  ['spark.sql.casesensitive', /^false$/i],
]);

/** Parses a pipeline file. An error ends its own statement only, so that one check reports on them all. */
export function parseStatements(
  source: string,
  file: string,
  given: Variables,
): { statements: Statement[]; errors: TidegateError[]; ignored: Ignored[] } {
  const statements: Statement[] = [];
  const errors: TidegateError[] = [];
  const ignored: Ignored[] = [];
  const variables = new Map(given);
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
  let namespace: StatementBase['namespace'] = {};
  const read = (cursor: TokenCursor, usedVariables: ReadonlySet<string>) => {
    if (cursor.accept('SET')) checkSetting(cursor, usedVariables);
    else if (cursor.accept('USE')) namespace = { ...namespace, ...parseUse(cursor) };
    else statements.push(parseDefinition(cursor, excerpt, namespace));
    if (cursor.sees('CREATE') || cursor.sees('APPLY CHANGES'))
      throw syntaxError(cursor.at, 'The statement before this one has no end. Add ";".');
    cursor.expectEnd('";"');
    ignored.push(...cursor.ignored);
  };
  attempt(() => {
    const { tokens, hints, usedVariables } = lex(source, file, variables);
    for (const at of hints)
      ignored.push({ message: 'This hint has no effect: the engine plans the query. Remove it.', at });
    let start = 0;
    tokens.forEach((token, index) => {
      if (token.kind !== 'end' && !(token.kind === 'symbol' && token.text === ';')) return;
      const cursor = new TokenCursor([...tokens.slice(start, index), { ...token, kind: 'end' }]);
      start = index + 1;
      if (!cursor.ended) attempt(() => read(cursor, usedVariables));
    });
  });
  return { statements, errors, ignored };
}

function parseDefinition(cursor: TokenCursor, excerpt: Excerpt, namespace: StatementBase['namespace']): Statement {
  const other = OTHER_STATEMENTS.find((word) => cursor.sees(word));
  if (other)
    throw unsupported(
      cursor.at,
      other,
      'A pipeline only defines streaming tables, materialized views, views and flows.',
    );
  const base = { namespace, normalized: cursor.normalized(0, cursor.tokens.length - 1) };
  const isFlow = ['CREATE FLOW', 'CREATE OR REFRESH FLOW', 'APPLY CHANGES', 'AUTO CDC'].some((phrase) =>
    cursor.sees(phrase),
  );
  return { ...base, ...(isFlow ? new FlowParser(cursor).flow() : new DatasetParser(cursor, excerpt).dataset()) };
}

/** The lexer has made a variable of it. */
function checkSetting(cursor: TokenCursor, usedVariables: ReadonlySet<string>): void {
  const { at } = cursor;
  if (cursor.peek().kind !== 'quoted') throw syntaxError(at, 'Write SET name = value.');
  const written = cursor.name();
  const name = written.toLowerCase();
  const value = cursor.string();
  if (!(FIXED_SETTINGS.get(name)?.test(value) ?? !name.startsWith('spark.sql.legacy.'))) {
    throw unsupported(at, `${name} = ${value}`, "Queries follow Spark's ANSI rules, in UTC.");
  }
  if (FIXED_SETTINGS.has(name) || usedVariables.has(written)) return;
  const message = `SET ${written} has no effect: it only defines \${${written}} for the rest of this file, which doesn't use it. Remove it.`;
  cursor.ignored.push({ message, at });
}

function parseUse(cursor: TokenCursor): StatementBase['namespace'] {
  if (cursor.accept('CATALOG'))
    return { catalog: cursor.peek().kind === 'string' ? cursor.string() : cursor.name('a catalog'), schema: 'default' };
  cursor.accept('SCHEMA', 'DATABASE');
  const name = cursor.name('a schema');
  return cursor.accept('.') ? { catalog: name, schema: cursor.name('a schema') } : { schema: name };
}

/** Parses one read-only query. */
export function parseQuery(source: string): ParsedQuery {
  const cursor = new TokenCursor(tokenize(source, 'query'));
  if (cursor.peek().kind === 'word' && !['SELECT', 'WITH', 'VALUES'].some((word) => cursor.sees(word))) {
    throw unsupported(cursor.at, cursor.peek().text.toUpperCase(), 'A query only reads: start it with SELECT or WITH.');
  }
  const parsed = new QueryParser(cursor).parsed();
  cursor.accept(';');
  cursor.expectEnd('the end of the query');
  return parsed;
}

/** Parses a query, or an expression as the query that selects it. */
export function parseCondition(source: string): ParsedQuery {
  const cursor = new TokenCursor(tokenize(source, 'condition'));
  return parseQuery(cursor.sees('SELECT') || cursor.sees('WITH') ? source : `SELECT ${source}`);
}

/** Parses an expression over one row, which reads no table and no parameter. `file` is what errors call it. */
export function parseExpression(source: string, file: string): Expression {
  const cursor = new TokenCursor(tokenize(source, file));
  const expression = new QueryParser(cursor).rowExpression();
  cursor.expectEnd('the end of the expression');
  return expression;
}

/** Parses `name type, ...`. */
export function parseSchema(source: string): Column[] {
  const cursor = new TokenCursor(tokenize(source, 'schema'));
  const columns = parseColumns(cursor);
  cursor.expectEnd('a comma');
  return columns;
}
