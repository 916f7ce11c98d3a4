import { required } from '@tidegate/core';
import { quarantineColumns } from '@tidegate/definitions';
import {
  type Column,
  parseSchema,
  positionalName,
  type Relation,
  sparkCast,
  sparkName,
  type SqlDialect,
} from '@tidegate/sql';
import type { Batch, BatchResult, Rows } from '../engine.js';
import { type JudgingSql, judgingSql } from '../judging/batch.judge.js';
import { readCounts, testsToCount } from '../judging/deliveries.js';
import { erasedCountSql } from '../judging/erased.rows.js';
import type { JudgingContext } from '../judging/judging.context.js';
import { isTraced } from '../judging/rule.evaluator.js';
import { sampleQuery } from '../judging/sample.query.js';
import { storedValues } from '../judging/stored.values.js';
import { STORED_TRACE } from '../trace.columns.js';
import { fetchRows } from './spark.cells.js';
import { writeFiles, writeOneFile } from './spark.output.js';
import type { SparkSession } from './spark.session.js';
import { tableRows } from './spark.tables.js';

const FINGERPRINT_COLUMNS = parseSchema('rule STRING, fingerprint STRING, copies BIGINT');

/**
 * Judges a batch on Spark, and writes its files. The judged rows are written out, and counts and files are then all
 * taken from that copy. A cache would not do: Spark computes again what a lost executor held, and a rule such as
 * `rand() < 0.5` would then answer twice.
 */
export async function writeOnSpark(
  session: SparkSession,
  batch: Batch,
  relation: Relation,
  dialect: SqlDialect,
): Promise<Omit<BatchResult, 'rescued'>> {
  const context = await judgingContext(session, batch, dialect);
  const judging = judgingSql(batch, relation, context);
  for (const { name, sql } of judging.steps) {
    const query = name === 'judged' ? `SELECT *, ${dialect.rowPosition} AS position FROM (${sql})` : sql;
    await session.view('parquet', [await session.stage(query)], undefined, name);
  }
  const counts = await countJudged(session, batch, judging);

  // A batch that a fail rule has stopped is never committed, so its rows needn't be written.
  const isStopped = counts.total !== counts.kept + counts.dropped;
  const traced = isTraced(relation);
  const write = async (
    folder: string | undefined,
    columns: Column[],
    values: string[],
    where: string,
    expected: number,
  ) => {
    if (!folder || expected === 0 || isStopped) return [];
    const query = storedRows(columns, values, where, traced);
    return writeFiles(session, folder, query, columns, { traced, expected });
  };
  const { output, columns } = batch;
  const stored = storedValues(batch, relation, context, judging.failedRules);
  const data = await write(output.data, columns, stored.kept, judging.isKept, counts.kept);
  const quarantine = await write(
    output.quarantine,
    quarantineColumns(columns),
    stored.dropped,
    judging.isDropped,
    counts.dropped,
  );
  if (counts.breakingStrictRule > 0 && output.fingerprints) {
    await writeOneFile(session, judging.fingerprints, output.fingerprints);
  }

  return {
    rowsIn: counts.total,
    rowsDropped: counts.dropped,
    rowsErased: batch.isErased ? Number((await session.rows([erasedCountSql(batch)], ''))[0]?.[0]) : 0,
    data,
    quarantine: quarantine.map((file) => ({ ...file, null_counts: {}, ranges: {} })),
    ...readCounts(batch, counts.byTest),
    offending: await fetchSample(session, relation, judging, counts.offending),
  };
}

async function judgingContext(
  session: SparkSession,
  { existing, waivers = [] }: Batch,
  dialect: SqlDialect,
): Promise<JudgingContext> {
  const views = new Map<string, string>();
  for (const { fingerprintsPath: path } of waivers) {
    views.set(path, await session.view('parquet', [path], FINGERPRINT_COLUMNS));
  }
  return {
    dialect,
    fingerprintsIn: (path) => required(views.get(path), 'a view of fingerprints'),
    existing: existing && (await tableRows(session, { kind: 'table', quarantine: false, ...existing })),
  };
}

async function countJudged(session: SparkSession, batch: Batch, judging: JudgingSql) {
  const { isDropped, isKept, isOffending, breaksStrictRule, violates, isWaived } = judging;
  const ruleTests = testsToCount(batch, [...violates, ...isWaived]);
  const tests = ['true', isDropped, isKept, isOffending, breaksStrictRule, ...ruleTests];
  const values = tests.map((test) => `count_if(${test})`);
  const [row = []] = await session.rows(values, 'FROM judged');
  const [total = 0, dropped = 0, kept = 0, offending = 0, breakingStrictRule = 0, ...byTest] = row.map(Number);
  return { total, dropped, kept, offending, breakingStrictRule, byTest };
}

/** The query for those judged rows that meet a condition, in order, with the names and types that are stored. */
function storedRows(columns: Column[], values: string[], where: string, traced: boolean): string {
  const items = columns.map(
    ({ name, type }, index) => `${sparkCast(values[index] ?? 'NULL', type)} AS ${sparkName(name)}`,
  );
  if (traced) items.push(...STORED_TRACE.map(({ name, field }) => `trace.${field} AS ${name}`));
  return `SELECT ${items.join(', ')} FROM (SELECT * FROM judged WHERE ${where} ORDER BY position)`;
}

/** The sample takes turns between the sets of broken rules, so that a rare one isn't crowded out. */
async function fetchSample(
  session: SparkSession,
  relation: Relation,
  judging: JudgingSql,
  offending: number,
): Promise<Rows> {
  const sample = sampleQuery(relation, judging.strictRules, 'broken');
  const cells = sample.values.map((sql, index) => `${sql} AS ${positionalName(index)}`);
  const from = `FROM (SELECT ${cells.join(', ')}, broken, row_number() OVER (PARTITION BY broken ORDER BY position) AS turn
    FROM (SELECT *, ${judging.failedRules} AS broken FROM judged WHERE ${judging.isOffending}))
    ORDER BY turn, broken LIMIT ${sample.limit}`;
  return sample.toSample(await fetchRows(session, sample.columns, offending > 0 ? from : undefined));
}
