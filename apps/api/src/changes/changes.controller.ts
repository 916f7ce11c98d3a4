import { Body, Controller, Delete, Get, Headers, Param, Post, Query } from '@nestjs/common';
import { ApiHeader } from '@nestjs/swagger';
import type { Identity } from '@tidegate/access';
import { DEFAULT_NAMESPACE, qualify } from '@tidegate/core';
import { Database } from '@tidegate/database';
import { OperationDispatcher, ValueHasher } from '@tidegate/operations';
import { findErasure, listErasures } from '@tidegate/pipelines';
import { ErasureKeeper, TableDropper } from '@tidegate/upkeep';
import { z } from 'zod';
import { Caller } from '../access/auth.guard.js';
import { Answers } from '../http/answers.decorator.js';
import { dryRunQuerySchema, listOf } from '../http/common.schemas.js';
import { KEY_HEADER, keyOf, Name, WhileConnected } from '../http/route.params.js';
import {
  correctRequestSchema,
  correctResultSchema,
  dropResultSchema,
  type EraseAnswer,
  eraseAnswerSchema,
  eraseRequestSchema,
  erasureFilterSchema,
  erasureSchema,
  rewindRequestSchema,
  rewindResultSchema,
} from './changes.schemas.js';

@Controller()
export class ChangesController {
  constructor(
    private readonly database: Database,
    private readonly operations: OperationDispatcher,
    private readonly hasher: ValueHasher,
    private readonly erasures: ErasureKeeper,
    private readonly dropper: TableDropper,
  ) {}

  @Post('tables/:name/correct')
  @Answers('operator+rows', 'Change or delete rows of a streaming table, under its rules', correctResultSchema)
  @ApiHeader(KEY_HEADER)
  correctRows(
    @Name() table: string,
    @Body({ schema: correctRequestSchema }) { reason, ...request }: z.output<typeof correctRequestSchema>,
    @Caller() { name }: Identity,
    @WhileConnected() signal: AbortSignal,
    @Headers(KEY_HEADER.name) header: string | undefined,
  ) {
    const actor = { name, reason };
    return this.operations.perform({ kind: 'correct', table, request, actor, idempotencyKey: keyOf(header) }, signal);
  }

  @Post('tables/:name/rewind')
  @Answers(
    'operator',
    "Make a new version with an earlier one's rows, and its place in its streams",
    rewindResultSchema,
  )
  async rewindTable(
    @Name() table: string,
    @Body({ schema: rewindRequestSchema }) { reason, as_of, ...rest }: z.output<typeof rewindRequestSchema>,
    @Caller() { name }: Identity,
    @WhileConnected() signal: AbortSignal,
  ) {
    // An erasure that waits only for upkeep would stand in the rewind's way. To finish it makes versions.
    if (!rest.dry_run && rest.if_version === undefined) await this.erasures.tryToAdvance(signal);
    const request = { ...rest, as_of: as_of?.toISOString() };
    return this.operations.perform({ kind: 'rewind', table, request, actor: { name, reason } }, signal);
  }

  @Post('tables/:name/erase')
  @Answers('admin', 'Remove the rows with some values from every copy, and keep them out', eraseAnswerSchema)
  async eraseRows(
    @Name() table: string,
    @Body({ schema: eraseRequestSchema }) { reason, ...request }: z.output<typeof eraseRequestSchema>,
    @Caller() { name }: Identity,
    @WhileConnected() signal: AbortSignal,
  ): Promise<EraseAnswer> {
    const operation = await this.hasher.hash(table, request, { name, reason }, signal);
    const result = await this.operations.perform(operation, signal);
    if (result.id === null) {
      const out_of_reach = await this.erasures.outOfReach({ table_name: result.table, column_name: result.column });
      return { ...result, state: null, waiting_for: [], out_of_reach };
    }
    await this.erasures.tryToAdvance(signal);
    const { state, waiting_for, out_of_reach } = await this.getErasure(result.id);
    return { ...result, state, waiting_for, out_of_reach };
  }

  @Get('erasures')
  @Answers('viewer', 'List erasures, newest first', listOf(erasureSchema))
  async listErasures(@Query({ schema: erasureFilterSchema }) { table, ...page }: z.output<typeof erasureFilterSchema>) {
    const { items, next_cursor } = await listErasures(
      this.database,
      page,
      table && qualify(table.split('.'), DEFAULT_NAMESPACE),
    );
    return { items: await Promise.all(items.map((erasure) => this.erasures.view(erasure))), next_cursor };
  }

  @Get('erasures/:id')
  @Answers('viewer', 'Get an erasure: what it waits for or, once it is done, its receipt', erasureSchema)
  async getErasure(@Param('id', { schema: z.coerce.number().int() }) id: number) {
    return this.erasures.view(await findErasure(this.database, id));
  }

  @Delete('tables/:name')
  @Answers('admin', 'Remove a table that nothing defines, reads or holds', dropResultSchema)
  dropTable(
    @Name() table: string,
    @Query({ schema: dryRunQuerySchema }) { reason, dry_run = false }: z.output<typeof dryRunQuerySchema>,
    @Caller() { name }: Identity,
  ) {
    return this.dropper.drop(table, dry_run, { name, reason });
  }
}
