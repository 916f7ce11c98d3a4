import { type BackfillAdvice, backfillCommand, required } from '@tidegate/core';
import type { Dataset, Definitions, Flow } from '@tidegate/definitions';
import { callOf, type Expression, flatten, RUN_DATE } from '@tidegate/sql';
import { parametersOf, type Slice } from '../planning/checkpoint.policy.js';

type Values = Readonly<Record<string, string>>;

/** The condition for the rows that a batch of these flows replaces. Undefined where none of them has REPLACE WHERE. */
export function replacedBy(flows: readonly Flow[]): Expression | undefined {
  const [first, ...others] = flows.flatMap(({ replaceWhere }) => replaceWhere ?? []);
  return first && others.length > 0 ? callOf('or', first, ...others) : first;
}

/** The slice that a batch with these parameters writes. */
export function sliceOf(dataset: Dataset, values: Values): Slice {
  return { parameters: { ...parametersOf(dataset, values), [RUN_DATE]: required(values[RUN_DATE], 'a run date') } };
}

/** Whether two slices are of the same rows: their predicates have the same values for their parameters. */
export function isSameSlice({ query }: Dataset, a: Slice, b: Slice): boolean {
  const nodes = query.flows.flatMap(({ replaceWhere }) => (replaceWhere ? flatten(replaceWhere) : []));
  return nodes.every((node) => node.kind !== 'parameter' || a.parameters[node.name] === b.parameters[node.name]);
}

export const isStale = ({ stale }: Slice) => stale !== undefined && stale.until === undefined;

/** The slices of the version `version`, which writes the slice `own`, and finds the input of the `changed` ones changed. */
export function slicesAfter(
  dataset: Dataset,
  before: readonly Slice[],
  { own, changed, version }: { own: Slice; changed: readonly Slice[]; version: number },
): Slice[] {
  const replaced = before.find((slice) => isSameSlice(dataset, slice, own));
  const others = before
    .filter((slice) => !isSameSlice(dataset, slice, own))
    .map((slice) => (changed.includes(slice) ? { ...slice, stale: { from: version } } : slice));
  const stale = replaced?.stale && { from: replaced.stale.from, until: replaced.stale.until ?? version };
  return [...others, { ...own, stale }];
}

/** Whether one date's predicate can find the rows of a later date too, as one with `>=` can. */
function mayOverlap({ query }: Dataset): boolean {
  const nodes = query.flows.flatMap(({ replaceWhere }) => (replaceWhere ? flatten(replaceWhere) : []));
  return nodes.some((node) => node.kind === 'call' && ['<', '<=', '>', '>=', 'between'].includes(node.name));
}

/** The backfill that mends the first stale slice, and all others that have its parameters. `job` is preferred. */
export function backfillFor(
  { jobs }: Pick<Definitions, 'jobs'>,
  dataset: Dataset,
  slices: readonly Slice[],
  job?: string,
): BackfillAdvice | undefined {
  const withoutDate = ({ parameters: { [RUN_DATE]: _date, ...others } }: Slice) => others;
  const keyOf = (slice: Slice) => JSON.stringify(Object.entries(withoutDate(slice)).sort());
  const first = slices.find(isStale);
  if (!first) return undefined;
  const alike = slices.filter((slice) => keyOf(slice) === keyOf(first));
  const datesOf = (some: Slice[]) => some.flatMap(({ parameters }) => parameters[RUN_DATE] ?? []).sort();
  const dates = datesOf(alike.filter(isStale));
  // The run of an earlier date can then take out rows of later ones, which must follow it.
  const lastDate = (mayOverlap(dataset) ? datesOf(alike) : dates).at(-1);
  const runners = [...jobs.values()].filter(({ tasks }) => tasks.some((task) => task.pipeline === dataset.pipeline));
  const chosen = runners.find(({ name }) => name === job) ?? runners[0];
  const unlikeDefaults = Object.entries(withoutDate(first)).filter(
    ([name, value]) => chosen?.parameters.get(name) !== value,
  );
  return {
    job: chosen?.name ?? null,
    from: required(dates.at(0), 'a date'),
    to: required(lastDate, 'a date'),
    parameters: Object.fromEntries(unlikeDefaults),
  };
}

/** The sentence that says what a stale table has, and what mends it. */
export function describeStale(backfill: BackfillAdvice): string {
  const dates = backfill.from === backfill.to ? backfill.from : `dates from ${backfill.from} to ${backfill.to}`;
  return `Its rows for ${dates} were made from input that has since been changed or taken out. To make them again: ${backfillCommand(backfill)}`;
}
