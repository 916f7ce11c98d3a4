import { existsSync, type Stats, statSync } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import path from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { messageOf, systemCodeOf, TidegateError, unlessMissing } from '@tidegate/core';
import { AccessDenied, type FileStore, isS3, locate, realPathOf, type StoredFile } from '@tidegate/storage';
import type { DataRoots } from './data.roots.js';
import type { FileSource } from './file.options.js';
import { DELTA_LOG } from './formats/delta/delta.log.reader.js';
import { globMatcher, splitGlob } from './glob.pattern.js';

/** A column's value for all the rows of a file. Undefined stands for NULL. */
export interface FolderValue {
  name: string;
  value: string | undefined;
}

export interface ListedFile {
  /** The file's name in messages and checkpoints: its path from the first data root, and with no link followed. */
  path: string;
  /** Where the file is, with links followed. */
  realPath: string;
  /** For a file on S3, once it has been fetched: its copy on this machine. */
  copyPath?: string;
  size: number;
  modifiedMs: number;
  /** On a disk: the time of the file's last change. Unlike `modifiedMs`, no program can set it back. */
  changedMs?: number;
  /** On S3: the ETag, which changes whenever the content does. */
  etag?: string;
  /** For a file of a Delta table: the values that its log gives for the partition columns. Undefined stands for NULL. */
  partition?: FolderValue[];
}

/**
 * Hidden files, markers such as `_SUCCESS`, and what editors and downloads leave while they work. As in Spark, a name
 * such as `_day=2026-01-02` is a column's value, and no marker.
 */
const IGNORED = /^(?:\.|_[^=]*$|~\$)|(?:\.(?:tmp|part|partial|crdownload|_COPYING_)|~)$/i;

/** Whether a Delta table's log has named the file. Its rows can move to other files, without any change to them. */
export const isOfTable = ({ partition }: ListedFile) => partition !== undefined;

export const isIgnoredName = (name: string) => IGNORED.test(name);

/** The listing of a large folder lets other work run after this long. */
const MOST_BUSY_MS = 10;

type ListedSource = Pick<FileSource, 'path'> & Partial<FileSource>;

/** The files that a `read_files` path stands for, in order of name. An empty file counts only if it is among `hadRows`. */
export async function listFiles(
  source: ListedSource,
  roots: DataRoots,
  hadRows: ReadonlySet<string> = new Set(),
): Promise<ListedFile[]> {
  return (await listFolder(source, roots, hadRows)).files;
}

/** As `listFiles`. It also gives the folders of the Delta tables that the walk came across, or started in. */
export async function listFolder(
  source: ListedSource,
  roots: DataRoots,
  hadRows: ReadonlySet<string>,
): Promise<{ files: ListedFile[]; deltaTables: ReadonlySet<string> }> {
  const lister = new FileLister(source, roots, hadRows);
  try {
    return { files: await lister.list(), deltaTables: lister.deltaTables };
  } catch (cause) {
    if (cause instanceof TidegateError || !systemCodeOf(cause)) throw cause;
    const message = `Can't list ${source.path}: ${messageOf(cause)}`;
    throw new TidegateError('unreadable_file', message, { at: source.at, cause });
  }
}

/** How a walk came to a file or a folder. */
interface Route {
  /** The path from the folder at which the glob starts. */
  relativePath: string;
  /** Whether the glob matches this path, or a folder above it. A glob that matches a folder takes all that is in it. */
  isMatched: boolean;
  /** The real paths of the folders above, by which a loop of links is noticed. */
  ancestors: readonly string[];
}

/** Lists one source's files, once. */
class FileLister {
  readonly deltaTables = new Set<string>();
  /** By real path, so that a file which two links lead to is listed once. */
  private readonly files = new Map<string, ListedFile>();
  /** Where the source's path leads if nothing in it is a wildcard. */
  private readonly literal: string;
  private readonly base: string;
  private readonly glob: string;
  private readonly matchesGlob: (relativePath: string) => boolean;
  private readonly matchesFilter: (name: string) => boolean;

  constructor(
    private readonly source: ListedSource,
    private readonly roots: DataRoots,
    private readonly hadRows: ReadonlySet<string>,
  ) {
    this.literal = locate(roots.first, source.path);
    // The name of something that exists is no pattern, whatever characters it has.
    const exists = !isS3(this.literal) && existsSync(this.literal);
    const { base, glob } = exists ? { base: this.literal, glob: '' } : splitGlob(source.path);
    this.base = base;
    this.glob = glob;
    this.matchesGlob = glob ? globMatcher(glob) : () => true;
    this.matchesFilter = source.pathGlobFilter ? globMatcher(source.pathGlobFilter) : () => true;
  }

  async list(): Promise<ListedFile[]> {
    const start = locate(this.roots.first, this.base);
    const realStart = await this.admit(start);
    if (!isS3(start)) this.noteTablesAbove(realStart);
    if (isS3(start)) await this.visitBucket(start);
    else await this.visit(start, { relativePath: '', isMatched: !this.glob, ancestors: [] });
    return [...this.files.values()].sort((a, b) => (a.path < b.path ? -1 : 1));
  }

