import { requireAsSeen, required, TidegateError } from '@tidegate/core';
import type { Sql } from '@tidegate/database';
import type { Job } from '@tidegate/definitions';
import { type Actor, audit, recordEvents } from '@tidegate/events';
import type { WaiverNote } from '@tidegate/gates';
import { type FlowReport, saveWaiver } from '@tidegate/pipelines';
import { currentSpan } from '@tidegate/runtime';
import { planRepair } from './policies/repair.policy.js';
import { planWaivers, refuseBypassed, type WaiverRequest } from './policies/waiver.policy.js';
import { planRefresh } from './repair.refresh.js';
import { admitRuns } from './run.admission.js';
import { jobOf, pipelinesOf } from './run.request.js';
import { traceStart } from './run.spans.js';
import { isActive } from './run.states.js';
import type { Step } from './step.js';
import { findAttempt } from './stores/attempt.store.js';
import { flowsUnder } from './stores/run-family.store.js';
import { findRun, lockJob, lockRun, moveRun, startRepair } from './stores/run.store.js';
import { leaveOutTasks, loadTasks, moveTasks, saveTasks, type TaskRow } from './stores/task.store.js';

export interface RepairRequest {
  tasks?: string[];
  waive?: WaiverRequest[];
  full_refresh?: boolean | string[];
  cascade?: boolean;
  force?: boolean;
  dry_run?: boolean;
  /** The number of repairs that the caller has seen. The request is refused if the run has another number. */
  if_repairs?: number;
}

export interface RepairPlan {
  run_id: string;
  /** The keys of the tasks to run again, in the order of the job. Their `run_if` can still exclude some. */
  tasks: string[];
  waivers: WaiverNote[];
  /** The tables that the repair rebuilds from all their input. */
  full_refresh: string[];
}

type PlannedWaiver = ReturnType<typeof planWaivers>[number];

/** Runs part of a finished run again, with today's definitions. Like a new run, it waits its turn in the job. */
export async function repairRun(step: Step, runId: string, request: RepairRequest, actor: Actor): Promise<RepairPlan> {
  const { sql } = step;
  await lockJob(sql, (await findRun(sql, runId)).job);
  const run = await lockRun(sql, runId);
  requireAsSeen(request.if_repairs, run.repairs, 'The run has been repaired meanwhile');
  if (isActive(run.state)) {
    throw new TidegateError('run_not_finished', `The run ${runId} is still ${run.state}. Repair it once it has ended.`);
  }
  const revision = await step.definitions.current(sql);
  const job = jobOf(revision, run.job);
  const tasks = await loadTasks(sql, [runId]);

  const waivers = planWaivers(request.waive ?? [], await failedAttemptsOf(sql, tasks), actor);
  for (const { note } of waivers) refuseBypassed(revision, note);
  const named = request.tasks?.length ? [...request.tasks, ...waivers.map(({ task }) => task)] : [];
  const keys = run.state === 'SKIPPED' ? [] : planRepair(job, revision, tasks, named);
  if (keys.length === 0) {
    const message = `The run ${runId} is ${run.state}, with no failed task to run again. Name the tasks to run again, or start a new run.`;
    throw new TidegateError('nothing_to_repair', message);
  }
  const chosen = job.tasks.filter(({ key }) => keys.includes(key));
  const refresh = {
    full_refresh: await planRefresh(sql, revision, { run, tasks: chosen }, request),
    force: request.force ?? false,
  };
  const plan = {
    run_id: runId,
    tasks: keys,
    waivers: waivers.map(({ note }) => note),
    full_refresh: refresh.full_refresh,
  };
  if (request.dry_run) return plan;

  // The run keeps its values. A parameter that the job has gained since takes its default.
  const parameters = { ...Object.fromEntries(job.parameters), ...run.parameters };
  await startRepair(sql, {
    id: runId,
    revision: revision.number,
    parameters,
    options: { ...run.options, repair: refresh },
    traceparent: traceStart(step, 'repair', run, currentSpan()?.traceparent),
  });
  await saveWaivers(sql, runId, waivers);
  const details = {
    repair: run.repairs + 1,
    tasks: keys,
    by: actor.name,
    reason: actor.reason ?? null,
    revision: revision.number,
  };
  await recordEvents(sql, [{ type: 'run_repaired', run_id: runId, details }]);
  const audited = { job: job.name, tasks: keys, waivers: plan.waivers };
  const auditDetails = refresh.full_refresh.length > 0 ? { ...audited, ...refresh } : audited;
  await audit(sql, actor, 'run.repair', runId, auditDetails, pipelinesOf(job.tasks, keys));

  await moveRun(sql, run, 'QUEUED');
  await resetTasks(sql, runId, job, tasks, keys);
  await admitRuns(step, job.name);
  return plan;
}

/** The last attempt of each task that has an error, with its flows. A job task gives the attempts of the runs under it. */
async function failedAttemptsOf(sql: Sql, tasks: readonly TaskRow[]) {
  const attempts: { id: string; task: string; flows: FlowReport[] }[] = [];
  for (const { key, attemptId } of tasks.filter(({ error }) => error)) {
    const flowsByAttempt = await flowsUnder(sql, attemptId);
    for (const [id, flows] of flowsByAttempt) attempts.push({ id, task: key, flows });
  }
  return attempts;
}

async function saveWaivers(sql: Sql, runId: string, waivers: readonly PlannedWaiver[]): Promise<void> {
  for (const { task, ...waiver } of waivers) {
    // The attempt can be in a run under this one, and its task can have parameters of its own.
    const attempt = required(await findAttempt(sql, waiver.attemptId), 'the attempt that failed');
    const parameters = { ...(await findRun(sql, attempt.run_id)).parameters, ...attempt.parameters };
    await saveWaiver(sql, { ...waiver, parameters });
    await recordEvents(sql, [
      {
        type: 'rule_waived',
        run_id: runId,
        task,
        attempt_id: waiver.attemptId,
        dataset: waiver.note.dataset,
        details: waiver.note,
      },
    ]);
  }
}

/** Gives the run the tasks of today's job, and moves those that the repair runs, `keys`, back to BLOCKED. */
async function resetTasks(
  sql: Sql,
  runId: string,
  job: Job,
  before: readonly TaskRow[],
  keys: readonly string[],
): Promise<void> {
  const wasAsked = (key: string) => before.some((task) => task.key === key && !task.leftOut);
  await saveTasks(sql, runId, job.tasks, (key) => !keys.includes(key) && !wasAsked(key));
  // A task that the job has lost counts against the run only if it failed itself.
  const isInJob = (key: string) => job.tasks.some((task) => task.key === key);
  const lost = before
    .filter(({ key, state }) => ['UPSTREAM_FAILED', 'CANCELED'].includes(state) && !isInJob(key))
    .map(({ key }) => key);
  await leaveOutTasks(sql, runId, lost);
  await moveTasks(sql, runId, [...keys, ...lost], 'BLOCKED');
}
