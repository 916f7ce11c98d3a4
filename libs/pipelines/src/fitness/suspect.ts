import type { BackfillAdvice } from '@tidegate/core';
import type { LoadSpan, Span } from './rejected.store.js';

/** Why some versions are suspect. `by` is the dataset that rejected them, or that the file was retracted from. */
export type Cause =
  | { kind: 'rejected_version'; by: string; version: number }
  | { kind: 'stale_slice'; backfill: BackfillAdvice | undefined }
  | { kind: 'rejected_file' | 'retracted_file'; by: string; load: LoadSpan };

/** Versions of one table that may have rows which a gate's readers must not get. */
export interface Suspect extends Span {
  cause: Cause;
  /** Whether rows that were joined to these versions are unfit too, and not only those that follow them. */
  taintsJoins: boolean;
  /**
   * Finds out whether the rows really are unfit. That can cost a query, so it is asked only where an input is built
   * from them.
   */
  isUnfit(): Promise<boolean>;
}

/** A batch that joined unfit rows, named by the version that it made. */
export interface JoiningBatch {
  table: string;
  version: number;
}

/** How a version came to have unfit rows. */
export interface Taint {
  source: Suspect;
  /** The tables that the rows went through, from the suspect one to the one that was asked about. */
  path: string[];
  /** The batches on that path that joined the rows. Their tables keep them until they are built afresh. */
  keptIn: JoiningBatch[];
}
