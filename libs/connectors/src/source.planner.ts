import type { TidegateError } from '@tidegate/core';
import type { Column } from '@tidegate/sql';
import type { LoadedFile } from './files/file.ledger.js';
import type { ListedFile } from './files/file.lister.js';
import type { Command, CommandEnd } from './programs/program.source.js';
import type { SchemaChange, SourceData } from './source.data.js';

/** Decides what one batch reads from sources of one kind. Two reads of one source must get the same rows. */
export interface SourcePlanner<Source, Cursor extends StoredCursor = StoredCursor> {
  plan(request: ReadRequest<Source, Cursor>): Promise<PlannedRead<Cursor>>;
}

/** A stream's position, as its checkpoint stores it. A connector adds fields of its own. */
export interface StoredCursor {
  /** The stream's state file, from the table's folder, if it has one. */
  seen?: string;
}

/** What a planner is told about the batch, and about the table that the batch writes. */
export interface BatchFacts {
  table: string;
  /** The version of the table that the batch will commit. */
  version: number;
  /** Whether streams go on from the table's checkpoint. If not, they start at the beginning. */
  isResumed: boolean;
  /** The table's loads under any key, oldest first: those whose rows it has, and those that were retracted. */
  loads: readonly FileLoad[];
  /** Finds those of some files that were retracted from another table, and that this table must leave out too. */
  retractedElsewhere(files: readonly ListedFile[]): Promise<Iterable<ListedFile>>;
  /** The paths of the files that were retracted from other tables, and that this table must leave out too. */
  pathsRetractedElsewhere: readonly string[];
  /** Makes the error for a stream that can't go on, with advice on a full refresh. */
  needsFullRefresh(reason: string, code: string): TidegateError;
  /** Starts a program as part of the batch's attempt, and waits for its end. */
  runCommand(command: Command): Promise<CommandEnd>;
}

/** One time that a table loaded a file. */
export interface FileLoad extends LoadedFile {
  /** The `ReadRequest.key` of the read that loaded the file. */
  source: string;
  /** The name that the table had then. */
  loadedAs: string;
  version: number;
  retracted: boolean;
}

/** One read of a source by one flow. */
export interface ReadRequest<Source, Cursor> {
  source: Source;
  stream: boolean;
  /** The key that the table records this read under. It is only to be compared. */
  key: string;
  /** The `PlannedRead.columns` that the table's last batch stored under this key. */
  storedColumns: Column[];
  /** Whether the input must fit `storedColumns`, as that of a stream or a snapshot must. Otherwise it gives its columns afresh. */
  keepsColumns: boolean;
  /** Where the stream stopped. Undefined where it starts at the beginning. */
  cursor: Cursor | undefined;
  stateFile: StateFile;
  /** Makes a folder with a copy of each table that the query gives to the source, as it does to a program. */
  writeInputs(folder: string): Promise<void>;
}

/** A file in the table's folder that is committed with the batch, for state that is too large for a checkpoint. */
export interface StateFile {
  /** Makes the folder, and gives the path to write and the name to store in the cursor. */
  prepare(): Promise<{ path: string; storedName: string }>;
  /** The path of the file that an earlier batch stored under this name. */
  locate(storedName: string): string;
}

/** What a batch reads from one source, and what its checkpoint is to say afterwards. */
export interface PlannedRead<Cursor = StoredCursor> {
  /** Undefined while the source's columns are unknown. The flow then sits this batch out. */
  data: SourceData | undefined;
  /** Whether a stream has input that it hasn't read before. */
  hasNewInput: boolean;
  /** Sentences for the run's summary. */
  notes: string[];
  /** The stream's next position. Undefined leaves the checkpoint's as it is. */
  cursor?: Cursor;
  /** The columns that later input must fit. Undefined leaves the checkpoint's as they are. */
  columns?: Column[];
  schemaChanges?: SchemaChange[];
  /** Set by a connector that has `filesOf`. */
  files?: PlannedFiles;
}

export interface PlannedFiles {
  /** All the files that the source has now. A Delta stream that goes on lists only the new ones. */
  listing: ListedFile[];
  /** Whether a log says which files count, as that of a Delta table does. Then it is no fault that one has gone. */
  hasLog: boolean;
  /** Whether a file that has gone may have had rows that the table was meant to keep. */
  mayLoseRows: boolean;
  /** The files that the batch loads. */
  toLoad: ListedFile[];
  /** The loaded files that have a new time and the same content. */
  touched: ListedFile[];
  /** The earlier loads whose rows the batch takes out. */
  replaced: FileLoad[];
}
