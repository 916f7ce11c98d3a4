import { TidegateError } from '@tidegate/core';
import type { SourceRuntime } from '../connector.js';
import type { BatchFacts, FileLoad, PlannedFiles, ReadRequest } from '../source.planner.js';
import type { FileLedger } from './file.ledger.js';
import type { ListedFile } from './file.lister.js';
import { someNames } from './file.notes.js';
import type { FileSource } from './file.options.js';
import type { NewFiles, TableCursor, TableFormat } from './formats/table.format.js';
import { listSource, tableFormatOf } from './source.lister.js';

/** Which of a source's files a batch reads, with sentences about those that it doesn't. */
export interface FileChoice extends Omit<NewFiles, 'listing'> {
  files: PlannedFiles;
}

type FileRequest = ReadRequest<FileSource, TableCursor>;

const noteOnRetracted = (files: readonly ListedFile[]) =>
  `${someNames(files)}: retracted, and left out until it changes.`;

/** Decides which of a source's files a batch reads. It throws where a file must not be loaded or left out. */
export function chooseFiles(request: FileRequest, batch: BatchFacts, runtime: SourceRuntime): Promise<FileChoice> {
  const table = tableFormatOf(request.source);
  return table ? chooseFromTable(table, request, batch, runtime) : chooseFromFolder(request, batch, runtime);
}

/** A file that a table's log names is whole, and never changes. */
async function chooseFromTable(
  table: TableFormat,
  request: FileRequest,
  batch: BatchFacts,
  { roots }: SourceRuntime,
): Promise<FileChoice> {
  const { source, stream } = request;
  const retractedHere = new Set(batch.loads.filter(({ retracted }) => stream && retracted).map(({ path }) => path));
  const retractedPaths = new Set([...retractedHere, ...batch.pathsRetractedElsewhere]);
  const { listing, ...found } = await table.listToLoad(request, { batch, retractedPaths }, roots);
  const retracted = new Set([
    ...listing.filter(({ path }) => retractedHere.has(path)),
    ...(await batch.retractedElsewhere(listing)),
  ]);
  const notes = retracted.size > 0 ? [...found.notes, noteOnRetracted([...retracted])] : found.notes;
  // RESTORE adds files again that the table had before.
  const loaded = new Set(loadsOfStream(request, batch).map(({ path }) => path));
  const toLoad = listing.filter((file) => !retracted.has(file) && !loaded.has(file.path));
  const mayLoseRows = source.skipChangeCommits;
  return { ...found, notes, files: { listing, hasLog: true, mayLoseRows, toLoad, touched: [], replaced: [] } };
}

/** Compares the files that are there with those that were loaded. */
async function chooseFromFolder(
  request: FileRequest,
  batch: BatchFacts,
  { roots, ledger, signal }: SourceRuntime,
): Promise<FileChoice> {
  const { source, stream } = request;
  const notes: string[] = [];
  const loads = loadsOfStream(request, batch);
  const { listing } = await listSource(source, roots, new Set(loads.map(({ path }) => path)));
  if (listing.length === 0) notes.push(`There are no files in ${source.path}. If there should be, check the path.`);

  const { fresh, changed, touched, moved } = await ledger.compare(listing, loads);
  if (moved[0]) throw fileMoved(moved[0], source);

  const allowed = stream ? await withoutRetracted(fresh, batch.loads, ledger) : fresh;
  const wanted = new Set([...allowed, ...changed]);
  for (const file of await batch.retractedElsewhere([...wanted])) wanted.delete(file);
  const retracted = [...fresh, ...changed].filter((file) => !wanted.has(file));
  if (retracted.length > 0) notes.push(noteOnRetracted(retracted));

  const growing = [...(await ledger.growing([...wanted], signal))];
  if (growing.length > 0) {
    if (!stream) throw stillWritten(growing);
    notes.push(`${someNames(growing)}: still being written, and left for the next run.`);
    for (const file of growing) wanted.delete(file);
  }

  const reloaded = changed.filter((file) => wanted.has(file));
  const replaces = source.onChange === 'replace';
  if (reloaded[0]) {
    if (source.onChange === 'fail') throw fileChanged(reloaded[0], batch);
    notes.push(`${someNames(reloaded)}: changed, so ${replaces ? 'its rows are swapped' : 'loaded again'}.`);
  }
  const reloadedPaths = new Set(reloaded.map(({ path }) => path));
  const replaced = replaces ? loads.filter(({ path }) => reloadedPaths.has(path)) : [];
  const toLoad = listing.filter((file) => wanted.has(file));
  return { source, notes, files: { listing, hasLog: false, mayLoseRows: true, toLoad, touched, replaced } };
}

/** The stream's loads so far, oldest first. There are none for a whole read, or for a stream that starts afresh. */
function loadsOfStream({ stream, key }: FileRequest, batch: BatchFacts): FileLoad[] {
  if (!stream || !batch.isResumed) return [];
  return batch.loads.filter((load) => load.source === key && !load.retracted);
}

/** A retracted file stays out under a new name too. But a copy of it that the table has also loaded is a file of its own. */
async function withoutRetracted(
  files: readonly ListedFile[],
  loads: readonly FileLoad[],
  ledger: FileLedger,
): Promise<ListedFile[]> {
  const retractedLoads = loads.filter(({ retracted }) => retracted);
  if (retractedLoads.length === 0) return [...files];
  const keptPaths = new Set(loads.filter(({ retracted }) => !retracted).map(({ path }) => path));
  const { fresh, changed, moved } = await ledger.compare(files, retractedLoads, true);
  return [...fresh, ...changed, ...moved.filter(({ path }) => keptPaths.has(path))];
}

function fileMoved(file: ListedFile, source: FileSource): TidegateError {
  const message = `${file.path} was loaded before, under another path. Give it its old name back, or move it out of ${source.path}. To load its rows a second time, copy it to a new name.`;
  return new TidegateError('source_file_changed', message);
}

function stillWritten(files: readonly ListedFile[]): TidegateError {
  const message = `${someNames(files)} is still being written. Repair the run once it is complete.`;
  return new TidegateError('source_file_growing', message);
}

function fileChanged(file: ListedFile, batch: BatchFacts): TidegateError {
  const reason = `${file.path} has changed since it was loaded. Put it back as it was, or set on_change => 'replace' to swap its rows, or 'append' to load it again.`;
  return batch.needsFullRefresh(reason, 'source_file_changed');
}
