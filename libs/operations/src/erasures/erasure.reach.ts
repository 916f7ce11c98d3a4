import { required } from '@tidegate/core';
import { Sql } from '@tidegate/database';
import { type Definitions, tablesRead } from '@tidegate/definitions';
import { everyRead, isInEffect, type TableVersion, versionsBefore } from '@tidegate/lake';
import { type Checkpoint, distinct, type Erasure, readCheckpoints, type Slice } from '@tidegate/pipelines';

/** What is on record about one table that an erasure reaches. */
interface ReachedTable {
  /** All its versions, each at the index of its number. */
  versions: TableVersion[];
  checkpoint: Checkpoint | undefined;
}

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
    private readonly erasure: Pick<Erasure, 'table_name' | 'clean_from'>,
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
    erasure: Pick<Erasure, 'table_name' | 'clean_from'>,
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
    const versions = (await versionsBefore(this.sql, table, Infinity, Number.MAX_SAFE_INTEGER)).reverse();
    const record = { versions, checkpoint: (await readCheckpoints(this.sql, [table])).get(table) };
    this.loaded.set(table, record);
    return record;
  }

  async isClean(table: string, number: number): Promise<boolean> {
    if (table === this.erasure.table_name) return number >= this.erasure.clean_from;
    const key = `${table}@${number}`;
    const known = this.cleanness.get(key);
    if (known !== undefined) return known;
    const isClean = (await this.whyUnclean(table, number)) === undefined;
    this.cleanness.set(key, isClean);
    return isClean;
  }

  /**
   * What a table must do to be rid of the rows that this version may have. A `run` takes out what it follows, a
   * `full_refresh` what it joined or copied, and a `backfill` what REPLACE WHERE wrote for other dates.
   */
  async whyUnclean(table: string, number: number): Promise<'run' | 'full_refresh' | 'backfill' | undefined> {
    const { versions, checkpoint } = await this.recordOf(table);
    const version = required(versions[number], `version ${number} of ${table}`);
    let isBehind = false;
    for (const parent of this.parentsOf(table)) {
      const isRead = ({ built_from }: TableVersion) => Object.hasOwn(built_from, parent);
      const isFollowed = isRead(version) && (await this.follows(table, parent));
      const firstReader = versions
        .slice(version.base_version)
        .find((each) => isRead(each) && isInEffect(version, each.version));
      const read = (isFollowed ? version : firstReader)?.built_from[parent];
      if (read === undefined || (await this.isClean(parent, read))) continue;
      if (!isFollowed) return 'full_refresh';
      isBehind = true;
    }
    if (isBehind) return 'run';
    const isStaleThen = ({ stale }: Slice) =>
      stale !== undefined && stale.from <= number && number < (stale.until ?? Infinity);
    return checkpoint?.slices?.some(isStaleThen) ? 'backfill' : undefined;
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
