import { Injectable } from '@nestjs/common';
import { BACKFILL_PREFIX, describeLeftBehind, required, TidegateError } from '@tidegate/core';
import { type Actor, audit } from '@tidegate/events';
import { canceledBy, stopRun } from '../attempt.ending.js';
import { hashOfRequest, requireSameRequest } from '../idempotency.js';
import { newRunId } from '../run.admission.js';
import { RunCoordinator } from '../run.coordinator.js';
import { jobOf, parametersOf } from '../run.request.js';
import type { Step } from '../step.js';
import { lockJob, lockRun } from '../stores/run.store.js';
import { advanceBackfill } from './backfill.advancer.js';
import { alertOnBackfill } from './backfill.alerts.js';
import { datesOfBackfill } from './backfill.policy.js';
import {
  endBackfill,
  findBackfillByKey,
  insertBackfill,
  lockBackfill,
  reopenBackfill,
  runsByDate,
} from './backfill.store.js';
import { viewsLeftBehind } from './views.left-behind.js';

export interface BackfillRequest {
  from: string;
  to: string;
  parameters?: Record<string, string>;
  force?: boolean;
  dry_run?: boolean;
}

/** What a backfill would do. */
export interface BackfillPlan {
  job: string;
  dates: string[];
  /** The materialized views that it would leave showing its last date, which is older than the one that they show now. */
  views_left_behind: string[];
}

/** What an operator can do to backfills. */
@Injectable()
export class BackfillLauncher {
  constructor(private readonly coordinator: RunCoordinator) {}

  plan(jobName: string, request: BackfillRequest): Promise<BackfillPlan> {
    return this.coordinator.step((step) => planBackfill(step, jobName, request));
  }

  /** Starts a backfill, and returns its id. A repeated idempotency `key` gives the backfill that it started the first time. */
  start(jobName: string, request: BackfillRequest, actor: Actor, key?: string): Promise<string> {
    const hash = hashOfRequest(request);
    return this.coordinator.step(async (step) => {
      const { sql } = step;
      await lockJob(sql, jobName);
      const earlier = key === undefined ? null : await findBackfillByKey(sql, jobName, key);
      if (earlier) {
        requireSameRequest('backfill', earlier, hash);
        return earlier.id;
      }
      const { dates, views_left_behind } = await planBackfill(step, jobName, request);
      if (!request.force) refuseViewsLeftBehind(views_left_behind, dates);
      const id = BACKFILL_PREFIX + newRunId();
      const { from, to, parameters = {} } = request;
      await insertBackfill(sql, {
        id,
        job: jobName,
        dates,
        parameters,
        started_by: actor.name,
        reason: actor.reason ?? null,
        idempotency_key: key ?? null,
        request_hash: hash,
      });
      await audit(sql, actor, 'backfill.start', id, {
        job: jobName,
        from,
        to,
        parameters,
        dates: dates.length,
        forced: views_left_behind,
      });
      await advanceBackfill(step, id);
      return id;
    });
  }

  /** Stops the run that is under way, and starts no further date. */
  cancel(id: string, actor: Actor): Promise<void> {
    return this.coordinator.step(async (step) => {
      const { sql } = step;
      const backfill = await lockBackfill(sql, id);
      if (backfill.state === 'CANCELED') return;
      if (backfill.ended_at)
        throw new TidegateError('run_finished', `The backfill ${id} has already ended, as ${backfill.state}.`);
      const note = canceledBy(actor);
      const runs = await runsByDate(sql, id);
      // Its summary is all that tells of the dates that have failed so far.
      const failed = [...runs].filter(([, { state }]) => state === 'FAILED');
      if (failed.length > 0)
        await alertOnBackfill(
          step,
          { ...backfill, dates: [...runs].filter(([, run]) => run.ended_at).map(([date]) => date) },
          runs,
        );
      for (const { id: runId } of [...runs.values()].filter(({ ended_at }) => !ended_at)) {
        const run = await lockRun(sql, runId);
        if (!run.ended_at) await stopRun(step, run, 'CANCELED', note);
      }
      await endBackfill(sql, id, 'CANCELED', note);
      await audit(sql, actor, 'backfill.cancel', id, { job: backfill.job });
    });
  }

  /** Takes up the dates that have not succeeded: it repairs their runs, and starts those that never had one. It returns them. */
  repair(id: string, { dry_run, force }: Pick<BackfillRequest, 'dry_run' | 'force'>, actor: Actor): Promise<string[]> {
    return this.coordinator.step(async (step) => {
      const { sql } = step;
      const backfill = await lockBackfill(sql, id);
      if (!backfill.ended_at)
        throw new TidegateError(
          'run_not_finished',
          `The backfill ${id} is still ${backfill.state}. Repair it once it has ended.`,
        );
      const runs = await runsByDate(sql, id);
      const dates =
        backfill.state === 'SUCCESS' ? [] : backfill.dates.filter((date) => runs.get(date)?.state !== 'SUCCESS');
      if (dates.length === 0)
        throw new TidegateError(
          'nothing_to_repair',
          `Every date of the backfill ${id} has succeeded. To run them again, start another.`,
        );
      const revision = await step.definitions.current(sql);
      const last = required(dates.at(-1), 'a date');
      if (!force)
        refuseViewsLeftBehind(await viewsLeftBehind(step, revision, jobOf(revision, backfill.job), last), dates);
      if (dry_run) return dates;
      await reopenBackfill(sql, id, dates);
      await audit(sql, actor, 'backfill.repair', id, { job: backfill.job, dates });
      await advanceBackfill(step, id);
      return dates;
    });
  }
}

function refuseViewsLeftBehind(views: readonly string[], dates: readonly string[]): void {
  if (views.length === 0) return;
  const message = `${describeLeftBehind(views, required(dates.at(-1), 'a date'))} Nothing was started. To go ahead, add --force, and then run the job for today.`;
  throw new TidegateError('needs_force', message, { needsForce: true });
}

async function planBackfill(step: Step, jobName: string, request: BackfillRequest): Promise<BackfillPlan> {
  const revision = await step.definitions.current(step.sql);
  const job = jobOf(revision, jobName);
  parametersOf(job, request);
  const dates = datesOfBackfill(job, request, step.now);
  return {
    job: jobName,
    dates,
    views_left_behind: await viewsLeftBehind(step, revision, job, required(dates.at(-1), 'a date')),
  };
}
