import { shortName } from '@tidegate/core';
import type { Sql } from '@tidegate/database';
import { type Definitions, tablesRead, whyNeverRefreshed } from '@tidegate/definitions';
import { gatesCovering, howToRun, readableUpdates, type UpdateRow } from '@tidegate/gates';
import { type TableVersion, versionsInPassedLogs } from '@tidegate/lake';
import type { ErasureReach } from '@tidegate/operations';
import { backfillFor, describeStale, distinct } from '@tidegate/pipelines';
import { activeRunIds } from '@tidegate/runs';
import { type AuditHold, listHolds } from '../hold.store.js';

export const ERASURE_WAITS = ['run', 'gate', 'hold', 'full_refresh', 'backfill', 'drop', 'upkeep'] as const;

/** Something that must happen before a table can be rid of an erasure's rows. */
export interface ErasureWait {
  kind: (typeof ERASURE_WAITS)[number];
  table: string;
  /** Why, and what to do. */
  message: string;
}

/** Finds what keeps each table that an erasure reaches from being purged. */
export class WaitFinder {
  private constructor(
    private readonly definitions: Definitions,
    private readonly reach: ErasureReach,
    private readonly holds: readonly AuditHold[],
    /** The updates whose versions may still be read. */
    private readonly updates: readonly UpdateRow[],
    /** By table, the version that other engines get from a Delta log that has only passed versions. */
    private readonly logged: ReadonlyMap<string, number>,
  ) {}

  static async load(sql: Sql, definitions: Definitions, reach: ErasureReach): Promise<WaitFinder> {
    const updates = await readableUpdates(sql, [...definitions.pipelines.keys()], await activeRunIds(sql));
    return new WaitFinder(definitions, reach, await listHolds(sql), updates, await versionsInPassedLogs(sql));
  }

  async waitsOf(table: string): Promise<ErasureWait[]> {
    const newest = (await this.reach.recordOf(table)).versions.at(-1);
    // A table without a version, and a dropped one, have no rows.
    if (!newest || newest.expired) return [];
    const ofNewest = await this.waitOfNewest(newest);
    const waits = ofNewest ? [ofNewest] : await this.waitsOfReaders(table);
    if (waits.length === 0) waits.push(...(await this.waitsOfLog(table)));
    for (const { id, keeps } of this.holds) {
      const kept = keeps.filter((each) => each.table === table && !each.expired).map(({ version }) => version);
      const version = await this.firstUnclean(table, kept);
      if (version === undefined) continue;
      waits.push({
        kind: 'hold',
        table,
        message: `The hold ${id} keeps version ${version} of ${shortName(table)}. To end it: tidegate hold --release ${id}`,
      });
    }
    return waits;
  }

  private async waitOfNewest({ table_name: table, version }: TableVersion): Promise<ErasureWait | undefined> {
    const { definitions, reach } = this;
    const kind = (await reach.isClean(table, version)) ? undefined : await reach.remedyFor(table, version);
    if (!kind) return undefined;
    const name = shortName(table);
    const dataset = definitions.datasets.get(table);
    if (!dataset)
      return {
        kind: 'drop',
        table,
        message: `${name} may have such rows, and no pipeline defines it any more. To remove it: tidegate drop ${name}`,
      };

    if (kind === 'later_version') {
      const message = `${name} reads, with AS OF, an earlier version that has such rows. Have it read a later one. ${howToRun(definitions, [dataset.pipeline])}`;
      return { kind: 'run', table, message };
    }

    const slices = (await reach.recordOf(table)).checkpoint?.slices ?? [];
    const backfill = backfillFor(definitions, dataset, slices);
    if (kind === 'backfill' && backfill) return { kind, table, message: `${name}: ${describeStale(backfill)}` };
    if (kind !== 'full_refresh') {
      const parent = await this.uncleanParentOf(table);
      const message = parent
        ? `${name} follows once ${shortName(parent)} has.`
        : `${name} has yet to follow. ${howToRun(definitions, [dataset.pipeline])}`;
      return { kind: 'run', table, message };
    }

    const job = [...definitions.jobs.values()].find(({ tasks }) =>
      tasks.some(({ pipeline }) => pipeline === dataset.pipeline),
    );
    const allow = dataset.protectedBy ? ` ${whyNeverRefreshed(dataset)} Take that out first.` : '';
    const command = `tidegate run ${job?.name ?? 'JOB'} --full-refresh ${name} --cascade`;
    return {
      kind,
      table,
      message: `${name} may have joined or copied such rows, which only a full refresh takes out.${allow} To make it again: ${command}`,
    };
  }

  private async uncleanParentOf(table: string): Promise<string | undefined> {
    for (const parent of this.reach.parentsOf(table)) {
      const newest = (await this.reach.recordOf(parent)).versions.at(-1);
      if (newest && !newest.expired && !(await this.reach.isClean(parent, newest.version))) return parent;
    }
    return undefined;
  }

  /** A version that other pipelines are given stays as it is until they are given a clean one. */
  private async waitsOfReaders(table: string): Promise<ErasureWait[]> {
    const { definitions } = this;
    const isReadByView = [...definitions.views.values()].some((query) => tablesRead({ query }).includes(table));
    const isRead = isReadByView || [...definitions.pipelines.values()].some(({ inputs }) => inputs.has(table));
    const waits: ErasureWait[] = [];
    for (const { pipeline, outcome, inputs } of isRead ? this.updates : []) {
      const passed = outcome?.pass?.holds[table]?.version;
      const read = inputs.filter((input) => input.table === table).map(({ version }) => version);
      const numbers = [passed, outcome?.versions[table], ...read].filter((number) => number !== undefined);
      const version = await this.firstUnclean(table, numbers);
      if (version === undefined) continue;
      const isPassed = version === passed;
      const use = `${isPassed ? 'The last pass' : 'An update'} of ${pipeline} still has version ${version} of ${shortName(table)}.`;
      waits.push({ kind: isPassed ? 'gate' : 'run', table, message: `${use} ${howToRun(definitions, [pipeline])}` });
    }
    return distinct(waits);
  }

  private async waitsOfLog(table: string): Promise<ErasureWait[]> {
    const version = this.logged.get(table);
    if (version === undefined || (await this.reach.isClean(table, version))) return [];
    const name = shortName(table);
    const problem = `The Delta log of ${name} still shows version ${version}, the last that has passed.`;
    const gates = gatesCovering(this.definitions, table);
    if (gates.length === 0) return [{ kind: 'drop', table, message: `${problem} To remove it: tidegate drop ${name}` }];
    return [{ kind: 'gate', table, message: `${problem} ${howToRun(this.definitions, gates)}` }];
  }

  private async firstUnclean(table: string, versions: readonly number[]): Promise<number | undefined> {
    for (const version of versions) if (!(await this.reach.isClean(table, version))) return version;
    return undefined;
  }
}
