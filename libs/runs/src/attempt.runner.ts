import { hostname } from 'node:os';
import { type ErrorReporter, required, TidegateError, toFailure } from '@tidegate/core';
import type { Database } from '@tidegate/database';
import { type DefinitionStore, reachable } from '@tidegate/definitions';
import { AttemptEnded, type UpdateContext, type UpdateRunner } from '@tidegate/pipelines';
import type { AttemptLifecycle } from './attempt.lifecycle.js';
import { type AttemptRow, holdIfRunning, loadAttempts, renewLease } from './attempt.store.js';
import type { RunRow } from './run.store.js';

/** What a worker does with an attempt's id: claim it, keep its lease alive, run it, and record the result. */
export class AttemptRunner {
  private readonly worker = `${hostname()}:${process.pid}`;

  constructor(
    private readonly database: Database,
    private readonly definitions: DefinitionStore,
    private readonly lifecycle: AttemptLifecycle,
    private readonly updates: UpdateRunner,
    private readonly report: ErrorReporter,
  ) {}

  async run(attemptId: string): Promise<void> {
    const claimed = await this.lifecycle.claim(attemptId, this.worker);
    if (!claimed) return;
    const { attempt, run } = claimed;
    const ended = new AbortController();
    const heartbeat = setInterval(() => void this.beat(attemptId, ended), (this.lifecycle.leaseSeconds * 1000) / 3);
    try {
      const failure = await this.contextOf(attempt, run, ended.signal)
        .then((context) => this.updates.run(context))
        .catch((error: unknown) => {
          if (!(error instanceof TidegateError || error instanceof AttemptEnded))
            this.report(`running ${attempt.task}`, error);
          return toFailure(error);
        });
      await this.lifecycle.finish(attempt, failure);
    } finally {
      clearInterval(heartbeat);
    }
  }

  /** Stopping early only saves work. It is the guard that keeps a worker that was given up on from committing. */
  private async beat(attemptId: string, ended: AbortController): Promise<void> {
    try {
      if (!(await renewLease(this.database, attemptId, this.lifecycle.leaseSeconds))) ended.abort(new AttemptEnded());
    } catch (error) {
      this.report('renewing a lease', error);
    }
  }

  private async contextOf(attempt: AttemptRow, run: RunRow, signal: AbortSignal): Promise<UpdateContext> {
    const revision = await this.definitions.at(attempt.revision);
    const pipeline = required(revision.pipelines.get(attempt.pipeline), `the pipeline ${attempt.pipeline}`);
    const parents = new Map(revision.jobs.get(run.job)?.tasks.map(({ key, dependsOn }) => [key, dependsOn]));
    const upstream = reachable([attempt.task], (key) => parents.get(key) ?? []);
    const attempts = await loadAttempts(this.database, [run.id]);
    const { full_refresh, force } = run.options;
    return {
      runId: run.id,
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
        upstream: attempts.filter(({ task }) => upstream.has(task)).map(({ id }) => id),
      },
      signal,
      guarded: (work) =>
        this.database.transaction(async (sql) => {
          if (!(await holdIfRunning(sql, attempt.id))) throw new AttemptEnded();
          return work(sql);
        }),
    };
  }
}
