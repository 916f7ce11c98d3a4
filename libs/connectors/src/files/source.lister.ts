import type { DataRoots } from './data.roots.js';
import { listFiles, listFolder } from './file.lister.js';
import type { FileSource } from './file.options.js';
import { deltaFormat } from './formats/delta/delta.format.js';
import { refuseRemovedFiles } from './formats/delta/delta.table.js';
import type { SourceListing, TableFormat } from './formats/table.format.js';

/** The reader of a source's log. Undefined for plain files. */
export function tableFormatOf({ format }: FileSource): TableFormat | undefined {
  return format === 'delta' ? deltaFormat : undefined;
}

/** The files that a source has now, and the options to read them by. An empty file counts only if it is among `hadRows`. */
export async function listSource(
  source: FileSource,
  roots: DataRoots,
  hadRows: ReadonlySet<string> = new Set(),
): Promise<SourceListing> {
  const table = tableFormatOf(source);
  if (table) return table.list(source, roots);
  const { files, deltaTables } = await listFolder(source, roots, hadRows);
  if (source.format === 'parquet') {
    for (const folder of deltaTables) await refuseRemovedFiles(folder, files, source, roots);
  }
  return { source, listing: files };
}

/** A JSON value that changes whenever a source's rows may have. */
export function markerOf(source: FileSource, roots: DataRoots): Promise<unknown> {
  return tableFormatOf(source)?.marker(source, roots) ?? listFiles(source, roots);
}
