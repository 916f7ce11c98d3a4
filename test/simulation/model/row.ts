/**
 * A row as the model knows it. The product's tables have only its `uid`, `k` and `amount` to compare. Each time that a
 * table writes a row it is a new object, and so a stream can tell what has left its source.
 */
export interface Row {
  uid: number;
  k: number;
  amount: number;
  day: string;
  /** The same for a row and its plain copies, in whatever table. */
  id: string;
  /** Its own id, and those of all the rows that went into it. */
  madeOf: string[];
  file?: Delivered;
  /** The version of its loader that loaded it. After a rewind the same file is loaded again, as a new delivery. */
  loadedIn?: number | null;
  /** Set where it, or the row that it was made from, is a person's correction. */
  isCorrected?: boolean;
}

/** One content of one file. A file that changes becomes another of these, with rows that nothing else has. */
export interface Delivered {
  name: string;
  rows: Row[];
  /** Each time that a table has loaded it. */
  loads: { table: string; run: string }[];
}

export const isBad = ({ amount }: Row) => amount < 0;

/** What a waiver knows a row by. */
export const valuesOf = ({ uid, k, amount }: Pick<Row, 'uid' | 'k' | 'amount'>) => `${uid},${k},${amount}`;

/** A row that is no plain copy, and so has an id of its own. */
export function derived(row: Row, id: string, sources: readonly Row[], change: Partial<Row> = {}): Row {
  return { ...row, ...change, id, madeOf: [id, ...sources.flatMap(({ madeOf }) => madeOf)] };
}

/** The product has broken a promise. */
export class Violation extends Error {
  constructor(
    readonly kind: 'leak' | 'wrong rows' | 'wrong counts' | 'wrong verdict' | 'loss' | 'no way out' | 'crash',
    detail: string,
  ) {
    super(`${kind}: ${detail}`);
  }
}
