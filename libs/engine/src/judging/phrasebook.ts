import type { DataType, Dialect } from '@tidegate/sql';

/** The few places where the SQL that judges a batch differs between engines. */
export interface Phrasebook {
  dialect: Dialect;
  text(value: string): string;
  nullOf(type: DataType): string;
  /** An array of those of the values that aren't NULL. */
  present(values: readonly string[]): string;
  /** A function as an argument of another. */
  lambda(parameter: string, body: string): string;
  /** The function that makes a row of each element. */
  unnest: string;
  /** A number that grows with the order of the rows. */
  place: string;
  /** The names of functions: to map an array, to join one into text, for a time's microseconds since 1970, and C's printf. */
  transform: string;
  join: string;
  micros: string;
  printf: string;
  /** The FROM item for a file of fingerprints. */
  fingerprintsIn(path: string): string;
  /** The query for the rows that the batch is added to. */
  existing: string | undefined;
}

/** A query whose rows are worked out once, and which later SQL reads by its name. */
export interface Step {
  name: string;
  sql: string;
}
