import { shortName } from '@tidegate/core';
import type { Definitions, Flow } from './definitions.js';
import { reachable } from './graph.js';

export function streamsTable(flow: Flow, table: string): boolean {
  return flow.query.inputs.some((input) => input.stream && input.kind === 'table' && input.table === table);
}

/** The tables that stream from these, however indirectly. A full refresh of a table forces one of each of them. */
export function streamsBelow({ flows }: Pick<Definitions, 'flows'>, tables: readonly string[]): string[] {
  const readersOf = (table: string) =>
    [...flows.values()].filter((flow) => streamsTable(flow, table)).map((flow) => flow.table);
  return [...reachable(tables, readersOf)];
}

/** Sets `protectedBy`. A refresh of a stream's source would leave a protected stream with no way to go on. */
export function markProtected(flows: ReadonlyMap<string, Flow>): void {
  const sourcesOf = (flow: Flow) =>
    [...flows.values()].filter(({ table, kind }) => kind === 'streaming_table' && streamsTable(flow, table));
  for (const flow of flows.values()) {
    if (flow.allowsFullRefresh !== false) continue;
    flow.protectedBy = flow.table;
    for (const source of reachable([flow], sourcesOf)) source.protectedBy ??= flow.table;
  }
}

export function whyNeverRefreshed({ table, protectedBy = table }: Flow): string {
  const holder = protectedBy === table ? 'it' : `${shortName(protectedBy)}, which streams from it,`;
  return `${shortName(table)} is never built afresh, since ${holder} has 'pipelines.reset.allowed' = 'false'.`;
}
