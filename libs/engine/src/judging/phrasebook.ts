import type { DataType, Dialect } from '@tidegate/sql';

/** The few places where the SQL that judges a batch differs between engines. */
export interface Phrasebook {
  dialect: Dialect;
  text(value: string): string;
  nullOf(type: DataType): string;
  /** An array of those of the values that aren't NULL. */
  present(values: readonly string[]): string;
  /** The function that makes a row of each element. */
  unnest: string;
  /** A number that grows with the order of the rows. */
  place: string;
  /** A hash of the values. It needn't be the same on another engine. */
  fingerprint(values: readonly string[]): string;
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
