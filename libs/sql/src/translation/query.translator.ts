import { type Place, required } from '@tidegate/core';
import { BIGINT, sameType, typeName } from '../data-type.js';
import { offlineDialect } from '../dialects.js';
import { invalidSql, unsupported } from '../sql.errors.js';
import {
  type Cte,
  type Expression,
  type From,
  type FromItem,
  type Pivot,
  type Query,
  type Select,
  selectAll,
  type SetOperation,
  type Source,
  type Unpivot,
  type Values,
} from '../syntax/ast.js';
import { positionalNames } from './column.names.js';
import { ExpressionTranslator } from './expression.translator.js';
import { type Rows, translateJoin } from './join.translator.js';
import { type OrderNeed, orderNeedOf } from './order.need.js';
import { mergeOrigins } from './origin.tracker.js';
import { POSITION, type Relation, type Sources, TRACE, withColumnNames } from './relation.js';
import { pivotSelect, unpivotSelect } from './reshape.js';
import type { Resolution } from './resolution.js';
import { alignRows } from './row.alignment.js';
import { Scope, scopeOf } from './scope.js';
import { refuseOverStream, SelectTranslator } from './select.translator.js';
import { selectList } from './select.writer.js';
import type { SqlDialect } from './sql.dialect.js';
import { TranslationLimits } from './translation.limits.js';
import { forbidAggregates, type Value } from './value.js';

/** Resolves every name and type of a Spark query, and gives the engine's query with the same result. */
export function translateQuery(
  query: Query,
  sources: Sources,
  dialect = offlineDialect(),
  resolution?: Resolution,
): Relation {
  return new QueryTranslator(sources, dialect, undefined, resolution).query(query);
}

/** The name by which a query can qualify the columns of a source that has no alias. */
function ownNameOf(source: FromItem['source']): string[] {
  switch (source.kind) {
    case 'table':
      return source.parts;
    case 'cte':
      return [source.cte.name];
    case 'recursion':
      return [source.name];
    case 'system':
      return ['system', source.name];
    case 'batch':
      return ['stream'];
    default:
      return [];
  }
}

/** The columns that `*` gives. */
function valuesOf({ columns }: Scope, at: Place): Value[] {
  return columns.filter(({ reach }) => reach === 'all').map((column) => ({ ...column, label: column.name, at }));
}

function renamed(relation: Relation, names: string[] | undefined, at: Place): Relation {
  if (!names) return relation;
  if (relation.open) return { ...relation, columns: [] };
  if (names.length !== relation.columns.length) {
    throw invalidSql(at, `${names.length} names are given for ${relation.columns.length} columns.`);
  }
  return withColumnNames(relation, names);
}

/** Translates one statement's query, with its subqueries and the views that it reads. */
export class QueryTranslator {
  private aliasCount = 0;
  private readonly limits = new TranslationLimits();
  private readonly ctes = new Map<Cte, Relation>();
  /** The recursive queries whose steps are being translated, by name, each as its last level's rows. */
  private recursions = new Map<string, Relation>();

  constructor(
    private readonly sources: Sources,
    private readonly dialect: SqlDialect,
    /** The rows that a rule reads as `stream`. */
    private readonly batch?: Relation,
    private readonly resolution?: Resolution,
  ) {}

  query(query: Query, outer?: Scope): Relation {
    this.limits.enterQuery(query.at);
    const definitions = query.ctes.map((cte) => this.define(cte, outer));
    const relation = this.ordered(query, outer);
    if (relation.streaming && (query.limit ?? query.offset)) refuseOverStream(query.at, 'LIMIT');
    this.limits.leaveQuery();
    this.limits.countSize(relation.sql, query.at);

    let { sql } = relation;
    const keyword = query.ctes.some(({ recursion }) => recursion) ? 'WITH RECURSIVE' : 'WITH';
    if (definitions.length > 0) sql = `${keyword} ${definitions.join(', ')} ${sql}`;
    if (query.limit) sql += ` LIMIT ${query.limit}`;
    if (query.offset) sql += ` OFFSET ${query.offset}`;
    return { ...relation, sql };
  }

  expressions(scope: Scope): ExpressionTranslator {
    return new ExpressionTranslator(scope, {
      subquery: (query, outer) => this.query(query, outer),
      dialect: this.dialect,
      resolution: this.resolution,
      countSize: (sql, at) => this.limits.countSize(sql, at),
    });
  }

  private newAlias(prefix: string): string {
    return `${prefix}${this.aliasCount++}`;
  }

