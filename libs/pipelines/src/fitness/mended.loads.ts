import type { Sql } from '@tidegate/database';
import { isInEffect, versionsThatRemoveRows } from '@tidegate/lake';
import type { TableState } from './lineage.js';
import { rejectedFiles, spansOfLoads } from './rejected.store.js';

// A correction or an erasure can answer the rejection of a file. That holds for the table in which it was made, and for
// what follows that table. Any other copy of the file's rows is still as the gate rejected it.

/** Those of these origins that are loads of a rejected file. */
export async function rejectedAmong(sql: Sql, origins: readonly (string | null)[]): Promise<string[]> {
  const loads = await spansOfLoads(sql, await rejectedFiles(sql));
  return [...new Set(loads.map(({ origin }) => origin))].filter((origin) => origins.includes(origin));
}

/** The loads of rejected files whose rows a person has changed in any of these versions. */
export async function originsMendedIn(sql: Sql, states: readonly TableState[]): Promise<Set<string>> {
  const origins = new Set<string>();
  for (const state of states) {
    for (const { version, revised } of await versionsThatRemoveRows(sql, state.table_name, state.base_version)) {
      if (!isInEffect(state, version)) continue;
      for (const origin of revised?.mended_origins ?? []) origins.add(origin);
    }
  }
  return origins;
}
