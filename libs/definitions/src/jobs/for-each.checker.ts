import { listed, shortName } from '@tidegate/core';
import { canFail } from '@tidegate/sql';
import { type Dataset, type Definitions, type Pipeline, replacesRows } from '../definitions.js';
import type { Findings } from '../findings.js';
import type { ForEach } from './job.js';
import { pipelinesRunBy } from './job.pipelines.js';

/** A job task's `for_each`, and the job that it runs. */
interface FanOut {
  job: string;
  forEach: ForEach;
}

function pipelinesOf(definitions: Definitions, job: string): Pipeline[] {
  const names = new Set(pipelinesRunBy(definitions, definitions.jobs.get(job)?.tasks ?? []));
  return [...names].flatMap((name) => definitions.pipelines.get(name) ?? []);
}

/**
 * A gate of the job that passes for one item at a time, and that has readers in the job. A reader goes by its gate's newest
 * pass, so it would fail where another item had passed meanwhile.
 */
function gateOfEachItem(definitions: Definitions, { job, forEach }: FanOut): Pipeline | undefined {
  const pipelines = pipelinesOf(definitions, job);
  const usesItem = ({ parameters }: Pipeline) => parameters.some((name) => forEach.sources.has(name));
  return pipelines.find(
    (gate) => gate.isGate && usesItem(gate) && pipelines.some(({ behind }) => behind.has(gate.name)),
  );
}

/** How many items of a `for_each` can run at once. */
export function concurrencyOf(definitions: Definitions, fanOut: FanOut): number {
  return gateOfEachItem(definitions, fanOut) ? 1 : fanOut.forEach.concurrency;
}

/** Warns where a `for_each` can't run as many items at once as it asks for, and where its items would undo each other's rows. */
export function warnOfForEach(definitions: Definitions, findings: Findings): void {
  for (const { name: owner, tasks } of definitions.jobs.values()) {
    for (const { key, work } of tasks) {
      if (work.kind !== 'job' || !work.forEach) continue;
      const fanOut = { job: work.job, forEach: work.forEach };
      const warn = (code: string, taskKey: string, complaint: string) =>
        findings.warn(code, `The task ${key} of the job ${owner} ${complaint}`, ['jobs', owner, 'tasks', key, taskKey]);
      const limit = whyFewerAtOnce(definitions, fanOut);
      if (limit) warn('no_effect', 'concurrency', `has concurrency: ${work.forEach.concurrency}, and ${limit}`);

      const datasets = pipelinesOf(definitions, work.job).flatMap((pipeline) => pipeline.datasets);
      const tables = datasets
        .filter((dataset) => holdsOneItem(dataset, fanOut.forEach))
        .map(({ table }) => shortName(table));
      if (tables.length === 0) continue;
      const names = listed([...work.forEach.sources.keys()].map((name) => `:${name}`));
      warn(
        'one_item_only',
        'for_each',
        `runs ${listed(tables)} for each ${names}, and such a table has the rows of one value only. To keep them all, use FLOW REPLACE WHERE.`,
      );
    }
  }
}

function whyFewerAtOnce(definitions: Definitions, fanOut: FanOut): string | undefined {
  const { concurrency } = fanOut.forEach;
  const gate = gateOfEachItem(definitions, fanOut);
  if (gate && concurrency > 1) return `runs one item at a time, since the gate ${gate.name} passes for one at a time.`;
  const job = definitions.jobs.get(fanOut.job);
  if (!job?.hasOwnRunLimit || job.maxConcurrentRuns >= concurrency) return undefined;
  return `${job.name} has max_concurrent_runs: ${job.maxConcurrentRuns}. Raise that, or remove it.`;
}

/** A validation table is there for its verdict, so it may well hold only the last item's rows. */
function holdsOneItem(dataset: Dataset, { sources }: ForEach): boolean {
  const isValidation = dataset.kind === 'materialized_view' && dataset.expectations.some(canFail);
  return dataset.query.parameters.some(({ name }) => sources.has(name)) && !replacesRows(dataset) && !isValidation;
}
