import { listed, showFailure } from '@tidegate/core';
import type { Sql } from '@tidegate/database';
import { reachable } from '@tidegate/definitions';
import type { Alert } from '@tidegate/events';
import { brokenRules, FLOW_STOPPED, violationOf } from '@tidegate/pipelines';
import { isInOpenBackfill } from './backfills/backfill.store.js';
import { endOfOutput } from './command.output.js';
import { JobAlerter, type Symptom } from './job.alerter.js';
import { failedValidation } from './policies/task.policy.js';
import type { Step } from './step.js';
import { flowsUnder, outerRunsOf } from './stores/run-family.store.js';
import { holdAlerts, type RunRow } from './stores/run.store.js';
import type { TaskRow } from './stores/task.store.js';

const ROWS_IN_ALERT = 10;

/**
 * The outbox for a job's alerts. It uses today's definitions, so a destination that is added during a run is told of
 * its end.
 */
export async function alerterOf({ sql, definitions, now }: Step, job: string): Promise<JobAlerter> {
  return new JobAlerter(sql, job, (await definitions.current(sql)).jobs.get(job)?.subscriptions ?? [], now);
}

/** Whether the task failed only because a flow is stopped. That flow was alerted when it failed. */
const wasAlertedBefore = ({ error }: TaskRow) => error?.code === FLOW_STOPPED;

const hasFailed = (task: TaskRow) => failedValidation(task) || task.state === 'FAILED' || task.state === 'TIMED_OUT';

const aboutRun = ({ id, scheduled_for }: RunRow) => ({
  run_id: id,
  scheduled_for: scheduled_for?.toISOString() ?? null,
});

/** Alerts on those of the tasks that have just `ended` in a failure. */
export async function alertOnTasks(
  step: Step,
  run: RunRow,
  tasks: readonly TaskRow[],
  ended: readonly string[],
): Promise<void> {
  if (ended.length > 0 && (await isInOpenBackfill(step.sql, run))) return;
  for (const task of tasks.filter(({ key }) => ended.includes(key))) {
    const outbox = await alerterOf(step, run.job);
    if (!hasFailed(task) || wasAlertedBefore(task)) continue;
    const isValidation = failedValidation(task);
    if (isValidation && (await holdAlerts(step.sql, run.id, step.now))) continue;

    const { symptoms, facts, withRows } = await describeFailures(step, run, tasks, [task]);
    const consequence = facts.blocked_tasks.length > 0 ? `, so ${listed(facts.blocked_tasks)} did not run` : '';
    const summary = `${run.job}: ${task.key} ${failureVerbOf(task)}${consequence}`;
    if (isValidation)
      await outbox.sendFailure(symptoms, { ...facts, summary, event: 'validation_failed' }, { withRows });
    // A destination that has just been told of the validation gets no second alert for the same task.
    const unless = isValidation ? 'validation_failed' : undefined;
    await outbox.sendFailure(symptoms, { ...facts, summary, event: 'task_failed' }, { withRows, unless });
  }
}

function failureVerbOf(task: TaskRow): string {
  if (failedValidation(task)) return 'failed validation';
  return task.state === 'TIMED_OUT' ? 'timed out' : 'failed';
}

/** Queues the alerts for a run that has ended: its success and perhaps the job's recovery, or its failure. */
export async function alertOnRun(step: Step, run: RunRow, tasks: readonly TaskRow[]): Promise<void> {
  if (await isInOpenBackfill(step.sql, run)) return;
  const outbox = await alerterOf(step, run.job);
  if (run.state === 'SUCCESS') {
    await outbox.send({ ...aboutRun(run), event: 'run_succeeded', summary: `${run.job} succeeded` });
    const ran = tasks.filter(({ state }) => state === 'SUCCESS').map(({ key }) => key);
    const whole = run.options.only || run.options.of_past_date ? undefined : { position: run.position, ran };
    await outbox.sendRecovery({ ...aboutRun(run), summary: `${run.job} has recovered` }, whole);
  }
  if (run.state !== 'FAILED') return;
  const failed = tasks.filter(hasFailed);
  if (failed.some(wasAlertedBefore)) return;
  if (failed.every(failedValidation) && (await holdAlerts(step.sql, run.id, step.now))) return;

  const { symptoms, facts, withRows } = await describeFailures(step, run, tasks, failed);
  const where = failed.length > 0 ? `, at ${listed(failed.map(({ key }) => key))}` : '';
  const summary = `${run.job} failed${where}`;
  await outbox.sendFailure(
    failed.length > 0 ? symptoms : [{ key: '', task: null }],
    { ...facts, summary, event: 'run_failed' },
    { withRows },
  );
}

/** Why some tasks failed: the symptoms of each, the rules that they broke, and samples of the offending rows. */
async function findCauses(sql: Sql, run: RunRow, failed: readonly TaskRow[]) {
  const symptoms: Symptom[] = [];
  const violations: Alert['violations'] = [];
  const rows: NonNullable<Alert['rows']> = [];
  for (const { key: task, attemptId, error } of failed) {
    const flowsByAttempt = await flowsUnder(sql, attemptId);
    const flows = [...flowsByAttempt.values()].flat();
    const broken: Alert['violations'] = [];
    for (const flow of flows) {
      for (const rule of brokenRules(flow)) broken.push(await violationOf(sql, flow, rule));
      const sample = flow.offending_rows;
      if (sample) rows.push({ dataset: flow.dataset, ...sample, rows: sample.rows.slice(0, ROWS_IN_ALERT) });
    }
    const keys = broken.length > 0 ? broken.map(({ dataset, rule }) => `${dataset}.${rule}`) : [error?.code ?? ''];
    // In a continuous pipeline each flow that stops is alerted, even if another has stopped for the same reason.
    if (run.trigger === 'continuous') keys.push(...flows.filter((flow) => flow.error).map(({ dataset }) => dataset));
    symptoms.push(...keys.map((key) => ({ key, task })));
    violations.push(...broken);
  }
  return { symptoms, violations, rows };
}

/** The keys of the tasks that did not run because of the `failed` ones. The search passes through left-out tasks. */
function tasksBlockedBy(failed: readonly TaskRow[], tasks: readonly TaskRow[]): string[] {
  const notRun = tasks.filter(({ state, leftOut }) => state === 'UPSTREAM_FAILED' || leftOut);
  const downstream = reachable(failed, ({ key }) => notRun.filter(({ dependsOn }) => dependsOn.includes(key)));
  return notRun.filter((task) => downstream.has(task) && !task.leftOut).map(({ key }) => key);
}

/** The content of an alert about failed tasks. Every destination gets `facts`. `withRows` can hold the values of rows. */
async function describeFailures({ sql }: Step, run: RunRow, tasks: readonly TaskRow[], failed: readonly TaskRow[]) {
  const { symptoms, violations, rows } = await findCauses(sql, run, failed);
  const [first] = failed;
  const errorOf = (withValues: boolean) =>
    first?.error ? { code: first.error.code, message: showFailure(first.error, withValues).message } : null;
  // A repair of the inner run alone would leave the outer run failed, and its later tasks held back.
  const outer = (await outerRunsOf(sql, [run])).get(run.id);
  const facts = {
    ...aboutRun(run),
    task: first?.key ?? null,
    error: errorOf(false),
    violations,
    blocked_tasks: tasksBlockedBy(failed, tasks),
    repair_command: `tidegate repair ${outer?.id ?? run.id}`,
    outer_run: outer,
  };
  const output = first?.attemptId ? await endOfOutput(sql, first.attemptId) : undefined;
  return { symptoms, facts, withRows: { error: errorOf(true), rows, output } };
}
