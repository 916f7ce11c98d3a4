import { connectorOf, type StoredCursor } from '@tidegate/connectors';
import { shortName, TidegateError } from '@tidegate/core';
import {
  type Dataset,
  datasetQuery,
  type DatasetQuery,
  type DatasetShape,
  type Flow,
  type Input,
  inputName,
  isOutside,
  takesDeliveries,
  takesSnapshots,
  whyNeverRefreshed,
} from '@tidegate/definitions';
import type { StoredColumns } from '@tidegate/lake';
import {
  type Column,
  containsKind,
  type DataType,
  findColumn,
  FROM_SNAPSHOT,
  ntzAsStored,
  ntzAsTimestamp,
  RUN_DATE,
  sameType,
  typeName,
  widenedType,
} from '@tidegate/sql';
import type { ViewBasis } from '../refresh/view.basis.js';

/** What a dataset has read, as of its table's newest version. It is stored as it is, in that version's commit. */
export interface Checkpoint {
  kind: Dataset['kind'];
  /** By table, the version that the dataset read, whole or as a stream. */
  reads: Record<string, number>;
  /** The tables that a streaming table has made rows from without following their changes, as in a join. */
  joined?: string[];
  /** The input that had arrived, for a materialized view that is judged date by date. */
  arrivals?: string[];
  /** By `streamKey`, every stream that the table has rows of. */
  streams: Record<string, Stream>;
  /** By `readKey`, the columns that were inferred from a source, which a stream's later input must fit. */
  columns: Record<string, Column[]>;
  /** By `readKey`, the columns that a source last had, where its options don't give them all. Only column lineage uses them. */
  source_columns?: Record<string, Column[]>;
  /**
   * The columns declared as whole numbers or dates, for which the SQL with this fingerprint once gave just those. If a source
   * widens and the same SQL gives 2.7 for such an INT, the batch fails, and doesn't store 2.
   */
  uncut?: { fingerprint: string; columns: string[] };
  /** The names of the ONCE flows that have run. */
  done: string[];
  /** The clauses of AUTO CDC that made the table's rows. */
  cdc: Record<string, string> | null;
  /** The values of the parameters that the dataset's SQL uses. */
  parameters: Record<string, string>;
  /** A materialized view needn't be computed again while its signature stays the same. */
  signature?: string;
  /** For a materialized view: what a later refresh must have in common with this one, to build on it. */
  basis?: ViewBasis;
  /** For a streaming table: whether it has a UNIQUE rule whose keys are indexed. */
  has_key_indexes?: boolean;
  /** For REPLACE WHERE: the slices that the table has, such as one for each date. */
  slices?: Slice[];
  /** Set from a rewind until the table's next batch. */
  is_rewound?: boolean;
}

/** The rows that one batch of REPLACE WHERE wrote, and that a batch with the same predicate replaces. */
export interface Slice {
  /** The values of all the parameters that the batch used, `run_date` included. */
  parameters: Record<string, string>;
  /** The table's versions in which the slice last had rows of input that has been changed since. `until` mended it. */
  stale?: { from: number; until?: number };
}

/** How far one flow has read one source. */
export interface Stream {
  /** The name of the flow that reads the stream. Checkpoints have stored it under this key since format 1. */
  feed: string;
  /** A table's name, or a connector's `streamIdentity`. */
  source: string;
  /** The version of a source table that the stream has come to. */
  version?: number;
  /** The position in a source outside the lake, for a connector that keeps one. */
  cursor?: StoredCursor;
}

type ParameterValues = Readonly<Record<string, string>>;

const WHOLE_READ_PREFIX = 'whole ';

/** These clauses of AUTO CDC decide which events the rules spare. */
const CLAUSES_THAT_SPARE_EVENTS = ['KEYS', 'SEQUENCE BY', 'APPLY AS DELETE WHEN', 'APPLY AS TRUNCATE WHEN'];

/** The stream of an input, before it has read anything. */
export function streamOf(input: Input): Stream {
  const source = isOutside(input) ? connectorOf(input).streamIdentity(input.source) : inputName(input);
  return { feed: input.flow ?? '', source };
}

/** What makes two inputs the same stream, from one deploy to the next. It is stored, so it must never change. */
export function streamKey(input: Input): string {
  const { feed: flow, source } = streamOf(input);
  return flow ? `${flow}: ${source}` : source;
}

/** The key that an input's loads and inferred columns are recorded under. It is stored, so it must never change. */
export function readKey(input: Input): string {
  return input.stream ? streamKey(input) : WHOLE_READ_PREFIX + streamKey(input);
}

/**
 * Gives a stored load its field `isWhole`. A stored load has only its `readKey` to tell that, so stores call this as they
 * read one. No other code looks inside a key.
 */
export function withReadMode<Stored extends { source: string }>(load: Stored): Stored & { isWhole: boolean } {
  // A table can have 200,000 loads, and every pass over them is several times slower if they are copies made by `...`.
  return Object.assign(load, { isWhole: load.source.startsWith(WHOLE_READ_PREFIX) });
}

