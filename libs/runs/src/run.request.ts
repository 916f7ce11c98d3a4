import { findTable, listed, shortName, suggest, TidegateError } from '@tidegate/core';
import {
  type Dataset,
  type Definitions,
  type Job,
  type Pipeline,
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
  /** The only datasets whose flows are to run. */
  tables?: string[];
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
  const { full_refresh = [], cascade, force = false } = request;
  requireTasks(job, request.only ?? []);
  const written = pipelinesOf(job.tasks, request.only).flatMap(
    (name) => definitions.pipelines.get(name)?.datasets ?? [],
  );
  const chosen = request.tables && chooseDatasets(definitions, written, request.tables);
  const datasets = chosen ?? written;
  const only = chosen ? tasksThatRun(job, chosen, request.only) : request.only;
  return {
    only: only ?? null,
    tables: chosen?.map(({ table }) => table),
    full_refresh: full_refresh === true || tablesToRefresh(definitions, datasets, full_refresh || [], cascade),
    force,
  };
}

/** The datasets that a request names, among those that its tasks write. */
function chooseDatasets(definitions: Definitions, written: readonly Dataset[], names: readonly string[]): Dataset[] {
  const chosen = [...new Set(names.map((name) => datasetAmong(written, name)))];
  const atomic = pipelinesRunInPart(definitions, chosen).find((pipeline) => pipeline.atomic);
  if (!atomic) return chosen;
  const tables = listed(atomic.datasets.map(({ table }) => shortName(table)));
  const message = `The pipeline ${atomic.name} is atomic, so ${tables} commit together. Name them all, or none.`;
  throw new TidegateError('invalid_request', message);
}

/** The pipelines that have some of these datasets, and others too. */
export function pipelinesRunInPart({ pipelines }: Definitions, chosen: readonly Dataset[]): Pipeline[] {
  return [...pipelines.values()].filter(({ datasets }) => {
    const count = datasets.filter((dataset) => chosen.includes(dataset)).length;
    return count > 0 && count < datasets.length;
  });
}

/** The keys of the tasks that run these datasets. With `only`, the other tasks don't count. */
function tasksThatRun(job: Job, datasets: readonly Dataset[], only: readonly string[] | undefined): string[] {
  return job.tasks
    .filter(({ key, pipeline }) => (only?.includes(key) ?? true) && datasets.some((each) => each.pipeline === pipeline))
    .map(({ key }) => key);
}

/** The dataset that a name means, among those that a run writes. */
function datasetAmong(datasets: readonly Dataset[], name: string): Dataset {
  const tables = datasets.map(({ table }) => table);
  const table = findTable(name, tables);
  const dataset = datasets.find((each) => each.table === table);
  if (dataset) return dataset;
  throw new TidegateError(
    'unknown_table',
    `This run writes no table "${name}". ${suggest(name, tables.map(shortName))}`,
  );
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
    const dataset = datasetAmong(datasets, written);
    if (dataset.protectedBy) throw new TidegateError('refresh_not_allowed', whyNeverRefreshed(dataset));
    return dataset.table;
  });
  const downstream = cascade ? streamsDownstream(definitions, named).filter((table) => tables.includes(table)) : [];
  return [...new Set([...named, ...downstream])];
}
