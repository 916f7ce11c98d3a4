import { createLog, reportTo, type Settings, systemClock } from '@tidegate/core';
import { type Actor, audit } from '@tidegate/events';
import { BackupReader, describeLostFiles, findLostFiles } from '@tidegate/upkeep';
import { openStorage } from './storage.js';
import { Teardown } from './teardown.js';

export interface Restored {
  made_at: string;
  lake: string;
  tables: number;
  runs: number;
  /** Names the files that were lost before the backup was made, if there are any. */
  warning?: string;
}

/** Fills the empty database and lake that the settings name. It needs no server, and starts no run. */
export async function restoreBackup(settings: Settings, file: string, actor: Actor): Promise<Restored> {
  const report = reportTo(createLog('text', settings.secrets));
  const [backup, teardown] = [await BackupReader.open(file), new Teardown(report)];
  try {
    const { database, folder } = await openStorage(settings, systemClock, teardown, report, backup);
    const { made_at } = backup.header;
    await audit(database, actor, 'backup.restore', 'everything', { made_at });
    const counts = await database.one<Pick<Restored, 'tables' | 'runs'>>(
      'SELECT (SELECT count(*) FROM lake_tables) AS tables, (SELECT count(*) FROM runs) AS runs',
    );
    const restored: Restored = { made_at, lake: folder.root, ...counts };
    const lost = await findLostFiles(database, folder);
    if (lost.length > 0) restored.warning = describeLostFiles(lost, folder);
    return restored;
  } finally {
    await teardown.run();
  }
}
