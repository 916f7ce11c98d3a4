import { Body, Controller, Get, Inject, Post } from '@nestjs/common';
import { required } from '@tidegate/core';
import { Database } from '@tidegate/database';
import { DefinitionStore } from '@tidegate/definitions';
import { nullCounts, TableStore, type TableSummary } from '@tidegate/lake';
import { LakeQuery } from '@tidegate/pipelines';
import { HealthReader, TableFinder } from '@tidegate/quality';
import { isNested, typeName } from '@tidegate/sql';
import type { z } from 'zod';
import { Caller } from '../../auth/auth.guard.js';
import type { Identity } from '../../auth/token.store.js';
import { Answers } from '../answers.decorator.js';
import { type TableDetail, tableDetailSchema } from '../quality.schemas.js';
import { queryRequestSchema } from '../request.schemas.js';
import { listOf, queryResultSchema, type TableView, tableViewSchema } from '../response.schemas.js';
import { Name, WhileConnected } from '../route.params.js';

const viewOf = (table: TableSummary): TableView => ({
  ...table,
  columns: table.columns.map(({ name, type }) => ({ name, type: typeName(type) })),
  updated_at: table.updated_at.toISOString(),
});

@Controller()
export class TablesController {
  constructor(
    @Inject(Database) private readonly database: Database,
    @Inject(DefinitionStore) private readonly definitions: DefinitionStore,
    @Inject(TableStore) private readonly tables: TableStore,
    @Inject(TableFinder) private readonly finder: TableFinder,
    @Inject(HealthReader) private readonly health: HealthReader,
    @Inject(LakeQuery) private readonly lake: LakeQuery,
  ) {}

  @Get('tables')
  @Answers('viewer', 'List the tables, at their newest versions', listOf(tableViewSchema))
  async listTables() {
    return { items: (await this.tables.list(this.database)).map(viewOf), next_cursor: null };
  }

  @Get('tables/:name')
  @Answers('viewer', "Get a table, with its health and its columns' null rates", tableDetailSchema)
  async getTable(@Name() written: string): Promise<TableDetail> {
    const version = await this.finder.newest(written);
    const files = (await this.tables.partsOf(this.database, version)).flatMap((part) => part.files);
    const counts = nullCounts(
      files,
      version.columns.map(({ name }) => name),
    );
    const columns = version.columns.map(({ name, type }, index) => {
      const { rows, nulls } = required(counts[index], 'a count');
      const isKnown = !isNested(type) && rows > 0;
      return {
        name,
        type: typeName(type),
        nulls: isKnown ? nulls : null,
        null_rate: isKnown ? (100 * nulls) / rows : null,
      };
    });
    const flow = (await this.definitions.current()).flows.get(version.table_name);
    return { ...viewOf(this.tables.summaryOf(version)), columns, health: flow ? await this.health.of(flow) : null };
  }

  @Post('query')
  @Answers('rows', 'Run a read-only query over tables and system tables', queryResultSchema)
  query(
    @Body({ schema: queryRequestSchema }) { sql, limit }: z.output<typeof queryRequestSchema>,
    @Caller() { role }: Identity,
    @WhileConnected() signal: AbortSignal,
  ) {
    return this.lake.run(sql, limit, signal, role === 'viewer' ? ['audit'] : []);
  }
}
