import { randomBytes } from 'node:crypto';
import { FILES_AT_ONCE, TidegateError } from '@tidegate/core';
import { checksumOf, isS3 } from '@tidegate/storage';
import pMap from 'p-map';
import { timeOnDisk } from './file.checker.js';
import type { LakeFolder } from './lake.folder.js';
import type { DataFile, StagedFile } from './table.file.js';

/** A file that an engine has written, and what it is to be in its table. A file of closed rows has only its count. */
export type WrittenFile = Pick<DataFile, 'path' | 'rows'> &
  Partial<DataFile> &
  Pick<StagedFile, 'role'> &
  Partial<Pick<StagedFile, 'rewritten' | 'index_of'>>;

/** Makes files durable, and takes their checksums, so that a version can name them. */
export async function stageFiles(
  folder: LakeFolder,
  table: string,
  files: readonly WrittenFile[],
): Promise<StagedFile[]> {
  const [staged] = await Promise.all([
    pMap(files, (file) => describe(folder, table, file), { concurrency: FILES_AT_ONCE }),
    folder.flush(files.map(({ path }) => path)),
  ]);
  return staged;
}

async function describe(folder: LakeFolder, table: string, file: WrittenFile): Promise<StagedFile> {
  // On S3 there is no time to note, so where the engine has said all else, no request is needed.
  const isKnown = isS3(file.path) && file.bytes !== undefined;
  const stored = isKnown ? undefined : await folder.store.stat(file.path);
  const bytes = file.bytes ?? stored?.size;
  const sha256 = file.sha256 ?? (await checksumOf(folder.store, file.path));
  if (bytes === undefined || sha256 === undefined) throw stagedFileGone(file.path);
  return {
    path: folder.relativePath(table, file.path),
    role: file.role,
    rewritten: file.rewritten ?? false,
    traced: file.traced ?? false,
    row_ids: file.traced ? 'stored' : 'by_position',
    first_row_id: newFirstRowId(),
    copied_from: null,
    rows: file.rows,
    bytes,
    sha256,
    null_counts: file.null_counts ?? {},
    ranges: file.ranges ?? {},
    index_of: file.index_of ?? null,
    modified_ms: stored ? timeOnDisk(stored) : null,
  };
}

/** Ids are drawn from 2^62, so files that are written anywhere, at any time, need not agree on theirs. */
function newFirstRowId(): string {
  return String((randomBytes(8).readBigUInt64BE() >> 2n) + 1n);
}

export function stagedFileGone(location: string): TidegateError {
  return new TidegateError(
    'storage_failed',
    `${location} was written for this commit and is gone, so nothing was committed. ` +
      "Check that the lake's disk stays mounted, and try again.",
  );
}
