import type { BatchFacts, ReadRequest, StoredCursor } from '../../source.planner.js';
import type { DataRoots } from '../data.roots.js';
import type { ListedFile } from '../file.lister.js';
import type { FileSource } from '../file.options.js';

/** A source's files as they are now. `source` has the options to read them by, which a table's log adds to. */
export interface SourceListing {
  source: FileSource;
  listing: ListedFile[];
}

/** A format in which a log says which files count. The log, and no folder, also tells a stream what is new. */
export interface TableFormat {
  list(source: FileSource, roots: DataRoots): Promise<SourceListing>;
  /** A JSON value that changes with the table, and costs less than `list`. */
  marker(source: FileSource, roots: DataRoots): Promise<unknown>;
  /** Lists the files of a batch: all of them, or for a stream those that it has not had. */
  listToLoad(
    request: ReadRequest<FileSource, TableCursor>,
    known: { batch: BatchFacts; retractedPaths: ReadonlySet<string> },
    roots: DataRoots,
  ): Promise<NewFiles>;
}

/** Where a stream stands in a table's log. It is stored as it is, in the checkpoint. */
export interface TableCursor extends StoredCursor {
  table_id: string;
  version: number;
}

export interface NewFiles extends SourceListing {
  /** Where a stream stands after these files. */
  cursor?: TableCursor;
  /** Whether the cursor must be stored even if there are no new files. */
  mustStoreCursor?: boolean;
  notes: string[];
}
