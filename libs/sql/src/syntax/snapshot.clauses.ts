import type { Place } from '@tidegate/core';
import { BOOLEAN } from '../data-type.js';
import type { SelectItem } from './ast.js';
import type { Cdc } from './statement.ast.js';

// A snapshot is turned into change events, so that from there on its table is like any other of AUTO CDC.

/** The column of an event that has the time of its snapshot. */
export const SNAPSHOT_TIME = '__snapshot_at';
/** The column of an event that says whether its key was missing from the snapshot. */
export const SNAPSHOT_DELETE = '__is_deleted';

/** The entry among the clauses of AUTO CDC that marks a flow of snapshots. Checkpoints store it. */
export const FROM_SNAPSHOT = 'FROM SNAPSHOT';

/** The select items that make events of a snapshot's rows. */
export function snapshotItems(at: Place): SelectItem[] {
  return [
    { kind: 'expression', expression: { kind: 'call', name: 'current_timestamp', args: [], at }, alias: SNAPSHOT_TIME },
    { kind: 'expression', expression: { kind: 'literal', type: BOOLEAN, text: 'false', at }, alias: SNAPSHOT_DELETE },
  ];
}

/** The clauses that were written, with those that say how the events of snapshots are applied. */
export function withSnapshotClauses(written: Omit<Cdc, 'sequence'>): Cdc {
  const { at, clauses, columns = { names: [], except: true } } = written;
  return {
    ...written,
    isOfSnapshots: true,
    sequence: { kind: 'column', parts: [SNAPSHOT_TIME], at },
    deleteWhen: { kind: 'column', parts: [SNAPSHOT_DELETE], at },
    columns: columns.except ? { names: [...columns.names, SNAPSHOT_TIME, SNAPSHOT_DELETE], except: true } : columns,
    clauses: { [FROM_SNAPSHOT]: '', ...clauses },
  };
}
