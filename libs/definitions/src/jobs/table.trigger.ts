import { required, shortName } from '@tidegate/core';
import type { Definitions, Pipeline } from '../definitions.js';
import type { Findings } from '../findings.js';
import { standInReader } from '../gates/stand-in.reader.js';
import { findPath } from '../graph.js';
import { continuousJobName } from './continuous.linker.js';
import type { Job } from './job.js';
import { pipelinesRunBy } from './job.pipelines.js';

function pipelinesOfJob(definitions: Definitions, { tasks }: Job): Pipeline[] {
  return pipelinesRunBy(definitions, tasks).flatMap((name) => definitions.pipelines.get(name) ?? []);
}

/**
 * A reader that gets the version of a table which a job could read. It waits for each gate that covers the table and that
 * one of the job's pipelines is behind, except for the gates that the job runs itself.
 */
export function triggerReaderOf(definitions: Definitions, job: Job, table: string): Pipeline {
  const own = pipelinesOfJob(definitions, job);
  const gates = own
    .filter(({ unchecked }) => !unchecked.has(table))
    .flatMap(({ behind }) => [...behind])
    .filter((gate) => definitions.pipelines.get(gate)?.covers.has(table) && !own.some(({ name }) => name === gate));
  const at = required(job.onTableUpdate?.tables.get(table), 'a table of the trigger');
  return standInReader(definitions, `the trigger of ${job.name}`, gates, new Map([[table, at]]));
}

/** Refuses a job whose own writes would start it again, directly or through other jobs and continuous pipelines. */
export function refuseTriggerLoops(definitions: Definitions, findings: Findings): void {
  const jobs = [...definitions.jobs.values()];
  const triggered = jobs.filter(({ onTableUpdate }) => onTableUpdate);
  if (triggered.length === 0) return;

  const startingTables = new Map(triggered.map((job) => [job, [...(job.onTableUpdate?.tables.keys() ?? [])]]));
  for (const { name, inputs, intervalMs } of definitions.pipelines.values()) {
    const job = intervalMs === undefined ? undefined : definitions.jobs.get(continuousJobName(name));
    if (job) startingTables.set(job, [...inputs.keys()]);
  }
  const tablesWritten = (job: Job) =>
    pipelinesOfJob(definitions, job).flatMap(({ datasets }) => datasets.map(({ table }) => table));
  const written = new Map([...startingTables.keys()].map((job) => [job, new Set(tablesWritten(job))]));
  const tableThatStarts = (from: Job, to: Job) =>
    startingTables.get(to)?.find((table) => written.get(from)?.has(table));
  const startedBy = (from: Job) => [...startingTables.keys()].filter((to) => tableThatStarts(from, to) !== undefined);

  for (const job of triggered) {
    const loop = findPath(job, job, startedBy);
    if (!loop) continue;
    const steps = loop.slice(1).map((to, index) => {
      const from = required(loop[index], 'a job on the loop');
      return `${from.name} writes ${shortName(required(tableThatStarts(from, to), 'a table'))}, which starts ${to.name}`;
    });
    const message = `The job ${job.name} would start itself for ever: ${steps.join(', and ')}. Take one of these tables out of on_table_update.`;
    findings.error('cycle', message, ['jobs', job.name, 'on_table_update']);
    // Each other job on the loop would only report it again.
    return;
  }
}
