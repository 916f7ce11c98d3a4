import { Body, Controller, Delete, Get, Param, Post, Query, Res } from '@nestjs/common';
import { ApiProduces } from '@nestjs/swagger';
import type { Identity } from '@tidegate/access';
import { Database } from '@tidegate/database';
import { EvidenceBuilder } from '@tidegate/evidence';
import { addHold, BackupWriter, LakeVerifier, listHolds, releaseHold, Upkeep } from '@tidegate/upkeep';
import type { Response } from 'express';
import { z } from 'zod';
import { Caller } from '../access/auth.guard.js';
import { Answers } from '../http/answers.decorator.js';
import { listOf, type Reasoned, reasonSchema } from '../http/common.schemas.js';
import { WhileConnected } from '../http/route.params.js';
import { addWarning } from '../http/warning.header.js';
import { versionsToHold } from './held.versions.js';
import {
  auditHoldSchema,
  holdRequestSchema,
  upkeepRequestSchema,
  upkeepSchema,
  verificationSchema,
  verifyRequestSchema,
} from './upkeep.schemas.js';

@Controller()
export class UpkeepController {
  constructor(
    private readonly database: Database,
    private readonly upkeep: Upkeep,
    private readonly verifier: LakeVerifier,
    private readonly evidence: EvidenceBuilder,
    private readonly backups: BackupWriter,
  ) {}

  @Post('upkeep')
  @Answers(
    'admin',
    'Compact, checkpoint and remove what is past keeping now, as a control plane does every hour',
    upkeepSchema,
  )
  runUpkeep(
    @Body({ schema: upkeepRequestSchema }) { dry_run, reason }: z.output<typeof upkeepRequestSchema>,
    @Caller() { name }: Identity,
    @WhileConnected() signal: AbortSignal,
  ) {
    return this.upkeep.run(dry_run ?? false, { name, reason }, signal);
  }

  @Post('verify')
  @Answers(
    'operator',
    "Check the tables' files against their checksums, and their Delta logs against the catalog",
    verificationSchema,
  )
  verifyLake(
    @Body({ schema: verifyRequestSchema }) { tables, reason }: z.output<typeof verifyRequestSchema>,
    @Caller() { name }: Identity,
    @WhileConnected() signal: AbortSignal,
  ) {
    return this.verifier.verify(tables, { name, reason }, signal);
  }

  @Get('holds')
  @Answers('viewer', 'List the versions that are held for audits', listOf(auditHoldSchema))
  async listHolds() {
    return { items: await listHolds(this.database), next_cursor: null };
  }

  @Post('holds')
  @Answers(
    'operator',
    'Keep a version of a table, by default the newest, and all that went into it',
    auditHoldSchema,
    201,
  )
  async addHold(
    @Body({ schema: holdRequestSchema }) { table, version, as_of, reason }: z.output<typeof holdRequestSchema>,
    @Caller() { name }: Identity,
  ) {
    const evidence = await this.evidence.build(table, version ?? as_of);
    return addHold(this.database, evidence, versionsToHold(evidence), { name, reason });
  }

  @Delete('holds/:id')
  @Answers('admin', 'Release a hold', auditHoldSchema)
  releaseHold(
    @Param('id', { schema: z.coerce.number().int() }) id: number,
    @Query({ schema: reasonSchema }) { reason }: Reasoned,
    @Caller() { name }: Identity,
  ) {
    return releaseHold(this.database, id, { name, reason });
  }

  @Get('backup')
  @ApiProduces('application/x-tar')
  @Answers('admin+rows', 'Get all state, the database and the lake, as of one moment', z.string())
  getBackup(
    @Query({ schema: reasonSchema }) { reason }: Reasoned,
    @Caller() { name }: Identity,
    @WhileConnected() signal: AbortSignal,
    @Res() response: Response,
  ) {
    return this.backups.write(response.attachment('tidegate-backup.tar'), { name, reason }, signal, (warning) =>
      addWarning(response, warning),
    );
  }
}
