import { Readable } from 'node:stream';
import { isDeepStrictEqual } from 'node:util';
import { Inject, Injectable } from '@nestjs/common';
import { eachDespiteFailures } from '@tidegate/core';
import { Database } from '@tidegate/database';
import { ENGINE, type Engine } from '@tidegate/engine';
import {
  CHECKPOINT_SCHEMA,
  checkpointActions,
  contentOfEntry,
  dataOfFiles,
  findLakeTable,
  forgetDeltaCheckpoint,
  Lake,
  type LakeTable,
  type LogFault,
  noteDeltaCheckpoint,
  tablesWithoutFirstCheckpoint,
} from '@tidegate/lake';
import { asInput, queryOver, writeRows } from '@tidegate/pipelines';
import { parseSchema } from '@tidegate/sql';
import { Stores } from '@tidegate/storage';

const EVERY_ENTRIES = 10;

/** The entry of which a table's log needs a checkpoint now, if any. */
function dueCheckpointOf({ first_entry, published_version, checkpoint_version }: LakeTable): number | undefined {
  if (checkpoint_version < first_entry) return published_version >= first_entry ? first_entry : undefined;
  return published_version >= checkpoint_version + EVERY_ENTRIES ? published_version : undefined;
}

/** Sums up a table's Delta log in a checkpoint, so that other programs needn't read all its entries. */
@Injectable()
export class DeltaCheckpointer {
  constructor(
    private readonly database: Database,
    private readonly lake: Lake,
    @Inject(ENGINE) private readonly engine: Engine,
    private readonly stores: Stores,
  ) {}

  /** Returns whether one was due. A log that has begun afresh gets the one that it begins with, and loses its earlier entries. */
  async checkpoint(name: string, signal: AbortSignal): Promise<boolean> {
    const { database, lake } = this;
    const table = await findLakeTable(database, name);
    const number = table ? dueCheckpointOf(table) : undefined;
    if (!table || number === undefined) return false;

    const content = await contentOfEntry(database, table, number);
    if (content) {
      const actions = checkpointActions(table.id, content.version, content.files);
      await this.write(actions, lake.folder.logPath(name, number, 'checkpoint.parquet'), signal);
      const pointer = JSON.stringify({ version: number, size: actions.length });
      await lake.folder.store.write(lake.folder.lastCheckpointPath(name), pointer);
    }
    if (table.first_entry > 0) await lake.publisher.removeEarlierEntries(table);
    await noteDeltaCheckpoint(database, name, number);

    // If the log has begun afresh meanwhile, what was just written is among what must go.
    if ((await findLakeTable(database, name))?.first_entry === table.first_entry) return true;
    await forgetDeltaCheckpoint(database, name);
    return this.checkpoint(name, signal);
  }

  /** A log that begins after entry 0 can't be read until its first entry has a checkpoint. This writes those that are missing. */
  async writeFirstCheckpoints(signal: AbortSignal): Promise<void> {
    const tables = await tablesWithoutFirstCheckpoint(this.database);
    await eachDespiteFailures(tables, ({ name }) => this.checkpoint(name, signal));
  }

  /** Reads a table's newest checkpoint back. It gives a fault where that can't be read, or has other files than its entry. */
  async findFaults(table: LakeTable, signal: AbortSignal): Promise<LogFault[]> {
    const { folder } = this.lake;
    const number = table.checkpoint_version;
    const location = folder.logPath(table.name, number, 'checkpoint.parquet');
    // The publisher reports a checkpoint that is missing.
    if (number === 0 || !(await folder.store.stat(location))) return [];

    const content = await contentOfEntry(this.database, table, number);
    if (!content) return [];
    const logged = await this.pathsIn(location, content.files.length + 1, signal);
    const isSame = isDeepStrictEqual(logged?.sort(), content.files.map(({ path }) => path).sort());
    return isSame ? [] : [{ location, fault: 'different' }];
  }

  /** The paths of the first files that a checkpoint lists. Undefined where it can't be read. */
  private async pathsIn(location: string, limit: number, signal: AbortSignal): Promise<unknown[] | undefined> {
    const checkpoint = asInput(dataOfFiles(parseSchema(CHECKPOINT_SCHEMA), [{ path: location, rows: 0 }]));
    const read = queryOver('SELECT `add`.path FROM checkpoint WHERE `add` IS NOT NULL', { checkpoint });
    try {
      const { rows } = await this.engine.query(read, limit, { signal });
      return rows.flat();
    } catch {
      signal.throwIfAborted();
      return undefined;
    }
  }

  private async write(actions: readonly object[], location: string, signal: AbortSignal): Promise<void> {
    const columns = parseSchema(CHECKPOINT_SCHEMA);
    const read = queryOver('SELECT * FROM actions', {
      actions: { kind: 'records', columns, pages: Readable.from([actions]) },
    });
    const scratch = this.engine.newScratch();
    try {
      const path = await scratch.newPath();
      await writeRows(this.engine, read, { columns, path }, { signal });
      await this.lake.requireMounted();
      await this.stores.upload(path, location, signal);
    } finally {
      await scratch.remove();
    }
  }
}
