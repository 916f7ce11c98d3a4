import { existsSync } from 'node:fs';
import type { Database } from '@tidegate/database';
import type { Flow } from '@tidegate/definitions';
import type { CallOptions, Engine } from '@tidegate/engine';
import {
  type DeltaPublisher,
  draftVersion,
  flush,
  type LakeFolder,
  type TableStore,
  type TableVersion,
} from '@tidegate/lake';
import { type LoadedFile, sealFile } from '@tidegate/sources';
import { type BatchPlan, BatchPlanner, type Versions } from './batch.planner.js';
import type { FromSource } from './checkpoint.store.js';
import type { FlowReport } from './flow.report.js';
import { rowsTakenIn } from './flow.store.js';
import type { InputLoader } from './input.loader.js';
import type { UpdateContext } from './update.context.js';
import { type Counts, judgeBatch } from './verdict.policy.js';
import { waiversInForce } from './waiver.store.js';

export interface Lake {
  folder: LakeFolder;
  tables: TableStore;
  publisher: DeltaPublisher;
}

/** A batch that is judged and, if it passed, on disk. Nobody can see it yet. */
export interface Staged {
  flow: Flow;
  report: FlowReport;
  plan?: BatchPlan;
  /** Undefined where there is no version to make. */
  written?: { version: TableVersion; sources: FromSource<LoadedFile>[] };
}

const NO_ROWS = {
  rowsIn: 0,
  rowsDropped: 0,
  violations: [],
  offending: { columns: [], rows: [] },
  rescued: { rows: 0, example: null },
};

/** Runs one batch of a flow into files with the attempt's own names, and judges it. It changes no record. */
export class BatchStager {
  constructor(
    private readonly database: Database,
    private readonly lake: Lake,
    private readonly loader: InputLoader,
    private readonly engine: Engine,
  ) {}

  async stage(context: UpdateContext, flow: Flow, versions: Versions): Promise<Staged> {
    const { database, lake } = this;
    const options: CallOptions = { signal: context.signal };
    const plan = await new BatchPlanner(database, lake.tables, this.loader, context, flow).build(versions, options);
    const { rowWaivers, runWaivers } = await this.waivers(context, flow, plan);
    const rowsEarlier = await this.rowsEarlier(context, flow, plan);
    const judged = (counts: Omit<Counts, 'rowsEarlier'>): FlowReport => {
      const verdict = judgeBatch(flow, { ...counts, rowsEarlier, waivers: [...counts.waivers, ...runWaivers] });
      return {
        ...verdict,
        inputs: plan.reads,
        files_read: plan.files.length,
        notes: [...plan.notes, ...verdict.notes],
      };
    };
    if (!plan.hasWork) return { flow, plan, report: judged({ ...NO_ROWS, waivers: [] }) };

    await lake.folder.prepare(flow.table);
    const paths = lake.folder.batchPaths(flow.table, context.attemptId);
    const base =
      plan.kind === 'append' && flow.expectations.some(({ test }) => test.kind === 'unique') && plan.previous;
    const { data, quarantine, waived, ...counts } = await this.engine.runBatch(
      {
        query: flow.query,
        inputs: plan.inputs,
        parameters: context.parameters,
        expectations: flow.expectations,
        columns: plan.columns,
        existing: base ? await lake.tables.data(database, base, { quarantine: false }) : undefined,
        output: { ...paths, quarantine: flow.keepsRejected ? paths.quarantine : undefined },
        streaming: flow.kind === 'streaming_table',
        waivers: rowWaivers.map(({ note, attemptId }) => ({
          ...note,
          fingerprintsPath: lake.folder.batchPaths(flow.table, attemptId).fingerprints,
        })),
        runId: context.runId,
      },
      options,
    );
    const report = judged({
      ...counts,
      waivers: rowWaivers.map((each, index) => ({ ...each, covered: waived[index] ?? 0 })),
    });
    if (report.state === 'FAILED') {
      if (existsSync(paths.fingerprints)) await flush(paths.fingerprints);
      return { flow, report };
    }

    const sources: FromSource<LoadedFile>[] = [];
    for (const file of plan.files) sources.push({ ...(await sealFile(file)), source: file.source });
    for (const { path } of [...data, ...quarantine]) await flush(path);
    const version = draftVersion(plan.previous, {
      table_name: flow.table,
      kind: plan.kind,
      columns: plan.columns,
      comment: flow.comment ?? null,
      files: lake.folder.inTable(flow.table, data),
      quarantine_files: lake.folder.inTable(flow.table, quarantine),
      built_from: plan.checkpoint.reads,
      full_refresh: plan.isFullRefresh,
      attempt_id: context.attemptId,
      operation: null,
    });
    return { flow, plan, report, written: { version, sources } };
  }

  /** A waiver of AT LEAST has no rows to know again. It holds for the run that it was given in. */
  private async waivers(context: UpdateContext, flow: Flow, { hasWork }: BatchPlan) {
    const onRun = flow.expectations.filter(({ test }) => test.kind === 'at_least').map(({ name }) => name);
    const all = hasWork || onRun.length > 0 ? await waiversInForce(this.database, flow, context.parameters) : [];
    return {
      rowWaivers: all.filter(({ note }) => !onRun.includes(note.rule)),
      runWaivers: all
        .filter(({ note, attemptId }) => onRun.includes(note.rule) && context.attempts.all.includes(attemptId))
        .map(({ note }) => ({ note, covered: 1, rowsIn: 0 })),
    };
  }

  private async rowsEarlier(context: UpdateContext, flow: Flow, plan: BatchPlan): Promise<number | undefined> {
    // A continuous update starts for the input of any flow, so the others having none says nothing.
    if (context.isContinuous && !plan.hasWork) return undefined;
    const counts = plan.kind === 'append' && flow.expectations.some(({ test }) => test.kind === 'at_least');
    return counts ? rowsTakenIn(this.database, flow.table, context.attempts.all) : 0;
  }
}
