import { type Page, type PageRequest, readableJson, type Sql, toPage } from '@tidegate/database';
import { rowsIn, type TableVersion } from '@tidegate/lake';

export interface VersionSummary extends Pick<TableVersion, 'version' | 'committed_at' | 'total_rows'> {
  /** What made it: `append`, `merge`, `replace` or `full_refresh` by a run, an operator's `replay`, `discard` or `retract`, or `compact`. */
  change: string;
  rows_added: number;
  rows_removed: number;
  rows_quarantined: number;
  run_id: string | null;
  by: string | null;
  reason: string | null;
}

/** Newest first. */
export async function versionsOf(sql: Sql, table: string, page: PageRequest): Promise<Page<VersionSummary>> {
  const rows = await sql.rows<TableVersion & { run_id: string | null }>(
    `SELECT v.*, u.run_id FROM table_versions v LEFT JOIN updates u USING (attempt_id)
     WHERE table_name = $1 AND version < $2::bigint ORDER BY version DESC LIMIT $3`,
    [table, page.cursor ?? Number.MAX_SAFE_INTEGER, page.limit + 1],
  );
  const summaries = rows.map(({ version, committed_at, total_rows, run_id, operation, ...made }): VersionSummary => ({
    ...{ version, committed_at, total_rows, run_id, by: operation?.by ?? null, reason: operation?.reason ?? null },
    change: operation?.kind ?? (made.full_refresh ? 'full_refresh' : made.kind),
    ...{
      rows_added: rowsIn(made.files),
      rows_removed: rowsIn(made.removed),
      rows_quarantined: rowsIn(made.quarantine_files),
    },
  }));
  return toPage(summaries, page, ({ version }) => version);
}

export interface QuarantineSummary {
  table: string;
  open: number;
  /** Replayed, discarded or retracted. */
  closed: number;
  last_dropped_at: Date;
}

/** The tables that have dropped rows, those with the most open ones first. It reads no file. */
export function quarantineSummaries(sql: Sql): Promise<QuarantineSummary[]> {
  const total = (list: string, field: string) =>
    `(SELECT coalesce(sum((each ->> '${field}')::bigint), 0) FROM json_array_elements(${list}) AS each)`;
  // An operation has a person's reason in it.
  const operation = readableJson('v.operation');
  return sql.rows(
    `SELECT "table", (sum(dropped) - sum(closed))::bigint AS open, sum(closed)::bigint AS closed, max(committed_at) FILTER (WHERE dropped > 0) AS last_dropped_at
     FROM (
       SELECT t.name AS "table", v.committed_at, ${total('v.quarantine_files', 'rows')} AS dropped,
         ${total('v.retracted', 'quarantined')} + CASE WHEN ${operation} ->> 'closed_path' IS NULL THEN 0 ELSE (${operation} ->> 'rows')::bigint END AS closed
       FROM lake_tables t JOIN table_versions newest ON newest.table_name = t.name AND newest.version = t.version
       JOIN table_versions v ON v.table_name = t.name AND v.version >= newest.base_version) parts
     GROUP BY 1 HAVING sum(dropped) > 0 ORDER BY 2 DESC, 1`,
  );
}
