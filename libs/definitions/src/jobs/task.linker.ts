import { isDeepStrictEqual } from 'node:util';
import { DEFAULT_POOL, type Place, shortName, suggest, TidegateError, toMilliseconds } from '@tidegate/core';
import { type Column, type ParameterUse, RUN_DATE } from '@tidegate/sql';
import type { BoundQuery } from '../datasets/query.binder.js';
import {
  type Export,
  type PipelineDatasets,
  pipelineWithoutDatasets,
  runsPrograms,
  tablesRead,
} from '../definitions.js';
import type { Findings } from '../findings.js';
import type { JobBody, TaskBody } from '../project/definition.schema.js';
import type { Path } from '../project/schema.issues.js';
import { keyColumnsOf } from './export.key.js';
import type { ForEach, ItemSource, Task, Work } from './job.js';
import { checkTask, dependenciesOf, idleReferences } from './task.checker.js';
import { isReference, referencesIn } from './task.values.js';

const DEFAULT_RETRY_DELAY = '10s';

/** What a task can refer to. */
export interface TaskScope {
  /** The pipelines by name. Linking adds one for each task that reads tables without being one, and each task that is refused. */
  pipelines: Map<string, PipelineDatasets>;
  connections: ReadonlyMap<string, unknown>;
  findTable(name: string, at: Place | undefined): string;
  knownColumnsOf(table: string): Column[] | undefined;
  jobs: ReadonlyMap<string, JobBody>;
  bindCondition(sql: string): BoundQuery;
  /** Binds the query of a task's `values` or `for_each`. `columns` is undefined where only the data will tell them. */
  bindTaskQuery(sql: string): { query: BoundQuery; columns: string[] | undefined };
}

/** The name of the pipeline that stands for a command with inputs, or for a task's queries. Runs store it, so it must not change. */
export function readerNameOf(job: string, key: string, task: TaskBody): string {
  return `${task.command ? 'command' : 'query'} ${key} of ${job}`;
}

