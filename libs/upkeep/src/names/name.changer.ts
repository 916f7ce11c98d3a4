import { type Rename, TidegateError } from '@tidegate/core';
import type { Sql } from '@tidegate/database';
import type { Definitions } from '@tidegate/definitions';
import { renameInPassedVersions, renameInUpdates } from '@tidegate/gates';
import { renameLakeTable } from '@tidegate/lake';
import { renameInResults } from '@tidegate/monitoring';
import { renameInOperationKeys } from '@tidegate/operations';
import { renameInPipelines } from '@tidegate/pipelines';
import { isUpdating } from '@tidegate/runs';
import { renameInWatches } from '@tidegate/schedules';
import { lockRetention, renameInHolds } from '../hold.store.js';

/** A table can't be renamed or dropped just now, because one of these pipelines is being updated. */
export class PipelineBusy extends TidegateError {
  constructor(pipeline: string) {
    super(
      'pipeline_busy',
      `${pipeline} is being updated, so nothing was changed. Try again when its run has ended, or pause it.`,
    );
  }
}

/** Locks the pipelines that write or read a table, and throws if one is being updated. Its checkpoint would have the old name. */
export async function lockUsersOf(sql: Sql, table: string, { pipelines }: Definitions): Promise<void> {
  const users = [...pipelines.values()].filter(
    ({ datasets, inputs }) => inputs.has(table) || datasets.some((each) => each.table === table),
  );
  for (const name of users.map((pipeline) => pipeline.name).sort()) {
    await sql.lock(`pipeline ${name}`);
    if (await isUpdating(sql, name)) throw new PipelineBusy(name);
  }
}

/** Gives a table another name in every record that names it, apart from the logs. `revision` is the first without the old name. */
export async function changeName(sql: Sql, rename: Rename, revision: number): Promise<void> {
  await lockRetention(sql);
  await renameLakeTable(sql, rename, revision);
  await renameInPipelines(sql, rename);
  await renameInUpdates(sql, rename);
  await renameInPassedVersions(sql, rename);
  await renameInResults(sql, rename);
  await renameInOperationKeys(sql, rename);
  await renameInWatches(sql, rename);
  await renameInHolds(sql, rename);
}
