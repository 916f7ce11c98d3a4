import { type PagerFilter, pagesOf, type RecordSource, type Sql } from '@tidegate/database';
import { type NewEvent, recordEvents } from '@tidegate/events';
import type { InputReport } from '@tidegate/gates';
import type { FileCounts } from '@tidegate/lake';
import { Any } from 'typeorm';
import { FlowEntity } from '../entities/flow.entity.js';
import type { Checkpoint } from '../planning/checkpoint.policy.js';
import type { FileContent } from '../rejections/rejection.js';
import { eventSubject, type UpdateContext } from '../updates/update.context.js';
import { type FlowReport, showFlow, type StoredFlowReport } from '../verdicts/flow.report.js';

export async function queueFlows(sql: Sql, attemptId: string, reports: readonly FlowReport[]): Promise<void> {
  await sql.write(
    `INSERT INTO flows (attempt_id, state, dataset, report, position)
     SELECT $1, 'QUEUED', f.* FROM unnest($2::text[], $3::json[]) WITH ORDINALITY AS f`,
    [attemptId, reports.map(({ dataset }) => dataset), reports.map((report) => JSON.stringify(report))],
  );
}

/** Marks a dataset's batch as running. It returns false where the attempt has been ended, which closes its batches. */
export function startFlow(sql: Sql, attemptId: string, dataset: string): Promise<boolean> {
  return sql.won(
    "UPDATE flows SET state = 'RUNNING' WHERE attempt_id = $1 AND dataset = $2 AND state = 'QUEUED' RETURNING dataset",
    [attemptId, dataset],
  );
}

/**
 * Stores a batch's verdict with its events, and says whether it did. A batch gets one verdict. A second can only come
 * from a worker that lost the answer to its commit, and is ignored.
 */
export async function recordVerdict(sql: Sql, context: UpdateContext, report: FlowReport): Promise<boolean> {
  const won = await sql.won(
    `UPDATE flows SET state = $3, report = $4
     WHERE attempt_id = $1 AND dataset = $2 AND state IN ('QUEUED', 'RUNNING') RETURNING dataset`,
    [context.attemptId, report.dataset, report.state, JSON.stringify(report)],
  );
  if (!won) return false;

  const subject = { ...eventSubject(context), dataset: report.dataset };
  const changes = report.version === null ? [] : report.schema_changes;
  const events = changes.map((change): NewEvent => ({ type: 'schema_changed', ...subject, details: change }));
  // The values of rows stay with the attempt. The event log gets only counts.
  events.push({ type: 'flow_verdict', ...subject, details: showFlow(report, false) });
  await recordEvents(sql, events);
  return true;
}

/** The number of new rows that came into the dataset's successful batches in these runs. */
export async function rowsTakenIn(sql: Sql, dataset: string, runIds: readonly string[]): Promise<number> {
  const rows = await sql.rows<{ report: StoredFlowReport }>(
    "SELECT report FROM flows JOIN updates USING (attempt_id) WHERE run_id = ANY ($1) AND dataset = $2 AND state = 'SUCCESS'",
    [runIds, dataset],
  );
  return rows.reduce((sum, { report }) => sum + report.rows_in - (report.rows_replacing ?? 0), 0);
}

/** By attempt, what each of a dataset's successful batches read. */
export async function inputsOfBatches(sql: Sql, dataset: string): Promise<Map<string, FlowReport['inputs']>> {
  const rows = await sql.rows<{ attempt_id: string; report: StoredFlowReport }>(
    "SELECT attempt_id, report FROM flows WHERE dataset = $1 AND state = 'SUCCESS'",
    [dataset],
  );
  return new Map(rows.map(({ attempt_id, report }) => [attempt_id, report.inputs]));
}

/** Closes the batches that an ended attempt left unfinished. */
export async function abandonFlows(sql: Sql, attemptId: string): Promise<void> {
  await sql.write(
    `UPDATE flows SET state = CASE state WHEN 'RUNNING' THEN 'FAILED' ELSE 'SKIPPED' END
     WHERE attempt_id = $1 AND state IN ('QUEUED', 'RUNNING')`,
    [attemptId],
  );
}

/** The reports of each attempt's batches, in the order of the update, by the attempt's id. */
export async function flowsOfAttempts(sql: Sql, attemptIds: readonly string[]): Promise<Map<string, FlowReport[]>> {
  if (attemptIds.length === 0) return new Map();
  const rows = await sql.rows<Pick<FlowEntity, 'attempt_id' | 'state' | 'report'>>(
    'SELECT attempt_id, state, report FROM flows WHERE attempt_id = ANY ($1) ORDER BY position',
    [attemptIds],
  );
  const flows = new Map<string, FlowReport[]>(attemptIds.map((id) => [id, []]));
  for (const { attempt_id, state, report } of rows) flows.get(attempt_id)?.push({ ...report, state });
  return flows;
}

