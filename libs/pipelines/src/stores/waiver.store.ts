import type { Sql } from '@tidegate/database';
import { type Dataset, takesDeliveries } from '@tidegate/definitions';
import { canFail } from '@tidegate/sql';
import { WaiverEntity } from '../entities/waiver.entity.js';
import { parametersOf } from '../planning/checkpoint.policy.js';
import type { Waiver, WaiverInForce } from '../verdicts/waiver.js';

export async function saveWaiver(sql: Sql, { attemptId, ...waiver }: Waiver): Promise<void> {
  await sql.repository(WaiverEntity).insert({ attempt_id: attemptId, table_name: waiver.note.dataset, waiver });
}

/**
 * The waivers that apply to a dataset's next batch, newest first. A waiver is for one wording of its rule, and one set of
 * parameters. A stream's waiver also ends with the table's next commit, which has taken in the rows that it was for.
 */
export async function waiversInForce(
  sql: Sql,
  dataset: Dataset,
  parameters: Readonly<Record<string, string>>,
): Promise<WaiverInForce[]> {
  const { table, expectations } = dataset;
  const usedParameters = Object.entries(parametersOf(dataset, parameters));
  const rules = expectations.filter(canFail);
  if (rules.length === 0) return [];
  const rows = await sql.rows<Pick<WaiverEntity, 'attempt_id' | 'waiver'> & { run_id: string }>(
    `SELECT attempt_id, run_id, waiver FROM waivers w JOIN updates u USING (attempt_id)
     WHERE table_name = $1 AND ($2 OR NOT EXISTS (SELECT FROM updates later WHERE later.id > u.id AND later.attempt_id = (
       SELECT attempt_id FROM table_versions WHERE table_name = $1 AND attempt_id IS NOT NULL ORDER BY version DESC LIMIT 1)))
     ORDER BY w.id DESC`,
    [table, !takesDeliveries(dataset)],
  );
  return rows
    .map(({ attempt_id, run_id, waiver }) => ({ ...waiver, attemptId: attempt_id, runId: run_id }))
    .filter((waiver) => usedParameters.every(([name, value]) => (waiver.parameters[name] ?? value) === value))
    .filter(({ note, condition }) => rules.some(({ name, text }) => name === note.rule && text === condition));
}
