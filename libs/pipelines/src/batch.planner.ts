import { counted, listed, required, shortName, TidegateError } from '@tidegate/core';
import type { Database } from '@tidegate/database';
import {
  describeFlow,
  nameOf,
  type Feed,
  type FilesInput,
  type Flow,
  type FlowQuery,
  type Input,
  type PostgresInput,
  type TableInput,
} from '@tidegate/definitions';
import { dataOf, shapeOf, type InputData, type SchemaChange } from '@tidegate/engine';
import type { TableVersion } from '@tidegate/lake';
import { originOf, type ListedFile } from '@tidegate/sources';
import { canFail } from '@tidegate/sql';
import {
  carriedOver,
  evolveColumns,
  hasNewClauses,
  needsFullRefresh,
  pendingFeeds,
  queryOfFeeds,
  requireContinuity,
  streamKey,
  streamOf,
  type Checkpoint,
  type StoredColumns,
} from './checkpoint.policy.js';
import { loadsOf, readCheckpoints, wasRefreshedIn, type FromSource, type Load } from './checkpoint.store.js';
import { chooseFiles, type FileChoice } from './file.planner.js';
import type { FlowInput } from './flow.report.js';
import type { InputLoader, LoadOptions } from './input.loader.js';
import type { UpdateContext } from './update.context.js';
import type { Lake, Origin } from './version.builder.js';

/** The version to read of each table. `drafts` has those that an atomic update has yet to commit. */
export interface Versions {
  numbers: ReadonlyMap<string, number>;
  drafts: ReadonlyMap<string, TableVersion>;
}

/** What one feed, or all of them, read. */
interface Reading {
  /** Whether there is anything new. */
  hasWork: boolean;
  inputs: Map<Input, InputData>;
  reads: FlowInput[];
  files: FromSource<ListedFile>[];
  touched: ListedFile[];
  retracts: Origin[];
  schemaChanges: SchemaChange[];
}

export interface BatchPlan extends Reading, StoredColumns {
  previous: TableVersion | undefined;
  kind: 'append' | 'replace';
  isFullRefresh: boolean;
  /** Whether the rows of AUTO CDC are to be made again, although no event touches them. */
  recomputes: boolean;
  query: FlowQuery;
  /** The checkpoint before this batch, and after it. */
  last: Checkpoint | undefined;
  checkpoint: Checkpoint;
  notes: string[];
}

const nothingRead = (): Reading => ({
  hasWork: false,
  inputs: new Map(),
  reads: [],
  files: [],
  touched: [],
  retracts: [],
  schemaChanges: [],
});

/** Works out what one batch of a flow reads, and what its table will look like. It changes no record. */
export class BatchPlanner {
  private previous: TableVersion | undefined;
  private last: Checkpoint | undefined;
  /** Where the streams go on from. Undefined where they start at the beginning. */
  private resumed: Checkpoint | undefined;
  private loads: Load[] = [];
  private readonly notes = new Set<string>();
  /** Two reads of one source must see the same rows. */
  private readonly choices = new Map<string, FileChoice>();
  private readonly copies = new Map<string, InputData>();

  constructor(
    private readonly database: Database,
    private readonly lake: Lake,
    private readonly loader: InputLoader,
    private readonly context: UpdateContext,
    private readonly flow: Flow,
    private readonly options: LoadOptions,
  ) {}

  async build(versions: Versions): Promise<BatchPlan> {
    const { flow, context, options } = this;
    const isFullRefresh = await this.findStart();
    const { previous, last, resumed } = this;
    let checkpoint = carriedOver(flow, resumed, context.parameters);
    const [all, feeds] = [nothingRead(), [] as Feed[]];
    for (const feed of pendingFeeds(flow, resumed)) {
      const next = structuredClone(checkpoint);
      const reading = await this.readFeed(feed, versions, next);
      if (!reading) continue;
      checkpoint = next;
      feeds.push(feed);
      all.hasWork ||= reading.hasWork;
      all.inputs = new Map([...all.inputs, ...reading.inputs]);
      for (const key of ['reads', 'files', 'touched', 'retracts', 'schemaChanges'] as const)
        Object.assign(all, { [key]: distinct<object>([...all[key], ...reading[key]]) });
    }
    if (isFullRefresh) this.refuseLoss();
    if (Object.keys(checkpoint.streams).length > 1) await this.leaveOutRetracted(all);

    const existing = resumed && previous;
    const plan: BatchPlan = {
      ...all,
      ...{ previous, last, checkpoint, isFullRefresh, columns: [], change_columns: null, notes: [...this.notes] },
      kind: flow.kind === 'streaming_table' && !isFullRefresh ? 'append' : 'replace',
      recomputes: resumed !== undefined && hasNewClauses(flow, resumed),
      query: queryOfFeeds(flow, feeds, existing),
    };
    if (feeds.length === 0) {
      // To stand as it is, or to pass, it would have to have been computed.
      if (plan.kind === 'replace' && (previous || flow.expectations.some(canFail)))
        throw new TidegateError('input_not_ready', plan.notes.join(' '));
      return plan;
    }
    const shape = await this.loader.engine.withDialect(
      (dialect) =>
        describeFlow({ ...flow, query: plan.query }, (input) => shapeOf(dataOf(plan.inputs, input)), dialect),
      options,
    );
    Object.assign(plan, evolveColumns(flow, existing, shape));
    const added = plan.columns.slice(existing?.columns.length ?? Infinity).map(({ name }) => name);
    if (added.length > 0) plan.notes.push(`New columns, NULL in older rows: ${added.join(', ')}.`);
    plan.hasWork ||= !resumed || added.length > 0 || plan.recomputes || plan.retracts.length > 0;
    return plan;
  }

