import { Body, Controller, Get, Inject, Post, Query } from '@nestjs/common';
import type { Identity, RowAccess } from '@tidegate/access';
import { required, type Settings, shortName } from '@tidegate/core';
import { Database, pageOfList } from '@tidegate/database';
import { viewsOf } from '@tidegate/evidence';
import { loggedFilesOf, TableStore } from '@tidegate/lake';
import { HealthReader } from '@tidegate/monitoring';
import { OperationDispatcher } from '@tidegate/operations';
import { LakeQuery } from '@tidegate/pipelines';
import { TableFinder } from '@tidegate/queries';
import { DefinitionStore } from '@tidegate/revisions';
import { SETTINGS } from '@tidegate/runtime';
import type { z } from 'zod';
import { Caller, CallerRows } from '../access/auth.guard.js';
import { Answers } from '../http/answers.decorator.js';
import { listOf, type Search, searchSchema } from '../http/common.schemas.js';
import { Name, WhileConnected, withQueryTimeLimit } from '../http/route.params.js';
import { columnsWithNullRates, viewOfTable } from './table.presenter.js';
import {
  queryRequestSchema,
  queryResultSchema,
  retractRequestSchema,
  retractResultSchema,
  type TableDetail,
  tableDetailSchema,
  tableViewSchema,
  viewSchema,
} from './tables.schemas.js';

@Controller()
export class TablesController {
  constructor(
    private readonly database: Database,
    private readonly definitions: DefinitionStore,
    private readonly tables: TableStore,
    private readonly finder: TableFinder,
    private readonly health: HealthReader,
    private readonly lake: LakeQuery,
    private readonly operations: OperationDispatcher,
    @Inject(SETTINGS) private readonly settings: Settings,
  ) {}

  @Get('tables')
  @Answers('viewer', 'List the tables, at their newest versions', listOf(tableViewSchema))
  async listTables(@Query({ schema: searchSchema }) search: Search) {
    const tables = await this.tables.list(this.database);
    return pageOfList(tables.map(viewOfTable), search, ({ name }) => shortName(name));
  }

  @Get('views')
  @Answers('viewer', 'List the views that are not stored, with what each reads', listOf(viewSchema))
  async listViews(@Query({ schema: searchSchema }) search: Search) {
    return pageOfList(viewsOf(await this.definitions.current()), search, ({ name }) => shortName(name));
  }

  @Get('tables/:name')
  @Answers('viewer', "Get a table, with its health and its columns' null rates", tableDetailSchema)
  async getTable(@Name() written: string): Promise<TableDetail> {
    const version = await this.finder.newest(written);
    const files = await loggedFilesOf(this.database, version);
    const columns = columnsWithNullRates(version, files);
    const dataset = (await this.definitions.current()).datasets.get(version.table_name);
    const [summary] = await this.tables.list(this.database, version.table_name);
    return {
      ...viewOfTable(required(summary, 'the table')),
      columns,
      health: dataset ? await this.health.of(dataset) : null,
    };
  }

  @Post('tables/:name/retract')
  @Answers('operator', "Take a source file's rows out of the table that loaded it", retractResultSchema)
  retractFile(
    @Name() table: string,
    @Body({ schema: retractRequestSchema }) { reason, ...request }: z.output<typeof retractRequestSchema>,
    @Caller() { name }: Identity,
    @WhileConnected() signal: AbortSignal,
  ) {
    return this.operations.perform({ kind: 'retract', table, request, actor: { name, reason } }, signal);
  }

  @Post('query')
  @Answers('rows', 'Run a read-only query over tables and system tables', queryResultSchema)
  query(
    @Body({ schema: queryRequestSchema }) request: z.output<typeof queryRequestSchema>,
    @CallerRows() rows: RowAccess,
    @WhileConnected() signal: AbortSignal,
  ) {
    return withQueryTimeLimit(this.settings, signal, (timed) => this.lake.run(request, rows, timed));
  }
}
