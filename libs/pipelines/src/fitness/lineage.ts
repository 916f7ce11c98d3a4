import type { Sql } from '@tidegate/database';
import { type TableVersion, versionsNumbered } from '@tidegate/lake';
import { readCheckpoints } from '../stores/checkpoint.store.js';

/** A version of a table, with what it takes to follow its lineage. */
export type TableState = Pick<
  TableVersion,
  'table_name' | 'version' | 'base_version' | 'undone' | 'built_from' | 'total_rows' | 'kind'
>;

/** How a table depends on the tables that it has read. */
export interface Parents {
  /** Whether the table is a streaming table. */
  isStream: boolean;
  /**
   * The tables whose changes this table follows: when rows leave them, what was made of those rows leaves it at its
   * next batch.
   */
  followed: string[];
  /** The tables that this table joined, or copied once. What it made of their rows stays, whatever becomes of those. */
  joined: string[];
}

/** By table, the newest of its versions among these. */
export function newestAmong(states: readonly TableState[]): Map<string, number> {
  const oldestFirst = states.toSorted((a, b) => a.version - b.version);
  return new Map(oldestFirst.map(({ table_name, version }) => [table_name, version]));
}

/** Walks from versions to the versions that they were built from. It goes by what was stored, and needs no definitions. */
export class Lineage {
  private readonly parents = new Map<string, Parents>();

  /** `drafts` has the versions that an atomic update has yet to commit. */
  constructor(
    private readonly sql: Sql,
    private readonly drafts: ReadonlyMap<string, TableVersion> = new Map(),
  ) {}

  /** The versions given, and all that they follow, however indirectly. A table can be there at several versions. */
  async followedBy(versions: Readonly<Record<string, number>>): Promise<TableState[]> {
    const found = new Map<string, TableState>();
    // The loop also visits the entries that it adds to this list.
    const waiting = Object.entries(versions);
    for (const [table, version] of waiting) {
      const key = `${table}@${version}`;
      if (found.has(key)) continue;
      const [state] = await this.statesOf(table, [version]);
      if (!state) continue;
      found.set(key, state);
      waiting.push(...(await this.followedVersions(state)));
    }
    return [...found.values()];
  }

  /** The tables that this version follows directly, each with the version that it had come to. */
  async followedVersions(state: TableState): Promise<[string, number][]> {
    const { isStream, followed } = await this.parentsOf(state.table_name);
    return Object.entries(state.built_from).filter(([parent]) => !isStream || followed.includes(parent));
  }

  async parentsOf(table: string): Promise<Parents> {
    const known = this.parents.get(table);
    if (known) return known;
    const checkpoints = await readCheckpoints(this.sql, [table]);
    const checkpoint = checkpoints.get(table);
    const isStream = checkpoint?.kind === 'streaming_table';
    const streams = Object.values(checkpoint?.streams ?? {}).filter(({ version }) => version !== undefined);
    const parents = {
      isStream,
      followed:
        isStream && !checkpoint.slices ? streams.map(({ source }) => source) : Object.keys(checkpoint?.reads ?? {}),
      joined: checkpoint?.joined ?? [],
    };
    this.parents.set(table, parents);
    return parents;
  }

  isDraft({ table_name, version }: TableState): boolean {
    return this.drafts.get(table_name)?.version === version;
  }

  async statesOf(table: string, versions: readonly number[]): Promise<TableState[]> {
    const stored = await versionsNumbered(this.sql, table, versions);
    const draft = this.drafts.get(table);
    return draft && versions.includes(draft.version) ? [...stored, draft] : stored;
  }
}
