import type { Pipeline } from '@tidegate/definitions';
import type { Revision } from '@tidegate/revisions';

/** A table's version, and the successful update that left the table at it. */
export interface PublishedVersion {
  version: number;
  update: number;
}

/** A waiver, as it is shown wherever it had an effect. */
export interface WaiverNote {
  dataset: string;
  rule: string;
  rows: 'accept' | 'quarantine';
  by: string;
  reason: string;
}

/** What a successful update leaves behind. This is stored as JSON, so its keys can't be renamed. */
export interface Outcome {
  /** The version at which the update left each of the pipeline's own tables. */
  versions: Record<string, number>;
  /** For each own table, the tables of other pipelines that went into it, directly or not, at every version that did. */
  built_from: Record<string, Record<string, PublishedVersion[]>>;
  /** The gates that the pipeline was behind. */
  under: string[];
  /** The waivers that the update's batches used, and those that the passes it ran under rest on. */
  waivers: WaiverNote[];
  /** Whether the pipeline was atomic, so that each table was committed only because all batches passed. */
  atomic?: boolean;
  /** The pass that the update made. Only the update of a gate has one. */
  pass?: Pass;
}

/** What a gate's successful update vouches for. This is stored as JSON, so its keys can't be renamed. */
export interface Pass {
  /** By table: the version that the pass covers. */
  holds: Record<string, PublishedVersion>;
  /** The tables on which the passes under this one disagree, each with the gates involved. Reading such a table fails. */
  disputed: Record<string, string[]>;
  /** The parameter values that the gate, and the gates before it, passed with. */
  parameters: Record<string, string>;
}

/** A successful update of a pipeline. */
export interface Update {
  id: number;
  pipeline: string;
  runId: string;
  /** The revision in which the SQL that the update ran had last changed. */
  changedIn: number;
  outcome: Outcome;
}

/** All that decides which versions one update reads. */
export interface Situation {
  definitions: Pick<Revision, 'pipelines' | 'datasets' | 'jobs' | 'changedIn'>;
  /** The pipeline whose reads are being planned. */
  reader: Pipeline;
  parameters: Readonly<Record<string, string>>;
  /**
   * Successful updates: at least the latest ones, those named in `pins` and `lastSaw`, and those that their outcomes
   * name.
   */
  updates: readonly Update[];
  /** By pipeline: the update that the gates of this run or repair have read. */
  pins: ReadonlyMap<string, number>;
  /** By pipeline: its last update in this run. */
  updatedInRun: ReadonlyMap<string, number>;
  /** By pipeline: the update that the reader saw last time. */
  lastSaw: ReadonlyMap<string, number>;
  /** By table: the newest version that one of the reader's flows has read. */
  readBefore: ReadonlyMap<string, number>;
  /** By table: the newest version that this run's upstream tasks wrote. */
  upstreamWrote: ReadonlyMap<string, number>;
}

/** The version of one input that an update is to read. */
export interface InputRead extends PublishedVersion {
  /** The update whose pass decided the version. Undefined for an input that is unchecked, or that no pass covers. */
  coveredBy: Update | undefined;
}

/** The versions that one update is to read, and the passes that decided them. */
export interface ReadPlan {
  /** What to read of each table that another pipeline writes. */
  reads: Map<string, InputRead>;
  /** The passes of the deciding gates. */
  passes: Update[];
  /** By pipeline: the update that was read, or whose pass was. */
  saw: Map<string, number>;
  /** The pins that this read sets or moves. */
  pins: Map<string, number>;
}

/** A read that is planned, and has yet to be allowed. */
export interface Reading {
  revision: Revision;
  reader: Pipeline;
  plan: ReadPlan;
  /** The job that the reader runs in. A query has no job. */
  job?: string;
  /** Set for a reader that has no `unchecked`, so that no advice mentions that. */
  hasNoOptOut?: true;
  signal: AbortSignal;
}

/** One table of another pipeline, as an attempt read it. */
export interface InputReport {
  table: string;
  version: number;
  /** The table's newest version at the time. It is greater than `version` where a gate kept newer rows back. */
  newest_version: number;
  /** The gate whose pass decided the version, and the run that made the pass. Null where no pass decided it. */
  held_by: { gate: string; run_id: string } | null;
  unchecked: boolean;
  /** The waivers that the deciding pass rests on. */
  waivers: WaiverNote[];
}

/** The ids of the updates that an update's pass covers, or that its tables were built from. */
export function updatesNamedBy({ pass, built_from }: Outcome): number[] {
  const covered = Object.values(pass?.holds ?? {});
  const builtFrom = Object.values(built_from).flatMap((lineage) => Object.values(lineage).flat());
  return [...covered, ...builtFrom].map(({ update }) => update);
}
