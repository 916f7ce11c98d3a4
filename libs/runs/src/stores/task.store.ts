import { isAmong, type Sql } from '@tidegate/database';
import type { Task, TaskKind } from '@tidegate/definitions';
import { changeAndRecord } from '@tidegate/events';
import { In } from 'typeorm';
import { TaskEntity } from '../entities/task.entity.js';
import type { TaskNode } from '../policies/task.policy.js';
import { statesBefore, TASK_MOVES, type TaskState } from '../run.states.js';

export interface TaskRow extends TaskNode {
  run_id: string;
  kind: TaskKind;
  pool: string;
  runsCommands: boolean;
  pipeline: string | null;
  /** The id of the task's last attempt. */
  attemptId: string | null;
}

const TASKS = `SELECT t.run_id, key, kind, pool, runs_commands AS "runsCommands", pipeline,
    depends_on AS "dependsOn", run_if AS "runIf", wants, left_out AS "leftOut", state,
    a.id AS "attemptId", a.error, a.outcome
  FROM tasks t LEFT JOIN LATERAL (
    SELECT id, error, outcome FROM attempts WHERE run_id = t.run_id AND task = t.key ORDER BY number DESC LIMIT 1) a ON true`;

export function loadTasks(sql: Sql, runIds: readonly string[]): Promise<TaskRow[]> {
  return sql.rows(`${TASKS} WHERE t.run_id ${isAmong(runIds, 1)} ORDER BY position, key`, [runIds]);
}

/**
 * Of these tasks, those that are left out or no longer wait for another, with the tasks that they depend on. Of many
 * dependencies the last tends to end last, so the statement checks that one before it checks all. The keys are hidden
 * from PostgreSQL's planner, which would plan the statement again for each list.
 */
export function loadUnblocked(sql: Sql, runId: string, keys: readonly string[]): Promise<TaskRow[]> {
  const isActive = (key: string) =>
    `(SELECT state IN ('BLOCKED', 'QUEUED', 'RUNNING', 'RETRYING') FROM tasks WHERE run_id = $1 AND key = ${key})`;
  return sql.rows(
    `SELECT t.* FROM (
       SELECT DISTINCT unnest(c.key || c.depends_on) AS key
       FROM unnest((SELECT $2::text[])) AS asked, LATERAL (SELECT * FROM tasks WHERE run_id = $1 AND key = asked OFFSET 0) c
       WHERE CASE WHEN c.left_out THEN true WHEN c.state <> 'BLOCKED' OR ${isActive('c.depends_on[cardinality(c.depends_on)]')} THEN false
         ELSE NOT EXISTS (SELECT FROM unnest(c.depends_on) AS parent WHERE ${isActive('parent')}) END) near,
     LATERAL (${TASKS} WHERE t.run_id = $1 AND t.key = near.key OFFSET 0) t`,
    [runId, keys],
  );
}

/** Adds the job's tasks to the run, as BLOCKED. Those that it has already take the job's graph, and keep their state. */
export async function saveTasks(
  sql: Sql,
  runId: string,
  tasks: readonly Task[],
  isLeftOut: (key: string) => boolean,
): Promise<void> {
  const rows = tasks.map(({ key, work, pool, runsCommands, pipeline, dependsOn, runIf, wants }, position) => ({
    key,
    kind: work.kind,
    pool,
    runs_commands: runsCommands,
    pipeline,
    position,
    wants,
    depends_on: dependsOn,
    run_if: runIf,
    left_out: isLeftOut(key),
  }));
  await sql.write(
    `INSERT INTO tasks (run_id, state, key, kind, pool, runs_commands, pipeline, position, wants, depends_on, run_if, left_out)
     SELECT $1, 'BLOCKED', t.* FROM json_to_recordset($2) AS t(key text, kind text, pool text, runs_commands boolean,
       pipeline text, position integer, wants json, depends_on text[], run_if text, left_out boolean)
     ON CONFLICT (run_id, key) DO UPDATE SET (kind, pool, runs_commands, pipeline, position, wants, depends_on, run_if, left_out) = (
       excluded.kind, excluded.pool, excluded.runs_commands, excluded.pipeline, excluded.position, excluded.wants,
       excluded.depends_on, excluded.run_if, excluded.left_out)`,
    [runId, JSON.stringify(rows)],
  );
}

/** Moves those of the tasks that can move to this state. */
export function moveTasks(sql: Sql, runId: string, keys: readonly string[], state: TaskState): Promise<void> {
  return changeAndRecord(
    sql,
    `UPDATE tasks SET state = $3 WHERE run_id = $1 AND key ${isAmong(keys, 2)} AND state = ANY ($4) RETURNING run_id, key AS task, pipeline`,
    [runId, keys, state, statesBefore(TASK_MOVES, state)],
    { type: 'task_state_changed', details: { state } },
  );
}

export async function leaveOutTasks(sql: Sql, runId: string, keys: readonly string[]): Promise<void> {
  await sql.repository(TaskEntity).update({ run_id: runId, key: In(keys) }, { left_out: true });
}
