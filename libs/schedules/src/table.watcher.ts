import { Inject, Injectable } from '@nestjs/common';
import { type Clock, type ErrorReporter, listed, shortName, TidegateError } from '@tidegate/core';
import { Database, type Sql } from '@tidegate/database';
import { type Definitions, type Job, triggerReaderOf } from '@tidegate/definitions';
import { hasChangedRows, TableStore } from '@tidegate/lake';
import { planWithoutRun } from '@tidegate/pipelines';
import { DefinitionStore, type Revision } from '@tidegate/revisions';
import { countWaitingRuns, createRun, RunCoordinator } from '@tidegate/runs';
import { CLOCK, Duty, REPORTER, STUCK_AFTER_MS } from '@tidegate/runtime';
import { loadSchedules } from './schedule.store.js';
import { addWatch, loadWatches, removeWatch, type TableWatch, takeChanges } from './table-watch.store.js';

/** A table that a job could now read at a later version than the one that its trigger has come to. */
interface Change {
  watch: TableWatch;
  version: number;
}

/** Starts a job when one of the tables of its `on_table_update` has rows that it could read. Any number can run at once. */
@Injectable()
export class TableWatcher {
  constructor(
    private readonly database: Database,
    private readonly definitions: DefinitionStore,
    private readonly tables: TableStore,
    private readonly coordinator: RunCoordinator,
    @Inject(CLOCK) private readonly clock: Clock,
    @Inject(REPORTER) private readonly report: ErrorReporter,
  ) {}

  @Duty({ doing: 'watching tables', everyMs: 1000, role: 'schedules', stuckAfterMs: STUCK_AFTER_MS.database })
  async pass(): Promise<void> {
    const { database } = this;
    const revision = await this.definitions.current();
    const jobs = [...revision.jobs.values()].filter(({ onTableUpdate }) => onTableUpdate);
    if (jobs.length === 0) return;
    const watches = await loadWatches(database);
    const newest = await this.tables.newestNumbers(database, undefined, 'changed_version');
    const schedules = await loadSchedules(database);
    for (const job of jobs) {
      const own = watches.filter((watch) => watch.job === job.name && job.onTableUpdate?.tables.has(watch.table_name));
      const behind = own.filter(({ table_name, version }) => version < (newest.get(table_name) ?? -1));
      // The changes of a pause, or of the interval, stay untaken, and start one run afterwards.
      if (behind.length === 0 || schedules.get(job.name)?.paused || isTooSoon(job, own, this.clock.now())) continue;
      await this.startForChanges(revision, job, behind).catch((error: unknown) =>
        this.report(`watching the tables of ${job.name}`, error),
      );
    }
  }

  private async startForChanges(revision: Revision, job: Job, watches: readonly TableWatch[]): Promise<void> {
    const { database } = this;
    const changes: Change[] = [];
    for (const watch of watches) {
      const version = await readableVersion(database, revision, job, watch.table_name);
      if (version <= watch.version) continue;
      if (await hasChangedRows(database, watch.table_name, watch.version, version)) changes.push({ watch, version });
      else await takeChanges(database, watch, version);
    }
    if (changes.length === 0) return;

    await this.coordinator.step(async (step) => {
      const { sql, now } = step;
      // A run that had to wait could be skipped, and its change lost. So the change waits in its place.
      if ((await countWaitingRuns(sql, job)) > 0 || isTooSoon(job, await loadWatches(sql, job.name), now)) return;
      const changed: string[] = [];
      for (const { watch, version } of changes) {
        // The change is taken together with the run's start, so a restart neither repeats it nor passes over it.
        if (await takeChanges(sql, watch, version, now)) changed.push(shortName(watch.table_name));
      }
      if (changed.length > 0)
        await createRun(step, revision, job, { trigger: 'table', by: `a change of ${listed(changed)}` });
    });
  }
}

/** Gives each trigger that a deploy adds a place to start from, and forgets those that it removes. Call it in the deploy's transaction. */
export async function adoptTableTriggers(sql: Sql, definitions: Definitions): Promise<void> {
  const watches = await loadWatches(sql);
  for (const watch of watches) {
    if (!definitions.jobs.get(watch.job)?.onTableUpdate?.tables.has(watch.table_name)) await removeWatch(sql, watch);
  }
  for (const job of definitions.jobs.values()) {
    for (const table_name of job.onTableUpdate?.tables.keys() ?? []) {
      if (watches.some((watch) => watch.job === job.name && watch.table_name === table_name)) continue;
      await addWatch(sql, { job: job.name, table_name }, await readableVersion(sql, definitions, job, table_name));
    }
  }
}

/** The version of a table that a job could read now, or -1 while it could read none. */
async function readableVersion(sql: Sql, definitions: Definitions, job: Job, table: string): Promise<number> {
  try {
    const { reads } = await planWithoutRun(sql, definitions, triggerReaderOf(definitions, job, table));
    return reads.get(table)?.version ?? -1;
  } catch (error) {
    if (error instanceof TidegateError && NOT_READABLE_YET.includes(error.code)) return -1;
    throw error;
  }
}

const NOT_READABLE_YET = ['input_not_ready', 'gate_not_passed', 'gate_stale', 'gates_disagree'];

/** A time that is far ahead is from a clock that had leapt, and holds up nothing. */
function isTooSoon({ onTableUpdate }: Job, watches: readonly TableWatch[], now: Date): boolean {
  const intervalMs = onTableUpdate?.minIntervalMs ?? 0;
  return watches.some(({ fired_at }) => fired_at !== null && Math.abs(now.getTime() - fired_at.getTime()) < intervalMs);
}
