import { rm } from 'node:fs/promises';
import { type ErrorReporter, rewordFailure, shortName, TidegateError, toFailure } from '@tidegate/core';
import type { Database } from '@tidegate/database';
import { type Flow, reachable } from '@tidegate/definitions';
import type { BatchResult, CallOptions, Engine } from '@tidegate/engine';
import {
  type BatchPaths,
  type DataFile,
  type DeltaPublisher,
  flush,
  type LakeFolder,
  type TableStore,
} from '@tidegate/lake';
import { type LoadedFile, sealFile } from '@tidegate/sources';
import { type BatchPlan, BatchPlanner } from './batch.planner.js';
import { type FromSource, saveCheckpoint, saveLoadedFiles, saveTouchedFiles } from './checkpoint.store.js';
import type { FaultPoints } from './fault.points.js';
import { emptyReport, type FlowReport, judgeBatch, showFlow } from './flow.report.js';
import { streamsOf as streamKeys } from './checkpoint.policy.js';
import { waiversInForce } from './waiver.store.js';
import { recordVerdict, startFlow } from './flow.store.js';
import type { InputLoader } from './input.loader.js';
import { AttemptEnded, type UpdateContext } from './update.context.js';

export interface Lake {
  folder: LakeFolder;
  tables: TableStore;
  publisher: DeltaPublisher;
}

/** A batch that is judged and, if it passed, on disk. Nobody can see it yet. */
interface Staged {
  report: FlowReport;
  plan?: BatchPlan;
  written?: Pick<BatchResult, 'data' | 'quarantine'> & { sources: FromSource<LoadedFile>[] };
}

/** Runs one batch of a flow: write under the attempt's own names, judge, and then commit in one transaction. */
export class FlowRunner {
  constructor(
    private readonly database: Database,
    private readonly lake: Lake,
    private readonly loader: InputLoader,
    private readonly engine: Engine,
    private readonly faultPoint: FaultPoints,
    private readonly report: ErrorReporter,
  ) {}

  /** Returns the verdict, which is on record by then. It throws only where the attempt itself can't go on. */
  async run(context: UpdateContext, flow: Flow, versions: ReadonlyMap<string, number>): Promise<FlowReport> {
    await context.guarded((sql) => startFlow(sql, context.attemptId, flow.table));
    const paths = this.lake.folder.batchPaths(flow.table, context.attemptId);
    const remove = (files: string[]) => Promise.allSettled(files.map((path) => rm(path, { force: true })));
    const discard = () => remove([paths.data, paths.quarantine]);

    const staged = await this.stage(context, flow, versions, paths).catch(async (error: unknown) => {
      await remove(Object.values(paths));
      context.signal.throwIfAborted();
      return this.failed(context, flow, error);
    });
    if (!flow.keepsRejected) staged.report = showFlow(staged.report, false);
    if (staged.report.state === 'FAILED') {
      await discard();
      await context.guarded((sql) => recordVerdict(sql, context, staged.report));
      await this.faultPoint('after_rejection', flow.table);
      return staged.report;
    }

    await remove([paths.fingerprints]);
    await this.faultPoint('before_commit', flow.table);
    const report = await this.commit(context, flow, staged).catch(async (error: unknown) => {
      // After any other error the commit may have gone through, so its files must stay.
      if (error instanceof AttemptEnded || error instanceof TidegateError) await discard();
      throw error;
    });
    await this.faultPoint('after_commit', flow.table);
    if (report.version !== null) {
      // The version stands whatever happens here. The reconciler publishes what is left.
      await this.lake.publisher.publish(flow.table).catch((error: unknown) => {
        this.report(`writing the Delta log of ${flow.table}`, error);
      });
    }
    return report;
  }

  private async stage(
    context: UpdateContext,
    flow: Flow,
    versions: ReadonlyMap<string, number>,
    paths: BatchPaths,
  ): Promise<Staged> {
    const options: CallOptions = { signal: context.signal };
    const plan = await new BatchPlanner(this.database, this.lake.tables, this.loader, context, flow).build(
      versions,
      options,
    );
    if (!plan.hasWork) return { plan, report: { ...emptyReport(flow, 'SUCCESS'), notes: plan.notes } };

    await this.lake.folder.prepare(flow.table);
    const waivers = await waiversInForce(this.database, flow, context.parameters);
    const batch = {
      query: flow.query,
      inputs: plan.inputs,
      parameters: context.parameters,
      expectations: flow.expectations,
      columns: plan.columns,
      dataPath: paths.data,
      quarantinePath: flow.keepsRejected ? paths.quarantine : undefined,
      fingerprintsPath: paths.fingerprints,
      streaming: flow.kind === 'streaming_table',
      waivers: waivers.map(({ note, attemptId }) => ({
        ...note,
        fingerprintsPath: this.lake.folder.batchPaths(flow.table, attemptId).fingerprints,
      })),
      runId: context.runId,
    };
    const { data, quarantine, ...counts } = await this.engine.runBatch(batch, options);
    const verdict = judgeBatch(
      flow,
      counts,
      waivers.map(({ note }) => note),
    );
    const report = { ...verdict, files_read: plan.files.length, notes: [...plan.notes, ...verdict.notes] };
    if (report.state === 'FAILED') {
      await flush(paths.fingerprints);
      return { report };
    }

    const sources: FromSource<LoadedFile>[] = [];
    for (const file of plan.files) sources.push({ ...(await sealFile(file)), source: file.source });
    for (const { path } of [...data, ...quarantine]) await flush(path);
    return { plan, report, written: { data, quarantine, sources } };
  }

  private failed({ pipeline }: UpdateContext, flow: Flow, error: unknown): Staged {
    if (!(error instanceof TidegateError)) this.report(`running the flow of ${flow.table}`, error);
    const failure = rewordFailure(toFailure(error), (message) => `${shortName(flow.table)}: ${message}`);
    // A table that is rebuilt takes the streams that read it along.
    const streamsOf = (table: string) =>
      pipeline.flows.filter((other) => streamKeys(other).includes(table)).map((other) => other.table);
    failure.full_refresh?.push(...reachable([flow.table], streamsOf));
    return { report: { ...emptyReport(flow, 'FAILED'), error: failure } };
  }

  /** The version, its quarantine, the checkpoint and the verdict: all of them, or none. */
  private commit(
    context: UpdateContext,
    { table, comment }: Flow,
    { plan, written, report }: Staged,
  ): Promise<FlowReport> {
    const inTable = (files: DataFile[]) =>
      files.map((file) => ({ ...file, path: this.lake.folder.relativePath(table, file.path) }));
    return context.guarded(async (sql) => {
      let version: number | null = null;
      if (plan?.previous) await saveTouchedFiles(sql, plan.previous, plan.touched);
      if (plan && written) {
        version = await this.lake.tables.add(sql, {
          table,
          previous: plan.previous,
          kind: plan.kind,
          columns: plan.columns,
          comment: comment ?? null,
          files: inTable(written.data),
          quarantine_files: inTable(written.quarantine),
          builtFrom: plan.checkpoint.reads,
          fullRefresh: plan.isFullRefresh,
          attemptId: context.attemptId,
        });
        await saveCheckpoint(sql, table, plan.checkpoint);
        await saveLoadedFiles(sql, table, version, written.sources);
      }
      await recordVerdict(sql, context, { ...report, version });
      return { ...report, version };
    });
  }
}
