import { suggest } from '@tidegate/core';
import type { DefinitionOf } from './definition.schema.js';
import type { Job, PipelineFlows, Task } from './definitions.js';
import type { Findings } from './findings.js';
import { sortByNeeds } from './graph.js';

export function linkJob(
  { name, body }: DefinitionOf<'job'>,
  pipelines: ReadonlyMap<string, PipelineFlows>,
  findings: Findings,
): Job {
  const parameters = new Map(Object.entries(body.parameters ?? {}));
  const tasks = new Map(
    Object.entries(body.tasks).map(([key, task]): [string, Task] => [
      key,
      { key, pipeline: task.pipeline, dependsOn: task.depends_on ?? [] },
    ]),
  );

  for (const task of tasks.values()) {
    const path = ['jobs', name, 'tasks', task.key];
    const subject = `The task ${task.key} of the job ${name}`;
    const pipeline = pipelines.get(task.pipeline);
    if (!pipeline) {
      const message = `${subject} runs "${task.pipeline}", which is not a pipeline. ${suggest(task.pipeline, pipelines.keys())}`;
      findings.error('unknown_pipeline', message, [...path, 'pipeline']);
    }
    task.dependsOn.forEach((key, index) => {
      if (tasks.has(key)) return;
      const message = `${subject} depends on "${key}", which is not a task. ${suggest(key, tasks.keys())}`;
      findings.error('unknown_task', message, [...path, 'depends_on', index]);
    });
    for (const use of pipeline?.flows.flatMap(({ query }) => query.parameters) ?? []) {
      if (parameters.has(use.name) || !pipeline?.parameters.includes(use.name)) continue;
      const message = `The job ${name} runs this with no parameter "${use.name}". Add it, with a default, under the job's "parameters".`;
      findings.error('unknown_parameter', message, use.at);
    }
  }

  const { sorted, cycle } = sortByNeeds([...tasks.values()], (task) =>
    task.dependsOn.flatMap((key) => tasks.get(key) ?? []),
  );
  if (cycle) {
    const keys = cycle.map(({ key }) => key);
    const message = `In the job ${name}, ${keys.join(' depends on ')}. Remove one of these dependencies.`;
    findings.error('cycle', message, ['jobs', name, 'tasks', keys[0] ?? '', 'depends_on']);
  }
  return { name, parameters, tasks: sorted };
}
