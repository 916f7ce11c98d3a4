import type { Definitions } from '../definitions.js';
import type { Job, Task } from './job.js';
import { referencesIn } from './task.values.js';

/** The names of the pipelines that these tasks run, directly or through the jobs that `job` tasks run. A name can repeat. */
export function pipelinesRunBy(definitions: Pick<Definitions, 'jobs'>, tasks: readonly Task[]): string[] {
  return tasks.flatMap(({ work, pipeline }) => {
    const own = pipeline === null ? [] : [pipeline];
    if (work.kind !== 'job') return own;
    return [...own, ...pipelinesRunBy(definitions, definitions.jobs.get(work.job)?.tasks ?? [])];
  });
}

/** The parameters that a job gives these pipelines, as far as they are known before a run. The first task's count. */
export function defaultsFor(job: Job, pipelines: readonly string[]): Record<string, string> {
  const ofTasks = job.tasks
    .filter(({ pipeline }) => pipeline !== null && pipelines.includes(pipeline))
    .toReversed()
    .flatMap(({ parameters }) => Object.entries(parameters))
    .filter(([, text]) => referencesIn(text).length === 0);
  return Object.fromEntries([...job.parameters, ...ofTasks]);
}
