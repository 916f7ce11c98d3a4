export interface Retraction {
  origin: string;
  path: string;
  /** For AUTO CDC, events. */
  rows: number;
  /** Those that were still open. */
  quarantined: number;
}

/** The rows that one version took out singly, and not by their loads. For AUTO CDC they are events. */
export interface RevisedRows {
  /** The rows that were corrected, deleted or replaced, here or upstream. */
  taken_out: number;
  /** The same, of the quarantine's open rows. */
  taken_out_of_quarantine: number;
  erased: number;
  erased_from_quarantine: number;
  /** The rows that a correction put in. */
  corrected: number;
  /** The loads of rejected files whose rows a person has changed or erased here, which answers their rejection. */
  mended_origins: string[];
}

export const NOTHING_REVISED: RevisedRows = {
  taken_out: 0,
  taken_out_of_quarantine: 0,
  erased: 0,
  erased_from_quarantine: 0,
  corrected: 0,
  mended_origins: [],
};

/** `purge` is the step of an erasure that takes the rows out of a table's earlier versions. */
export const OPERATIONS_BY_PEOPLE = [
  'replay',
  'discard',
  'retract',
  'correct',
  'rewind',
  'erase',
  'purge',
  'rename',
] as const;

/** A change that was made to a table outside a run. It is stored as it is. */
export interface Operation {
  kind: (typeof OPERATIONS_BY_PEOPLE)[number] | 'compact';
  /** For a rewind: the version that it went back to. */
  to_version?: number;
  /** For `erase` and `purge`: the erasure's number. */
  erasure?: number;
  /** For a rename: the table's name before. */
  renamed_from?: string;
  by: string;
  reason: string | null;
  where: string | null;
  /** By column, the expression that replaced its value. */
  set: Record<string, string>;
  rows: number;
  /** The file of those rows' ids, from the table's folder. */
  closed_path: string | null;
  rules: { name: string; condition: string; version: number | null; passed: number; failed: number }[];
}

/** An operation's record, with nothing in the fields that `facts` leaves out. */
export function operationBy(
  { name, reason }: { name: string; reason?: string | null },
  facts: Pick<Operation, 'kind'> & Partial<Operation>,
): Operation {
  return { by: name, reason: reason ?? null, where: null, set: {}, rows: 0, closed_path: null, rules: [], ...facts };
}
