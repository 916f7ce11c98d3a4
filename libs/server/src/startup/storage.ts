import { mkdir, writeFile } from 'node:fs/promises';
import path from 'node:path';
import type { Clock, ErrorReporter, Settings } from '@tidegate/core';
import { Database, readInstallation } from '@tidegate/database';
import { DuckDbEngine, type Engine } from '@tidegate/engine';
import { DeltaPublisher, LakeFolder, TableStore, verifyLake } from '@tidegate/lake';
import type { Lake } from '@tidegate/pipelines';
import { connectToPostgres, connectToRedis, type QueueConnection } from '@tidegate/queue';
import { DataRoots, realPathOf } from '@tidegate/sources';
import { lockFolder } from './folder.lock.js';
import type { Teardown } from './teardown.js';

export interface Storage {
  database: Database;
  queue: QueueConnection;
  lake: Lake;
  roots: DataRoots;
  engine: Engine;
}

/** The state folder holds a token and maybe data, so it is its owner's alone, and stays out of git. */
export async function makeStateFolder({ stateFolder }: Settings): Promise<void> {
  const isNew = await mkdir(stateFolder, { recursive: true, mode: 0o700 });
  if (isNew) await writeFile(path.join(stateFolder, '.gitignore'), '*\n');
}

/** The only place where the two modes differ. */
export async function openStorage(
  settings: Settings,
  clock: Clock,
  teardown: Teardown,
  report: ErrorReporter,
): Promise<Storage> {
  const { databaseUrl, redisUrl, stateFolder, leaseSeconds } = settings;
  if (!databaseUrl || settings.lake.startsWith(stateFolder)) await makeStateFolder(settings);
  if (!databaseUrl) teardown.add(await lockFolder(stateFolder));

  const database = await Database.open(
    databaseUrl ? { url: databaseUrl, leaseSeconds } : { folder: path.join(stateFolder, 'db') },
    report,
  );
  teardown.add(() => database.close());
  const installation = await readInstallation(database);

  const folder = new LakeFolder(await realPathOf(settings.lake));
  await verifyLake(database, folder, installation);
  const tables = new TableStore(folder, clock);
  const publisher = new DeltaPublisher(database, folder, tables);
  await publisher.publish();

  const queue = redisUrl
    ? await connectToRedis(redisUrl, installation, report)
    : await connectToPostgres((schema) => database.createPool(schema));
  teardown.add(() => queue.close());

  const roots = await DataRoots.resolve(settings.dataRoots, [folder.root, stateFolder]);
  const engine = new DuckDbEngine([folder.root, ...roots.all]);
  teardown.add(() => engine.close());
  return { database, queue, lake: { folder, tables, publisher }, roots, engine };
}
