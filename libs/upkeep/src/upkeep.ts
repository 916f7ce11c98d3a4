import { Inject, Injectable } from '@nestjs/common';
import { type Clock, type ErrorReporter, type Settings, TidegateError, toFailure } from '@tidegate/core';
import { Database, noteDuty } from '@tidegate/database';
import { type Actor, audit } from '@tidegate/events';
import { Lake, namesWithLeftFolders, removeLeftFolder } from '@tidegate/lake';
import { Compactor, OperationDispatcher } from '@tidegate/operations';
import { deletePastCheckpoints, openErasures } from '@tidegate/pipelines';
import { DefinitionStore } from '@tidegate/revisions';
import { CLOCK, Duty, REPORTER, SETTINGS } from '@tidegate/runtime';
import { describeDamage, findDamage } from './damage.finder.js';
import { DeltaLogKeeper } from './delta-log.keeper.js';
import { ErasureKeeper } from './erasures/erasure.keeper.js';
import { type Pruned, pruneHistory } from './history.pruner.js';
import { LakeScrubber } from './lake.scrubber.js';
import { LakeSweeper, type Swept } from './lake.sweeper.js';
import { versionsInUse } from './version.usage.js';

const DAY_MS = 86_400_000;
const EVERY_SECONDS = 3600;

export interface UpkeepReport extends Swept, Pruned {
  dry_run: boolean;
  files_compacted: number;
  /** The files that were read back, and compared with their checksums. A dry run reads none, and leaves this out. */
  files_checked?: number;
  /** The entries of Delta logs that had been lost, and were written again. */
  log_entries_restored: number;
  checkpoints_written: number;
  /** The erasures whose last copies were removed. A dry run leaves this out. */
  erasures_done?: number;
  /** Names the files that are damaged or gone, and says what mends that. Null where there are none. */
  damage: string | null;
  /** One table that fails holds up no other. */
  failures: { table: string; message: string }[];
}

/** Keeps the lake and the database sound, and from growing without end. It is safe beside runs, and beside itself. */
@Injectable()
export class Upkeep {
  constructor(
    private readonly database: Database,
    private readonly definitions: DefinitionStore,
    private readonly lake: Lake,
    private readonly sweeper: LakeSweeper,
    private readonly scrubber: LakeScrubber,
    private readonly compactor: Compactor,
    private readonly operations: OperationDispatcher,
    private readonly logs: DeltaLogKeeper,
    private readonly erasures: ErasureKeeper,
    @Inject(SETTINGS) private readonly settings: Settings,
    @Inject(CLOCK) private readonly clock: Clock,
    @Inject(REPORTER) private readonly report: ErrorReporter,
  ) {}

  /** Does the upkeep once an hour, in whichever control plane comes first. A large lake takes what time it needs. */
  @Duty({ doing: 'keeping up the lake', everyMs: 60_000, role: 'schedules', stuckAfterMs: Infinity })
  async pass(signal: AbortSignal): Promise<void> {
    if (!(await noteDuty(this.database, 'upkeep', EVERY_SECONDS))) return;
    const { damage } = await this.run(false, { name: 'Tidegate' }, signal);
    if (damage) this.report("checking the lake's files", new TidegateError('file_damaged', damage));
  }

