import type { Failure } from '@tidegate/core';
import {
  type Page,
  type PageRequest,
  type PagerFilter,
  pagesOf,
  readableJson,
  type RecordSource,
  type Sql,
  toPage,
} from '@tidegate/database';
import { type FindOptionsWhere, LessThan, MoreThan } from 'typeorm';
import { RunEntity } from '../entities/run.entity.js';
import type { RunState } from '../run.states.js';
import type { RunRow } from './run.store.js';

export interface RunFilter extends PageRequest {
  job?: string;
  state?: RunState;
}

/** Whether a run was asked for with a date that is over, or is part of a backfill. It is not the night's own run. */
export const isOfThePast = ({ options, backfill_id }: RunRow) => options.of_past_date === true || backfill_id !== null;

const IS_OF_THE_PAST = "(options ->> 'of_past_date' IS NOT NULL OR backfill_id IS NOT NULL)";

/** Holds for a run that was asked to run all the tasks of its job, and not for a date in the past. */
export const IS_WHOLE_JOB = `options ->> 'only' IS NULL AND NOT ${IS_OF_THE_PAST}`;

export function countRuns(sql: Sql): Promise<number> {
  return sql.repository(RunEntity).count();
}

/** A page of runs, newest first. */
export async function listRuns(sql: Sql, filter: RunFilter): Promise<Page<RunRow>> {
  const where: FindOptionsWhere<RunRow> = {};
  if (filter.job !== undefined) where.job = filter.job;
  if (filter.state !== undefined) where.state = filter.state;
  if (filter.cursor !== undefined) where.position = LessThan(Number(filter.cursor));
  const rows = await sql.repository(RunEntity).find({ where, order: { position: 'DESC' }, take: filter.limit + 1 });
  return toPage(rows, filter, ({ position }) => position);
}

/** The job's last run of all its tasks, unless that was skipped. */
export function lastWholeRun(sql: Sql, job: string): Promise<RunRow | undefined> {
  return sql.maybe(
    `SELECT * FROM runs WHERE job = $1 AND state <> 'SKIPPED' AND ${IS_WHOLE_JOB} ORDER BY position DESC LIMIT 1`,
    [job],
  );
}

/** Whether the whole job has succeeded in the run at this position, or in a later one. */
export function hasSucceededFrom(sql: Sql, job: string, position: number): Promise<boolean> {
  return sql.won(
    `SELECT FROM runs WHERE job = $1 AND state = 'SUCCESS' AND ${IS_WHOLE_JOB} AND position >= $2 LIMIT 1`,
    [job, position],
  );
}

/** Whether the whole job has succeeded in a run for this time, or for a later one. */
export function hasSucceededSince(sql: Sql, job: string, time: Date): Promise<boolean> {
  return sql.won(
    `SELECT FROM runs WHERE job = $1 AND state = 'SUCCESS' AND ${IS_WHOLE_JOB}
       AND coalesce(scheduled_for, created_at) >= $2 LIMIT 1`,
    [job, time],
  );
}

/** The job's run for its earliest slot after this time. */
export function firstRunScheduledAfter(sql: Sql, job: string, time: Date): Promise<RunRow | null> {
  return sql
    .repository(RunEntity)
    .findOne({ where: { job, scheduled_for: MoreThan(time) }, order: { scheduled_for: 'ASC' } });
}

/** The job's last run, if that ended over a minute ago, unsuccessfully, and one of its attempts had one of these errors. */
export function lastInterruptedRun(
  sql: Sql,
  job: string,
  codes: readonly string[],
): Promise<Pick<RunRow, 'id'> | undefined> {
  return sql.maybe(
    `SELECT id FROM runs r WHERE job = $1 AND state IN ('FAILED', 'CANCELED') AND ended_at < now() - interval '1 minute'
       AND position = (SELECT max(position) FROM runs WHERE job = $1)
       AND EXISTS (SELECT FROM attempts a WHERE run_id = r.id AND (${readableJson('a.error')} ->> 'code') = ANY ($2))`,
    [job, codes],
  );
}

