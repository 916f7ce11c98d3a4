import { type PlannedFiles, someNames } from '@tidegate/connectors';
import { counted, listed, shortName, TidegateError } from '@tidegate/core';
import type { Sql } from '@tidegate/database';
import { type Dataset, fileSourceOf, inputName, streamsDownstream } from '@tidegate/definitions';
import { rowsChangedBy } from '@tidegate/lake';
import { FROM_SNAPSHOT } from '@tidegate/sql';
import type { Load } from '../stores/checkpoint.store.js';
import type { UpdateContext } from '../updates/update.context.js';
import { type Checkpoint, readKey } from './checkpoint.policy.js';

// These functions stop a batch that would lose rows, unless a forced full refresh says that the loss is meant.

/** The files that a table has loaded, beside those that its next batch finds. */
export interface FilesThenAndNow {
  dataset: Dataset;
  last: Checkpoint | undefined;
  loads: readonly Load[];
  /** By the `readKey` of each source that the batch reads, the files that it has now. */
  listings: ReadonlyMap<string, PlannedFiles>;
}

/**
 * A full refresh can't make again the rows of files that are gone. Nor does it keep replays and corrections, here or downstream.
 */
export async function refuseLossByRefresh(sql: Sql, context: UpdateContext, files: FilesThenAndNow): Promise<void> {
  const { dataset, last, loads, listings } = files;
  const present = new Set([...listings.values()].flatMap(({ listing }) => listing).map(({ path }) => path));
  const mayBeLost = ({ source }: Load) => listings.get(source)?.mayLoseRows ?? true;
  const hadSnapshots = FROM_SNAPSHOT in (last?.cdc ?? {});
  const kept =
    last?.kind === 'streaming_table' && !last.slices && !hadSnapshots
      ? loads.filter(({ retracted }) => !retracted)
      : [];
  const goneFiles = kept.filter((load) => !present.has(load.path) && mayBeLost(load));
  const goneCount = new Set(goneFiles.map(({ path }) => path)).size;
  const downstream = dataset.kind === 'streaming_table' ? streamsDownstream(context.revision, [dataset.table]) : [];
  const replayed = await rowsChangedBy(sql, 'replay', [dataset.table, ...downstream]);
  const corrected = await rowsChangedBy(sql, 'correct', [dataset.table, ...downstream]);

  const losses: string[] = [];
  if (goneFiles.length > 0) {
    losses.push(
      `A full refresh would lose the rows of ${counted(goneCount, 'file')} that it once loaded and no longer finds: ` +
        `${someNames(goneFiles)}. Put the files back, or add --force to go without them.`,
    );
  }
  if (replayed.size > 0) {
    const replays = [...replayed].map(([table, rows]) => `${counted(rows, 'row')} into ${shortName(table)}`);
    losses.push(
      `A full refresh would undo the replay of ${listed(replays)}. ` +
        'To go ahead, add --force, and then replay the rows that are in quarantine again.',
    );
  }
  if (corrected.size > 0) {
    const corrections = [...corrected].map(([table, rows]) => `${counted(rows, 'row')} of ${shortName(table)}`);
    losses.push(
      `A full refresh would undo the correction of ${listed(corrections)}. To go ahead, add --force, and then correct them again.`,
    );
  }

  const losesHistory = hadSnapshots && dataset.cdc?.type === 2;
  if (losesHistory)
    losses.push(
      'A full refresh would lose the history that its earlier snapshots gave. To go without it, add --force.',
    );
  if (losses.length === 0) return;

  let code = losesHistory ? 'history_would_be_lost' : 'corrections_would_be_undone';
  if (replayed.size > 0) code = 'replays_would_be_undone';
  if (goneFiles.length > 0) code = 'source_files_missing';
  throw new TidegateError(code, losses.join(' '), { fullRefresh: [dataset.table], needsForce: true });
}

/**
 * Throws where a source that is read whole has lost all its files. That is far more often a fault than a wish for no
 * rows.
 */
export function refuseVanishedFiles({ dataset, loads, listings }: FilesThenAndNow): void {
  const wholeInputs = dataset.query.inputs.filter((input) => !input.stream && fileSourceOf(input) !== undefined);
  const currentKeys = new Set(wholeInputs.map(readKey));
  for (const input of wholeInputs) {
    const key = readKey(input);
    const files = listings.get(key);
    if (!files || files.hasLog || files.listing.length > 0) continue;
    // A path that was edited has its former files under a key that no input has now.
    const former = loads.filter((load) => load.source === key || (load.isWhole && !currentKeys.has(load.source)));
    const latest = former.filter(({ version }) => version === former.at(-1)?.version);
    if (latest.length > 0) throw filesVanished(dataset, inputName(input), latest);
  }
}

function filesVanished(dataset: Dataset, path: string, former: readonly Load[]): TidegateError {
  const name = shortName(dataset.table);
  const problem = `There are no files in ${path} any more, so it keeps its rows. It last read ${someNames(former)}.`;
  // A forced refresh of a streaming table would lose far more than these files' rows.
  if (dataset.protectedBy || dataset.kind === 'streaming_table') {
    const advice = 'Put a file there. It may be one without rows, such as a CSV header.';
    return new TidegateError('no_input_files', `${problem} ${advice}`);
  }
  const message = `${problem} Put a file there or, to go on without any, run the job with --full-refresh ${name} --force.`;
  return new TidegateError('no_input_files', message, { fullRefresh: [dataset.table], needsForce: true });
}
