import { type ErrorDetails, TidegateError } from '@tidegate/core';
import type { Sql } from '@tidegate/database';
import type { Actor } from '@tidegate/events';
import type { ErasedValues } from '@tidegate/pipelines';
import type { RowFilter } from '@tidegate/queries';
import type { DiffRequest, InputsRequest, PreviewRequest } from '@tidegate/sandbox';

/** Which of a quarantine's open rows to replay or discard, and how. */
export interface CloseRequest extends Omit<RowFilter, 'status'> {
  /** For a replay: by column, an expression over the quarantined row that replaces its value. */
  set?: Record<string, string>;
  dry_run?: boolean;
  /** The number of rows that the sender saw the filter find. With any other number, nothing is changed. */
  if_selected?: number;
}

export interface RetractRequest {
  file: string;
  /** The version that loaded the file, to take out only that one of its loads. */
  loaded_in?: number;
  dry_run?: boolean;
}

interface Keyed {
  /** A request that repeats the key of a committed one changes nothing, and gets that one's answer. */
  idempotencyKey?: string;
}

export type CloseOperation = Asked<'replay' | 'discard', CloseRequest> & Keyed;

export interface CorrectRequest {
  where: string;
  /** By column, an expression over the row that replaces its value. */
  set?: Record<string, string>;
  delete?: boolean;
  force?: boolean;
  dry_run?: boolean;
  /** The number of rows that the sender saw change. With any other number, nothing is changed. */
  if_selected?: number;
}

export interface RewindRequest {
  version?: number;
  /** A moment, in ISO 8601. */
  as_of?: string;
  force?: boolean;
  dry_run?: boolean;
  /** The newest version that the sender saw. If the table has another by now, nothing is changed. */
  if_version?: number;
}

/** An erasure once its values have been hashed. The values themselves are never stored, not even for a moment. */
export interface HashedEraseRequest {
  values: ErasedValues;
  /** The paths of the files whose statistics show that they have none of the values. */
  ruled_out: string[];
  force?: boolean;
  dry_run?: boolean;
}

/** An operation that a person asks for. `table` is the name as they wrote it. */
interface Asked<Kind extends string, Request> {
  kind: Kind;
  table: string;
  request: Request;
  actor: Actor;
}

export type RetractOperation = Asked<'retract', RetractRequest>;
export type CorrectOperation = Asked<'correct', CorrectRequest> & Keyed;
export type RewindOperation = Asked<'rewind', RewindRequest>;
export type EraseOperation = Asked<'erase', HashedEraseRequest>;

export interface CompactOperation {
  kind: 'compact';
  table: string;
}

/** Work on a project's folder. It changes no table, and goes to a worker as an operation does. */
export type SandboxOperation =
  | { kind: 'preview'; request: PreviewRequest }
  | { kind: 'diff'; request: DiffRequest }
  | { kind: 'inputs'; request: InputsRequest };

/** An operation, as a control plane hands it to a worker. It is stored as it is, for as long as it is waited on. */
export type OperationRequest =
  | CloseOperation
  | RetractOperation
  | CorrectOperation
  | RewindOperation
  | EraseOperation
  | CompactOperation
  | SandboxOperation;

/** How an operation ended. An error that is none of Tidegate's own has only been logged, by the process that met it. */
export type OperationAnswer =
  | { state: 'done'; result: object }
  | { state: 'refused'; code: string; reason: string; details: Omit<ErrorDetails, 'cause'> }
  | { state: 'crashed'; worker: string };

/** What an operation needs of the process that runs it. */
export interface OperationContext {
  signal: AbortSignal;
  /**
   * Stores the operation's result inside the transaction of its commit, so that it is never done twice. It throws
   * `OperationWithdrawn` if the operation is no longer this process's.
   */
  saveResult(sql: Sql, result: object): Promise<void>;
}

/** The caller has stopped waiting, or has given the operation to another process. This one may commit nothing. */
export class OperationWithdrawn extends Error {
  constructor() {
    super('The operation is no longer with this process');
  }
}

/** Throws unless the actor has said why. `what` starts the message, as in "A correction". */
export function requireReason({ reason }: Actor, what: string): string {
  if (reason?.trim()) return reason;
  throw new TidegateError('invalid_request', `${what} needs a reason, which goes on record. Add one.`);
}
