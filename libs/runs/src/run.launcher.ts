import { Injectable } from '@nestjs/common';
import { TidegateError } from '@tidegate/core';
import { type Actor, audit } from '@tidegate/events';
import { needsWholeUpdate } from '@tidegate/gates';
import { canceledBy, stopRun } from './attempt.ending.js';
import { viewsLeftBehind } from './backfills/views.left-behind.js';
import { hashOfRequest, requireSameRequest } from './idempotency.js';
import { createRun } from './run.admission.js';
import { RunCoordinator } from './run.coordinator.js';
import { type RepairPlan, type RepairRequest, repairRun } from './run.repair.js';
import { jobOf, pipelinesOf, pipelinesRunInPart, type RunRequest } from './run.request.js';
import { findRunByKey, lockJob, lockRun } from './stores/run.store.js';
import { loadTasks } from './stores/task.store.js';

/** What an operator can do to runs. */
@Injectable()
export class RunLauncher {
  constructor(private readonly coordinator: RunCoordinator) {}

  /** Starts a run, and returns its id. A repeated idempotency `key` gives the run that it started the first time. */
  start(jobName: string, request: RunRequest, actor: Actor, key?: string): Promise<string> {
    const hash = hashOfRequest(request);
    return this.coordinator.step(async (step) => {
      const { sql } = step;
      const revision = await step.definitions.current(sql);
      await lockJob(sql, jobName);
      const earlier = key === undefined ? null : await findRunByKey(sql, jobName, key);
      if (earlier) {
        requireSameRequest('run', earlier, hash);
        return earlier.id;
      }
      const idempotency = key === undefined ? undefined : { key, hash };
      const job = jobOf(revision, jobName);
      const { id, options } = await createRun(step, revision, job, {
        trigger: 'manual',
        by: actor.name,
        request,
        idempotency,
      });
      await audit(
        sql,
        actor,
        'run.start',
        id,
        { job: jobName, ...request },
        pipelinesOf(job.tasks, options.only ?? undefined),
      );
      return id;
    });
  }

  /** The materialized views that a run for this date would take back to it, from a later one. */
  viewsLeftBehind(jobName: string, date: string): Promise<string[]> {
    return this.coordinator.step(async (step) => {
      const revision = await step.definitions.current(step.sql);
      return viewsLeftBehind(step, revision, jobOf(revision, jobName), date);
    });
  }

  /** Sentences on what other pipelines won't see of a run of only these tables. */
  limitsOfPartialRun(tables: readonly string[]): Promise<string[]> {
    return this.coordinator.step(async (step) => {
      const revision = await step.definitions.current(step.sql);
      const chosen = tables.flatMap((table) => revision.datasets.get(table) ?? []);
      return pipelinesRunInPart(revision, chosen)
        .filter((pipeline) => needsWholeUpdate(revision, pipeline))
        .map(({ name, isGate }) =>
          isGate
            ? `The gate ${name} runs in part, so it makes no pass.`
            : `${name} runs in part, and a gate judges its tables together. Other pipelines read its last whole update.`,
        );
    });
  }

  repair(runId: string, request: RepairRequest, actor: Actor): Promise<RepairPlan> {
    return this.coordinator.step((step) => repairRun(step, runId, request, actor));
  }

  /**
   * Cancels a run. From the commit on, the run's workers can write nothing. They stop their work as soon as they
   * notice.
   */
  cancel(runId: string, actor: Actor): Promise<void> {
    return this.coordinator.step(async (step) => {
      const run = await lockRun(step.sql, runId);
      if (run.state === 'CANCELED') return;
      if (run.ended_at) throw new TidegateError('run_finished', `The run ${runId} has already ended, as ${run.state}.`);
      await stopRun(step, run, 'CANCELED', canceledBy(actor));
      const tasks = await loadTasks(step.sql, [runId]);
      await audit(step.sql, actor, 'run.cancel', runId, { job: run.job }, pipelinesOf(tasks));
    });
  }
}
