import { type Place, required, sameName, suggest, TidegateError } from '@tidegate/core';
import { type Column, type DataType, UNKNOWN } from '../data-type.js';
import { invalidSql, unsupported } from '../sql.errors.js';
import { positionalName } from './column.names.js';
import { POSITION, type Relation, TRACE } from './relation.js';
import type { Drift, Value } from './value.js';

export interface ScopeColumn extends Column {
  drift?: Drift;
  sql: string;
  qualifier: readonly string[];
  /** How a query can reach the column: in every way, only with its table's name (after USING), or only by name. */
  reach: 'all' | 'qualified' | 'named';
}

/** The value that the first parts of a dotted name stand for, and the remaining parts, which are its fields. */
export interface ResolvedName {
  value: Value;
  fields: string[];
}

/** Names that Spark has a value for even where no table has such a column. */
const LACKING_NAMES = new Map([
  ['current_time', { what: 'The type TIME', fix: 'Use current_timestamp().' }],
  ['current_user', { what: 'current_user', fix: 'Give the name as a parameter.' }],
  ['_metadata.file_path', { what: "A file's path, outside read_files,", fix: 'Select it where the files are read.' }],
]);

function endsWith(qualifier: readonly string[], written: readonly string[]): boolean {
  if (written.length > qualifier.length) return false;
  const ending = qualifier.slice(qualifier.length - written.length);
  return written.every((part, index) => sameName(part, required(ending[index], 'a part of a name')));
}

/** The scope of a relation's columns. `table` is its alias in the generated SQL, and `qualifier` the user's name for it. */
export function scopeOf(
  rows: Pick<Relation, 'columns' | 'hidden' | 'open'>,
  table: string,
  qualifier: string[],
): Scope {
  const columns = [...rows.columns, ...(rows.hidden ?? [])].map((column, index): ScopeColumn => ({
    ...column,
    sql: `${table}.${positionalName(index)}`,
    qualifier,
    reach: index < rows.columns.length ? 'all' : 'named',
  }));
  return new Scope(columns, rows.open ? [qualifier] : []);
}

/** The columns that the names in an expression can mean. */
export class Scope {
  /** How many names in subqueries have been found here, or further out. */
  usesFromInside = 0;

  constructor(
    readonly columns: readonly ScopeColumn[] = [],
    /** The qualifiers of the open relations. */
    readonly open: readonly (readonly string[])[] = [],
    private readonly outer?: Scope,
  ) {}

  /** Whether there may be further columns, which only the files will tell. */
  get isOpen(): boolean {
    return this.open.length > 0;
  }

  /** The SQL of the hidden trace column, if the rows have one. */
  get trace(): string | undefined {
    return this.columns.find(({ name, reach }) => name === TRACE.name && reach === 'named')?.sql;
  }

  /** The SQL of the hidden position of each row, if the rows have one. */
  get position(): string | undefined {
    return this.columns.find(({ name, reach }) => name === POSITION.name && reach === 'named')?.sql;
  }

  /** The type of the column, here or in an outer query, that this SQL stands for. */
  typeOf(sql: string): DataType | undefined {
    return this.columns.find((column) => column.sql === sql)?.type ?? this.outer?.typeOf(sql);
  }

  within(outer: Scope | undefined): Scope {
    return new Scope(this.columns, this.open, outer);
  }

  /** Resolves a dotted name among this scope's own columns. */
  findOwn(parts: readonly string[], at: Place): ResolvedName | undefined {
    for (let split = parts.length - 1; split >= 0; split--) {
      const [name = '', ...fields] = parts.slice(split);
      const [column, second] = this.under(parts.slice(0, split)).filter((each) => sameName(each.name, name));
      if (second) throw invalidSql(at, `"${name}" could be more than one column. Put its table's name before it.`);
      if (!column) continue;
      const { sql, type, drift } = column;
      return { value: { sql, type, drift, label: name, role: 'column', at }, fields };
    }
    return undefined;
  }

  /** Resolves a dotted name, and looks in the open relations and the outer queries too. */
  find(parts: readonly string[], at: Place): ResolvedName | undefined {
    const own = this.findOwn(parts, at);
    if (own) return own;
    if (this.isOpen)
      return { value: { sql: 'NULL', type: UNKNOWN, label: required(parts.at(-1), 'a name'), at }, fields: [] };
    const outer = this.outer?.find(parts, at);
    if (!this.outer || !outer) return undefined;
    this.outer.usesFromInside++;
    const { sql, type, label } = outer.value;
    return { value: { sql, type, label, at }, fields: outer.fields };
  }

  /** What `*` or `qualifier.*` gives, or undefined where no relation has that name. */
  star(qualifier: readonly string[]): { columns: ScopeColumn[]; open: boolean } | undefined {
    const columns = this.under(qualifier).filter(({ reach }) => reach !== 'named');
    const open = this.open.some((each) => endsWith(each, qualifier));
    return columns.length > 0 || open ? { columns, open } : undefined;
  }

  unknownColumn(parts: readonly string[], at: Place): TidegateError {
    const notHere = LACKING_NAMES.get(parts.join('.').toLowerCase());
    if (notHere) return unsupported(at, notHere.what, notHere.fix);
    const isQualified = parts.length > 1;
    const names = this.columns.map(({ name, qualifier }) =>
      isQualified ? [...qualifier.slice(-1), name].join('.') : name,
    );
    const written = parts.join('.');
    const message = `There is no column "${written}" here. ${suggest(written, names)}`;
    return new TidegateError('unknown_column', message, { at, unknownName: parts });
  }

  private under(qualifier: readonly string[]): ScopeColumn[] {
    return this.columns.filter((column) =>
      qualifier.length > 0 ? endsWith(column.qualifier, qualifier) : column.reach !== 'qualified',
    );
  }
}