  /** Returns whether this is a full refresh. */
  private async findStart(): Promise<boolean> {
    const { database, flow, context } = this;
    const [previous, checkpoints] = await Promise.all([
      this.lake.tables.newest(database, flow.table),
      readCheckpoints(database, [flow.table]),
    ]);
    [this.previous, this.last] = [previous, checkpoints.get(flow.table)];
    // Once is enough: a retry or a repair goes on from the refresh that the run has already committed.
    const isFullRefresh =
      context.fullRefresh.tables.has(flow.table) && !(await wasRefreshedIn(database, flow.table, context.runId));

    if (this.last && !isFullRefresh) requireContinuity(flow, this.last, context.parameters);
    if (this.previous && this.last?.kind === 'streaming_table') this.loads = await loadsOf(database, this.previous);
    if (flow.kind === 'streaming_table' && !isFullRefresh) this.resumed = this.last;
    return isFullRefresh;
  }

  /** Undefined where an input has yet to show its columns. */
  private async readFeed(feed: Feed, versions: Versions, checkpoint: Checkpoint): Promise<Reading | undefined> {
    const reading = { ...nothingRead(), hasWork: feed.once };
    if (feed.once) checkpoint.done.push(feed.name);
    for (const input of feed.inputs) {
      if (input.stream) checkpoint.streams[streamKey(input)] ??= streamOf(input);
      if (input.kind !== 'table')
        reading.reads.push({ kind: input.kind, name: nameOf(input), version: null, after: null });
      const data = await (input.kind === 'table'
        ? this.table(input, versions, reading, checkpoint)
        : input.kind === 'files'
          ? this.files(input, reading, checkpoint)
          : input.kind === 'postgres'
            ? this.postgres(input, checkpoint)
            : this.loader.system(input, this.options));
      if (!data) return undefined;
      reading.inputs.set(input, data);
      reading.hasWork ||= input.stream && data.kind === 'table' && data.rows > 0;
    }
    return reading;
  }

  private async table(input: TableInput, { numbers, drafts }: Versions, reading: Reading, checkpoint: Checkpoint) {
    const { tables } = this.lake;
    const [name, number, key] = [shortName(input.table), numbers.get(input.table), streamKey(input)];
    if (number === undefined) {
      this.notes.add(`It waits for ${name}, which has had no input yet.`);
      return undefined;
    }
    const latest = drafts.get(input.table) ?? (await tables.version(this.database, input.table, number));
    const version = await this.loader.version(input, latest, this.options);
    const after = input.stream ? this.resumed?.streams[key]?.version : undefined;
    if (after !== undefined && version.base_version > after)
      throw needsFullRefresh(this.flow, `${name} has been rewritten since this stream last read it.`);
    const parts = await tables.partsOf(this.database, version, after);
    checkpoint.reads[input.table] = number;
    if (input.stream) checkpoint.streams[key] = { ...streamOf(input), version: number };
    const { quarantine } = input;
    reading.reads.push({
      kind: quarantine ? 'quarantine' : 'table',
      name: input.table,
      version: version.version,
      after: after ?? null,
    });
    if (after !== undefined) {
      reading.retracts.push(
        ...parts.flatMap(({ retracted }) => retracted.map(({ origin, path }) => ({ origin, path }))),
      );
      const skipped = parts.filter(({ kind, change_columns }) => kind === 'merge' && change_columns && !quarantine);
      if (skipped.length > 0)
        this.notes.add(`It skipped ${counted(skipped.length, 'version')} of ${name} that changed rows.`);
    }
    return {
      kind: 'table' as const,
      quarantine,
      ...tables.dataOf(version, parts, quarantine ? 'quarantine' : 'rows', after !== undefined),
    };
  }

