import type { Sql } from '@tidegate/database';
import { filesTouchedBetween, isInEffect, versionsThatRead } from '@tidegate/lake';
import type { Lineage, TableState } from './lineage.js';
import { originsMendedIn } from './mended.loads.js';
import { isWithin } from './rejected.store.js';
import type { Suspect, Taint } from './suspect.js';

/** By the number of a version, how that version came to have unfit rows. */
type Taints = Map<number, Taint>;

/** Follows a version's lineage upstream, to find out whether it has rows of some suspect version. */
export class TaintFinder {
  private readonly reachesSuspectCache = new Map<string, boolean>();
  private readonly taintsCache = new Map<string, Taints>();

  /** The search does not enter the `unchecked` tables, nor go upstream through them. */
  constructor(
    private readonly sql: Sql,
    private readonly lineage: Lineage,
    private readonly suspects: readonly Suspect[],
    private readonly unchecked: ReadonlySet<string>,
  ) {}

  async find(table: string, version: number): Promise<Taint | undefined> {
    const taints = await this.findAmong(table, [version], false);
    return taints.get(version);
  }

  /** Finds the tainted ones among these versions. `isJoined` says that their rows reach the reader through a join. */
  private async findAmong(table: string, versions: readonly number[], isJoined: boolean): Promise<Taints> {
    const key = JSON.stringify([table, versions, isJoined]);
    const known = this.taintsCache.get(key);
    if (known) return known;
    const taints: Taints = new Map();
    this.taintsCache.set(key, taints);
    if (versions.length === 0 || !(await this.reachesSuspect(table))) return taints;

    // Joined rows come last and override the other taints, because the refresh that they need mends those as well.
    const states = await this.lineage.statesOf(table, versions);
    await this.addFollowed(table, states, isJoined, taints);
    await this.addOwn(table, states, isJoined, taints);
    await this.addJoined(table, states, taints);
    return taints;
  }

  /** Adds the versions that are themselves suspect, and prove to be unfit. */
  private async addOwn(table: string, states: readonly TableState[], isJoined: boolean, taints: Taints) {
    const suspects = this.suspects.filter((each) => each.table === table && (each.taintsJoins || !isJoined));
    for (const source of suspects) {
      const within = states.filter(({ version }) => isWithin(source, version) && !taints.has(version));
      if (within.length === 0 || !(await source.isUnfit())) continue;
      for (const state of within) {
        if (!(await this.hasMended(state, source))) taints.set(state.version, { source, path: [table], keptIn: [] });
      }
    }
  }

  /** Whether a person has changed, in this version, the rows of the rejected file that makes a source suspect. */
  private async hasMended(state: TableState, { cause }: Suspect): Promise<boolean> {
    return cause.kind === 'rejected_file' && (await originsMendedIn(this.sql, [state])).has(cause.load.origin);
  }

  /** Adds the versions that follow a tainted version of another table. */
  private async addFollowed(table: string, states: readonly TableState[], isJoined: boolean, taints: Taints) {
    const readsByParent = new Map<string, { state: TableState; read: number }[]>();
    for (const state of states) {
      for (const [parent, read] of await this.lineage.followedVersions(state)) {
        const reads = readsByParent.get(parent) ?? [];
        reads.push({ state, read });
        readsByParent.set(parent, reads);
      }
    }
    for (const [parent, reads] of readsByParent) {
      const versionsRead = [...new Set(reads.map(({ read }) => read))];
      const upstream = await this.findAmong(parent, versionsRead, isJoined);
      for (const { state, read } of reads) {
        const taint = upstream.get(read);
        if (!taint || (await this.hasMended(state, taint.source))) continue;
        taints.set(state.version, { ...taint, path: [...taint.path, table] });
      }
    }
  }

  /** Adds the versions that still have rows of a batch which joined a tainted version of another table. */
  private async addJoined(table: string, states: readonly TableState[], taints: Taints) {
    const { joined } = await this.lineage.parentsOf(table);
    for (const parent of joined) {
      if (!(await this.reachesSuspect(parent))) continue;
      const batches = await this.batchesThatRead(table, parent, states);
      const versionsRead = [...new Set(batches.map(({ read }) => read))];
      const upstream = await this.findAmong(parent, versionsRead, true);
      for (const batch of batches) {
        const taint = upstream.get(batch.read);
        if (!taint) continue;
        const span = { table, from: batch.version, until: await this.versionWithout(table, batch.version) };
        const path = [...taint.path, table];
        const keptIn = [...taint.keptIn, { table, version: batch.version }];
        for (const state of states) {
          // A rewind can have brought back rows that had left.
          const mayHaveRows = isWithin(span, state.version) || state.undone.some(([, last]) => last >= span.until);
          if (mayHaveRows && isInEffect(state, batch.version)) taints.set(state.version, { ...taint, path, keptIn });
        }
      }
    }
  }

  /** The batches that went into these versions and brought rows, each with the version of `parent` that it read. */
  private batchesThatRead(table: string, parent: string, states: readonly TableState[]) {
    const first = states.reduce((least, { base_version }) => Math.min(least, base_version), Number.MAX_SAFE_INTEGER);
    const last = states.reduce((most, { version }) => Math.max(most, version), -1);
    return versionsThatRead(this.sql, table, parent, { first, last });
  }

  /**
   * The first version that has none of a batch's rows, because they were all retracted or the table was built afresh.
   * It is Infinity where the newest version may still have some.
   */
  private async versionWithout(table: string, batch: number): Promise<number> {
    const touched = await filesTouchedBetween(this.sql, table, batch - 1);
    const files = touched.filter(({ role, rows }) => (role === 'data' || role === 'changes') && rows > 0);
    let withRows = files.filter(({ added_in, rewritten }) => added_in === batch && !rewritten);
    let lastRemoval = batch;
    // Where a version removes a file that has some of the rows, the files that it wrote in its place may have them.
    while (withRows.length > 0) {
      const nextRemoval = Math.min(...withRows.map(({ removed_in }) => removed_in ?? Infinity));
      if (nextRemoval === Infinity) return Infinity;
      const remaining = withRows.filter(({ removed_in }) => removed_in !== nextRemoval);
      const replacements = files.filter(({ added_in, rewritten }) => added_in === nextRemoval && rewritten);
      withRows = [...remaining, ...replacements];
      lastRemoval = nextRemoval;
    }
    return lastRemoval;
  }

  /** Whether the table, or one upstream of it, has suspect versions at all. */
  private async reachesSuspect(table: string): Promise<boolean> {
    const known = this.reachesSuspectCache.get(table);
    if (known !== undefined) return known;
    // Edits can leave a loop in the stored lineage. This first answer ends the search if it comes back here.
    this.reachesSuspectCache.set(table, false);
    if (this.unchecked.has(table)) return false;
    const { followed, joined } = await this.lineage.parentsOf(table);
    let reaches = this.suspects.some((suspect) => suspect.table === table);
    for (const parent of [...followed, ...joined]) reaches ||= await this.reachesSuspect(parent);
    this.reachesSuspectCache.set(table, reaches);
    return reaches;
  }
}
