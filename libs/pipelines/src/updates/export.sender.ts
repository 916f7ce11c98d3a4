import {
  type ExportOutcome,
  exportToPostgres,
  type KeyedChanges,
  type PostgresExport,
  type PostgresLink,
} from '@tidegate/connectors';
import { counted, DatabaseLost, TidegateError } from '@tidegate/core';
import type { Sql } from '@tidegate/database';
import { type Export, keyColumnsOf } from '@tidegate/definitions';
import type { Engine, Read } from '@tidegate/engine';
import { type TableData, type TableVersion, typesEverOf } from '@tidegate/lake';
import type { Column } from '@tidegate/sql';
import type { ChangeTools } from '../reading/changed.rows.js';
import { asInput, queryOver } from '../reading/data.query.js';
import { lastExportTo, saveExportMark } from '../stores/export-mark.store.js';
import { recordVerdict } from '../stores/flow.store.js';
import type { FlowReport, RefreshReport } from '../verdicts/flow.report.js';
import { findExportChanges } from './export.changes.js';
import type { UpdateContext } from './update.context.js';

/** One export of one version. */
interface ExportPlan {
  exported: Export;
  link: PostgresLink;
  version: TableVersion;
  /** The report with which the export was queued. */
  queued: FlowReport;
}

const WHY_ALL_ROWS = {
  target_changed: 'The target is no longer as the last export left it.',
  not_a_table: 'The target is a view or a foreign table, in which the writes of others would go unnoticed.',
  refers_to_itself: 'The target has a foreign key to itself, so its rows can only be replaced all together.',
  keys_refused:
    'PostgreSQL refused to delete by the key. Check that its type has =, and that the role may make temporary tables.',
  keys_differ: 'By key, the target got a wrong number of rows. It may ignore case in the key, or have a trigger.',
};

/** Sends a version to its target: only the rows of the changed keys where it can, and otherwise all. */
export class ExportSender {
  private readonly key: Column[];

  constructor(
    private readonly tools: ChangeTools & { engine: Engine },
    private readonly context: UpdateContext,
    private readonly plan: ExportPlan,
  ) {
    this.key = keyColumnsOf(plan.exported, plan.version.columns);
  }

  async send(): Promise<FlowReport> {
    if (this.key.length === 0) return this.sendAll(null);
    const sent = await this.sendChanges();
    if (typeof sent !== 'string') return sent;
    return this.sendAll({ technique: 'full', reason: sent, rows_read: this.plan.version.total_rows });
  }

  private async sendAll(refresh: RefreshReport | null): Promise<FlowReport> {
    const { database, lake } = this.tools;
    const csv = await this.writeCsv(allRowsOf(await lake.tables.data(database, this.plan.version)));
    const report = this.successWith(csv.rows, refresh);
    await this.transfer(csv.path, report);
    return report;
  }

  /** Gives the report or, where nothing was committed, a sentence on why all rows must be sent. */
  private async sendChanges(): Promise<FlowReport | string> {
    const { version } = this.plan;
    const last = await lastExportTo(this.tools.database, this.context.pipeline.name);
    if (last?.table_name !== version.table_name) return 'No earlier export with a key is on record for this target.';

    const changes = await findExportChanges(this.tools, last.version, version, this.key).catch((error: unknown) => {
      // A damaged file of the earlier version must not hold up a sound one. Any other fault shows again with all rows.
      if (!(error instanceof TidegateError) || error instanceof DatabaseLost) throw error;
      return `The changed rows could not be found (${error.code}).`;
    });
    if (typeof changes === 'string') return changes;

    const keys = await this.writeCsv(allRowsOf(changes.keys));
    const csv = await this.writeCsv(changes.rows);
    const reason = `It replaced the rows of ${counted(keys.rows, 'key')} that changed since version ${last.version}.`;
    const report = this.successWith(csv.rows, { technique: 'slice', reason, rows_read: changes.rowsRead });
    const keyed = { key: this.key, keysPath: keys.path, mark: last.mark, totalRows: version.total_rows };
    const outcome = await this.transfer(csv.path, report, keyed);
    return outcome === 'committed' ? report : WHY_ALL_ROWS[outcome];
  }

  private async writeCsv(read: Read): Promise<{ path: string; rows: number }> {
    const { engine, options } = this.tools;
    const path = await options.scratch.newPath();
    return { path, rows: await engine.exportCopy(read, path, options) };
  }

  private successWith(rows: number, refresh: RefreshReport | null): FlowReport {
    return { ...this.plan.queued, state: 'SUCCESS', rows_in: rows, rows_written: rows, refresh };
  }

  /**
   * Writes to the target, commits there, and records the verdict. An attempt that was canceled, timed out or given up on
   * must not commit. The guard's lock keeps it from being ended while the target commits, and the verdict then makes it a
   * success, whatever ends it.
   */
  private transfer(path: string, report: FlowReport, changes?: KeyedChanges): Promise<ExportOutcome> {
    const { context } = this;
    const { exported, link, version } = this.plan;
    const sent = { target: context.pipeline.name, table_name: version.table_name, version: version.version };
    const guard: PostgresExport['guard'] = (commit, seconds, mark) => {
      const work = async (sql: Sql) => {
        await allowIdle(sql, seconds);
        await commit();
        await recordVerdict(sql, context, report);
        if (this.key.length > 0) await saveExportMark(sql, { ...sent, mark });
      };
      return context.guarded(work, { actsOutside: true });
    };
    const typesEver = (column: string) => typesEverOf(this.tools.database, version.table_name, column);
    const rows = {
      typesEver,
      table: exported.to,
      columns: version.columns,
      path,
      changes,
      wantsMark: this.key.length > 0,
      guard,
    };
    return exportToPostgres(link, rows, context.signal);
  }
}

function allRowsOf(data: TableData): Read {
  return queryOver('SELECT * FROM t', { t: asInput(data) });
}

/**
 * Lets the transaction stay idle for this long, in place of the lease. The embedded database has no such limit, and
 * gets none.
 */
async function allowIdle(sql: Sql, seconds: number): Promise<void> {
  await sql.rows("SELECT set_config($1, $2, true) WHERE current_setting($1) <> '0'", [
    'idle_in_transaction_session_timeout',
    `${seconds}s`,
  ]);
}
