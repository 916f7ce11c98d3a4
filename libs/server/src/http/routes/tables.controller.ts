import { Body, Controller, Get, Inject, Post, Res } from '@nestjs/common';
import { Database } from '@tidegate/database';
import { TableStore } from '@tidegate/lake';
import { LakeQuery } from '@tidegate/pipelines';
import { typeName } from '@tidegate/sql';
import type { Response } from 'express';
import type { z } from 'zod';
import { Answers } from '../answers.decorator.js';
import { queryRequestSchema } from '../request.schemas.js';
import { listOf, queryResultSchema, type TableView, tableViewSchema } from '../response.schemas.js';

@Controller()
export class TablesController {
  constructor(
    @Inject(Database) private readonly database: Database,
    @Inject(TableStore) private readonly tables: TableStore,
    @Inject(LakeQuery) private readonly lake: LakeQuery,
  ) {}

  @Get('tables')
  @Answers('viewer', 'List the tables, at their newest versions', listOf(tableViewSchema))
  async listTables() {
    const items = (await this.tables.list(this.database)).map((table): TableView => ({
      ...table,
      columns: table.columns.map(({ name, type }) => ({ name, type: typeName(type) })),
      updated_at: table.updated_at.toISOString(),
    }));
    return { items, next_cursor: null };
  }

  @Post('query')
  @Answers('rows', "Run a read-only query over the tables' newest versions", queryResultSchema)
  query(
    @Body({ schema: queryRequestSchema }) { sql, limit }: z.output<typeof queryRequestSchema>,
    @Res({ passthrough: true }) response: Response,
  ) {
    // A query stops when its caller goes away.
    const gone = new AbortController();
    response.once('close', () => {
      gone.abort();
    });
    return this.lake.run(sql, limit, gone.signal);
  }
}
