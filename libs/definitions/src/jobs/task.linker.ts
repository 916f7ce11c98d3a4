import { isDeepStrictEqual } from 'node:util';
import { DEFAULT_POOL, type Place, shortName, suggest, TidegateError, toMilliseconds } from '@tidegate/core';
import { type Column, type ParameterUse, RUN_DATE } from '@tidegate/sql';
import type { BoundQuery } from '../datasets/query.binder.js';
import { type Export, type PipelineDatasets, pipelineWithoutDatasets, runsPrograms } from '../definitions.js';
import type { Findings } from '../findings.js';
import type { JobBody, TaskBody } from '../project/definition.schema.js';
import type { Path } from '../project/schema.issues.js';
import { keyColumnsOf } from './export.key.js';
import type { Task, Work } from './job.js';

const DEFAULT_RETRY_DELAY = '10s';

/** What a task can refer to. */
export interface TaskScope {
  /** The pipelines by name. Linking adds one for each export, each command with inputs, and each task that is refused. */
  pipelines: Map<string, PipelineDatasets>;
  connections: ReadonlyMap<string, unknown>;
  findTable(name: string, at: Place | undefined): string;
  knownColumnsOf(table: string): Column[] | undefined;
  jobs: ReadonlyMap<string, JobBody>;
  bindCondition(sql: string): BoundQuery;
}

/** An entry of `depends_on`. `outcome` is what the task asks of a condition. */
interface Dependency {
  task: string;
  outcome?: boolean;
}

/** The name of the pipeline that stands for a command with inputs. Runs store it, so it must not change. */
export const commandReaderName = (job: string, task: string) => `command ${task} of ${job}`;

/** A task with no dependencies and no settings. */
export function plainTask(key: string, work: Work): Task {
  const pipeline = work.kind === 'pipeline' ? work.pipeline : null;
  const retryDelayMs = toMilliseconds(DEFAULT_RETRY_DELAY);
  return {
    key,
    work,
    pipeline,
    runsCommands: false,
    pool: DEFAULT_POOL,
    dependsOn: [],
    wants: [],
    runIf: 'all_success',
    retries: 0,
    retryDelayMs,
    timeoutMs: undefined,
  };
}

/** Checks the tasks of one job, and finds what each of them runs. */
export class TaskLinker {
  constructor(
    private readonly job: string,
    private readonly body: JobBody,
    private readonly scope: TaskScope,
    private readonly findings: Findings,
  ) {}

  link(key: string, task: TaskBody): Task {
    const dependencies = (task.depends_on ?? []).map((each): Dependency =>
      typeof each === 'string' ? { task: each } : each,
    );
    this.checkDependencies(key, dependencies);
    this.checkKeys(key, task);
    const work = this.workOf(key, task) ?? this.standIn(key);
    const updated = work.kind === 'pipeline' ? this.scope.pipelines.get(work.pipeline) : undefined;
    return {
      key,
      work,
      pipeline: 'pipeline' in work ? work.pipeline : null,
      runsCommands: work.kind === 'command' || (updated !== undefined && runsPrograms(updated)),
      dependsOn: [...new Set(dependencies.map((each) => each.task))],
      wants: dependencies.flatMap(({ task: other, outcome }) =>
        outcome === undefined ? [] : [{ task: other, outcome }],
      ),
      pool: task.pool ?? this.body.pool ?? DEFAULT_POOL,
      runIf: task.run_if ?? 'all_success',
      retries: task.retries ?? 0,
      retryDelayMs: toMilliseconds(task.retry_delay ?? DEFAULT_RETRY_DELAY),
      timeoutMs: task.timeout === undefined ? undefined : toMilliseconds(task.timeout),
    };
  }

  private checkDependencies(key: string, dependencies: readonly Dependency[]): void {
    const siblings = new Map(Object.entries(this.body.tasks));
    dependencies.forEach(({ task: other, outcome }, index) => {
      if (!siblings.has(other)) {
        const complaint = `depends on "${other}", which is not a task. ${suggest(other, siblings.keys())}`;
        this.refuse(key, ['depends_on', index], 'unknown_task', complaint);
      } else if (outcome !== undefined && siblings.get(other)?.condition === undefined) {
        const complaint = `asks for an outcome of ${other}, which is not a condition.`;
        this.refuse(key, ['depends_on', index], 'invalid_value', complaint);
      }
    });
  }

