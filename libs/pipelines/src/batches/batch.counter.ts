import { required } from '@tidegate/core';
import type { Database } from '@tidegate/database';
import { type Dataset, takesDeliveries, takesSnapshots } from '@tidegate/definitions';
import type { Batch, BatchResult } from '@tidegate/engine';
import { type Lake, withNextColumns } from '@tidegate/lake';
import type { Rule } from '@tidegate/rules';
import { RUN_DATE } from '@tidegate/sql';
import { locate } from '@tidegate/storage';
import { hasReplacements } from '../planning/batch.plan.js';
import type { KeptRows } from '../refresh/refresh.rows.js';
import { type Delivery, readsBatch, rowsOf } from '../rejections/delivery.policy.js';
import { hasBroken } from '../rejections/rejection.js';
import { rowsTakenIn } from '../stores/flow.store.js';
import type { CountedDelivery } from '../verdicts/batch.counts.js';
import type { DeliverySummary } from '../verdicts/flow.report.js';
import { isRunWaiver, type WaiverInForce } from '../verdicts/waiver.js';
import { judgedPartOf } from '../writing/row.picker.js';
import { rowsLeft } from '../writing/row.remover.js';
import { inputsOfPieces } from './piece.policy.js';
import type { PlannedBatch } from './planned.batch.js';

/** What the engine made of a batch, with the counts of each delivery. */
export type CountedBatch = Omit<BatchResult, 'deliveries'> & { deliveries: CountedDelivery[] };

const NO_ROWS: BatchResult = {
  rowsIn: 0,
  rowsDropped: 0,
  rowsErased: 0,
  violations: [],
  waived: [],
  deliveries: [],
  offending: { columns: [], rows: [] },
  rescued: { rows: 0, example: null },
  data: [],
  quarantine: [],
};

/** Has the engine run a batch's query and rules, and counts the rows that break them. It gives no verdict. */
export class BatchCounter {
  readonly runDate: string;
  /** The waivers that cover rows, which are all but those of AT LEAST. Each count of waived rows follows their order. */
  readonly rowWaivers: WaiverInForce[];

  constructor(
    private readonly database: Database,
    private readonly lake: Lake,
    private readonly batch: PlannedBatch,
  ) {
    this.rowWaivers = batch.waivers.filter(({ note }) => !isRunWaiver(batch.dataset, note));
    this.runDate = required(batch.context.parameters[RUN_DATE], 'the date of the run');
  }

  /** Runs the query and the rules for a date. The batch's rows are written only where that is the run's own date. */
  async count(deliveries: readonly Delivery[], date: string): Promise<CountedBatch> {
    const written = this.batch.plan.hasWork ? await this.runEngine(deliveries, date) : NO_ROWS;
    const kept = this.batch.rows?.kept;
    const result = kept ? withKeptRows(written, kept) : written;
    return { ...result, deliveries: countsOfDeliveries(deliveries, result) };
  }

  /** The number of rows that AT LEAST goes by, or undefined where AT LEAST is not to be judged. */
  async rowsOfRun(rowsIn: number): Promise<number | undefined> {
    const { context, dataset, plan } = this.batch;
    // A continuous update starts when any dataset has input, and a run of a past date expects none to arrive.
    if (context.isContinuous && !plan.hasWork) return undefined;
    if (context.isOfPastDate && takesDeliveries(dataset) && rowsIn === 0) return undefined;
    const hasAtLeast = dataset.expectations.some(({ test }) => test.kind === 'at_least');
    if (plan.kind !== 'append' || !hasAtLeast || !takesDeliveries(dataset)) return rowsIn;
    const runIds = [context.runId, ...(await context.runsOfPastDates(this.database))];
    return rowsIn + (await rowsTakenIn(this.database, dataset.table, runIds));
  }

  private async runEngine(deliveries: readonly Delivery[], date: string): Promise<BatchResult> {
    const { context, dataset, plan, rows, runtime, options } = this.batch;
    const { query, inputs } = rows?.read ?? plan;
    const [output, existing] = await Promise.all([this.prepareOutput(date), this.existingRows()]);
    const engineBatch: Batch = {
      query,
      inputs,
      parameters: { ...context.parameters, [RUN_DATE]: date },
      expectations: dataset.expectations,
      columns: plan.change_columns ?? plan.columns,
      existing,
      keyIndexes: this.batch.keyIndexes,
      output,
      streaming: takesDeliveries(dataset),
      isErased: this.batch.isErased,
      waivers: this.rowWaivers.map((waiver) => ({
        ...waiver.note,
        deliveries: waiver.deliveries && indexesOfWaived(deliveries, waiver.deliveries),
        fingerprintsPath: this.lake.folder.batchPaths(dataset.table, waiver.attemptId).fingerprints,
      })),
      deliveries: deliveries.map((delivery) => rowsOf(delivery, rulesBrokenBefore(dataset, delivery))),
      runId: context.runId,
    };
    return (await this.runInPieces(engineBatch)) ?? runtime.engine.runBatch(engineBatch, options);
  }

