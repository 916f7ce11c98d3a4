import { existsSync } from 'node:fs';
import { readdir, readFile } from 'node:fs/promises';
import path from 'node:path';
import { TidegateError, unlessMissing } from '@tidegate/core';
import type { Database } from '@tidegate/database';
import { createOnce, type LakeFolder } from './lake.folder.js';

/** Stops a start where the lake and the database don't belong together. To go on would lose or double rows. */
export async function verifyLake(database: Database, folder: LakeFolder, installation: string): Promise<void> {
  // The lake is read first. A version is committed before it is published, so the database can only be ahead.
  const logged = await newestLogEntries(folder);
  const tables = await database.rows<{ name: string; version: number; published_version: number }>(
    'SELECT name, version, published_version FROM lake_tables',
  );
  const committed = new Map(tables.map(({ name, version }) => [name, version]));

  for (const [table, version] of logged) {
    const known = committed.get(table);
    if (version <= (known ?? -1)) continue;
    throw new TidegateError(
      'lake_ahead',
      `The lake at ${folder.root} is ahead of the database: it has version ${version} of ${table}, and the database ` +
        `has ${known === undefined ? 'no such table' : `version ${known}`}. The database was lost or restored, or is ` +
        'not the one of this lake. Restore the database that goes with the lake, or start both afresh.',
    );
  }

  const missing = tables.find(
    ({ name, published_version }) => published_version >= 0 && !existsSync(folder.logPath(name, published_version)),
  );
  if (missing) {
    throw new TidegateError(
      'lake_mismatch',
      `The lake at ${folder.root} lacks version ${missing.published_version} of ${missing.name}. ` +
        'Set TIDEGATE_LAKE to the folder that all processes of this database share, or restore it.',
    );
  }

  // The marker catches a worker that was given a folder of its own, even before there are any tables.
  const marker = `${JSON.stringify({ installation })}\n`;
  const { has_lake } = await database.one<{ has_lake: boolean }>('SELECT has_lake FROM installation');
  if (!has_lake) await createOnce(folder.markerPath, marker);
  if ((await unlessMissing(readFile(folder.markerPath, 'utf8'))) !== marker) {
    throw new TidegateError(
      'lake_mismatch',
      `${folder.root} is not the lake of this database. Set TIDEGATE_LAKE to the one folder that all its processes ` +
        `share, and no other database's. To move a lake, move all of it, with ${path.basename(folder.markerPath)}.`,
    );
  }
  if (!has_lake) await database.rows('UPDATE installation SET has_lake = true');
}

async function newestLogEntries(folder: LakeFolder): Promise<Map<string, number>> {
  const list = async (...parts: string[]) => (await unlessMissing(readdir(path.join(folder.root, ...parts)))) ?? [];
  const newest = new Map<string, number>();
  for (const catalog of await list()) {
    for (const schema of await list(catalog)) {
      for (const table of await list(catalog, schema)) {
        const entries = (await list(catalog, schema, table, '_delta_log')).filter((name) =>
          /^\d{20}\.json$/.test(name),
        );
        const last = entries.sort().at(-1);
        if (last) newest.set([catalog, schema, table].join('.'), parseInt(last, 10));
      }
    }
  }
  return newest;
}
