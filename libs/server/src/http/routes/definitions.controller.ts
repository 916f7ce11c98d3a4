import { Body, Controller, Delete, Get, Inject, Param, Put, Query } from '@nestjs/common';
import { TidegateError } from '@tidegate/core';
import { type Definition, type DefinitionOf, DefinitionStore, nameSchema, readProject } from '@tidegate/definitions';
import type { z } from 'zod';
import { Answers } from '../answers.decorator.js';
import {
  dryRunSchema,
  jobRequestSchema,
  lookupSchema,
  pipelineRequestSchema,
  projectRequestSchema,
} from '../request.schemas.js';
import { deployedSchema, jobViewSchema, listOf, pipelineViewSchema } from '../response.schemas.js';

const NewName = () => Param('name', { schema: nameSchema });
const Name = () => Param('name', { schema: lookupSchema });

function pipelineView({ name, project, body }: DefinitionOf<'pipeline'>): z.output<typeof pipelineViewSchema> {
  return {
    name,
    project,
    sql: body.files.map(({ text }) => text).join('\n;\n'),
    variables: body.variables,
    ...body.settings,
  };
}

const jobView = ({ name, project, body }: DefinitionOf<'job'>) => ({ name, project, ...body });

@Controller()
export class DefinitionsController {
  constructor(@Inject(DefinitionStore) private readonly store: DefinitionStore) {}

  @Put('projects/:name')
  @Answers(
    "Deploy a whole project, all or nothing. The project's definitions that it omits are removed.",
    deployedSchema,
  )
  deployProject(
    @NewName() name: string,
    @Body({ schema: projectRequestSchema }) { files, variables }: z.output<typeof projectRequestSchema>,
    @Query({ schema: dryRunSchema }) { dry_run }: z.output<typeof dryRunSchema>,
  ) {
    const { definitions, locate, ...project } = readProject(files, variables);
    if (project.name !== name) {
      throw new TidegateError(
        'invalid_request',
        `The project is named ${project.name} in tidegate.yml, and ${name} in the URL.`,
      );
    }
    return this.store.apply({
      project: name,
      put: definitions,
      removes: (each) => each.project === name,
      locate,
      dryRun: dry_run,
    });
  }

  @Get('pipelines')
  @Answers('List the pipelines', listOf(pipelineViewSchema))
  async listPipelines() {
    return { items: (await this.store.list('pipeline')).map(pipelineView), next_cursor: null };
  }

  @Get('pipelines/:name')
  @Answers("Get a pipeline's SQL and settings", pipelineViewSchema)
  async getPipeline(@Name() name: string) {
    return pipelineView(await this.store.get('pipeline', name));
  }

  @Put('pipelines/:name')
  @Answers('Create or replace a pipeline that the API owns', deployedSchema)
  putPipeline(
    @NewName() name: string,
    @Body({ schema: pipelineRequestSchema }) request: z.output<typeof pipelineRequestSchema>,
  ) {
    const { sql, variables = {}, name: _name, project: _project, ...settings } = request;
    const body = { files: [{ path: `pipelines/${name}.sql`, text: sql }], variables, settings };
    return this.put({ kind: 'pipeline', name, project: null, body });
  }

  @Delete('pipelines/:name')
  @Answers('Delete a pipeline. Its tables and history stay.', deployedSchema)
  deletePipeline(@Name() name: string) {
    return this.remove('pipeline', name);
  }

  @Get('jobs')
  @Answers('List the jobs', listOf(jobViewSchema))
  async listJobs() {
    return { items: (await this.store.list('job')).map(jobView), next_cursor: null };
  }

  @Get('jobs/:name')
  @Answers('Get a job', jobViewSchema)
  async getJob(@Name() name: string) {
    return jobView(await this.store.get('job', name));
  }

  @Put('jobs/:name')
  @Answers('Create or replace a job that the API owns', deployedSchema)
  putJob(@NewName() name: string, @Body({ schema: jobRequestSchema }) request: z.output<typeof jobRequestSchema>) {
    const { name: _name, project: _project, ...body } = request;
    return this.put({ kind: 'job', name, project: null, body });
  }

  @Delete('jobs/:name')
  @Answers('Delete a job. Its runs stay.', deployedSchema)
  deleteJob(@Name() name: string) {
    return this.remove('job', name);
  }

  private put(definition: Definition) {
    return this.store.apply({ project: null, put: [definition], removes: () => false });
  }

  private async remove(kind: Definition['kind'], name: string) {
    await this.store.get(kind, name);
    return this.store.apply({ project: null, put: [], removes: (each) => each.kind === kind && each.name === name });
  }
}
