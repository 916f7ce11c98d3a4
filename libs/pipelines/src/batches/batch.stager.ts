import { isDeepStrictEqual } from 'node:util';
import { Injectable } from '@nestjs/common';
import { type LoadedFile, notesOn } from '@tidegate/connectors';
import { FILES_AT_ONCE, required, TidegateError } from '@tidegate/core';
import { Database } from '@tidegate/database';
import { type Dataset, takesSnapshots } from '@tidegate/definitions';
import { type DraftVersion, filesOf, Lake } from '@tidegate/lake';
import pMap from 'p-map';
import { erasedRowsOfBatch } from '../erasures/erased.values.js';
import { erasuresOf } from '../erasures/erasure.store.js';
import { Lineage } from '../fitness/lineage.js';
import { retractedBeside } from '../fitness/twin.files.js';
import type { BatchPlan, Versions } from '../planning/batch.plan.js';
import { BatchPlanner } from '../planning/batch.planner.js';
import type { LoadOptions } from '../reading/input.loader.js';
import { ViewRefresher } from '../refresh/view.refresher.js';
import { datesToJudgeAgain, hasEditsToJudge } from '../rejections/edited.dates.js';
import type { Rejection } from '../rejections/rejection.js';
import { loadRejections } from '../rejections/rejection.store.js';
import type { FromSource } from '../stores/checkpoint.store.js';
import { waiversInForce } from '../stores/waiver.store.js';
import type { UpdateContext } from '../updates/update.context.js';
import type { FlowReport } from '../verdicts/flow.report.js';
import { isRunWaiver } from '../verdicts/waiver.js';
import { KeyIndexes } from '../writing/key.indexes.js';
import { BatchRemoval } from './batch.removal.js';
import { BatchRunner, type JudgedBatch } from './batch.runner.js';
import { type BatchRuntime, BatchRuntimeFactory } from './batch.runtime.js';
import { asChangeEvents } from './batch.snapshot.js';
import { writeVersion } from './batch.version.js';
import { notesOnMissedShortcuts } from './engine.notes.js';
import type { PlannedBatch } from './planned.batch.js';
import { adviceOnRescued, describeChanges } from './schema.notes.js';
import { signatureOf, standingVerdict } from './view.signature.js';

/** A batch that is judged and, if it passed, on disk. Nobody can see it yet. */
export interface StagedBatch extends Pick<JudgedBatch, 'rejectedFiles'> {
  dataset: Dataset;
  report: FlowReport;
  /** The batch's plan. There is none where the batch was skipped, was not computed again, or ended in an error. */
  plan?: BatchPlan;
  /** The rejections that stand after the verdict. This is left out where the verdict changes none. */
  rejections?: JudgedBatch['rejections'];
  /** The version to commit, and the source files that it loads. This is left out where the batch makes no version. */
  written?: { version: DraftVersion; sources: FromSource<LoadedFile>[] };
}

/** Runs one batch of a dataset into files with the attempt's own names, and judges it. It changes no record. */
@Injectable()
export class BatchStager {
  constructor(
    private readonly database: Database,
    private readonly lake: Lake,
    private readonly runtimes: BatchRuntimeFactory,
  ) {}

  async stage(context: UpdateContext, dataset: Dataset, versions: Versions): Promise<StagedBatch> {
    const { signal, parameters, revision } = context;
    const runtime = this.runtimes.open(context, dataset);
    const options = { signal, parameters, connections: revision.connections, scratch: runtime.engine.newScratch() };
    const tryToStage = () => this.stageOnce(context, dataset, versions, runtime, options);
    try {
      return await tryToStage();
    } catch (error) {
      // A file that grew while it was read is seen to be growing the second time, and waits for a later batch.
      if (!(error instanceof TidegateError && error.code === 'source_file_growing')) throw error;
      // The second try can write a file where the first has made a folder of pieces.
      const { folder } = this.lake;
      await folder.discard(Object.values(folder.batchPaths(dataset.table, context.attemptId)));
      return await tryToStage();
    } finally {
      await Promise.all([runtime.close(), options.scratch.remove()]);
    }
  }