  /** Refuses keys that mean nothing for this task. */
  private checkKeys(key: string, task: TaskBody): void {
    if (task.run_if && task.run_if !== 'all_success' && !task.depends_on?.length) {
      this.refuse(key, ['run_if'], 'invalid_value', 'has a run_if, and depends on nothing. Add depends_on.');
    }
    for (const name of ['env', 'inputs'] as const) {
      if (task[name] && !task.command)
        this.refuse(key, [name], 'unknown_key', `has "${name}", which only a command takes.`);
    }
    for (const name of ['behind', 'unchecked'] as const) {
      if (task[name] && !task.inputs?.length)
        this.refuse(key, [name], 'unknown_key', `has "${name}", which only a command with inputs takes.`);
    }
    if (task.parameters && !task.job) {
      const complaint = 'has "parameters", which only a job task takes. Move them to the job.';
      this.refuse(key, ['parameters'], 'unknown_key', complaint);
    }
  }

  /** The work of a task that was refused. A stored job keeps the task, which fails, and so holds back those after it. */
  private standIn(key: string): Work {
    const name = `task ${key} of ${this.job}`;
    this.scope.pipelines.set(name, pipelineWithoutDatasets(name, { broken: this.findings.errors.at(-1) }));
    return { kind: 'pipeline', pipeline: name };
  }

  /** What a task runs. Undefined if its condition or its exported table is refused. */
  private workOf(key: string, task: TaskBody): Work | undefined {
    const { pipeline, job, command, condition = '', parameters = {}, env = {} } = task;
    if (task.export) return this.exportWork(key, task.export);
    if (command) return { kind: 'command', args: command, env, pipeline: this.readerOfCommand(key, task) };
    if (pipeline !== undefined) return this.pipelineWork(key, pipeline);
    if (job !== undefined) return this.jobWork(key, job, parameters);
    return this.conditionWork(key, condition);
  }

  /** The name of the pipeline that stands for a command among the gates. Null for a command that is given no table. */
  private readerOfCommand(key: string, { inputs = [], unchecked = [] }: TaskBody): string | null {
    if (inputs.length === 0) return null;
    const find = (list: 'inputs' | 'unchecked', names: readonly string[]) =>
      names.flatMap((written, index) => {
        const at = this.placeOf(key, [list, index]);
        const table = this.findings.attempt(() => this.scope.findTable(written, at));
        return table ? [{ written, table, at }] : [];
      });
    const given = find('inputs', inputs);
    const name = commandReaderName(this.job, key);
    const pipeline = pipelineWithoutDatasets(name, {
      inputs: new Map(given.map(({ table, at }) => [table, at])),
      unchecked: new Set(find('unchecked', unchecked).map(({ table }) => table)),
      commandInputs: new Map(given.map(({ written, table }) => [written, table])),
      broken: given.length < inputs.length ? this.findings.errors.at(-1) : undefined,
    });
    this.scope.pipelines.set(name, pipeline);
    return name;
  }

  /** The place of one of a task's keys. A job that the API has put is in no file. */
  private placeOf(key: string, path: Path): Place {
    return (
      this.findings.locate(['jobs', this.job, 'tasks', key, ...path]) ?? {
        file: `the job ${this.job}`,
        line: 1,
        column: 1,
      }
    );
  }

  private pipelineWork(key: string, pipeline: string): Work {
    const { pipelines } = this.scope;
    const found = pipelines.get(pipeline);
    if (found) {
      const uses = found.datasets.flatMap(({ query }) => query.parameters);
      for (const use of uses) this.findings.attempt(() => this.requireParameter(use));
    } else {
      const complaint = `runs "${pipeline}", which is not a pipeline. ${suggest(pipeline, pipelines.keys())}`;
      this.refuse(key, ['pipeline'], 'unknown_pipeline', complaint);
    }
    return { kind: 'pipeline', pipeline };
  }

