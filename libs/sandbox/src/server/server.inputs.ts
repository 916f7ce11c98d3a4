import {
  connectorOf,
  type FileSource,
  formatOf,
  type ListedFile,
  listSource,
  openFiles,
  originOf,
  someNames,
} from '@tidegate/connectors';
import { counted, required, shortName } from '@tidegate/core';
import type { Database } from '@tidegate/database';
import {
  type Dataset,
  type Definitions,
  fileSourceOf,
  type Flow,
  type GatedView,
  gatedViewsAmong,
  type Input,
  inputName,
  type Pipeline,
  runsProgram,
  standInReader,
  type TableInput,
  tablesRead,
} from '@tidegate/definitions';
import type { InputData } from '@tidegate/engine';
import type { Lake, TableVersion } from '@tidegate/lake';
import {
  asInput,
  type Checkpoint,
  type InputLoader,
  listedAmong,
  type LoadOptions,
  loadsOf,
  type ReadGuard,
  readKey,
  retractedBeside,
  retractedFiles,
  streamKey,
} from '@tidegate/pipelines';
import type { Revision } from '@tidegate/revisions';
import type { BatchInputs, SandboxTools } from '../sandbox.batch.js';
import { type SandboxTable, wholeOf } from '../sandbox.table.js';

/** What a sandbox on a server works with, for the length of one request. */
export interface ServerTools extends SandboxTools {
  database: Database;
  lake: Lake;
  loader: InputLoader;
  guard: ReadGuard;
  options: SandboxTools['options'] & LoadOptions;
}

/** A version of a streaming table, with how far its streams had come by then. */
export interface TablePosition {
  version: TableVersion;
  checkpoint: Checkpoint;
}

/** What to read for one dataset. */
export interface InputOrder {
  dataset: Dataset;
  /** The definitions that the dataset is part of: the folder's, or the deployed ones. */
  definitions: Definitions;
  /** The deployed definitions, whose gates decide which stored versions are read. */
  deployed: Revision;
  /** The tables that stand in for stored ones. */
  standIns: ReadonlyMap<string, SandboxTable>;
  /** Streams give the input that the table had at this position. Without it, they give all that there is. */
  until: TablePosition | undefined;
}

/** The origin that a sandbox marks a source file's rows with. */
export const originInSandbox = (path: string) => originOf('sandbox', 0, path);

/** A database or a Delta table gives only its present rows, so it can't be told what a stream had of it at an earlier version. */
export function keepsEarlierInput(input: Input): boolean {
  const files = fileSourceOf(input);
  return !input.stream || input.kind === 'table' || (files !== undefined && !formatOf(files).isTable);
}

/** Reads the inputs of one dataset from a server's tables and sources, from their beginning. It changes no record. */
export class ServerInputs {
  constructor(
    private readonly tools: ServerTools,
    private readonly order: InputOrder,
    /** Collects sentences for the report. */
    private readonly notes: Set<string>,
  ) {}

  /** Flows that wait for an input's first rows are left out. */
  async load(flows: readonly Flow[]): Promise<BatchInputs> {
    const versions = await this.allowedVersions();
    const ready: BatchInputs = { flows: [], inputs: new Map() };
    for (const flow of flows) {
      const inputs = new Map<Input, InputData>();
      for (const input of flow.inputs) {
        const data = await this.loadOne(input, versions.get(input));
        if (data) inputs.set(input, data);
      }
      if (inputs.size < flow.inputs.length) continue;
      ready.flows.push(flow);
      for (const [input, data] of inputs) ready.inputs.set(input, data);
    }
    return ready;
  }

  private async loadOne(input: Input, version: number | undefined): Promise<InputData | undefined> {
    if (input.kind === 'table') return this.loadTable(input, version);
    if (runsProgram(input)) {
      this.notes.add(
        `It was not built, since only a run starts ${connectorOf(input).describe(input.source)}. Its readers get its stored rows.`,
      );
      return undefined;
    }
    const source = fileSourceOf(input);
    if (!keepsEarlierInput(input))
      this.notes.add(`It read ${inputName(input)} as that is now, since its earlier rows are not kept.`);
    if (source) return this.loadFiles(input, source);
    // A recorded test takes all of a source's columns, and picks its own rows.
    return this.tools.loader.whole(input, { ...this.tools.options, skipsNoFiles: true });
  }

  private async loadTable(input: TableInput, allowed: number | undefined): Promise<InputData | undefined> {
    const { database, lake, loader, options } = this.tools;
    const { notes } = this;
    const { standIns, until } = this.order;
    const standIn = input.asOf ? undefined : standIns.get(input.table);
    if (standIn) return wholeOf(standIn, input);
    if (allowed === undefined) {
      notes.add(`It waits for ${shortName(input.table)}, which has had no input yet.`);
      return undefined;
    }

    let version = await loader.version(input, await lake.tables.version(database, input.table, allowed), options);
    const position = input.stream ? until?.checkpoint.streams[streamKey(input)]?.version : undefined;
    if (position !== undefined && position < version.version) {
      const earlier = await lake.tables.version(database, input.table, position);
      if (earlier.expired)
        notes.add(`The version of ${shortName(input.table)} that it last read has expired, so it read the newest.`);
      else version = earlier;
    }
    return asInput(await loader.table(input, version, options), input.quarantine);
  }

