import { FILES_AT_ONCE, required } from '@tidegate/core';
import { below, type FileStore, locate } from '@tidegate/storage';
import pMap from 'p-map';
import type { FileRole } from './entities/table-file.entity.js';

export type BatchPaths = Record<
  | 'data'
  | 'rewritten'
  | 'changes'
  | 'quarantine'
  | 'fingerprints'
  | 'closed'
  | 'clustered'
  | 'state'
  | 'work'
  | 'snapshot'
  | 'revised'
  | 'revisedQuarantine'
  | 'revisedChanges',
  string
>;

/** A restore relies on it to let no path out of the lake. */
const BATCH_FILE =
  /^(?:_quarantine\/|_streams\/)?(part|clustered|rewritten|revised|changes|rejected|closed|seen|state|work)-([\da-f-]{36})[\w-]*\.parquet(?:\/(?!\.\.?(?:\/|$))[^/\\]+)*$/;

/** For the path of a file that a batch has written, from its table's folder: what it is for, and whose it is. */
export function readBatchPath(file: string): { role: string; attemptId: string } | undefined {
  const [, role, attemptId] = BATCH_FILE.exec(file) ?? [];
  return role && attemptId ? { role, attemptId } : undefined;
}

/** Where a batch has written many files, the folder that this one is in. */
export const batchFolderOf = (file: string) => /^.*-[\da-f-]{36}\.parquet(?=[/\\])/.exec(file)?.[0];

/** Where things are in the lake. Its paths are absolute, or on S3. */
export class LakeFolder {
  constructor(
    readonly root: string,
    readonly store: FileStore,
  ) {}

  get markerPath(): string {
    return locate(this.root, '_tidegate.json');
  }

  tableFolder(table: string): string {
    return locate(this.root, table.replaceAll('.', '/'));
  }

  logPath(table: string, version: number, ending = 'json'): string {
    return this.absolutePath(table, `_delta_log/${String(version).padStart(20, '0')}.${ending}`);
  }

  /** The file that tells readers of a Delta log which checkpoint is the newest. */
  lastCheckpointPath(table: string): string {
    return this.absolutePath(table, '_delta_log/_last_checkpoint');
  }

  /** The files that one attempt writes for a table. Readers of the Delta log pass over folders that start with `_`. */
  batchPaths(table: string, attemptId: string): BatchPaths {
    const named = (start: string) => this.absolutePath(table, `${start}-${attemptId}.parquet`);
    return {
      data: named('part'),
      rewritten: named('rewritten'),
      changes: named('_streams/changes'),
      quarantine: named('_quarantine/part'),
      fingerprints: named('_quarantine/rejected'),
      closed: named('_quarantine/closed'),
      // The rows of a snapshot that passed the rules. It is removed once they have been turned into events.
      snapshot: this.absolutePath(table, `_streams/work-${attemptId}-snapshot.parquet`),
      // The rest are folders of files. The first three have the files that were written again without some rows, or copied.
      revised: named('revised'),
      revisedQuarantine: named('_quarantine/revised'),
      revisedChanges: named('_streams/revised'),
      // `state` has a view's states, or a streaming table's indexes of keys.
      clustered: named('clustered'),
      state: named('_streams/state'),
      work: named('_streams/work'),
    };
  }

  /** The files that one compaction writes for a table, by their role. */
  mergedPaths(table: string, operationId: string): Record<'data' | 'quarantine' | 'changes', string> {
    const named = (folder: string) => this.absolutePath(table, `${folder}rewritten-${operationId}.parquet`);
    return { data: named(''), quarantine: named('_quarantine/'), changes: named('_streams/') };
  }

  /** For the hashes of the rows that one of the attempt's streams has last seen in a database. */
  seenPath(table: string, attemptId: string, stream: number): string {
    return this.absolutePath(table, `_streams/seen-${attemptId}-${stream}.parquet`);
  }

  absolutePath(table: string, file: string): string {
    return locate(this.tableFolder(table), file);
  }

  async prepare(table: string): Promise<void> {
    await Promise.all(['_quarantine', '_streams'].map((name) => this.store.prepare(this.absolutePath(table, name))));
  }

  relativePath(table: string, file: string): string {
    return required(below(this.tableFolder(table), file), `${file} in its table`);
  }

  /** The names of the tables that have a folder. */
  async tables(above: readonly string[] = []): Promise<string[]> {
    if (above.length === 3) return [above.join('.')];
    const names = (await this.store.folders(locate(this.root, ...above))).filter((name) => /^[^.+]+$/.test(name));
    return (await Promise.all(names.map((name) => this.tables([...above, name])))).flat();
  }

  /** Makes sure that files are durable, before the database says that they exist. */
  async flush(files: readonly string[]): Promise<void> {
    // The name of a batch's folder must last too.
    const folders = new Set(files.flatMap((file) => batchFolderOf(file) ?? []));
    await pMap([...files, ...folders], (file) => this.store.flush(file), { concurrency: FILES_AT_ONCE });
  }

  /** For files that no version names. What stays is swept up later. */
  async discard(files: readonly string[]): Promise<void> {
    await Promise.allSettled(files.map((file) => this.store.removeAll(file)));
  }
}

/** The folder for the files of one role that a batch or an operation writes again. */
export function revisedFolderOf(paths: BatchPaths, role: FileRole): string {
  if (role === 'data') return paths.revised;
  return role === 'changes' ? paths.revisedChanges : paths.revisedQuarantine;
}
