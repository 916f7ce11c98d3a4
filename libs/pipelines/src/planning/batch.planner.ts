import { isDeepStrictEqual } from 'node:util';
import { connectorOf } from '@tidegate/connectors';
import { TidegateError } from '@tidegate/core';
import type { Database } from '@tidegate/database';
import {
  type Dataset,
  describeDataset,
  fileSourceOf,
  type Flow,
  type Input,
  isOutside,
  replacesRows,
  whyNeverRefreshed,
} from '@tidegate/definitions';
import { dataOf, shapeOf } from '@tidegate/engine';
import { claimName, type Lake, wideningsOfTable } from '@tidegate/lake';
import { canFail } from '@tidegate/sql';
import { describeWidenings } from '../batches/schema.notes.js';
import { isAfterOpenErasure } from '../erasures/erased.values.js';
import { loadsAmong } from '../fitness/twin.files.js';
import type { InputLoader, LoadOptions } from '../reading/input.loader.js';
import { planSlices } from '../slices/slice.planner.js';
import { loadsOf, readCheckpoints, type RetractedFile, wasRefreshedIn } from '../stores/checkpoint.store.js';
import type { UpdateContext } from '../updates/update.context.js';
import { AutoCdcPlanner } from './auto-cdc.planner.js';
import {
  type BatchPlan,
  type BatchStart,
  distinct,
  emptyReading,
  mergeReadings,
  type PlanningTools,
  type Reading,
  type Versions,
} from './batch.plan.js';
import {
  carriedOver,
  type Checkpoint,
  pendingFlows,
  queryOfFlows,
  readKey,
  requireContinuity,
  uncutColumnsOf,
  withoutNewNtz,
} from './checkpoint.policy.js';
import type { DatasetPlanner } from './dataset.planner.js';
import { FlowReader } from './flow.reader.js';
import { refuseLossByRefresh, refuseVanishedFiles } from './loss.guard.js';
import { MaterializedViewPlanner } from './materialized-view.planner.js';
import { StreamingTablePlanner } from './streaming-table.planner.js';
import { refuseInexactWidening } from './widening.guard.js';

/** What the flows of a batch have read. Flows whose input isn't ready are left out. */
interface FlowsRead {
  flows: Flow[];
  reading: Reading;
  checkpoint: Checkpoint;
}

/**
 * Works out what one batch of a dataset reads, and what its table will look like. It changes no record. What depends on
 * the kind of dataset is left to a `DatasetPlanner`.
 */
export class BatchPlanner {
  private readonly tools: PlanningTools;

  constructor(
    database: Database,
    lake: Lake,
    loader: InputLoader,
    context: UpdateContext,
    private readonly dataset: Dataset,
    options: LoadOptions,
  ) {
    this.tools = { database, lake, loader, context, options, notes: new Set() };
  }

  /** `beside` has the files that were retracted from other tables, and that this table must do without too. */
  async build(versions: Versions, beside: readonly RetractedFile[]): Promise<BatchPlan> {
    const { dataset, tools } = this;
    const { database, context } = tools;
    const start = await this.findStart(beside);
    const planner = this.plannerFor(start);
    const reader = new FlowReader(start, planner.resumed, versions, tools);
    const { flows, reading, checkpoint } = await this.readFlows(reader, planner.resumed);

    const isForced = start.isFullRefresh && context.fullRefresh.force;
    const files = { dataset, last: start.last, loads: start.loads, listings: reader.outside.listings };
    if (start.isFullRefresh && !isForced) await refuseLossByRefresh(database, context, files);
    await planner.complete(reading, checkpoint);

    const query = queryOfFlows(dataset, flows, planner.base);
    const plan: BatchPlan = {
      ...reading,
      previous: start.previous,
      last: start.last,
      isFullRefresh: start.isFullRefresh,
      retractedBeside: start.retractedBeside,
      checkpoint,
      kind: planner.kind,
      recomputes: planner.recomputes,
      query: { ...query, target: { ...query.target, uncutColumns: uncutColumnsOf(dataset, start.last) } },
      columns: [],
      change_columns: null,
      notes: [...tools.notes],
    };
    if (flows.length === 0) {
      this.requireThatItCanWait(plan);
      return plan;
    }
    await this.planColumns(plan, planner);
    if (replacesRows(dataset)) await planSlices(tools, dataset, plan, versions);
    plan.hasWork ||= !planner.resumed || plan.recomputes || plan.retracts.length > 0 || plan.revisions.length > 0;
    plan.hasWork ||= await this.passesErasureOn(plan);
    if (plan.hasWork && !isForced) refuseVanishedFiles(files);
    return plan;
  }

  /** An erasure is done only once each table has a version that was built after it, even if no row of that table changes. */
  private async passesErasureOn({ checkpoint, last }: BatchPlan): Promise<boolean> {
    const { database, context } = this.tools;
    if (isDeepStrictEqual(checkpoint.reads, last?.reads)) return false;
    return isAfterOpenErasure(database, context.revision, this.dataset.table);
  }

