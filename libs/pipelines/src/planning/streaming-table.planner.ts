import { counted } from '@tidegate/core';
import type { DatasetShape } from '@tidegate/definitions';
import { dataOf } from '@tidegate/engine';
import { type StoredColumns, type TableVersion, withMoreRows } from '@tidegate/lake';
import { asInput } from '../reading/data.query.js';
import { originOfLoad } from '../stores/checkpoint.store.js';
import type { Origin } from '../writing/version.builder.js';
import {
  type BatchPlan,
  type BatchStart,
  changeToolsOf,
  distinct,
  type PlanningTools,
  type Reading,
} from './batch.plan.js';
import { type Checkpoint, evolveColumns } from './checkpoint.policy.js';
import type { DatasetPlanner } from './dataset.planner.js';
import { loadsWithoutParents, madeFrom, withWholeLoads } from './revised.rows.js';

/** A streaming table goes on from its checkpoint and keeps its rows and columns, unless it is refreshed in full. */
export class StreamingTablePlanner implements DatasetPlanner {
  readonly kind: BatchPlan['kind'];
  readonly resumed: Checkpoint | undefined;
  readonly base: TableVersion | undefined;
  readonly recomputes: boolean = false;

  constructor(
    private readonly start: BatchStart,
    private readonly tools: PlanningTools,
  ) {
    this.kind = start.isFullRefresh ? 'replace' : 'append';
    this.resumed = start.isFullRefresh ? undefined : start.last;
    this.base = this.resumed ? start.previous : undefined;
  }

  async complete(reading: Reading, checkpoint: Checkpoint): Promise<void> {
    checkpoint.joined = distinct([...(checkpoint.joined ?? []), ...reading.joined]);
    if (this.resumed) reading.retracts = distinct([...this.originsRetractedBeside(), ...reading.retracts]);
    await this.followRevisions(reading);
    const hasSeveralStreams = Object.keys(checkpoint.streams).length > 1;
    if (hasSeveralStreams) await this.leaveOutRetracted(reading);
  }

  columnsAfter(shape: DatasetShape): StoredColumns {
    return evolveColumns(this.start.dataset, this.base, shape);
  }

  private originsRetractedBeside(): Origin[] {
    return this.start.retractedBeside.map(originOfLoad);
  }

  /** Has the batch take out what the table made of rows that have left its sources. */
  private async followRevisions(reading: Reading): Promise<void> {
    const [first, ...others] = reading.revisions.map(({ gone }) => gone);
    if (!first || !this.base) return;
    const tools = changeToolsOf(this.tools);
    const gone = others.reduce(withMoreRows, first);
    const origins = await loadsWithoutParents(tools, this.base, gone);
    reading.takesOut = await madeFrom(tools, gone, origins);
    if (origins.rows === 0) return;

    this.tools.notes.add(
      `It read ${counted(origins.rows, 'load')} again whole, since their rows are from before rows had ids.`,
    );
    for (const [input, version] of reading.followed) {
      const added = dataOf(reading.inputs, input);
      if (added.kind !== 'table') continue;
      const source = await tools.lake.tables.data(tools.database, version);
      reading.inputs.set(input, asInput(await withWholeLoads(tools, { added, source, origins })));
    }
  }

  /** Where a file's rows come by two streams, one can bring its retraction while the other still brings its rows. */
  private async leaveOutRetracted({ inputs, retracts }: Reading): Promise<void> {
    const { database, lake } = this.tools;
    const retractedEarlier = this.base ? await lake.tables.retractionsOf(database, this.base) : [];
    const origins = [...retractedEarlier, ...retracts].map(({ origin }) => origin);
    for (const [input, data] of inputs) {
      if (input.stream && data.kind === 'table') data.without.push(...origins);
    }
  }
}
