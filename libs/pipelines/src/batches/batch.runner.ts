import { FILES_AT_ONCE } from '@tidegate/core';
import type { Database } from '@tidegate/database';
import { takesDeliveries } from '@tidegate/definitions';
import type { BatchResult } from '@tidegate/engine';
import type { Lake } from '@tidegate/lake';
import pMap from 'p-map';
import { hasReplacements } from '../planning/batch.plan.js';
import { mayHavePaths, readContents } from '../rejections/batch.contents.js';
import {
  afterFailedDate,
  arrivalsFor,
  type DateDependence,
  dateDependenceOf,
  failureOfOtherDates,
} from '../rejections/date.policy.js';
import {
  afterCommit,
  afterFailure,
  broughtBy,
  type Delivery,
  divideBatch,
  type JudgedDelivery,
  replacementsAmong,
  WHOLE_BATCH,
  withdrawnFiles,
} from '../rejections/delivery.policy.js';
import type { FileContent, JudgedRun, Rejection } from '../rejections/rejection.js';
import type { RunFamily } from '../updates/update.context.js';
import { type CountedDelivery, replacingRowsIn } from '../verdicts/batch.counts.js';
import { brokenRules, emptyReport, type FlowReport } from '../verdicts/flow.report.js';
import { judgeBatch, type Verdict } from '../verdicts/verdict.policy.js';
import { isRunWaiver, type WaiverInForce } from '../verdicts/waiver.js';
import { BatchCounter, type CountedBatch } from './batch.counter.js';
import type { PlannedBatch } from './planned.batch.js';

/** A batch's verdict, with the files that it wrote. A batch that failed lists no files. */
export interface JudgedBatch extends Pick<BatchResult, 'data' | 'quarantine'> {
  report: FlowReport;
  /** The rejections that stand once this verdict is on record. */
  rejections: Rejection[];
  /** For a batch that broke a rule: the source files that it read itself. */
  rejectedFiles?: FileContent[];
}

/**
 * Runs a planned batch to its verdict. A rejection stands until it is answered, so input that has failed before is judged
 * by itself, and for its own date: the batch passes only if that input does too.
 */
export class BatchRunner {
  private readonly dateDependence: DateDependence;
  private readonly counter: BatchCounter;
  private family: RunFamily | undefined;

  constructor(
    private readonly database: Database,
    lake: Lake,
    private readonly batch: PlannedBatch,
  ) {
    this.dateDependence = dateDependenceOf(batch.context.revision, batch.dataset);
    this.counter = new BatchCounter(database, lake, batch);
  }

  run(): Promise<JudgedBatch> {
    return takesDeliveries(this.batch.dataset) ? this.runStreamingTable() : this.runView();
  }

  /** The rejections on record that this batch must answer. */
  async rejectionsToAnswer(): Promise<Rejection[]> {
    const { context, dataset, plan, onRecord } = this.batch;
    if (!takesDeliveries(dataset)) return this.dateDependence === 'none' ? [] : [...onRecord];

    const withdrawnPaths = onRecord
      .filter(({ state }) => state === 'withdrawn')
      .flatMap(({ files }) => files ?? [])
      .map(({ path }) => path);
    const subject = { dataset, plan, definitions: context.revision };
    const mayBeBack = await mayHavePaths(this.database, subject, withdrawnPaths);
    const readsAgain = plan.kind === 'replace' || !plan.previous || plan.last?.is_rewound === true;
    return onRecord.filter(({ state }) => {
      if (state === 'waived') return readsAgain;
      if (state === 'withdrawn') return mayBeBack;
      return true;
    });
  }

