import { Injectable } from '@nestjs/common';
import { type Place, shortName, suggest, TidegateError } from '@tidegate/core';
import { Database } from '@tidegate/database';
import type { SystemTable } from '@tidegate/definitions';
import { pagesOfAudit, pagesOfPipelineEvents } from '@tidegate/events';
import { nullCounts } from '@tidegate/lake';
import { HealthReader, pagesOfRuleResults } from '@tidegate/monitoring';
import {
  type LineageRow,
  type NullCountRow,
  pagesOfLineage,
  pagesOfNullCounts,
  type RecordFilter,
  type RuleResult,
  type SystemRecords,
} from '@tidegate/pipelines';
import { DefinitionStore, everyPipelineName, RuleReader } from '@tidegate/revisions';
import { hideParameters, pagesOfRuns, type RunRecord } from '@tidegate/runs';
import { pipelineEvents } from './event.records.js';

type Pages = AsyncIterable<readonly object[]>;

/** The two columns by which a system table names a dataset. */
const namesOf = (dataset: string) => ({ dataset, table_name: shortName(dataset) });

async function* mapPages<Stored>(pages: AsyncIterable<Stored[]>, toRecords: (row: Stored) => object[]): Pages {
  for await (const page of pages) yield page.flatMap(toRecords);
}

async function* onePage(load: () => Promise<readonly object[]>): Pages {
  yield await load();
}

/** Gives the rows of the system tables, whose columns are in `SYSTEM_TABLES`. */
@Injectable()
export class SystemReader implements SystemRecords {
  constructor(
    private readonly database: Database,
    private readonly definitions: DefinitionStore,
    private readonly rules: RuleReader,
    private readonly health: HealthReader,
  ) {}

  async requirePipeline(name: string, at: Place): Promise<void> {
    const names = await everyPipelineName(this.database);
    if (!names.includes(name))
      throw new TidegateError('unknown_pipeline', `There is no pipeline "${name}". ${suggest(name, names)}`, { at });
  }

  read(table: SystemTable, filter: RecordFilter): Pages {
    const { database } = this;
    switch (table) {
      case 'pipeline_events':
        return mapPages(pagesOfPipelineEvents(database, filter), pipelineEvents);
      case 'expectations':
        return mapPages(pagesOfRuleResults(database, filter), expectationRecords);
      case 'runs':
        return mapPages(pagesOfRuns(database, filter), runRecords);
      case 'audit':
        return pagesOfAudit(database, filter);
      case 'lineage':
        return mapPages(pagesOfLineage(database, filter), lineageRecords);
      case 'null_rates':
        return mapPages(pagesOfNullCounts(database, filter), nullRateRecords);
      case 'rules':
        return onePage(() => this.ruleRecords());
      case 'table_health':
        return onePage(() => this.health.list(filter.pipelines));
    }
  }

  /** The rules of the catalog, and then the rules that are written in a dataset's own SQL. */
  private async ruleRecords(): Promise<object[]> {
    const records: object[] = (await this.rules.list()).map((rule) => ({
      ...rule,
      in_catalog: true,
      used_by: rule.used_by.map(({ dataset }) => shortName(dataset)),
    }));
    for (const { table, expectations } of (await this.definitions.current()).datasets.values()) {
      for (const { name, text, dimension } of expectations.filter(({ version }) => version === null))
        records.push({ name, constraint: text, tags: [], dimension, in_catalog: false, used_by: [shortName(table)] });
    }
    return records;
  }
}

function expectationRecords({ result, ...row }: { dataset: string; result: RuleResult }): object[] {
  const record = {
    ...row,
    ...result,
    ...namesOf(row.dataset),
    constraint: result.condition,
    rule_version: result.version,
    pass_rate: (100 * result.passed) / (result.passed + result.failed),
  };
  return [record];
}

/** A system table can be given to a token with limits, so it never has a parameter that was taken from rows. */
function runRecords({ parameters, options, error, ...row }: RunRecord): object[] {
  const shown = hideParameters(parameters, options.row_parameters ?? []);
  return [{ ...row, run_date: parameters.run_date, parameters: JSON.stringify(shown), error_code: error?.code }];
}

function lineageRecords({ report, inputs, files, ...row }: LineageRow): object[] {
  const sources = report.inputs
    .filter(({ kind }) => kind !== 'files')
    .map(({ kind, name, version }) => ({
      source_type: kind,
      source: name,
      source_version: version,
      held_by: inputs.find(({ table }) => table === name)?.held_by?.gate,
    }));
  const loaded = (files ?? []).map(({ path, sha256 }) => ({ source_type: 'file', source: path, sha256 }));
  return [...sources, ...loaded].map((source) => ({ ...row, ...namesOf(row.table_name), ...source }));
}

function nullRateRecords({ files, ...row }: NullCountRow): object[] {
  return nullCounts(files ?? []).map(({ name, rows, nulls }) => ({
    ...row,
    ...namesOf(row.table_name),
    column_name: name,
    row_count: rows,
    null_count: nulls,
    null_rate: (100 * nulls) / rows,
  }));
}
