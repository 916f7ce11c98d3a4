import type { Sql } from '@tidegate/database';
import { forgetAuditedEdits, forgetRowsInAlerts } from '@tidegate/events';
import { allVersionsOf, forgetEditsOfVersions } from '@tidegate/lake';
import { forgetRowsInReports } from '@tidegate/pipelines';
import { forgetRowsInErrors } from '@tidegate/runs';

/**
 * Takes out of the database all that can quote a table's rows: samples, errors, stored alerts, and the conditions and edits
 * of operations. Whose rows those are can't be told, so all go. Counts, and who did what, when and why, stay.
 */
export async function forgetQuotedRows(sql: Sql, table: string): Promise<void> {
  const attempts = await forgetRowsInReports(sql, table);
  const otherJobs = await forgetRowsInErrors(
    sql,
    attempts.map(({ attempt_id }) => attempt_id),
  );
  await forgetRowsInAlerts(sql, [...attempts.map(({ job }) => job), ...otherJobs], table);
  await forgetEditsOfVersions(sql, table);
  for (const name of await namesOfTable(sql, table)) await forgetAuditedEdits(sql, name);
}

/** The table's name, and those that it had before. The audit log has each entry under the name of its time. */
async function namesOfTable(sql: Sql, table: string): Promise<string[]> {
  const versions = await allVersionsOf(sql, table);
  return [table, ...versions.flatMap(({ operation }) => operation?.renamed_from ?? [])];
}
