import type { AlertEvent, Place } from '@tidegate/core';
import type { Calendar, Cutoff } from '../calendars/calendar.js';
import type { BoundQuery } from '../datasets/query.binder.js';

export const RUN_IF = [
  'all_success',
  'none_failed',
  'at_least_one_success',
  'all_done',
  'at_least_one_failed',
  'all_failed',
] as const;
export const TASK_KINDS = ['pipeline', 'condition', 'job', 'command', 'export', 'values'] as const;

export type RunIf = (typeof RUN_IF)[number];
export type TaskKind = (typeof TASK_KINDS)[number];

/** Whether any failure among a task's dependencies keeps it from running. Only such a task can be behind a gate. */
export const stopsAtFailure = (runIf: RunIf) => runIf === 'all_success' || runIf === 'none_failed';

/** Where a `for_each` gets the values of one parameter: from a list, a query, or a JSON list that a task handed on. */
export type ItemSource = { list: string[] } | { query: BoundQuery } | { reference: string };

/** Has a job task start a run for each combination of some parameters' values. */
export interface ForEach {
  sources: ReadonlyMap<string, ItemSource>;
  concurrency: number;
  /** The `for_each` as it is written, which tells whether a deploy has changed it. */
  written: string;
}

/** What a task runs. */
export type Work =
  | { kind: 'pipeline' | 'export'; pipeline: string }
  | { kind: 'condition'; query: BoundQuery }
  | { kind: 'values'; query: BoundQuery; pipeline: string | null }
  | { kind: 'job'; job: string; forEach: ForEach | undefined; pipeline: string | null }
  | { kind: 'command'; args: string[]; env: Record<string, string>; pipeline: string | null };

export interface Task {
  key: string;
  work: Work;
  /** The pipeline that the task runs, or that stands for it where it exports or otherwise reads tables. Null for other work. */
  pipeline: string | null;
  /** The task's own parameters, which win over the run's. Their text can refer to the values of earlier tasks. */
  parameters: Readonly<Record<string, string>>;
  /** Whether the task starts a command or a program, which only some workers may. */
  runsCommands: boolean;
  /** The pool of workers that runs the task. */
  pool: string;
  dependsOn: string[];
  /** The outcome that the task asks of some of the conditions that it depends on. */
  wants: { task: string; outcome: boolean }[];
  runIf: RunIf;
  retries: number;
  retryDelayMs: number;
  timeoutMs: number | undefined;
}

export interface Schedule {
  calendar: Calendar;
  catchUp: 'latest' | 'all' | 'none';
  deadline: Cutoff | undefined;
}

export interface FileTrigger {
  path: string;
  settleMs: number;
  /** Whether new files start a run, and don't only repair one. */
  starts: boolean;
  repairUntil: Cutoff | undefined;
}

export interface TableTrigger {
  /** The tables by their full names, each with its place in `tidegate.yml`. */
  tables: ReadonlyMap<string, Place>;
  /** The least time between two runs that the trigger starts. */
  minIntervalMs: number;
}

export interface Job {
  name: string;
  description: string | null;
  tags: string[];
  /** Whether the deploy that adds the job pauses it. */
  startsPaused: boolean;
  parameters: ReadonlyMap<string, string>;
  /** The job's tasks, each after those that it depends on. */
  tasks: Task[];
  timezone: string;
  schedule: Schedule | undefined;
  onNewFiles: FileTrigger | undefined;
  onTableUpdate: TableTrigger | undefined;
  maxConcurrentRuns: number;
  /** Whether `max_concurrent_runs` is written. If not, the runs of a `for_each` go by its `concurrency`. */
  hasOwnRunLimit: boolean;
  /** The most runs that may wait. It is 0 where overlapping runs are skipped. */
  maxQueuedRuns: number;
  timeoutMs: number | undefined;
  /** The job's alerts, at most one for each destination and event. */
  subscriptions: { destination: string; event: AlertEvent; includeRows: boolean }[];
}

interface JobGraph {
  tasks: ReadonlyMap<string, Task>;
  dependents: ReadonlyMap<string, readonly string[]>;
}

const GRAPHS = new WeakMap<Job, JobGraph>();

/** A job's tasks and their dependents by key, so that a look at one task costs the same in a job of any size. */
export function graphOf(job: Job): JobGraph {
  const known = GRAPHS.get(job);
  if (known) return known;
  const dependents = new Map(job.tasks.map(({ key }) => [key, [] as string[]]));
  for (const { key, dependsOn } of job.tasks) {
    for (const parent of dependsOn) dependents.get(parent)?.push(key);
  }
  const graph = { tasks: new Map(job.tasks.map((task) => [task.key, task])), dependents };
  GRAPHS.set(job, graph);
  return graph;
}
