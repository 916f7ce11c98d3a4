import { Inject, Injectable } from '@nestjs/common';
import { type BackfillAdvice, backfillCommand, type Clock, shortName } from '@tidegate/core';
import { Database, type Sql } from '@tidegate/database';
import { type Dataset, replacesRows } from '@tidegate/definitions';
import { arrivalsOf, type BatchVersion, lastBatchVersions } from '@tidegate/lake';
import { backfillFor, readCheckpoints } from '@tidegate/pipelines';
import { DefinitionStore } from '@tidegate/revisions';
import { CLOCK } from '@tidegate/runtime';
import { type Arrival, WEEKS_REMEMBERED } from './arrival.js';
import { type Health, judgeDays, judgeHealth } from './health.policy.js';

/** A row of `system.table_health`. A field is null while the table has too little history for it. */
export interface TableHealth {
  pipeline: string;
  dataset: string;
  table_name: string;
  status: Health['status'];
  is_late: boolean;
  is_incomplete: boolean;
  updated_at: string | null;
  next_update_at: string | null;
  late_after: string | null;
  /** The start of the 24 hours that `row_count` and its expected range are for. */
  day_start: string | null;
  row_count: number | null;
  expected_rows: number | null;
  expected_min: number | null;
  expected_max: number | null;
  next_rows: number | null;
  /** Whether the table has rows that REPLACE WHERE made from input which has since been changed or taken out. */
  is_stale: boolean;
  /** The command that makes those rows again. */
  backfill_command: string | null;
}

/** How many days of a table's history `days` gives. */
const DAYS_SHOWN = 35;

const iso = (time: number | undefined) => (time === undefined ? null : new Date(time).toISOString());

/** Judges tables by their own history. Nothing is trained or stored: the table versions are the history. */
@Injectable()
export class HealthReader {
  /** Each table's updates, by the table's name. `key` identifies the last version that they include. */
  private readonly cache = new Map<string, { key: string; arrivals: Arrival[] }>();

  constructor(
    private readonly database: Database,
    private readonly definitions: DefinitionStore,
    @Inject(CLOCK) private readonly clock: Clock,
  ) {}

  async list(pipelines?: readonly string[]): Promise<TableHealth[]> {
    const { datasets } = await this.definitions.current();
    const chosen = [...datasets.values()].filter(({ pipeline }) => pipelines?.includes(pipeline) ?? true);
    const tables = chosen.map(({ table }) => table);
    const arrivals = await this.arrivals(this.database, tables);
    const backfills = await this.backfillsFor(this.database, chosen);
    return chosen.map((dataset) => this.judge(dataset, backfills.get(dataset.table), arrivals.get(dataset.table)));
  }

  async of(dataset: Dataset, sql: Sql = this.database): Promise<TableHealth> {
    const arrivals = await this.arrivals(sql, [dataset.table]);
    const backfills = await this.backfillsFor(sql, [dataset]);
    return this.judge(dataset, backfills.get(dataset.table), arrivals.get(dataset.table));
  }

  /** By table, the backfill that mends it, for those of these datasets that have stale rows. */
  private async backfillsFor(sql: Sql, datasets: readonly Dataset[]): Promise<Map<string, BackfillAdvice | undefined>> {
    const replacing = datasets.filter(replacesRows);
    if (replacing.length === 0) return new Map();
    const definitions = await this.definitions.current(sql);
    const checkpoints = await readCheckpoints(
      sql,
      replacing.map(({ table }) => table),
    );
    const slicesOf = ({ table }: Dataset) => checkpoints.get(table)?.slices ?? [];
    return new Map(replacing.map((dataset) => [dataset.table, backfillFor(definitions, dataset, slicesOf(dataset))]));
  }

  private judge(
    { table, pipeline, kind }: Dataset,
    backfill: BackfillAdvice | undefined,
    arrivals: Arrival[] = [],
  ): TableHealth {
    const { status, freshness, volume } = judgeHealth(
      arrivals,
      kind === 'materialized_view',
      this.clock.now().getTime(),
    );
    return {
      pipeline,
      dataset: table,
      table_name: shortName(table),
      status: backfill ? 'stale' : status,
      is_late: freshness?.isLate ?? false,
      is_incomplete: volume?.isIncomplete ?? false,
      updated_at: iso(arrivals.at(-1)?.at),
      next_update_at: iso(freshness?.next),
      late_after: iso(freshness?.lateAfter),
      day_start: iso(volume?.dayStart),
      row_count: volume?.rows ?? null,
      expected_rows: volume?.expected ?? null,
      expected_min: volume?.min ?? null,
      expected_max: volume?.max ?? null,
      next_rows: volume?.next ?? null,
      is_stale: backfill !== undefined,
      backfill_command: backfill ? backfillCommand(backfill) : null,
    };
  }

  /** The last days on which a table was updated, each with how it was judged. */
  async days({ table, kind }: Dataset) {
    const arrivals = await this.arrivals(this.database, [table]);
    const days = judgeDays(
      arrivals.get(table) ?? [],
      kind === 'materialized_view',
      this.clock.now().getTime(),
      DAYS_SHOWN,
    );
    return days.map((day) => ({ ...day, at: new Date(day.at) }));
  }

  /** The updates of each of these tables that a batch has written, by the table's name. */
  private async arrivals(sql: Sql, tables: readonly string[]): Promise<Map<string, Arrival[]>> {
    const arrivals = new Map<string, Arrival[]>();
    for (const [table, last] of await lastBatchVersions(sql, tables))
      arrivals.set(table, await this.arrivalsUpTo(sql, last));
    return arrivals;
  }

  /**
   * A table's updates in the weeks before its last one. They are not counted back from today, so a table that has
   * stopped stays late.
   */
  private async arrivalsUpTo(sql: Sql, last: BatchVersion): Promise<Arrival[]> {
    const table = last.table_name;
    const key = JSON.stringify(last);
    const cached = this.cache.get(table);
    if (cached?.key === key) return cached.arrivals;

    const rows = await arrivalsOf(sql, table, last.committed_at, WEEKS_REMEMBERED * 7 + 3);
    const arrivals = rows.map((row) => ({ ...row, at: row.at.getTime() }));
    this.cache.set(table, { key, arrivals });
    return arrivals;
  }
}
