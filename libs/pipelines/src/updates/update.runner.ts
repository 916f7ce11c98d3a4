import { Inject, Injectable } from '@nestjs/common';
import { type ErrorReporter, type Failure, listed, shortName } from '@tidegate/core';
import type { Sql } from '@tidegate/database';
import { type Dataset, tablesRead } from '@tidegate/definitions';
import {
  lastSuccessfulUpdate,
  needsWholeUpdate,
  type Outcome,
  outcomeOf,
  partialOutcomeOf,
  planReads,
  type ReadPlan,
  type Situation,
} from '@tidegate/gates';
import { TableStore, type TableVersion } from '@tidegate/lake';
import { FAULT_POINTS, type FaultPoints, REPORTER } from '@tidegate/runtime';
import type { StagedBatch } from '../batches/batch.stager.js';
import { FlowRunner } from '../batches/flow.runner.js';
import { PassedLogs } from '../passes/passed.logs.js';
import { PassedRecorder } from '../passes/passed.recorder.js';
import { ReadGuard, refuseBroken } from '../reading/read.guard.js';
import { loadSituation } from '../reading/situation.loader.js';
import { queueFlows, recordVerdict } from '../stores/flow.store.js';
import { FLOW_STOPPED, loadStops, type Stop } from '../stores/stop.store.js';
import { emptyReport, failureOf, type FlowReport } from '../verdicts/flow.report.js';
import { CommandInputs } from './command.inputs.js';
import { TableExporter } from './table.exporter.js';
import type { UpdateContext } from './update.context.js';
import { startUpdate, succeedUpdate } from './update.recorder.js';

/** An update that is on record, with its reads planned, and that has run no batch yet. */
interface StartedUpdate {
  id: number;
  situation: Situation;
  plan: ReadPlan;
  /** By table, the version to read: the planned one of each input, and the last changed one of each own table. */
  numbers: Map<string, number>;
  stops: Stop[];
}

const namesOf = (items: readonly { dataset: string }[]) => listed(items.map(({ dataset }) => shortName(dataset)));

const ownTablesOf = ({ pipeline }: UpdateContext) => pipeline.datasets.map(({ table }) => table);

/** Runs one update of a pipeline. The caller makes sure that it is the pipeline's only one. */
@Injectable()
export class UpdateRunner {
  constructor(
    private readonly tables: TableStore,
    private readonly flows: FlowRunner,
    private readonly exporter: TableExporter,
    private readonly commandInputs: CommandInputs,
    private readonly guard: ReadGuard,
    private readonly recorder: PassedRecorder,
    private readonly logs: PassedLogs,
    @Inject(FAULT_POINTS) private readonly faultPoint: FaultPoints,
    @Inject(REPORTER) private readonly report: ErrorReporter,
  ) {}

  /** Returns the update's failure, if a batch failed or a dataset is stopped. It throws where a gate forbids the update. */
  async run(context: UpdateContext): Promise<Failure | undefined> {
    const { revision, pipeline } = context;
    const { id, situation, plan, numbers, stops } = await this.startIfAllowed(context);

    const reports = pipeline.exported
      ? [await this.exporter.run(context, pipeline.exported, numbers)]
      : await this.runBatches(context, numbers, stops);
    const failure = failureOf(reports);
    if (failure) return failure;
    if (stops.length > 0) {
      const message = `${namesOf(stops)} stopped at a failure. Once that is mended: tidegate resume ${pipeline.name}`;
      return { code: FLOW_STOPPED, message };
    }

    const isPartial = context.datasets.length < pipeline.datasets.length;
    if (isPartial && needsWholeUpdate(revision, pipeline)) return undefined;

    const ownTables = ownTablesOf(context);
    const versions = Object.fromEntries([...numbers].filter(([table]) => ownTables.includes(table)));
    const usedWaivers = reports.flatMap(({ waivers }) => waivers);
    await context.guarded(async (sql) => {
      let outcome: Outcome;
      if (isPartial) {
        const last = await lastSuccessfulUpdate(sql, pipeline.name);
        outcome = partialOutcomeOf(situation, plan, { ran: context.datasets, versions, usedWaivers }, last?.outcome);
      } else {
        outcome = outcomeOf(situation, plan, id, versions, usedWaivers);
      }
      await succeedUpdate(sql, context, id, { ...outcome, atomic: pipeline.atomic });
    });
    if (pipeline.isGate) await this.publishPass(context);
    return undefined;
  }

  /**
   * Runs a task that reads tables and writes none, as the update of the pipeline that stands for it. `read` gets the
   * version of each table that its gates allow, and throws if it fails.
   */
  async runReader<Result>(
    context: UpdateContext,
    read: (numbers: Map<string, number>) => Promise<Result>,
  ): Promise<Result> {
    const { id, situation, plan, numbers } = await this.startIfAllowed(context);
    const result = await read(numbers);
    const outcome = { ...outcomeOf(situation, plan, id, {}, []), atomic: false };
    await context.guarded((sql) => succeedUpdate(sql, context, id, outcome));
    return result;
  }

