import { type ErrorDetails, listed, shortName, TidegateError } from '@tidegate/core';
import { howToOptOut, streamsBelow, whyNeverRefreshed } from '@tidegate/definitions';
import { isWhole } from '../checkpoint.policy.js';
import { howToRun } from '../gates/read.policy.js';
import type { Reading } from '../gates/update.record.js';
import type { Source } from './suspect.finder.js';
import type { Taint } from './taint.finder.js';

export const INPUT_UNFIT = 'input_unfit';

interface WayOut extends ErrorDetails {
  text: string;
}

/** The failure of a reader whose input has this taint. It names what mends the input. */
export function inputUnfit(reading: Reading, input: string, taint: Taint<Source>): TidegateError {
  const { reader } = reading;
  const keptIn = tablesThatKeep(reading, taint);
  const { text, ...details } = keptIn.length > 0 ? refresh(reading, keptIn) : catchUp(reading, taint);
  const optOut = howToOptOut(reader, taint.source.table);
  const message = `${reader.name} can't read ${shortName(input)}: ${describe(input, taint, keptIn)}. ${text} If those rows are fine, ${optOut}.`;
  return new TidegateError(INPUT_UNFIT, message, details);
}

/** A stream that joined a file itself keeps what it made of it, just as one that joined a table does. */
function tablesThatKeep({ revision }: Reading, { source, keptIn }: Taint<Source>): string[] {
  const isJoinedFile = source.cause.kind !== 'rejected_version' && isWhole(source.cause.load.source);
  const isStream = revision.flows.get(source.table)?.kind === 'streaming_table';
  return isJoinedFile && isStream ? [source.table, ...keptIn] : keptIn;
}

function describe(input: string, { source }: Taint<Source>, keptIn: readonly string[]): string {
  const { cause } = source;
  const [holder = source.table] = keptIn;
  const subject = holder === input ? 'it' : `it is built from ${shortName(holder)}, which`;
  if (cause.kind === 'rejected_version') {
    const rejected = `version ${cause.version} of ${shortName(source.table)}, which ${shortName(cause.by)} rejected`;
    return keptIn.length > 0 ? `${subject} has rows that were made from ${rejected}` : `it was built from ${rejected}`;
  }
  const verdict =
    cause.kind === 'retracted_file' ? `was retracted from ${shortName(cause.by)}` : `${shortName(cause.by)} rejected`;
  return `${subject} has rows that were made from a file, ${cause.load.path}, that ${verdict}`;
}

function refresh({ revision, job }: Reading, keptIn: readonly string[]): WayOut {
  const flows = keptIn.flatMap((table) => revision.flows.get(table) ?? []);
  const barred = flows.find(({ protectedBy }) => protectedBy);
  if (barred) return { text: `${whyNeverRefreshed(barred)} Retract the files that those rows came with.` };

  const jobs = [...revision.jobs.values()].toSorted((a, b) => Number(b.name === job) - Number(a.name === job));
  const runs = (tasks: (typeof jobs)[number]['tasks'], table: string) =>
    tasks.some(({ pipeline }) => pipeline === revision.flows.get(table)?.pipeline);
  const [first = ''] = keptIn;
  const chosen = jobs.find(({ tasks }) => runs(tasks, first));
  const all = [...new Set([...keptIn, ...streamsBelow(revision, keptIn)])];
  const tables = chosen ? all.filter((table) => runs(chosen.tasks, table)) : all;
  const flags = tables.map((table) => `--full-refresh ${shortName(table)}`).join(' ');
  return {
    text: `To make those rows again: tidegate run ${chosen?.name ?? 'JOB'} ${flags}.`,
    fullRefresh: tables,
    job: chosen?.name === job ? undefined : chosen?.name,
  };
}

/** The tables on the way mend themselves once the file is out of the first, and their pipelines have run. */
function catchUp({ revision, reader }: Reading, { source, path }: Taint<Source>): WayOut {
  const depthOf = (pipeline: string) => revision.pipelines.get(pipeline)?.behind.size ?? 0;
  const writers = path.flatMap((table) => revision.flows.get(table)?.pipeline ?? []);
  const gates = [...new Set([...writers, ...reader.behind])].toSorted((a, b) => depthOf(a) - depthOf(b));
  const run = howToRun(revision, gates);
  const { cause, table, until } = source;
  if (cause.kind === 'rejected_version' || until < Infinity) return { text: run, gates };

  const file = cause.load.path;
  if (isWhole(cause.load.source)) return { text: `Mend or remove ${file}, unless it is retracted. Then ${run}`, gates };
  return {
    text: `Take it out: tidegate retract ${shortName(table)} --file ${file} --reason TEXT. Then ${listed(gates)} must run.`,
    retract: { table, file },
    gates,
  };
}
