import { isDeepStrictEqual } from 'node:util';
import { type Dataset, type Definitions, type Pipeline, tablesRead, withAncestors } from '@tidegate/definitions';
import { parametersOf } from '@tidegate/pipelines';
import { canFail } from '@tidegate/sql';
import { allDatasets } from '../dataset.finder.js';
import { defaultParameters } from '../parameters.js';
import { hasOtherConnection } from './source.reach.js';

/** Which datasets a change of definitions touches. */
export class ChangeScope {
  /** The datasets that are new, or whose SQL, rules, connections or parameters' defaults differ from the deployed ones. */
  readonly changed: ReadonlySet<string>;
  /** Those, and all that are made from them. */
  readonly affected: ReadonlySet<string>;
  /** The tables and the views, each after those that it reads. */
  readonly datasets: readonly Dataset[];

  constructor(
    before: Definitions,
    private readonly after: Definitions,
  ) {
    const deployed = new Map(allDatasets(before).map((dataset) => [dataset.table, dataset]));
    const isChanged = (dataset: Dataset) => {
      if (deployed.get(dataset.table)?.fingerprint !== dataset.fingerprint) return true;
      if (dataset.query.inputs.some((input) => hasOtherConnection({ before, after }, input))) return true;
      const defaultsIn = (definitions: Definitions) => parametersOf(dataset, defaultParameters(definitions, [dataset]));
      return !isDeepStrictEqual(defaultsIn(before), defaultsIn(after));
    };
    this.datasets = allDatasets(after);
    this.changed = new Set(this.datasets.filter(isChanged).map(({ table }) => table));
    const affected = new Set(this.changed);
    for (const dataset of this.datasets) {
      if (tablesRead(dataset).some((table) => affected.has(table))) affected.add(dataset.table);
    }
    this.affected = affected;
  }

  /** The gates that have or cover an affected dataset. With `of`, only that dataset's own pipeline and those that it is behind. */
  gates(of?: Dataset): Pipeline[] {
    const { pipelines } = this.after;
    const isAhead = ({ name }: Pipeline) => !of || of.pipeline === name || pipelines.get(of.pipeline)?.behind.has(name);
    const isAffected = ({ datasets, covers }: Pipeline) =>
      [...covers, ...datasets.map(({ table }) => table)].some((table) => this.affected.has(table));
    return [...pipelines.values()].filter((pipeline) => pipeline.isGate && isAffected(pipeline) && isAhead(pipeline));
  }

  /** The datasets that decide whether these gates pass: the affected ones, and all with a rule that can fail. */
  deciding(gates: readonly Pipeline[]): Dataset[] {
    const decides = ({ table, expectations }: Dataset) => this.affected.has(table) || expectations.some(canFail);
    return gates.flatMap(({ datasets }) => datasets).filter(decides);
  }

  /** The affected datasets that have rows to compare. With `from`, only that one and those downstream of it. */
  toCompare(from: Dataset | undefined): Dataset[] {
    const { after } = this;
    // A view of a stream has no rows of its own. Its changes show in the tables that read it.
    const hasRows = ({ table, kind }: Dataset) => after.datasets.has(table) || kind === 'materialized_view';
    const isWanted = (dataset: Dataset) =>
      !from || dataset === from || withAncestors(after, tablesRead(dataset)).has(from.table);
    return this.datasets.filter((dataset) => this.affected.has(dataset.table) && hasRows(dataset) && isWanted(dataset));
  }

  /** The wanted datasets, and those upstream of them that can't be read from the lake: the affected and the unwritten. */
  toBuild(wanted: readonly Dataset[], isWritten: (table: string) => boolean): Dataset[] {
    const isInLake = (table: string) => isWritten(table) && !this.affected.has(table);
    const upstream = withAncestors(this.after, wanted.flatMap(tablesRead), isInLake);
    return this.datasets.filter((dataset) => wanted.includes(dataset) || upstream.has(dataset.table));
  }
}
