import { quarantineColumns } from '@tidegate/definitions';
import type { CallOptions, InputData } from '@tidegate/engine';
import {
  type BatchPaths,
  type CatalogFile,
  dataOfFiles,
  filesOf,
  type Part,
  type Retraction,
  revisedFolderOf,
  type TableData,
  type TableVersion,
  withMoreRows,
  type WrittenFile,
} from '@tidegate/lake';
import { locate } from '@tidegate/storage';
import type { ChangeTools } from '../reading/changed.rows.js';
import { asInput, queryOver } from '../reading/data.query.js';
import { storeRows } from '../reading/key.set.js';
import { type PickedRows, readPicked } from './row.picker.js';

/** The files of a version that had some rows, and those that take their place without them. */
export interface Removal {
  removed: CatalogFile[];
  added: WrittenFile[];
  /** The number of rows that the table loses. For AUTO CDC they are events. */
  rows: number;
  /** The number of open rows that its quarantine loses. */
  quarantined: number;
  /** For AUTO CDC: the events that go, whose keys' rows must be made again. */
  events?: TableData;
}

/** Small files are written again together, up to this many rows. A larger one stays a file of its own. */
const ROWS_PER_FILE = 250_000;

/** Writes again, without the picked rows and those of the loads `without`, the files that have picked rows. */
export async function removeRows(
  tools: ChangeTools,
  version: TableVersion,
  picks: readonly PickedRows[],
  { paths, without = [] }: { paths: BatchPaths; without?: readonly Pick<Retraction, 'origin'>[] },
): Promise<Removal> {
  const { database, lake } = tools;
  const removal: Removal = { removed: [], added: [], rows: 0, quarantined: 0 };
  for (const picked of picks.filter(({ files }) => files.length > 0)) {
    const { part, ids, files, count } = picked;
    const folder = revisedFolderOf(paths, part);
    await lake.folder.store.prepare(folder);
    for (const [index, old] of inChunks(files).entries()) {
      const path = locate(folder, `${index}.parquet`);
      removal.added.push(...(await rewriteFiles(tools, version, { part, old, without, exceptIds: ids }, { path })));
    }
    removal.removed.push(...files);
    removal[part === 'quarantine' ? 'quarantined' : 'rows'] += count;
    if (part === 'changes') removal.events = await storeRows(tools, await readPicked(tools, version, picked, 't.*'));
  }

  const removedPaths = new Set(removal.removed.map(({ path }) => path));
  const indexes = await filesOf(database, version, ['keys']);
  removal.removed.push(...indexes.filter(({ index_of }) => index_of && removedPaths.has(index_of.path)));
  return removal;
}

/** Divides files into lists whose rows are written again as one file. */
export function inChunks(files: readonly CatalogFile[]): CatalogFile[][] {
  const chunks: CatalogFile[][] = [];
  let rows = Infinity;
  for (const file of files) {
    if (rows + file.rows > ROWS_PER_FILE) {
      chunks.push([]);
      rows = 0;
    }
    chunks.at(-1)?.push(file);
    rows += file.rows;
  }
  return chunks;
}

/** Some files of one part of a table, and the rows to leave out of them. */
export interface Rewrite {
  part: Part;
  old: readonly CatalogFile[];
  /** The loads whose rows are left out. */
  without?: readonly Pick<Retraction, 'origin'>[];
  /** The rows that are left out, by the column `id`. */
  exceptIds?: TableData;
}

/**
 * Writes some files again as one, in which each row keeps its trace. Their checksums are checked first, since damage in
 * them would otherwise go into a new file with a valid checksum.
 */
export async function rewriteFiles(
  { database, lake, engine, options }: Pick<ChangeTools, 'database' | 'lake' | 'engine'> & { options: CallOptions },
  version: TableVersion,
  { part, old, without, exceptIds }: Rewrite,
  { path, writesEmptyFile }: { path: string; writesEmptyFile?: boolean },
): Promise<WrittenFile[]> {
  const data = await lake.tables.dataOf(database, version, part, old, { without, depth: 'checksum' });
  const isQuarantine = part === 'quarantine';
  const tables: Record<string, InputData> = { t: asInput(data, isQuarantine) };
  let sql = 'SELECT t.*, t._tidegate_trace FROM t';
  if (exceptIds) {
    tables.gone = asInput(exceptIds);
    sql += ' LEFT ANTI JOIN gone ON t._tidegate_trace.id = gone.id';
  }
  const columns = isQuarantine ? quarantineColumns(data.columns) : data.columns;
  const batch = { ...queryOver(sql, tables, { traced: true }), columns, expectations: [], writesEmptyFile };
  const { data: files } = await engine.runBatch({ ...batch, output: { data: path } }, options);
  return files.map((file) => ({ ...file, role: part, rewritten: true }));
}

/** The rows that one part of a version has left after a removal. The files `skipped` aren't read. */
export async function rowsLeft(
  { database, lake }: Pick<ChangeTools, 'database' | 'lake'>,
  version: TableVersion,
  part: Part,
  removal: Removal | undefined,
  skipped: readonly CatalogFile[] = [],
): Promise<TableData> {
  const untouched = await lake.tables.data(database, version, part, [...skipped, ...(removal?.removed ?? [])]);
  const rewritten = removal?.added.filter(({ role }) => role === part) ?? [];
  return withMoreRows(untouched, dataOfFiles(untouched.columns, rewritten));
}
