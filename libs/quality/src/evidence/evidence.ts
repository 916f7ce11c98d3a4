import type { Operation } from '@tidegate/lake';
import type { FlowInput, RuleResult, WaiverNote } from '@tidegate/pipelines';

/** How one version of a table came about. It has counts and hashes, and no values of rows. Times are ISO 8601. */
export interface Evidence {
  table: string;
  version: number;
  committed_at: string;
  generated_at: string;
  /** The table itself, and then all that went into it. */
  tables: TableEvidence[];
  passes: PassEvidence[];
  waivers: WaiverNote[];
  /** Tables of other pipelines that went in without a gate's pass. `declared` ones are listed under `unchecked`. */
  unchecked_inputs: { table: string; version: number; read_by: string; declared: boolean }[];
}

export interface TableEvidence {
  table: string;
  version: number;
  balance: Balance;
  /** Those whose rows make up the version, oldest first. */
  batches: BatchEvidence[];
  /** The source files whose rows were taken out again, here or upstream. */
  retractions: { version: number; path: string; rows: number; quarantined: number }[];
  /** Replays, discards and retractions. `where` and `set` are null for those who may not read rows. */
  operations: (Omit<Operation, 'kind' | 'closed_path' | 'set'> & {
    kind: Exclude<Operation['kind'], 'compact'>;
    version: number;
    at: string;
    set: Operation['set'] | null;
  })[];
}

export interface Balance {
  rows_in: number;
  written: number;
  dropped: number;
  replayed: number;
  discarded: number;
  open: number;
  /** Of those written or replayed, the rows that were taken out again with their files. */
  retracted: number;
  /** What the version's files hold. Dropped rows that the table is set not to keep are in no file. */
  in_table: number;
  in_quarantine: number;
  /** Whether the rows that came in are those written and dropped, and the files hold those written and replayed, less those retracted. For AUTO CDC these are events. */
  adds_up: boolean;
}

export interface BatchEvidence {
  version: number;
  committed_at: string;
  pipeline: string;
  job: string;
  run_id: string;
  rows_in: number;
  rows_written: number;
  rows_dropped: number;
  rules: RuleResult[];
  inputs: (FlowInput & { held_by: string | null })[];
  files: { path: string; size: number; sha256: string }[];
}

export interface PassEvidence {
  gate: string;
  run_id: string;
  passed_at: string;
  /** By table, its version. */
  holds: Record<string, number>;
  checks: { dataset: string; rows_in: number; rules: RuleResult[] }[];
}
