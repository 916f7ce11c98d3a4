import type { Sql } from '@tidegate/database';
import type { Rejection } from './rejection.js';

const FIELDS = 'run_id, run_date, state, rules, files, rows, rows_seen, arrivals';

/** The rejections that stand against a dataset, oldest first. */
export function loadRejections(sql: Sql, dataset: string): Promise<Rejection[]> {
  return sql.rows(`SELECT ${FIELDS} FROM rejections WHERE dataset = $1 ORDER BY position`, [dataset]);
}

/** The deliveries, to any stream, that were committed without the rows that a waiver sent to quarantine. */
export function waivedDeliveries(sql: Sql): Promise<(Rejection & { dataset: string })[]> {
  return sql.rows(`SELECT dataset, ${FIELDS} FROM rejections WHERE state = 'waived' ORDER BY dataset, position`);
}

/** Part of the transaction that records a verdict. These take the place of all that stood. */
export async function saveRejections(sql: Sql, dataset: string, rejections: readonly Rejection[]): Promise<void> {
  await sql.write('DELETE FROM rejections WHERE dataset = $1', [dataset]);
  for (const [position, rejection] of rejections.entries()) {
    const { run_id, run_date, state, rules, files, rows, rows_seen, arrivals } = rejection;
    await sql.write(
      `INSERT INTO rejections (dataset, position, ${FIELDS}) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)`,
      [
        dataset,
        position,
        run_id,
        run_date,
        state,
        JSON.stringify(rules),
        files && JSON.stringify(files),
        rows,
        rows_seen,
        JSON.stringify(arrivals),
      ],
    );
  }
}

/** A run together with the runs that its job tasks started. A repair of such a task starts another. */
export interface RunFamily {
  outermost: string;
  members: ReadonlySet<string>;
}

export async function familyOf(sql: Sql, runId: string): Promise<RunFamily> {
  const rows = await sql.rows<{ id: string; is_outermost: boolean }>(
    `WITH RECURSIVE above AS (
       SELECT id, parent_attempt FROM runs WHERE id = $1
       UNION SELECT r.id, r.parent_attempt FROM above JOIN attempts a ON a.id = above.parent_attempt JOIN runs r ON r.id = a.run_id
     ), below AS (
       SELECT id, true AS is_outermost FROM above WHERE parent_attempt IS NULL
       UNION SELECT r.id, false FROM below JOIN attempts a ON a.run_id = below.id JOIN runs r ON r.parent_attempt = a.id
     ) SELECT * FROM below`,
    [runId],
  );
  const outermost = rows.find(({ is_outermost }) => is_outermost)?.id ?? runId;
  return { outermost, members: new Set(rows.map(({ id }) => id)) };
}