  private async stageOnce(
    context: UpdateContext,
    dataset: Dataset,
    versions: Versions,
    runtime: BatchRuntime,
    options: LoadOptions,
  ): Promise<StagedBatch> {
    const { database, lake } = this;
    const { loader } = runtime;
    const [waivers, onRecord, retracted, erasures] = await Promise.all([
      waiversInForce(database, dataset, context.parameters),
      loadRejections(database, dataset.table),
      retractedBeside(database, context.revision, dataset),
      erasuresOf(database, dataset.table),
    ]);
    const signature = await signatureOf(dataset, context.parameters, versions, { waivers, retracted }, loader.sources);
    const mayReuseVerdict =
      signature !== undefined &&
      onRecord.length === 0 &&
      !context.fullRefresh.tables.has(dataset.table) &&
      !waivers.some(({ note }) => isRunWaiver(dataset, note));
    if (mayReuseVerdict) {
      const unchanged = await standingVerdict(database, dataset.table, signature);
      if (unchanged && (await this.isIntact(dataset))) return { dataset, report: unchanged };
    }

    // A rejection of another date is judged again with that date, on the same inputs.
    const hasEdits = await hasEditsToJudge(database, context, dataset, versions);
    const planning = { ...options, skipsNoFiles: onRecord.length > 0 || hasEdits };
    const plan = await new BatchPlanner(database, lake, loader, context, dataset, planning).build(versions, retracted);
    plan.checkpoint.signature = signature;
    const isErased = await erasedRowsOfBatch(runtime.engine, { dataset, plan, context }, erasures, options);
    const lineage = new Lineage(database, versions.drafts);
    const batch = { context, dataset, plan, versions, lineage, waivers, onRecord, isErased, runtime, options };
    const tools = { database, lake, loader, context, options, notes: new Set<string>() };
    return this.runPlanned(batch, hasEdits ? await datesToJudgeAgain(tools, batch) : []);
  }

  /** Whether a view's newest version can be read. One that can't is computed again, although its inputs are unchanged. */
  private async isIntact({ table }: Dataset): Promise<boolean> {
    const { database, lake } = this;
    const version = required(await lake.tables.newest(database, table), `a version of ${table}`);
    const files = await filesOf(database, version, ['data', 'quarantine', 'state']);
    const damages = await pMap(files, (file) => lake.checker.check(file, 'size'), { concurrency: FILES_AT_ONCE });
    return damages.every((damage) => damage === undefined);
  }

  private async runPlanned(planned: PlannedBatch, editedDates: readonly Rejection[]): Promise<StagedBatch> {
    const { context, dataset, plan, onRecord } = planned;
    const batch = { ...planned, onRecord: [...onRecord, ...editedDates] };
    const { folder } = this.lake;
    const isRefresh = dataset.kind === 'materialized_view' && plan.hasWork;
    const refreshed = isRefresh ? await new ViewRefresher(this.database, this.lake, batch).refresh() : undefined;
    const indexes = await KeyIndexes.load(this.database, this.lake, batch);
    const tools = { database: this.database, lake: this.lake, engine: batch.runtime.engine, options: batch.options };
    const takenOut = await BatchRemoval.stage(tools, batch);
    const runner = new BatchRunner(this.database, this.lake, {
      ...batch,
      keyIndexes: indexes?.forLookup(),
      removal: takenOut?.removal,
    });
    const ran = refreshed?.judged ?? (await runner.run());
    const judged = takesSnapshots(dataset) ? await asChangeEvents(tools, batch, ran) : ran;
    const report = withPlan({ ...judged.report, refresh: refreshed?.report ?? null }, plan);
    const rejections = isDeepStrictEqual(judged.rejections, onRecord) ? undefined : judged.rejections;
    const staged = { dataset, plan, report, rejections, rejectedFiles: judged.rejectedFiles };
    if (!plan.hasWork) return staged;

    if (report.state === 'FAILED') {
      // A waiver that is given later knows the offending rows by these fingerprints.
      await folder.flush([folder.batchPaths(dataset.table, context.attemptId).fingerprints]);
      return staged;
    }

    const { version, sources, notes } = await writeVersion(folder, { ...batch, rows: refreshed?.rows }, judged, {
      indexes,
      takenOut,
    });
    const allNotes = [...report.notes, ...notes, ...notesOnMissedShortcuts(batch)];
    return { ...staged, report: { ...report, notes: allNotes }, written: { version, sources } };
  }
}

/** Adds to a verdict what its batch read. */
function withPlan(verdict: FlowReport, plan: BatchPlan): FlowReport {
  const files = [...plan.inputs.values()].flatMap((data) => (data.kind === 'files' ? data.files : []));
  return {
    ...verdict,
    inputs: plan.reads,
    files_read: plan.files.length,
    schema_changes: plan.schemaChanges,
    notes: [
      ...plan.notes,
      ...describeChanges(plan.schemaChanges),
      ...notesOn(files),
      ...adviceOnRescued(verdict, plan.inputs.values()),
      ...verdict.notes,
    ],
  };
}
