import { existsSync, statSync, type Stats } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import path from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { messageOf, systemCodeOf, TidegateError, unlessMissing } from '@tidegate/core';
import type { FileSource } from '@tidegate/definitions';
import { isS3, locate } from '@tidegate/store';
import picomatch from 'picomatch';
import { realPathOf, type DataRoots } from './data.roots.js';

export interface ListedFile {
  /** As users know it, and as checkpoints do: from the first data root, and with no link followed. */
  path: string;
  realPath: string;
  /** For a file on S3, once it has been fetched: its copy on this machine. */
  copyPath?: string;
  size: number;
  modifiedMs: number;
  /** On a disk. Unlike `modifiedMs`, no program can set it back. */
  changedMs?: number;
}

/** Hidden files, markers such as `_SUCCESS`, and what editors and downloads leave while they work. */
const IGNORED = /^(?:[._]|~\$)|(?:\.(?:tmp|part|partial|crdownload)|~)$/i;

const MOST_BUSY_MS = 10;

/** The files that a `read_files` path stands for, by name. An empty file has no rows yet, and counts only if it `hadRows`. */
export async function listFiles(
  source: Pick<FileSource, 'path'> & Partial<FileSource>,
  roots: DataRoots,
  hadRows: ReadonlySet<string> = new Set(),
): Promise<ListedFile[]> {
  const literal = locate(roots.first, source.path);
  const isLiteral = isS3(literal)
    ? await roots.admit(literal, source.at).then(() => roots.stores.of(literal).stat(literal))
    : existsSync(literal);
  const { base, glob } = isLiteral ? { base: literal, glob: '' } : picomatch.scan(source.path, { unescape: true });
  const matchesGlob = glob ? picomatch(glob) : () => true;
  const matchesFilter = source.pathGlobFilter ? picomatch(source.pathGlobFilter) : () => true;
  const files = new Map<string, ListedFile>();

  const add = (name: string, realPath: string, { size, mtimeMs, ctimeMs }: Stats) => {
    if ((size > 0 || hadRows.has(name)) && !files.has(realPath))
      files.set(realPath, { path: name, realPath, size, modifiedMs: mtimeMs, changedMs: ctimeMs });
  };

  // A glob that matches a folder takes all that is in it.
  async function visit(file: string, below: string, isMatched: boolean, ancestors: readonly string[]): Promise<void> {
    const stats = await unlessMissing(stat(file));
    if (
      stats?.isFile() &&
      isMatched &&
      matchesFilter(path.basename(file)) &&
      (stats.size > 0 || hadRows.has(roots.nameOf(file)))
    )
      add(roots.nameOf(file), await roots.admit(file, source.at), stats);
    if (!stats?.isDirectory() || roots.isOffLimits(await realPathOf(file))) return;
    const realPath = await roots.admit(file, source.at);
    if (ancestors.includes(realPath)) return;

    const [nameStart, realStart] = [roots.nameOf(file).replace(/[^/]$/, '$&/'), path.join(realPath, path.sep)];
    let pausedAt = performance.now();
    for (const entry of await readdir(file, { withFileTypes: true })) {
      const { name } = entry;
      if (IGNORED.test(name)) continue;
      const inner = below ? `${below}/${name}` : name;
      const matches = isMatched || matchesGlob(inner);
      if (!entry.isFile()) await visit(path.join(file, name), inner, matches, [...ancestors, realPath]);
      else if (matches && matchesFilter(name)) {
        // A plain file is where its folder is. To ask for it on another thread costs more than the answer.
        const own = statSync(realStart + name, { throwIfNoEntry: false });
        if (own) add(nameStart + name, realStart + name, own);
        if (performance.now() - pausedAt > MOST_BUSY_MS) pausedAt = await setImmediate().then(() => performance.now());
      }
    }
  }

  // S3 lists all that is below a prefix at once, and has no links.
  async function visitBucket(start: string): Promise<void> {
    const found = typeof isLiteral === 'object' ? [isLiteral] : roots.stores.of(start).list(start);
    for await (const { location, size, modifiedMs } of found) {
      const [name, parts] = [roots.nameOf(location), location.slice(start.length).split('/').slice(1)];
      const isMatched = !glob || parts.some((_, last) => matchesGlob(parts.slice(0, last + 1).join('/')));
      const isHidden = parts.some((part) => IGNORED.test(part)) || roots.isOffLimits(location);
      if (isMatched && !isHidden && (size > 0 || hadRows.has(name)) && matchesFilter(path.posix.basename(location)))
        files.set(location, { path: name, realPath: location, size, modifiedMs });
    }
  }

  try {
    const start = locate(roots.first, base);
    await roots.admit(start, source.at);
    await (isS3(start) ? visitBucket(start) : visit(start, '', !glob, []));
  } catch (cause) {
    if (cause instanceof TidegateError || !systemCodeOf(cause)) throw cause;
    throw new TidegateError('unreadable_file', `Can't list ${source.path}: ${messageOf(cause)}`, {
      at: source.at,
      cause,
    });
  }
  return [...files.values()].sort((a, b) => (a.path < b.path ? -1 : 1));
}
