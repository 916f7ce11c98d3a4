import { listed } from '@tidegate/core';
import type { Database, Sql } from '@tidegate/database';
import { flowsOfAttempts, inputsOfAttempts } from '@tidegate/pipelines';
import { type AttemptRow, loadAttempts } from './attempt.store.js';
import { isActive, type RunState } from './run.states.js';
import { loadTasks, runNotFound, type RunRow, type TaskRow } from './run.store.js';
import type { AttemptView, RunPage, RunView, TaskView } from './run.view.js';

export interface RunFilter {
  job?: string;
  state?: RunState;
  /** The `next_cursor` of the page before. */
  cursor?: string;
  limit: number;
}

export class RunReader {
  constructor(private readonly database: Database) {}

  get(id: string): Promise<RunView> {
    return this.database.snapshot(async (sql) => {
      const [run] = await viewsOf(sql, await sql.rows<RunRow>('SELECT * FROM runs WHERE id = $1', [id]));
      if (!run) throw runNotFound(id);
      return run;
    });
  }

  /** Newest first. */
  list({ job, state, cursor, limit }: RunFilter): Promise<RunPage> {
    return this.database.snapshot(async (sql) => {
      const rows = await sql.rows<RunRow>(
        `SELECT * FROM runs
         WHERE ($1::text IS NULL OR job = $1) AND ($2::text IS NULL OR state = $2) AND ($3::bigint IS NULL OR position < $3)
         ORDER BY position DESC LIMIT $4`,
        [job, state, cursor, limit + 1],
      );
      const page = rows.slice(0, limit);
      return {
        items: await viewsOf(sql, page),
        next_cursor: rows.length > limit ? String(page.at(-1)?.position) : null,
      };
    });
  }
}

const timesOf = ({ created_at, started_at, ended_at }: RunRow | AttemptRow) => ({
  created_at: created_at.toISOString(),
  started_at: started_at?.toISOString() ?? null,
  ended_at: ended_at?.toISOString() ?? null,
});

async function viewsOf(sql: Sql, runs: readonly RunRow[]): Promise<RunView[]> {
  const ids = runs.map(({ id }) => id);
  const tasks = await loadTasks(sql, ids);
  const attempts = await loadAttempts(sql, ids);
  const attemptIds = attempts.map(({ id }) => id);
  const flows = await flowsOfAttempts(sql, attemptIds);
  const inputs = await inputsOfAttempts(sql, attemptIds);
  const isAnyQueued = attempts.some(({ state }) => state === 'QUEUED');
  const busy = isAnyQueued ? await sql.rows<AttemptRow>("SELECT * FROM attempts WHERE state = 'RUNNING'") : [];

  const attemptsOf = new Map<string, AttemptView[]>(tasks.map(({ run_id, key }) => [`${run_id} ${key}`, []]));
  for (const attempt of attempts) {
    const { id, number, state, repair, revision, worker, error } = attempt;
    const work = { inputs: inputs.get(id) ?? [], flows: flows.get(id) ?? [] };
    attemptsOf
      .get(`${attempt.run_id} ${attempt.task}`)
      ?.push({ id, number, state, repair, revision, worker, ...timesOf(attempt), error, ...work });
  }

  return runs.map((run) => {
    const own = tasks.filter(({ run_id }) => run_id === run.id);
    const viewOf = (task: TaskRow): TaskView => {
      const { key, pipeline, dependsOn, state } = task;
      const all = attemptsOf.get(`${run.id} ${key}`) ?? [];
      const last = all.at(-1);
      const result = { error: last?.error ?? null, inputs: last?.inputs ?? [], flows: last?.flows ?? [] };
      return {
        key,
        pipeline,
        depends_on: [...dependsOn],
        state,
        waiting_for: waitOf(task, own, busy),
        ...result,
        attempts: all,
      };
    };
    const { id, job, state, trigger, parameters, repairs, options } = run;
    const request = { parameters, only: options.only, full_refresh: options.full_refresh };
    const scheduled_for = run.scheduled_for?.toISOString() ?? null;
    return { id, job, state, trigger, scheduled_for, ...request, repairs, ...timesOf(run), tasks: own.map(viewOf) };
  });
}

function waitOf(
  { state, pipeline, dependsOn }: TaskRow,
  tasks: readonly TaskRow[],
  busy: readonly AttemptRow[],
): string | null {
  if (state === 'BLOCKED') {
    return (
      listed(tasks.filter((task) => dependsOn.includes(task.key) && isActive(task.state)).map(({ key }) => key)) ||
      'upstream tasks'
    );
  }
  if (state !== 'QUEUED' && state !== 'RETRYING') return null;
  const other = busy.find((attempt) => attempt.pipeline === pipeline);
  return other ? `the pipeline ${pipeline}, which the run ${other.run_id} is updating` : 'a worker';
}