/** Whether one of these tasks stands failed with this error, from the run's latest repair or, with none, from the run. */
export function hasTaskFailedWith(sql: Sql, run: RunRow, code: string, keys: readonly string[]): Promise<boolean> {
  return sql.won(
    `SELECT FROM attempts a JOIN tasks t ON (t.run_id, t.key, t.state) = (a.run_id, a.task, 'FAILED')
     WHERE a.run_id = $1 AND a.repair = $2 AND ${readableJson('a.error')} ->> 'code' = $3 AND a.task = ANY ($4)`,
    [run.id, run.repairs, code, keys],
  );
}

/** Those of the tables that one of the runs `family` has refreshed in full, or that a run after `run` has written. */
export async function tablesRefreshedOrOvertaken(
  sql: Sql,
  tables: readonly string[],
  run: RunRow,
  family: readonly string[],
): Promise<string[]> {
  const rows = await sql.rows<{ table_name: string }>(
    `SELECT DISTINCT table_name FROM table_versions v JOIN updates u USING (attempt_id) LEFT JOIN runs r ON r.id = u.run_id
     WHERE table_name = ANY ($1) AND CASE
       WHEN u.run_id = ANY ($2) THEN v.full_refresh
       ELSE coalesce(r.position > $3, v.committed_at > $4) END`,
    [tables, family, run.position, run.created_at],
  );
  return rows.map(({ table_name }) => table_name);
}

/** A run as `system.runs` is made from it. It has more columns, which pass through as they are. */
export interface RunRecord extends Pick<RunRow, 'parameters' | 'options'> {
  /** The error of the run's first failed task. */
  error: Failure | null;
}

export function pagesOfRuns(sql: Sql, filter: PagerFilter): AsyncIterable<RunRecord[]> {
  const source: RecordSource = {
    select: `r.id AS run_id, job, r.state, trigger, started_by, parameters, options, scheduled_for, r.created_at, r.started_at,
      r.ended_at, repairs, f.task AS failed_task, f.error`,
    from: `runs r LEFT JOIN LATERAL (
      SELECT task, error FROM attempts a JOIN tasks t ON (t.run_id, t.key) = (a.run_id, a.task)
      WHERE a.run_id = r.id AND t.state IN ('FAILED', 'TIMED_OUT') ORDER BY t.position, a.number DESC LIMIT 1) f ON true`,
    time: 'r.created_at',
    key: 'r.position',
    timeOf: (column) => `r.${column}`,
  };
  return pagesOf(sql, source, filter);
}

/** The ids of the runs of the past, in any job, that have been under way since this run's job last had a run of its own. */
export async function runsOfThePastBefore(sql: Sql, { job, position }: RunRow): Promise<string[]> {
  const rows = await sql.rows<Pick<RunRow, 'id'>>(
    `SELECT id FROM runs WHERE ${IS_OF_THE_PAST} AND coalesce(ended_at, 'infinity') > coalesce(
       (SELECT ended_at FROM runs WHERE job = $1 AND position < $2 AND state <> 'SKIPPED' AND ${IS_WHOLE_JOB} ORDER BY position DESC LIMIT 1),
       '-infinity')`,
    [job, position],
  );
  return rows.map(({ id }) => id);
}

/** The dates of the runs, among those that are kept, in which a pipeline was updated with success. Oldest first. */
export async function datesPassedBy(sql: Sql, pipeline: string): Promise<string[]> {
  const rows = await sql.rows<{ date: string }>(
    `SELECT DISTINCT parameters ->> 'run_date' AS date FROM runs
     WHERE id IN (SELECT run_id FROM updates WHERE pipeline = $1 AND succeeded_at IS NOT NULL) ORDER BY 1`,
    [pipeline],
  );
  return rows.map(({ date }) => date);
}
