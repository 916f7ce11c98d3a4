import { FILES_AT_ONCE } from '@tidegate/core';
import {
  type FileRole,
  filesOf,
  filesWithStatisticsOf,
  type FileWithStatistics,
  isInVersion,
  revisedFolderOf,
  type StagedFile,
  type TableVersion,
  type VersionContent,
} from '@tidegate/lake';
import { locate } from '@tidegate/storage';
import pMap from 'p-map';
import type { Subject } from '../table.operator.js';

/** The files that make a version what it is. States and indexes only spare work, and the next batch makes what it lacks. */
export const RESTORED_ROLES: FileRole[] = ['data', 'quarantine', 'changes', 'closed'];

/**
 * The content of the version that follows the newest, and has the files of `target` as `change` leaves them. Files that
 * the newest has too stay where they are. The others are copied, since a file is in one unbroken span of versions.
 */
export async function layOver(
  { previous, paths, tools }: Subject,
  target: TableVersion,
  change: VersionContent,
): Promise<VersionContent> {
  const { database, lake } = tools;
  const dropped = new Set(change.removed.map(({ path }) => path));
  const wanted: FileWithStatistics[] = [];
  for (const role of RESTORED_ROLES)
    wanted.push(...(await filesWithStatisticsOf(database, target, role)).filter(({ path }) => !dropped.has(path)));

  const staying = new Set(wanted.filter((file) => isInVersion(file, previous.version)).map(({ path }) => path));
  const current = await filesOf(database, previous, [...RESTORED_ROLES, 'state', 'keys']);
  const removed = current.filter(({ path, index_of }) => !staying.has(index_of?.path ?? path));

  const returning = wanted.filter(({ path }) => !staying.has(path));
  await lake.checker.requireIntact(returning, 'size');
  const copy = async (file: FileWithStatistics, index: number): Promise<StagedFile> => {
    const location = locate(revisedFolderOf(paths, file.role), `copy-${index}.parquet`);
    await lake.folder.store.copy(lake.folder.absolutePath(file.table_name, file.path), location);
    const path = lake.folder.relativePath(file.table_name, location);
    return { ...file, path, rewritten: true, modified_ms: null, copied_from: file.copied_from ?? file.added_in };
  };
  const copies = await pMap(returning, copy, { concurrency: FILES_AT_ONCE });
  return { ...change, added: [...copies, ...change.added], removed };
}
