import { createHash, randomInt } from 'node:crypto';
import { type Clock, DEFAULT_NAMESPACE, qualify, shortName, suggest, TidegateError } from '@tidegate/core';
import type { Database, Sql } from '@tidegate/database';
import type { DefinitionStore, Job, Revision } from '@tidegate/definitions';
import { recordEvents } from '@tidegate/events';
import type { AttemptQueue } from '@tidegate/queue';
import { RUN_DATE } from '@tidegate/sql';
import { loadAttempts } from './attempt.store.js';
import { planRepair, requireTasks } from './repair.policy.js';
import { advanceRun } from './run.advancer.js';
import { isActive } from './run.states.js';
import { loadTasks, lockRun, moveRun, moveTasks, type RunOptions, type RunRow, saveTasks } from './run.store.js';

export interface RunRequest {
  parameters?: Record<string, string>;
  only?: string[];
  full_refresh?: boolean | string[];
  force?: boolean;
}

export interface RepairRequest {
  tasks?: string[];
  reason?: string;
}

/** Short enough to type at night, and without the letters that look like digits. */
function newRunId(): string {
  const alphabet = '0123456789abcdefghjkmnpqrstvwxyz';
  return Array.from({ length: 12 }, () => alphabet.charAt(randomInt(alphabet.length))).join('');
}

/** Starts runs and repairs. */
export class RunLauncher {
  constructor(
    private readonly database: Database,
    private readonly definitions: DefinitionStore,
    private readonly queue: AttemptQueue,
    private readonly clock: Clock,
  ) {}

  /** Returns the run's id. A repeated key gives the run that it started the first time. */
  async start(jobName: string, request: RunRequest, idempotencyKey?: string): Promise<string> {
    const hash = createHash('sha256').update(JSON.stringify(request)).digest('hex');
    const { id, attempts } = await this.database.transaction(async (sql) => {
      const earlier = idempotencyKey === undefined ? undefined : await findRepeat(sql, jobName, idempotencyKey, hash);
      if (earlier) return { id: earlier.id, attempts: [] };

      const revision = await this.definitions.current(sql);
      const job = jobOf(revision, jobName);
      const options = optionsOf(revision, job, request);
      const parameters = {
        ...parametersOf(job, request.parameters ?? {}),
        [RUN_DATE]: this.clock.now().toISOString().slice(0, 10),
      };
      const run = await sql.one<RunRow>(
        `INSERT INTO runs (id, job, state, trigger, parameters, options, revision, idempotency_key, request_hash)
         VALUES ($1, $2, 'QUEUED', 'manual', $3, $4, $5, $6, $7) RETURNING *`,
        [
          newRunId(),
          job.name,
          JSON.stringify(parameters),
          JSON.stringify(options),
          revision.number,
          idempotencyKey,
          hash,
        ],
      );
      await recordEvents(sql, [
        { type: 'run_state_changed', run_id: run.id, details: { job: job.name, state: run.state } },
      ]);
      await saveTasks(sql, run.id, job.tasks, (key) => options.only !== null && !options.only.includes(key));
      return { id: run.id, attempts: await advanceRun(sql, run) };
    });
    this.queue.send(attempts);
    return id;
  }

  /** Runs part of a finished run again, with today's definitions. */
  async repair(runId: string, request: RepairRequest): Promise<void> {
    const attempts = await this.database.transaction(async (sql) => {
      const run = await lockRun(sql, runId);
      if (isActive(run.state)) {
        throw new TidegateError(
          'run_not_finished',
          `The run ${runId} is still ${run.state}. Repair it once it has ended.`,
        );
      }
      const revision = await this.definitions.current(sql);
      const job = jobOf(revision, run.job);
      const tasks = await loadTasks(sql, [runId]);
      const errors = new Map((await loadAttempts(sql, [runId])).map(({ task, error }) => [task, error]));
      const finished = tasks.map((task) => ({ ...task, error: errors.get(task.key) ?? null }));
      const plan = planRepair(job, revision, finished, request.tasks ?? []);
      if (plan.length === 0) {
        const message = `No task of today's job ${job.name} stands failed in the run ${runId}. Name the tasks to run again, or start a new run.`;
        throw new TidegateError('nothing_to_repair', message);
      }

      // The run keeps its values. A parameter that the job has gained since takes its default.
      const parameters = { ...Object.fromEntries(job.parameters), ...run.parameters };
      const repaired = await sql.one<RunRow>(
        'UPDATE runs SET repairs = repairs + 1, revision = $2, parameters = $3 WHERE id = $1 RETURNING *',
        [runId, revision.number, JSON.stringify(parameters)],
      );
      const details = {
        repair: repaired.repairs,
        tasks: plan,
        reason: request.reason ?? null,
        revision: revision.number,
      };
      await recordEvents(sql, [{ type: 'run_repaired', run_id: runId, details }]);
      await moveRun(sql, run, 'QUEUED');
      const wasAsked = (key: string) => tasks.some((task) => task.key === key && !task.leftOut);
      await saveTasks(sql, runId, job.tasks, (key) => !plan.includes(key) && !wasAsked(key));
      await moveTasks(sql, runId, plan, 'BLOCKED');
      return advanceRun(sql, repaired);
    });
    this.queue.send(attempts);
  }
}

async function findRepeat(sql: Sql, job: string, key: string, hash: string): Promise<RunRow | undefined> {
  await sql.lock(`idempotency ${job} ${key}`);
  const run = await sql.maybe<RunRow>('SELECT * FROM runs WHERE job = $1 AND idempotency_key = $2', [job, key]);
  if (!run || run.request_hash === hash) return run;
  throw new TidegateError(
    'idempotency_key_reused',
    `This Idempotency-Key started the run ${run.id}, with another request. Use a new key.`,
  );
}

function jobOf({ jobs }: Revision, name: string): Job {
  const job = jobs.get(name);
  if (job) return job;
  throw new TidegateError('job_not_found', `There is no job "${name}". ${suggest(name, jobs.keys())}`);
}

function parametersOf(job: Job, given: Record<string, string>): Record<string, string> {
  const unknown = Object.keys(given).find((name) => !job.parameters.has(name));
  if (unknown === undefined) return { ...Object.fromEntries(job.parameters), ...given };
  throw new TidegateError(
    'unknown_parameter',
    `The job ${job.name} has no parameter "${unknown}". ${suggest(unknown, job.parameters.keys())}`,
  );
}

function optionsOf(
  { pipelines }: Revision,
  job: Job,
  { only = [], full_refresh = [], force = false }: RunRequest,
): RunOptions {
  requireTasks(job, only);
  const tables = job.tasks
    .filter(({ key }) => only.length === 0 || only.includes(key))
    .flatMap(({ pipeline }) => pipelines.get(pipeline)?.flows.map(({ table }) => table) ?? []);
  const resolve = (written: string) => {
    const name = qualify(written.split('.'), DEFAULT_NAMESPACE);
    const [table, second] = tables.includes(name)
      ? [name]
      : tables.filter((each) => each.endsWith(`.${written.toLowerCase()}`));
    if (table && !second) return table;
    throw new TidegateError(
      'unknown_table',
      `This run writes no table "${written}". ${suggest(written, tables.map(shortName))}`,
    );
  };
  return {
    only: only.length > 0 ? only : null,
    full_refresh: full_refresh === true || (full_refresh || []).map(resolve),
    force,
  };
}
