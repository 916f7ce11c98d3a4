import { counted, listed } from '@tidegate/core';
import type { Database, Sql } from '@tidegate/database';
import {
  allTables,
  type CatalogFile,
  type CheckDepth,
  type Damage,
  howToMend,
  keptFilesOf,
  type Lake,
  type LakeFolder,
  PUT_BACK,
  servesShortcut,
  wasWrittenSinceCheck,
} from '@tidegate/lake';
import type { StoredFile } from '@tidegate/storage';
import { cursorFiles } from './version.usage.js';

/** A file that the database names, and that the lake lacks or has in another form. */
export interface DamagedFile {
  table: string;
  /** From the table's folder. */
  path: string;
  damage: Damage;
  /** Whether the table's newest version needs the file, and not only earlier ones. */
  isCurrent: boolean;
  /** Whether the file is a state or an index, which the table's next batch writes again. */
  isSpare?: boolean;
}

export interface DamageSearch {
  /** By default, all tables. */
  tables?: readonly string[];
  /** With `size`, only the files that there is a reason to doubt are read. */
  depth: CheckDepth;
  /** Once so much has been read, a file that there is a reason to doubt counts as what it was at its last check. */
  maxBytes?: number;
  signal?: AbortSignal;
}

export interface DamageReport {
  damaged: DamagedFile[];
  /** How many files were looked at. */
  files: number;
}

/** Compares the lake with the files that the database names. */
export async function findDamage(database: Database, lake: Lake, search: DamageSearch): Promise<DamageReport> {
  await lake.requireMounted();
  const tables = search.tables ?? (await allTables(database)).map(({ name }) => name);
  const report: DamageReport = { damaged: [], files: 0 };
  let bytesLeft = search.maxBytes ?? Infinity;

  for (const table of tables) {
    const files = await requiredFilesOf(database, table);
    const cursors = await cursorFiles(database, table);
    const listing = await listTable(lake.folder, table);
    const found: DamagedFile[] = cursors
      .filter((path) => !listing.has(path))
      .map((path) => ({ table, path, damage: 'missing', isCurrent: true }));

    for (const file of files) {
      search.signal?.throwIfAborted();
      if (search.depth === 'size' && looksIntact(file, listing.get(file.path))) continue;
      bytesLeft -= file.bytes ?? 0;
      const stored = listing.get(file.path);
      const mayRead = bytesLeft >= 0 || stored?.size !== file.bytes;
      const damage = mayRead ? await lake.checker.check(file, 'checksum', search.signal) : file.damage;
      const isSpare = servesShortcut(file);
      if (damage)
        found.push({ table, path: file.path, damage, isCurrent: file.removed_in === null && !isSpare, isSpare });
    }
    report.files += files.length;
    report.damaged.push(...(await stillNeeded(database, table, found)));
  }
  return report;
}

async function requiredFilesOf(sql: Sql, table: string): Promise<CatalogFile[]> {
  return (await keptFilesOf(sql, table)).filter(({ is_required }) => is_required);
}

/** The files in a table's folder, by their paths from there. */
export async function listTable(folder: LakeFolder, table: string): Promise<Map<string, StoredFile>> {
  const listing = new Map<string, StoredFile>();
  for await (const file of folder.store.list(folder.tableFolder(table)))
    listing.set(folder.relativePath(table, file.location), file);
  return listing;
}

function looksIntact(file: CatalogFile, stored: StoredFile | undefined): boolean {
  if (!stored || file.damage !== null) return false;
  return stored.size === (file.bytes ?? stored.size) && !wasWrittenSinceCheck(file, stored);
}

/** Upkeep may have expired a version meanwhile, or a stream may have gone on, and then their files were rightly removed. */
async function stillNeeded(sql: Sql, table: string, found: readonly DamagedFile[]): Promise<DamagedFile[]> {
  if (found.length === 0) return [];
  const needed = new Set((await requiredFilesOf(sql, table)).map(({ path }) => path));
  for (const path of await cursorFiles(sql, table)) needed.add(path);
  return found.filter(({ path }) => needed.has(path));
}

/** What mends these files. It goes by the worst of them. */
export function adviceOn(files: readonly DamagedFile[]): string {
  const tables = new Set(files.filter(({ isCurrent }) => isCurrent).map(({ table }) => table));
  if (tables.size > 0) return howToMend([...tables]);
  if (files.some(({ isSpare }) => !isSpare)) return `Only earlier versions are affected. ${PUT_BACK}`;
  return "No row is affected. Such a file only spares work, and its table's next batch writes it again.";
}

const NAMED_FILES = 5;

/** Names the files, and says what their damage means and what mends it. */
export function describeDamage(files: readonly DamagedFile[], folder: LakeFolder): string {
  const current = files.filter(({ isCurrent }) => isCurrent);
  const worstFirst = [...current, ...files.filter(({ isCurrent }) => !isCurrent)];
  const namesOf = (some: readonly DamagedFile[]) => {
    const names = some.slice(0, NAMED_FILES).map(({ table, path }) => folder.absolutePath(table, path));
    if (some.length > NAMED_FILES) names.push(`${some.length - NAMED_FILES} more`);
    return listed(names);
  };

  const sentences: string[] = [];
  const missing = worstFirst.filter(({ damage }) => damage === 'missing');
  const altered = worstFirst.filter(({ damage }) => damage !== 'missing');
  if (missing.length > 0) sentences.push(`The lake lacks ${counted(missing.length, 'file')}: ${namesOf(missing)}.`);
  if (altered.length > 0)
    sentences.push(`The lake has ${counted(altered.length, 'damaged file')}: ${namesOf(altered)}.`);

  sentences.push(adviceOn(files));
  return sentences.join(' ');
}
