import { tmpdir } from 'node:os';
import { inspect } from 'node:util';

/** The backfill that makes a table's stale slices again. */
export interface BackfillAdvice {
  /** A job that runs the table's pipeline. Null where none does. */
  job: string | null;
  from: string;
  to: string;
  parameters: Record<string, string>;
}

/** A position in a file that a user wrote. Lines and columns start at 1. */
export interface Place {
  file: string;
  line: number;
  column: number;
}

/** One finding about a definition. */
export interface Problem extends Partial<Place> {
  code: string;
  message: string;
}

/** A source file whose rows are to be taken out of a table. */
export interface FileToRetract {
  table: string;
  file: string;
  /** The version that loaded the file, where the table's other loads of that file are to stay. */
  loaded_in?: number;
}

/** What an error knows besides its message: where it is, and what would mend it. */
export interface ErrorDetails {
  at?: Place | undefined;
  problems?: Problem[];
  /** The gates whose passes stopped a task. A repair runs them again. */
  gates?: string[];
  /** The tables whose full refresh mends the error. */
  fullRefresh?: string[];
  /** Whether that full refresh loses something, and so must be forced. */
  needsForce?: boolean;
  /** The job whose run with that full refresh mends the error, where it isn't the failed run's own. */
  job?: string;
  /** The file whose retraction from this table mends the error. */
  retract?: FileToRetract;
  /** The backfill that mends the error. */
  backfill?: BackfillAdvice;
  /** For a column that SQL names and that isn't there: the parts of its name, as they were written. */
  unknownName?: readonly string[];
  /** Where the message quotes a row's value: the same message without it. */
  withoutValues?: string;
  cause?: unknown;
}

/** An error that users meet. Its code is stable, and only the edges turn it into an HTTP or exit status. */
export class TidegateError extends Error {
  constructor(
    readonly code: string,
    /** The message without its place. */
    readonly reason: string,
    readonly details: ErrorDetails = {},
  ) {
    super(details.at ? `${formatPlace(details.at)}: ${reason}` : reason, { cause: details.cause });
  }

  toProblem(): Problem {
    return { code: this.code, message: this.reason, ...this.details.at };
  }
}

export const DATABASE_LOST = 'database_lost';

/** The connection to the database was lost. There is no telling whether what was sent has been committed. */
export class DatabaseLost extends Error {
  constructor(cause: unknown) {
    const isExplained = cause instanceof TidegateError;
    super(isExplained ? cause.message : `The connection to PostgreSQL was lost: ${messageOf(cause)}`, { cause });
  }
}

/** An error as it is stored and served. */
export interface Failure {
  code: string;
  message: string;
  gates?: string[];
  full_refresh?: string[];
  /** Whether the full refresh loses something, and so must be forced. */
  needs_force?: boolean;
  /** The job whose run with that full refresh mends the failure, where it isn't the failed run's own. */
  job?: string;
  /** The file whose retraction from this table mends the failure. */
  retract?: FileToRetract;
  /** The backfill that mends the failure. */
  backfill?: BackfillAdvice;
  /** The earlier runs whose rejections stand in the way, oldest first. They are the ones to repair. */
  repair_runs?: string[];
  /** The message for those who may not read rows, where it differs. It is never served as a field. */
  without_values?: string;
}

/** Changes a failure's message, and its message without values in the same way. */
export function rewordFailure(failure: Failure, reword: (message: string) => string): Failure {
  const reworded = { ...failure, message: reword(failure.message) };
  if (failure.without_values) reworded.without_values = reword(failure.without_values);
  return reworded;
}

/** A failure as it is served. `withValues` says whether the caller may read the values of rows. */
export function showFailure({ without_values, ...failure }: Failure, withValues: boolean): Failure {
  return withValues ? failure : { ...failure, message: without_values ?? failure.message };
}

/** The system's codes for a write that had no room: on the disk, in a quota, or under a limit on a file's size. */
const NO_ROOM_CODES = ['ENOSPC', 'EDQUOT', 'EFBIG'];
const BROKEN_DISK_CODES = ['EROFS', 'EIO'];
const POSTGRES_DISK_FULL = '53100';
/** DuckDB gives no code, but names the file. Where its errors are JSON, the quotes are escaped. */
const ENGINE_NO_ROOM = /"([^"]+?)\\?": (?:No space left on device|Disk quota exceeded|File too large)/;

const isOutOfRoom = (error: unknown) => NO_ROOM_CODES.includes(systemCodeOf(error) ?? '');

class DiskFull extends TidegateError {}

