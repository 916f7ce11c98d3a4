import { required } from '@tidegate/core';
import { dataOfFiles, withNextColumns } from '@tidegate/lake';
import type { ChangeTools } from '../reading/changed.rows.js';
import { SnapshotComparer } from '../writing/snapshot.comparer.js';
import type { JudgedBatch } from './batch.runner.js';
import type { PlannedBatch } from './planned.batch.js';

/** The batch of a snapshot, with the change events that it amounts to in the place of its rows. One that has failed stays as it is. */
export async function asChangeEvents(
  tools: ChangeTools,
  { context, dataset, plan }: PlannedBatch,
  judged: JudgedBatch,
): Promise<JudgedBatch> {
  if (!plan.hasWork || judged.report.state === 'FAILED') return judged;
  const { database, lake } = tools;
  const columns = required(plan.change_columns, 'the columns of events');
  const base = plan.kind === 'append' ? plan.previous : undefined;
  const comparer = new SnapshotComparer(tools, dataset, {
    kept: dataOfFiles(columns, judged.data),
    dropped: dataOfFiles(columns, judged.quarantine),
    earlier: base ? await lake.tables.data(database, withNextColumns(base, plan), 'changes') : dataOfFiles(columns, []),
    discardsStoredRows: !base && (plan.previous?.total_rows ?? 0) > 0,
  });
  const paths = lake.folder.batchPaths(dataset.table, context.attemptId);
  const { files, counts, notes } = await comparer.writeEvents(paths.changes);
  await lake.folder.discard(dataset.keepsRejected ? [paths.snapshot] : [paths.snapshot, paths.quarantine]);
  const report = { ...judged.report, snapshot: counts, notes: [...judged.report.notes, ...notes] };
  return { ...judged, report, data: files, quarantine: dataset.keepsRejected ? judged.quarantine : [] };
}
