import { shortName, TidegateError } from '@tidegate/core';
import type { Flow, Input } from '@tidegate/definitions';
import { type Column, findColumn, RUN_DATE, sameType, typeName } from '@tidegate/sql';

/** What a flow has read, as of its table's newest version. It is stored as it is, in that version's commit. */
export interface Checkpoint {
  kind: Flow['kind'];
  /** By table: the version that it read, whole or as a stream. */
  reads: Record<string, number>;
  /** The keys of its streams. */
  streams: string[];
  /** By the key of a stream of files: the columns that were inferred, which later files must fit. */
  columns: Record<string, Column[]>;
  /** The parameters that its SQL uses. */
  parameters: Record<string, string>;
}

/** What makes two inputs the same stream, from one deploy to the next. */
export function streamKey(input: Input): string {
  if (input.kind !== 'files') return input.kind === 'table' ? input.table : input.name;
  const { format, path, pathGlobFilter } = input.source;
  return `${format} files in ${path}${pathGlobFilter ? ` named ${pathGlobFilter}` : ''}`;
}

export function streamsOf(flow: Flow): string[] {
  return [...new Set(flow.query.inputs.filter(({ stream }) => stream).map(streamKey))];
}

export function parametersOf(flow: Flow, values: Readonly<Record<string, string>>): Record<string, string> {
  const isUsed = (name: string) => name !== RUN_DATE && flow.query.parameters.some((use) => use.name === name);
  return Object.fromEntries(Object.entries(values).filter(([name]) => isUsed(name)));
}

export function needsFullRefresh({ table }: Flow, reason: string, code = 'needs_full_refresh'): TidegateError {
  const message = `${reason} To build ${shortName(table)} afresh, run the job with --full-refresh ${shortName(table)}.`;
  return new TidegateError(code, message, { fullRefresh: [table] });
}

/** Throws where the flow, as it is now, can't go on from its checkpoint. */
export function requireContinuity(
  flow: Flow,
  checkpoint: Checkpoint,
  parameters: Readonly<Record<string, string>>,
): void {
  const words = (kind: Flow['kind']) => kind.replace('_', ' ');
  if (checkpoint.kind !== flow.kind) {
    throw needsFullRefresh(flow, `It was a ${words(checkpoint.kind)}, and is now a ${words(flow.kind)}.`);
  }
  if (flow.kind !== 'streaming_table') return;

  const streams = streamsOf(flow);
  const gone = checkpoint.streams.find((key) => !streams.includes(key));
  if (gone) throw needsFullRefresh(flow, `It holds rows from ${gone}, which it no longer reads as a stream.`);
  for (const [name, value] of Object.entries(parametersOf(flow, parameters))) {
    if (!Object.hasOwn(checkpoint.parameters, name) || checkpoint.parameters[name] === value) continue;
    const reason = `Its rows were loaded with ${name}=${checkpoint.parameters[name] ?? ''}, and this run has ${name}=${value}.`;
    throw needsFullRefresh(flow, reason, 'parameters_differ');
  }
}

/** A streaming table's columns after a batch. New ones go at the end, and none is lost or changes its type. */
export function evolveColumns(flow: Flow, existing: readonly Column[], incoming: readonly Column[]): Column[] {
  for (const { name, type } of incoming) {
    const before = findColumn(existing, name)?.type;
    if (before && !sameType(before, type)) {
      throw needsFullRefresh(
        flow,
        `Its column "${name}" is ${typeName(before)}, and the query now gives ${typeName(type)}.`,
      );
    }
  }
  return [...existing, ...incoming.filter(({ name }) => !findColumn(existing, name))];
}
