import { sameName, suggest, TidegateError, type Place } from '@tidegate/core';
import { BIGINT, UNKNOWN, type Column, type DataType } from '../data-type.js';
import { invalidSql } from '../sql.errors.js';
import type { Query, Source } from '../syntax/ast.js';
import type { Drift, Value } from './value.js';

/**
 * Which load of which file a row came from. Each row of a streaming query comes from one row of one stream, so such a
 * query hands this hidden column on, and a file's rows can be found again in every table that they reach.
 */
export const ORIGIN: Column = { name: '_tidegate_origin', type: BIGINT };

/** A set of rows. */
export interface Relation {
  /** A query that gives `columns`, and then `hidden`, by position. */
  sql: string;
  columns: (Column & { drift?: Drift })[];
  /** Columns that `*` leaves out. */
  hidden?: Column[];
  /** It may have more columns than are listed: only the files will tell. */
  open: boolean;
  /** It holds only the rows that are new since the last batch. */
  streaming: boolean;
}

/** Says what each source of a query stands for. */
export type Sources = (source: Source) => Relation | { view: Query };

export interface ScopeColumn extends Column {
  drift?: Drift;
  sql: string;
  qualifier: readonly string[];
  /** `qualified` is for a column that USING merged, `named` for one that no `*` gives. */
  reach: 'all' | 'qualified' | 'named';
}

const endsWith = (qualifier: readonly string[], written: readonly string[]) =>
  written.length <= qualifier.length &&
  written.every((part, index) => sameName(part, qualifier[qualifier.length - written.length + index] ?? ''));

/** The columns that the names in an expression can mean. */
export class Scope {
  constructor(
    readonly columns: readonly ScopeColumn[] = [],
    /** The qualifiers of the open relations. */
    readonly open: readonly (readonly string[])[] = [],
    private readonly outer?: Scope,
  ) {}

  get origin(): string | undefined {
    return this.columns.find(({ name, reach }) => name === ORIGIN.name && reach === 'named')?.sql;
  }

  /** The type of the column, here or in an outer query, that this SQL stands for. */
  typeOf(sql: string): DataType | undefined {
    return this.columns.find((column) => column.sql === sql)?.type ?? this.outer?.typeOf(sql);
  }

  within(outer: Scope | undefined): Scope {
    return new Scope(this.columns, this.open, outer);
  }

  /** The column that the first parts name, and the parts that are left as its fields. */
  findOwn(parts: readonly string[], at: Place): { value: Value; fields: string[] } | undefined {
    for (let split = parts.length - 1; split >= 0; split--) {
      const [name = '', ...fields] = parts.slice(split);
      const [column, second] = this.under(parts.slice(0, split)).filter((each) => sameName(each.name, name));
      if (second) throw invalidSql(at, `"${name}" could be more than one column. Put its table's name before it.`);
      if (column)
        return {
          value: { sql: column.sql, type: column.type, drift: column.drift, label: name, role: 'column', at },
          fields,
        };
    }
    return undefined;
  }

  /** Looks in the open relations and the outer queries too. */
  find(parts: readonly string[], at: Place): { value: Value; fields: string[] } | undefined {
    const own = this.findOwn(parts, at);
    if (own) return own;
    if (this.open.length > 0)
      return { value: { sql: 'NULL', type: UNKNOWN, label: parts.at(-1) ?? '', at }, fields: [] };
    const outer = this.outer?.find(parts, at);
    return outer && { ...outer, value: { sql: outer.value.sql, type: outer.value.type, label: outer.value.label, at } };
  }

  /** What `*` or `qualifier.*` gives, or undefined where no relation has that name. */
  star(qualifier: readonly string[]): { columns: ScopeColumn[]; open: boolean } | undefined {
    const columns = this.under(qualifier).filter(({ reach }) => reach !== 'named');
    const open = this.open.some((each) => endsWith(each, qualifier));
    return columns.length > 0 || open ? { columns, open } : undefined;
  }

  unknownColumn(parts: readonly string[], at: Place): TidegateError {
    const names = this.columns.map(({ name, qualifier }) =>
      [...(parts.length > 1 ? qualifier.slice(-1) : []), name].join('.'),
    );
    const written = parts.join('.');
    return new TidegateError('unknown_column', `There is no column "${written}" here. ${suggest(written, names)}`, {
      at,
    });
  }

  private under(qualifier: readonly string[]): ScopeColumn[] {
    return this.columns.filter((column) =>
      qualifier.length > 0 ? endsWith(column.qualifier, qualifier) : column.reach !== 'qualified',
    );
  }
}
