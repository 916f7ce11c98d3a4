import {
  type CheckedSource,
  checkSource,
  connectorOf,
  type FileSource,
  isSourceCall,
  isSourceKind,
} from '@tidegate/connectors';
import { type Place, required, TidegateError } from '@tidegate/core';
import {
  type AsOf,
  type Bound,
  callOf,
  combineFlows,
  type DatasetTarget,
  type Expression,
  isNotTrue,
  type ParameterUse,
  type ParsedQuery,
  type Query,
  type Relation,
  type Resolution,
  type Source,
  type SqlDialect,
  type SystemSource,
  type TableSource,
  TRACE,
  translateQuery,
} from '@tidegate/sql';
import { type SystemTable, systemTableOf } from './system.tables.js';

/** How a query reads one of its inputs. */
interface Reading {
  stream: boolean;
  /** The named flow that reads the input. Each flow has its own place in a stream. */
  flow?: string;
  /** Whether the query can name the column `_tidegate_trace` of an input that is no stream. Only Tidegate's own queries can. */
  traced?: boolean;
  /** The views that the input is read through, innermost first. */
  views?: { name: string; pipeline: string }[];
  at: Place;
}

export interface TableInput extends Reading {
  kind: 'table';
  table: string;
  quarantine: boolean;
  skipsChanges?: boolean;
  asOf?: AsOf;
  bounds: Bound[];
  givenTo?: TableSource['givenTo'];
}

/** A source outside the lake, which a connector reads. */
export type OutsideInput = Reading & CheckedSource;

export interface SystemInput extends SystemSource, Omit<Reading, 'stream'> {
  name: SystemTable;
}

/** Stored data that a query reads, itself or through views. */
export type Input = TableInput | OutsideInput | SystemInput;

export function isOutside(input: Input): input is OutsideInput {
  return isSourceKind(input.kind);
}

export function runsProgram(input: Input): input is OutsideInput & { kind: 'program' } {
  return input.kind === 'program';
}

/** Whether an input is a table that a query only hands to a program. */
export function isGivenToProgram(input: Input): input is TableInput & Required<Pick<TableInput, 'givenTo'>> {
  return input.kind === 'table' && input.givenTo !== undefined;
}

/** An input's name in reports and lineage. */
export function inputName(input: Input): string {
  if (isOutside(input)) return connectorOf(input).nameOf(input.source);
  return input.kind === 'table' ? input.table : `system.${input.name}`;
}

/** The files that an input reads. Undefined for any input whose loads aren't recorded file by file. */
export function fileSourceOf(input: Input): FileSource | undefined {
  return isOutside(input) ? connectorOf(input).filesOf?.(input.source) : undefined;
}

/** The name of the connection that an input is read through, if there is one. */
export function connectionOf(input: Input): string | undefined {
  return isOutside(input) ? connectorOf(input).connectionOf?.(input.source) : undefined;
}

/** Whether it can be told, without reading an input, that its rows are the same as before. */
export function hasKnownContents(input: Input): boolean {
  return isOutside(input) ? connectorOf(input).contentsMarker !== undefined : input.kind === 'table';
}

/** Whether a stream of this input keeps a file of its own in the folder of the table that it feeds. */
export function writesStateFile(input: Input): boolean {
  return isOutside(input) && connectorOf(input).writesStateFile === true;
}

type Binding = Input | { kind: 'view'; query: Query };

/** A query whose names are looked up. */
export interface BoundQuery {
  query: Query;
  bindings: ReadonlyMap<Source, Binding>;
  inputs: Input[];
  parameters: ParameterUse[];
}

/** One of the queries that fill a table. Its name is empty for the table's own. */
export interface Flow extends BoundQuery {
  name: string;
  once: boolean;
  /** The predicate of REPLACE WHERE: the rows that each batch replaces, and the only ones that it may write. */
  replaceWhere?: Expression;
}

/** All the queries that fill a table, as one. */
export interface DatasetQuery extends Pick<BoundQuery, 'inputs' | 'parameters'> {
  flows: Flow[];
  target: DatasetTarget;
}