/** The error for a full disk. `holds` names the disk by something that is on it, such as a path. */
export function diskFull(holds: string, cause: unknown): TidegateError {
  const message = `The disk that holds ${holds} is full. Make room on it, and try again. What was committed is safe.`;
  return new DiskFull('storage_failed', message, { cause });
}

export const temporaryDiskFull = (cause: unknown) => diskFull(`the temporary folder ${tmpdir()} (TMPDIR)`, cause);

/**
 * Awaits a write, and names `location` in the error if the disk is full. Node names no path where a write to an open file
 * fails, and such an error is put down to the temporary folder. So whatever writes elsewhere calls this.
 */
export async function namingFullDisk<T>(location: string, work: Promise<T>): Promise<T> {
  try {
    return await work;
  } catch (error) {
    throw isOutOfRoom(error) ? diskFull(location, error) : error;
  }
}

/** Restates the failure of a disk for users. Any other error is returned as it is. */
export function explainDiskError(error: unknown): unknown {
  if (error instanceof DatabaseLost && error.cause instanceof TidegateError) return error.cause;
  const code = systemCodeOf(error) ?? '';
  if (code === POSTGRES_DISK_FULL) return diskFull("Tidegate's database", error);
  if (BROKEN_DISK_CODES.includes(code)) return new TidegateError('storage_failed', messageOf(error), { cause: error });
  return fullDiskBehind(error) ?? error;
}

/** The full disk behind an error or one of its causes. Code that met a full disk may have blamed the file that it was copying. */
function fullDiskBehind(error: unknown): TidegateError | undefined {
  if (!(error instanceof Error)) return undefined;
  if (error instanceof DiskFull) return error;
  if (isOutOfRoom(error))
    return 'path' in error && typeof error.path === 'string' ? diskFull(error.path, error) : temporaryDiskFull(error);
  // Our own messages can quote a row, so only the engine's are searched.
  const engineFile = error instanceof TidegateError ? undefined : ENGINE_NO_ROOM.exec(error.message)?.[1];
  return engineFile === undefined ? fullDiskBehind(error.cause) : diskFull(engineFile, error);
}

/** Turns anything that was thrown into the form in which errors are stored. */
export function toFailure(thrown: unknown): Failure {
  if (thrown instanceof DatabaseLost) return { code: DATABASE_LOST, message: thrown.message };
  const error = explainDiskError(thrown);
  if (!(error instanceof TidegateError)) return { code: 'internal_error', message: messageOf(error) };
  const { gates, fullRefresh, needsForce, job, retract, backfill, withoutValues } = error.details;
  const failure: Failure = { code: error.code, message: error.message };
  if (gates) failure.gates = gates;
  if (fullRefresh) failure.full_refresh = fullRefresh;
  if (needsForce) failure.needs_force = needsForce;
  if (job) failure.job = job;
  if (retract) failure.retract = retract;
  if (backfill) failure.backfill = backfill;
  if (withoutValues) failure.without_values = withoutValues;
  return failure;
}

/** Takes an error that no caller is waiting for. */
export type ErrorReporter = (doing: string, error: unknown, ids?: Readonly<Record<string, string | null>>) => void;

export function formatPlace({ file, line, column }: Partial<Place>): string {
  return [file, line, column].filter((part) => part !== undefined).join(':');
}

export function messageOf(error: unknown): string {
  if (error instanceof AggregateError && !error.message) return messageOf(error.errors[0]);
  if (error instanceof Error) return error.message;
  // WebAssembly runtimes throw plain objects, which `String` turns into "[object Object]".
  return typeof error === 'string' ? error : inspect(error, { breakLength: Infinity });
}

/** The code that Node or PostgreSQL gave an error, such as `ENOENT`. */
export function systemCodeOf(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : undefined;
}

/** Resolves to undefined where the file or folder doesn't exist. */
export async function unlessMissing<T>(work: Promise<T>): Promise<T | undefined> {
  try {
    return await work;
  } catch (error) {
    if (['ENOENT', 'ENOTDIR'].includes(systemCodeOf(error) ?? '')) return undefined;
    throw error;
  }
}

/** Refuses a request if the number that its sender saw, if it gives one, is no longer current. `change` says what happened. */
export function requireAsSeen(seen: number | undefined, found: number, change: string): void {
  if (seen !== undefined && seen !== found)
    throw new TidegateError('changed_meanwhile', `${change}, so nothing was changed. Look again, and repeat it.`);
}

/** Returns a value that an invariant guarantees, and throws if it is missing all the same. */
export function required<T>(value: T | null | undefined, what: string): T {
  if (value === undefined || value === null) throw new Error(`Expected ${what} to exist`);
  return value;
}
