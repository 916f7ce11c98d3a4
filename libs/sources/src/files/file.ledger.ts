import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { basename } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { setTimeout } from 'node:timers/promises';
import { TidegateError, unlessMissing } from '@tidegate/core';
import type { ListedFile } from './file.lister.js';

/** A file as it was when a table loaded it. */
export interface LoadedFile extends Omit<ListedFile, 'realPath'> {
  sha256: string;
}

export interface FileChanges {
  fresh: ListedFile[];
  /** Loaded before, and with other content now. */
  changed: ListedFile[];
  /** Loaded before, and with nothing new but their time. */
  touched: ListedFile[];
  /** With the content, and the name or time, of a loaded file that is gone, as when it was put in a folder for old files. */
  moved: ListedFile[];
}

async function hashOf(file: ListedFile): Promise<string> {
  const hash = createHash('sha256');
  await pipeline(createReadStream(file.realPath, { highWaterMark: 1 << 20 }), hash);
  return hash.digest('hex');
}

/** With `areAllGone`, a file counts as moved even where another has taken its old path. */
export async function compareWithLoaded(
  listing: readonly ListedFile[],
  loaded: readonly LoadedFile[],
  areAllGone = false,
): Promise<FileChanges> {
  const known = new Map(loaded.map((file) => [file.path, file]));
  const changes: FileChanges = { fresh: [], changed: [], touched: [], moved: [] };
  const present = new Set(listing.map(({ path }) => path));
  const gone = loaded.filter(({ path }) => areAllGone || !present.has(path));
  for (const file of listing) {
    const before = known.get(file.path);
    if (!before) {
      const twins = gone.filter(
        ({ path, size, modifiedMs }) =>
          size === file.size && (basename(path) === basename(file.path) || modifiedMs === file.modifiedMs),
      );
      const hash = twins.length > 0 && (await hashOf(file));
      changes[twins.some(({ sha256 }) => sha256 === hash) ? 'moved' : 'fresh'].push(file);
    } else if (before.size !== file.size) changes.changed.push(file);
    else if (before.modifiedMs !== file.modifiedMs) {
      changes[before.sha256 === (await hashOf(file)) ? 'touched' : 'changed'].push(file);
    }
  }
  return changes;
}

async function isAsListed(file: ListedFile): Promise<boolean> {
  const stats = await unlessMissing(stat(file.realPath));
  return stats?.size === file.size && stats.mtimeMs === file.modifiedMs;
}

/** Those of the files that are still being written. It waits for the youngest to be `settleMs` old. */
export async function growingFiles(files: readonly ListedFile[], settleMs: number, signal: AbortSignal) {
  const now = Date.now();
  const young = files.filter(({ modifiedMs }) => settleMs > 0 && now - modifiedMs < settleMs);
  const youngest = young.reduce((latest, { modifiedMs }) => Math.max(latest, modifiedMs), 0);
  if (young.length > 0) await setTimeout(settleMs - Math.max(now - youngest, 0), undefined, { signal });
  const growing = new Set<ListedFile>();
  for (const file of young) if (!(await isAsListed(file))) growing.add(file);
  return growing;
}

/** Marks the rows of one load of one file, in this table and in all that stream from it. */
export function originOf(table: string, version: number, path: string): string {
  return String(
    createHash('sha256')
      .update(JSON.stringify([table, version, path]))
      .digest()
      .readBigUInt64BE() >> 1n,
  );
}

/** Call it after the batch has read the file. It throws if the file is no longer the one that was listed. */
export async function sealFile(file: ListedFile): Promise<LoadedFile> {
  const sha256 = await unlessMissing(hashOf(file));
  if (sha256 === undefined || !(await isAsListed(file))) {
    const message = `${file.path} changed while it was read, so nothing was loaded. Repair the run once the file is complete.`;
    throw new TidegateError('source_file_growing', message);
  }
  return { path: file.path, size: file.size, modifiedMs: file.modifiedMs, sha256 };
}
