import { type Place, required } from '@tidegate/core';
import type { ParameterUse, ParsedQuery, Query, Relation, Source, Sources, TableSource } from '@tidegate/sql';
import { type FileSource, readFileSource } from './file-source.js';

export interface TableInput {
  kind: 'table';
  table: string;
  stream: boolean;
  quarantine: boolean;
  at: Place;
}

export interface FilesInput {
  kind: 'files';
  source: FileSource;
  stream: boolean;
}

/** Stored data that a query reads, itself or through views. */
export type Input = TableInput | FilesInput;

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
    const found = lookUp(source);
    if (typeof found === 'string') {
      const { stream, quarantine, at } = source;
      bindings.set(source, { kind: 'table', table: found, stream, quarantine, at });
      continue;
    }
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
