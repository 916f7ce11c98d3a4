import { Body, Controller, Get, Headers, Param, Post, Query } from '@nestjs/common';
import { ApiHeader } from '@nestjs/swagger';
import type { Identity } from '@tidegate/access';
import { Database, type PageRequest } from '@tidegate/database';
import { BackfillLauncher, type BackfillRequest, findBackfill, listBackfills, viewOfBackfill } from '@tidegate/runs';
import { z } from 'zod';
import { Caller } from '../access/auth.guard.js';
import { Answers } from '../http/answers.decorator.js';
import { listOf, lookupSchema, type Reasoned, reasonSchema } from '../http/common.schemas.js';
import { KEY_HEADER, keyOf, Name } from '../http/route.params.js';
import {
  backfillFilterSchema,
  backfillPlanSchema,
  backfillRepairPlanSchema,
  backfillRepairRequestSchema,
  backfillRequestSchema,
  backfillSchema,
} from './backfills.schemas.js';

const BackfillId = () => Param('id', { schema: lookupSchema });

@Controller()
export class BackfillsController {
  constructor(
    private readonly launcher: BackfillLauncher,
    private readonly database: Database,
  ) {}

  @Post('jobs/:name/backfills')
  @Answers(
    'operator',
    'Run a job for each date of a range or, with dry_run, say which dates',
    z.union([backfillSchema, backfillPlanSchema]),
    201,
  )
  @ApiHeader({ ...KEY_HEADER, description: 'The same key again gives the same backfill.' })
  async startBackfill(
    @Name() job: string,
    @Body({ schema: backfillRequestSchema }) { reason, ...request }: BackfillRequest & Reasoned,
    @Caller() { name }: Identity,
    @Headers(KEY_HEADER.name) header: string | undefined,
  ) {
    if (request.dry_run) return this.launcher.plan(job, request);
    return this.getBackfill(await this.launcher.start(job, request, { name, reason }, keyOf(header)));
  }

  @Get('backfills')
  @Answers('viewer', 'List backfills, newest first', listOf(backfillSchema))
  listBackfills(@Query({ schema: backfillFilterSchema }) filter: PageRequest & { job?: string }) {
    return this.database.snapshot(async (sql) => {
      const { items, next_cursor } = await listBackfills(sql, filter);
      return { items: await Promise.all(items.map((backfill) => viewOfBackfill(sql, backfill))), next_cursor };
    });
  }

  @Get('backfills/:id')
  @Answers('viewer', 'Get a backfill, with the state of each date', backfillSchema)
  getBackfill(@BackfillId() id: string) {
    return this.database.snapshot(async (sql) => viewOfBackfill(sql, await findBackfill(sql, id)));
  }

  @Post('backfills/:id/cancel')
  @Answers('operator', "Stop a backfill's run, and start no further date", backfillSchema)
  async cancelBackfill(
    @BackfillId() id: string,
    @Body({ schema: reasonSchema }) { reason }: Reasoned,
    @Caller() { name }: Identity,
  ) {
    await this.launcher.cancel(id, { name, reason });
    return this.getBackfill(id);
  }

  @Post('backfills/:id/repair')
  @Answers(
    'operator',
    'Run the dates that have not succeeded or, with dry_run, say which',
    z.union([backfillSchema, backfillRepairPlanSchema]),
  )
  async repairBackfill(
    @BackfillId() id: string,
    @Body({ schema: backfillRepairRequestSchema })
    { reason, ...request }: z.output<typeof backfillRepairRequestSchema>,
    @Caller() { name }: Identity,
  ) {
    const dates = await this.launcher.repair(id, request, { name, reason });
    return request.dry_run ? { id, dates } : this.getBackfill(id);
  }
}
