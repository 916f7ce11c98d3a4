import { required, TidegateError, type Place } from '@tidegate/core';
import { BIGINT, isNumeric } from '../data-type.js';
import { invalidSql, unsupported } from '../sql.errors.js';
import {
  selectAll,
  type Cte,
  type Expectation,
  type Expression,
  type From,
  type FromItem,
  type Pivot,
  type Query,
  type Select,
  type SetOperation,
  type Source,
  type Unpivot,
  type Values,
} from '../syntax/ast.js';
import { MAX_DEPTH } from '../syntax/token.cursor.js';
import { isSpark, unasked, type Dialect } from './dialect.js';
import { positionalName, positionalNames } from './duckdb.text.js';
import { ExpressionTranslator } from './expression.translator.js';
import { translateJoin, type Rows } from './join.translator.js';
import { pivotSelect, unpivotSelect } from './reshape.js';
import { ORIGIN, Scope, type Relation, type ScopeColumn, type Sources } from './scope.js';
import { refuseOverStream, SelectTranslator } from './select.translator.js';
import { align } from './type.coercion.js';
import { forbid, selectList, type Value } from './value.js';

/** Far above real use: a query of 100,000 characters translates to a few million. */
const MAX_TRANSLATED = 50_000_000;
const MAX_STEPS = 100_000;

/** Resolves every name and type of a Spark query, and gives the engine's query with the same result. */
export function translateQuery(query: Query, sources: Sources, dialect = unasked()): Relation {
  return new QueryTranslator(sources, dialect).query(query);
}

/** Translates expressions over one row, whose columns `table` has by position. `batchSql` gives the rows of `stream`. */
export function rowTranslator(
  { columns, open }: Pick<Relation, 'columns' | 'open'>,
  table: string,
  dialect = unasked(),
  batchSql = '',
): ExpressionTranslator {
  const noSources = () => {
    throw new Error('The parser lets no rule read a table');
  };
  const translator = new QueryTranslator(noSources, dialect, { sql: batchSql, columns, open, streaming: false });
  return translator.expressions(scopeOf({ columns, open }, table, []));
}

/** A rule's expressions in the engine's SQL: the keys of UNIQUE, or else one test that is true where a row passes, and never NULL. */
export function translateRule({ name, test }: Expectation, ...row: Parameters<typeof rowTranslator>): string[] {
  const expressions = rowTranslator(...row);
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
  private readonly spent = { steps: 0, length: 0, depth: 0 };
  private readonly ctes = new Map<Cte, Relation>();

  constructor(
    private readonly sources: Sources,
    private readonly dialect: Dialect,
    private readonly batch?: Relation,
  ) {}

  query(query: Query, outer?: Scope): Relation {
    if (++this.spent.depth > MAX_DEPTH)
      throw unsupported(
        query.at,
        `Nesting over ${MAX_DEPTH} deep, views included,`,
        'Store one of the views as a table.',
      );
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
    this.spent.depth--;
    this.spend(relation.sql, query.at);
    return { ...relation, sql: clauses.filter(Boolean).join(' ') };
  }

  expressions(scope: Scope): ExpressionTranslator {
    return new ExpressionTranslator(scope, {
      subquery: (query, outer) => this.query(query, outer),
      dialect: this.dialect,
      spend: (sql, at) => this.spend(sql, at),
    });
  }

  private spend(sql: string, at: Place): void {
    if (++this.spent.steps < MAX_STEPS && (this.spent.length += sql.length) < MAX_TRANSLATED) return;
    const message =
      'This query is too large, once its views and aliases are written out. Store a part of it as a materialized view.';
    throw new TidegateError('too_large', message, { at });
  }

  private reshaped(source: Pivot | Unpivot, outer: Scope | undefined): Relation {
    const rows = this.from(source.from, outer);
    if (rows.scope.open.length > 0) return { sql: '', columns: [], open: true, streaming: rows.streaming };
    const expressions = this.expressions(rows.scope.within(outer));
    const isText = (aggregate: Expression) => !isNumeric(expressions.translate(aggregate).type);
    const select =
      source.kind === 'pivot' ? pivotSelect(source, rows.scope, isText) : unpivotSelect(source, rows.scope);
    return new SelectTranslator(select, rows, expressions).translate([]);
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
    const { types, sql } = align(cells, at, 'VALUES', this.dialect);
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
      scope.columns
        .filter(({ reach }) => reach === 'all')
        .map((column): Value => ({ ...column, label: column.name, at })),
    );
    const { types, sql } = align(cells, at, operator, this.dialect);
    const columns = first.columns.map(({ name, drift }, index) => ({
      name,
      type: required(types[index], 'a type'),
      drift: drift === second.columns[index]?.drift ? drift : ('mixed' as const),
    }));
    const selects = sides.map(
      (side, index) =>
        `SELECT ${sql[index] ?? ''}${streaming ? `, ${side.scope.origin ?? 'NULL'}` : ''} FROM ${side.sql}`,
    );
    return {
      sql: selects.join(` ${operator}${all ? ' ALL' : ''} `),
      columns,
      hidden: streaming ? [ORIGIN] : [],
      open: false,
      streaming,
    };
  }

  private from(from: From, outer: Scope | undefined): Rows {
    if (from.kind === 'join') {
      const left = this.from(from.left, outer);
      const isLateral = from.right.kind === 'item' && from.right.isLateral;
      const right = this.from(from.right, isLateral ? left.scope.within(outer) : outer);
      if (isLateral && isSpark(this.dialect)) right.sql = `LATERAL ${right.sql}`;
      return translateJoin(from, left, right, (scope) => this.expressions(scope.within(outer)));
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
      case 'pivot':
      case 'unpivot':
        return this.reshaped(source, outer);
      case 'generator': {
        const values = this.expressions(new Scope().within(outer)).generate(source.call, source.isOuter);
        const columns = values?.map(({ label, type }) => ({ name: label, type })) ?? [];
        return {
          sql: `SELECT ${selectList(values ?? [])}`,
          columns,
          open: !values,
          streaming: false,
        };
      }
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
