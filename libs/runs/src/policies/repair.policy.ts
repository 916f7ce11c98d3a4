import { suggest, TidegateError } from '@tidegate/core';
import {
  type Definitions,
  type Job,
  pipelinesRunBy,
  reachable,
  stopsAtFailure,
  type Task,
} from '@tidegate/definitions';
import { VALIDATION_FAILED } from '@tidegate/pipelines';
import { isFailure } from '../run.states.js';
import type { TaskNode } from './task.policy.js';

/** A task as the run that is to be repaired left it. */
export type FinishedTask = Pick<TaskNode, 'key' | 'state' | 'leftOut' | 'error'>;

/** Throws unless the job has a task for each of these keys. */
export function requireTasks(job: Job, keys: readonly string[]): void {
  const known = job.tasks.map(({ key }) => key);
  const unknown = keys.find((key) => !known.includes(key));
  if (unknown !== undefined) {
    throw new TidegateError('unknown_task', `The job ${job.name} has no task "${unknown}". ${suggest(unknown, known)}`);
  }
}

type RepairDefinitions = Pick<Definitions, 'pipelines' | 'datasets' | 'jobs'>;

/** A job's tasks by key, in the job's order. */
type TasksByKey = ReadonlyMap<string, Task>;

/**
 * The keys of the tasks that a repair runs, in the order of today's job. A repair starts from the `named` tasks or, if
 * none is named, from the unsuccessful tasks and those that caused them to fail.
 */
export function planRepair(
  job: Job,
  definitions: RepairDefinitions,
  finished: readonly FinishedTask[],
  named: readonly string[],
): string[] {
  requireTasks(job, named);
  const tasks = new Map(job.tasks.map((task) => [task.key, task]));
  const unsuccessful = finished.filter(
    ({ key, state }) => tasks.has(key) && (isFailure(state) || state === 'CANCELED'),
  );
  const chosen =
    named.length > 0 ? named : unsuccessful.flatMap((task) => [task.key, ...causesOf(task, tasks, definitions)]);
  const plan = withAffectedTasks(chosen, tasks, finished);
  refuseIfBlocked(named, plan, tasks, unsuccessful);
  return [...tasks.keys()].filter((key) => plan.has(key));
}

function upstreamOf(keys: Iterable<string>, tasks: TasksByKey): Set<string> {
  return reachable(keys, (key) => tasks.get(key)?.dependsOn ?? []);
}

function downstreamOf(keys: Iterable<string>, tasks: TasksByKey): Set<string> {
  const all = [...tasks.values()];
  return reachable(keys, (key) => all.filter(({ dependsOn }) => dependsOn.includes(key)).map((task) => task.key));
}

/** The keys of the tasks that must run again before a failed task can succeed. */
function causesOf({ key, state, error }: FinishedTask, tasks: TasksByKey, definitions: RepairDefinitions): string[] {
  if (state === 'UPSTREAM_FAILED') return [];
  const pipelinesOfTask = (taskKey: string) => {
    const task = tasks.get(taskKey);
    return task ? pipelinesRunBy(definitions, [task]) : [];
  };
  const runsOneOf = (pipelines: readonly string[], taskKey: string) =>
    pipelinesOfTask(taskKey).some((name) => pipelines.includes(name));

  if (error?.code !== VALIDATION_FAILED) {
    const gates = error?.gates ?? [];
    return [...tasks.keys()].filter((taskKey) => runsOneOf(gates, taskKey));
  }
  // To judge the same data again would give the same verdict, so the tasks that load the data run too.
  const feeders = [...reachable(pipelinesOfTask(key), (name) => writersOfInputs(name, definitions))];
  return [...upstreamOf([key], tasks)].filter((taskKey) => runsOneOf(feeders, taskKey));
}

/** The pipelines that write the tables which this pipeline reads. */
function writersOfInputs(pipeline: string, definitions: RepairDefinitions): string[] {
  const inputs = definitions.pipelines.get(pipeline)?.inputs.keys() ?? [];
  return [...inputs].flatMap((table) => definitions.datasets.get(table)?.pipeline ?? []);
}

/** The `chosen` tasks, the tasks that the job has gained since the run, and the tasks downstream of either. */
function withAffectedTasks(
  chosen: readonly string[],
  tasks: TasksByKey,
  finished: readonly FinishedTask[],
): Set<string> {
  if (chosen.length === 0) return new Set();
  const before = new Map(finished.map((task) => [task.key, task]));
  // A task that the job has gained since counts as one that has yet to run, unless the run was of some tasks only.
  const isPartial = finished.some(({ leftOut }) => leftOut);
  const gained = isPartial ? [] : [...tasks.keys()].filter((key) => !before.has(key));
  const starts = [...chosen, ...gained];
  const downstream = downstreamOf(starts, tasks);
  const asked = [...starts, ...[...downstream].filter((key) => before.get(key)?.leftOut === false)];
  // What `--only` left out stays out, unless it lies between two tasks that run.
  const between = [...upstreamOf(asked, tasks)].filter((key) => downstream.has(key));
  return new Set([...asked, ...between]);
}

/** Throws if a named task needs the success of an upstream task that was unsuccessful and is not in the plan. */
function refuseIfBlocked(
  named: readonly string[],
  plan: ReadonlySet<string>,
  tasks: TasksByKey,
  unsuccessful: readonly FinishedTask[],
): void {
  const needed = reachable(named, (key) => {
    const task = tasks.get(key);
    return task && stopsAtFailure(task.runIf) ? task.dependsOn : [];
  });
  const blocker = unsuccessful.find(({ key }) => needed.has(key) && !plan.has(key))?.key;
  if (blocker !== undefined) {
    const message = `That can't run while ${blocker}, upstream of it, has not succeeded. Name ${blocker} too, or name no task.`;
    throw new TidegateError('repair_blocked', message);
  }
}
