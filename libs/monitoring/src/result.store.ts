import type { Rename } from '@tidegate/core';
import { type MetricSample, type PagerFilter, pagesOf, renameIn, type Row, type Sql } from '@tidegate/database';
import { takesDeliveries } from '@tidegate/definitions';
import type { FlowReport, RuleResult, UpdateContext } from '@tidegate/pipelines';
import type { RuleResultEntity } from './entities/rule-result.entity.js';
import { type DayTally, rated, type RuleTrend } from './rule.trend.js';

const MAX_BATCHES = 5000;

/** Stores one row for each rule that a batch judged, so that trends needn't read whole verdicts. */
export async function saveResults(sql: Sql, context: UpdateContext, report: FlowReport, at: Date): Promise<void> {
  const results = report.expectations.filter(({ status }) => status !== 'not_evaluated');
  if (results.length === 0) return;
  // A stream judges the rows of a batch that wasn't committed again, in its next.
  const dataset = context.revision.datasets.get(report.dataset);
  if (dataset && takesDeliveries(dataset)) {
    await sql.write(
      'UPDATE rule_results SET superseded = true WHERE dataset = $1 AND NOT committed AND NOT superseded',
      [report.dataset],
    );
  }
  // The batch's dropped rows go on one of its results, so that their sum over any results counts each row once.
  const resultWithDropped = results.find(({ dropped }) => dropped > 0) ?? results[0];
  await sql.write(
    `INSERT INTO rule_results (at, job, run_id, attempt_id, pipeline, dataset, table_version, committed, batch_dropped, rule, status, passed, failed, result)
     SELECT $1, $2, $3, $4, $5, $6, $7, $8, r.*
     FROM unnest($9::bigint[], $10::text[], $11::text[], $12::bigint[], $13::bigint[], $14::json[]) AS r`,
    [
      at,
      context.job,
      context.runId,
      context.attemptId,
      context.pipeline.name,
      report.dataset,
      report.version,
      report.state === 'SUCCESS',
      results.map((result) => (result === resultWithDropped ? report.rows_dropped : 0)),
      results.map(({ name }) => storedName(name)),
      results.map(({ status }) => status),
      results.map(({ passed }) => passed),
      results.map(({ failed }) => failed),
      results.map((result) => JSON.stringify(result)),
    ],
  );
}

/** A rule's name as it is stored. PostgreSQL's text can't hold a NUL. */
export const storedName = (rule: string) => rule.replaceAll('\0', '\uFFFD');

/** The rule's committed batches since it last changed, newest first: enough for eleven groups of `minRows`. */
export async function recentResults(
  sql: Sql,
  dataset: string,
  { name, condition }: RuleResult,
  minRows: number,
): Promise<RuleResult[]> {
  const rows = await sql.rows<{ result: RuleResult }>(
    `SELECT result FROM (
       SELECT id, result, sum(least(passed + failed, $4)) OVER (ORDER BY id DESC) AS so_far FROM rule_results
       WHERE dataset = $1 AND rule = $2 AND committed ORDER BY id DESC LIMIT $3) r
     WHERE so_far <= 22 * $4 ORDER BY id DESC`,
    [dataset, storedName(name), MAX_BATCHES, minRows],
  );
  const changed = rows.findIndex(({ result }) => result.condition !== condition);
  return rows.slice(0, changed < 0 ? undefined : changed).map(({ result }) => result);
}

/** Each rule's pass rate, worst first. A batch that failed counts too, until a stream has judged its rows again. */
export async function passRates(sql: Sql, since: Date, dataset?: string): Promise<RuleTrend[]> {
  const rows = await sql.rows<Pick<RuleTrend, 'dataset' | 'rule' | 'last'> & { days: DayTally[] }>(
    `SELECT t.dataset, t.rule, days, result AS last FROM (
       SELECT dataset, rule, max(id) AS id, json_agg(json_build_object(
         'day', day, 'passed', passed, 'failed', failed, 'failed_batches', failed_batches, 'warned_batches', warned_batches) ORDER BY day) AS days
       FROM (
         SELECT dataset, rule, (at AT TIME ZONE 'UTC')::date AS day,
           sum(passed) FILTER (WHERE NOT superseded) AS passed,
           sum(failed) FILTER (WHERE NOT superseded) AS failed,
           max(id) FILTER (WHERE NOT superseded) AS id,
           count(*) FILTER (WHERE status = 'failed') AS failed_batches,
           count(*) FILTER (WHERE status = 'warning') AS warned_batches
         FROM rule_results WHERE at >= $1 AND ($2::text IS NULL OR dataset = $2)
         GROUP BY 1, 2, 3 HAVING NOT bool_and(superseded)) d
       GROUP BY 1, 2) t
     JOIN rule_results USING (id) ORDER BY 1, 2`,
    [since, dataset],
  );
  const trends = rows.map(({ days, ...rule }) => {
    const sum = (field: 'passed' | 'failed') => days.reduce((total, day) => total + day[field], 0);
    return {
      ...rule,
      ...rated(sum('passed'), sum('failed')),
      days: days.map((day) => ({ ...day, ...rated(day.passed, day.failed) })),
    };
  });
  return trends.sort((a, b) => a.pass_rate - b.pass_rate);
}

/** The results that `system.expectations` is made of. Each has its time as `timestamp`, and its attempt as `update_id`. */
export function pagesOfRuleResults(sql: Sql, filter: PagerFilter): AsyncIterable<Row<RuleResultEntity>[]> {
  const select = '*, at AS timestamp, attempt_id AS update_id';
  return pagesOf(sql, { select, from: 'rule_results', time: 'at', key: 'id', pipeline: 'pipeline' }, filter);
}

/** For each of these rules, the rows that broke it in its table's last batch. */
export function sampleLastFailedRows(
  sql: Sql,
  rules: readonly { table: string; name: string }[],
): Promise<MetricSample[]> {
  return sql.rows(
    `SELECT name AS "table", rule, failed AS value FROM unnest($1::text[], $2::text[]) AS r(name, rule),
       LATERAL (SELECT failed FROM rule_results WHERE dataset = name AND rule = r.rule ORDER BY id DESC LIMIT 1) last`,
    [rules.map(({ table }) => table), rules.map(({ name }) => storedName(name))],
  );
}

export async function renameInResults(sql: Sql, rename: Rename): Promise<void> {
  await renameIn(sql, rename, { table: 'rule_results', owner: 'dataset' });
  await renameIn(sql, rename, { table: 'notices', owner: 'dataset' });
}
