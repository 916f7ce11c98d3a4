import type { Sql } from '@tidegate/database';
import { recordEvents } from '@tidegate/events';
import { showFlow, type FlowReport } from './flow.report.js';
import { eventSubject, type UpdateContext } from './update.context.js';

export async function queueFlows(sql: Sql, attemptId: string, reports: readonly FlowReport[]): Promise<void> {
  await sql.write(
    `INSERT INTO flows (attempt_id, state, dataset, report, position)
     SELECT $1, 'QUEUED', f.* FROM unnest($2::text[], $3::json[]) WITH ORDINALITY AS f`,
    [attemptId, reports.map(({ dataset }) => dataset), reports.map((report) => JSON.stringify(report))],
  );
}

/** False where the attempt has been ended, which closes its flows. */
export function startFlow(sql: Sql, attemptId: string, dataset: string): Promise<boolean> {
  return sql.won(
    "UPDATE flows SET state = 'RUNNING' WHERE attempt_id = $1 AND dataset = $2 AND state = 'QUEUED' RETURNING dataset",
    [attemptId, dataset],
  );
}

/** A flow gets one verdict. A second can only come from a worker that lost the answer to its commit, and is ignored. */
export async function recordVerdict(sql: Sql, context: UpdateContext, report: FlowReport): Promise<boolean> {
  const won = await sql.won(
    `UPDATE flows SET state = $3, report = $4
     WHERE attempt_id = $1 AND dataset = $2 AND state IN ('QUEUED', 'RUNNING') RETURNING dataset`,
    [context.attemptId, report.dataset, report.state, JSON.stringify(report)],
  );
  // The rows stay with the attempt. The log holds counts only.
  const details = showFlow(report, false);
  const subject = { ...eventSubject(context), dataset: report.dataset };
  const changes = report.version === null ? [] : report.schema_changes;
  const events = changes.map((change) => ({ type: 'schema_changed' as const, ...subject, details: change }));
  if (won) await recordEvents(sql, [...events, { type: 'flow_verdict', ...subject, details }]);
  return won;
}

/** The rows of the batches that the run has committed to the table. */
export async function rowsTakenIn(sql: Sql, dataset: string, runId: string): Promise<number> {
  const rows = await sql.rows<{ report: FlowReport }>(
    "SELECT report FROM flows JOIN updates USING (attempt_id) WHERE run_id = $1 AND dataset = $2 AND state = 'SUCCESS'",
    [runId, dataset],
  );
  return rows.reduce((sum, { report }) => sum + report.rows_in, 0);
}

/** Closes the flows that an attempt was stopped before finishing. */
export async function abandonFlows(sql: Sql, attemptId: string): Promise<void> {
  await sql.write(
    `UPDATE flows SET state = CASE state WHEN 'RUNNING' THEN 'FAILED' ELSE 'SKIPPED' END
     WHERE attempt_id = $1 AND state IN ('QUEUED', 'RUNNING')`,
    [attemptId],
  );
}

export async function flowsOfAttempts(sql: Sql, attemptIds: readonly string[]): Promise<Map<string, FlowReport[]>> {
  const rows = await sql.rows<{ attempt_id: string; state: FlowReport['state']; report: FlowReport }>(
    'SELECT attempt_id, state, report FROM flows WHERE attempt_id = ANY ($1) ORDER BY position',
    [attemptIds],
  );
  const flows = new Map<string, FlowReport[]>(attemptIds.map((id) => [id, []]));
  for (const { attempt_id, state, report } of rows) flows.get(attempt_id)?.push({ ...report, state });
  return flows;
}
