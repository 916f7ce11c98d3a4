import { TidegateError } from '@tidegate/core';
import type { SourceListing } from '../table.format.js';
import type { DeltaTable } from './delta.table.js';

/**
 * Throws where OPTIMIZE has moved the rows of a retracted file into one that is about to be read. A commit that changes
 * that file's rows counts as their mending. What the log no longer has can't be found.
 */
export async function refuseRetractedRows(
  table: DeltaTable,
  { source, listing }: SourceListing,
  retractedPaths: ReadonlySet<string>,
): Promise<void> {
  if (retractedPaths.size === 0 || listing.length === 0) return;
  // By the name of each file that has retracted rows, the name of the file that they first came in.
  const firstNames = new Map([...retractedPaths].map((path) => [path, path]));
  for await (const { actions } of table.log.commitsAfter(-1)) {
    const compacted = actions.flatMap(({ remove }) => (remove?.dataChange === false ? remove : []));
    const firstName = compacted.map((file) => firstNames.get(table.nameOf(file))).find((name) => name !== undefined);
    if (firstName === undefined) continue;
    for (const { add } of actions) if (add) firstNames.set(table.nameOf(add), firstName);
  }

  for (const { path } of listing) {
    const firstName = firstNames.get(path);
    if (firstName === undefined || firstName === path) continue;
    const message = `${firstName} was retracted, and OPTIMIZE has since mixed its rows with others, so they can't be left out. Delete them in the Delta table ${source.path}.`;
    throw new TidegateError('source_table_changed', message, { at: source.at });
  }
}
