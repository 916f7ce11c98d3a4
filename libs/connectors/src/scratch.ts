import { randomUUID } from 'node:crypto';
import { mkdir, readdir, rm, stat } from 'node:fs/promises';
import path from 'node:path';
import { unlessMissing } from '@tidegate/core';

/** A private folder for the copies that one batch or query needs. It is made only if there are any. */
export class Scratch {
  private readonly folder: string;
  private files = 0;

  constructor(parent: string) {
    this.folder = path.join(parent, randomUUID());
  }

  async newPath(): Promise<string> {
    await mkdir(this.folder, { recursive: true, mode: 0o700 });
    return path.join(this.folder, String(this.files++));
  }

  /** The size of all that has been written here. */
  async bytes(): Promise<number> {
    const names = (await unlessMissing(readdir(this.folder))) ?? [];
    let bytes = 0;
    for (const name of names) bytes += (await unlessMissing(stat(path.join(this.folder, name))))?.size ?? 0;
    return bytes;
  }

  async remove(): Promise<void> {
    if (this.files > 0) await rm(this.folder, { recursive: true, force: true });
  }
}

/** What any step needs that may write a copy of its input. */
export interface CopyOptions {
  scratch: Scratch;
  signal: AbortSignal;
}
