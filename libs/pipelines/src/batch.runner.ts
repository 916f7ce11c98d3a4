import { mapSome, required } from '@tidegate/core';
import type { Database } from '@tidegate/database';
import type { Flow } from '@tidegate/definitions';
import type { Batch, BatchResult } from '@tidegate/engine';
import { RUN_DATE } from '@tidegate/sql';
import type { BatchPlan } from './batch.planner.js';
import { brokenRules, emptyReport, type FlowReport } from './flow.report.js';
import { rowsTakenIn } from './flow.store.js';
import type { LoadOptions } from './input.loader.js';
import type { Lineage } from './lineage.js';
import { readContents } from './rejections/batch.contents.js';
import { afterFailedDate, arrivalsFor, datesStand, datingOf, type Dating } from './rejections/date.policy.js';
import {
  afterCommit,
  afterFailure,
  divideBatch,
  rowsOf,
  WHOLE_BATCH,
  type Delivery,
  type JudgedDelivery,
} from './rejections/delivery.policy.js';
import { hasBroken, type FileContent, type Judging, type Rejection } from './rejections/rejection.js';
import { familyOf, type RunFamily } from './rejections/rejection.store.js';
import type { UpdateContext } from './update.context.js';
import { judgeBatch, type Verdict } from './verdict.policy.js';
import type { Lake } from './version.builder.js';
import { isOnRun, type WaiverInForce } from './waiver.store.js';
import type { Workbench } from './workbench.js';

/** One planned batch, with all that its verdict depends on. */
export interface PlannedBatch {
  context: UpdateContext;
  flow: Flow;
  plan: BatchPlan;
  lineage: Lineage;
  waivers: readonly WaiverInForce[];
  /** The rejections that stand against the dataset. */
  standing: readonly Rejection[];
  bench: Workbench;
  options: LoadOptions;
}

export interface JudgedBatch extends Pick<BatchResult, 'data' | 'quarantine'> {
  report: FlowReport;
  /** The rejections that stand once this verdict is on record. */
  rejections: Rejection[];
  /** For a batch that broke a rule: the files that it read itself. */
  rejectedFiles?: FileContent[];
}

const NO_ROWS: BatchResult = {
  rowsIn: 0,
  rowsDropped: 0,
  violations: [],
  waived: [],
  deliveries: [],
  offending: { columns: [], rows: [] },
  rescued: { rows: 0, example: null },
  data: [],
  quarantine: [],
};

/**
 * Runs a planned batch to its verdict. A rejection stands until it is answered, so input that has failed before is judged
 * by itself, and for its own date: the batch passes only if that does too.
 */
export class BatchRunner {
  private readonly dating: Dating;
  private readonly runDate: string;
  private family: RunFamily | undefined;

  constructor(
    private readonly database: Database,
    private readonly lake: Lake,
    private readonly batch: PlannedBatch,
  ) {
    this.dating = datingOf(batch.context.revision, batch.flow);
    this.runDate = required(batch.context.parameters[RUN_DATE], 'the date of the run');
  }

  async run(): Promise<JudgedBatch> {
    const { flow, plan } = this.batch;
    const isStream = flow.kind === 'streaming_table';
    if (!isStream && this.dating !== 'none') plan.checkpoint.arrivals = await this.arrivals();

    const standing = this.rejectionsToAnswer();
    const deliveries = isStream && standing.length > 0 ? await this.divide(standing) : [WHOLE_BATCH];
    const own = await this.judge(deliveries, this.runDate);
    if (own.report.state === 'FAILED') {
      const rejections = await (isStream ? this.afterFailedBatch(own, standing) : this.afterFailedView(own, standing));
      return this.failed(own.report, rejections);
    }

    // Of a stream's rejections, those whose rows have all gone are answered, whatever their date.
    const withRows = own.deliveries.flatMap(({ earlier, rowsIn }) => (earlier && rowsIn > 0 ? [earlier] : []));
    const otherDates = (isStream ? withRows : standing).filter((each) => this.isForOtherDate(each));
    const failure = await this.judgeDates(otherDates, own.deliveries);
    if (failure) {
      const open = isStream ? await this.afterFailedBatch(own, standing) : otherDates;
      return this.failed(failure, open);
    }
    const rejections = isStream ? await this.afterPassedBatch(own, standing) : [];
    return { report: own.report, data: own.data, quarantine: own.quarantine, rejections };
  }

