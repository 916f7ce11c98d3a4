import type { Source } from '@tidegate/sql';
import type { Connector } from './connector.js';
import { filesConnector } from './files/files.connector.js';
import { postgresConnector } from './postgres/postgres.connector.js';
import { programConnector } from './programs/program.connector.js';

/** Every kind of source, under the `kind` that the parser gives its table function. */
const CONNECTORS = {
  files: filesConnector,
  postgres: postgresConnector,
  program: programConnector,
};

type Connectors = typeof CONNECTORS;

export type SourceKind = keyof Connectors;

/** The kinds of source, in the order in which they are registered. */
export const SOURCE_KINDS = Object.keys(CONNECTORS) as readonly SourceKind[];

/** A table function that reads a source, as it was parsed. */
export type SourceCall = Parameters<Connectors[SourceKind]['readOptions']>[0];

/** A source of any kind, with its checked options. */
export type CheckedSource = {
  [Kind in SourceKind]: { kind: Kind; source: ReturnType<Connectors[Kind]['readOptions']> };
}[SourceKind];

export function isSourceKind(kind: string): kind is SourceKind {
  return Object.hasOwn(CONNECTORS, kind);
}

export function isSourceCall(source: Source): source is SourceCall {
  return isSourceKind(source.kind);
}

/** The connector of a call or a checked source. Give it only calls and options of that same kind. */
export function connectorOf({ kind }: { kind: SourceKind }): Connector<SourceCall, CheckedSource['source']> {
  return CONNECTORS[kind];
}

/** Checks the options of a call, and throws if one is wrong. */
export function checkSource(call: SourceCall): CheckedSource {
  // The compiler can't see that the connector of a kind gives options of that kind.
  return { kind: call.kind, source: connectorOf(call).readOptions(call) } as CheckedSource;
}
