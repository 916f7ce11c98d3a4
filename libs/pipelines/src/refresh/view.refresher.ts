import { DatabaseLost, required, toFailure } from '@tidegate/core';
import type { Database } from '@tidegate/database';
import { analyzeView } from '@tidegate/definitions';
import { dataOf, shapeOf } from '@tidegate/engine';
import type { Lake } from '@tidegate/lake';
import { BatchRunner, type JudgedBatch } from '../batches/batch.runner.js';
import type { PlannedBatch } from '../batches/planned.batch.js';
import { FullRefreshNeeded, needsFullRefresh } from '../planning/checkpoint.policy.js';
import type { RefreshReport } from '../verdicts/flow.report.js';
import { offerAppend } from './append.technique.js';
import { dependsOnRowOrder, EarlierRows, REPEATED_KEYS } from './earlier.rows.js';
import { findChanges } from './input.change.js';
import { buildWithStates, offerMerge } from './merge.technique.js';
import { CHEAP_SHARE, costOfFull, type RefreshOffer, type RefreshTools, rowsOfInputs } from './refresh.offer.js';
import type { RefreshRows } from './refresh.rows.js';
import { offerSlice } from './slice.technique.js';
import { basisOf, type ViewBasis, whyNewBasis } from './view.basis.js';

/** A refresh that has been judged. */
export interface Refreshed {
  judged: JudgedBatch;
  report: RefreshReport;
  /** What the view's next version has besides the files that the batch wrote. */
  rows?: RefreshRows;
}

/**
 * Refreshes a materialized view by the cheapest technique that is certain to give the rows and the verdict of its query.
 * Whatever goes wrong with a shortcut, the query itself has the last word.
 */
export class ViewRefresher {
  constructor(
    private readonly database: Database,
    private readonly lake: Lake,
    private readonly batch: PlannedBatch,
  ) {}

  async refresh(): Promise<Refreshed> {
    const { dataset, plan, runtime, options } = this.batch;
    const basis = basisOf(dataset, plan.inputs, options.parameters);
    plan.checkpoint.basis = basis;
    // Partial results are worked out before the erased rows are left out, and so would have them.
    if (this.batch.isErased) return this.runQuery('Rows were erased from it, so it takes no shortcuts.');
    const analysis = analyzeView(dataset, (input) => shapeOf(dataOf(plan.inputs, input)));
    if (typeof analysis === 'string') return this.runQuery(analysis);

    const tools = {
      database: this.database,
      lake: this.lake,
      batch: this.batch,
      engine: runtime.engine,
      options,
      analysis,
    };
    const outcome = this.whyStartAfresh(basis) ?? (await this.tryShortcut(tools));
    const refreshed = typeof outcome === 'string' ? await this.refreshInFull(tools, outcome) : outcome;
    basis.states = refreshed.rows?.states?.paths ?? [];
    return refreshed;
  }

  /** Why there is nothing to build on. Even `INCREMENTAL STRICT` then allows a full refresh. */
  private whyStartAfresh(basis: ViewBasis): string | undefined {
    const { plan, onRecord } = this.batch;
    if (!plan.previous) return 'This is its first refresh.';
    if (plan.isFullRefresh) return 'A full refresh was asked for.';
    if (plan.last?.is_rewound) return 'It was rewound.';
    if (plan.checkpoint.signature === undefined) return 'A parameter stands for the time of the run.';
    if (onRecord.length > 0) return 'It is judged again for another date too.';
    return whyNewBasis(plan.last?.basis, basis);
  }

  /** Gives a sentence where no shortcut could be taken. */
  private async tryShortcut(tools: RefreshTools): Promise<Refreshed | string> {
    const { dataset } = this.batch;
    let refreshed: Refreshed;
    try {
      const offer = await this.chooseOffer(tools);
      if (typeof offer === 'string') return this.unlessStrict(offer);
      const { technique, reason, rows_read } = offer;
      refreshed = await this.judge({ technique, reason, rows_read }, await offer.prepare());
    } catch (error) {
      // INCREMENTAL STRICT allows this too. It rules out changes that have no shortcut, and this one had one.
      return `The shortcut met an error (${await this.giveUpOn(error)}).`;
    }

    // A failure's sample and its waivers need all the offending rows, and those in kept files weren't read.
    const { judged, report, rows } = refreshed;
    const lacksOffenders = judged.report.state === 'FAILED' && rows?.kept?.violations.some((count) => count > 0);
    const dependsOnOrder = report.technique !== 'merge' && dependsOnRowOrder(dataset, judged.report);
    if (!lacksOffenders && !dependsOnOrder) return refreshed;
    await this.discardFiles();
    return dependsOnOrder ? REPEATED_KEYS : 'A rule failed it, so all its rows were judged again.';
  }

