import { Inject, Injectable } from '@nestjs/common';
import { type Failure, shortName, showFailure } from '@tidegate/core';
import { Database, INSTALLATION_ID } from '@tidegate/database';
import type { LineageEntry, LineageFact } from '@tidegate/events';
import { inputsOfAttempts } from '@tidegate/gates';
import { type FlowReport, flowsOfAttempts } from '@tidegate/pipelines';
import { DefinitionStore, type Revision } from '@tidegate/revisions';
import { type AttemptRow, findAttempt, findRunIfKept, type RunRow } from '@tidegate/runs';
import { v5 as uuidOf } from 'uuid';
import { DatasetNamer } from './dataset.namer.js';
import { FlowDescriber } from './flow.describer.js';
import {
  datasetEvent,
  type EventType,
  type Execution,
  facets,
  jobTypeFacet,
  parentFacet,
  runEvent,
} from './open-lineage.js';

const EVENT_TYPES: Readonly<Record<string, EventType>> = { RUNNING: 'START', SUCCESS: 'COMPLETE', CANCELED: 'ABORT' };

const eventTypeOf = (state: string) => EVENT_TYPES[state] ?? 'FAIL';

/**
 * Makes the events for one entry of the outbox. A run is the parent of its tasks' attempts, an attempt of its batches, and
 * a batch of its rules. The same entry always gives the same ids, so a second delivery is harmless.
 */
@Injectable()
export class EventBuilder {
  constructor(
    private readonly database: Database,
    private readonly definitions: DefinitionStore,
    private readonly namer: DatasetNamer,
    private readonly flows: FlowDescriber,
    @Inject(INSTALLATION_ID) private readonly installation: string,
  ) {}

  /** There are none for a run that upkeep has removed meanwhile. */
  async eventsOf({ fact, happened_at: time }: LineageEntry): Promise<object[]> {
    if (fact.kind === 'attempt') return this.eventsOfAttempt(fact, time);
    if (fact.kind === 'run') {
      const run = await findRunIfKept(this.database, fact.run_id);
      return run ? [runEvent(eventTypeOf(fact.state), time, await this.describeRun(run, fact.repair))] : [];
    }
    const lifecycleStateChange =
      fact.kind === 'drop'
        ? { lifecycleStateChange: 'DROP' }
        : { lifecycleStateChange: 'RENAME', previousIdentifier: this.namer.nameOfTable(fact.from) };
    return [datasetEvent(time, this.namer.table(fact.table, { lifecycleStateChange }))];
  }

  /** OpenLineage's runs end once, so each repair is a run of its own. */
  private executionOfRun({ id, job }: Pick<RunRow, 'id' | 'job'>, repair: number): Execution {
    return {
      job: { namespace: this.namer.namespace, name: job },
      run: { runId: uuidOf(`${id} ${repair}`, this.installation) },
    };
  }

  private executionOfAttempt({ id, task }: AttemptRow, job: string): Execution {
    return { job: { namespace: this.namer.namespace, name: `${job}.${task}` }, run: { runId: id } };
  }

  private async describeRun(run: RunRow, repair: number): Promise<Execution> {
    const { database } = this;
    const { description, tags = [] } = (await this.definitions.at(run.revision)).jobs.get(run.job) ?? {};
    const starter = run.parent_attempt === null ? undefined : await findAttempt(database, run.parent_attempt);
    const outer = starter && (await findRunIfKept(database, starter.run_id));
    const execution = this.executionOfRun(run, repair);
    execution.job.facets = facets({
      jobType: jobTypeFacet('JOB'),
      documentation: description ? { description } : undefined,
      tags: tags.length > 0 ? { tags: tags.map((key) => ({ key, value: 'true', source: 'USER' })) } : undefined,
    });
    execution.run.facets = facets({
      nominalTime: run.scheduled_for ? { nominalStartTime: run.scheduled_for.toISOString() } : undefined,
      parent: starter && outer ? parentFacet(this.executionOfAttempt(starter, outer.job)) : undefined,
    });
    return execution;
  }

