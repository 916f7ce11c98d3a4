import { type Place, required, TidegateError } from '@tidegate/core';
import type {
  AsOf,
  ParameterUse,
  ParsedQuery,
  Query,
  Relation,
  Source,
  Sources,
  SystemSource,
  TableSource,
} from '@tidegate/sql';
import { type FileSource, readFileSource } from './file-source.js';
import { type SystemTable, systemTableOf } from './system.tables.js';

export interface TableInput {
  kind: 'table';
  table: string;
  stream: boolean;
  quarantine: boolean;
  asOf?: AsOf;
  at: Place;
}

export interface SystemInput extends SystemSource {
  name: SystemTable;
}

export interface FilesInput {
  kind: 'files';
  source: FileSource;
  stream: boolean;
}

/** Stored data that a query reads, itself or through views. */
export type Input = TableInput | FilesInput | SystemInput;

/** A query whose names are looked up. */
export interface BoundQuery {
  query: Query;
  bindings: ReadonlyMap<Source, Input | { kind: 'view'; query: Query }>;
  inputs: Input[];
  parameters: ParameterUse[];
}

/** `lookUp` gives a table's full name, or a view's query. */
export function bindQuery(parsed: ParsedQuery, lookUp: (source: TableSource) => string | BoundQuery): BoundQuery {
  const bindings = new Map<Source, Input | { kind: 'view'; query: Query }>();
  const parameters = new Set(parsed.parameters);
  for (const source of parsed.sources) {
    if (source.kind === 'files') {
      bindings.set(source, { kind: 'files', source: readFileSource(source), stream: source.stream });
      continue;
    }
    if (source.kind === 'system') {
      bindings.set(source, { ...source, name: systemTableOf(source) });
      continue;
    }
    const found = lookUp(source);
    const { stream, quarantine, asOf, at } = source;
    if (typeof found === 'string') {
      bindings.set(source, { kind: 'table', table: found, stream, quarantine, asOf, at });
      continue;
    }
    if (asOf)
      throw new TidegateError('invalid_sql', 'A view is not stored, so it has no versions. Remove AS OF.', { at });
    bindings.set(source, { kind: 'view', query: found.query });
    for (const [inner, binding] of found.bindings) bindings.set(inner, binding);
    for (const parameter of found.parameters) parameters.add(parameter);
  }
  const inputs = [...bindings.values()].filter((binding) => binding.kind !== 'view');
  return { query: parsed.query, bindings, inputs, parameters: [...parameters] };
}

/** What the translator needs to know of a bound query's sources. */
export function sourcesOf(bound: BoundQuery, relationOf: (input: Input) => Omit<Relation, 'streaming'>): Sources {
  return (source) => {
    const binding = required(bound.bindings.get(source), 'a binding for each source');
    return binding.kind === 'view' ? { view: binding.query } : { ...relationOf(binding), streaming: binding.stream };
  };
}
