import type { TypedSql } from './value.js';

/** A column of one of a query's sources, from which a value is made. */
export interface ColumnOrigin {
  /** Whatever the caller calls the source. */
  source: string;
  column: string;
  /** Whether the value is that column's, unchanged. */
  isCopy: boolean;
}

/** A quoted text, which is skipped, or a column of a FROM item, as the translator names it. */
const TEXT_OR_COLUMN = /'(?:[^']|'')*'|\br\d+\.c\d+\b/g;

/** The origins with each column once. A column that is both copied and computed from counts as computed from. */
export function mergeOrigins(origins: readonly ColumnOrigin[]): ColumnOrigin[] {
  const merged = new Map<string, ColumnOrigin>();
  for (const origin of origins) {
    const key = JSON.stringify([origin.source, origin.column]);
    merged.set(key, { ...origin, isCopy: origin.isCopy && (merged.get(key)?.isCopy ?? true) });
  }
  return [...merged.values()];
}

/**
 * Follows the columns of a query's sources through its translation. Each column of each FROM item has a generated name that
 * no other has, so a value's SQL tells which columns it is made of.
 */
export class OriginTracker {
  private readonly byName = new Map<string, readonly ColumnOrigin[]>();

  /** Notes the columns of a FROM item. */
  add(columns: readonly { sql: string; origins?: readonly ColumnOrigin[] }[]): void {
    for (const { sql, origins = [] } of columns) this.byName.set(sql, origins);
  }

  originsOf({ sql }: Pick<TypedSql, 'sql'>): readonly ColumnOrigin[] {
    const copied = this.byName.get(sql);
    if (copied) return copied;
    const used = [...sql.matchAll(TEXT_OR_COLUMN)].flatMap(([name]) => this.byName.get(name) ?? []);
    return mergeOrigins(used.map((origin) => ({ ...origin, isCopy: false })));
  }
}
