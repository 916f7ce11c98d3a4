import { type ListedFile, type LoadedFile, someNames } from '@tidegate/connectors';
import { counted, FILES_AT_ONCE } from '@tidegate/core';
import {
  draftVersion,
  type DraftVersion,
  type LakeFolder,
  NOTHING_REVISED,
  rowsIn,
  type VersionContent,
} from '@tidegate/lake';
import pMap from 'p-map';
import { hasReplacements } from '../planning/batch.plan.js';
import type { FromSource } from '../stores/checkpoint.store.js';
import type { KeyIndexes } from '../writing/key.indexes.js';
import type { Addition } from '../writing/version.builder.js';
import type { BatchRemoval } from './batch.removal.js';
import type { JudgedBatch } from './batch.runner.js';
import type { PlannedBatch } from './planned.batch.js';

/** What was staged for a batch before its rows were judged. */
export interface BatchPreparations {
  indexes: KeyIndexes | undefined;
  takenOut: BatchRemoval | undefined;
}

/** Makes the draft version of a batch that has passed, and hashes the source files that it loads. */
export async function writeVersion(
  folder: LakeFolder,
  batch: PlannedBatch,
  judged: JudgedBatch,
  { indexes, takenOut }: BatchPreparations,
): Promise<{ version: DraftVersion; sources: FromSource<LoadedFile>[]; notes: string[] }> {
  const { context, dataset, plan, rows, runtime } = batch;
  for (const { cursor } of Object.values(plan.checkpoint.streams)) {
    if (cursor?.seen) await folder.flush([folder.absolutePath(dataset.table, cursor.seen)]);
  }

  const seal = async (file: FromSource<ListedFile>) => {
    const sealed = await runtime.loader.sources.ledger.seal(file);
    return { ...sealed, source: file.source };
  };
  // The source files are hashed while the disk syncs. If one of the two fails, the other must not outlive the batch.
  const hashing = pMap(plan.files, seal, { concurrency: FILES_AT_ONCE });
  const building = buildContent(folder, batch, judged, takenOut);
  await Promise.allSettled([hashing, building]);
  const [sources, { content, notes }] = await Promise.all([hashing, building]);

  const version = draftVersion(plan.previous, {
    ...(indexes ? await indexes.update(content) : content),
    kept: [...(rows?.kept?.files ?? []), ...(rows?.states?.kept ?? [])],
    kind: plan.kind,
    built_from: plan.checkpoint.reads,
    full_refresh: plan.isFullRefresh,
    attempt_id: context.attemptId,
    operation: null,
  });
  const retracted = content.retracted.filter((each) => each.rows > 0);
  if (retracted.length > 0) {
    const amount = counted(rowsIn(retracted), dataset.cdc ? 'event' : 'row');
    notes.push(`Took out ${amount} that came from ${someNames(retracted)}.`);
  }
  return { version, sources, notes };
}

async function buildContent(
  folder: LakeFolder,
  { context, dataset, plan, rows, runtime, options }: PlannedBatch,
  judged: JudgedBatch,
  takenOut: BatchRemoval | undefined,
): Promise<{ content: VersionContent; notes: string[] }> {
  const paths = folder.batchPaths(dataset.table, context.attemptId);
  const base = plan.kind === 'append' ? plan.previous : undefined;
  const build = (made: Pick<Addition, 'files' | 'quarantine' | 'states' | 'removal'>) =>
    runtime.builder.build(dataset, { ...plan, base, ...made }, { ...options, paths });

  if (await takenOut?.isMadeAgain(judged)) {
    await folder.discard([paths.data, paths.quarantine, paths.revised, paths.revisedQuarantine]);
    const { content } = await build({ files: [], quarantine: [] });
    const revised = { ...NOTHING_REVISED, taken_out: rowsIn(judged.data) };
    return { content: { ...content, revised }, notes: ['It had just these rows already, so they stay as they are.'] };
  }

  const { data: files, quarantine } = judged;
  const { content, notes } = await build({
    files,
    quarantine,
    states: rows?.states?.written,
    removal: takenOut?.removal,
  });
  // Replacements must be known for such downstream, even where they replace no row of this table.
  const revised = takenOut?.counts() ?? (hasReplacements(plan) ? NOTHING_REVISED : null);
  return { content: { ...content, revised }, notes: [...notes, ...(takenOut?.notes() ?? [])] };
}