/** The reports of one dataset's batches in these attempts, by the attempt's id. */
export async function reportsOfDataset(
  sql: Sql,
  dataset: string,
  attemptIds: readonly string[],
): Promise<Map<string, FlowReport>> {
  const flows = await sql.repository(FlowEntity).findBy({ dataset, attempt_id: Any(attemptIds) });
  return new Map(flows.map(({ attempt_id, report }) => [attempt_id, report]));
}

/** The batch that last changed a table, with the version that it made and the table's checkpoint. */
export function lastCommittedBatch(
  sql: Sql,
  table: string,
): Promise<{ report: FlowReport; checkpoint: Checkpoint; version: number } | undefined> {
  return sql.maybe(
    `SELECT f.report, c.checkpoint, v.version FROM lake_tables t JOIN checkpoints c ON c.table_name = t.name
       JOIN table_versions v ON v.table_name = t.name AND v.version = t.changed_version
       JOIN flows f ON f.attempt_id = v.attempt_id AND f.dataset = t.name
     WHERE t.name = $1`,
    [table],
  );
}

/** The versions that batches made, each with its update and its report. `columns` is what to select beside the basics. */
function committedBatches(columns: string): RecordSource {
  return {
    select: `v.table_name, v.version, v.committed_at AS timestamp, u.run_id, u.pipeline, ${columns}`,
    from: `table_versions v JOIN updates u USING (attempt_id)
      JOIN flows f ON (f.attempt_id, f.dataset) = (v.attempt_id, v.table_name)`,
    time: 'v.committed_at',
    key: "v.table_name || ' ' || v.version",
    pipeline: 'u.pipeline',
  };
}

/** A batch as `system.lineage` is made from it. It has more columns, which pass through as they are. */
export interface LineageRow {
  table_name: string;
  report: FlowReport;
  inputs: InputReport[];
  files: FileContent[] | null;
}

export function pagesOfLineage(sql: Sql, filter: PagerFilter): AsyncIterable<LineageRow[]> {
  const files = `SELECT json_agg(json_build_object('path', path, 'sha256', sha256)) FROM source_files s
    WHERE (s.table_name, s.version) = (v.table_name, v.version)`;
  return pagesOf(sql, committedBatches(`f.report, u.inputs, (${files}) AS files`), filter);
}

/** A batch as `system.null_rates` is made from it: with the statistics of the data files that it added, and of those that it could keep as they were. */
export interface NullCountRow {
  table_name: string;
  files: FileCounts[] | null;
}

export function pagesOfNullCounts(sql: Sql, filter: PagerFilter): AsyncIterable<NullCountRow[]> {
  const added = "FROM table_files a WHERE (a.table_name, a.added_in, a.role) = (v.table_name, v.version, 'data')";
  const kept = `FROM table_files a WHERE (v.kind = 'replace' OR (v.kind = 'merge' AND v.change_columns IS NOT NULL))
    AND v.total_rows > (SELECT coalesce(sum(rows), 0) ${added})
    AND (a.table_name, a.role) = (v.table_name, 'data') AND a.added_in < v.version AND coalesce(a.removed_in > v.version, true)`;
  const files = `SELECT json_agg(json_build_object('rows', rows, 'null_counts', null_counts) ORDER BY added_in, position)
    FROM (SELECT a.* ${added} UNION ALL SELECT a.* ${kept}) AS each`;
  return pagesOf(sql, committedBatches(`(${files}) AS files`), filter);
}

/** The reports of the last 100 batches that made a table's versions after `after`, up to and with `last`, newest first. */
export async function lastReportsBetween(sql: Sql, table: string, after: number, last: number): Promise<FlowReport[]> {
  const rows = await sql.rows<Pick<FlowEntity, 'report'>>(
    `SELECT f.report FROM table_versions v JOIN flows f ON (f.attempt_id, f.dataset) = (v.attempt_id, v.table_name)
     WHERE v.table_name = $1 AND v.version > $2 AND v.version <= $3 ORDER BY v.version DESC LIMIT 100`,
    [table, after, last],
  );
  return rows.map(({ report }) => report);
}

/**
 * Takes the values of rows out of the reports of a table's batches, and of the exports of it. It returns the attempts
 * whose reports had any, with their jobs.
 */
export async function forgetRowsInReports(sql: Sql, table: string): Promise<{ attempt_id: string; job: string }[]> {
  const flows = await sql.rows<Pick<FlowEntity, 'attempt_id' | 'dataset' | 'report'> & { job: string }>(
    `SELECT attempt_id, dataset, report, job FROM flows JOIN updates USING (attempt_id)
     WHERE (dataset = $1 OR strpos(report::text, $2) > 0)
       AND report::text ~ '"offending_rows":\\{|"rescued_example":"|"without_values":'`,
    [table, JSON.stringify(table)],
  );
  for (const { attempt_id, dataset, report } of flows) {
    const text = JSON.stringify(showFlow(report, false));
    await sql.write('UPDATE flows SET report = $3 WHERE attempt_id = $1 AND dataset = $2', [attempt_id, dataset, text]);
  }
  return flows;
}