  private async eventsOfAttempt(
    { attempt_id, state }: Extract<LineageFact, { kind: 'attempt' }>,
    time: Date,
  ): Promise<object[]> {
    const { database } = this;
    const attempt = await findAttempt(database, attempt_id);
    const run = attempt && (await findRunIfKept(database, attempt.run_id));
    if (!attempt || !run) return [];
    const type = eventTypeOf(state);
    const task = this.executionOfAttempt(attempt, run.job);
    task.job.facets = facets({ jobType: jobTypeFacet('TASK') });
    task.run.facets = facets({
      parent: parentFacet(this.executionOfRun(run, attempt.repair)),
      errorMessage: type === 'START' ? undefined : errorFacet(attempt.error),
    });
    if (type === 'START') return [runEvent(type, time, task)];

    const revision = await this.definitions.at(attempt.revision);
    if (attempt.kind !== 'pipeline')
      return [runEvent(type, time, { ...task, ...(await this.datasetsOfReader(attempt, revision)) })];
    const events: object[] = [];
    const times = { start: attempt.started_at ?? time, end: time };
    for (const report of (await flowsOfAttempts(database, [attempt.id])).get(attempt.id) ?? [])
      events.push(...(await this.eventsOfBatch(report, task, revision, times)));
    return [...events, runEvent(type, time, task)];
  }

  /** What an export, a command or a task's query read, and the table that an export wrote. */
  private async datasetsOfReader(
    { id, pipeline }: AttemptRow,
    revision: Revision,
  ): Promise<Pick<Execution, 'inputs' | 'outputs'>> {
    const reads = (await inputsOfAttempts(this.database, [id])).get(id) ?? [];
    const exported = pipeline === null ? undefined : revision.pipelines.get(pipeline)?.exported;
    return {
      inputs: await Promise.all(reads.map(({ table, version }) => this.flows.tableAt(table, version))),
      outputs: exported ? [this.namer.nameOfExport(exported, revision)] : [],
    };
  }

  private async eventsOfBatch(
    report: FlowReport,
    task: Execution,
    revision: Revision,
    times: { start: Date; end: Date },
  ): Promise<object[]> {
    const dataset = revision.datasets.get(report.dataset);
    if (!dataset || (report.state !== 'SUCCESS' && report.state !== 'FAILED')) return [];
    const startAndEnd = (execution: Execution, hasFailed: boolean) => [
      runEvent('START', times.start, { job: execution.job, run: execution.run }),
      runEvent(hasFailed ? 'FAIL' : 'COMPLETE', times.end, execution),
    ];
    const batch = childOf(task, shortName(report.dataset), 'QUERY', report.error);
    batch.inputs = await this.flows.inputsOf(report, dataset, revision);
    batch.outputs = [await this.flows.outputOf(report, dataset, revision)];
    const events = startAndEnd(batch, report.state === 'FAILED');

    const judged = this.flows.judgedTable(report);
    if (!judged) return events;
    const hasBrokenRule = report.expectations.some(({ status }) => status === 'failed');
    return [...events, ...startAndEnd({ ...childOf(batch, 'rules', 'TEST', null), inputs: [judged] }, hasBrokenRule)];
  }
}

function childOf(parent: Execution, name: string, type: 'QUERY' | 'TEST', error: Failure | null): Execution {
  return {
    job: {
      namespace: parent.job.namespace,
      name: `${parent.job.name}.${name}`,
      facets: facets({ jobType: jobTypeFacet(type) }),
    },
    run: {
      runId: uuidOf(name, parent.run.runId),
      facets: facets({ parent: parentFacet(parent), errorMessage: errorFacet(error) }),
    },
  };
}

function errorFacet(error: Failure | null): object | undefined {
  return error ? { message: showFailure(error, false).message, programmingLanguage: 'SQL' } : undefined;
}