  private plannerFor(start: BatchStart): DatasetPlanner {
    if (this.dataset.kind === 'materialized_view') return new MaterializedViewPlanner();
    if (this.dataset.cdc) return new AutoCdcPlanner(start, this.tools);
    return new StreamingTablePlanner(start, this.tools);
  }

  /** Reads where the table stands, and throws if the dataset as it is now can't go on from there. */
  private async findStart(filesRetractedBeside: readonly RetractedFile[]): Promise<BatchStart> {
    const { dataset } = this;
    const { database, lake, loader, context } = this.tools;
    const [previous, checkpoints] = await Promise.all([
      lake.tables.newest(database, dataset.table),
      readCheckpoints(database, [dataset.table]),
    ]);
    if (!previous) await claimName(database, lake.folder, dataset.table, context.revision.number);
    const last = checkpoints.get(dataset.table);
    const isFullRefresh = await this.isFullRefresh();
    if (last && !isFullRefresh) requireContinuity(dataset, last, context.parameters);

    const mayHaveLoads = last?.kind === 'streaming_table' || dataset.query.inputs.some(fileSourceOf);
    const recorded = previous && mayHaveLoads ? await loadsOf(database, previous) : [];
    const retractedBeside = await loadsAmong(loader.sources, recorded, filesRetractedBeside);
    const loads = recorded.map((load) => (retractedBeside.includes(load) ? { ...load, retracted: true } : load));
    return { dataset, previous, last, isFullRefresh, loads, retractedBeside, filesRetractedBeside };
  }

  private async isFullRefresh(): Promise<boolean> {
    const { dataset } = this;
    const { database, context, notes } = this.tools;
    if (!context.fullRefresh.tables.has(dataset.table)) return false;
    // A retry or a repair goes on from the refresh that the run has already committed.
    if (await wasRefreshedIn(database, dataset.table, context)) return false;
    if (!dataset.protectedBy) return true;
    notes.add(`${whyNeverRefreshed(dataset)} It was updated as usual.`);
    return false;
  }

  private async readFlows(reader: FlowReader, resumed: Checkpoint | undefined): Promise<FlowsRead> {
    const flows: Flow[] = [];
    let reading = emptyReading();
    let checkpoint = carriedOver(this.dataset, resumed, this.tools.context.parameters);
    for (const flow of pendingFlows(this.dataset, resumed)) {
      // A flow that can't take part must leave no trace, so each works on a copy of the checkpoint.
      const next = structuredClone(checkpoint);
      const ofFlow = await reader.read(flow, next);
      if (!ofFlow) continue;
      flows.push(flow);
      reading = mergeReadings(reading, ofFlow);
      checkpoint = next;
    }
    return { flows, reading, checkpoint };
  }

  /**
   * For a batch in which no flow is ready. It throws where the table would keep rows that were to be replaced, or skip
   * its rules.
   */
  private requireThatItCanWait(plan: BatchPlan): void {
    if (plan.kind === 'append') return;
    if (plan.previous || this.dataset.expectations.some(canFail)) {
      throw new TidegateError('input_not_ready', plan.notes.join(' '));
    }
  }

  /** Sets the plan's columns. A new or wider column is work even where there are no new rows. */
  private async planColumns(plan: BatchPlan, planner: DatasetPlanner): Promise<void> {
    const { loader, options } = this.tools;
    const dataset = { ...this.dataset, query: plan.query };
    const shapeOfInput = (input: Input) => shapeOf(dataOf(plan.inputs, input));
    const shape = await loader.engine.withDialect(
      (dialect) => describeDataset(dataset, shapeOfInput, dialect),
      options,
    );
    Object.assign(plan, planner.columnsAfter(withoutNewNtz(shape, plan.previous)));
    const uncut = distinct([...uncutColumnsOf(dataset, plan.last), ...shape.uncut]);
    if (uncut.length > 0) plan.checkpoint.uncut = { fingerprint: dataset.fingerprint, columns: uncut };
    noteSourceColumns(plan);

    const { base } = planner;
    if (!base) return;

    const added = plan.columns.slice(base.columns.length).map(({ name }) => name);
    if (added.length > 0) plan.notes.push(`New columns, NULL in older rows: ${added.join(', ')}.`);
    const widenings = wideningsOfTable(base, plan);
    await refuseInexactWidening(this.tools, this.dataset, base, plan);
    plan.notes.push(...describeWidenings(widenings));
    plan.hasWork ||= added.length + widenings.length > 0;
  }
}

function noteSourceColumns({ query, inputs, checkpoint }: BatchPlan): void {
  for (const input of query.inputs.filter(isOutside)) {
    if (!connectorOf(input).declaredShape(input.source).open) continue;
    const columns = shapeOf(dataOf(inputs, input)).columns.map(({ name, type }) => ({ name, type }));
    checkpoint.source_columns = { ...checkpoint.source_columns, [readKey(input)]: columns };
  }
}
