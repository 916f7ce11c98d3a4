import { quarantineColumns } from '@tidegate/definitions';
import { rowsIn } from '@tidegate/lake';
import { type Column, quoteName, quoteText, type Relation, type SqlDialect } from '@tidegate/sql';
import type { Batch, BatchResult } from '../engine.js';
import { type JudgingSql, judgingSql } from '../judging/batch.judge.js';
import { readCounts, testsToCount } from '../judging/deliveries.js';
import { erasedCountSql } from '../judging/erased.rows.js';
import { isTraced } from '../judging/rule.evaluator.js';
import { sampleQuery } from '../judging/sample.query.js';
import { outputOf, storedValues } from '../judging/stored.values.js';
import { STORED_TRACE } from '../trace.columns.js';
import { itemsOf, toRows } from './cell.converter.js';
import type { DuckDbSession } from './duckdb.session.js';
import { duckdbJudgingContext } from './duckdb.translation.js';
import { toFiles } from './file.statistics.js';
import {
  countRescuedInFiles,
  type Rescued,
  rescuedAggregates,
  rescuedColumnName,
  toRescued,
} from './rescued.counter.js';
import { toStored } from './table.files.js';

/** A batch's result. `rescued` is undefined where the statement couldn't count it, and `countRescued` must. */
type WrittenBatch = Omit<BatchResult, 'rescued'> & { rescued: Rescued | undefined };

/** DuckDB's own number of rows in a Parquet row group. */
const ROW_GROUP_ROWS = 122_880;
const ROW_GROUP_CELLS = 16_000_000;

/** Each thread holds a whole row group in memory before it writes it, so a wide table gets shorter ones. */
const rowGroupSize = (columns: readonly Column[]) =>
  Math.min(ROW_GROUP_ROWS, Math.ceil(ROW_GROUP_CELLS / columns.length));

/** Runs a batch as one statement, which gives the counts and the sample, and writes the files. */
export async function writeBatch(
  session: DuckDbSession,
  batch: Batch,
  relation: Relation,
  dialect: SqlDialect,
): Promise<WrittenBatch> {
  const writer = new BatchWriter(session, batch, relation, dialect);
  return await writer.write();
}

/** Builds and runs the statement of one batch. Each file that it writes is one more step of the statement's WITH clause. */
class BatchWriter {
  private readonly judging: JudgingSql;
  private readonly stored: { kept: string[]; dropped: string[] };
  private readonly steps: string[];
  private readonly traced: boolean;
  /** With no rules, the rows go straight into the file, whose statistics have the counts. */
  private readonly isDirect: boolean;

  constructor(
    private readonly session: DuckDbSession,
    private readonly batch: Batch,
    private readonly relation: Relation,
    dialect: SqlDialect,
  ) {
    const context = duckdbJudgingContext(batch, dialect);
    this.judging = judgingSql(batch, relation, context);
    this.stored = storedValues(batch, relation, context, this.judging.failedRules);
    this.traced = isTraced(relation);
    this.isDirect =
      batch.expectations.length === 0 && batch.output.data !== undefined && !batch.output.keptIds && !batch.isErased;
    const materialized = this.isDirect ? 'NOT MATERIALIZED' : 'MATERIALIZED';
    this.steps = this.judging.steps.map(({ name, sql }) => `${name} AS ${materialized} (${sql})`);
  }

  write(): Promise<WrittenBatch> {
    const { columns, output } = this.batch;
    const keptRows = this.selectStored(columns, this.stored.kept, this.judging.isKept);
    const keptFiles = this.addFile('kept', keptRows, output.data);
    return this.isDirect ? this.writeDirectly(keptFiles) : this.writeJudged(keptFiles);
  }

  private async writeDirectly(keptFiles: string): Promise<WrittenBatch> {
    const [files] = await this.session.firstRow(`WITH ${this.steps.join(', ')} SELECT ${keptFiles}`);
    const data = toFiles(files, this.batch.columns, this.traced);
    const rescuedName = rescuedColumnName(this.batch, this.relation);
    return {
      rowsDropped: 0,
      rowsErased: 0,
      violations: [],
      waived: [],
      deliveries: [],
      offending: toRows([], []),
      quarantine: [],
      rowsIn: rowsIn(data),
      data,
      rescued: rescuedName ? await countRescuedInFiles(this.session, data, rescuedName) : undefined,
    };
  }