  /** Translates a WITH query to its definition. */
  private define(cte: Cte, outer: Scope | undefined): string {
    if (cte.recursion) return this.defineRecursive(cte, cte.recursion.maxLevel, outer);
    const rows = this.fencedInSubquery(outer, () => this.query(cte.query, outer));
    const relation = renamed(rows, cte.columns, cte.query.at);
    const name = this.newAlias('w');
    this.ctes.set(cte, { ...relation, sql: `SELECT * FROM ${name}` });
    return `${name} AS (${relation.sql})`;
  }

  private defineRecursive(cte: Cte, maxLevel: number, outer: Scope | undefined): string {
    const { body, at } = cte.query;
    const parts = required(body.kind === 'set' ? body : undefined, 'the two parts of a recursive query');
    const start = renamed(this.body(parts.left, outer), cte.columns, at);
    const name = this.newAlias('w');
    const width = start.columns.length;
    const { columns, open } = start;
    const rows: Relation = { sql: `SELECT ${positionalNames(width)} FROM ${name}`, columns, open, streaming: false };
    this.ctes.set(cte, rows);
    const outerRecursions = this.recursions;
    this.recursions = new Map(outerRecursions).set(cte.name, rows);
    const step = this.body(parts.right, outer);
    this.recursions = outerRecursions;
    if (start.streaming || step.streaming) refuseOverStream(at, 'WITH RECURSIVE');
    if (open || step.open) return '';
    this.ctes.set(cte, { ...rows, columns: this.withOriginsOf(columns, [start, step]) });

    const stepRows = this.rows(step, []);
    const cells = valuesOf(stepRows.scope, at);
    const { types } = alignRows([valuesOf(this.rows(start, []).scope, at), cells], at, 'UNION ALL', this.dialect);
    const values = columns.map((column, index) => {
      const wider = required(types[index], 'a type');
      if (sameType(wider, column.type) || wider.kind === 'unknown') {
        return this.dialect.castToColumn(required(cells[index], 'a column'), column.type);
      }
      throw invalidSql(
        at,
        `"${column.name}" starts as ${typeName(column.type)}, and goes on as ${typeName(wider)}. CAST it in the first part.`,
      );
    });
    const stepSql = `SELECT ${values.join(', ')} FROM ${stepRows.sql}`;
    return this.dialect.recursion({ name, width, start: start.sql, step: stepSql, maxLevel });
  }

  private reshaped(source: Pivot | Unpivot, outer: Scope | undefined): Relation {
    const rows = this.from(source.from, outer);
    if (rows.scope.isOpen) return { sql: '', columns: [], open: true, streaming: rows.streaming };
    const expressions = this.expressions(rows.scope.within(outer));
    const translate = (aggregate: Expression) => expressions.translate(aggregate);
    const select =
      source.kind === 'pivot' ? pivotSelect(source, rows.scope, translate) : unpivotSelect(source, rows.scope);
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
    const from = select.from
      ? this.from(select.from, outer, orderNeedOf(select))
      : { sql: '', scope: new Scope(), streaming: false };
    return new SelectTranslator(select, from, this.expressions(from.scope.within(outer)));
  }

  private values({ rows, at }: Values): Relation {
    const expressions = this.expressions(new Scope());
    const cells = rows.map((row) => row.map((cell) => forbidAggregates(expressions.translate(cell), 'VALUES')));
    const { types, sql } = alignRows(cells, at, 'VALUES', this.dialect);
    const list = sql.map((row) => `(${row})`).join(', ');
    const columns = types.map((type, index) => ({ name: `col${index + 1}`, type }));
    return { sql: `SELECT * FROM (VALUES ${list})`, columns, open: false, streaming: false, inline: 'written' };
  }

