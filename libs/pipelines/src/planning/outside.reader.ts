import {
  type BatchFacts,
  connectorOf,
  type PlannedFiles,
  type SourceKind,
  type SourcePlanner,
  type StateFile,
} from '@tidegate/connectors';
import { required } from '@tidegate/core';
import {
  type Dataset,
  inputName,
  isGivenToProgram,
  isOutside,
  type OutsideInput,
  replacesRows,
  runsProgram,
  tablesRead,
  takesSnapshots,
} from '@tidegate/definitions';
import { listedAmong } from '../fitness/twin.files.js';
import { sourceAsInput } from '../reading/data.query.js';
import { type GivenTable, writeInputFolder } from '../reading/input.folder.js';
import { originOfLoad } from '../stores/checkpoint.store.js';
import { type BatchStart, emptyReading, type PlanningTools, type Reading } from './batch.plan.js';
import { type Checkpoint, needsFullRefresh, readKey } from './checkpoint.policy.js';

type AnySourcePlanner = SourcePlanner<OutsideInput['source']>;

/** Has the connectors plan one batch's reads from outside the lake, and keeps the checkpoint for them. */
export class OutsideReader {
  /** By the key of each read of files so far: the files that its source has. */
  readonly listings = new Map<string, PlannedFiles>();
  private readonly planners = new Map<SourceKind, AnySourcePlanner>();

  constructor(
    private readonly start: BatchStart,
    private readonly resumed: Checkpoint | undefined,
    private readonly tools: PlanningTools,
  ) {}

  /** Undefined where the source has yet to show its columns. */
  async read(
    input: OutsideInput,
    checkpoint: Checkpoint,
    earlierInputs: Reading['inputs'],
  ): Promise<Reading | undefined> {
    const key = readKey(input);
    const planned = await this.plannerOf(input).plan({
      source: input.source,
      stream: input.stream,
      key,
      storedColumns: this.start.last?.columns[key] ?? [],
      keepsColumns: this.resumed !== undefined && (input.stream || takesSnapshots(this.start.dataset)),
      cursor: this.resumed?.streams[key]?.cursor,
      stateFile: this.stateFileOf(input),
      writeInputs: (folder) =>
        writeInputFolder(this.tools.loader.engine, folder, tablesGivenTo(input, earlierInputs), this.tools.options),
    });
    for (const note of planned.notes) this.tools.notes.add(note);
    if (planned.files) this.listings.set(key, planned.files);
    if (!planned.data) return undefined;

    if (planned.columns) checkpoint.columns[key] = planned.columns;
    if (planned.cursor) required(checkpoint.streams[key], 'a stream').cursor = planned.cursor;
    const { toLoad = [], touched = [], replaced = [] } = planned.files ?? {};
    return {
      ...emptyReading(),
      hasWork: planned.hasNewInput,
      inputs: new Map([[input, sourceAsInput(planned.data)]]),
      files: toLoad.map((file) => ({ ...file, source: key, isWhole: !input.stream })),
      touched,
      retracts: replaced.map(originOfLoad),
      schemaChanges: planned.schemaChanges ?? [],
    };
  }

  private plannerOf(input: OutsideInput): AnySourcePlanner {
    const existing = this.planners.get(input.kind);
    if (existing) return existing;
    const { loader, options } = this.tools;
    const skipsNoFiles = options.skipsNoFiles === true || needsWholeSources(this.start.dataset);
    const planner = connectorOf(input).newPlanner(
      this.batchFacts(),
      loader.sources.runtime({ ...options, skipsNoFiles }),
    );
    this.planners.set(input.kind, planner);
    return planner;
  }

  private batchFacts(): BatchFacts {
    const { dataset, previous, loads, filesRetractedBeside } = this.start;
    return {
      table: dataset.table,
      version: previous ? previous.version + 1 : 0,
      isResumed: this.resumed !== undefined,
      loads,
      retractedElsewhere: (files) => listedAmong(this.tools.loader.sources, files, filesRetractedBeside),
      pathsRetractedElsewhere: filesRetractedBeside.map(({ path }) => path),
      needsFullRefresh: (reason, code) => needsFullRefresh(dataset, reason, code),
      runCommand: (command) => this.tools.context.runCommand(command),
    };
  }

  private stateFileOf(input: OutsideInput): StateFile {
    const { table, query } = this.start.dataset;
    const { lake, context } = this.tools;
    return {
      async prepare() {
        await lake.folder.prepare(table);
        const path = lake.folder.seenPath(table, context.attemptId, query.inputs.indexOf(input));
        return { path, storedName: lake.folder.relativePath(table, path) };
      },
      locate: (storedName) => lake.folder.absolutePath(table, storedName),
    };
  }
}

/** The tables among a flow's inputs that are there for this source, each once. */
function tablesGivenTo(source: OutsideInput, inputs: Reading['inputs']): GivenTable[] {
  const given = new Map<string, GivenTable>();
  for (const [input, data] of inputs) {
    const isForSource = isGivenToProgram(input) && runsProgram(source) && input.givenTo.program === source.source.name;
    if (isForSource && data.kind === 'table') given.set(input.givenTo.as, { name: input.givenTo.as, data });
  }
  return [...given.values()];
}

/**
 * Whether a source must give more than one read of it asks for. Two reads of one source share their rows. And REPLACE WHERE
 * runs its query for other dates too, to see what a change in a table has done to them.
 */
function needsWholeSources(dataset: Dataset): boolean {
  const names = dataset.query.inputs.filter(isOutside).map(inputName);
  return new Set(names).size < names.length || (replacesRows(dataset) && tablesRead(dataset).length > 0);
}
