import { randomUUID } from 'node:crypto';
import { mkdir, open, readdir, rename, rm, stat, writeFile } from 'node:fs/promises';
import path from 'node:path';
import type { Readable } from 'node:stream';
import { unlessMissing } from '@tidegate/core';
import type { FileStore, StoredFile } from './file.store.js';

async function sync(target: string): Promise<void> {
  // Windows syncs only what is open for writing.
  const handle = await unlessMissing(open(target, process.platform === 'win32' ? 'r+' : 'r'));
  try {
    await handle?.sync();
  } finally {
    await handle?.close();
  }
}

/** A file's name is durable once its folder is. Windows can't open a folder. */
const syncName = (file: string) => (process.platform === 'win32' ? undefined : sync(path.dirname(file)));

const entriesOf = async (folder: string) => (await unlessMissing(readdir(folder, { withFileTypes: true }))) ?? [];

export class DiskStore implements FileStore {
  async *list(folder: string): AsyncIterable<StoredFile> {
    for (const entry of await entriesOf(folder)) {
      const location = path.join(folder, entry.name);
      const file = entry.isFile() ? await this.stat(location) : undefined;
      if (file) yield file;
      else if (entry.isDirectory()) yield* this.list(location);
    }
  }

  async folders(folder: string): Promise<string[]> {
    return (await entriesOf(folder)).filter((entry) => !entry.isFile()).map(({ name }) => name);
  }

  async stat(location: string): Promise<StoredFile | undefined> {
    const stats = await unlessMissing(stat(location));
    return stats && { location, size: stats.size, modifiedMs: stats.mtimeMs };
  }

  async read(location: string): Promise<Readable | undefined> {
    return (await unlessMissing(open(location)))?.createReadStream({ highWaterMark: 1 << 20 });
  }

  async write(location: string, content: string | Readable, signal?: AbortSignal): Promise<void> {
    await this.prepare(path.dirname(location));
    const draft = path.join(path.dirname(location), `.${randomUUID()}.tmp`);
    try {
      await writeFile(draft, content, { signal });
      await sync(draft);
      await rename(draft, location);
    } catch (error) {
      await this.remove(draft);
      throw error;
    }
    await syncName(location);
  }

  async prepare(folder: string): Promise<void> {
    await mkdir(folder, { recursive: true });
  }

  async flush(location: string): Promise<void> {
    await Promise.all([sync(location), syncName(location)]);
  }

  remove(location: string): Promise<void> {
    return rm(location, { force: true });
  }

  removeAll(location: string): Promise<void> {
    return rm(location, { force: true, recursive: true, maxRetries: 3 });
  }
}
