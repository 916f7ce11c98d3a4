import { type ErrorReporter, required, TidegateError, toFailure } from '@tidegate/core';
import type { Database } from '@tidegate/database';
import { type DefinitionStore, reachable } from '@tidegate/definitions';
import { AttemptEnded, type LakeQuery, type UpdateContext, type UpdateRunner } from '@tidegate/pipelines';
import type { AttemptLifecycle, Claim } from './attempt.lifecycle.js';
import type { CommandRunner } from './command.runner.js';
import {
  type AttemptResult,
  type AttemptRow,
  findAttempt,
  holdIfLive,
  isLive,
  loadAttempts,
  renewLease,
  withDescendants,
} from './stores/attempt.store.js';
import { findRun, type RunRow } from './stores/run.store.js';
import { WORKER_NAME } from './worker.roster.js';

/** How soon a worker learns of a cancel or a timeout. */
const CHECK_EVERY_MS = 300;

export interface Performers {
  updates: UpdateRunner;
  queries: LakeQuery;
  commands: CommandRunner;
}

/** What a worker does with an attempt's id: claim it, keep its lease alive, run it, and record the result. */
export class AttemptRunner {
  constructor(
    private readonly database: Database,
    private readonly definitions: DefinitionStore,
    private readonly lifecycle: AttemptLifecycle,
    private readonly performers: Performers,
    private readonly report: ErrorReporter,
  ) {}

  async run(attemptId: string): Promise<void> {
    const claim = await this.lifecycle.claim(attemptId, WORKER_NAME);
    if (!claim) return;
    const ended = new AbortController();
    const { leaseSeconds } = this.lifecycle;
    const timers = [
      this.watch(ended, (leaseSeconds * 1000) / 3, () => renewLease(this.database, attemptId, leaseSeconds)),
      this.watch(ended, CHECK_EVERY_MS, () => isLive(this.database, attemptId)),
    ];
    try {
      const result = await this.perform(claim, ended.signal).catch((error: unknown): AttemptResult | undefined => {
        if (error instanceof AttemptEnded) return undefined;
        if (!(error instanceof TidegateError)) this.report(`running ${claim.task.key}`, error);
        return { state: 'FAILED', error: toFailure(error) };
      });
      if (result) await this.lifecycle.finish(claim.attempt, result);
      else await this.lifecycle.expire(claim.attempt);
    } finally {
      timers.forEach(clearInterval);
    }
  }

  /** Stopping early only saves work. It is the guard that keeps a worker from committing for an attempt that has ended. */
  private watch(ended: AbortController, everyMs: number, isStillLive: () => Promise<boolean>): NodeJS.Timeout {
    let isAsking = false;
    return setInterval(() => {
      if (isAsking) return;
      isAsking = true;
      isStillLive()
        .then((live) => {
          if (!live) ended.abort(new AttemptEnded());
        })
        .finally(() => (isAsking = false))
        .catch((error: unknown) => this.report('renewing a lease', error));
    }, everyMs);
  }

  /** Undefined where the attempt goes on without this worker. */
  private async perform(claim: Claim, signal: AbortSignal): Promise<AttemptResult | undefined> {
    const { updates, queries, commands } = this.performers;
    const { work } = claim.task;
    if (work.kind === 'job') return undefined;
    if (work.kind === 'condition')
      return { state: 'SUCCESS', outcome: await queries.test(work.query, claim.run.parameters, signal) };
    const error =
      work.kind === 'command'
        ? await commands.run(work, claim, signal)
        : await updates.run(await this.contextOf(claim, work.pipeline, signal));
    return error ? { state: 'FAILED', error } : { state: 'SUCCESS' };
  }

  private async contextOf({ attempt, run }: Claim, name: string, signal: AbortSignal): Promise<UpdateContext> {
    const revision = await this.definitions.at(attempt.revision);
    const pipeline = required(revision.pipelines.get(name), `the pipeline ${name}`);
    const attempts = await loadAttempts(this.database, [run.id]);
    const { full_refresh, force } = run.options;
    return {
      runId: run.id,
      job: run.job,
      isContinuous: run.trigger === 'continuous',
      task: attempt.task,
      attemptId: attempt.id,
      repair: attempt.repair,
      revision,
      pipeline,
      parameters: run.parameters,
      fullRefresh: {
        tables: new Set(full_refresh === true ? pipeline.flows.map(({ table }) => table) : full_refresh),
        force,
      },
      attempts: {
        all: attempts.map(({ id }) => id),
        upstream: await withDescendants(this.database, await this.upstreamOf(attempt, run, attempts)),
      },
      signal,
      guarded: (work) =>
        this.database.transaction(async (sql) => {
          if (!(await holdIfLive(sql, attempt.id))) throw new AttemptEnded();
          return work(sql);
        }),
    };
  }

  /** Includes those upstream of the job task that started the run. */
  private async upstreamOf(attempt: AttemptRow, run: RunRow, attempts: readonly AttemptRow[]): Promise<string[]> {
    const job = (await this.definitions.at(attempt.revision)).jobs.get(run.job);
    const parents = new Map(job?.tasks.map(({ key, dependsOn }) => [key, dependsOn]));
    const upstream = reachable([attempt.task], (key) => parents.get(key) ?? []);
    const own = attempts.filter(({ task }) => upstream.has(task)).map(({ id }) => id);
    const parent = run.parent_attempt === null ? undefined : await findAttempt(this.database, run.parent_attempt);
    if (!parent) return own;
    return [
      ...own,
      ...(await this.upstreamOf(
        parent,
        await findRun(this.database, parent.run_id),
        await loadAttempts(this.database, [parent.run_id]),
      )),
    ];
  }
}
