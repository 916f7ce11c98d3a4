import { required } from '@tidegate/core';
import { graphOf, type Task } from '@tidegate/definitions';
import { type Actor, queueLineage } from '@tidegate/events';
import { abandonFlows, failureOf, VALIDATION_FAILED } from '@tidegate/pipelines';
import { retryDelay } from './policies/retry.policy.js';
import { advanceAfterSuccess, advanceRun, endRun } from './run.advancer.js';
import { alertOnTasks } from './run.alerts.js';
import type { Step } from './step.js';
import {
  type AttemptResult,
  type AttemptRow,
  createAttempts,
  errorCodesSoFar,
  loadAttempts,
  lockUnfinishedAttempt,
  nextInLine,
  recordEnd,
} from './stores/attempt.store.js';
import { flowsUnder } from './stores/run-family.store.js';
import type { RunRow } from './stores/run.store.js';
import { loadTasks, moveTasks } from './stores/task.store.js';

/** The task that an attempt executes, as the attempt's revision defines it. */
export async function taskOf(
  { definitions, sql }: Pick<Step, 'definitions' | 'sql'>,
  run: RunRow,
  attempt: AttemptRow,
): Promise<Task> {
  const job = (await definitions.at(attempt.revision, sql)).jobs.get(run.job);
  return required(job && graphOf(job).tasks.get(attempt.task), `the task ${attempt.task}`);
}

/**
 * Ends an attempt, and goes on with a retry or with the rest of the run. The caller has locked the attempt with
 * `lockUnfinishedAttempt`.
 */
export async function endAttempt(step: Step, run: RunRow, attempt: AttemptRow, given: AttemptResult): Promise<void> {
  const { sql } = step;
  const { state, error } = await recordResult(step, attempt, given);
  if (!error) {
    await moveTasks(sql, run.id, [attempt.task], state);
    await advanceAfterSuccess(step, run, attempt.task);
    return;
  }

  const task = await taskOf(step, run, attempt);
  const delayMs = retryDelay(task, await errorCodesSoFar(sql, attempt), Math.random());
  if (delayMs === undefined) {
    await moveTasks(sql, run.id, [attempt.task], state);
    await advanceRun(step, run, [attempt.task]);
    return;
  }
  await moveTasks(sql, run.id, [attempt.task], 'RETRYING');
  const retries = await createAttempts(sql, run, [attempt.task], delayMs);
  step.dispatches.push(...retries);
}

/** Ends a run that is under way, with all its attempts. Nothing is retried, and no further task starts. */
export async function stopRun(
  step: Step,
  run: RunRow,
  state: 'CANCELED' | 'TIMED_OUT',
  message: string,
): Promise<void> {
  const { sql } = step;
  const live = (await loadAttempts(sql, [run.id])).filter(({ ended_at }) => ended_at === null);
  for (const attempt of live) {
    await lockUnfinishedAttempt(sql, attempt.id);
    const result = await recordResult(step, attempt, { state, error: { code: state.toLowerCase(), message } });
    await moveTasks(sql, run.id, [attempt.task], result.state);
  }
  const blocked = (await loadTasks(sql, [run.id])).filter((task) => task.state === 'BLOCKED');
  const keysOf = (leftOut: boolean) => blocked.filter((task) => task.leftOut === leftOut).map(({ key }) => key);
  await moveTasks(sql, run.id, keysOf(true), 'EXCLUDED');
  await moveTasks(sql, run.id, keysOf(false), state === 'CANCELED' ? state : 'UPSTREAM_FAILED');

  const tasks = await loadTasks(sql, [run.id]);
  const stoppedKeys = live.map(({ task }) => task);
  await alertOnTasks(step, run, tasks, stoppedKeys);
  await endRun(step, run, tasks, state === 'CANCELED' ? state : 'FAILED', message);
}

/**
 * Records the end of an attempt, and returns the result that was recorded. That can differ from `given`: a failed
 * validation or a committed export is the attempt's result, whatever happened to the attempt afterwards.
 */
async function recordResult(step: Step, attempt: AttemptRow, given: AttemptResult): Promise<AttemptResult> {
  const { sql } = step;
  let result = given;
  if (given.error) {
    const flows = [...(await flowsUnder(sql, attempt.id)).values()].flat();
    const verdict = failureOf(flows);
    if (verdict?.code === VALIDATION_FAILED) result = { state: 'FAILED', error: verdict };
    if (attempt.kind === 'export' && flows.some(({ state }) => state === 'SUCCESS')) result = { state: 'SUCCESS' };
    await abandonFlows(sql, attempt.id);
  }
  await recordEnd(sql, attempt, result);
  if (step.sendsLineage) await queueLineage(sql, { kind: 'attempt', attempt_id: attempt.id, state: result.state });
  if (attempt.pipeline !== null) step.dispatches.push(...(await nextInLine(sql, attempt.pipeline)));
  if (attempt.kind === 'job') step.affectsOthers = true;
  return result;
}

/** The note of a run or a backfill that a person has canceled. */
export const canceledBy = ({ name, reason }: Actor) => `Canceled by ${name}${reason ? `: ${reason}` : '.'}`;
