import { counted, listed, shortName } from '@tidegate/core';
import { type Database, readInstallation, type Sql } from '@tidegate/database';
import { type LakeFolder, liveFiles, requireMarker } from '@tidegate/lake';
import { planExpiry } from './expiry.policy.js';
import { cursorFiles, storedVersions } from './version.usage.js';

const NAMED_FILES = 5;

/** A file that the database names and the lake lacks. */
export interface LostFile {
  table: string;
  /** From the table's folder. */
  path: string;
  /** Whether the table's newest version has it, and not only earlier ones. */
  isCurrent: boolean;
}

/** The files that a table's versions name, by their paths from its folder. */
export interface NamedFiles {
  /** Those of the versions that have not expired, and those that its streams go on from. */
  needed: Set<string>;
  /** The part of `needed` that the newest version has. */
  current: Set<string>;
  /** Those of expired versions, which may have been removed. */
  unneeded: Set<string>;
}

export async function namedFiles(sql: Sql, table: string): Promise<NamedFiles> {
  const versions = await storedVersions(sql, table);
  const { needed, unneeded } = planExpiry(versions, { since: new Date(-1), versions: new Set(), streamsAt: [] });
  const cursors = await cursorFiles(sql, table);
  const parts = versions.filter(({ base_version }) => base_version === versions.at(-1)?.base_version);
  const sideFiles = parts.flatMap((part) => [...part.quarantine_files, ...part.change_files]);
  const current = [...liveFiles(parts), ...sideFiles].map(({ path }) => path);
  return { needed: new Set([...needed, ...cursors]), current: new Set([...current, ...cursors]), unneeded };
}

/** Lists each table's folder, and reads no file. */
export async function findLostFiles(database: Database, folder: LakeFolder): Promise<LostFile[]> {
  const lost: LostFile[] = [];
  for (const { name: table } of await database.rows<{ name: string }>('SELECT name FROM lake_tables ORDER BY name')) {
    const absent = (await namedFiles(database, table)).needed;
    for await (const { location } of folder.store.list(folder.tableFolder(table)))
      absent.delete(folder.relativePath(table, location));
    if (absent.size === 0) continue;

    // Upkeep may have expired a version meanwhile, and rightly removed its files.
    const { needed, current } = await namedFiles(database, table);
    for (const path of absent) if (needed.has(path)) lost.push({ table, path, isCurrent: current.has(path) });
  }
  return lost;
}

/** For `doctor`. */
export async function examineFiles(
  database: Database,
  folder: LakeFolder,
): Promise<['ok' | 'warning' | 'failed', string]> {
  await requireMarker(folder, await readInstallation(database));
  const lost = await findLostFiles(database, folder);
  if (lost.length === 0) return ['ok', "The lake has every file that the tables' versions name."];
  return [lost.some(({ isCurrent }) => isCurrent) ? 'failed' : 'warning', describeLostFiles(lost, folder)];
}

/** Names the files, and says what their loss means and what mends it. */
export function describeLostFiles(lost: readonly LostFile[], folder: LakeFolder): string {
  const current = lost.filter(({ isCurrent }) => isCurrent);
  const worstFirst = [...current, ...lost.filter(({ isCurrent }) => !isCurrent)];
  const names = worstFirst.slice(0, NAMED_FILES).map(({ table, path }) => folder.absolutePath(table, path));
  if (lost.length > NAMED_FILES) names.push(`${lost.length - NAMED_FILES} more`);

  const lack = `The lake lacks ${counted(lost.length, 'file')}: ${listed(names)}.`;
  if (current.length === 0)
    return `${lack} Only earlier versions are affected. To read those, put back what is lost from an older backup.`;
  const tables = new Set(current.map(({ table }) => shortName(table)));
  return `${lack} Put back what is lost from an older backup, or rebuild ${listed(tables)} with --full-refresh.`;
}