  /** A dry run counts what would be removed. */
  async run(isDryRun: boolean, actor: Actor, signal: AbortSignal): Promise<UpkeepReport> {
    const { database, settings } = this;
    await this.lake.requireMounted();
    // One clock that has leapt ahead must not make everything look old.
    const { now } = await database.one<{ now: Date }>('SELECT least(now(), $1) AS now', [this.clock.now()]);
    const daysAgo = (days: number) => new Date(now.getTime() - days * DAY_MS);
    const definitions = await this.definitions.current();
    const used = await database.snapshot((sql) => versionsInUse(sql, definitions));
    const report = emptyReport(
      isDryRun,
      await pruneHistory(database, daysAgo(settings.keepRunsDays), isDryRun, signal),
    );

    // Removal comes first, since on a full disk the other steps can't write.
    const retired = await namesWithLeftFolders(database);
    if (!isDryRun) {
      await this.forEachTable(retired, report, signal, (name) => removeLeftFolder(database, this.lake.folder, name));
      await deletePastCheckpoints(database, daysAgo(settings.keepVersionsDays));
      await this.advanceErasures(report, signal);
    }
    const tables = (await this.lake.folder.tables()).filter((name) => !retired.includes(name));
    const ages = { keepVersionsSince: daysAgo(settings.keepVersionsDays), orphansBefore: daysAgo(1) };
    await this.forEachTable(tables, report, signal, async (table) => {
      const swept = await this.sweeper.sweep(table, { ...ages, inUse: used.get(table) ?? new Set(), isDryRun }, signal);
      report.versions_expired += swept.versions_expired;
      report.files_removed += swept.files_removed;
      report.bytes_removed += swept.bytes_removed;
    });
    if (isDryRun) return report;

    await this.forEachTable(tables, report, signal, (table) => this.compact(table, report, signal));
    await this.forEachTable(tables, report, signal, (table) => this.keepUpLog(table, report, signal));
    await this.recordRemovals(report, actor);
    if (!signal.aborted) {
      await this.checkFiles(report, signal).catch((error: unknown) => {
        report.damage = `The lake's files could not all be checked: ${toFailure(error).message}`;
      });
      // This needs some room on the disk. Where there is none, what was done above still counts.
      await database.maintain().catch((error: unknown) => this.report('maintaining the database', error));
    }
    await noteDuty(database, 'upkeep', 0);
    return report;
  }

  private async forEachTable(
    tables: readonly string[],
    { failures }: UpkeepReport,
    signal: AbortSignal,
    work: (table: string) => Promise<void>,
  ): Promise<void> {
    for (const table of tables) {
      try {
        signal.throwIfAborted();
        await work(table);
      } catch (error) {
        if (signal.aborted) return;
        this.report(`keeping up ${table}`, error);
        failures.push({ table, message: toFailure(error).message });
      }
    }
  }

  private async advanceErasures(report: UpkeepReport, signal: AbortSignal): Promise<void> {
    report.erasures_done = 0;
    for (const erasure of await openErasures(this.database)) {
      await this.forEachTable([erasure.table_name], report, signal, async () => {
        if (await this.erasures.advance(erasure, signal)) report.erasures_done = (report.erasures_done ?? 0) + 1;
      });
    }
  }

  private async compact(table: string, report: UpkeepReport, signal: AbortSignal): Promise<void> {
    while (await this.compactor.isDue(table)) {
      const { files_merged } = await this.operations.perform({ kind: 'compact', table }, signal);
      if (files_merged === 0) return;
      report.files_compacted += files_merged;
    }
  }

  private async keepUpLog(name: string, report: UpkeepReport, signal: AbortSignal): Promise<void> {
    const { restored, isCheckpointed } = await this.logs.keepUp(name, signal);
    report.log_entries_restored += restored;
    if (isCheckpointed) report.checkpoints_written++;
  }

  private async checkFiles(report: UpkeepReport, signal: AbortSignal): Promise<void> {
    report.files_checked = await this.scrubber.scrub(signal);
    const { damaged } = await findDamage(this.database, this.lake, { depth: 'size', maxBytes: 0, signal });
    if (damaged.length > 0) report.damage = describeDamage(damaged, this.lake.folder);
  }

  private async recordRemovals(report: UpkeepReport, actor: Actor): Promise<void> {
    const { dry_run: _dryRun, failures: _failures, damage: _damage, files_checked: _checked, ...counts } = report;
    if (counts.files_removed + counts.runs_removed + counts.events_removed === 0) return;
    await audit(this.database, actor, 'upkeep.remove', 'old history', counts);
  }
}

function emptyReport(isDryRun: boolean, pruned: Pruned): UpkeepReport {
  return {
    dry_run: isDryRun,
    files_compacted: 0,

    log_entries_restored: 0,
    checkpoints_written: 0,
    versions_expired: 0,
    files_removed: 0,
    bytes_removed: 0,
    ...pruned,
    damage: null,
    failures: [],
  };
}
