import { Inject, Injectable } from '@nestjs/common';
import type { Clock, ErrorReporter } from '@tidegate/core';
import { Database } from '@tidegate/database';
import { findLakeTable, Lake, lockLakeTable, restartLog } from '@tidegate/lake';
import { PassedLogs, PassedRecorder } from '@tidegate/pipelines';
import { CLOCK, Duty, REPORTER, STUCK_AFTER_MS } from '@tidegate/runtime';
import { DeltaCheckpointer } from './delta.checkpointer.js';

const DOING = 'publishing passed versions';
const DEPLOY_WAIT_MS = 30_000;

/** Does for Delta logs all that no commit or pass does itself. Each step can be done again, so a kill loses nothing. */
@Injectable()
export class DeltaLogKeeper {
  /** What `PassedRecorder.catchUp` gave when the logs last followed it. */
  private followed: string | undefined;

  constructor(
    private readonly database: Database,
    private readonly lake: Lake,
    private readonly recorder: PassedRecorder,
    private readonly logs: PassedLogs,
    private readonly checkpointer: DeltaCheckpointer,
    @Inject(CLOCK) private readonly clock: Clock,
    @Inject(REPORTER) private readonly report: ErrorReporter,
  ) {}

  /** Has the logs follow the passes and the deploys that a crash kept them from following. */
  @Duty({ doing: DOING, everyMs: 5000, stuckAfterMs: STUCK_AFTER_MS.others })
  async pass(signal: AbortSignal): Promise<void> {
    try {
      const state = await this.recorder.catchUp(signal);
      if (state === this.followed) await this.logs.followNewTables();
      else await this.logs.followAll();
      this.followed = state;
    } finally {
      await this.checkpointer.writeFirstCheckpoints(signal);
    }
  }

  /** Gives a deploy's `delta_log` its effect at once. The deploy stands whatever happens here, and the duty does what is left. */
  async followDeploy(): Promise<void> {
    await this.pass(AbortSignal.timeout(DEPLOY_WAIT_MS)).catch((error: unknown) => this.report(DOING, error));
  }

  /** Has a table's log follow a compaction, writes what it has lost, and writes a checkpoint if one is due. */
  async keepUp(name: string, signal: AbortSignal): Promise<{ restored: number; isCheckpointed: boolean }> {
    await this.logs.follow([name]);
    const table = await findLakeTable(this.database, name);
    if (!table) return { restored: 0, isCheckpointed: false };
    const restored = await this.lake.publisher.restoreLostEntries(table);
    const isCheckpointed = await this.checkpointer.checkpoint(name, signal);
    // A publisher that was slow can have written an entry after the log began afresh.
    if (table.first_entry > 0 && table.checkpoint_version >= table.first_entry)
      await this.lake.publisher.removeEarlierEntries(table);
    return { restored, isCheckpointed };
  }

  /** Rids a table's log of the least and greatest values of the files that an erasure has removed. */
  async forgetErased(name: string, signal: AbortSignal): Promise<void> {
    const { database, lake } = this;
    await database.transaction(async (sql) => {
      const locked = await lockLakeTable(sql, name);
      if (locked && locked.last_entry !== null) await restartLog(sql, locked, this.clock.now());
    });
    await lake.publisher.publish();
    const table = await findLakeTable(database, name);
    if (!table) return;
    // A log whose entries have the versions' numbers keeps them all, so that time travel works as it does in Tidegate.
    if (table.last_entry === null) await lake.publisher.rewriteLog(table);
    else await this.checkpointer.checkpoint(name, signal);
  }
}
