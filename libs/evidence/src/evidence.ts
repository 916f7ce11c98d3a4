import type { WaiverNote } from '@tidegate/gates';
import type { Operation } from '@tidegate/lake';
import type { BatchInput, RuleResult, SnapshotCounts } from '@tidegate/pipelines';

/** How one version of a table came about. It has counts and hashes, and no values of rows. Times are ISO 8601. */
export interface Evidence {
  table: string;
  version: number;
  committed_at: string;
  generated_at: string;
  /** The table itself, and then every table that went into it. */
  tables: TableEvidence[];
  passes: PassEvidence[];
  waivers: WaiverNote[];
  unchecked_inputs: UncheckedInput[];
}

/** A table of another pipeline, or an outside source, that went in without a gate's pass. */
export interface UncheckedInput {
  /** The table that was read or, where there is a `source`, the table that loaded it. */
  table: string;
  version: number;
  /** The outside source that went in, such as files or a table of a database. */
  source: Pick<BatchInput, 'kind' | 'name'> | null;
  read_by: string;
  /** Whether the reading pipeline lists this input under `unchecked`. */
  declared: boolean;
}

/** What happened to one table, from its last rebuild up to `version`. */
export interface TableEvidence {
  table: string;
  version: number;
  balance: Balance;
  /** The batches whose rows make up the version, oldest first. */
  batches: BatchEvidence[];
  /** The source files whose rows were taken out again, here or upstream. */
  retractions: { version: number; path: string; rows: number; quarantined: number }[];
  /** What people did to the table. `where` and `set` are null for callers who may not read rows. */
  operations: (Omit<Operation, 'kind' | 'closed_path' | 'set'> & {
    kind: Exclude<Operation['kind'], 'compact'>;
    version: number;
    at: string;
    set: Operation['set'] | null;
  })[];
}

/** Where the rows that came into a table have gone. */
export interface Balance {
  rows_in: number;
  written: number;
  dropped: number;
  replayed: number;
  discarded: number;
  /** The quarantined rows that have not been replayed, discarded or taken out. */
  open: number;
  /** The written or replayed rows that were taken out again with their files. */
  retracted: number;
  /** The open rows of the quarantine that were taken out with their files. */
  retracted_from_quarantine: number;
  /** The rows that corrections put in. */
  corrected: number;
  /** The rows that were taken out singly: corrected or deleted, here or upstream, or replaced by REPLACE WHERE. */
  taken_out: number;
  taken_out_of_quarantine: number;
  /** The written or replayed rows that were erased. */
  erased: number;
  erased_from_quarantine: number;
  /** The rows that came later with an erased value, and were left out. They are not among `rows_in`. */
  kept_out_as_erased: number;
  /** For a table of snapshots: the written rows that were as in the snapshot before, and so made no event. */
  unchanged: number;
  /** For a table of snapshots: the events for keys that a snapshot lacked. */
  found_deleted: number;
  /**
   * For AUTO CDC, the events that the table keeps, from which its rows are made. The other counts are then of events
   * too, except for `in_table`.
   */
  change_events: number | null;
  /** The rows in the version's data files. */
  in_table: number;
  /**
   * The rows in the quarantine's files, closed ones included. Dropped rows that the table is set not to keep are in no
   * file.
   */
  in_quarantine: number;
  /**
   * Whether the counts agree: the rows that came in equal those written and dropped, the files have those written,
   * replayed and corrected less those that left, and the quarantine has no more than were dropped.
   */
  adds_up: boolean;
}

/** One batch that wrote to a table: what it read, and how its rules judged the rows. */
export interface BatchEvidence {
  version: number;
  committed_at: string;
  pipeline: string;
  job: string;
  run_id: string;
  rows_in: number;
  rows_written: number;
  rows_dropped: number;
  rows_erased: number;
  snapshot: SnapshotCounts | null;
  rules: RuleResult[];
  inputs: (BatchInput & { held_by: string | null })[];
  files: { path: string; size: number; sha256: string }[];
}

/** A pass of a gate, with the results of its rules. */
export interface PassEvidence {
  gate: string;
  run_id: string;
  passed_at: string;
  /** By table, the version that the pass covers. */
  holds: Record<string, number>;
  checks: { dataset: string; rows_in: number; rules: RuleResult[] }[];
}
