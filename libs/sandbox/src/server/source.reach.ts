import { isDeepStrictEqual } from 'node:util';
import { type Grant, includesRole, RowAccess } from '@tidegate/access';
import { connectorOf, fileShape } from '@tidegate/connectors';
import { TidegateError } from '@tidegate/core';
import {
  connectionOf,
  type Dataset,
  type Definitions,
  fileSourceOf,
  type Input,
  inputName,
  isOutside,
  type OutsideInput,
} from '@tidegate/definitions';
import { SOURCE_NOT_DEPLOYED } from '@tidegate/pipelines';
import type { Revision } from '@tidegate/revisions';
import { allDatasets } from '../dataset.finder.js';

/** A project's definitions as they are deployed, and as they would be. */
export interface ProjectChange {
  project: string | null;
  before: Revision;
  after: Definitions;
}

/** The options of `read_files` that decide which text of a file becomes the names of its columns. */
const HEADER_OPTIONS = [
  'format',
  'header',
  'skipRows',
  'separator',
  'quote',
  'escape',
  'comment',
  'encoding',
  'sheet',
  'range',
] as const;

const ADVICE = "Use an admin's token, or deploy that part first.";

/** Throws where building these datasets would read something that the caller may not. */
export function refuseOutOfReach(change: ProjectChange, grant: Grant, datasets: readonly Dataset[]): void {
  for (const dataset of datasets) {
    // The deployed SQL is run too, for the other side of the comparison.
    const deployed = allDatasets(change.before).filter(
      ({ table }) => table === dataset.table || table === dataset.renamedFrom,
    );
    const audit = [dataset, ...deployed]
      .flatMap(({ query }) => query.inputs)
      .find((input) => inputName(input) === 'system.audit');
    if (audit && !includesRole(grant.role, 'operator'))
      throw new TidegateError('forbidden', 'system.audit needs the role operator.', { at: audit.at });

    // A table downstream can belong to another project, and then may read what that project does.
    const owner = change.before.stored.find(({ kind, name }) => kind === 'pipeline' && name === dataset.pipeline);
    const project = owner ? owner.project : change.project;
    for (const input of dataset.query.inputs.filter(isOutside)) {
      const refusal = whyOutOfReach({ ...change, project }, grant, input);
      if (refusal) throw new TidegateError(SOURCE_NOT_DEPLOYED, refusal, { at: input.at });
    }
  }
}

/**
 * Throws where building these datasets, with the folder's SQL or the deployed one, would read beyond the caller's limits.
 * Counts alone would tell too much, since the folder's rules can ask anything of a row.
 */
export function refuseBeyondLimits(
  { before }: ProjectChange,
  rows: RowAccess,
  datasets: readonly Dataset[],
  isWritten: (table: string) => boolean,
): void {
  if (rows.isPassedOnly) rows.requireUnlimited("SQL that isn't deployed");
  // A table that only the sandbox has is made of inputs that are checked here.
  const isNew = (table: string) => !isWritten(table) && datasets.some((each) => each.table === table);
  for (const { table, renamedFrom, query, at } of datasets) {
    const names = renamedFrom === undefined ? [table] : [table, renamedFrom];
    for (const name of names.filter(isWritten)) rows.requireName(name, at);
    const deployed = allDatasets(before).filter((each) => names.includes(each.table));
    for (const input of [...query.inputs, ...deployed.flatMap((each) => each.query.inputs)]) {
      if (input.kind === 'table' && !isNew(input.table)) rows.requireName(input.table, input.at);
      if (input.kind !== 'table' && rows.isLimited) rows.requireInput(input, { isThroughView: false });
    }
  }
}

/**
 * Why someone who can't deploy may not read this source. They may read just what the deployed project does: the same path,
 * or the same table through the same connection. A connection that is changed in any way could send its secret elsewhere.
 */
export function whyOutOfReach(change: ProjectChange, grant: Grant, input: OutsideInput): string | undefined {
  const rows = new RowAccess(grant);
  if (grant.role === 'admin' && !rows.isLimited) return undefined;
  if (hasOtherConnection(change, input))
    return `The connection ${connectionOf(input) ?? ''} is not deployed as it is written here. ${ADVICE}`;

  const source = connectorOf(input).describe(input.source);
  const deployed = deployedInputs(change).filter((each) => readsAllOf(each, input));
  if (deployed.length === 0) return `The deployed project doesn't read ${source}. ${ADVICE}`;
  if (rows.seesEverything || deployed.some((each) => findsSameColumns(each, input))) return undefined;
  return `This reads ${source} with other options than the deployed project, which could show a row as the names of columns. Use a token that may read all rows.`;
}

/** Whether the input is read through a connection that the change adds or edits. */
export function hasOtherConnection({ before, after }: Record<'before' | 'after', Definitions>, input: Input): boolean {
  const name = connectionOf(input);
  return name !== undefined && !isDeepStrictEqual(before.connections.get(name), after.connections.get(name));
}

function deployedInputs({ project, before }: ProjectChange): Input[] {
  const pipelines = before.stored.filter((each) => each.kind === 'pipeline' && each.project === project);
  const datasets = allDatasets(before).filter(({ pipeline }) => pipelines.some(({ name }) => name === pipeline));
  return datasets.flatMap(({ query }) => query.inputs);
}

function readsAllOf(deployed: Input, input: OutsideInput): boolean {
  if (deployed.kind !== input.kind || inputName(deployed) !== inputName(input)) return false;
  const filter = fileSourceOf(deployed)?.pathGlobFilter;
  return filter === undefined || filter === fileSourceOf(input)?.pathGlobFilter;
}

/** Whether an input takes no names of columns from its files but those that the deployed one takes. */
function findsSameColumns(deployed: Input, input: OutsideInput): boolean {
  const earlier = fileSourceOf(deployed);
  const later = fileSourceOf(input);
  if (!earlier || !later) return true;
  if (fileShape(later).open && !fileShape(earlier).open) return false;
  return HEADER_OPTIONS.every((option) => isDeepStrictEqual(earlier[option], later[option]));
}