  private async runStreamingTable(): Promise<JudgedBatch> {
    const due = await this.rejectionsToAnswer();
    const deliveries = due.length > 0 ? await this.divide(due) : [WHOLE_BATCH];
    const { plan } = this.batch;
    if (hasReplacements(plan)) deliveries.unshift(replacementsAmong(plan.previous?.total_rows ?? 0));
    const own = await this.counter.count(deliveries, this.counter.runDate);
    const verdict = await this.judge(own);
    if (verdict.report.state === 'FAILED')
      return this.failed(verdict.report, await this.afterFailedBatch(verdict, due));

    // A rejection whose files have all gone has no delivery in the batch. It is answered, whatever its date.
    const present = deliveries.flatMap(({ earlier }) => earlier ?? []);
    const otherDates = present.filter((each) => this.isForOtherDate(each));
    const failure = await this.judgeDates(otherDates, own);
    if (failure) return this.failed(failure, await this.afterFailedBatch(verdict, due));

    const rejections = await this.afterPassedBatch(verdict, due);
    return { report: verdict.report, data: own.data, quarantine: own.quarantine, rejections };
  }

  private async runView(): Promise<JudgedBatch> {
    if (this.dateDependence !== 'none') this.batch.plan.checkpoint.arrivals = await this.arrivals();
    const due = await this.rejectionsToAnswer();
    const own = await this.counter.count([WHOLE_BATCH], this.counter.runDate);
    const verdict = await this.judge(own);
    if (verdict.report.state === 'FAILED') return this.failed(verdict.report, await this.afterFailedView(verdict, due));

    const otherDates = due.filter((each) => this.isForOtherDate(each));
    const failure = await this.judgeDates(otherDates, own);
    if (failure) return this.failed(failure, otherDates);
    return { report: verdict.report, data: own.data, quarantine: own.quarantine, rejections: [] };
  }

  private isForOtherDate({ state, run_date }: Rejection): boolean {
    return this.dateDependence !== 'none' && state === 'rejected' && run_date !== this.counter.runDate;
  }

  /** Judges the batch for each of these rejections' dates, and gives the report of the first that still fails. */
  private async judgeDates(rejections: readonly Rejection[], own: CountedBatch): Promise<FlowReport | undefined> {
    const { dataset } = this.batch;
    if (rejections.length === 0) return undefined;
    if (this.dateDependence === 'upstream') {
      return { ...emptyReport(dataset, 'FAILED'), error: failureOfOtherDates(dataset, rejections) };
    }

    const dates = new Set(rejections.map(({ run_date }) => run_date));
    for (const date of dates) {
      const counted = await this.counter.count(own.deliveries, date);
      const deliveries = takesDeliveries(dataset)
        ? deliveriesOfDate(date, counted, own, this.counter.rowWaivers)
        : counted.deliveries;
      const { report } = await this.judge({ ...counted, deliveries });
      if (!report.error) continue;
      const runs = rejections.filter(({ run_date }) => run_date === date).map(({ run_id }) => run_id);
      const message = `${report.error.message} That is its verdict for ${date}, which stands until that date passes or is waived.`;
      return { ...report, error: { ...report.error, message, repair_runs: [...new Set(runs)] } };
    }
    return undefined;
  }

  private async judge(counted: CountedBatch): Promise<Verdict> {
    const { context, dataset, waivers } = this.batch;
    const runWaivers = waivers.filter(({ note, runId }) => isRunWaiver(dataset, note) && runId === context.runId);
    const verdict = judgeBatch(dataset, {
      ...counted,
      rowsOfRun: await this.counter.rowsOfRun(counted.rowsIn - replacingRowsIn(counted.deliveries)),
      waivers: this.counter.rowWaivers,
      runWaivers: runWaivers.map(({ note }) => note),
    });
    const withRows = verdict.deliveries.filter(({ rowsIn }) => rowsIn > 0);
    if (verdict.report.state === 'FAILED' && withRows.some(({ earlier }) => earlier)) {
      const run = await this.judgedRun();
      verdict.report.deliveries = withRows.map((delivery) => ({
        run_id: broughtBy(delivery, run).run_id,
        rows: delivery.rowsIn,
        broken: delivery.broken.map(({ name }) => name),
      }));
    }
    return verdict;
  }

  private async divide(due: readonly Rejection[]): Promise<Delivery[]> {
    const { context, dataset, plan, runtime, waivers, options } = this.batch;
    const family = await this.runFamily();
    const subject = { dataset, plan, definitions: context.revision, family };
    const contents = await readContents(this.database, runtime, subject, options);
    // The rows that a waiver covers must not dilute the bad rows of files that come after it.
    const takesLateFiles = waivers.length === 0;
    return divideBatch(due, contents, family.outermost, takesLateFiles);
  }