  private async files(input: FilesInput, reading: Reading, checkpoint: Checkpoint): Promise<InputData | undefined> {
    const { flow, resumed, options } = this;
    const { sources } = this.loader;
    const source = input.stream ? streamKey(input) : `whole ${streamKey(input)}`;
    const ledger = {
      loads: input.stream && resumed ? this.loads.filter((load) => load.source === source && !load.retracted) : [],
      barred: this.loads.filter(({ retracted }) => retracted),
    };
    const choice = this.choices.get(source) ?? (await chooseFiles(sources, flow, input, ledger, options.signal));
    this.choices.set(source, choice);
    for (const note of choice.notes) this.notes.add(note);

    const known = (choice.files.length === 0 ? this.last : input.stream ? resumed : undefined)?.columns[source] ?? [];
    const mark = ({ path }: ListedFile) => originOf(flow.table, (this.previous?.version ?? -1) + 1, path);
    const { data, changes } = await sources.files(input.source, choice.files, known, options, mark);
    if (data.columns.length === 0) {
      this.notes.add(`The columns of ${input.source.path} are unknown until it has rows, or read_files has a schema.`);
      return undefined;
    }
    // Columns that only stood in for missing files must not bind the first real ones.
    if (choice.files.length > 0 || resumed || !input.stream) checkpoint.columns[source] = data.columns;
    reading.files.push(...choice.files.map((file) => ({ ...file, source })));
    reading.touched.push(...choice.touched);
    reading.retracts.push(
      ...choice.replaced.map(({ version, path }) => ({ origin: originOf(flow.table, version, path), path })),
    );
    reading.schemaChanges.push(...changes);
    reading.hasWork ||= input.stream && choice.files.length > 0;
    return data;
  }

  private async postgres(input: PostgresInput, checkpoint: Checkpoint): Promise<InputData> {
    const { flow, lake, options } = this;
    const key = input.stream ? streamKey(input) : `whole ${nameOf(input)}`;
    const copied = this.copies.get(key);
    if (copied) return copied;
    const position = this.resumed?.streams[key]?.cursor;
    const seen = lake.folder.seenPath(flow.table, this.context.attemptId, flow.query.inputs.indexOf(input));
    const stream = { position, seen, seenBefore: position && lake.folder.absolutePath(flow.table, position.seen) };
    await lake.folder.prepare(flow.table);
    const { data, position: next } = await this.loader.sources.postgres(
      input.source,
      options,
      input.stream ? stream : undefined,
    );
    if (next)
      required(checkpoint.streams[key], 'a stream').cursor = {
        ...next,
        seen: lake.folder.relativePath(flow.table, seen),
      };
    this.copies.set(key, data);
    return data;
  }

  /** Where a file's rows come by two paths, one can bring its retraction while the other still brings rows. */
  private async leaveOutRetracted({ inputs, retracts }: Reading): Promise<void> {
    const parts = this.resumed && this.previous ? await this.lake.tables.partsOf(this.database, this.previous) : [];
    const origins = [...parts.flatMap(({ retracted }) => retracted), ...retracts].map(({ origin }) => origin);
    for (const [{ stream }, data] of inputs) if (stream && data.kind === 'table') data.without.push(...origins);
  }

  private refuseLoss(): void {
    const present = new Set([...this.choices.values()].flatMap(({ listing }) => listing.map(({ path }) => path)));
    const gone = [
      ...new Set(this.loads.flatMap(({ path, retracted }) => (retracted || present.has(path) ? [] : path))),
    ];
    if (gone.length === 0 || this.context.fullRefresh.force) return;
    throw new TidegateError(
      'source_files_missing',
      `A full refresh would lose the rows of ${counted(gone.length, 'file')} that it once loaded and no longer finds: ` +
        `${gone.slice(0, 5).join(', ')}${gone.length > 5 ? ', ...' : ''}. Put the files back, or add --force to go without them.`,
      { fullRefresh: [this.flow.table] },
    );
  }
}

const distinct = <Item>(items: readonly Item[]) => [
  ...new Map(items.map((item) => [JSON.stringify(item), item])).values(),
];

/** For the run's summary. A new column of the table has a note of its own. */
export function describeChanges(changes: readonly SchemaChange[]): string[] {
  const words = {
    rescued: 'Not in the schema, so rescued',
    ignored: 'Not in the schema, so ignored',
    missing: 'Missing, so NULL',
  };
  return Object.entries(words).flatMap(([kind, text]) => {
    const found = changes.filter(({ change }) => change === kind).map(({ column, file }) => `${column} (${file})`);
    return found.length > 0
      ? [`${text}: ${listed(found.length > 10 ? [...found.slice(0, 10), 'others'] : found)}.`]
      : [];
  });
}
