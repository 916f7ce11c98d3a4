import { counted, listed, shortName, TidegateError } from '@tidegate/core';
import type { Sql } from '@tidegate/database';
import { nameOf, streamsBelow, whyNeverRefreshed, type Definitions, type Flow } from '@tidegate/definitions';
import { filesKey, isWhole, type Checkpoint } from './checkpoint.policy.js';
import { replayedRows, type Load } from './checkpoint.store.js';
import type { FileChoice } from './file.planner.js';

// These stop a batch that would lose rows, unless a forced full refresh says that the loss is meant.

/** The files that a table has loaded, beside those that its next batch finds. */
export interface FilesThenAndNow {
  flow: Flow;
  last: Checkpoint | undefined;
  loads: readonly Load[];
  /** By the key of each source that the batch reads. */
  choices: ReadonlyMap<string, FileChoice>;
}

const NAMED_FILES = 5;

/** As in "in/1.csv, in/2.csv, ...". */
export function firstPaths(paths: readonly string[]): string {
  return paths.slice(0, NAMED_FILES).join(', ') + (paths.length > NAMED_FILES ? ', ...' : '');
}

/** A full refresh can't make again the rows of files that are gone, nor those that were replayed, here or downstream. */
export async function refuseLossByRefresh(sql: Sql, definitions: Definitions, files: FilesThenAndNow): Promise<void> {
  const { flow, last, loads, choices } = files;
  const present = new Set([...choices.values()].flatMap(({ listing }) => listing.map(({ path }) => path)));
  const kept = last?.kind === 'streaming_table' ? loads.filter(({ retracted }) => !retracted) : [];
  const goneFiles = [...new Set(kept.map(({ path }) => path))].filter((path) => !present.has(path));
  const below = flow.kind === 'streaming_table' ? streamsBelow(definitions, [flow.table]) : [];
  const replayed = await replayedRows(sql, [flow.table, ...below]);

  const losses: string[] = [];
  if (goneFiles.length > 0)
    losses.push(
      `A full refresh would lose the rows of ${counted(goneFiles.length, 'file')} that it once loaded and no longer finds: ` +
        `${firstPaths(goneFiles)}. Put the files back, or add --force to go without them.`,
    );
  if (replayed.size > 0) {
    const replays = [...replayed].map(([table, rows]) => `${counted(rows, 'row')} into ${shortName(table)}`);
    losses.push(
      `A full refresh would undo the replay of ${listed(replays)}. ` +
        'To go ahead, add --force, and then replay the rows that are in quarantine again.',
    );
  }
  if (losses.length === 0) return;
  const code = goneFiles.length > 0 ? 'source_files_missing' : 'replays_would_be_undone';
  throw new TidegateError(code, losses.join(' '), { fullRefresh: [flow.table], needsForce: true });
}

/** Files that are read whole, and have all gone, are far more often a fault than a wish for no rows. */
export function refuseVanishedFiles({ flow, loads, choices }: FilesThenAndNow): void {
  const wholeInputs = flow.query.inputs.filter((input) => input.kind === 'files' && !input.stream);
  const keys = wholeInputs.map(filesKey);
  for (const input of wholeInputs) {
    const key = filesKey(input);
    if (choices.get(key)?.listing.length !== 0) continue;
    // A path that was edited has its former files under the old key.
    const former = loads.filter(({ source }) => source === key || (isWhole(source) && !keys.includes(source)));
    const latest = former.filter(({ version }) => version === former.at(-1)?.version).map(({ path }) => path);
    if (latest.length > 0) throw filesVanished(flow, nameOf(input), latest);
  }
}

function filesVanished(flow: Flow, path: string, former: readonly string[]): TidegateError {
  const name = shortName(flow.table);
  const problem = `There are no files in ${path} any more, so it keeps its rows. It last read ${firstPaths(former)}.`;
  if (flow.protectedBy)
    return new TidegateError('no_input_files', `${problem} Put a file there. ${whyNeverRefreshed(flow)}`);
  const message = `${problem} Put a file there or, to go on without any, run the job with --full-refresh ${name} --force.`;
  return new TidegateError('no_input_files', message, { fullRefresh: [flow.table], needsForce: true });
}
