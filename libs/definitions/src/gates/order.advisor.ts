import { listed, shortName } from '@tidegate/core';
import type { Findings } from '../findings.js';
import { type Job, stopsAtFailure, type Task } from '../jobs/job.js';
import type { GateGraph } from './gate.graph.js';

/** Pipelines that have run by some point of a job, each with the task whose `run_if` overlooks its failure, if any does. */
type PipelinesRun = Map<string, Task | undefined>;

/** Warns where a job's dependencies are looser than its data suggests. Each case is allowed, and is usually a mistake. */
export function adviseOnOrder(job: Job, graph: GateGraph, findings: Findings): void {
  const inJob = new Set(job.tasks.flatMap((task) => graph.pipelinesOf(task)));
  const runByEndOf = new Map<string, PipelinesRun>();
  for (const task of job.tasks) {
    const earlier = runBefore(task, runByEndOf);
    const own = graph.pipelinesOf(task);
    const byEnd = new Map(earlier);
    for (const pipeline of own) byEnd.set(pipeline, undefined);
    runByEndOf.set(task.key, byEnd);

    if (own.length > 0) warnOfOverlookedFailure(job, own, earlier, findings);
    const notAwaited = [...inJob].filter((pipeline) => !byEnd.has(pipeline));
    warnOfMissingDependency(job, task, notAwaited, graph, findings);
  }
}

/** A pipeline's failure counts as overlooked only if every way from it to the task overlooks it. */
function runBefore(task: Task, runByEndOf: ReadonlyMap<string, PipelinesRun>): PipelinesRun {
  const earlier: PipelinesRun = new Map();
  for (const parent of task.dependsOn) {
    for (const [pipeline, overlookedBy] of runByEndOf.get(parent) ?? []) {
      const stopsTask = earlier.has(pipeline) && !earlier.get(pipeline);
      if (!stopsTask) earlier.set(pipeline, stopsAtFailure(task.runIf) ? overlookedBy : task);
    }
  }
  return earlier;
}

function warnOfOverlookedFailure(job: Job, own: readonly string[], earlier: PipelinesRun, findings: Findings): void {
  for (const [failed, overlookedBy] of [...earlier].reverse()) {
    if (!overlookedBy) continue;
    const { key, runIf } = overlookedBy;
    const message =
      `In the job ${job.name}, ${listed(own)} can run after ${failed} has failed, because ${key} has run_if: ${runIf}. ` +
      'Only all_success and none_failed put a pipeline behind a gate.';
    findings.warn('runs_after_failure', message, ['jobs', job.name, 'tasks', key, 'run_if']);
    return;
  }
}

/** Warns of the first table that a task reads without waiting for the pipeline of its job that writes or checks it. */
function warnOfMissingDependency(
  job: Job,
  task: Task,
  notAwaited: readonly string[],
  graph: GateGraph,
  findings: Findings,
): void {
  const reader = task.pipeline === null ? undefined : graph.pipelines.get(task.pipeline);
  if (!reader || reader.inputs.size === 0) return;
  const unordered = notAwaited.filter((other) => !graph.need(other, reader.name));
  const { behind } = graph.gating(reader.name);
  const checkerOf = (table: string) =>
    reader.isGate ? undefined : unordered.find((gate) => !behind.has(gate) && graph.gating(gate).covers.has(table));

  for (const table of reader.inputs.keys()) {
    if (reader.unchecked.has(table)) continue;
    const writer = graph.writerOf(table);
    const other = unordered.includes(writer) ? writer : checkerOf(table);
    if (!other) continue;
    const message =
      `In the job ${job.name}, ${task.key} reads ${shortName(table)} without waiting for ${other}, which ${other === writer ? 'writes' : 'checks'} it. ` +
      `Add the task of ${other} to its depends_on, or list ${shortName(table)} under "unchecked".`;
    findings.warn('missing_dependency', message, ['jobs', job.name, 'tasks', task.key]);
    return;
  }
}