/** Those of a run's parameters that a dataset's SQL uses, apart from `run_date`. */
export function parametersOf(dataset: Dataset, values: ParameterValues): Record<string, string> {
  const isUsed = (name: string) => name !== RUN_DATE && dataset.query.parameters.some((use) => use.name === name);
  return Object.fromEntries(Object.entries(values).filter(([name]) => isUsed(name)));
}

/** A batch's checkpoint, before the batch has read anything. */
export function carriedOver(dataset: Dataset, resumed: Checkpoint | undefined, values: ParameterValues): Checkpoint {
  const { streams = {}, columns = {}, done = [], joined = [], slices, source_columns } = structuredClone(resumed) ?? {};
  return {
    kind: dataset.kind,
    reads: {},
    joined,
    slices,
    streams,
    columns,
    source_columns,
    done,
    cdc: dataset.cdc?.clauses ?? null,
    parameters: parametersOf(dataset, values),
  };
}

/** Whether the clauses of AUTO CDC differ from those that made the table's rows. */
export function hasNewClauses({ cdc }: Dataset, resumed: Checkpoint): boolean {
  return JSON.stringify(cdc?.clauses ?? null) !== JSON.stringify(resumed.cdc);
}

/** The error of a dataset that can't go on from its checkpoint. */
export class FullRefreshNeeded extends TidegateError {
  constructor(
    code: string,
    /** The message without the advice on how to run a full refresh. */
    readonly explanation: string,
    advice?: { text: string; table: string },
  ) {
    const message = advice ? `${explanation} ${advice.text}` : explanation;
    super(code, message, advice && { fullRefresh: [advice.table] });
  }
}

/** Makes the error for a dataset that can't go on. It advises a full refresh, unless the table must never have one. */
export function needsFullRefresh(dataset: Dataset, reason: string, code = 'needs_full_refresh'): FullRefreshNeeded {
  if (dataset.protectedBy)
    return new FullRefreshNeeded(code, `${reason} ${whyNeverRefreshed(dataset)} Undo the change.`);
  const name = shortName(dataset.table);
  const text = `To build ${name} afresh, run the job with --full-refresh ${name}.`;
  return new FullRefreshNeeded(code, reason, { text, table: dataset.table });
}

/** Throws where the dataset, as it is now, can't go on from its checkpoint. */
export function requireContinuity(dataset: Dataset, checkpoint: Checkpoint, parameters: ParameterValues): void {
  requireSameKind(dataset, checkpoint);
  if (dataset.kind !== 'streaming_table') return;
  requireEventsJudged(dataset, checkpoint);
  requireSameStreams(dataset, checkpoint);
  if (takesDeliveries(dataset)) requireSameParameters(dataset, checkpoint, parameters);
}

function requireSameKind(dataset: Dataset, checkpoint: Checkpoint): void {
  const before = describeKind(checkpoint.kind, checkpoint.cdc);
  const now = describeKind(dataset.kind, dataset.cdc?.clauses ?? null);
  if (before !== now) throw needsFullRefresh(dataset, `It was a ${before}, and is now a ${now}.`);
}

function describeKind(kind: Dataset['kind'], clauses: Checkpoint['cdc']): string {
  if (!clauses) return kind.replace('_', ' ');
  return FROM_SNAPSHOT in clauses ? 'target of AUTO CDC FROM SNAPSHOT' : 'target of AUTO CDC';
}

/** Under other clauses, stored events that the rules once spared could become rows that no rule has judged. */
function requireEventsJudged(dataset: Dataset, checkpoint: Checkpoint): void {
  const hasChanged = (clause: string) => dataset.cdc?.clauses[clause] !== checkpoint.cdc?.[clause];
  const changed = CLAUSES_THAT_SPARE_EVENTS.find(hasChanged);
  const hasEnforcedRule = dataset.expectations.some((rule) => rule.action !== 'warn' || rule.failAbove);
  if (changed && takesSnapshots(dataset))
    throw needsFullRefresh(dataset, `Its ${changed} has changed, and its history was worked out by the old ones.`);
  if (changed && hasEnforcedRule) {
    throw needsFullRefresh(dataset, `Its ${changed} has changed, so its rules must judge all events again.`);
  }
}

