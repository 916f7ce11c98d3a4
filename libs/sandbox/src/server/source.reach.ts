import { isDeepStrictEqual } from 'node:util';
import { connectorOf } from '@tidegate/connectors';
import {
  connectionOf,
  type Dataset,
  type Definitions,
  fileSourceOf,
  type Input,
  inputName,
  type OutsideInput,
} from '@tidegate/definitions';
import type { Revision } from '@tidegate/revisions';
import { allDatasets } from '../dataset.choice.js';

/** A project's definitions as they are deployed, and as they would be. */
export interface ProjectChange {
  project: string | null;
  before: Revision;
  after: Definitions;
}

/**
 * Why someone who can't deploy may not read this source. They may read just what the deployed project does: the same path,
 * or the same table through the same connection. A connection that is changed in any way could send its secret elsewhere.
 */
export function whyOutOfReach({ project, before, after }: ProjectChange, input: OutsideInput): string | undefined {
  const advice = "Use an admin's token, or deploy that part first.";
  const connection = connectionOf(input);
  if (
    connection !== undefined &&
    !isDeepStrictEqual(before.connections.get(connection), after.connections.get(connection))
  )
    return `The connection ${connection} is not deployed as it is written here. ${advice}`;

  const pipelines = before.stored
    .filter((each) => each.kind === 'pipeline' && each.project === project)
    .map(({ name }) => name);
  const isOfProject = ({ pipeline }: Dataset) => pipelines.includes(pipeline);
  const deployed = allDatasets(before)
    .filter(isOfProject)
    .flatMap(({ query }) => query.inputs);
  if (deployed.some((each) => takesIn(each, input))) return undefined;
  return `The deployed project doesn't read ${connectorOf(input).describe(input.source)}. ${advice}`;
}

/** Whether one input reads all that another does. */
function takesIn(wide: Input, narrow: OutsideInput): boolean {
  if (wide.kind !== narrow.kind || inputName(wide) !== inputName(narrow)) return false;
  const filter = fileSourceOf(wide)?.pathGlobFilter;
  return filter === undefined || filter === fileSourceOf(narrow)?.pathGlobFilter;
}