  /** Runs a command task with inputs. `run` gets the folder of those inputs. */
  runCommand<Result>(context: UpdateContext, run: (folder: string) => Promise<Result>): Promise<Result> {
    return this.runReader(context, (numbers) => this.commandInputs.use(context, numbers, run));
  }

  /** Lets passed reads and Delta logs follow a gate's pass. The pass stands whatever happens here, and a duty does what is left. */
  private async publishPass({ pipeline, signal }: UpdateContext): Promise<void> {
    await this.faultPoint('after_pass', pipeline.name);
    try {
      await this.recorder.record(pipeline.covers, signal);
      await this.logs.follow(pipeline.covers);
    } catch (error) {
      this.report(`publishing what ${pipeline.name} has passed`, error);
    }
  }

  /** Starts the update, and throws where a gate forbids it. */
  private async startIfAllowed(context: UpdateContext): Promise<StartedUpdate> {
    const { revision, pipeline, job, signal } = context;
    refuseBroken(revision, pipeline);
    await this.faultPoint('before_reads', pipeline.name);
    const started = await context.guarded((sql) => this.start(sql, context));
    await this.guard.allow({ revision, reader: pipeline, plan: started.plan, job, signal });
    return started;
  }

  /** Plans the update's reads, queues its batches and records its start, all in the caller's transaction. */
  private async start(sql: Sql, context: UpdateContext): Promise<StartedUpdate> {
    const situation = await loadSituation(sql, context);
    const plan = planReads(situation);
    const tables = [...ownTablesOf(context), ...plan.reads.keys()];
    const newest = await this.tables.newestNumbers(sql, tables, 'changed_version');
    const numbers = new Map(newest);
    for (const [table, { version }] of plan.reads) numbers.set(table, version);

    const queued = context.datasets.map((dataset) => emptyReport(dataset, 'QUEUED'));
    await queueFlows(sql, context.attemptId, queued);
    const stops = await stopsInForce(sql, context);
    const id = await startUpdate(sql, context, plan, newest);
    return { id, situation, plan, numbers, stops };
  }

  /**
   * Runs a batch of each dataset. Each commits at once or, in an atomic pipeline, all commit together at the end.
   * Each new version is put into `numbers`, so that later batches read it.
   */
  private async runBatches(
    context: UpdateContext,
    numbers: Map<string, number>,
    stops: readonly Stop[],
  ): Promise<FlowReport[]> {
    const { datasets } = context;
    const { atomic } = context.pipeline;
    const reports: FlowReport[] = [];
    const drafts = new Map<string, TableVersion>();
    const pending: StagedBatch[] = [];
    try {
      for (const dataset of datasets) {
        const skipReason = reasonToSkip(dataset, reports, stops);
        const staged = skipReason
          ? await skip(context, dataset, skipReason)
          : await this.flows.stage(context, dataset, { numbers, drafts });
        reports.push(staged.report);
        if (staged.report.state !== 'SUCCESS') continue;
        if (atomic) pending.push(staged);
        else await this.flows.commit(context, [staged]);
        if (!staged.written) continue;
        numbers.set(dataset.table, staged.written.version.version);
        if (atomic) drafts.set(dataset.table, staged.written.version);
      }
    } catch (error) {
      await this.flows.discard(context, pending);
      throw error;
    }

    if (pending.length === 0) return reports;
    const causes = [...reports.filter(({ state }) => state === 'FAILED'), ...stops];
    if (causes.length === 0) {
      await this.flows.commit(context, pending);
    } else {
      await this.flows.holdBack(context, pending, `Held back: the pipeline is atomic, and ${namesOf(causes)} failed.`);
    }
    return reports;
  }
}

/** The stops that keep datasets out of this update. They apply only to continuous runs, and not to their repairs. */
async function stopsInForce(sql: Sql, context: UpdateContext): Promise<Stop[]> {
  if (!context.isContinuous || context.repair !== 0) return [];
  const stops = await loadStops(sql, context.revision, context.pipeline.name);
  // A stop from this very run means that its worker died before the alert. The dataset gets to fail again.
  return stops.filter(({ run_id }) => run_id !== context.runId);
}

function reasonToSkip(dataset: Dataset, earlier: readonly FlowReport[], stops: readonly Stop[]): string | undefined {
  const stop = stops.find((each) => each.dataset === dataset.table);
  if (stop) return `It is stopped, since it failed in the run ${stop.run_id}.`;
  const unready = earlier.filter(
    (report) => report.state !== 'SUCCESS' && tablesRead(dataset).includes(report.dataset),
  );
  return unready.length > 0 ? `It reads ${namesOf(unready)}, which failed or was skipped.` : undefined;
}

async function skip(context: UpdateContext, dataset: Dataset, note: string): Promise<StagedBatch> {
  const report = { ...emptyReport(dataset, 'SKIPPED'), notes: [note] };
  await context.guarded((sql) => recordVerdict(sql, context, report));
  return { dataset, report };
}
