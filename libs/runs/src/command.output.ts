import type { Sql } from '@tidegate/database';
import { withDescendants } from './stores/attempt.store.js';

const MAX_LINES = 20;
/** It fits in one section of a Slack message. */
const MAX_LENGTH = 2000;

/** The last lines that a failed command printed: this attempt's or, for a job task, those of a command under it. */
export async function endOfOutput(sql: Sql, attemptId: string): Promise<string | undefined> {
  const log = await sql.maybe<{ text: string }>(
    `SELECT l.text FROM attempt_logs l JOIN attempts a ON a.id = l.attempt_id
     WHERE a.id = ANY ($1) AND a.state IN ('FAILED', 'TIMED_OUT')
       AND NOT EXISTS (SELECT FROM attempts later WHERE (later.run_id, later.task) = (a.run_id, a.task) AND later.number > a.number)
     ORDER BY a.ended_at DESC LIMIT 1`,
    [await withDescendants(sql, [attemptId])],
  );
  const end = log?.text.trimEnd().slice(-MAX_LENGTH).split('\n').slice(-MAX_LINES).join('\n');
  // The cut must not leave half of a character.
  return end?.replace(/^[\uDC00-\uDFFF]/, '') || undefined;
}
