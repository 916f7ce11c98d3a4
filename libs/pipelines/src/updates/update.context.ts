import type { Command, CommandEnd } from '@tidegate/connectors';
import type { Sql } from '@tidegate/database';
import type { Dataset, Pipeline } from '@tidegate/definitions';
import type { Revision } from '@tidegate/revisions';

/** What an update needs to know of the attempt and the run that it belongs to. */
export interface UpdateContext {
  runId: string;
  job: string;
  /**
   * Whether arriving input started the run. A dataset that fails in such a run is left out of later ones, but not of
   * repairs.
   */
  isContinuous: boolean;
  /** Whether the run was asked for with a date that is over, or is part of a backfill. No new input is then expected. */
  isOfPastDate: boolean;
  /** The runs of past dates since the job's last own run. They can have loaded the input that this run expects. */
  runsOfPastDates: (sql: Sql) => Promise<string[]>;
  /** The run dates for which a pipeline has been updated with success. */
  datesPassedBy: (sql: Sql, pipeline: string) => Promise<string[]>;
  /** Whether the run is part of a backfill, whose alerts come as one summary. */
  isInBackfill: boolean;
  task: string;
  attemptId: string;
  /** The number of the repair, which is 0 in the run itself. */
  repair: number;
  revision: Revision;
  pipeline: Pipeline;
  /** The datasets whose flows are to run: all of the pipeline's, unless the run was asked for only some. */
  datasets: readonly Dataset[];
  parameters: Readonly<Record<string, string>>;
  /** The tables that the run is to refresh in full, and whether to do so although source files are gone. */
  fullRefresh: { tables: ReadonlySet<string>; force: boolean };
  /** The attempts of the tasks upstream of this one. */
  upstreamAttempts(sql: Sql): Promise<string[]>;
  /** The attempts of all tasks in this repair of the run or, before any repair, in the run itself. */
  attemptsOfRepair(sql: Sql): Promise<string[]>;
  runFamily(sql: Sql): Promise<RunFamily>;
  /** Puts on record the Spark application that the attempt's work goes to. */
  noteApplication(id: string): Promise<void>;
  /** Starts a program, puts what it prints in the attempt's log, and waits for its end. */
  runCommand(command: Command): Promise<CommandEnd>;
  signal: AbortSignal;
  /**
   * A transaction that commits only while the attempt is the live one. Otherwise it throws `AttemptEnded`. `work`
   * starts before that is known, and is rolled back if need be. With `actsOutside`, it starts only once that is known.
   */
  guarded<T>(work: (sql: Sql) => Promise<T>, options?: { actsOutside: boolean }): Promise<T>;
}

/** The attempt has been ended by someone else, so its worker may write nothing more. */
export class AttemptEnded extends Error {
  constructor() {
    super('The attempt is no longer running');
  }
}

/** The fields that say which run, task, attempt and pipeline an event is about. */
export function eventSubject({ runId, task, attemptId, pipeline }: UpdateContext) {
  return { run_id: runId, task, attempt_id: attemptId, pipeline: pipeline.name };
}

/** A run together with the runs that its job tasks started. A repair of such a task starts another. */
export interface RunFamily {
  outermost: string;
  members: ReadonlySet<string>;
}
