import { counted, listed, shortName, TidegateError } from '@tidegate/core';
import { whyNeverRefreshed, type Flow } from '@tidegate/definitions';

const NAMED_FILES = 5;

/** As in "in/1.csv, in/2.csv, ...". */
export function firstPaths(paths: readonly string[]): string {
  return paths.slice(0, NAMED_FILES).join(', ') + (paths.length > NAMED_FILES ? ', ...' : '');
}

/**
 * Throws where a full refresh would lose something that it can't make again. `goneFiles` were loaded and are no longer
 * found. `replayed` has the rows that were replayed into the table, and into the streams that must be rebuilt with it.
 */
export function refuseLoss(flow: Flow, goneFiles: readonly string[], replayed: ReadonlyMap<string, number>): void {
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

/** For a source that is read whole, and that had files at the last batch and has none now. */
export function filesVanished(flow: Flow, path: string, former: readonly string[]): TidegateError {
  const name = shortName(flow.table);
  const problem = `There are no files in ${path} any more, so it keeps its rows. It last read ${firstPaths(former)}.`;
  if (flow.protectedBy)
    return new TidegateError('no_input_files', `${problem} Put a file there. ${whyNeverRefreshed(flow)}`);
  const message = `${problem} Put a file there or, to go on without any, run the job with --full-refresh ${name} --force.`;
  return new TidegateError('no_input_files', message, { fullRefresh: [flow.table], needsForce: true });
}
