import { Controller, Get, Inject, Query, Res, UseFilters } from '@nestjs/common';
import type { RowAccess } from '@tidegate/access';
import { type Clock, findTable } from '@tidegate/core';
import { Database, pageOfList } from '@tidegate/database';
import { EVIDENCE_CONTENT_SECURITY_POLICY, EvidenceBuilder, evidencePage } from '@tidegate/evidence';
import { quarantineSummaries } from '@tidegate/lake';
import { HealthReader, passRates, summarize } from '@tidegate/monitoring';
import { TableFinder } from '@tidegate/queries';
import { DefinitionStore } from '@tidegate/revisions';
import { CLOCK } from '@tidegate/runtime';
import type { Response } from 'express';
import type { z } from 'zod';
import { CallerRows } from '../access/auth.guard.js';
import { Answers } from '../http/answers.decorator.js';
import { listOf, type Search, searchSchema } from '../http/common.schemas.js';
import { Name } from '../http/route.params.js';
import { EvidenceLinkFilter } from './evidence-link.filter.js';
import { evidenceRequestSchema, evidenceSchema } from './evidence.schemas.js';
import {
  healthSchema,
  periodSchema,
  qualitySummarySchema,
  quarantineSummarySchema,
  trendRequestSchema,
  trendSchema,
} from './quality.schemas.js';

const DAY_MS = 86_400_000;

@Controller()
export class QualityController {
  constructor(
    private readonly database: Database,
    private readonly definitions: DefinitionStore,
    private readonly finder: TableFinder,
    private readonly health: HealthReader,
    private readonly evidence: EvidenceBuilder,
    @Inject(CLOCK) private readonly clock: Clock,
  ) {}

  @Get('quality/pass-rates')
  @Answers('viewer', "List each rule's pass rate by day, worst first", listOf(trendSchema))
  async listPassRates(@Query({ schema: trendRequestSchema }) request: z.output<typeof trendRequestSchema>) {
    const { table, days, dimension } = request;
    const { datasets } = await this.definitions.current();
    const dataset = table === undefined ? undefined : await this.fullNameOf(table, [...datasets.keys()]);
    const trends = await passRates(this.database, this.since(days), dataset);
    const wanted = trends.filter(({ last }) => dimension === undefined || last.dimension === dimension);
    return pageOfList(wanted, request, ({ rule }) => rule);
  }

  @Get('quality/summary')
  @Answers('viewer', "Get the rules' counts by dimension, and by table, worst first", qualitySummarySchema)
  async getQualitySummary(@Query({ schema: periodSchema }) { days }: z.output<typeof periodSchema>) {
    return summarize(await passRates(this.database, this.since(days)));
  }

  @Get('quality/dropped')
  @Answers('viewer', 'List the tables that have dropped rows, with how many are open', listOf(quarantineSummarySchema))
  async listDropped(@Query({ schema: searchSchema }) search: Search) {
    return pageOfList(await quarantineSummaries(this.database), search, ({ table }) => table);
  }

  @Get('quality/health')
  @Answers('viewer', 'List whether each table is on time and complete', listOf(healthSchema))
  async listHealth() {
    return { items: await this.health.list(), next_cursor: null };
  }

  @Get('tables/:name/evidence')
  @Answers('viewer', 'Get how a version of a table came about, as JSON or, with format=html, as a page', evidenceSchema)
  @UseFilters(EvidenceLinkFilter)
  async getEvidence(
    @Name() table: string,
    @Query({ schema: evidenceRequestSchema }) { as_of, version, format }: z.output<typeof evidenceRequestSchema>,
    @CallerRows() rows: RowAccess,
    @Res({ passthrough: true }) response: Response,
  ) {
    const evidence = await this.evidence.build(table, version ?? as_of, rows);
    if (format !== 'html') return evidence;
    response.type('html').setHeader('Content-Security-Policy', EVIDENCE_CONTENT_SECURITY_POLICY);
    return evidencePage(evidence);
  }

  /**
   * A table's full name. The defined tables are tried first, since one whose every batch has failed has counts and no
   * version.
   */
  private async fullNameOf(written: string, definedTables: string[]): Promise<string> {
    return findTable(written, definedTables) ?? (await this.finder.newest(written)).table_name;
  }

  /** The start of the UTC day so many days ago, so that the first day of a period is whole. */
  private since(days: number): Date {
    const today = Math.floor(this.clock.now().getTime() / DAY_MS);
    return new Date((today - days) * DAY_MS);
  }
}
