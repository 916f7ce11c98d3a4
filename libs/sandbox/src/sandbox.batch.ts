import { required, shortName, TidegateError, toFailure } from '@tidegate/core';
import {
  changeChecksQuery,
  changeQuery,
  type Dataset,
  describeDataset,
  type Flow,
  type Input,
  takesDeliveries,
  takesSnapshots,
} from '@tidegate/definitions';
import {
  type Batch,
  type BatchResult,
  type CallOptions,
  dataOf,
  type InputData,
  shapeOf,
  type WaivedRows,
} from '@tidegate/engine';
import { dataOfFiles, type StoredColumns, type TableData } from '@tidegate/lake';
import {
  asInput,
  checkEvents,
  countsOfDeliveries,
  type Delivery,
  emptyReport,
  type ErasedValues,
  evolveColumns,
  type FlowReport,
  hasErasedValue,
  judgeBatch,
  overEvents,
  queryAsInput,
  queryOfFlows,
  queryOver,
  type QueryTools,
  refuseNulls,
  replacedBy,
  rowsOf,
  rulesBrokenBefore,
  SnapshotComparer,
  type Waiver,
  WHOLE_BATCH,
  writeToScratch,
} from '@tidegate/pipelines';
import { type Cdc, type Column, type Expression, findColumn, isNotTrue } from '@tidegate/sql';
import { followedBy, type SandboxTable } from './sandbox.table.js';

/** What work in a sandbox is done with. All that it writes goes to `options.scratch`. */
export interface SandboxTools extends QueryTools {
  options: QueryTools['options'] & Pick<CallOptions, 'now'>;
}

/** The flows of a batch that have input, and the data for each of their inputs. */
export interface BatchInputs {
  flows: Flow[];
  inputs: Map<Input, InputData>;
}

/** What runs and people have decided about a table's input: its rejected deliveries, waivers and erasures. A test has none. */
export interface PastDecisions {
  deliveries: readonly Delivery[];
  waivers: readonly (Waiver & Pick<WaivedRows, 'fingerprintsPath'>)[];
  erasures: readonly ErasedValues[];
}

export const NO_DECISIONS: PastDecisions = { deliveries: [WHOLE_BATCH], waivers: [], erasures: [] };

/** The run that rows in a sandbox's quarantines are put down to. */
const RUN_ID = 'sandbox';

/** One batch of a dataset, run by the same engine and judged by the same policies as in a run, into scratch space. */
export class SandboxBatch {
  private constructor(
    private readonly tools: SandboxTools,
    private readonly dataset: Dataset,
    private readonly inputs: BatchInputs['inputs'],
    private readonly base: SandboxTable | undefined,
    private readonly stored: StoredColumns & Pick<SandboxTable, 'stamps'>,
    private readonly result: BatchResult,
    /** The verdict. */
    readonly report: FlowReport,
  ) {}

  /** Runs the dataset's query and rules. `earlier` is its table before this batch. */
  static async judge(
    tools: SandboxTools,
    dataset: Dataset,
    { flows, inputs }: BatchInputs,
    earlier: SandboxTable | undefined,
    { deliveries, waivers, erasures }: PastDecisions = NO_DECISIONS,
  ): Promise<SandboxBatch> {
    const { engine, options } = tools;
    const base = earlier && (await rowsThatStay(tools, dataset, flows, earlier));
    const query = queryOfFlows(dataset, flows, base);
    const shapeOfInput = (input: Input) => shapeOf(dataOf(inputs, input));
    const shape = await engine.withDialect(
      (dialect) => describeDataset({ ...dataset, query }, shapeOfInput, dialect),
      options,
    );
    const stored = { ...evolveColumns(dataset, base, shape), stamps: shape.stamps };
    const columns = stored.change_columns ?? stored.columns;
    refuseUnerased(dataset, erasures, columns);

    const batch: Batch = {
      query,
      inputs,
      parameters: options.parameters,
      expectations: dataset.expectations,
      columns,
      existing: base && !takesSnapshots(dataset) ? { ...base.judged, columns } : undefined,
      output: { data: await options.scratch.newPath(), quarantine: await options.scratch.newPath() },
      streaming: takesDeliveries(dataset),
      isErased: hasErasedValue(erasures, columns),
      waivers: waivers.map(({ note, fingerprintsPath }) => ({ ...note, fingerprintsPath })),
      deliveries: deliveries.map((delivery) => rowsOf(delivery, rulesBrokenBefore(dataset, delivery))),
      runId: RUN_ID,
    };
    const result = await engine.runBatch(batch, options);
    const counts = {
      ...result,
      deliveries: countsOfDeliveries(deliveries, result),
      rowsOfRun: result.rowsIn,
      waivers,
      runWaivers: [],
    };
    return new SandboxBatch(tools, dataset, inputs, base, stored, result, judgeBatch(dataset, counts).report);
  }

  /** The rows that the rules dropped, as a quarantine has them. */
  get dropped(): TableData {
    return dataOfFiles(this.judgedColumns, this.result.quarantine);
  }

