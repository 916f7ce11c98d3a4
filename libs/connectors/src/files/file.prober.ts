import type { ProbeHistory, Shape, SourceRuntime } from '../connector.js';
import type { ListedFile } from './file.lister.js';
import { openFiles } from './file.opener.js';
import type { FileSource } from './file.options.js';
import { fileShape } from './file.shape.js';
import { listSource } from './source.lister.js';

// A probe reads no more than this. A column that only later files have is left for the run to find.
const MAX_FILES = 200;
const MAX_BYTES = 100_000_000;

/** The columns of a source's first files. Undefined where a schema gives them all, or no file has any. */
export async function probeFiles(
  declared: FileSource,
  history: ProbeHistory,
  runtime: SourceRuntime,
): Promise<Shape | undefined> {
  if (!fileShape(declared).open) return undefined;
  const knownColumns = history.columns;
  const { source, listing } = await listSource(declared, runtime.roots);
  // A table's log has given the columns.
  if (!fileShape(source).open) return fileShape(source);
  const unread = knownColumns.length === 0 ? listing : listing.filter(({ path }) => !history.loadedPaths.has(path));
  const sample = firstWithinLimits(unread);
  const { data } = await openFiles({ source, listed: sample, knownColumns }, runtime);
  if (data.columns.length === 0) return undefined;
  return { ...fileShape(source, data.columns), open: sample.length < unread.length };
}

/** The first file is taken whatever its size. */
function firstWithinLimits(files: readonly ListedFile[]): ListedFile[] {
  const taken: ListedFile[] = [];
  let bytes = 0;
  for (const file of files.slice(0, MAX_FILES)) {
    bytes += file.size;
    if (bytes > MAX_BYTES && taken.length > 0) break;
    taken.push(file);
  }
  return taken;
}