  /** Undefined, with nothing left written, where the batch must be run whole. */
  private async runInPieces(batch: Batch): Promise<BatchResult | undefined> {
    const { runtime, options } = this.batch;
    const { folder } = this.lake;
    const inputs = runtime.engine.runPieces && inputsOfPieces(batch);
    if (!inputs) return undefined;

    const { data, quarantine } = batch.output;
    const folders = [data, quarantine].filter((path) => path !== undefined);
    for (const path of folders) await folder.store.prepare(path);
    const pieces = inputs.map((each, index) => {
      const fileIn = (path: string | undefined) => path && locate(path, `${index}.parquet`);
      return { inputs: each, output: { data: fileIn(data), quarantine: fileIn(quarantine) } };
    });
    const result = await runtime.engine.runPieces?.(batch, pieces, options);
    if (!result) await folder.discard(folders);
    else if (quarantine && result.quarantine.length === 0) await folder.discard([quarantine]);
    return result;
  }

  /** Makes the table's folder ready, and gives the paths that the engine is to write for this date. */
  private async prepareOutput(date: string): Promise<Batch['output']> {
    const { context, dataset } = this.batch;
    const { folder } = this.lake;
    await folder.prepare(dataset.table);
    const paths = folder.batchPaths(dataset.table, context.attemptId);
    if (date !== this.runDate) {
      await folder.discard([paths.fingerprints]);
      return { fingerprints: paths.fingerprints };
    }
    // The keys of a snapshot's dropped rows are needed even where no quarantine is kept.
    if (takesSnapshots(dataset))
      return { fingerprints: paths.fingerprints, data: paths.snapshot, quarantine: paths.quarantine };
    return {
      fingerprints: paths.fingerprints,
      data: dataset.cdc ? paths.changes : paths.data,
      quarantine: dataset.keepsRejected ? paths.quarantine : undefined,
    };
  }

  /** The rows that stay in the table, where a rule must compare the new rows with them. */
  private async existingRows(): Promise<Batch['existing']> {
    const { dataset, plan, rows, removal } = this.batch;
    const compares = (rule: Rule) => rule.test.kind === 'unique' || (readsBatch(rule) && hasReplacements(plan));
    if (!dataset.expectations.some(compares) || takesSnapshots(dataset)) return undefined;
    if (plan.kind !== 'append' || !plan.previous) return rows?.kept?.data;
    const base = withNextColumns(plan.previous, plan);
    const data = await rowsLeft({ database: this.database, lake: this.lake }, base, judgedPartOf(base), removal);
    return { ...data, without: [...data.without, ...plan.retracts.map(({ origin }) => origin)] };
  }
}

/** Gives each delivery its counts. A batch without rules has only its totals, which go to the last delivery. */
export function countsOfDeliveries(deliveries: readonly Delivery[], result: BatchResult): CountedDelivery[] {
  return deliveries.map((delivery, index) => {
    const fallback = index === deliveries.length - 1 ? result : NO_ROWS;
    const { rowsIn, violations, waived } = result.deliveries[index] ?? fallback;
    return { ...delivery, rowsIn, violations, waived };
  });
}

/** Adds the counts of the rows that a view keeps to those of its batch. A view's batch is one delivery, with the totals. */
function withKeptRows(result: BatchResult, { data, violations }: KeptRows): BatchResult {
  return {
    ...result,
    rowsIn: result.rowsIn + data.rows,
    violations: violations.map((kept, index) => kept + (result.violations[index] ?? 0)),
    deliveries: [],
  };
}

export function rulesBrokenBefore({ expectations }: Dataset, { earlier }: Delivery): string[] {
  return expectations.filter((rule) => hasBroken(earlier, rule)).map(({ name }) => name);
}

/** The places in a batch of the deliveries that a waiver was given for, and of the replacements, which no run brought. */
function indexesOfWaived(deliveries: readonly Delivery[], waived: readonly DeliverySummary[]): number[] {
  const covered = waived.flatMap(({ run_id, rows }) => {
    // A run's repairs can bring further deliveries. Their sizes tell them apart, unless files have left them since.
    const ofRun = deliveries.filter(({ earlier }) => earlier?.run_id === run_id);
    const ofSize = ofRun.filter(({ earlier }) => earlier?.rows_seen === rows);
    return ofSize.length > 0 ? ofSize : ofRun;
  });
  return deliveries.flatMap((delivery, index) => {
    return delivery.replacesAmong !== undefined || covered.includes(delivery) ? [index] : [];
  });
}
