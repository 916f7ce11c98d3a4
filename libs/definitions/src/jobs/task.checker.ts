import { suggest } from '@tidegate/core';
import { RUN_DATE } from '@tidegate/sql';
import { reachable } from '../graph.js';
import type { JobBody, TaskBody } from '../project/definition.schema.js';
import type { Path } from '../project/schema.issues.js';
import { hasMiswrittenReference, referencesIn } from './task.values.js';

/** Reports an error at one of a task's keys. `complaint` follows "The task KEY of the job NAME". */
export type RefuseKey = (path: Path, code: string, complaint: string) => void;

/** An entry of `depends_on`. `outcome` is what the task asks of a condition. */
export interface Dependency {
  task: string;
  outcome?: boolean;
}

export function dependenciesOf(task: TaskBody | undefined): Dependency[] {
  return (task?.depends_on ?? []).map((each) => (typeof each === 'string' ? { task: each } : each));
}

/** Checks what can be told of a task from its job alone. */
export function checkTask(tasks: JobBody['tasks'], task: TaskBody, refuse: RefuseKey): void {
  checkDependencies(tasks, task, refuse);
  checkKeys(task, refuse);
  checkParameterNames(task, refuse);
  checkReferences(tasks, task, refuse);
}

function checkDependencies(tasks: JobBody['tasks'], task: TaskBody, refuse: RefuseKey): void {
  dependenciesOf(task).forEach(({ task: other, outcome }, index) => {
    if (!Object.hasOwn(tasks, other)) {
      const complaint = `depends on "${other}", which is not a task. ${suggest(other, Object.keys(tasks))}`;
      refuse(['depends_on', index], 'unknown_task', complaint);
    } else if (outcome !== undefined && tasks[other]?.condition === undefined) {
      refuse(['depends_on', index], 'invalid_value', `asks for an outcome of ${other}, which is not a condition.`);
    }
  });
}

/** Refuses keys that mean nothing for this task. */
function checkKeys(task: TaskBody, refuse: RefuseKey): void {
  const refuseKey = (name: keyof TaskBody, why: string) => {
    if (task[name] !== undefined) refuse([name], 'unknown_key', `has "${name}", ${why}`);
  };
  if (task.run_if && task.run_if !== 'all_success' && !task.depends_on?.length)
    refuse(['run_if'], 'invalid_value', 'has a run_if, and depends on nothing. Add depends_on.');
  if (!task.command) {
    refuseKey('env', 'which only a command takes.');
    refuseKey('inputs', 'which only a command takes.');
  }
  if (!task.inputs?.length && task.values === undefined && !task.for_each) {
    refuseKey('behind', 'which only a command with inputs takes, or a task with values or for_each.');
    refuseKey('unchecked', 'which only a command with inputs takes, or a task with values or for_each.');
  }
  if (task.export) refuseKey('parameters', 'which an export has no use for.');
  if (task.job === undefined)
    refuseKey(
      'for_each',
      'which only a job task takes. Put the work into a job of its own, and name that under "job".',
    );
  if (!task.for_each) refuseKey('concurrency', 'which only a task with for_each takes.');
}

/** A job task's parameters are checked against its job's. */
function checkParameterNames({ job, parameters = {}, for_each = {} }: TaskBody, refuse: RefuseKey): void {
  for (const name of Object.keys(parameters)) {
    const path = ['parameters', name];
    if (Object.hasOwn(for_each, name)) refuse(path, 'invalid_value', `sets "${name}" under for_each too. Keep one.`);
    if (job !== undefined) continue;
    if (name === RUN_DATE) refuse(path, 'invalid_value', `sets ${RUN_DATE}, which is the run's. Choose another name.`);
    else if (!/^[A-Za-z]\w*$/.test(name))
      refuse(path, 'invalid_value', `has the parameter "${name}". Use letters, digits and _, starting with a letter.`);
  }
}

function checkReferences(tasks: JobBody['tasks'], task: TaskBody, refuse: RefuseKey): void {
  const check = (path: Path, text: string) => {
    // Released projects can have any text in a job task's parameters, so there `idleReferences` only warns.
    if (hasMiswrittenReference(text) && task.job === undefined)
      refuse(path, 'invalid_value', "refers to a task's value. Write that as {{tasks.TASK.values.NAME}}.");
    for (const { task: other } of referencesIn(text)) {
      const problem = whyNoValuesFrom(tasks, task, other);
      if (problem) refuse(path, 'unknown_value', `uses a value of ${other}, ${problem}`);
    }
  };
  for (const [name, text] of Object.entries(task.parameters ?? {})) check(['parameters', name], text);
  for (const [name, source] of Object.entries(task.for_each ?? {})) {
    for (const text of [source].flat()) check(['for_each', name], text);
  }
}

/** The keys of a task that seem to refer to another task's value, and whose text is used as it stands. */
export function idleReferences({
  command = [],
  env = {},
  condition = '',
  values = '',
  job,
  parameters = {},
}: TaskBody): string[] {
  const isMeantAsReference = (text: string) => referencesIn(text).length > 0 || hasMiswrittenReference(text);
  const textsByKey = { command, env: Object.values(env), condition: [condition], values: [values] };
  const keys = Object.entries(textsByKey).flatMap(([key, texts]) => (texts.some(isMeantAsReference) ? key : []));
  if (job !== undefined && Object.values(parameters).some(hasMiswrittenReference)) keys.push('parameters');
  return keys;
}

function whyNoValuesFrom(tasks: JobBody['tasks'], user: TaskBody, key: string): string | undefined {
  const giver = Object.hasOwn(tasks, key) ? tasks[key] : undefined;
  if (!giver) return `which is not a task. ${suggest(key, Object.keys(tasks))}`;
  if (!giver.command && giver.values === undefined)
    return 'which hands on none. Only a command or a task with "values" does.';
  const upstream = reachable([user], (each) => dependenciesOf(each).flatMap(({ task }) => tasks[task] ?? []));
  return upstream.has(giver) ? undefined : `and doesn't wait for it. Add ${key} to its depends_on.`;
}
