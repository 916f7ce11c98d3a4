import { createHash } from 'node:crypto';
import type { AlertEvent } from '@tidegate/core';
import type { Sql } from '@tidegate/database';
import { newAlert, type Alert, type AlertFacts } from './alert.js';

/** A little under a day, so that a nightly job that fails a minute earlier than last night still reminds. */
export const REMIND_AFTER_MS = 23.5 * 3_600_000;

const NEWEST_RUN = '(SELECT coalesce(max(position), 0) FROM runs WHERE job = $1)';

export interface Subscription {
  destination: string;
  event: AlertEvent;
  includeRows: boolean;
}

/** One way in which a job is failing. While it stays open, the same failure again is no news. */
export interface Symptom {
  key: string;
  /** The task whose success mends it, or null where only a whole run's does. */
  task: string | null;
}

/** Puts one job's alerts in the outbox, inside the transaction that gives rise to them. */
export class Outbox {
  constructor(
    private readonly sql: Sql,
    private readonly job: string,
    private readonly subscriptions: readonly Subscription[],
    private readonly now: Date,
  ) {}

  /** `withRows` is what to add for destinations that may see row values. `unless` leaves out those that take that event. */
  async send(
    facts: Omit<AlertFacts, 'job'>,
    { withRows, unless }: { withRows?: Partial<Alert>; unless?: AlertEvent } = {},
  ): Promise<void> {
    const alert = newAlert({ ...facts, job: this.job }, this.now);
    const spared = this.subscriptions.filter(({ event }) => event === unless).map(({ destination }) => destination);
    for (const { destination, event, includeRows } of this.subscriptions) {
      if (event !== alert.event || spared.includes(destination)) continue;
      await this.sql.rows(
        `INSERT INTO deliveries (alert_id, destination, job, event, alert, queued_at, next_try_at) VALUES ($1, $2, $3, $4, $5, $6, $6)`,
        [
          alert.id,
          destination,
          this.job,
          event,
          JSON.stringify(includeRows ? { ...alert, ...withRows } : alert),
          this.now,
        ],
      );
    }
  }

  /** Sends a failure if one of its symptoms is new or has come back, or as a reminder once a day. */
  async sendFailure(symptoms: readonly Symptom[], ...[facts, options]: Parameters<Outbox['send']>): Promise<void> {
    const { sql, job, now } = this;
    // A miss that nobody hears of must not stand in the way of a recovery that somebody waits for.
    const isHeard = this.subscriptions.some(({ event }) => event === facts.event);
    if (!isHeard && symptoms.every(({ task }) => task === null)) return;
    await sql.lock(`incidents ${job}`);
    const keys = symptoms.map(({ key, task }) =>
      createHash('sha256')
        .update(JSON.stringify([facts.event, task, key]))
        .digest('hex'),
    );
    const known = await sql.rows<{ alerted_at: Date }>(
      `UPDATE incidents SET newest_run = ${NEWEST_RUN} WHERE job = $1 AND key = ANY ($2) AND NOT mended RETURNING alerted_at`,
      [job, keys],
    );
    const reminder = known.length === new Set(keys).size;
    if (reminder && known.every(({ alerted_at }) => now.getTime() - alerted_at.getTime() < REMIND_AFTER_MS)) return;
    await sql.rows(
      `INSERT INTO incidents (job, alerted_at, newest_run, key, task)
       SELECT DISTINCT $1::text, $2::timestamptz, ${NEWEST_RUN}, i.* FROM unnest($3::text[], $4::text[]) AS i
       ON CONFLICT (job, key) DO UPDATE SET alerted_at = $2, mended = false, newest_run = excluded.newest_run`,
      [job, now, keys, symptoms.map(({ task }) => task)],
    );
    await this.send({ ...facts, reminder }, options);
  }

  /**
   * Call it when a run succeeds. The job has recovered once each task that failed has succeeded since, so a green run of
   * other tasks, or the late repair of an old run, is no recovery. A run of the `whole` job also settles misses, and
   * failures of tasks that it had no need of, unless the job already had a newer run when they happened.
   */
  async sendRecovery(
    facts: Omit<AlertFacts, 'job' | 'event'>,
    whole: { position: number; ran: readonly string[] } | undefined,
  ): Promise<void> {
    const { sql, job } = this;
    if (!(await sql.won('SELECT FROM incidents WHERE job = $1 LIMIT 1', [job]))) return;
    await sql.lock(`incidents ${job}`);
    const incidents = await sql.rows<{ task: string | null; mended: boolean; newest_run: number }>(
      'SELECT * FROM incidents WHERE job = $1',
      [job],
    );
    const isOver = incidents.every(
      ({ task, mended, newest_run }) =>
        mended || (whole && whole.position >= newest_run && !whole.ran.some((key) => key === task)),
    );
    if (incidents.length === 0 || !isOver) return;
    await sql.rows('DELETE FROM incidents WHERE job = $1', [job]);
    await this.send({ ...facts, event: 'recovered' });
  }
}

/** Call it when a task succeeds. */
export async function markMended(sql: Sql, job: string, task: string): Promise<void> {
  if (!(await sql.won('SELECT FROM incidents WHERE job = $1 AND task = $2 LIMIT 1', [job, task]))) return;
  await sql.lock(`incidents ${job}`);
  await sql.write('UPDATE incidents SET mended = true WHERE job = $1 AND task = $2', [job, task]);
}
