import { type Dataset, type Definitions, type Pipeline, tablesRead, withAncestors } from '@tidegate/definitions';
import { allDatasets } from '../dataset.choice.js';

/** Which datasets a change of definitions touches. */
export class ChangeScope {
  /** The datasets that are new, or whose own SQL or rules differ from the deployed ones. */
  readonly changed: ReadonlySet<string>;
  /** Those, and all that are made from them. */
  readonly affected: ReadonlySet<string>;
  /** The tables and the views, each after those that it reads. */
  readonly datasets: readonly Dataset[];

  constructor(
    before: Definitions,
    private readonly after: Definitions,
  ) {
    const fingerprints = new Map(allDatasets(before).map(({ table, fingerprint }) => [table, fingerprint]));
    this.datasets = allDatasets(after);
    this.changed = new Set(
      this.datasets
        .filter(({ table, fingerprint }) => fingerprints.get(table) !== fingerprint)
        .map(({ table }) => table),
    );
    const affected = new Set(this.changed);
    for (const dataset of this.datasets) {
      if (tablesRead(dataset).some((table) => affected.has(table))) affected.add(dataset.table);
    }
    this.affected = affected;
  }

  /** The gates that have an affected dataset. With `of`, only that dataset's own pipeline and those that it is behind. */
  gates(of?: Dataset): Pipeline[] {
    const { pipelines } = this.after;
    const isAhead = ({ name }: Pipeline) => !of || of.pipeline === name || pipelines.get(of.pipeline)?.behind.has(name);
    const isAffected = ({ datasets }: Pipeline) => datasets.some(({ table }) => this.affected.has(table));
    return [...pipelines.values()].filter((pipeline) => pipeline.isGate && isAffected(pipeline) && isAhead(pipeline));
  }

  /** The wanted datasets, and those upstream of them that can't be read from the lake: the affected and the unwritten. */
  toBuild(wanted: readonly Dataset[], isWritten: (table: string) => boolean): Dataset[] {
    const isInLake = (table: string) => isWritten(table) && !this.affected.has(table);
    const upstream = withAncestors(this.after, wanted.flatMap(tablesRead), isInLake);
    return this.datasets.filter((dataset) => wanted.includes(dataset) || upstream.has(dataset.table));
  }
}
