import { Body, Controller, Get, Headers, Param, Post, Query, Res } from '@nestjs/common';
import { ApiHeader } from '@nestjs/swagger';
import { type Identity, RowAccess } from '@tidegate/access';
import { describeLeftBehind } from '@tidegate/core';
import { Database, type PageRequest } from '@tidegate/database';
import { eventsOfRun } from '@tidegate/events';
import { DefinitionStore } from '@tidegate/revisions';
import { findRun, type RepairRequest, type RunFilter, RunLauncher, RunReader, type RunRequest } from '@tidegate/runs';
import type { Response } from 'express';
import { z } from 'zod';
import { Caller, CallerRows } from '../access/auth.guard.js';
import { Answers } from '../http/answers.decorator.js';
import { listOf, lookupSchema, pageSchema, type Reasoned, reasonSchema } from '../http/common.schemas.js';
import { keyOf } from '../http/route.params.js';
import { addWarning } from '../http/warning.header.js';
import { repairRequestSchema, runFilterSchema, runRequestSchema, sourceRequestSchema } from './run-request.schemas.js';
import { eventSchema, repairPlanSchema, runViewSchema, sourceSchema, taskLogSchema } from './runs.schemas.js';
import { sourceFilesOf } from './task.source.js';

const RunId = () => Param('id', { schema: lookupSchema });

@Controller()
export class RunsController {
  constructor(
    private readonly launcher: RunLauncher,
    private readonly runs: RunReader,
    private readonly database: Database,
    private readonly definitions: DefinitionStore,
  ) {}

  @Post('jobs/:name/runs')
  @Answers('operator', 'Start a run', runViewSchema, 201)
  @ApiHeader({ name: 'Idempotency-Key', required: false, description: 'The same key again gives the same run.' })
  async startRun(
    @Param('name', { schema: lookupSchema }) job: string,
    @Body({ schema: runRequestSchema }) { reason, ...request }: RunRequest & Reasoned,
    @Headers('Idempotency-Key') header: string | undefined,
    @Caller() caller: Identity,
    @Res({ passthrough: true }) response: Response,
  ) {
    if (request.force && !request.full_refresh) addWarning(response, 'force has no effect without a full refresh.');
    if (request.cascade && !request.full_refresh) addWarning(response, 'cascade has no effect without a full refresh.');
    const views =
      request.run_date === undefined || request.only || request.tables
        ? []
        : await this.launcher.viewsLeftBehind(job, request.run_date);
    if (request.run_date !== undefined && views.length > 0)
      addWarning(response, describeLeftBehind(views, request.run_date));

    const id = await this.launcher.start(job, request, { name: caller.name, reason }, keyOf(header));
    const run = await this.runs.get(id, new RowAccess(caller));
    if (run.tables) for (const limit of await this.launcher.limitsOfPartialRun(run.tables)) addWarning(response, limit);
    return run;
  }

  @Get('runs')
  @Answers('viewer', 'List runs, newest first', listOf(runViewSchema))
  listRuns(@Query({ schema: runFilterSchema }) filter: RunFilter, @CallerRows() rows: RowAccess) {
    return this.runs.list(filter, rows);
  }

  @Get('runs/:id')
  @Answers('viewer', 'Get a run, with its tasks, attempts and rule counts', runViewSchema)
  getRun(@RunId() id: string, @CallerRows() rows: RowAccess) {
    return this.runs.get(id, rows);
  }

  @Post('runs/:id/repair')
  @Answers(
    'operator',
    'Run part of a finished run again or, with dry_run, say which part',
    z.union([runViewSchema, repairPlanSchema]),
  )
  async repairRun(
    @RunId() id: string,
    @Body({ schema: repairRequestSchema }) { reason, ...request }: RepairRequest & Reasoned,
    @Caller() caller: Identity,
  ) {
    const plan = await this.launcher.repair(id, request, { name: caller.name, reason });
    return request.dry_run ? plan : this.runs.get(id, new RowAccess(caller));
  }

  @Post('runs/:id/cancel')
  @Answers('operator', 'Stop a run, and its queries and commands', runViewSchema)
  async cancelRun(
    @RunId() id: string,
    @Body({ schema: reasonSchema }) { reason }: Reasoned,
    @Caller() caller: Identity,
  ) {
    await this.launcher.cancel(id, { name: caller.name, reason });
    return this.runs.get(id, new RowAccess(caller));
  }

  @Get('runs/:id/events')
  @Answers('viewer', "List a run's verdicts and changes of state, oldest first", listOf(eventSchema))
  async listRunEvents(@RunId() id: string, @Query({ schema: pageSchema }) page: PageRequest) {
    // This throws if there is no such run, which would otherwise look like a run without events.
    await findRun(this.database, id);
    return eventsOfRun(this.database, id, page);
  }

  @Get('runs/:id/tasks/:key/source')
  @Answers('viewer', "Get a task's SQL, or else its definition, as one of its attempts ran it", sourceSchema)
  async getTaskSource(
    @RunId() id: string,
    @Param('key', { schema: lookupSchema }) key: string,
    @Query({ schema: sourceRequestSchema }) { attempt }: z.output<typeof sourceRequestSchema>,
  ) {
    const { job, pipeline, revision } = await this.runs.revisionOf(id, key, attempt);
    const { stored } = await this.definitions.at(revision);
    return { revision, files: sourceFilesOf(stored, { job, key, pipeline }) };
  }

  @Get('runs/:id/tasks/:key/logs')
  @Answers('rows', 'Get what each attempt of a command task printed', listOf(taskLogSchema))
  async listTaskLogs(@RunId() id: string, @Param('key', { schema: lookupSchema }) key: string) {
    return { items: await this.runs.logs(id, key), next_cursor: null };
  }
}
