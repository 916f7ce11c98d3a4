import { counted, required, shortName, TidegateError } from '@tidegate/core';
import type { Database } from '@tidegate/database';
import { describeFlow, type FilesInput, type Flow, type Input, type TableInput } from '@tidegate/definitions';
import { type CallOptions, dataOf, type InputData, shapeOf } from '@tidegate/engine';
import type { TableStore, TableVersion } from '@tidegate/lake';
import { compareWithLoaded, type ListedFile, type LoadedFile } from '@tidegate/sources';
import type { Column } from '@tidegate/sql';
import {
  type Checkpoint,
  evolveColumns,
  needsFullRefresh,
  parametersOf,
  requireContinuity,
  streamKey,
  streamsOf,
} from './checkpoint.policy.js';
import { type FromSource, loadedFiles, readCheckpoints, wasRefreshedBy } from './checkpoint.store.js';
import type { FlowInput } from './flow.report.js';
import type { InputLoader, LoadOptions } from './input.loader.js';
import type { UpdateContext } from './update.context.js';

/** The version to read of each table. `drafts` has those that an atomic update has yet to commit. */
export interface Versions {
  numbers: ReadonlyMap<string, number>;
  drafts: ReadonlyMap<string, TableVersion>;
}

export interface BatchPlan {
  previous: TableVersion | undefined;
  kind: TableVersion['kind'];
  isFullRefresh: boolean;
  /** False for a stream with nothing new, which makes no version. */
  hasWork: boolean;
  columns: Column[];
  inputs: Map<Input, InputData>;
  reads: FlowInput[];
  /** The checkpoint after this batch. */
  checkpoint: Checkpoint;
  files: FromSource<ListedFile>[];
  touched: ListedFile[];
  notes: string[];
}

/** Works out what one batch of a flow reads, and what its table will look like. It writes nothing. */
export class BatchPlanner {
  private readonly plan: BatchPlan;
  /** Where the streams go on from. Undefined where they start at the beginning. */
  private resumed: Checkpoint | undefined;
  private loaded: FromSource<LoadedFile>[] = [];
  private readonly listings = new Map<string, ListedFile[]>();

  constructor(
    private readonly database: Database,
    private readonly tables: TableStore,
    private readonly loader: InputLoader,
    private readonly context: UpdateContext,
    private readonly flow: Flow,
  ) {
    const parameters = parametersOf(flow, context.parameters);
    const checkpoint = { kind: flow.kind, reads: {}, streams: streamsOf(flow), columns: {}, parameters };
    this.plan = {
      previous: undefined,
      kind: 'replace',
      isFullRefresh: false,
      hasWork: false,
      columns: [],
      inputs: new Map(),
      reads: [],
      checkpoint,
      files: [],
      touched: [],
      notes: [],
    };
  }

  async build(versions: Versions, options: CallOptions): Promise<BatchPlan> {
    const { plan, flow } = this;
    const loading = { ...options, parameters: this.context.parameters };
    await this.findStart();
    for (const input of flow.query.inputs) {
      if (input.kind === 'table') plan.inputs.set(input, await this.table(input, versions, loading));
      else {
        const name = input.kind === 'files' ? input.source.path : `system.${input.name}`;
        plan.reads.push({ kind: input.kind, name, version: null, after: null });
        plan.inputs.set(
          input,
          await (input.kind === 'files' ? this.files(input, options) : this.loader.system(input, loading)),
        );
      }
    }
    plan.reads = [...new Map(plan.reads.map((read) => [JSON.stringify(read), read])).values()];
    if (plan.isFullRefresh) this.refuseLoss();

    const { columns } = describeFlow(flow, (input) => shapeOf(dataOf(plan.inputs, input)));
    const existing = this.resumed && plan.previous?.columns;
    plan.columns = evolveColumns(flow, existing ?? [], columns);
    const added = plan.columns.slice(existing?.length ?? Infinity).map(({ name }) => name);
    if (added.length > 0) plan.notes.push(`New columns, NULL in older rows: ${added.join(', ')}.`);
    plan.hasWork ||= !this.resumed || added.length > 0;
    return plan;
  }

