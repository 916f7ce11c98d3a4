import { Body, Controller, Delete, Get, Put, Query } from '@nestjs/common';
import type { Identity } from '@tidegate/access';
import type { Problem } from '@tidegate/core';
import { type DefinitionOf, Findings, warnOfUnusedVariables } from '@tidegate/definitions';
import { changeOfProject, DefinitionStore } from '@tidegate/revisions';
import { ContinuousDriver, ScheduleControl } from '@tidegate/schedules';
import type { z } from 'zod';
import { Caller, DryRunNeeds } from '../access/auth.guard.js';
import { Answers } from '../http/answers.decorator.js';
import { listOf } from '../http/common.schemas.js';
import { Name } from '../http/route.params.js';
import { How, NewName } from './definition.params.js';
import { plainView } from './definition.view.js';
import { DefinitionWriter } from './definition.writer.js';
import {
  type ChangeQuery,
  deployedSchema,
  destinationRequestSchema,
  destinationViewSchema,
  jobRequestSchema,
  jobViewSchema,
  pipelineRequestSchema,
  pipelineViewSchema,
  projectRequestSchema,
} from './definitions.schemas.js';
import { editedReadOnlyFields, unlessNotFound, withWarnings } from './ignored.fields.js';
import { type JobFilter, jobFilterSchema, matchesJobFilter } from './job.filter.js';

@Controller()
export class DefinitionsController {
  constructor(
    private readonly store: DefinitionStore,
    private readonly schedules: ScheduleControl,
    private readonly continuous: ContinuousDriver,
    private readonly writer: DefinitionWriter,
  ) {}

  @Put('projects/:name')
  @DryRunNeeds('developer')
  @Answers(
    'admin',
    "Deploy a whole project, all or nothing. The project's definitions that it omits are removed. A dry run needs only the role developer.",
    deployedSchema,
  )
  async deployProject(
    @NewName() name: string,
    @Body({ schema: projectRequestSchema })
    { files, variables, target, any_target, force }: z.output<typeof projectRequestSchema>,
    @How() how: ChangeQuery,
    @Caller() caller: Identity,
  ) {
    const { change, warnings } = changeOfProject(name, { files, variables, target });
    const applied = await this.writer.apply(
      change,
      'project.deploy',
      name,
      { ...how, force: force ?? how.force, any_target },
      caller,
    );
    return withWarnings(applied, warnings);
  }

  @Get('pipelines')
  @Answers('viewer', 'List the pipelines', listOf(pipelineViewSchema))
  async listPipelines() {
    const pipelines = await this.store.list('pipeline');
    const items = await Promise.all(pipelines.map((pipeline) => this.pipelineView(pipeline)));
    return { items, next_cursor: null };
  }

  @Get('pipelines/:name')
  @Answers('viewer', "Get a pipeline's SQL and settings", pipelineViewSchema)
  async getPipeline(@Name() name: string) {
    return this.pipelineView(await this.store.get('pipeline', name));
  }

  @Put('pipelines/:name')
  @Answers('admin', 'Create or replace a pipeline that the API owns', deployedSchema)
  async putPipeline(
    @NewName() name: string,
    @Body({ schema: pipelineRequestSchema }) request: z.output<typeof pipelineRequestSchema>,
    @How() how: ChangeQuery,
    @Caller() caller: Identity,
  ) {
    const { sql, variables = {}, name: sentName, project, continuous, ...settings } = request;
    const body = { files: [{ path: `pipelines/${name}.sql`, text: sql }], variables, settings };
    const current = await unlessNotFound(this.getPipeline(name));
    const edited = editedReadOnlyFields({ name: sentName, project, continuous }, name, current);
    const unused = unusedVariableWarnings(variables, sql);
    const applied = await this.writer.put({ kind: 'pipeline', name, project: null, body }, how, caller);
    return withWarnings(applied, [...edited, ...unused]);
  }

  @Delete('pipelines/:name')
  @Answers('admin', 'Delete a pipeline. Its tables and history stay.', deployedSchema)
  deletePipeline(@Name() name: string, @How() how: ChangeQuery, @Caller() caller: Identity) {
    return this.writer.remove('pipeline', name, how, caller);
  }

