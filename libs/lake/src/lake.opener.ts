import { Inject, Injectable, type OnModuleInit } from '@nestjs/common';
import { type ErrorReporter, TidegateError } from '@tidegate/core';
import { Database, hasLake, INSTALLATION_ID, noteLake } from '@tidegate/database';
import { REPORTER } from '@tidegate/runtime';
import { contentOfEntry } from './delta.entries.js';
import { DeltaPublisher } from './delta.publisher.js';
import { LakeFolder } from './lake.folder.js';
import { markerOf, requireMarker } from './lake.marker.js';
import { filesOf } from './stores/catalog.store.js';
import { allTables, type LakeTable } from './stores/lake-table.store.js';
import { retiredNames } from './stores/retired-name.store.js';

/** Stops a start where the lake and the database don't belong together. To go on would lose or double rows. */
@Injectable()
export class LakeOpener implements OnModuleInit {
  constructor(
    private readonly database: Database,
    private readonly folder: LakeFolder,
    private readonly publisher: DeltaPublisher,
    @Inject(INSTALLATION_ID) private readonly installation: string,
    @Inject(REPORTER) private readonly report: ErrorReporter,
  ) {}

  async onModuleInit(): Promise<void> {
    const tablesWithLostLogs = await this.compareTables();
    await this.claimLake();
    // On a full disk the process must still start, to free some.
    try {
      for (const table of tablesWithLostLogs) await this.publisher.restoreLostEntries(table);
      await this.publisher.publish();
    } catch (error) {
      this.report('writing Delta logs', error);
    }
  }

  /** Looks at the end of each table's Delta log, and returns the tables that have lost only that. */
  private async compareTables(): Promise<LakeTable[]> {
    const stored = new Map((await allTables(this.database)).map((table) => [table.name, table]));
    const inLake = new Set(await this.folder.tables());
    // The log of a table that was renamed or dropped can still be there, or have been written again just as it went.
    for (const name of await retiredNames(this.database)) if (!stored.has(name)) inLake.delete(name);
    const names = [...new Set([...stored.keys(), ...inLake])].sort();
    const tablesWithLostLogs: LakeTable[] = [];
    const compare = async (name: string) => {
      const table = stored.get(name);
      await this.refuseLogAhead(name, table);
      if (!table || table.published_version < table.first_entry) return;
      if (await this.isLogged(name, table.published_version)) return;
      // A lake that lacks the version's files as well as its entry is another lake, or an older copy of this one.
      if (!inLake.has(name) || !(await this.hasPublishedFiles(table))) throw this.mismatch(table);
      tablesWithLostLogs.push(table);
    };
    // The first table's error is the one that is thrown, whichever comes first.
    for (const result of await Promise.allSettled(names.map(compare))) {
      if (result.status === 'rejected') throw result.reason;
    }
    return tablesWithLostLogs;
  }

  private async refuseLogAhead(name: string, table: LakeTable | undefined): Promise<void> {
    const next = await this.publisher.entryAhead(name, table);
    if (next === undefined) return;
    throw new TidegateError(
      'lake_ahead',
      `The lake at ${this.folder.root} is ahead of the database: it has version ${next} of ${name}, and the database ` +
        `has ${table ? `version ${next - 1}` : 'no such table'}. The database was lost or restored, or is ` +
        'not the one of this lake. Restore the database that goes with the lake, or start both afresh.',
    );
  }

  private async hasPublishedFiles(table: LakeTable): Promise<boolean> {
    const published = await contentOfEntry(this.database, table, table.published_version);
    // Another process has just begun the log afresh, so the lake is this database's.
    if (!published) return true;
    for (const { path } of await filesOf(this.database, published.version, [
      'data',
      'quarantine',
      'changes',
      'closed',
    ])) {
      if (!(await this.folder.store.stat(this.folder.absolutePath(table.name, path)))) return false;
    }
    return true;
  }

  private mismatch({ name, published_version }: LakeTable): TidegateError {
    return new TidegateError(
      'lake_mismatch',
      `The lake at ${this.folder.root} lacks version ${published_version} of ${name}. ` +
        'Set TIDEGATE_LAKE to the folder that all processes of this database share, or restore it.',
    );
  }

  /** The marker catches a worker that was given a folder of its own, even before there are any tables. */
  private async claimLake(): Promise<void> {
    const { database, folder, installation } = this;
    const isClaimed = await hasLake(database);
    if (!isClaimed && !(await folder.store.stat(folder.markerPath)))
      await folder.store.write(folder.markerPath, markerOf(installation));
    await requireMarker(folder, installation);
    if (!isClaimed) await noteLake(database);
  }

  private async isLogged(table: string, version: number): Promise<boolean> {
    return (await this.folder.store.stat(this.folder.logPath(table, version))) !== undefined;
  }
}
