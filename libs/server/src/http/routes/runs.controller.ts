import { Body, Controller, Get, Headers, Inject, Param, Post, Query } from '@nestjs/common';
import { ApiHeader } from '@nestjs/swagger';
import { Database } from '@tidegate/database';
import { eventsOfRun } from '@tidegate/events';
import { type RepairRequest, type RunFilter, RunLauncher, RunReader, type RunRequest } from '@tidegate/runs';
import type { z } from 'zod';
import { Answers } from '../answers.decorator.js';
import {
  lookupSchema,
  pageSchema,
  repairRequestSchema,
  runFilterSchema,
  runRequestSchema,
} from '../request.schemas.js';
import { eventSchema, listOf, runViewSchema } from '../response.schemas.js';
import { checked } from '../schema.pipe.js';

const RunId = () => Param('id', { schema: lookupSchema });

@Controller()
export class RunsController {
  constructor(
    @Inject(RunLauncher) private readonly launcher: RunLauncher,
    @Inject(RunReader) private readonly runs: RunReader,
    @Inject(Database) private readonly database: Database,
  ) {}

  @Post('jobs/:name/runs')
  @Answers('Start a run', runViewSchema, 201)
  @ApiHeader({ name: 'Idempotency-Key', required: false, description: 'The same key again gives the same run.' })
  async startRun(
    @Param('name', { schema: lookupSchema }) job: string,
    @Body({ schema: runRequestSchema }) request: RunRequest,
    @Headers('Idempotency-Key') key: string | undefined,
  ) {
    return this.runs.get(
      await this.launcher.start(job, request, key ? checked(lookupSchema, key, 'Idempotency-Key') : undefined),
    );
  }

  @Get('runs')
  @Answers('List runs, newest first', listOf(runViewSchema))
  listRuns(@Query({ schema: runFilterSchema }) filter: RunFilter) {
    return this.runs.list(filter);
  }

  @Get('runs/:id')
  @Answers('Get a run, with its tasks, attempts and rule counts', runViewSchema)
  getRun(@RunId() id: string) {
    return this.runs.get(id);
  }

  @Post('runs/:id/repair')
  @Answers('Run part of a finished run again', runViewSchema)
  async repairRun(@RunId() id: string, @Body({ schema: repairRequestSchema }) request: RepairRequest) {
    await this.launcher.repair(id, request);
    return this.runs.get(id);
  }

  @Get('runs/:id/events')
  @Answers("List a run's verdicts and changes of state, oldest first", listOf(eventSchema))
  async listRunEvents(
    @RunId() id: string,
    @Query({ schema: pageSchema }) { cursor, limit }: z.output<typeof pageSchema>,
  ) {
    await this.runs.get(id);
    const events = await eventsOfRun(this.database, id, Number(cursor ?? 0), limit + 1);
    const items = events.slice(0, limit);
    return { items, next_cursor: events.length > limit ? String(items.at(-1)?.id) : null };
  }
}
