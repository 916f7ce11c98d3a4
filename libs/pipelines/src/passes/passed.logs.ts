import { Inject, Injectable } from '@nestjs/common';
import { type Clock, eachDespiteFailures } from '@tidegate/core';
import { Database } from '@tidegate/database';
import type { Definitions } from '@tidegate/definitions';
import { lastPassedVersions } from '@tidegate/gates';
import { allTables, findLakeTable, Lake, lockLakeTable, logEveryVersion, logPassedVersion } from '@tidegate/lake';
import { DefinitionStore } from '@tidegate/revisions';
import { CLOCK } from '@tidegate/runtime';

/** Whether a table's pipeline has `delta_log: passed`. Undefined for a table that no pipeline defines. */
function wantsPassedLog({ datasets, pipelines }: Definitions, table: string): boolean | undefined {
  const dataset = datasets.get(table);
  return dataset && pipelines.get(dataset.pipeline)?.logsPassed;
}

/** Has Delta logs follow the passed versions, and the setting `delta_log`. Any number can run at once. */
@Injectable()
export class PassedLogs {
  constructor(
    private readonly database: Database,
    private readonly definitions: DefinitionStore,
    private readonly lake: Lake,
    @Inject(CLOCK) private readonly clock: Clock,
  ) {}

  /** Brings up to date the logs of those of these tables whose pipelines have `delta_log: passed`. */
  async follow(tables: Iterable<string>): Promise<void> {
    const revision = await this.definitions.current();
    const wanted = [...tables].filter((name) => wantsPassedLog(revision, name));
    await eachDespiteFailures(wanted, (name) => this.followOne(name));
  }

  /** Does the same for all tables, and gives every version again to a log whose pipeline has lost the setting. */
  async followAll(): Promise<void> {
    const revision = await this.definitions.current();
    const tables = await allTables(this.database);
    const wanted = tables.filter(({ name, logs_passed }) => logs_passed || wantsPassedLog(revision, name));
    await eachDespiteFailures(wanted, ({ name }) => this.followOne(name));
  }

  /** Switches the setting on for the tables that a run has made since its deploy, under the definitions from before it. */
  async followNewTables(): Promise<void> {
    const { pipelines } = await this.definitions.current();
    if (![...pipelines.values()].some(({ logsPassed }) => logsPassed)) return;
    const tables = await allTables(this.database);
    await this.follow(tables.filter(({ logs_passed }) => !logs_passed).map(({ name }) => name));
  }

  private async followOne(name: string): Promise<void> {
    const { database } = this;
    await database.transaction(async (sql) => {
      // All is read after the lock, so whoever comes last goes by the latest pass and the latest deploy.
      const table = await lockLakeTable(sql, name);
      if (!table) return;
      const wantsPassed = wantsPassedLog(await this.definitions.current(sql), name) ?? table.logs_passed;
      if (wantsPassed) {
        const passed = (await lastPassedVersions(sql, [name])).get(name);
        await logPassedVersion(sql, table, passed?.version, this.clock.now());
      } else if (table.logs_passed) {
        await logEveryVersion(sql, table, this.clock.now());
      }
    });
    const table = await findLakeTable(database, name);
    if (table) await this.lake.publisher.publishTable(table);
  }
}
