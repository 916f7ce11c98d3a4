import { Inject, Injectable } from '@nestjs/common';
import { type ErrorReporter, listed, type Settings, shortName, TidegateError } from '@tidegate/core';
import { Database, Sql } from '@tidegate/database';
import { type Actor, audit, queueLineage } from '@tidegate/events';
import { findLakeTable, keptFilesOf, Lake, markDropped, removeLeftFolder } from '@tidegate/lake';
import { openErasures, sumOf } from '@tidegate/pipelines';
import { TableFinder } from '@tidegate/queries';
import { DefinitionStore, type Revision } from '@tidegate/revisions';
import { activeRuns } from '@tidegate/runs';
import { FAULT_POINTS, type FaultPoints, REPORTER, SETTINGS } from '@tidegate/runtime';
import { forgetQuotedRows } from '../erasures/quoted.rows.js';
import { listHolds, lockRetention } from '../hold.store.js';
import { changeName } from './name.changer.js';

/** What a drop removed or, in a dry run, would remove. */
export interface DropResult {
  table: string;
  dry_run: boolean;
  rows: number;
  versions: number;
  files: number;
  bytes: number;
}

/** Removes a table that nothing defines, reads or holds. The counts of its versions stay, as evidence of what was built from it. */
@Injectable()
export class TableDropper {
  constructor(
    private readonly database: Database,
    private readonly definitions: DefinitionStore,
    private readonly lake: Lake,
    private readonly finder: TableFinder,
    @Inject(SETTINGS) private readonly settings: Settings,
    @Inject(REPORTER) private readonly report: ErrorReporter,
    @Inject(FAULT_POINTS) private readonly faultPoint: FaultPoints,
  ) {}

  async drop(written: string, isDryRun: boolean, actor: Actor): Promise<DropResult> {
    const { database, lake } = this;
    const { table_name: table } = await this.finder.newest(written);
    await lake.requireMounted();
    await this.faultPoint('before_commit', `drop ${table}`);
    const result = await database.transaction(async (sql) => {
      // No deploy may define the table meanwhile, and no hold may keep it.
      await sql.lock('definitions');
      await lockRetention(sql);
      const revision = await this.definitions.current(sql);
      const newest = await lake.tables.newest(sql, table);
      if (!newest) throw new TidegateError('table_not_found', `${shortName(table)} has just been dropped or renamed.`);
      await this.refuseIfUsed(sql, revision, table);

      const files = await keptFilesOf(sql, table);
      const counts = {
        rows: newest.total_rows,
        versions: newest.version + 1,
        files: files.length,
        bytes: sumOf(files.map(({ bytes }) => bytes ?? 0)),
      };
      if (isDryRun) return { table, dry_run: true, ...counts };
      await forgetQuotedRows(sql, table);
      const lastName = await this.unusedName(sql, table);
      await changeName(sql, { from: table, to: lastName }, revision.number);
      await markDropped(sql, lastName);
      if (this.settings.lineage) await queueLineage(sql, { kind: 'drop', table });
      await audit(sql, actor, 'table.drop', table, { ...counts, kept_as: lastName });
      return { table, dry_run: false, ...counts };
    });
    if (isDryRun) return result;
    await this.faultPoint('after_commit', `drop ${table}`);
    await removeLeftFolder(database, lake.folder, table).catch((error: unknown) =>
      this.report(`removing the files of ${table}`, error),
    );
    return result;
  }

  private async refuseIfUsed(sql: Sql, revision: Revision, table: string): Promise<void> {
    const refusal = (why: string) => new TidegateError('table_in_use', `${shortName(table)} can't be dropped: ${why}`);
    const pipeline = revision.datasets.get(table)?.pipeline;
    if (pipeline !== undefined)
      throw refusal(`the pipeline ${pipeline} defines it. Remove it there, with whatever reads it, and deploy.`);
    if (revision.broken.size > 0)
      throw refusal(`${listed(revision.broken.keys())} can't be linked, and may use it. Mend that first.`);

    const hold = (await listHolds(sql)).find(({ keeps }) =>
      keeps.some((kept) => kept.table === table && !kept.expired),
    );
    if (hold)
      throw refusal(`the hold ${hold.id} keeps a version of it. To end that: tidegate hold --release ${hold.id}`);

    for (const run of await activeRuns(sql)) {
      const { datasets } = await this.definitions.at(run.revision, sql);
      if (datasets.has(table)) throw refusal(`the run ${run.id} began while it was still defined. Wait for its end.`);
    }
    const erasure = (await openErasures(sql)).find(({ table_name }) => table_name === table);
    if (erasure)
      throw refusal(
        `the erasure ${erasure.id} needs it to find the rows downstream. To see what that waits for: tidegate erasures ${erasure.id}`,
      );
  }

  /** The name under which a dropped table's records stay. No SQL can spell it. */
  private async unusedName(sql: Sql, table: string): Promise<string> {
    for (let number = 1; ; number++) {
      const name = number === 1 ? `${table} (dropped)` : `${table} (dropped ${number})`;
      if (!(await findLakeTable(sql, name))) return name;
    }
  }
}
