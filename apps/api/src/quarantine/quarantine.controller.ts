import { once } from 'node:events';
import { Body, Controller, Get, Headers, Inject, Post, Query, Res } from '@nestjs/common';
import { ApiHeader, ApiProduces } from '@nestjs/swagger';
import type { Identity } from '@tidegate/access';
import type { Settings } from '@tidegate/core';
import type { PageRequest } from '@tidegate/database';
import { type CloseRequest, OperationDispatcher } from '@tidegate/operations';
import { QuarantineReader, type RowFilter } from '@tidegate/queries';
import { SETTINGS } from '@tidegate/runtime';
import type { Response } from 'express';
import { z } from 'zod';
import { Caller } from '../access/auth.guard.js';
import { Answers } from '../http/answers.decorator.js';
import type { Reasoned } from '../http/common.schemas.js';
import { KEY_HEADER, keyOf, Name, WhileConnected, withQueryTimeLimit } from '../http/route.params.js';
import {
  closeResultSchema,
  discardRequestSchema,
  quarantinePageRequestSchema,
  quarantinePageSchema,
  replayRequestSchema,
  rowFilterSchema,
} from './quarantine.schemas.js';

@Controller('tables/:name/quarantine')
export class QuarantineController {
  constructor(
    private readonly reader: QuarantineReader,
    private readonly operations: OperationDispatcher,
    @Inject(SETTINGS) private readonly settings: Settings,
  ) {}

  @Get()
  @Answers('rows', "List a table's quarantined rows, newest first, with their counts by rule", quarantinePageSchema)
  listQuarantine(
    @Name() table: string,
    @Query({ schema: quarantinePageRequestSchema }) request: RowFilter & PageRequest,
    @WhileConnected() signal: AbortSignal,
  ) {
    return withQueryTimeLimit(this.settings, signal, (timed) => this.reader.list(table, request, timed));
  }

  @Get('export')
  @ApiProduces('text/csv')
  @Answers('rows', "Get quarantined rows as CSV that a spreadsheet can't run as formulas", z.string())
  async exportQuarantine(
    @Name() table: string,
    @Query({ schema: rowFilterSchema }) filter: RowFilter,
    @WhileConnected() signal: AbortSignal,
    @Res() response: Response,
  ) {
    const write = async (text: string) => {
      if (!response.headersSent) response.attachment(`${table}-quarantine.csv`);
      if (!response.write(text)) await once(response, 'drain', { signal });
    };
    await this.reader.export(table, filter, write, signal);
    response.end();
  }

  @Post('replay')
  @Answers('operator+rows', "Judge open rows by today's rules, and append those that pass", closeResultSchema)
  @ApiHeader(KEY_HEADER)
  replayQuarantine(
    @Name() table: string,
    @Body({ schema: replayRequestSchema }) { reason, ...request }: CloseRequest & Reasoned,
    @Caller() { name }: Identity,
    @WhileConnected() signal: AbortSignal,
    @Headers(KEY_HEADER.name) header: string | undefined,
  ) {
    const actor = { name, reason };
    return this.operations.perform({ kind: 'replay', table, request, actor, idempotencyKey: keyOf(header) }, signal);
  }

  @Post('discard')
  @Answers('operator+rows', 'Close open rows, with a reason. They stay on record.', closeResultSchema)
  @ApiHeader(KEY_HEADER)
  discardQuarantine(
    @Name() table: string,
    @Body({ schema: discardRequestSchema }) { reason, ...request }: CloseRequest & Reasoned,
    @Caller() { name }: Identity,
    @WhileConnected() signal: AbortSignal,
    @Headers(KEY_HEADER.name) header: string | undefined,
  ) {
    const actor = { name, reason };
    return this.operations.perform({ kind: 'discard', table, request, actor, idempotencyKey: keyOf(header) }, signal);
  }
}
