import { Injectable } from '@nestjs/common';
import { formatThreshold } from '@tidegate/core';
import { Database } from '@tidegate/database';
import { type Dataset as TidegateDataset, type Definitions, inputName } from '@tidegate/definitions';
import { columnLineageOf } from '@tidegate/evidence';
import { loggedFilesOf, nullCounts, type TableVersion, versionsNumbered } from '@tidegate/lake';
import type { FlowReport, RuleResult } from '@tidegate/pipelines';
import { typeName } from '@tidegate/sql';
import { DatasetNamer } from './dataset.namer.js';
import { type Dataset, type Facets, facets } from './open-lineage.js';

/** Describes what one batch read, wrote and judged, as OpenLineage's datasets. They have names and counts, and no value of a row. */
@Injectable()
export class FlowDescriber {
  constructor(
    private readonly database: Database,
    private readonly namer: DatasetNamer,
  ) {}

  async inputsOf(report: FlowReport, dataset: TidegateDataset, definitions: Definitions): Promise<Dataset[]> {
    const inputs: Dataset[] = [];
    for (const [name, input] of new Map(dataset.query.inputs.map((each) => [inputName(each), each]))) {
      const number = report.inputs.find((read) => read.name === name)?.version;
      inputs.push(
        input.kind === 'table' ? await this.tableAt(name, number) : this.namer.nameOfInput(input, definitions),
      );
    }
    return inputs;
  }

  /** A table with the number and the columns of one version, if that is known. */
  async tableAt(table: string, number: number | null | undefined): Promise<Dataset> {
    const version = await this.find(table, number);
    return this.namer.table(table, version && versionFacets(version));
  }

  /** A batch that committed no version has only its table's name. */
  async outputOf(report: FlowReport, dataset: TidegateDataset, definitions: Definitions): Promise<Dataset> {
    const version = await this.find(report.dataset, report.version);
    if (!version) return this.namer.table(report.dataset);
    const counts = nullCounts(await loggedFilesOf(this.database, version));
    const columnMetrics = Object.fromEntries(counts.map(({ name, nulls }) => [name, { nullCount: nulls }]));
    const output = this.namer.table(report.dataset, {
      ...versionFacets(version),
      columnLineage: await this.columnLineage(version, dataset, definitions),
      dataQualityMetrics: { rowCount: version.total_rows, columnMetrics },
      lifecycleStateChange: lifecycleOf(version),
    });
    return { ...output, outputFacets: facets({ outputStatistics: { rowCount: report.rows_written } }) };
  }

  /** The table as the input of its own rules, which is where OpenLineage has assertions. Undefined where no rule was evaluated. */
  judgedTable({ dataset, expectations }: FlowReport): Dataset | undefined {
    const assertions = expectations.filter(({ status }) => status !== 'not_evaluated').map(assertionOf);
    if (assertions.length === 0) return undefined;
    return { ...this.namer.table(dataset), inputFacets: facets({ dataQualityAssertions: { assertions } }) };
  }

  private async columnLineage(
    version: TableVersion,
    dataset: TidegateDataset,
    definitions: Definitions,
  ): Promise<object> {
    const names = new Map(
      dataset.query.inputs.map((input) => [inputName(input), this.namer.nameOfInput(input, definitions)]),
    );
    const fields = (await columnLineageOf(this.database, dataset, version)).map(({ column, from }) => {
      const inputFields = from.map(({ source, column: field, is_copy }) => ({
        ...names.get(source),
        field,
        transformations: [{ type: 'DIRECT', subtype: is_copy ? 'IDENTITY' : 'TRANSFORMATION' }],
      }));
      return [column, { inputFields }] as const;
    });
    return { fields: Object.fromEntries(fields) };
  }

  private async find(table: string, number: number | null | undefined): Promise<TableVersion | undefined> {
    return typeof number === 'number' ? (await versionsNumbered(this.database, table, [number]))[0] : undefined;
  }
}

function versionFacets({ version, columns }: TableVersion): Facets {
  return {
    version: { datasetVersion: String(version) },
    schema: { fields: columns.map(({ name, type }) => ({ name, type: typeName(type) })) },
  };
}

function lifecycleOf({ version, kind }: TableVersion): object | undefined {
  if (version === 0) return { lifecycleStateChange: 'CREATE' };
  return kind === 'replace' ? { lifecycleStateChange: 'OVERWRITE' } : undefined;
}

/** An assertion succeeds where no row broke its rule. Its severity says whether the rule stopped the batch, or could have. */
function assertionOf({ name, condition, action, status, passed, failed, fail_above }: RuleResult): object {
  const isBlocking = status === 'failed' || (failed === 0 && (action === 'fail' || fail_above !== null));
  return {
    assertion: name,
    name,
    success: failed === 0,
    severity: isBlocking ? 'error' : 'warn',
    content: condition,
    contentType: 'sql',
    params: { action, status, passed, failed, fail_above: fail_above ? formatThreshold(fail_above) : undefined },
  };
}
