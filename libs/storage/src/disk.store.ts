import { randomUUID } from 'node:crypto';
import { createReadStream } from 'node:fs';
import {
  type FileHandle,
  link,
  mkdir,
  open,
  readdir,
  readFile,
  rename,
  rm,
  stat,
  utimes,
  writeFile,
} from 'node:fs/promises';
import path from 'node:path';
import type { Readable } from 'node:stream';
import { namingFullDisk, systemCodeOf, unlessMissing } from '@tidegate/core';
import type { FileStore, StoredFile } from './file.store.js';

const MAX_CHUNK_BYTES = 2 ** 20;

async function sync(target: string): Promise<void> {
  // Windows syncs only what is open for writing.
  const handle = await unlessMissing(open(target, process.platform === 'win32' ? 'r+' : 'r'));
  try {
    await handle?.sync();
  } finally {
    await handle?.close();
  }
}

/** Makes a file's name durable, by syncing its folder. Windows can't open a folder. */
const syncName = (file: string) => (process.platform === 'win32' ? undefined : sync(path.dirname(file)));

const entriesOf = async (folder: string) => (await unlessMissing(readdir(folder, { withFileTypes: true }))) ?? [];

/** What `link` fails with on a file system that has no hard links, such as exFAT and many network mounts. */
const NO_LINK_CODES = ['EPERM', 'ENOTSUP', 'EOPNOTSUPP', 'ENOSYS'];

/** Gives a draft its name, unless that name is taken. Unlike a rename, a link never replaces a file. */
async function linkIfAbsent(draft: string, location: string): Promise<boolean> {
  try {
    await link(draft, location);
    return true;
  } catch (error) {
    if (systemCodeOf(error) === 'EEXIST') return false;
    if (!NO_LINK_CODES.includes(systemCodeOf(error) ?? '')) throw error;
  }
  // Without links, checking first is the best that can be done.
  if (await unlessMissing(stat(location))) return false;
  await rename(draft, location);
  return true;
}

/** Reads a file into one buffer again and again. To make and collect a new one each time costs as much as a hash does. */
async function* chunksOf(handle: FileHandle, buffer: Buffer): AsyncIterable<Uint8Array> {
  try {
    for (;;) {
      const { bytesRead } = await handle.read(buffer, 0, buffer.length);
      if (bytesRead === 0) return;
      yield buffer.subarray(0, bytesRead);
    }
  } finally {
    await handle.close();
  }
}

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
    const file = await this.stat(location);
    if (!file) return undefined;
    const handle = await unlessMissing(open(location));
    // Each read allocates a whole chunk. With large chunks for small files, collecting them would be most of the work.
    return handle?.createReadStream({ highWaterMark: Math.min(file.size + 1, MAX_CHUNK_BYTES) });
  }

  async scan(location: string): Promise<AsyncIterable<Uint8Array> | undefined> {
    const file = await this.stat(location);
    if (!file) return undefined;
    const handle = await unlessMissing(open(location));
    return handle && chunksOf(handle, Buffer.allocUnsafe(Math.min(file.size + 1, MAX_CHUNK_BYTES)));
  }

  readText(location: string): Promise<string | undefined> {
    return unlessMissing(readFile(location, 'utf8'));
  }

  write(location: string, content: string | Readable, signal?: AbortSignal): Promise<void> {
    const written = this.throughDraft(location, content, (draft) => rename(draft, location), signal);
    return namingFullDisk(location, written);
  }

  create(location: string, content: string): Promise<boolean> {
    const created = this.throughDraft(location, content, (draft) => linkIfAbsent(draft, location));
    return namingFullDisk(location, created);
  }

  /** The lake's files never change, so a hard link serves as a copy. It gets a new time, or upkeep would take it for an old orphan. */
  async copy(from: string, to: string): Promise<void> {
    await this.prepare(path.dirname(to));
    await this.remove(to);
    try {
      await link(from, to);
      await utimes(to, new Date(), new Date());
    } catch (error) {
      if (![...NO_LINK_CODES, 'EXDEV', 'EMLINK'].includes(systemCodeOf(error) ?? '')) throw error;
      await this.write(to, createReadStream(from));
    }
    await this.flush(to);
  }

  async prepare(folder: string): Promise<void> {
    await namingFullDisk(folder, mkdir(folder, { recursive: true }));
  }

  async flush(location: string): Promise<void> {
    await namingFullDisk(location, Promise.all([sync(location), syncName(location)]));
  }

  remove(location: string): Promise<void> {
    return rm(location, { force: true });
  }

  removeAll(location: string): Promise<void> {
    return rm(location, { force: true, recursive: true, maxRetries: 3 });
  }

  /** Writes the content beside `location` under a name of its own, which `giveName` then turns into the real one. */
  private async throughDraft<Result>(
    location: string,
    content: string | Readable,
    giveName: (draft: string) => Promise<Result>,
    signal?: AbortSignal,
  ): Promise<Result> {
    await this.prepare(path.dirname(location));
    const draft = path.join(path.dirname(location), `.${randomUUID()}.tmp`);
    try {
      await writeFile(draft, content, { signal });
      await sync(draft);
      const result = await giveName(draft);
      await syncName(location);
      return result;
    } finally {
      await this.remove(draft);
    }
  }
}