/** A named flow can be removed, and its rows stay. But one that came back under another name would load them again. */
function requireSameStreams(dataset: Dataset, checkpoint: Checkpoint): void {
  const streamed = dataset.query.inputs.filter(({ stream }) => stream);
  const currentKeys = new Set(streamed.map(streamKey));
  const newStreams = streamed.filter((input) => !Object.hasOwn(checkpoint.streams, streamKey(input))).map(streamOf);
  const describe = (flow: string) => (flow ? `the flow ${flow}` : 'its own query');

  for (const [key, { feed: flow, source }] of Object.entries(checkpoint.streams)) {
    if (currentKeys.has(key)) continue;
    if (dataset.query.flows.some(({ name }) => name === flow)) {
      throw needsFullRefresh(dataset, `It holds rows from ${source}, which it no longer reads as a stream.`);
    }
    const renamed = newStreams.find((stream) => stream.source === source);
    if (renamed) {
      const reason = `It holds rows from ${source} through ${describe(flow)}, and ${describe(renamed.feed)} would load them again. Keep the old name.`;
      throw needsFullRefresh(dataset, reason);
    }
  }
}

function requireSameParameters(dataset: Dataset, checkpoint: Checkpoint, parameters: ParameterValues): void {
  const stored = new Map(Object.entries(checkpoint.parameters));
  for (const [name, value] of Object.entries(parametersOf(dataset, parameters))) {
    const storedValue = stored.get(name);
    if (storedValue === undefined || storedValue === value) continue;
    const reason = `Its rows were loaded with ${name}=${storedValue}, and this run has ${name}=${value}.`;
    throw needsFullRefresh(dataset, reason, 'parameters_differ');
  }
}

/** A dataset's flows, without the ONCE flows that have run. */
export function pendingFlows({ query }: Dataset, resumed: Checkpoint | undefined): Flow[] {
  return query.flows.filter(({ name, once }) => !(once && resumed?.done.includes(name)));
}

/** The query of a batch in which these flows take part, and whose rows fit the `existing` columns. Those of the other flows stay as they are. */
export function queryOfFlows({ query }: Dataset, flows: Flow[], existing: StoredColumns | undefined): DatasetQuery {
  const storedColumns = existing?.change_columns ?? existing?.columns;
  const target = { ...query.target, storedColumns };
  const hasNamedFlows = query.flows.some(({ name }) => name !== '');
  if (!hasNamedFlows) return { ...query, target };
  return { ...datasetQuery(flows, { ...target, narrowestTypes: storedColumns }), parameters: query.parameters };
}

/** The declared columns in which a cut value can only come of a source that has widened, and not of the SQL as it was written. */
export function uncutColumnsOf({ fingerprint }: Dataset, last: Checkpoint | undefined): string[] {
  return last?.uncut?.fingerprint === fingerprint ? last.uncut.columns : [];
}

/** A streaming table's columns after a batch. New ones go at the end, none is lost, and a type can only widen. */
export function evolveColumns(
  dataset: Dataset,
  existing: StoredColumns | undefined,
  { columns, judged }: DatasetShape,
): StoredColumns {
  return {
    change_columns: dataset.cdc ? withNewColumns(dataset, existing?.change_columns ?? [], judged) : null,
    columns: withNewColumns(dataset, existing?.columns ?? [], columns),
  };
}

function withNewColumns(dataset: Dataset, stored: readonly Column[], incoming: readonly Column[]): Column[] {
  const widened = stored.map((column) => {
    const type = findColumn(incoming, column.name)?.type;
    if (!type || sameType(column.type, type)) return column;
    const wider = widenedType(column.type, type);
    // The query has been made to fit the stored types, unless a column list declares another.
    if (wider && sameType(wider, type)) return { name: column.name, type: wider };
    throw needsFullRefresh(dataset, `${describeNewType(column.name, column.type, type)}.`);
  });
  return [...widened, ...incoming.filter(({ name }) => !findColumn(stored, name))];
}

/** The start of a sentence on a type that a table can't take. */
export function describeNewType(column: string, stored: DataType, incoming: DataType): string {
  return `Its column "${column}" is ${typeName(stored)}, and the query now gives ${typeName(incoming)}`;
}

/**
 * A batch's shape, with `timestamp` for each `timestamp_ntz` that its table can't take. Such a column needs a newer Delta
 * protocol, which the table's readers may lack. So only a new table can have one, or a table that has one now.
 */
export function withoutNewNtz(shape: DatasetShape, existing: StoredColumns | undefined): DatasetShape {
  if (!existing) return shape;
  const hasNtzColumn = existing.columns.some(({ type }) => containsKind(type, 'timestamp_ntz'));
  const kept = (columns: readonly Column[]) =>
    hasNtzColumn
      ? ntzAsStored(columns, existing.columns)
      : columns.map((column) => ({ ...column, type: ntzAsTimestamp(column.type) }));
  // The events of AUTO CDC are in no Delta log, so each of their columns only stays as it is.
  const judged = existing.change_columns ? ntzAsStored(shape.judged, existing.change_columns) : kept(shape.judged);
  return { ...shape, columns: kept(shape.columns), judged };
}

/** The files of hashes that a checkpoint's streams of a database go on from, by their paths from the table's folder. */
export function cursorFilesOf(checkpoint: Checkpoint | undefined): string[] {
  return Object.values(checkpoint?.streams ?? {}).flatMap(({ cursor }) => cursor?.seen ?? []);
}
