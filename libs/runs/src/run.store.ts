import { TidegateError } from '@tidegate/core';
import type { Sql } from '@tidegate/database';
import type { Task } from '@tidegate/definitions';
import { recordEvents } from '@tidegate/events';
import { RUN_MOVES, type RunState, statesBefore, TASK_MOVES, type TaskState } from './run.states.js';
import type { TaskNode } from './task.policy.js';

export interface RunOptions {
  /** Null for the whole job. */
  only: string[] | null;
  /** True for every table that the run writes. */
  full_refresh: string[] | true;
  force: boolean;
}

export interface RunRow {
  id: string;
  position: number;
  job: string;
  state: RunState;
  trigger: string;
  scheduled_for: Date | null;
  parameters: Record<string, string>;
  options: RunOptions;
  /** The definitions that new attempts use: those of the start, or of the last repair. */
  revision: number;
  repairs: number;
  request_hash: string | null;
  created_at: Date;
  started_at: Date | null;
  ended_at: Date | null;
}

export interface TaskRow extends TaskNode {
  run_id: string;
  pipeline: string;
}

export function runNotFound(id: string): TidegateError {
  return new TidegateError('run_not_found', `There is no run "${id}". List them with: tidegate runs`);
}

/** Every change to a run's tasks and attempts starts here, so they happen one at a time. */
export async function lockRun(sql: Sql, id: string): Promise<RunRow> {
  // FOR UPDATE would also hold up the commits of the run's other workers, whose rows refer to this one.
  const run = await sql.maybe<RunRow>('SELECT * FROM runs WHERE id = $1 FOR NO KEY UPDATE', [id]);
  if (!run) throw runNotFound(id);
  return run;
}

export async function moveRun(sql: Sql, { id, job }: RunRow, state: RunState): Promise<void> {
  const won = await sql.won(
    `UPDATE runs SET state = $2,
       started_at = CASE WHEN $2 = 'RUNNING' THEN coalesce(started_at, now()) ELSE started_at END,
       ended_at = CASE WHEN $2 NOT IN ('QUEUED', 'RUNNING') THEN now() END
     WHERE id = $1 AND state = ANY ($3) RETURNING id`,
    [id, state, statesBefore(RUN_MOVES, state)],
  );
  if (won) await recordEvents(sql, [{ type: 'run_state_changed', run_id: id, details: { job, state } }]);
}

export function loadTasks(sql: Sql, runIds: readonly string[]): Promise<TaskRow[]> {
  return sql.rows(
    `SELECT run_id, key, pipeline, depends_on AS "dependsOn", left_out AS "leftOut", state
     FROM tasks WHERE run_id = ANY ($1) ORDER BY position, key`,
    [runIds],
  );
}

/** Adds the job's tasks to the run, as BLOCKED. Those that it has already take the job's graph, and keep their state. */
export async function saveTasks(
  sql: Sql,
  runId: string,
  tasks: readonly Task[],
  isLeftOut: (key: string) => boolean,
): Promise<void> {
  const rows = tasks.map(({ key, pipeline, dependsOn }, position) => ({
    key,
    pipeline,
    position,
    depends_on: dependsOn,
    left_out: isLeftOut(key),
  }));
  await sql.rows(
    `INSERT INTO tasks (run_id, state, key, pipeline, position, depends_on, left_out)
     SELECT $1, 'BLOCKED', t.*
     FROM json_to_recordset($2) AS t(key text, pipeline text, position integer, depends_on text[], left_out boolean)
     ON CONFLICT (run_id, key) DO UPDATE SET (pipeline, position, depends_on, left_out) =
       (excluded.pipeline, excluded.position, excluded.depends_on, excluded.left_out)`,
    [runId, JSON.stringify(rows)],
  );
}

export async function moveTasks(sql: Sql, runId: string, keys: readonly string[], state: TaskState): Promise<void> {
  const moved = await sql.rows<{ key: string; pipeline: string }>(
    'UPDATE tasks SET state = $3 WHERE run_id = $1 AND key = ANY ($2) AND state = ANY ($4) RETURNING key, pipeline',
    [runId, keys, state, statesBefore(TASK_MOVES, state)],
  );
  await recordEvents(
    sql,
    moved.map(({ key, pipeline }) => ({
      type: 'task_state_changed',
      run_id: runId,
      task: key,
      pipeline,
      details: { state },
    })),
  );
}
