import type { RowAccess } from '@tidegate/access';
import { required, showFailure } from '@tidegate/core';
import type { InputReport, WaiverNote } from '@tidegate/gates';
import { type FlowReport, showFlow } from '@tidegate/pipelines';
import { traceIdOf } from '@tidegate/runtime';
import { type Wait, type WaitingTask, waitOfRun, waitOfTask } from './policies/waiting.policy.js';
import { isActive } from './run.states.js';
import type { AttemptView, ItemView, RunView, TaskView } from './run.view.js';
import type { AttemptRow } from './stores/attempt.store.js';
import type { OuterRun } from './stores/run-family.store.js';
import type { RunRow } from './stores/run.store.js';
import type { TaskItem } from './stores/task-item.store.js';
import type { TaskRow } from './stores/task.store.js';
import { hideParameters } from './values/row.parameters.js';

/** All that the views of some runs are made from, besides the runs' own rows. */
export interface RunDetails {
  tasks: readonly TaskRow[];
  attempts: readonly AttemptRow[];
  /** By the id of an attempt. */
  flows: ReadonlyMap<string, FlowReport[]>;
  /** By the id of an attempt. */
  inputs: ReadonlyMap<string, InputReport[]>;
  /** The attempts, of any run, that are running a pipeline. */
  runningUpdates: readonly AttemptRow[];
  /** The runs that the attempts of job tasks have started. */
  childRuns: readonly RunRow[];
  items: readonly TaskItem[];
  /** By the id of a run. */
  outerRuns: ReadonlyMap<string, OuterRun>;
  /** By the id of a run. */
  waivers: ReadonlyMap<string, WaiverNote[]>;
}

const iso = (time: Date | null) => time?.toISOString() ?? null;

function timesOf({ created_at, started_at, ended_at }: RunRow | AttemptRow) {
  return { created_at: created_at.toISOString(), started_at: iso(started_at), ended_at: iso(ended_at) };
}

export function viewOfRun(run: RunRow, details: RunDetails, rows: RowAccess): RunView {
  const tasks = details.tasks.filter(({ run_id }) => run_id === run.id);
  const attemptsByTask = new Map<string, AttemptView[]>(tasks.map(({ key }) => [key, []]));
  for (const attempt of details.attempts.filter(({ run_id }) => run_id === run.id))
    attemptsByTask.get(attempt.task)?.push(viewOfAttempt(attempt, details, rows));

  const activeKeys = new Set(tasks.filter(({ state }) => isActive(state)).map(({ key }) => key));
  const runWait = waitOfRun(run);
  const taskViews = tasks.map((task) => {
    const attempts = required(attemptsByTask.get(task.key), 'the attempts of a task');
    const waiting: WaitingTask = {
      ...task,
      activeDependencies: task.dependsOn.filter((key) => activeKeys.has(key)),
      lastAttempt: attempts.at(-1),
      busyRunId: details.runningUpdates.find(({ pipeline }) => pipeline === task.pipeline)?.run_id,
    };
    return viewOfTask(task, attempts, waitOfTask(waiting, runWait, new Date()));
  });

  return {
    id: run.id,
    job: run.job,
    state: run.state,
    trigger: run.trigger,
    started_by: run.started_by,
    scheduled_for: iso(run.scheduled_for),
    waiting_for: runWait?.text ?? null,
    note: run.note,
    parameters: showParameters(run.parameters, run.options.row_parameters, rows),
    only: run.options.only,
    tables: run.options.tables ?? null,
    full_refresh: run.options.full_refresh,
    repairs: run.repairs,
    repair_until: iso(run.repair_until),
    outer_run: details.outerRuns.get(run.id) ?? null,
    backfill_id: run.backfill_id,
    trace_id: traceIdOf(run.traceparent),
    waivers: details.waivers.get(run.id) ?? [],
    ...timesOf(run),
    tasks: taskViews,
  };
}

function viewOfTask(task: TaskRow, attempts: AttemptView[], wait: Wait | undefined): TaskView {
  const last = attempts.at(-1);
  return {
    key: task.key,
    kind: task.kind,
    runs_commands: task.runsCommands,
    pipeline: task.pipeline,
    depends_on: [...task.dependsOn],
    run_if: task.runIf,
    state: task.state,
    waiting_for: wait?.text ?? null,
    waiting_reason: wait?.reason ?? null,
    error: last?.error ?? null,
    outcome: last?.outcome ?? null,
    child_run_id: last?.child_run_id ?? null,
    items: last?.items ?? null,
    parameters: last?.parameters ?? null,
    values: last?.values ?? null,
    inputs: last?.inputs ?? [],
    flows: last?.flows ?? [],
    attempts,
  };
}

function viewOfAttempt(attempt: AttemptRow, details: RunDetails, rows: RowAccess): AttemptView {
  const { id } = attempt;
  return {
    id,
    number: attempt.number,
    state: attempt.state,
    repair: attempt.repair,
    revision: attempt.revision,
    worker: attempt.worker,
    ...timesOf(attempt),
    not_before: attempt.not_before.toISOString(),
    engine: attempt.engine,
    spark_application_id: attempt.spark_application_id,
    error: attempt.error && showFailure(attempt.error, rows.seesEverything),
    outcome: attempt.outcome,
    child_run_id: details.childRuns.find(({ parent_attempt }) => parent_attempt === id)?.id ?? null,
    items: itemsOf(attempt, details, rows),
    parameters: attempt.parameters && showParameters(attempt.parameters, attempt.row_parameters, rows),
    values: rows.seesEverything ? attempt.task_values : null,
    inputs: details.inputs.get(id) ?? [],
    flows: (details.flows.get(id) ?? []).map((flow) => viewOfFlow(flow, rows)),
  };
}

function showParameters(
  parameters: Record<string, string>,
  rowParameters: readonly string[] | null | undefined,
  rows: RowAccess,
): Record<string, string> {
  return rows.seesEverything ? parameters : hideParameters(parameters, rowParameters ?? []);
}

function itemsOf(
  { id, concurrency, row_parameters }: AttemptRow,
  { items }: RunDetails,
  rows: RowAccess,
): ItemView[] | null {
  if (concurrency === null) return null;
  const own = items.filter(({ attempt_id }) => attempt_id === id);
  return own.map(({ parameters, run_id, state }) => ({
    parameters: showParameters(parameters, row_parameters, rows),
    run_id,
    state,
  }));
}

/** A sample has the dataset's own columns. An error can quote a value of any input. */
function viewOfFlow(flow: FlowReport, rows: RowAccess): FlowReport {
  const shown = showFlow(flow, rows.seesUnpassedRowsOf(flow.dataset));
  return { ...shown, error: flow.error && showFailure(flow.error, rows.seesEverything) };
}