  private async chooseOffer(tools: RefreshTools): Promise<RefreshOffer | string> {
    const { dataset, plan } = this.batch;
    const previous = required(plan.previous, 'a version to build on');
    const last = required(plan.last, 'a checkpoint to build on');
    const fullCost = costOfFull(tools);
    const mostCost = dataset.refreshPolicy === 'AUTO' ? fullCost : Infinity;
    const changes = await findChanges(tools, last, mostCost);
    const earlier = await EarlierRows.find(tools, previous);

    const isUnchanged = changes.known.length + changes.unknown.length === 0;
    const obstacles = new Set<string>();
    let best: RefreshOffer | undefined;
    const techniques = [
      () => offerMerge(tools, changes, previous, required(last.basis, 'a basis to build on')),
      () => offerAppend(tools, changes, earlier),
      () => offerSlice(tools, changes, earlier),
    ];
    for (const makeOffer of techniques) {
      const offer = await makeOffer();
      if (typeof offer === 'string') obstacles.add(offer);
      else if (offer && offer.cost < (best?.cost ?? Infinity)) best = offer;
      // To slice what can be appended reads the same new rows, and more. With no changes, only `merge` keeps the states.
      const isGoodEnough = best && (best.technique === 'append' || best.cost <= CHEAP_SHARE * fullCost || isUnchanged);
      if (isGoodEnough) break;
    }
    if (!best) return [...obstacles].join(' ');
    return best.cost < mostCost ? best : `So much has changed that ${best.technique} would cost more.`;
  }

  private unlessStrict(obstacle: string): string {
    const { dataset } = this.batch;
    if (dataset.refreshPolicy !== 'INCREMENTAL STRICT') return obstacle;
    throw needsFullRefresh(
      dataset,
      `Its REFRESH POLICY is INCREMENTAL STRICT, and this change allows no shortcut. ${obstacle}`,
      'not_incremental',
    );
  }

  private async refreshInFull(tools: RefreshTools, reason: string): Promise<Refreshed> {
    const { merge } = tools.analysis;
    if (!merge) return this.runQuery(reason);
    try {
      return await this.judge(this.fullReport(reason), await buildWithStates(tools, merge));
    } catch (error) {
      await this.giveUpOn(error);
      return this.runQuery(reason);
    }
  }

  private runQuery(reason: string): Promise<Refreshed> {
    return this.judge(this.fullReport(reason), undefined);
  }

  private fullReport(reason: string): RefreshReport {
    const { inputs } = this.batch.plan;
    return { technique: 'full', reason, rows_read: rowsOfInputs(inputs, inputs.keys()) };
  }

  private async judge(report: RefreshReport, rows: RefreshRows | undefined): Promise<Refreshed> {
    const judged = await new BatchRunner(this.database, this.lake, { ...this.batch, rows }).run();
    return { judged, report, rows };
  }

  /**
   * Clears up after a shortcut that threw, and gives the error's code. The query itself may well not meet that error: a
   * state can be damaged, or a key can fail on a row that the query leaves out. An error's text can have a row's values.
   */
  private async giveUpOn(error: unknown): Promise<string> {
    this.batch.options.signal.throwIfAborted();
    if (error instanceof DatabaseLost || error instanceof FullRefreshNeeded) throw error;
    await this.discardFiles();
    return toFailure(error).code;
  }

  private discardFiles(): Promise<void> {
    const { dataset, context } = this.batch;
    const { data, quarantine, fingerprints, state } = this.lake.folder.batchPaths(dataset.table, context.attemptId);
    return this.lake.folder.discard([data, quarantine, fingerprints, state]);
  }
}
