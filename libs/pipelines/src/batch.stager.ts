import { counted, mapSome, TidegateError } from '@tidegate/core';
import type { Database } from '@tidegate/database';
import type { Flow } from '@tidegate/definitions';
import { draftVersion, rowsIn, type TableVersion } from '@tidegate/lake';
import type { LoadedFile } from '@tidegate/sources';
import { BatchPlanner, describeChanges, type BatchPlan, type Versions } from './batch.planner.js';
import type { FromSource } from './checkpoint.store.js';
import type { FlowReport, RuleResult } from './flow.report.js';
import { rejectedBefore, rowsTakenIn } from './flow.store.js';
import type { WaiverNote } from './gates/update.record.js';
import type { LoadOptions } from './input.loader.js';
import { notesOn, someNames } from './source.loader.js';
import type { UpdateContext } from './update.context.js';
import { judgeBatch, type Counts } from './verdict.policy.js';
import type { Lake } from './version.builder.js';
import { signatureOf, standingVerdict } from './view.signature.js';
import { waiversInForce } from './waiver.store.js';
import type { Workbench, Workbenches } from './workbench.js';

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

/** A waiver of AT LEAST has no rows to know again. It holds for the run that it was given in. */
const isOnRun = ({ expectations }: Flow, { rule }: WaiverNote) =>
  expectations.some(({ name, test }) => name === rule && test.kind === 'at_least');

/** Runs one batch of a flow into files with the attempt's own names, and judges it. It changes no record. */
export class BatchStager {
  constructor(
    private readonly database: Database,
    private readonly lake: Lake,
    private readonly benches: Workbenches,
  ) {}

  async stage(context: UpdateContext, flow: Flow, versions: Versions): Promise<Staged> {
    const { signal, parameters, revision } = context;
    const bench = this.benches.open(context, flow);
    const options = { signal, parameters, connections: revision.connections, scratch: bench.engine.newScratch() };
    const once = () => this.stageOnce(context, flow, versions, bench, options);
    try {
      // A file that grew while it was read is seen to be growing the second time, and waits.
      return await once().catch((error: unknown) => {
        if (error instanceof TidegateError && error.code === 'source_file_growing') return once();
        throw error;
      });
    } finally {
      await Promise.all([bench.close(), options.scratch.remove()]);
    }
  }

  private async stageOnce(
    context: UpdateContext,
    flow: Flow,
    versions: Versions,
    { engine, loader, builder }: Workbench,
    options: LoadOptions,
  ): Promise<Staged> {
    const { database, lake } = this;
    const waivers = await waiversInForce(database, flow, context.parameters);
    const signature = await signatureOf(flow, context.parameters, versions, waivers, loader.sources);
    const mayStand =
      signature !== undefined &&
      !context.fullRefresh.tables.has(flow.table) &&
      !waivers.some(({ note }) => isOnRun(flow, note));
    const standing = mayStand ? await standingVerdict(database, flow.table, signature) : undefined;
    if (standing) return { flow, report: standing };

    const plan = await new BatchPlanner(database, lake, loader, context, flow, options).build(versions);
    plan.checkpoint.signature = signature;
    const rowWaivers = waivers.filter(({ note }) => !isOnRun(flow, note));
    const runWaivers = waivers
      .filter(({ note, runId }) => isOnRun(flow, note) && runId === context.runId)
      .map(({ note }) => ({ note, covered: 1, rowsIn: 0 }));
    const rowsEarlier = await this.rowsEarlier(context, flow, plan);
    const hasShare =
      plan.kind === 'append' &&
      plan.hasWork &&
      flow.expectations.some(({ failAbove }) => failAbove?.unit === 'percent');
    const rejected = hasShare
      ? await rejectedBefore(database, flow.table, context.runId)
      : new Map<string, RuleResult>();
    const judged = (counts: Omit<Counts, 'rowsEarlier' | 'rejected'>): FlowReport => {
      const verdict = judgeBatch(flow, {
        ...counts,
        rowsEarlier,
        rejected,
        waivers: [...counts.waivers, ...runWaivers],
      });
      return {
        ...verdict,
        inputs: plan.reads,
        files_read: plan.files.length,
        schema_changes: plan.schemaChanges,
        notes: [
          ...plan.notes,
          ...describeChanges(plan.schemaChanges),
          ...notesOn([...plan.inputs.values()].flatMap((data) => (data.kind === 'files' ? data.files : []))),
          ...verdict.notes,
        ],
      };
    };
    if (!plan.hasWork) return { flow, plan, report: judged({ ...NO_ROWS, waivers: [] }) };

    await lake.folder.prepare(flow.table);
    const paths = lake.folder.batchPaths(flow.table, context.attemptId);
    const base = plan.kind === 'append' ? plan.previous : undefined;
    const needsKeys = base && flow.expectations.some(({ test }) => test.kind === 'unique');
    const { data, quarantine, waived, ...counts } = await engine.runBatch(
      {
        query: plan.query,
        inputs: plan.inputs,
        parameters: context.parameters,
        expectations: flow.expectations,
        columns: plan.change_columns ?? plan.columns,
        existing: needsKeys
          ? { ...(await lake.tables.data(database, base)), without: plan.retracts.map(({ origin }) => origin) }
          : undefined,
        output: {
          data: flow.cdc ? paths.changes : paths.data,
          quarantine: flow.keepsRejected ? paths.quarantine : undefined,
          fingerprints: paths.fingerprints,
        },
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
      await lake.folder.flush([paths.fingerprints]);
      return { flow, report };
    }

    for (const { cursor } of Object.values(plan.checkpoint.streams))
      if (cursor) await lake.folder.flush([lake.folder.absolutePath(flow.table, cursor.seen)]);
    // The files are hashed while the disk syncs. Neither may outlive the batch.
    const both = [
      mapSome(plan.files, async (file) => ({ ...(await loader.sources.ledger.seal(file)), source: file.source })),
      builder.build(flow, { ...plan, base, files: data, quarantine }, { ...options, paths }),
    ] as const;
    await Promise.allSettled(both);
    const [sources, { content, notes }] = await Promise.all(both);
    const version = draftVersion(plan.previous, {
      ...content,
      kind: plan.kind,
      built_from: plan.checkpoint.reads,
      full_refresh: plan.isFullRefresh,
      attempt_id: context.attemptId,
      operation: null,
    });
    const gone = content.retracted.filter(({ rows }) => rows > 0);
    if (gone.length > 0)
      notes.push(`Took out ${counted(rowsIn(gone), flow.cdc ? 'event' : 'row')} that came from ${someNames(gone)}.`);
    return { flow, plan, report: { ...report, notes: [...report.notes, ...notes] }, written: { version, sources } };
  }

  private async rowsEarlier(context: UpdateContext, flow: Flow, plan: BatchPlan): Promise<number | undefined> {
    // A continuous update starts for the input of any flow, so the others having none says nothing.
    if (context.isContinuous && !plan.hasWork) return undefined;
    const counts = plan.kind === 'append' && flow.expectations.some(({ test }) => test.kind === 'at_least');
    return counts ? rowsTakenIn(this.database, flow.table, context.runId) : 0;
  }
}
