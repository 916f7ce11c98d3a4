import { Inject, Injectable } from '@nestjs/common';
import { shortName, TidegateError } from '@tidegate/core';
import { Database, INSTALLATION_ID, type Sql } from '@tidegate/database';
import { Duty, STUCK_AFTER_MS } from '@tidegate/runtime';
import { deltaEntry, isSameEntry } from './delta.log.js';
import { LakeFolder } from './lake.folder.js';
import { requireMarker } from './lake.marker.js';
import { loggedFilesTouchedBetween } from './stores/catalog.store.js';
import {
  findLakeTable,
  forgetDeltaCheckpoint,
  type LakeTable,
  notePublished,
  unpublishedTables,
} from './stores/lake-table.store.js';
import { noteLeftFolder } from './stores/retired-name.store.js';
import { versionsBetween } from './stores/version.store.js';

/** So many entries are made from one look at the catalog. */
const VERSIONS_AT_ONCE = 500;

interface Entry {
  version: number;
  content: string;
}

/** One way in which a Delta log is not what the catalog says. */
export interface LogFault {
  location: string;
  fault: 'missing' | 'different' | 'ahead';
}

/** The error for a Delta log that has a version which the database doesn't know. */
export function lakeAhead(folder: LakeFolder, table: string, version: number): TidegateError {
  return new TidegateError(
    'lake_ahead',
    `The lake at ${folder.root} is ahead of the database: it has a version ${version} of ${shortName(table)} that the ` +
      'database lacks, so nothing more is written to that table. The database was replaced by an older copy, or lost ' +
      'commits in a failover. Stop all processes, and restore the database that goes with the lake.',
  );
}

/**
 * Writes committed versions to their tables' Delta logs, in order. Delta's protocol forbids replacing an entry, so each is
 * only ever created. Any number of publishers can run at once, since they all write the same.
 */
@Injectable()
export class DeltaPublisher {
  constructor(
    private readonly database: Database,
    private readonly folder: LakeFolder,
    @Inject(INSTALLATION_ID) private readonly installation: string,
  ) {}

  /** Publishes whatever a crash has left unpublished. */
  @Duty({ doing: 'writing Delta logs', everyMs: 5000, stuckAfterMs: STUCK_AFTER_MS.others })
  pass(): Promise<void> {
    return this.publish();
  }

  /** Publishes all tables. One that fails holds up no other. */
  async publish(): Promise<void> {
    const failures: unknown[] = [];
    for (const table of await unpublishedTables(this.database))
      await this.publishTable(table).catch((error: unknown) => failures.push(error));
    if (failures.length > 0) throw failures[0];
  }

  /** Writes again the published entries that a table's log has lost, and returns how many those were. */
  async restoreLostEntries(table: LakeTable): Promise<number> {
    const { folder } = this;
    await requireMarker(folder, this.installation);
    const present = await this.listLog(table);
    if (this.checkpointFilesOf(table).some((location) => !present.has(location)))
      await forgetDeltaCheckpoint(this.database, table.name);

    const published = Array.from({ length: table.published_version + 1 }, (_, version) => version);
    const lost = new Set(published.filter((version) => !present.has(folder.logPath(table.name, version))));
    const [firstLost] = lost;
    if (firstLost === undefined) return 0;
    for await (const { version, content } of entriesOf(this.database, table, firstLost, table.published_version)) {
      if (lost.has(version)) await folder.store.create(folder.logPath(table.name, version), content);
    }
    // The entries may have been missing because the table was just renamed or dropped.
    await noteLeftFolder(this.database, table.name);
    return lost.size;
  }

  /**
   * Makes a table's log agree with the catalog again after an erasure has changed earlier versions. This is the one case
   * in which an entry is replaced: it has the least and greatest values of files that are gone. Checkpoints have those too.
   */
  async rewriteLog(table: LakeTable): Promise<void> {
    const { database, folder } = this;
    await requireMarker(folder, this.installation);
    for await (const { version, content } of entriesOf(database, table, 0, table.published_version)) {
      const logged = await this.readEntry(table, version);
      if (logged === undefined || !isSameEntry(logged, content))
        await folder.store.write(folder.logPath(table.name, version), content);
    }
    await noteLeftFolder(database, table.name);
    await forgetDeltaCheckpoint(database, table.name);
    await folder.store.remove(folder.lastCheckpointPath(table.name));
    for (const location of await this.listLog(table)) {
      if (location.endsWith('.checkpoint.parquet')) await folder.store.remove(location);
    }
  }

