import { Inject, Injectable } from '@nestjs/common';
import { DatabaseLost, type ErrorReporter, rewordFailure, shortName, TidegateError, toFailure } from '@tidegate/core';
import { Database, type Sql } from '@tidegate/database';
import { type Dataset, streamsDownstream, writesStateFile } from '@tidegate/definitions';
import { Lake } from '@tidegate/lake';
import { currentSpan, FAULT_POINTS, type FaultPoints, inSpan, REPORTER } from '@tidegate/runtime';
import { canFail } from '@tidegate/sql';
import { Lineage } from '../fitness/lineage.js';
import { notePassedInputs, noteRejectedInputs } from '../fitness/rejected.inputs.js';
import type { Versions } from '../planning/batch.plan.js';
import { cursorFilesOf } from '../planning/checkpoint.policy.js';
import { saveRejections } from '../rejections/rejection.store.js';
import { markRetracted, saveCheckpoint, saveLoadedFiles, saveTouchedFiles } from '../stores/checkpoint.store.js';
import { recordVerdict, startFlow } from '../stores/flow.store.js';
import { noteStop } from '../stores/stop.store.js';
import { AttemptEnded, eventSubject, type UpdateContext } from '../updates/update.context.js';
import { brokenRules, emptyReport, type FlowReport, showFlow } from '../verdicts/flow.report.js';
import { withoutEffect } from '../verdicts/verdict.policy.js';
import { BatchStager, type StagedBatch } from './batch.stager.js';

/** The injection token of the `VerdictListener`. A library above this one provides it, in a global module. */
export const VERDICT_LISTENER = Symbol('verdict listener');

/** Hears of each verdict, inside the transaction that records it. */
export interface VerdictListener {
  onVerdict(sql: Sql, context: UpdateContext, report: FlowReport): Promise<void>;
}

/** Stages and commits batches, and records their verdicts. Its methods throw only where the attempt itself can't go on. */
@Injectable()
export class FlowRunner {
  constructor(
    private readonly database: Database,
    private readonly stager: BatchStager,
    private readonly lake: Lake,
    @Inject(VERDICT_LISTENER) private readonly listener: VerdictListener,
    @Inject(FAULT_POINTS) private readonly faultPoint: FaultPoints,
    @Inject(REPORTER) private readonly reportError: ErrorReporter,
  ) {}

  /** A batch that has failed is on record when this returns. One that has passed is still to be committed. */
  stage(context: UpdateContext, dataset: Dataset, versions: Versions): Promise<StagedBatch> {
    const attributes = { 'tidegate.table': dataset.table, 'tidegate.engine': dataset.engine };
    return inSpan(`flow ${shortName(dataset.table)}`, attributes, async () => {
      const staged = await this.stageOrReject(context, dataset, versions);
      annotateSpan(staged.report);
      return staged;
    });
  }

  private async stageOrReject(context: UpdateContext, dataset: Dataset, versions: Versions): Promise<StagedBatch> {
    const hasStarted = await startFlow(this.database, context.attemptId, dataset.table);
    if (!hasStarted) throw new AttemptEnded();
    const paths = this.lake.folder.batchPaths(dataset.table, context.attemptId);
    const staged = await this.stager.stage(context, dataset, versions).catch(async (error: unknown) => {
      await this.discard(context, [{ dataset }]);
      await this.lake.folder.discard([paths.fingerprints]);
      context.signal.throwIfAborted();
      // To lose the database says nothing about the batch, so it must not become the batch's verdict.
      if (error instanceof DatabaseLost) throw error;
      return this.failed(context, dataset, error);
    });
    if (!dataset.keepsRejected) staged.report = showFlow(staged.report, false);
    if (staged.report.state === 'FAILED') {
      await this.discard(context, [staged]);
      await context.guarded((sql) => this.reject(sql, context, staged, versions));
      await this.faultPoint('after_rejection', dataset.table);
    } else if (dataset.expectations.some(canFail)) {
      // Fingerprints are only for waivers, and a batch that has passed needs none.
      await this.lake.folder.discard([paths.fingerprints]);
    }
    return staged;
  }

  /** Commits the batches' versions, quarantines, checkpoints, verdicts and alerts in one transaction. */
  async commit(context: UpdateContext, batches: readonly StagedBatch[]): Promise<void> {
    const guarded = (work: (sql: Sql) => Promise<void>) =>
      context.guarded(work).catch(async (error: unknown) => {
        // After any other error the commit may have gone through, so its files must stay.
        if (error instanceof AttemptEnded || error instanceof TidegateError) await this.discard(context, batches);
        throw error;
      });
    await this.lake.committer.commit({
      subjects: batches.map(({ dataset }) => dataset.table),
      guarded,
      logsPassed: context.pipeline.logsPassed,
      write: async (sql, add) => {
        for (const batch of batches) {
          if (batch.written) await add(batch.written.version);
          await this.save(sql, context, batch);
        }
      },
    });
    for (const batch of batches) await this.dropUnusedHashes(batch);
  }

