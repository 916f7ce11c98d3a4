import type { Rename } from '@tidegate/core';
import { type NamingColumns, renameIn, type Sql } from '@tidegate/database';
import type { Dataset } from '@tidegate/definitions';
import { readCheckpoints } from './checkpoint.store.js';

/** Gives a table its new name in all that this library keeps. Call it after the catalog has been given that name. */
export async function renameInPipelines(sql: Sql, rename: Rename): Promise<void> {
  await sql.write('UPDATE source_files SET loaded_as = $1 WHERE table_name = $2 AND loaded_as IS NULL', [
    rename.from,
    rename.to,
  ]);
  const places: NamingColumns[] = [
    { table: 'checkpoints', documents: ['checkpoint'] },
    { table: 'past_checkpoints', documents: ['checkpoint'] },
    { table: 'flows', owner: 'dataset', documents: ['report'] },
    { table: 'rejections', owner: 'dataset', documents: ['arrivals'] },
    { table: 'rejected_versions', owner: 'dataset', names: ['table_name'] },
    { table: 'rejected_files', owner: 'dataset' },
    { table: 'waivers', owner: 'table_name', documents: ['waiver'] },
    { table: 'stopped_flows', owner: 'dataset' },
    { table: 'export_marks', names: ['table_name'] },
  ];
  for (const place of places) await renameIn(sql, rename, place);
}

/** A flow that is written inside its table's statement, and runs ONCE, is named after the table. It must not run again. */
export async function renameInlineFlow(sql: Sql, dataset: Dataset, from: string): Promise<void> {
  const isNamedAfter = (table: string) => (flow: string) => `.${table}`.endsWith(`.${flow}`);
  const names = dataset.query.flows.map(({ name }) => name);
  const newName = names.find(isNamedAfter(dataset.table));
  const checkpoint = (await readCheckpoints(sql, [dataset.table])).get(dataset.table);
  const oldName = checkpoint?.done.find((name) => isNamedAfter(from)(name) && !names.includes(name));
  if (newName === undefined || oldName === undefined) return;
  for (const table of ['checkpoints', 'past_checkpoints']) {
    await sql.write(`UPDATE ${table} SET checkpoint = replace(checkpoint::text, $2, $3)::json WHERE table_name = $1`, [
      dataset.table,
      `"done":${JSON.stringify(checkpoint?.done)}`,
      `"done":${JSON.stringify(checkpoint?.done.map((name) => (name === oldName ? newName : name)))}`,
    ]);
  }
}
