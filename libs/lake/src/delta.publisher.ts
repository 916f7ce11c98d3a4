import { Inject, Injectable } from '@nestjs/common';
import { eachDespiteFailures, shortName, TidegateError } from '@tidegate/core';
import { Database, INSTALLATION_ID, type Sql } from '@tidegate/database';
import { Duty, STUCK_AFTER_MS } from '@tidegate/runtime';
import { entriesOf } from './delta.entries.js';
import { isSameEntry } from './delta.log.js';
import { LakeFolder } from './lake.folder.js';
import { requireMarker } from './lake.marker.js';
import {
  findLakeTable,
  forgetDeltaCheckpoint,
  type LakeTable,
  lastEntryOf,
  notePublished,
  unpublishedTables,
} from './stores/lake-table.store.js';
import { noteLeftFolder } from './stores/retired-name.store.js';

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
    await eachDespiteFailures(await unpublishedTables(this.database), (table) => this.publishTable(table));
  }

  /** Writes again the published entries that a table's log has lost, and returns how many those were. */
  async restoreLostEntries(table: LakeTable): Promise<number> {
    const { folder } = this;
    await requireMarker(folder, this.installation);
    const present = await this.listLog(table);
    if (this.checkpointFilesOf(table).some((location) => !present.has(location)))
      await forgetDeltaCheckpoint(this.database, table.name);

    const isMissing = (number: number) => !present.has(folder.logPath(table.name, number));
    const published = Array.from({ length: table.published_version + 1 }, (_, number) => number);
    const lost = new Set(published.slice(table.first_entry).filter(isMissing));
    const [firstLost] = lost;
    if (firstLost === undefined) return 0;
    for await (const { number, content } of entriesOf(this.database, table, firstLost, table.published_version)) {
      if (lost.has(number)) await folder.store.create(folder.logPath(table.name, number), content);
    }
    // The entries may have been missing because the table was just renamed or dropped.
    await noteLeftFolder(this.database, table.name);
    return lost.size;
  }

  /** Removes the entries and checkpoints from before a log's first entry. Call it once that entry has its checkpoint. */
  async removeEarlierEntries(table: LakeTable): Promise<void> {
    for (const location of [...(await this.listLog(table))].sort()) {
      const number = /(\d{20})\.(?:json|checkpoint\.parquet)$/.exec(location)?.[1];
      if (Number(number) < table.first_entry) await this.folder.store.remove(location);
    }
  }

  /**
   * Makes a table's log agree with the catalog again after an erasure has changed earlier versions. This is the one case
   * in which an entry is replaced: it has the least and greatest values of files that are gone. Checkpoints have those too.
   */
  async rewriteLog(table: LakeTable): Promise<void> {
    const { database, folder } = this;
    await requireMarker(folder, this.installation);
    for await (const { number, content } of entriesOf(database, table, 0, table.published_version)) {
      const logged = await this.readEntry(table, number);
      if (logged === undefined || !isSameEntry(logged, content))
        await folder.store.write(folder.logPath(table.name, number), content);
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
    for await (const { number, content } of entriesOf(this.database, table, 0, table.published_version)) {
      signal.throwIfAborted();
      const location = this.folder.logPath(table.name, number);
      const logged = await this.readEntry(table, number);
      if (logged === undefined) faults.push({ location, fault: 'missing' });
      else if (!isSameEntry(logged, content)) faults.push({ location, fault: 'different' });
    }
    for (const location of this.checkpointFilesOf(table)) {
      if (!(await this.folder.store.stat(location))) faults.push({ location, fault: 'missing' });
    }

    const next = await this.entryAhead(table.name, table);
    if (next !== undefined) faults.push({ location: this.folder.logPath(table.name, next), fault: 'ahead' });
    return faults;
  }

  /**
   * The number of the entry with which a table's log goes on after the last that the database knows, if it does. `table`
   * is missing where the database has no such table.
   */
  async entryAhead(name: string, table: LakeTable | null | undefined): Promise<number | undefined> {
    const last = table ? lastEntryOf(table) : -1;
    if (!(await this.folder.store.stat(this.folder.logPath(name, last + 1)))) return undefined;
    // An entry is committed before it is published, so one that has come meanwhile is in the database by now.
    const current = await findLakeTable(this.database, name);
    return (current ? lastEntryOf(current) : -1) === last ? last + 1 : undefined;
  }

  /** Throws `lake_ahead` where the log has this entry, and says in it something other than the database does. */
  async requireLogAgrees(sql: Sql, table: LakeTable, number: number): Promise<void> {
    const logged = await this.readEntry(table, number);
    if (logged === undefined) return;
    for await (const { content } of entriesOf(sql, table, number, number)) {
      if (!isSameEntry(logged, content)) throw lakeAhead(this.folder, table.name, number);
    }
  }

  /** Writes the entries of a table that were unpublished when its row was read. */
  async publishTable(table: LakeTable): Promise<void> {
    const { database, folder } = this;
    // An entry that follows a gap would give readers a log without a schema, or without some of the files.
    const last = table.published_version;
    const followsGap = async (number: number) =>
      number === last + 1 && last >= table.first_entry && !(await folder.store.stat(folder.logPath(table.name, last)));

    for await (const { number, content } of entriesOf(database, table, last + 1, lastEntryOf(table))) {
      const [hasGap] = await Promise.all([followsGap(number), requireMarker(folder, this.installation)]);
      if (hasGap) await this.restoreLostEntries(table);
      const isNew = await folder.store.create(folder.logPath(table.name, number), content);
      if (!isNew) await this.requireLogAgrees(database, table, number);
      await notePublished(database, table.name, number);
    }
  }

  private readEntry(table: LakeTable, number: number): Promise<string | undefined> {
    return this.folder.store.readText(this.folder.logPath(table.name, number));
  }

  private async listLog(table: LakeTable): Promise<Set<string>> {
    const locations = new Set<string>();
    for await (const { location } of this.folder.store.list(this.folder.absolutePath(table.name, '_delta_log')))
      locations.add(location);
    return locations;
  }

  private checkpointFilesOf({ name, first_entry, checkpoint_version }: LakeTable): string[] {
    if (checkpoint_version === 0 || checkpoint_version < first_entry) return [];
    const numbers = [...new Set([first_entry, checkpoint_version])].filter((number) => number > 0);
    const checkpoints = numbers.map((number) => this.folder.logPath(name, number, 'checkpoint.parquet'));
    return [...checkpoints, this.folder.lastCheckpointPath(name)];
  }
}