  /** A batch that met no rejection was judged whole. Its files are looked up only now that they are to go on record. */
  private async withFiles({ deliveries }: Verdict, due: readonly Rejection[]): Promise<JudgedDelivery[]> {
    if (due.length > 0) return deliveries;
    const [whole] = await this.divide([]);
    return deliveries.map((delivery) => (delivery.replacesAmong === undefined ? { ...delivery, ...whole } : delivery));
  }

  private async afterFailedBatch(verdict: Verdict, due: readonly Rejection[]): Promise<Rejection[]> {
    const deliveries = await this.withFiles(verdict, due);
    const keepsVerdict = (rejection: Rejection) => this.isForOtherDate(rejection);
    const open = afterFailure(this.batch.onRecord, deliveries, await this.judgedRun(), keepsVerdict);
    return [...withdrawnFiles(this.batch.onRecord, deliveries), ...open];
  }

  private async afterPassedBatch(verdict: Verdict, due: readonly Rejection[]): Promise<Rejection[]> {
    if (verdict.report.waivers.length === 0 && due.length === 0) return [...this.batch.onRecord];
    const deliveries = await this.withFiles(verdict, due);
    return [
      ...withdrawnFiles(this.batch.onRecord, deliveries),
      ...afterCommit(this.batch.onRecord, deliveries, await this.judgedRun()),
    ];
  }

  private async afterFailedView({ report }: Verdict, due: readonly Rejection[]): Promise<Rejection[]> {
    if (this.dateDependence === 'none') return [];
    const { last, checkpoint } = this.batch.plan;
    const failed: Rejection = {
      ...(await this.judgedRun()),
      state: 'rejected',
      rules: brokenRules(report).map(({ name, condition }) => ({ name, condition })),
      files: null,
      rows: report.rows_in,
      rows_seen: report.rows_in,
      arrivals: checkpoint.arrivals ?? [],
    };
    return afterFailedDate(due, failed, last?.arrivals ?? []);
  }

  private async failed(report: FlowReport, rejections: Rejection[]): Promise<JudgedBatch> {
    const { plan, runtime } = this.batch;
    const failed = { report, rejections, data: [], quarantine: [] };
    if (brokenRules(report).length === 0) return failed;
    const sealed = await pMap(plan.files, (file) => runtime.loader.sources.ledger.seal(file), {
      concurrency: FILES_AT_ONCE,
    });
    return { ...failed, rejectedFiles: sealed.map(({ path, sha256 }) => ({ path, sha256 })) };
  }

  private async arrivals(): Promise<string[]> {
    const { context, dataset, plan, lineage } = this.batch;
    const read = { lineage: await lineage.followedBy(plan.checkpoint.reads), files: plan.files, runId: context.runId };
    return arrivalsFor(context.revision, dataset, read);
  }

  private async judgedRun(): Promise<JudgedRun> {
    const family = await this.runFamily();
    return { run_id: family.outermost, run_date: this.counter.runDate };
  }

  private async runFamily(): Promise<RunFamily> {
    this.family ??= await this.batch.context.runFamily(this.database);
    return this.family;
  }
}

/**
 * A stream's deliveries of another date, as counted for that date. A row goes to quarantine only if it breaks the rule on
 * the run's own date, for which it is written. So a waiver to quarantine counts only where it covers as many rows there.
 */
function deliveriesOfDate(
  date: string,
  counted: CountedBatch,
  own: CountedBatch,
  waivers: readonly WaiverInForce[],
): CountedDelivery[] {
  const deliveries: CountedDelivery[] = [];
  for (const [index, delivery] of counted.deliveries.entries()) {
    if (delivery.earlier?.run_date !== date) continue;
    const waived = delivery.waived.map((rows, position) => {
      if (waivers[position]?.note.rows === 'accept') return rows;
      const waivedOnOwnDate = own.deliveries[index]?.waived[position] ?? 0;
      return rows <= waivedOnOwnDate ? rows : 0;
    });
    deliveries.push({ ...delivery, waived });
  }
  return deliveries;
}
