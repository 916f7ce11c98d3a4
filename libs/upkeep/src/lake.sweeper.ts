import { Injectable } from '@nestjs/common';
import { FILES_AT_ONCE } from '@tidegate/core';
import { Database, type Sql } from '@tidegate/database';
import {
  batchFolderOf,
  deletionOfPaths,
  expireVersions,
  findLakeTable,
  Lake,
  lakeAhead,
  markDeleted,
  readBatchPath,
  removedFilesOf,
  unexpiredVersions,
} from '@tidegate/lake';
import { pastCursorFiles } from '@tidegate/pipelines';
import { statesOfAttempts } from '@tidegate/runs';
import type { StoredFile } from '@tidegate/storage';
import pMap from 'p-map';
import { planExpiry } from './expiry.policy.js';
import { heldVersions, lockRetention } from './hold.store.js';
import { cursorFiles } from './version.usage.js';

export interface Swept {
  versions_expired: number;
  files_removed: number;
  bytes_removed: number;
}

export interface SweepRequest {
  keepVersionsSince: Date;
  /** A file that no version names yet can be part of a replay or a compaction that is under way. */
  orphansBefore: Date;
  inUse: ReadonlySet<number>;
  isDryRun: boolean;
}

/** A file in a table's folder, with its path from there. */
type FileInTable = StoredFile & { path: string };

/** What a write leaves behind that was killed before it gave its file a name. */
const LOG_DRAFT = /^(?:.+\/)?\.[\da-f-]{36}\.tmp$/;

/** Removes the files of old versions, and those that killed attempts have left. It touches no file that isn't named as ours are. */
@Injectable()
export class LakeSweeper {
  constructor(
    private readonly database: Database,
    private readonly lake: Lake,
  ) {}

  async sweep(table: string, request: SweepRequest, signal: AbortSignal): Promise<Swept> {
    // Files are listed first. One that is committed meanwhile then shows as a running attempt's, or else in the catalog.
    const files = await this.listFiles(table, signal);
    // In another folder than the lake, these would be someone else's files, or none.
    await this.lake.requireMounted();
    // With an older copy of the database, the files of the newest versions would look like orphans.
    const ahead = await this.lake.publisher.entryAhead(table, await findLakeTable(this.database, table));
    if (ahead !== undefined) throw lakeAhead(this.lake.folder, table, ahead);
    // Versions are marked before their files go, so a reader is refused, and never gets part of one.
    const { doomed, expiring } = await this.database.transaction((sql) => chooseFiles(sql, table, files, request));
    if (!request.isDryRun) await this.remove(doomed, files, signal);
    return {
      versions_expired: expiring.length,
      files_removed: doomed.length,
      bytes_removed: doomed.reduce((sum, { size }) => sum + size, 0),
    };
  }

  private async listFiles(table: string, signal: AbortSignal): Promise<FileInTable[]> {
    const { folder } = this.lake;
    const files: FileInTable[] = [];
    for await (const file of folder.store.list(folder.tableFolder(table))) {
      signal.throwIfAborted();
      files.push({ ...file, path: folder.relativePath(table, file.location) });
    }
    return files;
  }

  private async remove(
    doomed: readonly FileInTable[],
    all: readonly FileInTable[],
    signal: AbortSignal,
  ): Promise<void> {
    const { folder } = this.lake;
    await pMap(doomed, ({ location }) => folder.store.remove(location), { concurrency: FILES_AT_ONCE, signal });

    // Spark writes a folder of files for each batch. A folder goes once all its files have gone.
    const gone = new Set(doomed);
    const foldersOf = (files: readonly FileInTable[]) => files.flatMap(({ location }) => batchFolderOf(location) ?? []);
    const stillUsed = new Set(foldersOf(all.filter((file) => !gone.has(file))));
    await folder.discard([...new Set(foldersOf(doomed))].filter((each) => !stillUsed.has(each)));
  }
}

/** Chooses the files that can go and, unless it is a dry run, puts that on record. */
async function chooseFiles(
  sql: Sql,
  table: string,
  files: readonly FileInTable[],
  { keepVersionsSince, orphansBefore, inUse, isDryRun }: SweepRequest,
): Promise<{ doomed: FileInTable[]; expiring: number[] }> {
  await lockRetention(sql);
  const batchPaths = files.map(({ path }) => path).filter((path) => readBatchPath(path));
  const attemptIds = batchPaths.flatMap((path) => readBatchPath(path)?.attemptId ?? []);
  const attemptStates = await statesOfAttempts(sql, attemptIds);
  const isDeleted = await deletionOfPaths(sql, table, batchPaths);
  const cursors = new Set([...(await cursorFiles(sql, table)), ...(await pastCursorFiles(sql, table))]);

  const { unneeded, expiring } = planExpiry(await unexpiredVersions(sql, table), await removedFilesOf(sql, table), {
    since: keepVersionsSince,
    versions: new Set([...inUse, ...(await heldVersions(sql, table))]),
    streamsAt: [...inUse],
  });
  for (const path of unneeded) isDeleted.set(path, true);
  if (!isDryRun) {
    await expireVersions(sql, table, expiring);
    await markDeleted(sql, table, unneeded);
  }

  const isOrphan = ({ path, modifiedMs }: FileInTable) => {
    const batch = readBatchPath(path);
    const isOld = modifiedMs < orphansBefore.getTime();
    if (!batch) return isOld && LOG_DRAFT.test(path);
    if (cursors.has(path) || (!isOld && batch.role !== 'work')) return false;
    // A waiver knows the rejected rows by these hashes, for as long as their run can be repaired.
    if (batch.role === 'rejected') return !attemptStates.has(batch.attemptId);
    return attemptStates.get(batch.attemptId) !== 'RUNNING';
  };
  return { expiring, doomed: files.filter((file) => isDeleted.get(file.path) ?? isOrphan(file)) };
}
