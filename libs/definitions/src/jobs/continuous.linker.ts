import { type PipelineDatasets, runsPrograms } from '../definitions.js';
import type { Findings } from '../findings.js';
import type { DefinitionOf, Destination } from '../project/definition.schema.js';
import type { Job } from './job.js';
import { linkAlerts } from './job.linker.js';
import { defaultsFor } from './job.pipelines.js';
import { plainTask } from './task.linker.js';

export const continuousJobName = (pipeline: string) => `${pipeline}-continuous`;

/**
 * The updates of a continuous pipeline are the runs of a job that nobody writes, so they have leases, history, alerts
 * and repairs like any other. That job has the alerts, parameters and pool of the jobs that run the pipeline too.
 */
export function linkContinuous(
  { name, body: { settings } }: DefinitionOf<'pipeline'>,
  pipeline: PipelineDatasets,
  jobs: readonly Job[],
  destinations: ReadonlyMap<string, Destination>,
  findings: Findings,
): Job[] {
  const refuse = (code: string, complaint: string, key = 'mode') =>
    findings.error(code, `The pipeline ${name} ${complaint}`, ['pipelines', name, key]);
  if (settings.mode !== 'continuous') {
    for (const key of ['alerts', 'interval'].filter((each) => each in settings)) {
      refuse('unknown_key', `has "${key}", which only a pipeline with mode: continuous takes.`, key);
    }
    return [];
  }

  const job = continuousJobName(name);
  if (jobs.some((other) => other.name === job)) refuse('invalid_name', `needs the job name ${job}. Rename that job.`);
  const runningJobs = jobs.filter(({ tasks }) => tasks.some((task) => task.pipeline === name));
  // Where jobs give a parameter different defaults, the first job's counts.
  const parameters = new Map(runningJobs.toReversed().flatMap((other) => Object.entries(defaultsFor(other, [name]))));
  for (const missing of pipeline.parameters.filter((each) => !parameters.has(each))) {
    const complaint = `is continuous, and no job that runs it gives a default for :${missing}. Use a variable.`;
    refuse('unknown_parameter', complaint);
  }
  const pool = runningJobs[0]?.tasks.find((task) => task.pipeline === name)?.pool;
  const task = plainTask(name, { kind: 'pipeline', pipeline: name });
  if (pool) task.pool = pool;
  task.runsCommands = runsPrograms(pipeline);
  const subscriptions = [
    ...runningJobs.flatMap((other) => other.subscriptions).filter(({ event }) => event !== 'run_succeeded'),
    ...linkAlerts(['pipelines', name], settings.alerts, destinations, findings),
  ];
  const distinct = new Map(subscriptions.map((each) => [`${each.destination} ${each.event}`, each]));
  return [
    {
      name: job,
      description: null,
      tags: [],
      startsPaused: false,
      parameters,
      tasks: [task],
      timezone: runningJobs[0]?.timezone ?? 'UTC',
      schedule: undefined,
      onNewFiles: undefined,
      onTableUpdate: undefined,
      maxConcurrentRuns: 1,
      hasOwnRunLimit: true,
      maxQueuedRuns: 1,
      timeoutMs: undefined,
      subscriptions: [...distinct.values()],
    },
  ];
}
