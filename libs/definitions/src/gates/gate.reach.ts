import type { SourceComparison } from '@tidegate/connectors';
import { shortName } from '@tidegate/core';
import { canFail } from '@tidegate/sql';
import { isMadeOfTotals } from '../datasets/aggregation.js';
import { type Input, isOutside } from '../datasets/query.binder.js';
import { type Dataset, type Definitions, type Pipeline, tablesRead, takesDeliveries } from '../definitions.js';
import { reachable } from '../graph.js';
import { mayBeSameSource } from './source.identity.js';

// What gates and their readers have to do with each other's tables, as far as the definitions tell.

export type GateDefinitions = Pick<Definitions, 'pipelines' | 'datasets' | 'connections'>;

/** The tables, and all that they are made from. It leaves out those that it `stopsAt`, and what lies beyond them. */
export function withAncestors(
  { datasets }: Pick<Definitions, 'datasets'>,
  tables: Iterable<string>,
  stopsAt: (table: string) => boolean = () => false,
): Set<string> {
  const parents = (table: string) => {
    const dataset = datasets.get(table);
    return dataset ? tablesRead(dataset).filter((parent) => !stopsAt(parent)) : [];
  };
  const starts = [...tables].filter((table) => !stopsAt(table));
  return new Set([...starts, ...reachable(starts, parents)]);
}

/** The tables that these gates cover, and all that those are made from. */
export function judgedBy(definitions: GateDefinitions, gates: Iterable<string>): Set<string> {
  const covered = [...gates].flatMap((gate) => [...(definitions.pipelines.get(gate)?.covers ?? [])]);
  return withAncestors(definitions, covered);
}

/** Whether some reader gets rows of `twin` from behind gates that also judge `table`. */
export function sharesGatedReader(definitions: GateDefinitions, table: string, twin: string): boolean {
  return [...definitions.pipelines.values()].some(
    ({ deciding, inputs, unchecked }) =>
      deciding.length > 0 &&
      withAncestors(definitions, inputs.keys(), (each) => unchecked.has(each)).has(twin) &&
      judgedBy(definitions, deciding).has(table),
  );
}

/**
 * The input by which a reader gets the rows that go into a dataset without their passing through it. Rows that the dataset
 * keeps out would reach the reader all the same. Validation tables don't count, since they give totals and no rows.
 */
export function readsAround(
  definitions: GateDefinitions,
  reader: Pipeline,
  dataset: string,
  mayShare: SourceComparison,
): string | undefined {
  const { datasets } = definitions;
  const judging = datasets.get(dataset);
  if (!judging || isMadeOfTotals(definitions, judging)) return undefined;
  const suppliers = [...reachable([judging], (dataset) => datasetsAmong(definitions, rowSources(dataset)))];
  const outside = [judging, ...suppliers].flatMap(rowSources).filter(isOutside);
  const isSupplier = (dataset: Dataset) =>
    suppliers.includes(dataset) ||
    dataset.query.inputs
      .filter(isOutside)
      .some((input) => outside.some((other) => mayBeSameSource(definitions, [input, other], mayShare)));

  const isValidation = (dataset: Dataset | undefined) =>
    dataset?.expectations.some(canFail) && isMadeOfTotals(definitions, dataset);
  const stopsAt = (table: string) =>
    table === dataset || reader.unchecked.has(table) || isValidation(datasets.get(table)) === true;
  // An export, or a plain view, has no dataset, and hands on all that it reads.
  const read =
    reader.exported || reader.datasets.length === 0
      ? [...reader.inputs.keys()]
      : reader.datasets.filter((dataset) => !isValidation(dataset)).flatMap(tablesRead);
  return read
    .filter((table) => reader.inputs.has(table))
    .find((table) =>
      [...withAncestors(definitions, [table], stopsAt)].flatMap((each) => datasets.get(each) ?? []).some(isSupplier),
    );
}

/** The inputs that a dataset's rows come from. A streaming table only looks up the inputs that aren't streams. */
const rowSources = (dataset: Dataset) =>
  dataset.query.inputs.filter(({ stream }) => stream || !takesDeliveries(dataset));

function datasetsAmong({ datasets }: GateDefinitions, inputs: readonly Input[]): Dataset[] {
  return inputs.flatMap((input) => (input.kind === 'table' ? (datasets.get(input.table) ?? []) : []));
}

/** The end of a sentence that says how a reader can read a table without a gate's pass. */
export function howToOptOut({ name, exported }: Pick<Pipeline, 'name' | 'exported'>, table: string): string {
  return exported ? 'set unchecked: true on the export' : `list ${shortName(table)} under "unchecked" for ${name}`;
}

/** The tables that are built from any of these tables, directly or through others. */
export function tablesDownstreamOf({ datasets }: Pick<Definitions, 'datasets'>, tables: readonly string[]): string[] {
  const readersOf = (name: string) =>
    [...datasets.values()].filter((dataset) => tablesRead(dataset).includes(name)).map((dataset) => dataset.table);
  return [...reachable(tables, readersOf)];
}
