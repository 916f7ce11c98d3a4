import { Controller, Get, Query } from '@nestjs/common';
import { Database, type PageRequest } from '@tidegate/database';
import { columnLineageOf, gateCoverageOf, lineageOf, versionsOf } from '@tidegate/evidence';
import { HealthReader } from '@tidegate/monitoring';
import { TableFinder } from '@tidegate/queries';
import { DefinitionStore } from '@tidegate/revisions';
import { Answers } from '../http/answers.decorator.js';
import { listOf, pageSchema } from '../http/common.schemas.js';
import { Name } from '../http/route.params.js';
import { arrivalSchema, columnLineageSchema, lineageSchema, versionSchema } from './tables.schemas.js';

@Controller('tables/:name')
export class HistoryController {
  constructor(
    private readonly database: Database,
    private readonly definitions: DefinitionStore,
    private readonly finder: TableFinder,
    private readonly health: HealthReader,
  ) {}

  @Get('versions')
  @Answers('viewer', "List a table's versions, newest first", listOf(versionSchema))
  async listVersions(@Name() name: string, @Query({ schema: pageSchema }) page: PageRequest) {
    const { table_name: table } = await this.finder.newest(name);
    return versionsOf(this.database, table, page);
  }

  @Get('lineage')
  @Answers(
    'viewer',
    'Get what a table is built from and goes into, and the version that each gate holds',
    lineageSchema,
  )
  async getLineage(@Name() name: string) {
    const { table_name: table } = await this.finder.newest(name);
    const revision = await this.definitions.current();
    return { nodes: lineageOf(revision, table), holds: await gateCoverageOf(this.database, revision, table) };
  }

  @Get('columns')
  @Answers(
    'viewer',
    "List a table's columns, each with the columns whose values go into it",
    listOf(columnLineageSchema),
  )
  async listColumnLineage(@Name() name: string) {
    const version = await this.finder.newest(name);
    const dataset = (await this.definitions.current()).datasets.get(version.table_name);
    const unknown = version.columns.map(({ name: column }) => ({ column, from: [] }));
    return { items: dataset ? await columnLineageOf(this.database, dataset, version) : unknown, next_cursor: null };
  }

  @Get('days')
  @Answers('viewer', "List a table's last days, oldest first, each with what was expected of it", listOf(arrivalSchema))
  async listDays(@Name() name: string) {
    const { datasets } = await this.definitions.current();
    const { table_name: table } = await this.finder.newest(name);
    const dataset = datasets.get(table);
    return { items: dataset ? await this.health.days(dataset) : [], next_cursor: null };
  }
}
