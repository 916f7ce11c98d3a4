import { Injectable } from '@nestjs/common';
import type { RowAccess } from '@tidegate/access';
import { suggest, TidegateError } from '@tidegate/core';
import { Database, type Sql } from '@tidegate/database';
import { inputsOfAttempts } from '@tidegate/gates';
import { flowsOfAttempts } from '@tidegate/pipelines';
import { type RunDetails, viewOfRun } from './run.presenter.js';
import type { RunPage, RunView } from './run.view.js';
import { logsOfTask, type TaskLog } from './stores/attempt-log.store.js';
import { loadAttempts, runningUpdates } from './stores/attempt.store.js';
import { outerRunsOf, runsStartedBy } from './stores/run-family.store.js';
import { waiversOf } from './stores/run-history.store.js';
import { listRuns, type RunFilter } from './stores/run-search.store.js';
import { findRun, type RunRow } from './stores/run.store.js';
import { loadItems } from './stores/task-item.store.js';
import { loadTasks, type TaskRow } from './stores/task.store.js';

/** Reads runs as the API shows them. They have only the values of rows that the caller may see. */
@Injectable()
export class RunReader {
  constructor(private readonly database: Database) {}

  get(id: string, rows: RowAccess): Promise<RunView> {
    return this.database.snapshot(async (sql) => {
      const run = await findRun(sql, id);
      return viewOfRun(run, await loadRunDetails(sql, [run]), rows);
    });
  }

  /** A page of runs, newest first. */
  list(filter: RunFilter, rows: RowAccess): Promise<RunPage> {
    return this.database.snapshot(async (sql) => {
      const page = await listRuns(sql, filter);
      const details = await loadRunDetails(sql, page.items);
      return { ...page, items: page.items.map((run) => viewOfRun(run, details, rows)) };
    });
  }

  /** The definitions that a task's attempt ran with: by default its last attempt or, where it has none, the run's. */
  async revisionOf(
    id: string,
    key: string,
    attemptNumber = Infinity,
  ): Promise<{ job: string; pipeline: string | null; revision: number }> {
    const { run, task } = await this.findTask(id, key);
    const attempts = await loadAttempts(this.database, [id]);
    const attempt = attempts.findLast((each) => each.task === key && each.number <= attemptNumber);
    if (attempt) return { job: run.job, pipeline: attempt.pipeline, revision: attempt.revision };
    return { job: run.job, pipeline: task.pipeline, revision: run.revision };
  }

  /** What each attempt of a command task printed, oldest first. */
  async logs(id: string, key: string): Promise<TaskLog[]> {
    await this.findTask(id, key);
    return logsOfTask(this.database, id, key);
  }

  private async findTask(id: string, key: string): Promise<{ run: RunRow; task: TaskRow }> {
    const run = await findRun(this.database, id);
    const tasks = await loadTasks(this.database, [id]);
    const task = tasks.find((each) => each.key === key);
    if (task) return { run, task };
    const keys = tasks.map((each) => each.key);
    throw new TidegateError('unknown_task', `The run ${id} has no task "${key}". ${suggest(key, keys)}`);
  }
}

/** A command asks for its run many times a second, so no statement is sent whose answer is sure to be empty. */
async function loadRunDetails(sql: Sql, runs: readonly RunRow[]): Promise<RunDetails> {
  const ids = runs.map(({ id }) => id);
  const [tasks, attempts] = await Promise.all([loadTasks(sql, ids), loadAttempts(sql, ids)]);
  const updateIds = attempts
    .filter(({ pipeline, state }) => pipeline !== null && state !== 'QUEUED')
    .map(({ id }) => id);
  const jobTaskIds = attempts
    .filter(({ kind, concurrency }) => kind === 'job' && concurrency === null)
    .map(({ id }) => id);
  const forEachIds = attempts.filter(({ concurrency }) => concurrency !== null).map(({ id }) => id);
  const [flows, inputs] = await Promise.all([flowsOfAttempts(sql, updateIds), inputsOfAttempts(sql, updateIds)]);
  return {
    tasks,
    attempts,
    flows,
    inputs,
    runningUpdates: attempts.some(({ state }) => state === 'QUEUED') ? await runningUpdates(sql) : [],
    childRuns: jobTaskIds.length > 0 ? await runsStartedBy(sql, jobTaskIds) : [],
    items: forEachIds.length > 0 ? await loadItems(sql, forEachIds) : [],
    outerRuns: await outerRunsOf(sql, runs),
    waivers: await waiversOf(sql, runs),
  };
}