  /** Reads a table's whole log, and compares it with the catalog. It changes nothing. */
  async findFaults(table: LakeTable, signal: AbortSignal): Promise<LogFault[]> {
    const faults: LogFault[] = [];
    for await (const { version, content } of entriesOf(this.database, table, 0, table.published_version)) {
      signal.throwIfAborted();
      const location = this.folder.logPath(table.name, version);
      const logged = await this.readEntry(table, version);
      if (logged === undefined) faults.push({ location, fault: 'missing' });
      else if (!isSameEntry(logged, content)) faults.push({ location, fault: 'different' });
    }
    for (const location of this.checkpointFilesOf(table)) {
      if (!(await this.folder.store.stat(location))) faults.push({ location, fault: 'missing' });
    }

    if (await this.isLogAhead(table.name, table.version))
      faults.push({ location: this.folder.logPath(table.name, table.version + 1), fault: 'ahead' });
    return faults;
  }

  /** Whether a table's log goes on after `newest`, the table's newest version in the database, or -1 if it has none. */
  async isLogAhead(name: string, newest: number): Promise<boolean> {
    if (!(await this.folder.store.stat(this.folder.logPath(name, newest + 1)))) return false;
    // A version is committed before it is published, so one that has come meanwhile is in the database by now.
    const table = await findLakeTable(this.database, name);
    return (table?.version ?? -1) === newest;
  }

  /** Throws `lake_ahead` where the log has this version, and says of it something other than the database does. */
  async requireLogAgrees(sql: Sql, table: LakeTable, version: number): Promise<void> {
    const logged = await this.readEntry(table, version);
    if (logged === undefined) return;
    for await (const { content } of entriesOf(sql, table, version, version)) {
      if (!isSameEntry(logged, content)) throw lakeAhead(this.folder, table.name, version);
    }
  }

  /** Writes the entries of a table's versions that were unpublished when its row was read. */
  async publishTable(table: LakeTable): Promise<void> {
    const { database, folder } = this;
    // An entry that follows a gap would give readers a log without a schema, or without some of the files.
    const last = table.published_version;
    const followsGap = async (version: number) =>
      version === last + 1 && last >= 0 && !(await folder.store.stat(folder.logPath(table.name, last)));

    for await (const { version, content } of entriesOf(database, table, last + 1, table.version)) {
      const [hasGap] = await Promise.all([followsGap(version), requireMarker(folder, this.installation)]);
      if (hasGap) await this.restoreLostEntries(table);
      const isNew = await folder.store.create(folder.logPath(table.name, version), content);
      if (!isNew) await this.requireLogAgrees(database, table, version);
      await notePublished(database, table.name, version);
    }
  }

  private readEntry(table: LakeTable, version: number): Promise<string | undefined> {
    return this.folder.store.readText(this.folder.logPath(table.name, version));
  }

  private async listLog(table: LakeTable): Promise<Set<string>> {
    const locations = new Set<string>();
    for await (const { location } of this.folder.store.list(this.folder.absolutePath(table.name, '_delta_log')))
      locations.add(location);
    return locations;
  }

  private checkpointFilesOf({ name, checkpoint_version }: LakeTable): string[] {
    if (checkpoint_version === 0) return [];
    return [this.folder.logPath(name, checkpoint_version, 'checkpoint.parquet'), this.folder.lastCheckpointPath(name)];
  }
}

/** What a table's log must say of its versions from `first` to `last`. */
async function* entriesOf(sql: Sql, table: LakeTable, first: number, last: number): AsyncGenerator<Entry> {
  for (let start = first; start <= last; start += VERSIONS_AT_ONCE) {
    const end = Math.min(start + VERSIONS_AT_ONCE - 1, last);
    const [versions, files] = await Promise.all([
      versionsBetween(sql, table.name, start - 1, end),
      loggedFilesTouchedBetween(sql, table.name, start - 1, end),
    ]);
    for (const [index, version] of versions.entries()) {
      if (version.version < start) continue;
      const added = files.filter(({ added_in }) => added_in === version.version);
      const removed = files.filter(({ removed_in }) => removed_in === version.version);
      yield {
        version: version.version,
        content: deltaEntry(table.id, version, versions[index - 1], { added, removed }),
      };
    }
  }
}
