import type { Database } from '@tidegate/database';
import { deltaEntry } from './delta.log.js';
import type { LakeFolder } from './lake.folder.js';
import type { TableStore } from './table.store.js';
import { liveFiles } from './table.version.js';

/** Writes committed versions to their tables' Delta logs, in order. Any number of publishers can run at once. */
export class DeltaPublisher {
  constructor(
    private readonly database: Database,
    private readonly folder: LakeFolder,
    private readonly tables: TableStore,
  ) {}

  /** One table after its commit or, with none given, whatever a crash left unpublished. */
  async publish(table?: string): Promise<void> {
    const pending = await this.database.rows<{ name: string; id: string; version: number; published_version: number }>(
      `SELECT * FROM lake_tables WHERE published_version < version ${table ? 'AND name = $1' : ''}`,
      table ? [table] : [],
    );
    for (const { name, id, version: newest, published_version } of pending) {
      for (let number = published_version + 1; number <= newest; number++) {
        await this.folder.store.write(this.folder.logPath(name, number), await this.entry(name, id, number));
      }
      await this.database.rows(
        'UPDATE lake_tables SET published_version = $2 WHERE name = $1 AND published_version < $2',
        [name, newest],
      );
    }
  }

  private async entry(table: string, tableId: string, number: number): Promise<string> {
    const [version, previous] = await this.tables.withPrevious(this.database, table, number);
    const removed =
      previous && version.kind === 'replace'
        ? liveFiles(await this.tables.partsOf(this.database, previous))
        : version.removed;
    return deltaEntry(tableId, version, previous, removed);
  }
}
