import { CLOCK_LEAP_MS, type Failure, showFailure } from '@tidegate/core';
import type { Sql } from '@tidegate/database';
import { deleteReadPins } from '@tidegate/gates';
import { In, IsNull, MoreThan } from 'typeorm';
import { AttemptEntity } from '../entities/attempt.entity.js';
import { FileWatchEntity } from '../entities/file-watch.entity.js';
import { IncidentEntity } from '../entities/incident.entity.js';
import { RunEntity } from '../entities/run.entity.js';
import { TaskEntity } from '../entities/task.entity.js';
import type { RunRow } from './run.store.js';

/**
 * The runs that may be deleted. A job's last run stays, and so does one that a waiver rests on, or that may have to be
 * repaired to answer a rejection. The runs of an unfinished backfill tell its repair which dates are done.
 */
const FROM_OLD_RUNS = `FROM runs r WHERE created_at < $1 AND ended_at < $1
  AND position < (SELECT max(position) FROM runs WHERE job = r.job)
  AND NOT EXISTS (SELECT FROM waivers w JOIN attempts a ON a.id = w.attempt_id WHERE a.run_id = r.id)
  AND NOT EXISTS (SELECT FROM rejections WHERE run_id = r.id AND state = 'rejected')
  AND NOT EXISTS (SELECT FROM backfills b WHERE b.id = r.backfill_id AND b.state <> 'SUCCESS')`;

export async function countOldRuns(sql: Sql, before: Date): Promise<number> {
  return (await sql.one<{ count: number }>(`SELECT count(*) ${FROM_OLD_RUNS}`, [before])).count;
}

/** Forgets some old runs, with their tasks and attempts. Call it in a transaction. */
export async function deleteOldRuns(sql: Sql, before: Date, limit: number): Promise<void> {
  const runs = await sql.rows<Pick<RunRow, 'id'>>(`SELECT id ${FROM_OLD_RUNS} LIMIT $2 FOR UPDATE SKIP LOCKED`, [
    before,
    limit,
  ]);
  const ids = runs.map(({ id }) => id);
  await deleteReadPins(sql, ids);
  await sql.write('DELETE FROM attempt_logs USING attempts a WHERE a.id = attempt_id AND a.run_id = ANY ($1)', [ids]);
  await sql.repository(AttemptEntity).delete({ run_id: In(ids) });
  await sql.repository(TaskEntity).delete({ run_id: In(ids) });
  await sql.repository(RunEntity).delete({ id: In(ids) });
}

export function activeRuns(sql: Sql): Promise<RunRow[]> {
  return sql.repository(RunEntity).findBy({ ended_at: IsNull() });
}

export async function activeRunIds(sql: Sql): Promise<string[]> {
  return (await activeRuns(sql)).map(({ id }) => id);
}

/** The latest time that the drift of the database's clock can explain. `$1` is that drift, in seconds. */
const FAR_AHEAD = 'now() + make_interval(secs => $1)';

const PULL_BACK_DATABASE_TIMES = [
  `UPDATE attempts SET created_at = least(created_at, now()), not_before = now(), enqueued_at = '-infinity'
   WHERE state = 'QUEUED' AND (created_at > ${FAR_AHEAD} OR enqueued_at > greatest(not_before, ${FAR_AHEAD}))`,
  // A worker that is alive renews its lease well within the hour, to its usual length.
  `UPDATE attempts SET lease_expires_at = ${FAR_AHEAD}
   WHERE state = 'RUNNING' AND isfinite(lease_expires_at) AND lease_expires_at > ${FAR_AHEAD} + interval '1 minute'`,
  `UPDATE attempts SET timeout_at = now() + (timeout_at - started_at), started_at = now()
   WHERE state = 'RUNNING' AND started_at > ${FAR_AHEAD}`,
  `UPDATE runs SET timeout_at = now() + (timeout_at - queued_at), queued_at = now()
   WHERE ended_at IS NULL AND queued_at > ${FAR_AHEAD}`,
  `UPDATE runs SET repair_until = now() WHERE alerts_held AND created_at > ${FAR_AHEAD} AND repair_until > created_at`,
  `UPDATE workers SET alive_until = now() WHERE alive_until > ${FAR_AHEAD}`,
];

/** Brings back the times that runs wait for, where a process's clock or the database's was far ahead when it gave them. */
export async function pullBackRunTimes(sql: Sql, now: Date, latestPlausible: Date): Promise<void> {
  await sql.repository(IncidentEntity).update({ alerted_at: MoreThan(latestPlausible) }, { alerted_at: now });
  await sql.repository(FileWatchEntity).update({ pending_since: MoreThan(latestPlausible) }, { pending_since: now });
  for (const statement of PULL_BACK_DATABASE_TIMES) await sql.write(statement, [CLOCK_LEAP_MS / 1000]);
}

/**
 * Takes the values of rows out of the errors of these attempts, and of all that run no pipeline and so could have read any
 * table. It returns the jobs of those that it changed.
 */
export async function forgetRowsInErrors(sql: Sql, attemptIds: readonly string[]): Promise<string[]> {
  const attempts = await sql.rows<{ id: string; error: Failure; job: string }>(
    `SELECT a.id, error, job FROM attempts a JOIN runs r ON r.id = a.run_id
     WHERE (a.id = ANY ($1) OR pipeline IS NULL) AND strpos(error::text, '"without_values":') > 0`,
    [attemptIds],
  );
  for (const { id, error } of attempts)
    await sql.write('UPDATE attempts SET error = $2 WHERE id = $1', [id, JSON.stringify(showFailure(error, false))]);
  return attempts.map(({ job }) => job);
}