/** Finds what each source of a query means. `lookUp` gives a table's full name, or a view's query. */
export function bindQuery(
  parsed: ParsedQuery,
  lookUp: (source: TableSource) => string | BoundQuery,
  how: Pick<Reading, 'flow' | 'traced'> = {},
): BoundQuery {
  const bindings = new Map<Source, Binding>();
  const parameters = new Set(parsed.parameters);
  const bind = (source: Source, binding: Binding) =>
    bindings.set(source, binding.kind === 'view' ? binding : { ...binding, ...how });
  const bindTableOrView = (source: TableSource) => {
    const found = lookUp(source);
    const { stream, quarantine, asOf, skipsChanges, bounds, givenTo, at } = source;
    if (typeof found === 'string') {
      bind(source, { kind: 'table', table: found, stream, quarantine, asOf, skipsChanges, bounds, givenTo, at });
      return;
    }
    if (asOf)
      throw new TidegateError('invalid_sql', 'A view is not stored, so it has no versions. Remove AS OF.', { at });
    bind(source, { kind: 'view', query: found.query });
    for (const [inner, binding] of found.bindings) bind(inner, binding);
    for (const parameter of found.parameters) parameters.add(parameter);
  };

  for (const source of parsed.sources) {
    const { stream, at } = source;
    if (isSourceCall(source)) bind(source, { ...checkSource(source), stream, at });
    else if (source.kind === 'system') bind(source, { ...source, name: systemTableOf(source) });
    else bindTableOrView(source);
  }
  const inputs = [...bindings.values()].filter((binding) => binding.kind !== 'view');
  return { query: parsed.query, bindings, inputs, parameters: [...parameters] };
}

/** A view's query, with each of its inputs marked as read through that view. */
export function throughView(bound: BoundQuery, view: { name: string; pipeline: string }): BoundQuery {
  const bindings = new Map<Source, Binding>();
  for (const [source, binding] of bound.bindings)
    bindings.set(source, binding.kind === 'view' ? binding : { ...binding, views: [...(binding.views ?? []), view] });
  return { ...bound, bindings, inputs: [...bindings.values()].filter((binding) => binding.kind !== 'view') };
}

/** Combines a table's flows. `more` are parameters that no flow uses itself, such as those of the table's rules. */
export function datasetQuery(flows: Flow[], target: DatasetTarget, more: readonly ParameterUse[] = []): DatasetQuery {
  return {
    flows,
    target,
    inputs: flows.flatMap(({ inputs }) => inputs),
    parameters: [...flows.flatMap(({ parameters }) => parameters), ...more],
  };
}

/** Whether an input's rows bring their traces along. */
export const hasTraces = ({ stream, traced }: Input) => stream || traced === true;

/** Translates a query for an engine. `relationOf` gives an input's rows: its columns, its hidden ones and then, if it `hasTraces`, its trace. */
export function translateBound(
  bound: BoundQuery | DatasetQuery,
  relationOf: (input: Input) => Omit<Relation, 'streaming'>,
  dialect?: SqlDialect,
  resolution?: Resolution,
): Relation {
  if ('flows' in bound) {
    // A flow that runs once leaves to the others what they replace, so that the first batch has no row twice.
    const replaced = bound.flows.flatMap(({ replaceWhere }) => replaceWhere ?? []).map(isNotTrue);
    const [first, ...others] = replaced;
    const isLeftAlone = first && others.length > 0 ? callOf('and', first, ...others) : first;
    const flows = bound.flows.map((flow) => ({
      ...translateBound(flow, relationOf, dialect, resolution),
      where: flow.replaceWhere ?? isLeftAlone,
    }));
    return combineFlows(flows, bound.target, dialect);
  }
  const relation = translateQuery(
    bound.query,
    (source) => {
      const binding = required(bound.bindings.get(source), 'a binding for each source');
      if (binding.kind === 'view') return { view: binding.query };
      const { hidden = [], ...rows } = relationOf(binding);
      return { ...rows, hidden: hasTraces(binding) ? [...hidden, TRACE] : hidden, streaming: binding.stream };
    },
    dialect,
    resolution,
  );
  // One of Tidegate's own queries says what its rows' traces are by selecting that column last.
  const selectsTrace = relation.columns.at(-1)?.name === TRACE.name && bound.inputs.some(({ traced }) => traced);
  return selectsTrace ? { ...relation, columns: relation.columns.slice(0, -1), hidden: [TRACE] } : relation;
}
