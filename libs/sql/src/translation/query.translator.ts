import { type Place, required } from '@tidegate/core';
import { BIGINT } from '../data-type.js';
import { invalidSql, unsupported } from '../sql.errors.js';
import {
  type Cte,
  type Expectation,
  type From,
  type FromItem,
  type Query,
  type Select,
  selectAll,
  type SetOperation,
  type Source,
  type Values,
} from '../syntax/ast.js';
import { positionalName, positionalNames } from './duckdb.text.js';
import { ExpressionTranslator, forbid } from './expression.translator.js';
import { type Rows, translateJoin } from './join.translator.js';
import { type Relation, Scope, type ScopeColumn, type Sources } from './scope.js';
import { refuseOverStream, SelectTranslator } from './select.translator.js';
import { unify } from './type.coercion.js';
import type { Value } from './value.js';

/** Resolves every name and type of a Spark query, and gives the DuckDB query with the same result. */
export function translateQuery(query: Query, sources: Sources): Relation {
  return new QueryTranslator(sources).query(query);
}

/**
 * A rule's expressions in DuckDB's SQL: the keys of UNIQUE, or else one test that is true where a row passes, and never
 * NULL. `table` has the row's columns by position, and `batchSql` gives the rows of `stream`.
 */
export function translateRule(
  { name, test }: Expectation,
  { columns, open }: Pick<Relation, 'columns' | 'open'>,
  table: string,
  batchSql = '',
): string[] {
  const noSources = () => {
    throw new Error('The parser lets no rule read a table');
  };
  const translator = new QueryTranslator(noSources, { sql: batchSql, columns, open, streaming: false });
  const expressions = translator.expressions(scopeOf({ columns, open }, table, []));
  const clause = `The rule ${name}`;
  if (test.kind === 'at_least') return ['true'];
  if (test.kind === 'unique') {
    return test.keys.map((key) => forbid(expressions.translate(key), clause, 'aggregate', 'window').sql);
  }
  return [`coalesce(${expressions.rowCondition(test.condition, clause)}, false)`];
}

function scopeOf(rows: Pick<Relation, 'columns' | 'hidden' | 'open'>, table: string, qualifier: string[]): Scope {
  const columns = [...rows.columns, ...(rows.hidden ?? [])].map((column, index): ScopeColumn => ({
    ...column,
    sql: `${table}.${positionalName(index)}`,
    qualifier,
    reach: index < rows.columns.length ? 'all' : 'named',
  }));
  return new Scope(columns, rows.open ? [qualifier] : []);
}

function renamed(relation: Relation, names: string[] | undefined, at: Place): Relation {
  if (!names) return relation;
  if (relation.open) return { ...relation, columns: [] };
  if (names.length !== relation.columns.length) {
    throw invalidSql(at, `${names.length} names are given for ${relation.columns.length} columns.`);
  }
  return { ...relation, columns: relation.columns.map((column, index) => ({ ...column, name: names[index] ?? '' })) };
}

class QueryTranslator {
  private names = 0;
  private readonly ctes = new Map<Cte, Relation>();

  constructor(
    private readonly sources: Sources,
    private readonly batch?: Relation,
  ) {}

  query(query: Query, outer?: Scope): Relation {
    const definitions = query.ctes.map((cte) => {
      const relation = renamed(this.query(cte.query, outer), cte.columns, cte.query.at);
      const name = `w${this.names++}`;
      this.ctes.set(cte, { ...relation, sql: `SELECT * FROM ${name}` });
      return `${name} AS (${relation.sql})`;
    });
    const relation = this.ordered(query, outer);
    if (relation.streaming && (query.limit ?? query.offset)) refuseOverStream(query.at, 'LIMIT');
    const clauses = [
      definitions.length > 0 && `WITH ${definitions.join(', ')}`,
      relation.sql,
      query.limit && `LIMIT ${query.limit}`,
      query.offset && `OFFSET ${query.offset}`,
    ];
    return { ...relation, sql: clauses.filter(Boolean).join(' ') };
  }

  expressions(scope: Scope): ExpressionTranslator {
    return new ExpressionTranslator(scope, (query, outer) => this.query(query, outer));
  }

  /** Anything but a SELECT is sorted as `SELECT * FROM (it)`. */
  private ordered({ body, orderBy, at }: Query, outer: Scope | undefined): Relation {
    if (body.kind === 'select') return this.select(body, outer).translate(orderBy);
    const rows = this.rows(this.body(body, outer), []);
    return new SelectTranslator(selectAll(at), rows, this.expressions(rows.scope)).translate(orderBy);
  }

  private body(body: Query['body'], outer: Scope | undefined): Relation {
    switch (body.kind) {
      case 'select':
        return this.select(body, outer).translate([]);
      case 'nested':
        return this.query(body.query, outer);
      case 'values':
        return this.values(body);
      case 'set':
        return this.setOperation(body, outer);
    }
  }