/** A task with no dependencies and no settings. */
export function plainTask(key: string, work: Work): Task {
  const pipeline = work.kind === 'pipeline' ? work.pipeline : null;
  const retryDelayMs = toMilliseconds(DEFAULT_RETRY_DELAY);
  return {
    key,
    work,
    pipeline,
    parameters: {},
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
    const dependencies = dependenciesOf(task);
    checkTask(this.body.tasks, task, (path, code, complaint) => this.refuse(key, path, code, complaint));
    this.warnOfIdleReferences(key, task);
    const work = this.workOf(key, task) ?? this.standIn(key);
    const updated = work.kind === 'pipeline' ? this.scope.pipelines.get(work.pipeline) : undefined;
    return {
      key,
      work,
      pipeline: 'pipeline' in work ? work.pipeline : null,
      parameters: task.parameters ?? {},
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

  /** The work of a task that was refused. A stored job keeps the task, which fails, and so holds back those after it. */
  private standIn(key: string): Work {
    const name = `task ${key} of ${this.job}`;
    this.scope.pipelines.set(name, pipelineWithoutDatasets(name, { broken: this.findings.errors.at(-1) }));
    return { kind: 'pipeline', pipeline: name };
  }

  /** What a task runs. Undefined if one of its queries, or its exported table, is refused. */
  private workOf(key: string, task: TaskBody): Work | undefined {
    const { pipeline, job, command, values, condition = '', env = {} } = task;
    if (task.export) return this.exportWork(key, task.export);
    if (command) return { kind: 'command', args: command, env, pipeline: this.readerOfCommand(key, task) };
    if (pipeline !== undefined) return this.pipelineWork(key, task, pipeline);
    if (job !== undefined) return this.jobWork(key, task, job);
    if (values !== undefined) return this.valuesWork(key, task, values);
    const query = this.bind(key, ['condition'], 'condition', () => this.scope.bindCondition(condition));
    return query && { kind: 'condition', query };
  }

  /** The name of the pipeline that stands for a command among the gates. Null for a command that is given no table. */
  private readerOfCommand(key: string, task: TaskBody): string | null {
    const { inputs = [] } = task;
    if (inputs.length === 0) return null;
    const given = this.findTables(key, 'inputs', inputs);
    return this.addReader(key, task, {
      inputs: new Map(given.map(({ table, at }) => [table, at])),
      commandInputs: new Map(given.map(({ written, table }) => [written, table])),
      broken: given.length < inputs.length ? this.findings.errors.at(-1) : undefined,
    });
  }

  /** The name of the pipeline that stands for a task's queries among the gates. Null where they read no table. */
  private readerOfQueries(key: string, task: TaskBody, queries: readonly BoundQuery[]): string | null {
    const at = this.placeOf(key, [task.for_each ? 'for_each' : 'values']);
    const inputs = new Map(queries.flatMap((query) => tablesRead({ query })).map((table) => [table, at]));
    return inputs.size > 0 || task.behind ? this.addReader(key, task, { inputs }) : null;
  }

  private addReader(key: string, task: TaskBody, fields: Partial<PipelineDatasets>): string {
    const name = readerNameOf(this.job, key, task);
    const unchecked = new Set(this.findTables(key, 'unchecked', task.unchecked ?? []).map(({ table }) => table));
    this.scope.pipelines.set(name, pipelineWithoutDatasets(name, { ...fields, unchecked }));
    return name;
  }

  private findTables(key: string, list: 'inputs' | 'unchecked', names: readonly string[]) {
    return names.flatMap((written, index) => {
      const at = this.placeOf(key, [list, index]);
      const table = this.findings.attempt(() => this.scope.findTable(written, at));
      return table ? [{ written, table, at }] : [];
    });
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

  private pipelineWork(key: string, task: TaskBody, pipeline: string): Work {
    const { pipelines } = this.scope;
    const found = pipelines.get(pipeline);
    if (found) {
      const uses = found.datasets.flatMap(({ query }) => query.parameters);
      for (const use of uses) this.findings.attempt(() => this.requireParameter(task, use));
    } else {
      const complaint = `runs "${pipeline}", which is not a pipeline. ${suggest(pipeline, pipelines.keys())}`;
      this.refuse(key, ['pipeline'], 'unknown_pipeline', complaint);
    }
    return { kind: 'pipeline', pipeline };
  }

  private jobWork(key: string, task: TaskBody, job: string): Work | undefined {
    const { jobs } = this.scope;
    const found = jobs.get(job);
    if (!found)
      this.refuse(key, ['job'], 'unknown_job', `runs "${job}", which is not a job. ${suggest(job, jobs.keys())}`);
    const declared = Object.keys(found?.parameters ?? {});
    for (const section of found ? (['parameters', 'for_each'] as const) : []) {
      for (const name of Object.keys(task[section] ?? {}).filter((each) => !declared.includes(each))) {
        const complaint = `sets "${name}", which is no parameter of ${job}. ${suggest(name, declared)}`;
        this.refuse(key, [section, name], 'unknown_parameter', complaint);
      }
    }
    if (!task.for_each) return { kind: 'job', job, forEach: undefined, pipeline: null };

    const sources = new Map<string, ItemSource>();
    for (const [name, written] of Object.entries(task.for_each)) {
      const source = this.itemSourceOf(key, name, written);
      if (!source) return undefined;
      sources.set(name, source);
    }
    const forEach: ForEach = {
      sources,
      concurrency: task.concurrency ?? 1,
      written: JSON.stringify([job, task.for_each]),
    };
    const queries = [...sources.values()].flatMap((source) => ('query' in source ? [source.query] : []));
    return { kind: 'job', job, forEach, pipeline: this.readerOfQueries(key, task, queries) };
  }

  private itemSourceOf(key: string, name: string, written: string | string[]): ItemSource | undefined {
    if (typeof written !== 'string') return { list: written };
    if (isReference(written)) return { reference: written.trim() };
    const query = this.bind(key, ['for_each', name], 'query under for_each', () => {
      if (referencesIn(written).length > 0)
        throw new TidegateError(
          'invalid_sql',
          'A query takes a task\'s value only as a parameter. Put it under "parameters".',
        );
      if (!/\s/.test(written.trim()))
        throw new TidegateError('invalid_sql', `To give a list, write it in brackets: [${written.trim()}]`);
      const { query: bound, columns } = this.scope.bindTaskQuery(written);
      if (columns && columns.length !== 1)
        throw new TidegateError('invalid_sql', `It must give one column: the values of ${name}.`);
      return bound;
    });
    return query && { query };
  }

  private valuesWork(key: string, task: TaskBody, sql: string): Work | undefined {
    const query = this.bind(key, ['values'], 'query under values', () => {
      const { query: bound, columns = [] } = this.scope.bindTaskQuery(sql);
      const unnamed = columns.find((column) => !/^\w+$/.test(column));
      if (unnamed !== undefined)
        throw new TidegateError('invalid_sql', `The column ${unnamed} needs a plain name. Give it one with AS.`);
      return bound;
    });
    return query && { kind: 'values', query, pipeline: this.readerOfQueries(key, task, [query]) };
  }

  private warnOfIdleReferences(key: string, task: TaskBody): void {
    for (const name of idleReferences(task)) {
      const message =
        `The task ${key} of the job ${this.job} seems to use another task's value under "${name}", and gets that text as it stands. ` +
        'A value is filled in only under "parameters" or "for_each", written as {{tasks.TASK.values.NAME}}.';
      this.findings.warn('no_effect', message, ['jobs', this.job, 'tasks', key, name]);
    }
  }

  /** Binds one of a task's queries, and checks its parameters. `what` is what an error calls the query. */
  private bind(key: string, path: Path, what: string, bindQuery: () => BoundQuery): BoundQuery | undefined {
    try {
      const query = bindQuery();
      for (const use of query.parameters) this.requireParameter(this.body.tasks[key], use);
      return query;
    } catch (error) {
      if (!(error instanceof TidegateError)) throw error;
      this.refuse(key, path, error.code, `has a wrong ${what}: ${error.reason}`);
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

  private requireParameter(task: TaskBody | undefined, { name, at }: ParameterUse): void {
    if (name === RUN_DATE || Object.hasOwn({ ...this.body.parameters, ...task?.parameters }, name)) return;
    const message = `The job ${this.job} runs this with no parameter "${name}". Add it, with a default, under the job's "parameters".`;
    throw new TidegateError('unknown_parameter', message, { at });
  }

  private refuse(key: string, path: Path, code: string, complaint: string): void {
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