  private jobWork(key: string, job: string, parameters: Record<string, string>): Work {
    const { jobs } = this.scope;
    const found = jobs.get(job);
    if (found) {
      const declared = Object.keys(found.parameters ?? {});
      for (const name of Object.keys(parameters)) {
        if (declared.includes(name)) continue;
        const complaint = `sets "${name}", which is no parameter of ${job}. ${suggest(name, declared)}`;
        this.refuse(key, ['parameters', name], 'unknown_parameter', complaint);
      }
    } else {
      this.refuse(key, ['job'], 'unknown_job', `runs "${job}", which is not a job. ${suggest(job, jobs.keys())}`);
    }
    return { kind: 'job', job, parameters };
  }

  private conditionWork(key: string, condition: string): Work | undefined {
    try {
      const query = this.scope.bindCondition(condition);
      for (const use of query.parameters) this.requireParameter(use);
      return { kind: 'condition', query };
    } catch (error) {
      if (!(error instanceof TidegateError)) throw error;
      this.refuse(key, ['condition'], error.code, `has a wrong condition: ${error.reason}`);
      return undefined;
    }
  }

  /** The work of an export. Its pipeline is named by where it writes, so that it is behind the same gates in every job. */
  private exportWork(
    key: string,
    { table: written, connection, to: given, unchecked = false, key: rowKey = [] }: NonNullable<TaskBody['export']>,
  ): Work | undefined {
    const { pipelines, connections } = this.scope;
    if (!connections.has(connection)) {
      const complaint = `exports to "${connection}", which is not a connection. ${suggest(connection, connections.keys())}`;
      this.refuse(key, ['export', 'connection'], 'unknown_connection', complaint);
    }
    const at = this.placeOf(key, ['export', 'table']);
    const table = this.findings.attempt(() => this.scope.findTable(written, at));
    if (!table) return undefined;
    const to = given ?? defaultTargetOf(table);
    const name = `export to ${connection}:${plainSpellingOf(to)}`;
    const exported = { table, connection, to, key: [rowKey].flat() };
    this.checkExportKey(key, exported);

    const other = pipelines.get(name);
    const isAlike =
      other?.exported?.table === table &&
      other.unchecked.has(table) === unchecked &&
      isDeepStrictEqual(other.exported.key, exported.key);
    if (other && !isAlike) {
      const complaint = `writes to ${to}, where another task exports ${shortName(other.exported?.table ?? '')} in another way. Make them alike.`;
      this.refuse(key, ['export'], 'two_writers', complaint);
    }
    const pipeline = pipelineWithoutDatasets(name, {
      inputs: new Map([[table, at]]),
      unchecked: new Set(unchecked ? [table] : []),
      exported,
    });
    pipelines.set(name, pipeline);
    return { kind: 'export', pipeline: name };
  }

  /** Where the SQL alone doesn't give the table's columns, the run checks the key. */
  private checkExportKey(task: string, exported: Export): void {
    const columns = this.scope.knownColumnsOf(exported.table);
    try {
      if (columns) keyColumnsOf(exported, columns);
    } catch (error) {
      if (!(error instanceof TidegateError)) throw error;
      this.findings.error(error.code, error.reason, ['jobs', this.job, 'tasks', task, 'export', 'key']);
    }
  }

  private requireParameter({ name, at }: ParameterUse): void {
    if (name === RUN_DATE || Object.hasOwn(this.body.parameters ?? {}, name)) return;
    const message = `The job ${this.job} runs this with no parameter "${name}". Add it, with a default, under the job's "parameters".`;
    throw new TidegateError('unknown_parameter', message, { at });
  }

  private refuse(key: string, path: (string | number)[], code: string, complaint: string): void {
    const message = `The task ${key} of the job ${this.job} ${complaint}`;
    this.findings.error(code, message, ['jobs', this.job, 'tasks', key, ...path]);
  }
}

/** An export goes by default to a PostgreSQL table with the last part of its table's name, quoted only if it must be. */
function defaultTargetOf(table: string): string {
  const name = table.slice(table.lastIndexOf('.') + 1);
  return /^[a-z_]\w*$/.test(name) ? name : `"${name}"`;
}

/** A PostgreSQL name in lower case where it isn't quoted, and without needless quotes. Runs store it, so it must not change. */
function plainSpellingOf(name: string): string {
  return name.replace(/"([a-z_]+)"|"[^"]*"|[^"]+/g, (part, needlesslyQuoted?: string) => {
    if (needlesslyQuoted !== undefined) return needlesslyQuoted;
    return part.startsWith('"') ? part : part.toLowerCase();
  });
}
