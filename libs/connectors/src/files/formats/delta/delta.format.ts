import { locate } from '@tidegate/storage';
import type { TableFormat } from '../table.format.js';
import { DeltaLog } from './delta.log.reader.js';
import { newFilesOf } from './delta.stream.js';
import { DeltaTable } from './delta.table.js';

export const deltaFormat: TableFormat = {
  list: (source, roots) => DeltaTable.use(source, roots, (table) => table.listingOf(table.snapshot.files.values())),

  async marker({ path, at }, roots) {
    const folder = await roots.admit(locate(roots.first, path), at);
    return (await DeltaLog.open(folder, roots)).marker;
  },

  listNew: (request, batch, roots) =>
    DeltaTable.use(request.source, roots, (table) => newFilesOf(table, request, batch)),
};