  /** The rejections that this batch must answer. */
  rejectionsToAnswer(): Rejection[] {
    const { flow, plan, standing } = this.batch;
    if (flow.kind !== 'streaming_table') return this.dating === 'none' ? [] : [...standing];
    const startsAfresh = plan.kind === 'replace' || !plan.previous;
    return standing.filter(({ state }) => state !== 'waived' || startsAfresh);
  }

  private isForOtherDate({ state, run_date }: Rejection): boolean {
    return this.dating !== 'none' && state === 'rejected' && run_date !== this.runDate;
  }

  /** Judges the batch for each of these rejections' dates, and gives the report of the first that still fails. */
  private async judgeDates(rejections: readonly Rejection[], deliveries: readonly JudgedDelivery[]) {
    const { flow } = this.batch;
    if (rejections.length === 0) return undefined;
    if (this.dating === 'upstream') return { ...emptyReport(flow, 'FAILED'), error: datesStand(flow, rejections) };

    for (const date of new Set(rejections.map(({ run_date }) => run_date))) {
      const { report } = await this.judge(deliveries, date, deliveries);
      if (!report.error) continue;
      const runs = rejections.filter(({ run_date }) => run_date === date).map(({ run_id }) => run_id);
      const message = `${report.error.message} That is its verdict for ${date}, which stands until that date passes or is waived.`;
      return { ...report, error: { ...report.error, message, repair_runs: [...new Set(runs)] } };
    }
    return undefined;
  }

  /**
   * For the run's own date it writes the batch's files. For another, it only judges the deliveries of that date, and
   * `written` has their counts for the run's own.
   */
  private async judge(deliveries: readonly Delivery[], date: string, written?: readonly JudgedDelivery[]) {
    const { context, flow, plan, waivers } = this.batch;
    const isWholeBatch = date === this.runDate || flow.kind !== 'streaming_table';
    const rowWaivers = waivers.filter(({ note }) => !isOnRun(flow, note));
    const runWaivers = waivers.filter(({ note, runId }) => isOnRun(flow, note) && runId === context.runId);
    const result = plan.hasWork ? await this.runEngine(deliveries, date, rowWaivers) : NO_ROWS;
    const counted = deliveries.map((delivery, index) => {
      const { rowsIn, violations, waived } = result.deliveries[index] ?? (index === 0 ? result : NO_ROWS);
      // A row goes to quarantine only if it breaks the rule on the date for which it is written.
      const isWritten = (count: number, position: number) =>
        isWholeBatch ||
        rowWaivers[position]?.note.rows === 'accept' ||
        count <= (written?.[index]?.waived[position] ?? 0);
      const effective = waived.map((count, position) => (isWritten(count, position) ? count : 0));
      return { ...delivery, rowsIn, violations, waived: effective };
    });
    const verdict = judgeBatch(flow, {
      ...result,
      deliveries: isWholeBatch ? counted : counted.filter(({ earlier }) => earlier?.run_date === date),
      rowsOfRun: await this.rowsOfRun(result.rowsIn),
      waivers: rowWaivers,
      runWaivers: runWaivers.map(({ note }) => note),
    });
    return { ...verdict, data: result.data, quarantine: result.quarantine };
  }

  private async runEngine(deliveries: readonly Delivery[], date: string, waivers: readonly WaiverInForce[]) {
    const { context, flow, plan, bench, options } = this.batch;
    const { folder, tables } = this.lake;
    await folder.prepare(flow.table);
    const paths = folder.batchPaths(flow.table, context.attemptId);
    const output: Batch['output'] = { fingerprints: paths.fingerprints };
    if (date === this.runDate) {
      output.data = flow.cdc ? paths.changes : paths.data;
      output.quarantine = flow.keepsRejected ? paths.quarantine : undefined;
    } else await folder.discard([paths.fingerprints]);

    const base = plan.kind === 'append' ? plan.previous : undefined;
    const needsKeys = base && flow.expectations.some(({ test }) => test.kind === 'unique');
    const without = plan.retracts.map(({ origin }) => origin);
    const brokenBefore = ({ earlier }: Delivery) =>
      flow.expectations.filter((rule) => hasBroken(earlier, rule)).map(({ name }) => name);
    return bench.engine.runBatch(
      {
        query: plan.query,
        inputs: plan.inputs,
        parameters: { ...context.parameters, [RUN_DATE]: date },
        expectations: flow.expectations,
        columns: plan.change_columns ?? plan.columns,
        existing: needsKeys ? { ...(await tables.data(this.database, base)), without } : undefined,
        output,
        streaming: flow.kind === 'streaming_table',
        waivers: waivers.map(({ note, attemptId }) => ({
          ...note,
          fingerprintsPath: folder.batchPaths(flow.table, attemptId).fingerprints,
        })),
        deliveries: deliveries.map((delivery) => rowsOf(delivery, brokenBefore(delivery))),
        runId: context.runId,
      },
      options,
    );
  }

