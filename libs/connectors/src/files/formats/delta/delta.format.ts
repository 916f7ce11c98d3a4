import { locate } from '@tidegate/storage';
import type { TableFormat } from '../table.format.js';
import { DeltaLog } from './delta.log.reader.js';
import { refuseRetractedRows } from './delta.retractions.js';
import { newFilesOf } from './delta.stream.js';
import { DeltaTable } from './delta.table.js';

export const deltaFormat: TableFormat = {
  list: (source, roots) => DeltaTable.use(source, roots, (table) => table.listingOf(table.snapshot.files.values())),

  async marker({ path, at }, roots) {
    const folder = await roots.admit(locate(roots.first, path), at);
    return (await DeltaLog.open(folder, roots)).marker;
  },

  listToLoad: (request, { batch, retractedPaths }, roots) =>
    DeltaTable.use(request.source, roots, async (table) => {
      const found = request.stream
        ? await newFilesOf(table, request, batch)
        : { ...(await table.listingOf(table.snapshot.files.values())), notes: [] };
      await refuseRetractedRows(table, found, retractedPaths);
      return found;
    }),
};
