import { required } from '@tidegate/core';
import type { Sql } from '@tidegate/database';
import { type Definitions, tablesRead } from '@tidegate/definitions';
import { allVersionsOf, everyRead, isInEffect, type TableVersion } from '@tidegate/lake';
import {
  type Checkpoint,
  distinct,
  type Erasure,
  type FlowReport,
  inputsOfBatches,
  readCheckpoints,
  type Slice,
} from '@tidegate/pipelines';

/** What is on record about one table that an erasure reaches. */
interface ReachedTable {
  /** All its versions, each at the index of its number. */
  versions: TableVersion[];
  checkpoint: Checkpoint | undefined;
  /** By attempt: the tables that its batch read, each at the version that it really read, which AS OF can make an earlier one. */
  inputs: Map<string, FlowReport['inputs']>;
}

/**
 * What a table must do to be rid of erased rows. A `run` takes out what it follows, a `full_refresh` what it joined or copied,
 * and a `backfill` what REPLACE WHERE wrote for other dates. With `later_version` it must stop reading an old version AS OF.
 */
export type Remedy = 'run' | 'full_refresh' | 'backfill' | 'later_version';

/**
 * The tables that an erasure reaches, and which of their versions are clean: made only from input that no longer had the
 * erased rows. It goes by what each version read, so it also finds the tables whose SQL has changed since.
 */
export class ErasureReach {
  /** The erasure's own table and all that were ever built from it, each after those that it was built from. */
  readonly tables: string[];
  private readonly loaded = new Map<string, ReachedTable>();
  private readonly cleanness = new Map<string, boolean>();

  private constructor(
    private readonly sql: Sql,
    private readonly erasure: Pick<Erasure, 'table_name' | 'clean_from' | 'purged'>,
    private readonly reads: readonly { parent: string; child: string }[],
  ) {
    const finished: string[] = [];
    const seen = new Set<string>();
    const visit = (table: string) => {
      if (seen.has(table)) return;
      seen.add(table);
      for (const { parent, child } of reads) if (parent === table) visit(child);
      finished.push(table);
    };
    visit(erasure.table_name);
    this.tables = finished.reverse();
  }

  /** A table that has only had failed batches has no version, but can have samples. So the definitions count too. */
  static async load(
    sql: Sql,
    { datasets }: Definitions,
    erasure: Pick<Erasure, 'table_name' | 'clean_from' | 'purged'>,
  ): Promise<ErasureReach> {
    const defined = [...datasets.values()].flatMap((dataset) =>
      tablesRead(dataset).map((parent) => ({ parent, child: dataset.table })),
    );
    return new ErasureReach(sql, erasure, distinct([...(await everyRead(sql)), ...defined]));
  }

  /** The reached tables that this one was ever built from. The erasure's own table has none. */
  parentsOf(table: string): string[] {
    if (table === this.erasure.table_name) return [];
    return this.reads
      .filter(({ parent, child }) => child === table && this.tables.includes(parent))
      .map(({ parent }) => parent);
  }

  async recordOf(table: string): Promise<ReachedTable> {
    const known = this.loaded.get(table);
    if (known) return known;
    const record = {
      versions: await allVersionsOf(this.sql, table),
      checkpoint: (await readCheckpoints(this.sql, [table])).get(table),
      inputs: await inputsOfBatches(this.sql, table),
    };
    this.loaded.set(table, record);
    return record;
  }

  async isClean(table: string, number: number): Promise<boolean> {
    if (table === this.erasure.table_name) return number >= this.erasure.clean_from;
    const key = `${table}@${number}`;
    const known = this.cleanness.get(key);
    if (known !== undefined) return known;
    const isClean = (await this.remedyFor(table, number)) === undefined;
    this.cleanness.set(key, isClean);
    return isClean;
  }

  /** Whether a table has been purged, and has not been built from an unclean version since. */
  async isPurged(table: string): Promise<boolean> {
    const purgedAt = this.erasure.purged[table];
    if (purgedAt === undefined) return false;
    for (const { version } of (await this.recordOf(table)).versions.slice(purgedAt + 1)) {
      if (!(await this.isClean(table, version))) return false;
    }
    return true;
  }

  /** What the table must do to be rid of the rows that this version may have. Undefined where the version is clean. */
  async remedyFor(table: string, number: number): Promise<Remedy | undefined> {
    const { versions, checkpoint, inputs } = await this.recordOf(table);
    const version = required(versions[number], `version ${number} of ${table}`);
    const inEffect = versions
      .slice(version.base_version, number + 1)
      .filter((each) => isInEffect(version, each.version));
    const lastBatch = inEffect.findLast(({ attempt_id }) => attempt_id !== null);
    // The checkpoint tells only how the newest build follows its parents.
    const isOfNewestBuild = version.base_version === versions.at(-1)?.base_version;
    let remedy: Remedy | undefined;
    for (const parent of this.parentsOf(table)) {
      const reached = ({ built_from }: TableVersion) => built_from[parent] ?? [];
      const readAsOf = (batch: TableVersion | undefined) =>
        (inputs.get(batch?.attempt_id ?? '') ?? []).flatMap((input) =>
          input.name === parent ? (input.version ?? []) : [],
        );
      const isFollowed =
        isOfNewestBuild && Object.hasOwn(version.built_from, parent) && (await this.follows(table, parent));
      if (!isFollowed) {
        if (!(await this.areClean(parent, [...inEffect.flatMap(reached), ...inEffect.flatMap(readAsOf)])))
          return 'full_refresh';
      } else if (!(await this.areClean(parent, [version].flatMap(reached)))) {
        remedy = 'run';
      } else if (checkpoint?.kind !== 'streaming_table' || checkpoint.slices) {
        if (!(await this.areClean(parent, readAsOf(lastBatch)))) remedy ??= 'later_version';
      }
    }
    if (remedy) return remedy;
    const isStaleThen = ({ stale }: Slice) =>
      stale !== undefined && stale.from <= number && number < (stale.until ?? Infinity);
    return checkpoint?.slices?.some(isStaleThen) ? 'backfill' : undefined;
  }

  private async areClean(table: string, numbers: readonly number[]): Promise<boolean> {
    for (const number of new Set(numbers)) if (!(await this.isClean(table, number))) return false;
    return true;
  }

  /** Whether a table loses, at its next batch, what it made of the rows that have left this parent. */
  async follows(table: string, parent: string): Promise<boolean> {
    const { checkpoint } = await this.recordOf(table);
    if (checkpoint?.kind !== 'streaming_table') return true;
    if (checkpoint.joined?.includes(parent)) return false;
    // A flow that was taken out has left its rows, and its stream has stayed behind.
    const streams = Object.values(checkpoint.streams).filter(({ source }) => source === parent);
    return streams.every(({ version }) => version === checkpoint.reads[parent]);
  }
}
