import { counted } from '@tidegate/core';
import { QUARANTINE_COLUMNS, replacesRows } from '@tidegate/definitions';
import {
  type DataFile,
  dataOfFiles,
  NOTHING_REVISED,
  type RevisedRows,
  rowsIn,
  type TableVersion,
  withNextColumns,
} from '@tidegate/lake';
import { type Column, findColumn } from '@tidegate/sql';
import { type ChangeTools, haveSameRows } from '../reading/changed.rows.js';
import { namesOf } from '../reading/data.query.js';
import { storeRows } from '../reading/key.set.js';
import { sumOf } from '../verdicts/batch.counts.js';
import { type PickedRows, pickEverywhere, readPicked } from '../writing/row.picker.js';
import { type Removal, removeRows } from '../writing/row.remover.js';
import type { JudgedBatch } from './batch.runner.js';
import type { PlannedBatch } from './planned.batch.js';

/** The single rows that one batch takes out of its table. They go first, so that UNIQUE no longer sees their keys. */
export class BatchRemoval {
  private constructor(
    private readonly tools: ChangeTools,
    private readonly batch: PlannedBatch,
    /** The version that the batch builds on, with the columns that the batch gives it. */
    private readonly base: TableVersion,
    private readonly picks: [kept: PickedRows, quarantined: PickedRows],
    readonly removal: Removal,
  ) {}

  /** Undefined where the batch takes out no single row. */
  static async stage(tools: ChangeTools, batch: PlannedBatch): Promise<BatchRemoval | undefined> {
    const { context, dataset, plan } = batch;
    if (!plan.takesOut || !plan.previous) return undefined;
    const base = withNextColumns(plan.previous, plan);
    const picks = await pickEverywhere(tools, base, plan.takesOut, plan.retracts);
    if (picks.every(({ files }) => files.length === 0)) return undefined;
    const paths = tools.lake.folder.batchPaths(dataset.table, context.attemptId);
    const removal = await removeRows(tools, base, picks, { paths, without: plan.retracts });
    return new BatchRemoval(tools, batch, base, picks, removal);
  }

  /** Whether a batch of REPLACE WHERE has made just the rows that it would take out. Those then stay, with their ids. */
  async isMadeAgain({ data, quarantine }: JudgedBatch): Promise<boolean> {
    const { tools, base } = this;
    const [kept, quarantined] = this.picks;
    if (!replacesRows(this.batch.dataset)) return false;
    if (kept.ids.rows !== rowsIn(data) || quarantined.ids.rows !== rowsIn(quarantine)) return false;
    const isSame = async (picked: PickedRows, columns: Column[], files: DataFile[]) => {
      if (files.length === 0) return true;
      const old = await storeRows(tools, await readPicked(tools, base, picked, namesOf(columns)));
      return haveSameRows(tools, old, dataOfFiles(columns, files));
    };
    const ofQuarantine = base.columns.filter(({ name }) => !findColumn(QUARANTINE_COLUMNS, name));
    return (await isSame(kept, base.columns, data)) && (await isSame(quarantined, ofQuarantine, quarantine));
  }

  /** The counts of the rows that go. As many as the sources have lost to erasures count as erased. */
  counts(): RevisedRows {
    const { rows, quarantined } = this.removal;
    const mostErased = sumOf(this.batch.plan.revisions.map(({ erased }) => erased));
    const erased = Math.min(rows, mostErased);
    const erasedFromQuarantine = Math.min(quarantined, mostErased - erased);
    return {
      ...NOTHING_REVISED,
      taken_out: rows - erased,
      taken_out_of_quarantine: quarantined - erasedFromQuarantine,
      erased,
      erased_from_quarantine: erasedFromQuarantine,
    };
  }

  /** Sentences for the batch's report. */
  notes(): string[] {
    const { dataset } = this.batch;
    const { rows, quarantined } = this.removal;
    if (rows + quarantined === 0) return [];
    const fromQuarantine = quarantined > 0 ? `, and ${quarantined.toLocaleString('en-US')} in quarantine` : '';
    const amount = counted(rows, dataset.cdc ? 'event' : 'row') + fromQuarantine;
    return [
      replacesRows(dataset)
        ? `Replaced ${amount}.`
        : `Rows upstream were changed or removed, so it took out ${amount}.`,
    ];
  }
}