  private noteTablesAbove(realPath: string): void {
    const parent = path.dirname(realPath);
    if (parent === realPath || !this.roots.contains(parent)) return;
    if (existsSync(path.join(parent, DELTA_LOG))) this.deltaTables.add(parent);
    this.noteTablesAbove(parent);
  }

  private admit(file: string): Promise<string> {
    return this.roots.admit(file, this.source.at);
  }

  private counts(name: string, size: number): boolean {
    return size > 0 || this.hadRows.has(name);
  }

  /** Visits a path on a disk that may be a file, a folder, or a link to either. */
  private async visit(file: string, route: Route): Promise<void> {
    const stats = await unlessMissing(stat(file));
    if (stats?.isDirectory()) return this.visitFolder(file, route);
    if (!stats?.isFile() || !route.isMatched || !this.matchesFilter(path.basename(file))) return;
    const name = this.roots.nameOf(file);
    if (this.counts(name, stats.size)) this.addFile(name, await this.admit(file), stats);
  }

  private async visitFolder(folder: string, route: Route): Promise<void> {
    if (this.roots.isOffLimits(await realPathOf(folder))) return;
    const realPath = await this.admit(folder);
    if (route.ancestors.includes(realPath)) return;

    const ancestors = [...route.ancestors, realPath];
    const namePrefix = this.roots.nameOf(folder).replace(/[^/]$/, '$&/');
    const realPrefix = path.join(realPath, path.sep);
    let pausedAt = performance.now();
    for (const entry of await readdir(folder, { withFileTypes: true })) {
      const { name } = entry;
      if (name === DELTA_LOG) this.deltaTables.add(realPath);
      if (IGNORED.test(name)) continue;
      const relativePath = route.relativePath ? `${route.relativePath}/${name}` : name;
      const isMatched = route.isMatched || this.matchesGlob(relativePath);
      if (!entry.isFile()) {
        await this.visit(path.join(folder, name), { relativePath, isMatched, ancestors });
        continue;
      }
      if (!isMatched || !this.matchesFilter(name)) continue;
      // A plain file is where its folder is, so it needs no `admit`. An asynchronous `stat` would take longer than this.
      const stats = statSync(realPrefix + name, { throwIfNoEntry: false });
      if (stats && this.counts(namePrefix + name, stats.size))
        this.addFile(namePrefix + name, realPrefix + name, stats);
      if (performance.now() - pausedAt > MOST_BUSY_MS) {
        await setImmediate();
        pausedAt = performance.now();
      }
    }
  }

  private addFile(name: string, realPath: string, { size, mtimeMs, ctimeMs }: Stats): void {
    if (this.files.has(realPath)) return;
    this.files.set(realPath, { path: name, realPath, size, modifiedMs: mtimeMs, changedMs: ctimeMs });
  }

  /** S3 lists all that is below a prefix at once, and has no links. */
  private async visitBucket(start: string): Promise<void> {
    const { source, glob } = this;
    const store = this.roots.stores.of(start);
    const namesFolder = source.namesFolder ?? source.path.endsWith('/');
    const { object, denial } = namesFolder ? {} : await findObject(store, await this.admit(this.literal));
    if (object) this.addObject(object);
    // Some tools mark a folder with an empty object of its name, so only an object with content ends the search.
    if (object && object.size > 0) return;

    let isFolder = false;
    for await (const found of store.list(start)) {
      isFolder = true;
      const parts = found.location.slice(start.length).split('/').slice(1);
      if (parts.includes(DELTA_LOG)) this.deltaTables.add(locate(start, ...parts.slice(0, parts.indexOf(DELTA_LOG))));
      const isMatched = !glob || parts.some((_, last) => this.matchesGlob(parts.slice(0, last + 1).join('/')));
      if (isMatched && !parts.some((part) => IGNORED.test(part))) this.addObject(found);
    }
    // The path may name a file that can't be read, which must not pass for an empty folder.
    if (denial && !glob && !isFolder) {
      const message = `${denial.reason} If the path is a folder, end it with "/".`;
      throw new TidegateError(denial.code, message, { at: source.at, cause: denial });
    }
  }

  private addObject({ location, size, modifiedMs, etag }: StoredFile): void {
    const name = this.roots.nameOf(location);
    if (!this.counts(name, size) || this.roots.isOffLimits(location)) return;
    if (!this.matchesFilter(path.posix.basename(location))) return;
    this.files.set(location, { path: name, realPath: location, size, modifiedMs, etag });
  }
}

/** Under a policy for `team/*`, S3 denies a look at the object `team`, although the folder of that name can be listed. */
async function findObject(store: FileStore, location: string): Promise<{ object?: StoredFile; denial?: AccessDenied }> {
  try {
    return { object: await store.stat(location) };
  } catch (error) {
    if (error instanceof AccessDenied) return { denial: error };
    throw error;
  }
}
