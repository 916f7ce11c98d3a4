import { Controller, Get, Inject, Query, Res } from '@nestjs/common';
import { type Clock, findTable } from '@tidegate/core';
import { Database } from '@tidegate/database';
import { DefinitionStore } from '@tidegate/definitions';
import {
  EVIDENCE_POLICY,
  EvidenceBuilder,
  evidencePage,
  HealthReader,
  passRates,
  TableFinder,
} from '@tidegate/quality';
import type { Response } from 'express';
import type { z } from 'zod';
import { Caller } from '../../auth/auth.guard.js';
import type { Identity } from '../../auth/token.store.js';
import { CLOCK } from '../../services.module.js';
import { Answers } from '../answers.decorator.js';
import {
  evidenceRequestSchema,
  evidenceSchema,
  healthSchema,
  trendRequestSchema,
  trendSchema,
} from '../quality.schemas.js';
import { listOf } from '../response.schemas.js';
import { Name } from '../route.params.js';

const DAY_MS = 86_400_000;

@Controller()
export class QualityController {
  constructor(
    @Inject(Database) private readonly database: Database,
    @Inject(DefinitionStore) private readonly definitions: DefinitionStore,
    @Inject(TableFinder) private readonly finder: TableFinder,
    @Inject(HealthReader) private readonly health: HealthReader,
    @Inject(EvidenceBuilder) private readonly evidence: EvidenceBuilder,
    @Inject(CLOCK) private readonly clock: Clock,
  ) {}

  @Get('quality/pass-rates')
  @Answers('viewer', "List each rule's pass rate by day, worst first", listOf(trendSchema))
  async listPassRates(@Query({ schema: trendRequestSchema }) { table, days }: z.output<typeof trendRequestSchema>) {
    // A table whose every batch has failed has counts, and no version.
    const defined = [...(await this.definitions.current()).flows.keys()];
    const dataset =
      table === undefined ? undefined : (findTable(table, defined) ?? (await this.finder.newest(table)).table_name);
    const since = new Date(this.clock.now().getTime() - days * DAY_MS);
    return { items: await passRates(this.database, since, dataset), next_cursor: null };
  }

  @Get('quality/health')
  @Answers('viewer', 'List whether each table is on time and complete', listOf(healthSchema))
  async listHealth() {
    return { items: await this.health.list(), next_cursor: null };
  }

  @Get('tables/:name/evidence')
  @Answers('viewer', 'Get how a version of a table came about, as JSON or, with format=html, as a page', evidenceSchema)
  async getEvidence(
    @Name() table: string,
    @Query({ schema: evidenceRequestSchema }) { as_of, version, format }: z.output<typeof evidenceRequestSchema>,
    @Caller() caller: Identity,
    @Res({ passthrough: true }) response: Response,
  ) {
    const evidence = await this.evidence.build(table, version ?? as_of, caller.read_rows);
    if (format !== 'html') return evidence;
    response.type('html').setHeader('Content-Security-Policy', EVIDENCE_POLICY);
    return evidencePage(evidence);
  }
}