  private setOperation({ operator, all, left, right, at }: SetOperation, outer: Scope | undefined): Relation {
    const first = this.body(left, outer);
    const second = this.body(right, outer);
    const keyword = all ? `${operator} ALL` : operator;
    const streaming = first.streaming || second.streaming;
    if (streaming && keyword !== 'UNION ALL') refuseOverStream(at, keyword);
    if (first.streaming !== second.streaming) {
      throw unsupported(at, 'UNION ALL of a stream and a whole table', 'Read both sides with STREAM, or neither.');
    }
    if (first.open || second.open) return { sql: '', columns: [], open: true, streaming };

    const sides = [first, second].map((side) => this.rows(side, []));
    const cells = sides.map(({ scope }) => valuesOf(scope, at));
    const { types, sql } = alignRows(cells, at, operator, this.dialect);
    const columns = first.columns.map(({ name, drift }, index) => ({
      name,
      type: required(types[index], 'a type'),
      drift: drift === second.columns[index]?.drift ? drift : ('mixed' as const),
    }));
    const selects = sides.map((side, index) => {
      const trace = streaming ? `, ${side.scope.trace ?? 'NULL'}` : '';
      return `SELECT ${required(sql[index], 'a select list')}${trace} FROM ${side.sql}`;
    });
    return {
      sql: selects.join(` ${keyword} `),
      // EXCEPT only takes rows away, so its values are all from the left.
      columns:
        operator === 'EXCEPT' ? this.withOriginsOf(columns, [first]) : this.withOriginsOf(columns, [first, second]),
      hidden: streaming ? [TRACE] : [],
      open: false,
      streaming,
    };
  }

  /** Gives each column the origins that these relations have at its position, where origins are tracked. */
  private withOriginsOf(columns: Relation['columns'], parts: readonly Relation[]): Relation['columns'] {
    if (!this.resolution?.tracker) return columns;
    return columns.map((column, index) => {
      return { ...column, origins: mergeOrigins(parts.flatMap((part) => part.columns[index]?.origins ?? [])) };
    });
  }

  private from(from: From, outer: Scope | undefined, need?: OrderNeed): Rows {
    if (from.kind === 'join') {
      const isLateral = from.right.kind === 'item' && from.right.isLateral;
      const left = this.from(from.left, outer, isLateral ? need : undefined);
      const right = this.from(from.right, isLateral ? left.scope.within(outer) : outer);
      if (isLateral) right.sql = this.dialect.lateral(right.sql);
      return translateJoin(from, left, right, (scope) => this.expressions(scope.within(outer)));
    }
    const { source, alias, columns, at } = from;
    const given = this.fencedInSubquery(outer, () => this.relation(source, outer));
    const sql = given.inline === 'computed' ? this.dialect.computedWhole(given.sql) : given.sql;
    const relation = renamed({ ...given, sql }, columns, at);
    const keepsOrder = need === 'always' || (need === 'if sorted' && relation.isSorted);
    const rows = this.rows(
      keepsOrder ? this.withPositions(relation) : relation,
      alias === undefined ? ownNameOf(source) : [alias],
    );
    this.resolution?.items.set(from, rows.scope.columns);
    return rows;
  }

  /** Rows that a subquery reads, and that need nothing from outside it, keep their own filters ahead of their casts. */
  private fencedInSubquery(outer: Scope | undefined, translate: () => Relation): Relation {
    const usesBefore = outer?.usesFromInside;
    const relation = translate();
    if (!outer) return relation;
    const isCorrelated = outer.usesFromInside !== usesBefore;
    return isCorrelated ? { ...relation, inline: undefined } : { ...relation, sql: this.dialect.fenced(relation.sql) };
  }

  private withPositions(relation: Relation): Relation {
    const sql = this.dialect.withPositions(relation.sql);
    return sql ? { ...relation, sql, hidden: [...(relation.hidden ?? []), POSITION] } : relation;
  }

  private relation(source: FromItem['source'], outer: Scope | undefined): Relation {
    switch (source.kind) {
      case 'query':
        return this.query(source.query, outer);
      case 'cte':
        return required(this.ctes.get(source.cte), 'the WITH query');
      case 'recursion':
        return required(this.recursions.get(source.name), 'the recursive query');
      case 'pivot':
      case 'unpivot':
        return this.reshaped(source, outer);
      case 'generator': {
        const values = this.expressions(new Scope().within(outer)).generate(source.call, source.isOuter);
        const columns =
          values?.map((value) => ({
            name: value.label,
            type: value.type,
            origins: this.resolution?.tracker?.originsOf(value),
          })) ?? [];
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
        return this.externalSource(source);
    }
  }

  /** The rows of a table, of files or of a view. */
  private externalSource(source: Source): Relation {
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

  /** Makes a FROM item of a relation, under a new alias. */
  private rows(relation: Relation, qualifier: string[]): Rows {
    const table = this.newAlias('r');
    const scope = scopeOf(relation, table, qualifier);
    this.resolution?.tracker?.add(scope.columns);
    const sql = `(${relation.sql}) AS ${table}(${positionalNames(scope.columns.length)})`;
    return {
      sql,
      scope,
      streaming: relation.streaming,
      isSorted: relation.isSorted,
      isInline: relation.inline !== undefined,
    };
  }
}
