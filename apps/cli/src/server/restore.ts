import { type DynamicModule, Module, type Provider } from '@nestjs/common';
import type { Settings } from '@tidegate/core';
import { Database, DatabaseModule, RESTORE } from '@tidegate/database';
import { ENGINE, type Engine, TaskEngineModule } from '@tidegate/engine';
import { type Actor, audit } from '@tidegate/events';
import { Lake, LakeFolder, LakeFolderModule, LakeModule } from '@tidegate/lake';
import { countRuns } from '@tidegate/runs';
import { startProcess } from '@tidegate/runtime';
import { BackupReader, DeltaCheckpointer, describeDamage, findDamage } from '@tidegate/upkeep';

export interface Restored {
  made_at: string;
  lake: string;
  tables: number;
  runs: number;
  /** Names the files that were lost or damaged before the backup was made, if there are any. */
  warning?: string;
}

/** Has `DatabaseModule` fill the database and the lake from a backup, as it opens them. */
@Module({})
class RestoreModule {
  static from(backup: BackupReader): DynamicModule {
    const restore: Provider = {
      provide: RESTORE,
      inject: [LakeFolder, ENGINE],
      useFactory: (folder: LakeFolder, engine: Engine) => backup.into(folder, engine.newScratch()),
    };
    return {
      module: RestoreModule,
      global: true,
      imports: [LakeFolderModule, TaskEngineModule],
      providers: [restore],
      exports: [restore],
    };
  }
}

@Module({ imports: [DatabaseModule, LakeModule, TaskEngineModule], providers: [DeltaCheckpointer] })
class RestoredLakeModule {}

/** Fills the empty database and lake that the settings name. It needs no server, and starts no run. */
export async function restoreBackup(settings: Settings, file: string, actor: Actor): Promise<Restored> {
  const backup = await BackupReader.open(file);
  const app = await startProcess({ settings }, [RestoreModule.from(backup), RestoredLakeModule]).finally(() =>
    backup.close(),
  );
  try {
    const database = app.get(Database);
    const lake = app.get(Lake);
    const { folder } = lake;
    const { made_at } = backup.header;
    await audit(database, actor, 'backup.restore', 'everything', { made_at });
    await app.get(DeltaCheckpointer).writeFirstCheckpoints(new AbortController().signal);
    const restored: Restored = {
      made_at,
      lake: folder.root,
      tables: (await lake.tables.newestNumbers(database)).size,
      runs: await countRuns(database),
    };
    const { damaged } = await findDamage(database, lake, { depth: 'size' });
    if (damaged.length > 0) restored.warning = describeDamage(damaged, folder);
    return restored;
  } finally {
    await app.close();
  }
}
