import type { Row, Sql } from '@tidegate/database';
import { TaskItemEntity } from '../entities/task-item.entity.js';
import type { RunState } from '../run.states.js';
import type { AttemptRow } from './attempt.store.js';

/** An item with the state of its run. That is null before the run has been started, and once upkeep has removed it. */
export type TaskItem = Row<TaskItemEntity> & { state: RunState | null };

export type NewItem = Pick<TaskItem, 'parameters' | 'run_id'>;

/** The items of these attempts, in order. */
export function loadItems(sql: Sql, attemptIds: readonly string[]): Promise<TaskItem[]> {
  return sql.rows(
    'SELECT i.*, r.state FROM task_items i LEFT JOIN runs r ON r.id = i.run_id WHERE attempt_id = ANY ($1) ORDER BY i.position',
    [attemptIds],
  );
}

/** Records an attempt's items. From now on no worker stays with the attempt, so its lease never ends. */
export async function saveItems(
  sql: Sql,
  attemptId: string,
  items: readonly NewItem[],
  concurrency: number,
): Promise<void> {
  await sql.write(
    `INSERT INTO task_items (attempt_id, position, parameters, run_id)
     SELECT $1, position - 1, parameters, run_id FROM unnest($2::json[], $3::text[]) WITH ORDINALITY AS i(parameters, run_id, position)`,
    [attemptId, items.map(({ parameters }) => JSON.stringify(parameters)), items.map(({ run_id }) => run_id)],
  );
  await sql.write("UPDATE attempts SET concurrency = $2, lease_expires_at = 'infinity' WHERE id = $1", [
    attemptId,
    concurrency,
  ]);
}

export async function saveItemRun(sql: Sql, { attempt_id, position }: TaskItem, runId: string): Promise<void> {
  await sql.repository(TaskItemEntity).update({ attempt_id, position }, { run_id: runId });
}

/** The running attempts of a `for_each` that have room for another item, or whose items have all ended. */
export function forEachTasksToAdvance(sql: Sql): Promise<AttemptRow[]> {
  return sql.rows(
    `SELECT a.* FROM attempts a, LATERAL (
       SELECT count(*) FILTER (WHERE r.state IN ('QUEUED', 'RUNNING')) AS active, count(*) FILTER (WHERE i.run_id IS NULL) AS waiting
       FROM task_items i LEFT JOIN runs r ON r.id = i.run_id WHERE i.attempt_id = a.id) items
     WHERE a.state = 'RUNNING' AND a.concurrency IS NOT NULL AND (active = 0 OR (waiting > 0 AND active < a.concurrency))`,
  );
}
