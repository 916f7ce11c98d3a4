import { randomUUID } from 'node:crypto';
import { link, mkdir, open, rm } from 'node:fs/promises';
import path from 'node:path';
import { systemCodeOf } from '@tidegate/core';
import type { DataFile } from './table.version.js';

export type BatchPaths = Record<'data' | 'rewritten' | 'changes' | 'quarantine' | 'fingerprints' | 'closed', string>;

/** Where things are in the lake. */
export class LakeFolder {
  constructor(readonly root: string) {}

  get markerPath(): string {
    return path.join(this.root, '_tidegate.json');
  }

  tableFolder(table: string): string {
    return path.join(this.root, ...table.split('.'));
  }

  logPath(table: string, version: number): string {
    return path.join(this.tableFolder(table), '_delta_log', `${String(version).padStart(20, '0')}.json`);
  }

  /** The files that one attempt writes for a table. Readers of the Delta log pass over folders that start with `_`. */
  batchPaths(table: string, attemptId: string): BatchPaths {
    const folder = this.tableFolder(table);
    const name = `part-${attemptId}.parquet`;
    return {
      data: path.join(folder, name),
      rewritten: path.join(folder, `rewritten-${attemptId}.parquet`),
      changes: path.join(folder, '_streams', `changes-${attemptId}.parquet`),
      quarantine: path.join(folder, '_quarantine', name),
      fingerprints: path.join(folder, '_quarantine', `rejected-${attemptId}.parquet`),
      closed: path.join(folder, '_quarantine', `closed-${attemptId}.parquet`),
    };
  }

  /** For the hashes of the rows that one of the attempt's streams has last seen in a database. */
  seenPath(table: string, attemptId: string, stream: number): string {
    return path.join(this.tableFolder(table), '_streams', `seen-${attemptId}-${stream}.parquet`);
  }

  absolutePath(table: string, file: string): string {
    return path.join(this.tableFolder(table), file);
  }

  async prepare(table: string): Promise<void> {
    for (const name of ['_quarantine', '_streams']) await mkdir(this.absolutePath(table, name), { recursive: true });
  }

  inTable(table: string, files: readonly DataFile[]): DataFile[] {
    return files.map((file) => ({ ...file, path: this.relativePath(table, file.path) }));
  }

  relativePath(table: string, file: string): string {
    return path.relative(this.tableFolder(table), file).replaceAll(path.sep, '/');
  }
}

/** For files that no version names. */
export async function removeFiles(files: readonly string[]): Promise<void> {
  await Promise.allSettled(files.map((file) => rm(file, { force: true })));
}

/** Makes sure that a file and its name are on the disk, before the database says that it exists. */
export async function flush(file: string): Promise<void> {
  // Windows can't open a folder, and needs the file open for writing.
  for (const [target, flags] of process.platform === 'win32' ? [[file, 'r+']] : [[file], [path.dirname(file)]]) {
    const handle = await open(target ?? file, flags);
    await handle.sync().finally(() => handle.close());
  }
}

/** The file appears whole or not at all. One that exists is left as it is. */
export async function createOnce(file: string, content: string): Promise<void> {
  await mkdir(path.dirname(file), { recursive: true });
  const draft = path.join(path.dirname(file), `.${randomUUID()}.tmp`);
  try {
    const handle = await open(draft, 'wx');
    await handle
      .writeFile(content)
      .then(() => handle.sync())
      .finally(() => handle.close());
    await link(draft, file);
  } catch (error) {
    if (systemCodeOf(error) !== 'EEXIST') throw error;
  } finally {
    await rm(draft, { force: true });
  }
}