  private async writeJudged(keptFiles: string): Promise<WrittenBatch> {
    const { batch, relation, judging, traced } = this;
    const { output } = batch;
    const hasStrictRules = judging.strictRules > 0;
    const sample = sampleQuery(relation, judging.strictRules, 'broken');
    const rescuedName = rescuedColumnName(batch, relation);
    const rescuedColumn = rescuedName ? outputOf(relation, rescuedName) : undefined;
    const droppedRows = this.selectStored(quarantineColumns(batch.columns), this.stored.dropped, judging.isDropped);
    const keptIds = `SELECT ${outputOf(relation, '_row_id') ?? ''} AS _row_id FROM judged WHERE ${judging.isKept}`;

    const results = [
      'count(*)',
      erasedCountSql(batch),
      countWhere(judging.isDropped),
      rescuedColumn ? rescuedAggregates(rescuedColumn) : 'NULL, NULL',
      hasStrictRules ? this.sampleSql(sample.values, sample.limit) : 'NULL',
      keptFiles,
      this.addFile('dropped', droppedRows, judging.canDrop ? output.quarantine : undefined),
      this.addFile('rejected', judging.fingerprints, hasStrictRules ? output.fingerprints : undefined),
      this.addFile('ids', keptIds, output.keptIds),
      ...testsToCount(batch, [...judging.violates, ...judging.isWaived]).map(countWhere),
    ];
    const row = await this.session.firstRow(`WITH ${this.steps.join(', ')} SELECT ${results.join(', ')} FROM judged`);
    // The two values that are skipped describe the files of fingerprints and of ids, which the result doesn't list.
    const [total, rowsErased, rowsDropped, rescuedRows, example, offending, data, quarantine, , , ...counts] = row;
    return {
      rowsIn: Number(total),
      rowsDropped: Number(rowsDropped),
      rowsErased: Number(rowsErased),
      ...readCounts(batch, counts.map(Number)),
      offending: sample.toSample(toRows(sample.columns, itemsOf(offending).map(itemsOf))),
      rescued: rescuedColumn ? toRescued(rescuedRows, example) : undefined,
      data: toFiles(data, batch.columns, traced),
      quarantine: toFiles(quarantine, batch.columns, traced),
    };
  }

  /** Adds a step that writes a query's rows to `path`, if there is one. Returns SQL for the file's statistics, or NULL. */
  private addFile(step: string, query: string, path: string | undefined): string {
    if (!path) return 'NULL';
    const options = `FORMAT parquet, ROW_GROUP_SIZE ${rowGroupSize(this.batch.columns)}, RETURN_STATS, WRITE_EMPTY_FILE ${this.batch.writesEmptyFile ?? false}, USE_TMP_FILE false`;
    this.steps.push(`${step} AS (COPY (${query}) TO ${quoteText(path)} (${options}))`);
    return `(SELECT to_json(list({path: filename, rows: count, bytes: file_size_bytes, columns: column_statistics})) FROM ${step})`;
  }

  /** The query for the judged rows that pass `where`, as a file of the lake holds them. */
  private selectStored(columns: readonly Column[], values: readonly string[], where: string): string {
    const items = columns.map(
      ({ name, type }, index) => `${toStored(values[index] ?? 'NULL', type)} AS ${quoteName(name)}`,
    );
    if (this.traced) items.push(...STORED_TRACE.map(({ name, field }) => `trace.${field} AS ${name}`));
    return `SELECT ${items.join(', ')} FROM judged WHERE ${where}`;
  }

  /** SQL for a list of offending rows. It takes turns between the sets of broken rules, so that a rare one isn't crowded out. */
  private sampleSql(values: readonly string[], limit: number): string {
    const { failedRules, isOffending } = this.judging;
    const offenders = `SELECT row(${values.join(', ')}) AS cells, broken
    FROM (SELECT *, ${failedRules} AS broken FROM judged WHERE ${isOffending})`;
    return `(SELECT list(cells ORDER BY turn, broken) FROM (
    SELECT *, row_number() OVER (PARTITION BY broken) AS turn FROM (${offenders}) ORDER BY turn, broken LIMIT ${limit}))`;
  }
}

function countWhere(test: string): string {
  return `coalesce(count_if(${test}), 0)`;
}