  /** The rows that AT LEAST goes by. Undefined where it is not judged. */
  private async rowsOfRun(rowsIn: number): Promise<number | undefined> {
    const { context, flow, plan } = this.batch;
    // A continuous update starts for the input of any flow, so the others having none says nothing.
    if (context.isContinuous && !plan.hasWork) return undefined;
    const isCounted = plan.kind === 'append' && flow.expectations.some(({ test }) => test.kind === 'at_least');
    return rowsIn + (isCounted ? await rowsTakenIn(this.database, flow.table, context.runId) : 0);
  }

  private async divide(standing: readonly Rejection[]): Promise<Delivery[]> {
    const { context, flow, plan, bench, waivers, options } = this.batch;
    const family = await this.runFamily();
    const subject = { flow, plan, definitions: context.revision, family };
    const contents = await readContents(this.database, bench, subject, options);
    // What a waiver covers must not thin out the bad rows that come after it.
    return divideBatch(standing, contents, family.outermost, waivers.length === 0);
  }

  /** A batch that met no rejection was judged whole. Its files are looked up only now that they are to go on record. */
  private async withFiles({ deliveries }: Verdict, standing: readonly Rejection[]): Promise<JudgedDelivery[]> {
    if (standing.length > 0) return deliveries;
    const [whole] = await this.divide([]);
    return deliveries.map((delivery) => ({ ...delivery, ...whole }));
  }

  private async afterFailedBatch(verdict: Verdict, standing: readonly Rejection[]): Promise<Rejection[]> {
    const deliveries = await this.withFiles(verdict, standing);
    return afterFailure(this.batch.standing, deliveries, await this.judging(), (each) => this.isForOtherDate(each));
  }

  private async afterPassedBatch(verdict: Verdict, standing: readonly Rejection[]): Promise<Rejection[]> {
    const hasQuarantined = verdict.deliveries.some(({ quarantinedFor }) => quarantinedFor.length > 0);
    if (!hasQuarantined && this.batch.standing.length === 0) return [];
    const deliveries = hasQuarantined ? await this.withFiles(verdict, standing) : verdict.deliveries;
    return afterCommit(this.batch.standing, deliveries, await this.judging());
  }

  private async afterFailedView({ report }: Verdict, standing: readonly Rejection[]): Promise<Rejection[]> {
    if (this.dating === 'none') return [];
    const { last, checkpoint } = this.batch.plan;
    const failed: Rejection = {
      ...(await this.judging()),
      state: 'rejected',
      rules: brokenRules(report).map(({ name, condition }) => ({ name, condition })),
      files: null,
      rows: report.rows_in,
      rows_seen: report.rows_in,
      arrivals: checkpoint.arrivals ?? [],
    };
    return afterFailedDate(standing, failed, last?.arrivals ?? []);
  }

  private async failed(report: FlowReport, rejections: Rejection[]): Promise<JudgedBatch> {
    const { plan, bench } = this.batch;
    const failed = { report, rejections, data: [], quarantine: [] };
    if (brokenRules(report).length === 0) return failed;
    const sealed = await mapSome(plan.files, (file) => bench.loader.sources.ledger.seal(file));
    return { ...failed, rejectedFiles: sealed.map(({ path, sha256 }) => ({ path, sha256 })) };
  }

  private async arrivals(): Promise<string[]> {
    const { context, flow, plan, lineage } = this.batch;
    const read = { lineage: await lineage.followedBy(plan.checkpoint.reads), files: plan.files, runId: context.runId };
    return arrivalsFor(context.revision, flow, read);
  }

  private async judging(): Promise<Judging> {
    return { run_id: (await this.runFamily()).outermost, run_date: this.runDate };
  }

  private async runFamily(): Promise<RunFamily> {
    this.family ??= await familyOf(this.database, this.batch.context.runId);
    return this.family;
  }
}
