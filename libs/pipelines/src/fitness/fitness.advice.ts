import { backfillCommand, type ErrorDetails, listed, shortName, TidegateError } from '@tidegate/core';
import {
  fileSourceOf,
  howToOptOut,
  type Job,
  streamsDownstream,
  whyNeverRefreshed,
  withAncestors,
} from '@tidegate/definitions';
import { howToRun, type Reading } from '@tidegate/gates';
import type { JoiningBatch, Taint } from './suspect.js';

export const INPUT_UNFIT = 'input_unfit';

/** What a person can do about an unfit input: as a sentence, and as the error's fields for programs. */
interface Remedy extends ErrorDetails {
  text: string;
}

/** The failure of a reader whose input has this taint. Its message says how to mend the input. */
export function inputUnfit(reading: Reading, input: string, taint: Taint): TidegateError {
  const { reader } = reading;
  const keptIn = batchesThatKeepRows(reading, taint);
  const { text, ...details } = chooseRemedy(reading, taint, keptIn);
  const optOut = reading.hasNoOptOut ? '' : ` If those rows are fine, ${howToOptOut(reader, taint.source.table)}.`;
  const message = `${reader.name} can't read ${shortName(input)}: ${describeTaint(input, taint, keptIn)}. ${text}${optOut}`;
  return new TidegateError(INPUT_UNFIT, message, details);
}

/** A stream that joined a file itself keeps what it made of it, just as one that joined a table does. */
function batchesThatKeepRows({ revision }: Reading, { source, keptIn }: Taint): JoiningBatch[] {
  const isJoinedFile = 'load' in source.cause && source.cause.load.isWhole;
  const isStream = revision.datasets.get(source.table)?.kind === 'streaming_table';
  return isJoinedFile && isStream ? [{ table: source.table, version: source.from }, ...keptIn] : keptIn;
}

function describeTaint(input: string, { source }: Taint, keptIn: readonly JoiningBatch[]): string {
  const { cause } = source;
  const tableWithRows = keptIn[0]?.table ?? source.table;
  const subject = tableWithRows === input ? 'it' : `it is built from ${shortName(tableWithRows)}, which`;
  if (cause.kind === 'stale_slice')
    return `${subject} has rows of dates whose input has since been changed or taken out`;
  if (cause.kind === 'rejected_version') {
    const rejected = `version ${cause.version} of ${shortName(source.table)}, which ${shortName(cause.by)} rejected`;
    return keptIn.length > 0 ? `${subject} has rows that were made from ${rejected}` : `it was built from ${rejected}`;
  }
  const verdict =
    cause.kind === 'retracted_file' ? `was retracted from ${shortName(cause.by)}` : `${shortName(cause.by)} rejected`;
  return `${subject} has rows that were made from a file, ${cause.load.path}, that ${verdict}`;
}

/** Joined rows leave a table only by a full refresh or, where the table must never be refreshed, by a retraction. */
function chooseRemedy(reading: Reading, taint: Taint, keptIn: readonly JoiningBatch[]): Remedy {
  const [first] = keptIn;
  if (!first) return adviseCatchingUp(reading, taint);

  for (const { table, version } of keptIn) {
    const dataset = reading.revision.datasets.get(table);
    if (!dataset?.protectedBy) continue;
    const text =
      `${whyNeverRefreshed(dataset)} Those rows came with its version ${version}: retract the files that were new in that, ` +
      'from the table that loaded them, and repair the run. All their rows then stay out until the files change.';
    return { text, gates: pipelinesToRun(reading, taint) };
  }
  const tables = keptIn.map(({ table }) => table);
  return adviseRefresh(reading, first.table, tables);
}

/**
 * Advises a full refresh of these tables and the streams below them, by a job that writes the first: the reader's own
 * if it does.
 */
function adviseRefresh({ revision, job }: Reading, firstTable: string, tables: string[]): Remedy {
  const writes = ({ tasks }: Job, table: string) =>
    tasks.some(({ pipeline }) => pipeline === revision.datasets.get(table)?.pipeline);
  const candidates = [...revision.jobs.values()].filter((each) => writes(each, firstTable));
  const chosen = candidates.find(({ name }) => name === job) ?? candidates[0];

  const affected = [...new Set([...tables, ...streamsDownstream(revision, tables)])];
  const toRefresh = chosen ? affected.filter((table) => writes(chosen, table)) : affected;
  const flags = toRefresh.map((table) => `--full-refresh ${shortName(table)}`).join(' ');
  return {
    text: `To make those rows again: tidegate run ${chosen?.name ?? 'JOB'} ${flags}.`,
    fullRefresh: toRefresh,
    job: chosen?.name === job ? undefined : chosen?.name,
  };
}

/** The pipelines that write the tables on the taint's path, and the reader's gates, in the order in which they must run. */
function pipelinesToRun({ revision, reader }: Reading, { path }: Taint): string[] {
  const tables = withAncestors(revision, path);
  const writers = [...revision.datasets.values()]
    .filter(({ table }) => tables.has(table))
    .map(({ pipeline }) => pipeline);
  const depthOf = (pipeline: string) => revision.pipelines.get(pipeline)?.behind.size ?? 0;
  return [...new Set([...writers, ...reader.behind])].toSorted((a, b) => depthOf(a) - depthOf(b));
}

/** Where no table joined the rows, all tables on the path lose them once the first does and their pipelines have run. */
function adviseCatchingUp(reading: Reading, taint: Taint): Remedy {
  const { revision } = reading;
  const gates = pipelinesToRun(reading, taint);
  const run = howToRun(revision, gates);
  const { cause, table, from, until } = taint.source;
  const isOutOfFirstTable = until < Infinity;
  if (cause.kind === 'stale_slice' && cause.backfill) {
    const { backfill } = cause;
    return { text: `To make those rows again: ${backfillCommand(backfill)}.`, backfill, gates };
  }
  if (!('load' in cause) || isOutOfFirstTable) return { text: run, gates };

  const file = cause.load.path;
  if (cause.load.isWhole) return { text: `Mend or remove ${file}, unless it is retracted. Then ${run}`, gates };
  // A table that appends changed files can have other loads of this file, among them the one that mended it.
  const inputs = revision.datasets.get(table)?.query.inputs ?? [];
  const appends = inputs.some((input) => fileSourceOf(input)?.onChange === 'append');
  const flags = appends ? `--file ${file} --loaded-in ${from}` : `--file ${file}`;
  return {
    text: `Take it out: tidegate retract ${shortName(table)} ${flags} --reason TEXT. Then ${listed(gates)} must run.`,
    retract: appends ? { table, file, loaded_in: from } : { table, file },
    gates,
  };
}
