import type { Sql } from '@tidegate/database';
import type { Definitions } from '@tidegate/definitions';
import { hasOnlyGrown } from '@tidegate/lake';
import type { BatchPlan } from '../planning/batch.plan.js';
import { contentKey, type FileContent } from '../rejections/rejection.js';
import type { FlowReport } from '../verdicts/flow.report.js';
import { Lineage, newestAmong } from './lineage.js';
import { originsMendedIn } from './mended.loads.js';
import {
  answerRejectedVersion,
  forgetRejectedFiles,
  forgetRejectedVersion,
  isWithin,
  type LoadSpan,
  rejectedFiles,
  rejectedVersions,
  saveRejectedFiles,
  saveRejectedVersion,
  spansOfLoads,
} from './rejected.store.js';

// The functions here keep the record of which versions and files a gate has rejected, by which the fitness of tables is
// judged. They run in the transaction of a verdict.

/** Notes what was new in a batch that broke a rule. `ownFiles` are the files that it read itself. */
export async function noteRejectedInputs(
  sql: Sql,
  lineage: Lineage,
  failed: { dataset: string; plan: BatchPlan; ownFiles: readonly FileContent[] },
): Promise<void> {
  const { dataset, plan, ownFiles } = failed;
  const passed = newestAmong(await lineage.followedBy(plan.last?.reads ?? {}));
  for (const state of await lineage.followedBy(plan.checkpoint.reads)) {
    const lastPassed = passed.get(state.table_name);
    // A failed atomic update discards its drafts, and their numbers go to other versions.
    if (lineage.isDraft(state) || state.version <= (lastPassed ?? -1)) continue;
    await saveRejectedVersion(sql, dataset, state, lastPassed);
  }
  await saveRejectedFiles(sql, dataset, ownFiles);
}

/**
 * Brings the record up to date with a batch that has passed. Rejected input that the batch took in is forgotten, and input
 * that it passed without stays rejected. The batch also answers for datasets that are no longer defined, since its own
 * dataset may be one of them, renamed.
 */
export async function notePassedInputs(
  sql: Sql,
  { datasets }: Pick<Definitions, 'datasets'>,
  report: FlowReport,
): Promise<void> {
  const isOwn = ({ dataset }: { dataset: string }) => dataset === report.dataset || !datasets.has(dataset);
  const [open, files] = await Promise.all([rejectedVersions(sql, 'open'), rejectedFiles(sql)]);
  const ownVersions = open.filter(isOwn);
  const ownFiles = files.filter(isOwn);
  if (ownVersions.length === 0 && ownFiles.length === 0) return;

  const versionsRead: Record<string, number> = {};
  for (const { name, version } of report.inputs) {
    if (version !== null) versionsRead[name] = version;
  }
  const lineage = await new Lineage(sql).followedBy(versionsRead);
  const passed = newestAmong(lineage);
  for (const rejected of ownVersions) {
    const { table_name: table, version, dataset } = rejected;
    const passedVersion = passed.get(table);
    if (passedVersion !== undefined) {
      // If the table has only grown since, the batch passed with all the rows of the rejected version.
      const isTakenIn = await hasOnlyGrown(sql, table, version, passedVersion);
      if (isTakenIn) await forgetRejectedVersion(sql, rejected);
      else await answerRejectedVersion(sql, rejected, passedVersion);
    } else if (!datasets.has(table)) {
      // The table was renamed or removed. No later version of it will pass, so the rejection ends with the next number.
      await answerRejectedVersion(sql, rejected, version + 1);
    } else if (dataset === report.dataset) {
      // The dataset was edited, and no longer judges that table.
      await forgetRejectedVersion(sql, rejected);
    }
  }

  const mended = await originsMendedIn(sql, lineage);
  const hasPassed = (span: LoadSpan) => {
    if (span.table === report.dataset) return span.until === Infinity;
    return isWithin(span, passed.get(span.table) ?? -1) && !mended.has(span.origin);
  };
  const spans = await spansOfLoads(sql, ownFiles);
  const passedContents = new Set(spans.filter(hasPassed).map(contentKey));
  const passedFiles = ownFiles.filter((file) => passedContents.has(contentKey(file)));
  await forgetRejectedFiles(sql, passedFiles);
}
