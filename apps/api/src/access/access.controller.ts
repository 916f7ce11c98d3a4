import { Body, Controller, Delete, Get, Param, Post, Query } from '@nestjs/common';
import { grantOf, type Identity, type RowAccess, TokenStore } from '@tidegate/access';
import { Database, type PageRequest } from '@tidegate/database';
import { readAudit } from '@tidegate/events';
import { z } from 'zod';
import { Answers } from '../http/answers.decorator.js';
import { listOf, lookupSchema, pageSchema, type Reasoned, reasonSchema } from '../http/common.schemas.js';
import { auditEntrySchema, tokenRequestSchema, tokenSchema } from './access.schemas.js';
import { Caller, CallerRows } from './auth.guard.js';

@Controller()
export class AccessController {
  constructor(
    private readonly database: Database,
    private readonly tokens: TokenStore,
  ) {}

  @Get('tokens')
  @Answers('admin', 'List the tokens, revoked ones too', listOf(tokenSchema))
  async listTokens() {
    return { items: await this.tokens.list(), next_cursor: null };
  }

  @Post('tokens')
  @Answers('admin', 'Make a token. Only this answer shows it.', tokenSchema.extend({ token: z.string() }), 201)
  createToken(
    @Body({ schema: tokenRequestSchema }) { name, expires_at, reason, ...grant }: z.output<typeof tokenRequestSchema>,
    @Caller() caller: Identity,
  ) {
    const expiry = expires_at ? new Date(expires_at) : null;
    return this.tokens.create({ name, ...grantOf(grant) }, expiry, { name: caller.name, reason });
  }

  @Delete('tokens/:name')
  @Answers('admin', 'Revoke a token, with effect at once', tokenSchema)
  revokeToken(
    @Param('name', { schema: lookupSchema }) name: string,
    @Query({ schema: reasonSchema }) { reason }: Reasoned,
    @Caller() caller: Identity,
  ) {
    return this.tokens.revoke(name, { name: caller.name, reason });
  }

  @Get('audit')
  @Answers('operator', 'List who changed what, when and why, newest first', listOf(auditEntrySchema))
  listAudit(@Query({ schema: pageSchema }) page: PageRequest, @CallerRows() rows: RowAccess) {
    return readAudit(this.database, page, (table) => rows.seesUnpassedRowsOf(table));
  }
}
