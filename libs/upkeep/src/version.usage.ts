import type { Sql } from '@tidegate/database';
import type { Definitions } from '@tidegate/definitions';
import { coveredTables, lastPassedVersions, readableUpdates, updatesNamedBy, updatesWithIds } from '@tidegate/gates';
import { allTables, versionsInPassedLogs } from '@tidegate/lake';
import { cursorFilesOf, readCheckpoints } from '@tidegate/pipelines';
import { activeRunIds } from '@tidegate/runs';

/** By table, the versions that a pass covers, that an update or another engine may yet read, or that a stream has come to. */
export async function versionsInUse(sql: Sql, definitions: Definitions): Promise<Map<string, Set<number>>> {
  const used = new Map<string, Set<number>>();
  const use = (table: string, version: number) => used.set(table, (used.get(table) ?? new Set()).add(version));

  const readable = await readableUpdates(sql, [...definitions.pipelines.keys()], await activeRunIds(sql));
  // A pass takes in all the tables of each update that went into what it read. Lineage is stored whole, so one step is enough.
  const namedIds = readable.flatMap(({ outcome }) => (outcome ? updatesNamedBy(outcome) : []));
  for (const { outcome } of [...readable, ...(await updatesWithIds(sql, namedIds))]) {
    for (const [table, version] of Object.entries(outcome?.versions ?? {})) use(table, version);
  }
  for (const { table, version } of readable.flatMap(({ inputs }) => inputs)) use(table, version);

  for (const [table, { version }] of await lastPassedVersions(sql, [...coveredTables(definitions)]))
    use(table, version);
  for (const [table, version] of await versionsInPassedLogs(sql)) use(table, version);

  const tables = await allTables(sql);
  for (const { name, changed_version } of tables) use(name, changed_version);

  // A checkpoint also has the streams of a flow that has been taken out, and that may come back.
  const names = tables.map(({ name }) => name);
  for (const { streams } of (await readCheckpoints(sql, names)).values()) {
    for (const { source, version } of Object.values(streams)) if (version !== undefined) use(source, version);
  }
  return used;
}

/** The files of hashes that the table's streams of a database go on from. They belong to its checkpoint, not to a version. */
export async function cursorFiles(sql: Sql, table: string): Promise<string[]> {
  return cursorFilesOf((await readCheckpoints(sql, [table])).get(table));
}
