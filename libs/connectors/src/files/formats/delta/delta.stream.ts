import type { TidegateError } from '@tidegate/core';
import { counted } from '@tidegate/core';
import type { BatchFacts, ReadRequest } from '../../../source.planner.js';
import type { FileSource } from '../../file.options.js';
import type { NewFiles, TableCursor } from '../table.format.js';
import type { AddedFile } from './delta.actions.js';
import type { DeltaTable } from './delta.table.js';

/** The files that have the rows which were appended to a Delta table since a stream last read it. */
export async function newFilesOf(
  table: DeltaTable,
  request: ReadRequest<FileSource, TableCursor>,
  batch: BatchFacts,
): Promise<NewFiles> {
  const { snapshot, log } = table;
  const { source, cursor: last } = request;
  const cursor = { table_id: snapshot.metadata.id, version: snapshot.version };
  if (!last) return { ...(await table.listingOf(snapshot.files.values())), cursor, mustStoreCursor: true, notes: [] };

  if (last.table_id !== cursor.table_id || last.version > cursor.version) {
    throw batch.needsFullRefresh(
      `The Delta table ${source.path} has been replaced since this stream last read it.`,
      'source_table_changed',
    );
  }
  const { files, ...found } = log.hasCommitsAfter(last.version)
    ? await appendedAfter(table, last.version, source, batch)
    : notYetLoaded(table, request, batch);
  return { ...(await table.listingOf(files)), ...found, cursor };
}

type Appended = Pick<NewFiles, 'mustStoreCursor' | 'notes'> & { files: Iterable<AddedFile> };

/** Goes through the commits. One that touches only rows which the stream hasn't had yet is no change to it. */
async function appendedAfter(
  { log }: DeltaTable,
  after: number,
  source: FileSource,
  batch: BatchFacts,
): Promise<Appended> {
  const unread = new Map<string, AddedFile>();
  let skipped = 0;
  let mustStoreCursor = false;
  for await (const { version, actions } of log.commitsAfter(after)) {
    const removed = actions.flatMap(({ remove }) => remove ?? []);
    const added = actions.flatMap(({ add }) => add ?? []);
    const changesRows = [...removed, ...added].some(({ dataChange }) => dataChange !== false);
    mustStoreCursor ||= removed.length > 0;
    const isAppend = removed.length === 0 && changesRows;
    const rewritesOnlyUnread = removed.length > 0 && removed.every(({ path }) => unread.has(path));
    // What is neither, and changes no rows, is a compaction of files that the stream has had.
    if (isAppend || rewritesOnlyUnread) {
      for (const { path } of removed) unread.delete(path);
      for (const file of added) unread.set(file.path, file);
    } else if (changesRows) {
      if (!source.skipChangeCommits) throw rowsChanged(source, version, batch);
      skipped++;
    }
  }
  const notes = skipped > 0 ? [`It skipped ${counted(skipped, 'version')} of ${source.path} that changed rows.`] : [];
  return { files: unread.values(), mustStoreCursor, notes };
}

/** Without the commits, the new files can be told only if the table still has every file that the stream has loaded. */
function notYetLoaded(
  table: DeltaTable,
  { source, key }: ReadRequest<FileSource, TableCursor>,
  batch: BatchFacts,
): Appended {
  const files = new Map([...table.snapshot.files.values()].map((file) => [table.nameOf(file), file]));
  for (const path of new Set(batch.loads.filter((load) => load.source === key).map((load) => load.path))) {
    const file = files.get(path);
    if (file && !file.deletionVector?.storageType) {
      files.delete(path);
      continue;
    }
    const reason = `The log of the Delta table ${source.path} has been cleaned up since this stream last read it, and files were rewritten, so its new rows can't be told.`;
    throw batch.needsFullRefresh(reason, 'source_table_changed');
  }
  return { files: files.values(), mustStoreCursor: true, notes: [] };
}

function rowsChanged({ path }: FileSource, version: number, batch: BatchFacts): TidegateError {
  const reason =
    `Version ${version} of the Delta table ${path} changed or deleted rows, which a stream can't follow. ` +
    'Read the table with AUTO CDC FROM SNAPSHOT, or set skipChangeCommits => true to take only appends.';
  return batch.needsFullRefresh(reason, 'source_table_changed');
}