  /** Gives up batches that have passed. Their counts stay on record. */
  async holdBack(context: UpdateContext, batches: readonly StagedBatch[], note: string): Promise<void> {
    await this.discard(context, batches);
    await context.guarded(async (sql) => {
      for (const { report } of batches) {
        await this.record(sql, context, { ...withoutEffect(report), state: 'SKIPPED', notes: [...report.notes, note] });
      }
    });
  }

  /** Deletes the files that these batches wrote, except for the fingerprints of offending rows. */
  async discard({ attemptId }: UpdateContext, batches: readonly Pick<StagedBatch, 'dataset'>[]): Promise<void> {
    const { folder } = this.lake;
    for (const { dataset } of batches) {
      const { fingerprints: _kept, ...written } = folder.batchPaths(dataset.table, attemptId);
      const paths = Object.values(written);
      for (const [index, input] of dataset.query.inputs.entries()) {
        if (writesStateFile(input)) paths.push(folder.seenPath(dataset.table, attemptId, index));
      }
      await folder.discard(paths);
    }
  }

  /** A stream from a database keeps a file with hashes of the rows it has seen. A batch without a version needs none. */
  private async dropUnusedHashes({ dataset, plan, written }: StagedBatch): Promise<void> {
    if (written || !plan) return;
    const { folder } = this.lake;
    const stored = cursorFilesOf(plan.last);
    const unused = cursorFilesOf(plan.checkpoint).filter((file) => !stored.includes(file));
    await folder.discard(unused.map((file) => folder.absolutePath(dataset.table, file)));
  }

  private async save(sql: Sql, context: UpdateContext, batch: StagedBatch): Promise<void> {
    const { dataset, plan, written, report, rejections } = batch;
    if (plan?.previous) await saveTouchedFiles(sql, plan.previous, plan.touched);
    if (plan && written) {
      await saveCheckpoint(sql, dataset.table, written.version.version, plan.checkpoint);
      await markRetracted(sql, dataset.table, plan.retractedBeside);
      await saveLoadedFiles(sql, dataset.table, written.version.version, written.sources);
    }
    const isRecorded = await this.record(sql, context, { ...report, version: written?.version.version ?? null });
    if (!isRecorded) return;
    if (rejections) await saveRejections(sql, dataset.table, rejections);
    if (context.pipeline.isGate) await notePassedInputs(sql, context.revision, report);
  }

  private async reject(sql: Sql, context: UpdateContext, batch: StagedBatch, { drafts }: Versions): Promise<void> {
    const { dataset, plan, report, rejections, rejectedFiles } = batch;
    const isRecorded = await this.record(sql, context, report);
    if (!isRecorded) return;
    if (rejections) await saveRejections(sql, dataset.table, rejections);
    if (plan && rejectedFiles) {
      const failed = { dataset: dataset.table, plan, ownFiles: rejectedFiles };
      await noteRejectedInputs(sql, new Lineage(sql, drafts), failed);
    }
  }

  /**
   * Records a verdict and what follows from it. It returns false, and does nothing, where the batch has a verdict
   * already.
   */
  private async record(sql: Sql, context: UpdateContext, report: FlowReport): Promise<boolean> {
    const isRecorded = await recordVerdict(sql, context, report);
    if (!isRecorded) return false;
    await noteStop(sql, context, report);
    await this.listener.onVerdict(sql, context, report);
    return true;
  }

  /** Turns an error that was thrown while a batch was staged into a failed batch. */
  private failed(context: UpdateContext, dataset: Dataset, error: unknown): StagedBatch {
    const { revision } = context;
    if (!(error instanceof TidegateError)) {
      this.reportError(`running the flow of ${dataset.table}`, error, eventSubject(context));
    }
    const failure = rewordFailure(toFailure(error), (message) => `${shortName(dataset.table)}: ${message}`);
    // Where the failure advises a full refresh, the job's streams that read this table need one too.
    const tasks = revision.jobs.get(context.job)?.tasks ?? [];
    const isInJob = (table: string) =>
      tasks.some(({ pipeline }) => pipeline === revision.datasets.get(table)?.pipeline);
    failure.full_refresh?.push(...streamsDownstream(revision, [dataset.table]).filter(isInJob));
    return { dataset, report: { ...emptyReport(dataset, 'FAILED'), error: failure } };
  }
}

function annotateSpan(report: FlowReport): void {
  const span = currentSpan();
  span?.annotate({
    'tidegate.rows_in': report.rows_in,
    'tidegate.rows_written': report.rows_written,
    'tidegate.rows_dropped': report.rows_dropped,
    'tidegate.files_read': report.files_read,
    'tidegate.refresh': report.refresh?.technique,
    'tidegate.failed_rules':
      brokenRules(report)
        .map(({ name }) => name)
        .join() || undefined,
  });
  if (report.error) span?.fail(report.error.code);
}