  private select(select: Select, outer: Scope | undefined): SelectTranslator {
    const from = select.from ? this.from(select.from, outer) : { sql: '', scope: new Scope(), streaming: false };
    return new SelectTranslator(select, from, this.expressions(from.scope.within(outer)));
  }

  private values({ rows, at }: Values): Relation {
    const expressions = this.expressions(new Scope());
    const cells = rows.map((row) =>
      row.map((cell) => forbid(expressions.translate(cell), 'VALUES', 'aggregate', 'window')),
    );
    const { types, sql } = align(cells, at, 'VALUES');
    const list = sql.map((row) => `(${row})`).join(', ');
    const columns = types.map((type, index) => ({ name: `col${index + 1}`, type }));
    return { sql: `SELECT * FROM (VALUES ${list})`, columns, open: false, streaming: false };
  }

  private setOperation({ operator, all, left, right, at }: SetOperation, outer: Scope | undefined): Relation {
    const [first, second] = [this.body(left, outer), this.body(right, outer)];
    const streaming = first.streaming || second.streaming;
    if (streaming && !(operator === 'UNION' && all)) refuseOverStream(at, `${operator}${all ? ' ALL' : ''}`);
    if (first.streaming !== second.streaming) {
      throw unsupported(at, 'UNION ALL of a stream and a whole table', 'Read both sides with STREAM, or neither.');
    }
    if (first.open || second.open) return { sql: '', columns: [], open: true, streaming };

    const sides = [first, second].map((side) => this.rows(side, []));
    const cells = sides.map(({ scope }) =>
      scope.columns.map((column): Value => ({ ...column, label: column.name, at })),
    );
    const { types, sql } = align(cells, at, operator);
    const columns = first.columns.map(({ name, drift }, index) => ({
      name,
      type: required(types[index], 'a type'),
      drift: drift === second.columns[index]?.drift ? drift : ('mixed' as const),
    }));
    const selects = sides.map((side, index) => `SELECT ${sql[index] ?? ''} FROM ${side.sql}`);
    return { sql: selects.join(` ${operator}${all ? ' ALL' : ''} `), columns, open: false, streaming };
  }

  private from(from: From, outer: Scope | undefined): Rows {
    if (from.kind === 'join') {
      return translateJoin(from, this.from(from.left, outer), this.from(from.right, outer), (on, scope) =>
        this.expressions(scope.within(outer)).filter(on, 'ON'),
      );
    }
    const { source, alias, columns, at } = from;
    const ownName =
      source.kind === 'table'
        ? source.parts
        : source.kind === 'cte'
          ? [source.cte.name]
          : source.kind === 'system'
            ? ['system', source.name]
            : source.kind === 'batch'
              ? ['stream']
              : [];
    return this.rows(renamed(this.relation(source, outer), columns, at), alias === undefined ? ownName : [alias]);
  }

  private relation(source: FromItem['source'], outer: Scope | undefined): Relation {
    switch (source.kind) {
      case 'query':
        return this.query(source.query, outer);
      case 'cte':
        return required(this.ctes.get(source.cte), 'the WITH query');
      case 'batch':
        return required(this.batch, 'the batch of a rule');
      case 'range': {
        const sql = `SELECT * FROM range(${source.bounds.join(', ')})`;
        return { sql, columns: [{ name: 'id', type: BIGINT }], open: false, streaming: false };
      }
      default:
        return this.outside(source);
    }
  }

  private outside(source: Source): Relation {
    const found = this.sources(source);
    if (!('view' in found)) return found;
    const relation = this.query(found.view);
    if (relation.streaming === source.stream) return relation;
    throw invalidSql(
      source.at,
      source.stream
        ? "This view reads no STREAM, so it can't be read as one. Put STREAM inside it, or remove it here."
        : 'This view reads a STREAM, so read it with STREAM(...) too.',
    );
  }

  private rows(relation: Relation, qualifier: string[]): Rows {
    const table = `r${this.names++}`;
    const scope = scopeOf(relation, table, qualifier);
    const sql = `(${relation.sql}) AS ${table}(${positionalNames(scope.columns.length)})`;
    return { sql, scope, streaming: relation.streaming };
  }
}

/** Brings rows of values to one type for each column. Gives each row as a list of SQL. */
function align(rows: Value[][], at: Place, what: string) {
  const widths = [...new Set(rows.map((row) => row.length))];
  if (widths.length > 1)
    throw invalidSql(at, `${what} needs as many columns everywhere, and has ${widths.join(' and ')}.`);
  const columns = Array.from({ length: widths[0] ?? 0 }, (_, index) =>
    unify(
      rows.map((row) => required(row[index], 'a cell')),
      at,
      `Column ${index + 1} of ${what}`,
    ),
  );
  return {
    types: columns.map(({ type }) => type),
    sql: rows.map((_, index) => columns.map(({ sql }) => sql[index]).join(', ')),
  };
}
