import { FILES_AT_ONCE, TidegateError } from '@tidegate/core';
import type { Database } from '@tidegate/database';
import pMap from 'p-map';
import { type LakeFolder, readBatchPath } from './lake.folder.js';
import { findRetiredName, noteLeftFolder, takeLeftFolder } from './stores/retired-name.store.js';

/** Removes what a renamed or dropped table has left in the lake under its old name, or what an unfinished rename has copied. */
export async function removeLeftFolder(database: Database, folder: LakeFolder, name: string): Promise<void> {
  const location = folder.tableFolder(name);
  const old: string[] = [];
  for await (const file of folder.store.list(location)) old.push(file.location);
  const retired = await findRetiredName(database, name);
  if (!retired?.has_folder) return;
  // A rename can take its copies at any moment, so those go only under the lock below.
  const batchFiles = retired.is_copy ? [] : old.filter((file) => readBatchPath(folder.relativePath(name, file)));
  await pMap(batchFiles, (file) => folder.store.remove(file), { concurrency: FILES_AT_ONCE });
  // A new table of that name waits for this transaction, so none of its files is removed.
  await database.transaction(async (sql) => {
    if (await takeLeftFolder(sql, name)) await folder.store.removeAll(location);
  });
}

/** Makes a name ready for a new table. It throws for a run whose definitions still mean the table that had the name. */
export async function claimName(database: Database, folder: LakeFolder, name: string, revision: number): Promise<void> {
  const retired = await findRetiredName(database, name);
  if (!retired) return;
  if (revision < retired.revision)
    throw new TidegateError(
      'changed_meanwhile',
      'It was renamed or dropped while this run was under way. Repair the run.',
    );
  await noteLeftFolder(database, name);
  await removeLeftFolder(database, folder, name);
}
