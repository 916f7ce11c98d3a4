import { connectorOf } from '@tidegate/connectors';
import { listed, sameName, shortName } from '@tidegate/core';
import {
  type Definitions,
  isGivenToProgram,
  isOutside,
  runsProgram,
  tablesDownstreamOf,
  withAncestors,
} from '@tidegate/definitions';
import type { LakeFolder } from '@tidegate/lake';
import type { Erasure } from '@tidegate/pipelines';
import { isS3 } from '@tidegate/storage';

/** Names the places that may have copies of rows that were erased from a table, and that Tidegate can't change. */
export function placesOutOfReach(definitions: Definitions, table: string, { root }: LakeFolder): string[] {
  const upstream = [...withAncestors(definitions, [table])].flatMap((name) => definitions.datasets.get(name) ?? []);
  const inputs = upstream.flatMap(({ query }) => query.inputs).filter(isOutside);
  const sources = new Set(inputs.map((input) => connectorOf(input).describe(input.source)));
  const reached = [table, ...tablesDownstreamOf(definitions, [table])];
  const exports = [...definitions.pipelines.values()]
    .flatMap(({ exported }) => exported ?? [])
    .filter((each) => reached.includes(each.table));

  const places = [`Source files and databases${sources.size > 0 ? `: ${listed(sources)}` : ''}.`];
  const targets = exports.map(({ connection, to }) => `${connection}:${to}`);
  if (targets.length > 0)
    places.push(`Exports: ${listed(targets)}. The next export replaces their rows, but not what was made of those.`);
  if (inputs.some(runsProgram) || isAnyGivenAway(definitions, reached))
    places.push('What programs and commands have kept of their rows, in their state, their logs or elsewhere.');
  if (isAnyQueriedByTask(definitions, reached))
    places.push(
      'The values and the items of a for_each that tasks took from their rows, until upkeep removes those runs.',
    );
  places.push(
    'Files that were exported or copied from the lake, and answers of queries.',
    'Backups that were made before the erasure was done. After restoring one from before it began, erase again.',
    'Alerts that were sent with rows.',
    'Text that people or programs wrote: reasons, SQL, parameters, and what command tasks printed.',
    "The database's own free pages and write-ahead log, until it uses them again.",
  );
  if (isS3(root))
    places.push("Old versions of the bucket's objects, if it keeps any, and the processes' caches until they restart.");
  return places;
}

/** Whether a program or a command is given one of these tables. */
function isAnyGivenAway({ datasets, pipelines }: Definitions, tables: readonly string[]): boolean {
  const toPrograms = [...datasets.values()].flatMap(({ query }) => query.inputs.filter(isGivenToProgram));
  const toCommands = [...pipelines.values()].flatMap(({ commandInputs }) => [...(commandInputs?.values() ?? [])]);
  return [...toPrograms.map(({ table }) => table), ...toCommands].some((table) => tables.includes(table));
}

/** Whether the query of a `values` task, or of a `for_each`, reads one of these tables. */
function isAnyQueriedByTask({ jobs, pipelines }: Definitions, tables: readonly string[]): boolean {
  const tasks = [...jobs.values()].flatMap((job) => job.tasks);
  const queries = tasks.filter(({ work }) => work.kind === 'values' || work.kind === 'job');
  const readers = queries.flatMap(({ pipeline }) => (pipeline === null ? [] : (pipelines.get(pipeline) ?? [])));
  return readers.some(({ inputs }) => tables.some((table) => inputs.has(table)));
}

/** Names the rows that may be the same person's, and that an erasure leaves alone since they have another value. */
export function rowsWithOtherValues(
  definitions: Definitions,
  { table_name: table, column_name: column }: Pick<Erasure, 'table_name' | 'column_name'>,
  wasCorrected: boolean,
): string[] {
  const sentences: string[] = [];
  for (const name of [table, ...tablesDownstreamOf(definitions, [table])]) {
    const keys = definitions.datasets.get(name)?.cdc?.keys;
    if (!keys || keys.some((key) => sameName(key, column))) continue;
    sentences.push(
      `Change events of the same keys that have another ${column}. ${shortName(name)} goes back to those, unless you also erase by ${listed(keys)}.`,
    );
  }
  if (wasCorrected)
    sentences.push(
      `Earlier versions of any row whose ${column} was corrected. To take those too, also erase the old value.`,
    );
  return sentences;
}
