import type { Sql } from '@tidegate/database';
import { logOfLastFailure } from './stores/attempt-log.store.js';
import { withDescendants } from './stores/run-family.store.js';

const MAX_LINES = 20;
/** The most characters of output in an alert. So many fit in one section of a Slack message. */
const MAX_LENGTH = 2000;

/** The last lines that a failed command printed: this attempt's or, for a job task, those of a command under it. */
export async function endOfOutput(sql: Sql, attemptId: string): Promise<string | undefined> {
  const log = await logOfLastFailure(sql, await withDescendants(sql, [attemptId]));
  return lastLinesOf(log ?? '') || undefined;
}

/** As much of a log's end as fits in a message. */
export function lastLinesOf(log: string): string {
  const end = log.trimEnd().slice(-MAX_LENGTH).split('\n').slice(-MAX_LINES).join('\n');
  // The cut must not leave half of a character.
  return end.replace(/^[\uDC00-\uDFFF]/, '');
}