  @Get('jobs')
  @Answers('viewer', 'List the jobs', listOf(jobViewSchema))
  async listJobs(@Query({ schema: jobFilterSchema }) filter: JobFilter) {
    const statusOf = await this.schedules.statuses();
    const jobs = await this.store.list('job');
    const wanted = jobs.filter(({ name, body: { description = null, tags = [] } }) =>
      matchesJobFilter({ name, description, tags, ...statusOf(name) }, filter),
    );
    return { items: wanted.map((job) => ({ ...plainView(job), ...statusOf(job.name) })), next_cursor: null };
  }

  @Get('jobs/:name')
  @Answers('viewer', 'Get a job, with its schedule in words and its next runs', jobViewSchema)
  async getJob(@Name() name: string) {
    const job = await this.store.get('job', name);
    const statusOf = await this.schedules.statuses();
    return { ...plainView(job), ...statusOf(name) };
  }

  @Put('jobs/:name')
  @Answers('admin', 'Create or replace a job that the API owns', deployedSchema)
  async putJob(
    @NewName() name: string,
    @Body({ schema: jobRequestSchema }) request: z.output<typeof jobRequestSchema>,
    @How() how: ChangeQuery,
    @Caller() caller: Identity,
  ) {
    const { name: sentName, project, paused, schedule_text, next_runs, ...body } = request;
    // A request with `schedule_text` is an answer of GET that was PUT back. Its next runs may just be out of date, so
    // they get no warning.
    const readOnly = {
      name: sentName,
      project,
      schedule_text,
      next_runs: 'schedule_text' in request ? null : next_runs,
    };
    const edited = editedReadOnlyFields(readOnly, name, await unlessNotFound(this.getJob(name)));
    const applied = await this.writer.put({ kind: 'job', name, project: null, body }, how, caller);
    if (paused !== undefined && !how.dry_run)
      await this.schedules.setPaused(name, paused, { name: caller.name, reason: how.reason });
    return withWarnings(applied, edited);
  }

  @Delete('jobs/:name')
  @Answers('admin', 'Delete a job. Its runs stay.', deployedSchema)
  deleteJob(@Name() name: string, @How() how: ChangeQuery, @Caller() caller: Identity) {
    return this.writer.remove('job', name, how, caller);
  }

  @Get('destinations')
  @Answers('admin', 'List the destinations of alerts', listOf(destinationViewSchema))
  async listDestinations() {
    return { items: (await this.store.list('destination')).map(plainView), next_cursor: null };
  }

  @Get('destinations/:name')
  @Answers('admin', 'Get a destination', destinationViewSchema)
  async getDestination(@Name() name: string) {
    return plainView(await this.store.get('destination', name));
  }

  @Put('destinations/:name')
  @Answers('admin', 'Create or replace a destination that the API owns', deployedSchema)
  async putDestination(
    @NewName() name: string,
    @Body({ schema: destinationRequestSchema }) request: z.output<typeof destinationRequestSchema>,
    @How() how: ChangeQuery,
    @Caller() caller: Identity,
  ) {
    const { name: sentName, project, ...body } = request;
    const applied = await this.writer.put({ kind: 'destination', name, project: null, body }, how, caller);
    return withWarnings(applied, editedReadOnlyFields({ name: sentName, project }, name));
  }

  @Delete('destinations/:name')
  @Answers('admin', 'Delete a destination', deployedSchema)
  deleteDestination(@Name() name: string, @How() how: ChangeQuery, @Caller() caller: Identity) {
    return this.writer.remove('destination', name, how, caller);
  }

  private async pipelineView({ name, project, body }: DefinitionOf<'pipeline'>) {
    const sql = body.files.map(({ text }) => text).join('\n;\n');
    return {
      name,
      project,
      sql,
      variables: body.variables,
      ...body.settings,
      continuous: await this.continuous.status(name),
    };
  }
}

function unusedVariableWarnings(variables: Record<string, string>, sql: string): Problem[] {
  const findings = new Findings();
  const declared = Object.keys(variables).map((name) => ({ name }));
  warnOfUnusedVariables(declared, [sql], findings);
  return findings.warnings;
}
