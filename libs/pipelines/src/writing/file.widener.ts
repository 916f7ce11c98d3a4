import {
  type BatchPaths,
  type CatalogFile,
  filesOf,
  type StoredColumns,
  type TableVersion,
  withNextColumns,
  type WrittenFile,
} from '@tidegate/lake';
import { sameType, type Widening, wideningsBetween, withScalarsOf } from '@tidegate/sql';
import { locate } from '@tidegate/storage';
import type { ChangeTools } from '../reading/changed.rows.js';
import { inChunks, type Removal, rewriteFiles } from './row.remover.js';

/**
 * Writes a table's data files again with its wider types, apart from those that the batch has `removed` anyway. Tidegate
 * could read them as they are, but a reader of the Delta log expects the table's types in every file. A field that a file
 * lacks is NULL for such a reader too, so new fields alone need no rewrite.
 */
export async function widenDataFiles(
  tools: ChangeTools,
  base: TableVersion,
  next: StoredColumns,
  { removed, paths }: { removed: readonly CatalogFile[]; paths: BatchPaths },
): Promise<Pick<Removal, 'added' | 'removed'>> {
  const { database, lake } = tools;
  const changesScalar = ({ from, to }: Widening) => !sameType(from, withScalarsOf(from, to));
  if (!wideningsBetween(base.columns, next.columns).some(changesScalar)) return { added: [], removed: [] };

  const gone = new Set(removed.map(({ path }) => path));
  const narrow = (await filesOf(database, base, ['data'])).filter(({ path }) => !gone.has(path));
  const added: WrittenFile[] = [];
  for (const [index, old] of inChunks(narrow).entries()) {
    await lake.folder.store.prepare(paths.revised);
    const path = locate(paths.revised, `widened-${index}.parquet`);
    added.push(...(await rewriteFiles(tools, withNextColumns(base, next), { part: 'data', old }, { path })));
  }
  return { added, removed: narrow };
}
