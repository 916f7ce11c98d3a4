import { findTable, shortName, suggest, TidegateError } from '@tidegate/core';
import {
  type Dataset,
  type Definitions,
  type Job,
  streamsDownstream,
  type Task,
  whyNeverRefreshed,
} from '@tidegate/definitions';
import type { RunOptions } from './entities/run.entity.js';
import { requireTasks } from './policies/repair.policy.js';

export interface RunRequest {
  parameters?: Record<string, string>;
  /** The run's `:run_date`. By default it is the day of its slot, or today. */
  run_date?: string;
  only?: string[];
  full_refresh?: boolean | string[];
  /** Whether the full refresh takes in the job's streams downstream of the named tables. */
  cascade?: boolean;
  force?: boolean;
}

export function jobOf({ jobs }: Definitions, name: string): Job {
  const job = jobs.get(name);
  if (job) return job;
  throw new TidegateError('job_not_found', `There is no job "${name}". ${suggest(name, jobs.keys())}`);
}

/**
 * The pipelines that the tasks with these keys run themselves, or that all the tasks do. Unlike `pipelinesRunBy`, it
 * doesn't look into the jobs of `job` tasks.
 */
export function pipelinesOf(tasks: readonly Pick<Task, 'key' | 'pipeline'>[], keys?: readonly string[]): string[] {
  return tasks.filter(({ key }) => keys?.includes(key) ?? true).flatMap(({ pipeline }) => pipeline ?? []);
}

/** The job's default parameters, with the request's values in their place. An unknown name is refused. */
export function parametersOf(job: Job, { parameters = {} }: RunRequest): Record<string, string> {
  const unknown = Object.keys(parameters).find((name) => !job.parameters.has(name));
  if (unknown === undefined) return { ...Object.fromEntries(job.parameters), ...parameters };
  throw new TidegateError(
    'unknown_parameter',
    `The job ${job.name} has no parameter "${unknown}". ${suggest(unknown, job.parameters.keys())}`,
  );
}

/** Checks the tasks and tables that a request names, and returns the options to store with the run. */
export function optionsOf(definitions: Definitions, job: Job, request: RunRequest): RunOptions {
  const { only, full_refresh = [], cascade, force = false } = request;
  requireTasks(job, only ?? []);
  const datasets = pipelinesOf(job.tasks, only).flatMap((name) => definitions.pipelines.get(name)?.datasets ?? []);
  return {
    only: only ?? null,
    full_refresh: full_refresh === true || tablesToRefresh(definitions, datasets, full_refresh || [], cascade),
    force,
  };
}

/** The full names of the tables that a request names for a full refresh. `datasets` are those that the run writes. */
export function tablesToRefresh(
  definitions: Definitions,
  datasets: readonly Dataset[],
  names: readonly string[],
  cascade = false,
): string[] {
  const tables = datasets.map(({ table }) => table);
  const named = names.map((written) => {
    const table = findTable(written, tables);
    const dataset = datasets.find((each) => each.table === table);
    if (dataset?.protectedBy) throw new TidegateError('refresh_not_allowed', whyNeverRefreshed(dataset));
    if (dataset) return dataset.table;
    throw new TidegateError(
      'unknown_table',
      `This run writes no table "${written}". ${suggest(written, tables.map(shortName))}`,
    );
  });
  const downstream = cascade ? streamsDownstream(definitions, named).filter((table) => tables.includes(table)) : [];
  return [...new Set([...named, ...downstream])];
}