  /** The table once this batch is part of it. It throws where a run would refuse the rows, as for a NULL in a NOT NULL column. */
  async apply(): Promise<SandboxTable> {
    const { tools, dataset, base, stored } = this;
    const passed = dataOfFiles(this.judgedColumns, this.result.data);
    const fresh = takesSnapshots(dataset) ? await this.eventsOfSnapshot(passed) : passed;
    const judged = followedBy(base?.judged, fresh);
    const { rows, appended, written } = dataset.cdc
      ? await this.applyEvents(dataset.cdc, fresh)
      : { rows: judged, appended: judged, written: fresh };
    await refuseNulls(tools.engine, dataset, written, tools.options);
    const kept = dataset.keepsRejected ? this.dropped : dataOfFiles(fresh.columns, []);
    return {
      ...stored,
      rows,
      judged,
      appended,
      quarantine: followedBy(base?.quarantine, kept),
      removals: base?.removals ?? 0,
    };
  }

  private get judgedColumns(): Column[] {
    return this.stored.change_columns ?? this.stored.columns;
  }

  private async eventsOfSnapshot(kept: TableData): Promise<TableData> {
    const { tools, dataset, base, dropped } = this;
    const earlier = followedBy(base?.judged, dataOfFiles(kept.columns, []));
    const { files } = await new SnapshotComparer(tools, dataset, { kept, dropped, earlier }).writeEvents(
      await tools.options.scratch.newPath(),
    );
    return dataOfFiles(kept.columns, files);
  }

  /** Makes the rows of an AUTO CDC table afresh, from all its events. */
  private async applyEvents(cdc: Cdc, events: TableData): Promise<Record<'rows' | 'appended' | 'written', TableData>> {
    const { tools, dataset, base } = this;
    const { engine, options } = tools;
    const { columns } = this.stored;
    const fresh = asInput(events);
    const none = asInput(dataOfFiles(events.columns, []));
    const earlier = base ? asInput({ ...base.judged, columns: events.columns }) : none;
    const findings = overEvents(
      changeChecksQuery(cdc, events.columns, 'duckdb'),
      { fresh, earlier },
      options.parameters,
    );
    const sources = [...this.inputs.values()];
    const checked = await checkEvents(engine, { cdc, findings, fresh, sources }, options);
    // Stored rows were made under the deployed clauses, which a preview may have edited.
    const touchesEarlierRows = checked.touchesEarlierRows || takesSnapshots(dataset);

    const query = required(changeQuery(dataset, events.columns), 'the query of AUTO CDC');
    const rowsAfter = async (earlierEvents: InputData) => {
      const read = overEvents(query, { fresh, earlier: earlierEvents }, options.parameters);
      return dataOfFiles(columns, await writeToScratch(tools, { kind: 'query', read, columns }));
    };
    const written = await rowsAfter(touchesEarlierRows ? earlier : none);
    if (!touchesEarlierRows)
      return { written, rows: followedBy(base?.rows, written), appended: followedBy(base?.appended, written) };
    return { written, rows: written, appended: followedBy(base?.appended, dataOfFiles(columns, [])) };
  }
}

/** What a batch builds on: nothing for a materialized view, and with REPLACE WHERE, the rows that it doesn't replace. */
async function rowsThatStay(
  tools: SandboxTools,
  dataset: Dataset,
  flows: readonly Flow[],
  earlier: SandboxTable,
): Promise<SandboxTable | undefined> {
  if (dataset.kind === 'materialized_view') return undefined;
  const replaced = replacedBy(flows);
  if (!replaced) return earlier;

  const { engine, options } = tools;
  const withoutReplaced = async (data: TableData, isQuarantine: boolean) => {
    const select = (where: Expression) =>
      queryOver('SELECT * FROM t', { t: asInput(data, isQuarantine) }, { where, parameters: options.parameters });
    const hasReplaced = data.rows > 0 && (await engine.query(select(replaced), 1, options)).rows.length > 0;
    return hasReplaced
      ? dataOfFiles(data.columns, await writeToScratch(tools, queryAsInput(select(isNotTrue(replaced)))))
      : data;
  };
  const rows = await withoutReplaced(earlier.rows, false);
  const quarantine = await withoutReplaced(earlier.quarantine, true);
  const removals = earlier.removals + (rows === earlier.rows ? 0 : 1);
  return { ...earlier, rows, judged: rows, appended: rows, quarantine, removals };
}

/** Without the column by which rows were erased, those rows would be seen again. */
function refuseUnerased({ table }: Dataset, erasures: readonly ErasedValues[], columns: readonly Column[]): void {
  const lost = erasures.find(({ column_name }) => !findColumn(columns, column_name));
  if (!lost) return;
  const message = `Rows were erased from ${shortName(table)} by "${lost.column_name}", which its query no longer gives, so they couldn't be kept out. Keep that column.`;
  throw new TidegateError('erased_column_missing', message);
}

/** The report of a batch that an error has stopped. Only Tidegate's own errors say something about the batch. */
export function reportOfError(dataset: Dataset, error: unknown, signal: AbortSignal): FlowReport {
  signal.throwIfAborted();
  if (!(error instanceof TidegateError)) throw error;
  return { ...emptyReport(dataset, 'FAILED'), error: toFailure(error) };
}