  private async loadFiles(input: Input, declared: FileSource): Promise<InputData | undefined> {
    const { loader, options } = this.tools;
    const { notes } = this;
    const { until } = this.order;
    const key = readKey(input);
    const runtime = loader.sources.runtime(options);
    const { source, listing } = await listSource(declared, runtime.roots);
    const isResumed = input.stream && keepsEarlierInput(input);
    const hasPosition = until !== undefined && isResumed && Object.hasOwn(until.checkpoint.streams, key);
    let listed = await this.unretracted(listing);
    if (hasPosition) listed = await this.loadedBy(until.version, key, listed);

    const knownColumns = hasPosition ? (until.checkpoint.columns[key] ?? []) : [];
    const request = { source, listed, knownColumns, originOf: ({ path }: ListedFile) => originInSandbox(path) };
    const { data } = await openFiles(request, runtime);
    if (data.columns.length > 0) return data;
    notes.add(`The columns of ${source.path} are unknown until it has rows, or read_files has a schema.`);
    return undefined;
  }

  /** Leaves out the files that were retracted from the table, or from one beside it. */
  private async unretracted(listing: ListedFile[]): Promise<ListedFile[]> {
    const { database, loader } = this.tools;
    const { dataset, definitions } = this.order;
    const own = (await retractedFiles(database)).filter(({ table }) => table === dataset.table);
    const beside = await retractedBeside(database, definitions, dataset);
    const retracted = await listedAmong(loader.sources, listing, [...own, ...beside]);
    return listing.filter((file) => !retracted.has(file));
  }

  /** Picks the files that one stream of the table had loaded by this version. */
  private async loadedBy(version: TableVersion, key: string, listing: ListedFile[]): Promise<ListedFile[]> {
    const loads = (await loadsOf(this.tools.database, version)).filter(
      ({ source, retracted }) => source === key && !retracted,
    );
    const loaded = new Set(loads.map(({ path }) => path));
    const present = new Set(listing.map(({ path }) => path));
    const gone = [...loaded].filter((path) => !present.has(path)).map((path) => ({ path }));
    if (gone.length > 0)
      this.notes.add(
        `It lacks the rows of ${counted(gone.length, 'file')} that it once loaded and no longer finds: ${someNames(gone)}.`,
      );
    const waiting = listing.filter(({ path }) => !loaded.has(path));
    if (waiting.length > 0)
      this.notes.add(
        `It leaves out ${counted(waiting.length, 'file')} that no run has loaded yet: ${someNames(waiting)}.`,
      );
    return listing.filter(({ path }) => loaded.has(path));
  }

  /** The version of each stored table that the deployed gates let the dataset read. A table that was never written has none. */
  private async allowedVersions(): Promise<Map<Input, number | undefined>> {
    const { database, lake } = this.tools;
    const { dataset, definitions, standIns } = this.order;
    // A table that stands in for a stored one has no versions, so AS OF still reads the stored one.
    const isReadFromLake = ({ table, asOf }: TableInput) => asOf !== undefined || !standIns.has(table);
    const inputs = dataset.query.inputs.filter((input) => input.kind === 'table').filter(isReadFromLake);
    const newest = await lake.tables.newestNumbers(database, tablesRead(dataset), 'changed_version');
    const written = inputs.filter(({ table }) => newest.has(table));
    const versions = new Map<Input, number | undefined>(written.map((input) => [input, newest.get(input.table)]));

    // A view is behind the gates of its own pipeline, even where its reader is not.
    const pipeline = required(definitions.pipelines.get(dataset.pipeline), 'a pipeline');
    const own: Pick<GatedView, 'reader' | 'inputs'> = { reader: pipeline, inputs: written };
    const throughViews = gatedViewsAmong(definitions, written).filter(({ reader }) =>
      [...reader.behind].some((gate) => !pipeline.behind.has(gate)),
    );
    for (const { reader, inputs: read } of [own, ...throughViews]) {
      const tables = written.filter((input) => read.includes(input));
      const passed = await this.passedVersions(reader, tables);
      for (const input of tables) versions.set(input, passed.get(input.table) ?? versions.get(input));
      for (const [table, version] of passed) {
        if (version < (newest.get(table) ?? 0))
          this.notes.add(`It read ${shortName(table)} at version ${version}, since no later one has passed its gates.`);
      }
    }
    return versions;
  }

  /** Asks the deployed gates. One that only the folder has can't have passed anything yet, and gets a forecast instead. */
  private async passedVersions(pipeline: Pipeline, inputs: readonly TableInput[]): Promise<Map<string, number>> {
    const { deployed } = this.order;
    const gates = [...pipeline.behind]
      .flatMap((name) => deployed.pipelines.get(name) ?? [])
      .filter(({ isGate }) => isGate);
    const isOfOthers = ({ table }: TableInput) =>
      (deployed.datasets.get(table)?.pipeline ?? pipeline.name) !== pipeline.name;
    const others = inputs.filter(isOfOthers);
    if (gates.length === 0 || others.length === 0) return new Map();

    const names = gates.map(({ name }) => name);
    const tables = new Map(others.map(({ table, at }) => [table, at]));
    const reader = { ...standInReader(deployed, pipeline.name, names, tables), unchecked: pipeline.unchecked };
    return this.tools.guard.lastPassedVersions(deployed, reader, this.tools.options.signal);
  }
}
