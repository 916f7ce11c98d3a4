import { shortName } from '@tidegate/core';
import {
  type Flow,
  type Input,
  inputName,
  isOutside,
  type SystemInput,
  type TableInput,
  takesSnapshots,
} from '@tidegate/definitions';
import type { TableVersion } from '@tidegate/lake';
import { asInput } from '../reading/data.query.js';
import {
  type BatchStart,
  emptyReading,
  mergeReadings,
  type PlanningTools,
  type Reading,
  type Versions,
} from './batch.plan.js';
import { type Checkpoint, streamKey, streamOf } from './checkpoint.policy.js';
import { OutsideReader } from './outside.reader.js';
import { canChangeRows, rowsSince, type StreamRows } from './stream.rows.js';

/** Works out what each flow of one batch reads. Its methods note in `checkpoint` how far they have read. */
export class FlowReader {
  readonly outside: OutsideReader;

  constructor(
    private readonly start: BatchStart,
    private readonly resumed: Checkpoint | undefined,
    private readonly versions: Versions,
    private readonly tools: PlanningTools,
  ) {
    this.outside = new OutsideReader(start, resumed, tools);
  }

  /** Undefined where an input has yet to show its columns. `checkpoint` is then only partly updated, and of no use. */
  async read(flow: Flow, checkpoint: Checkpoint): Promise<Reading | undefined> {
    const isAlwaysWork = flow.once || flow.replaceWhere !== undefined || takesSnapshots(this.start.dataset);
    let reading: Reading = { ...emptyReading(), hasWork: isAlwaysWork };
    if (flow.once) checkpoint.done.push(flow.name);
    for (const input of flow.inputs) {
      if (input.stream) checkpoint.streams[streamKey(input)] ??= streamOf(input);
      const ofInput = await this.readInput(input, flow, checkpoint, reading);
      if (!ofInput) return undefined;
      reading = mergeReadings(reading, ofInput);
    }
    return reading;
  }

  /** `soFar` is what the flow's earlier inputs have read, which a program may be given. */
  private async readInput(
    input: Input,
    flow: Flow,
    checkpoint: Checkpoint,
    soFar: Reading,
  ): Promise<Reading | undefined> {
    if (input.kind === 'table') return this.readTable(input, flow, checkpoint);
    const reading = isOutside(input)
      ? await this.outside.read(input, checkpoint, soFar.inputs)
      : await this.readSystemTable(input);
    reading?.reads.push({ kind: input.kind, name: inputName(input), version: null, after: null });
    return reading;
  }

  private async readSystemTable(input: SystemInput): Promise<Reading> {
    const { loader, options } = this.tools;
    const data = await loader.system(input, options);
    return { ...emptyReading(), inputs: new Map([[input, data]]) };
  }

  private async readTable(input: TableInput, flow: Flow, checkpoint: Checkpoint): Promise<Reading | undefined> {
    const { database, lake, loader, options, notes } = this.tools;
    const { table, stream, quarantine } = input;
    const latestNumber = this.versions.numbers.get(table);
    if (latestNumber === undefined) {
      notes.add(`It waits for ${shortName(table)}, which has had no input yet.`);
      return undefined;
    }
    const latest = this.versions.drafts.get(table) ?? (await lake.tables.version(database, table, latestNumber));
    const version = await loader.version(input, latest, options);
    const after = stream ? this.resumed?.streams[streamKey(input)]?.version : undefined;
    const { data, retracts, revision } = await this.rowsOf(input, after, version);

    checkpoint.reads[table] = latestNumber;
    if (stream) checkpoint.streams[streamKey(input)] = { ...streamOf(input), version: latestNumber };
    const followsChanges = flow.replaceWhere !== undefined || (stream && !flow.once && !canChangeRows(input, version));
    return {
      ...emptyReading(),
      hasWork: stream && data.rows > 0,
      inputs: new Map([[input, asInput(data, quarantine)]]),
      reads: [
        { kind: quarantine ? 'quarantine' : 'table', name: table, version: version.version, after: after ?? null },
      ],
      retracts,
      revisions: revision && revision.gone.rows > 0 ? [revision] : [],
      followed: new Map(stream && followsChanges ? [[input, version]] : []),
      joined: followsChanges ? [] : [table],
    };
  }

  /** All the rows of a version or, for a stream that has read up to the version `after`, those that are new to it. */
  private async rowsOf(input: TableInput, after: number | undefined, version: TableVersion): Promise<StreamRows> {
    const { database, lake, loader, options } = this.tools;
    if (after !== undefined) return rowsSince(this.start.dataset, input, { after, version }, this.tools);
    // A stream has work if it has rows, whether or not its WHERE keeps any. So none of its files is skipped.
    const data = input.stream
      ? await lake.tables.data(database, version, input.quarantine ? 'quarantine' : 'data')
      : await loader.table(input, version, options);
    return { data, retracts: [] };
  }
}