  private async findStart(): Promise<void> {
    const { database, plan, flow, context } = this;
    plan.previous = await this.tables.newest(database, flow.table);
    // Once is enough: a retry or a repair goes on from the refresh that the run has already committed.
    plan.isFullRefresh =
      context.fullRefresh.tables.has(flow.table) && !(await wasRefreshedBy(database, flow.table, context.attempts.all));
    const checkpoint = (await readCheckpoints(database, [flow.table])).get(flow.table);
    if (checkpoint && !plan.isFullRefresh) requireContinuity(flow, checkpoint, context.parameters);
    if (plan.previous && checkpoint?.kind === 'streaming_table')
      this.loaded = await loadedFiles(database, plan.previous);
    if (flow.kind === 'streaming_table' && !plan.isFullRefresh) [this.resumed, plan.kind] = [checkpoint, 'append'];
  }

  private async table(input: TableInput, { numbers, drafts }: Versions, options: LoadOptions): Promise<InputData> {
    const number = required(numbers.get(input.table), `a version of ${input.table}`);
    const latest = drafts.get(input.table) ?? (await this.tables.version(this.database, input.table, number));
    const version = await this.loader.version(input, latest, options);
    const after =
      input.stream && this.resumed?.streams.includes(input.table) ? this.resumed.reads[input.table] : undefined;
    if (after !== undefined && version.base_version > after) {
      throw needsFullRefresh(this.flow, `${shortName(input.table)} has been rewritten since this stream last read it.`);
    }
    const data = await this.loader.table(input, version, after);
    this.plan.checkpoint.reads[input.table] = number;
    const kind = input.quarantine ? 'quarantine' : 'table';
    this.plan.reads.push({ kind, name: input.table, version: version.version, after: after ?? null });
    this.plan.hasWork ||= input.stream && data.rows > 0;
    return data;
  }

  private async files(input: FilesInput, options: CallOptions): Promise<InputData> {
    const { plan, resumed } = this;
    const source = streamKey(input);
    // Two reads of one stream share its list of loaded files, so they must see the same ones.
    const listing = this.listings.get(source) ?? (await this.loader.list(input.source));
    this.listings.set(source, listing);
    if (listing.length === 0)
      plan.notes.push(`There are no files in ${input.source.path}. If there should be, check the path.`);
    const loaded = input.stream && resumed ? this.loaded.filter((file) => file.source === source) : [];
    const { fresh, changed, touched, moved } = await compareWithLoaded(listing, loaded);
    if (moved[0]) {
      const message = `${moved[0].path} was loaded before, from another folder. Move it out of ${input.source.path}, or rename it to load its rows again.`;
      throw new TidegateError('source_file_changed', message);
    }
    if (changed[0]) {
      const reason = `${changed[0].path} has changed since it was loaded. Put it back as it was, and deliver new rows in a new file.`;
      throw needsFullRefresh(this.flow, reason, 'source_file_changed');
    }
    const data = await this.loader.files(
      input.source,
      fresh,
      (input.stream && resumed?.columns[source]) || [],
      options,
    );
    if (input.stream) plan.checkpoint.columns[source] = data.columns;
    plan.files.push(...fresh.map((file) => ({ ...file, source: input.stream ? source : `whole ${source}` })));
    plan.touched.push(...touched);
    plan.hasWork ||= input.stream && fresh.length > 0;
    return data;
  }

  private refuseLoss(): void {
    const present = new Set(this.plan.files.map(({ path }) => path));
    const gone = [...new Set(this.loaded.map(({ path }) => path))].filter((path) => !present.has(path));
    if (gone.length === 0 || this.context.fullRefresh.force) return;
    throw new TidegateError(
      'source_files_missing',
      `A full refresh would lose the rows of ${counted(gone.length, 'file')} that it once loaded and no longer finds: ` +
        `${gone.slice(0, 5).join(', ')}${gone.length > 5 ? ', ...' : ''}. Put the files back, or add --force to go without them.`,
      { fullRefresh: [this.flow.table] },
    );
  }
}
