import type { Database } from '@tidegate/database';
import type { AttemptQueue } from '@tidegate/queue';
import type { AttemptLifecycle } from './attempt.lifecycle.js';
import type { AttemptRow } from './attempt.store.js';

const RESEND_AFTER_SECONDS = 5;

/** Mends what dead workers and a forgetful queue leave. Any number can run at once. */
export class Reconciler {
  constructor(
    private readonly database: Database,
    private readonly lifecycle: AttemptLifecycle,
    private readonly queue: AttemptQueue,
  ) {}

  async pass(): Promise<void> {
    await this.endExpired();
    this.queue.resend(await this.takeUndelivered(Math.min(RESEND_AFTER_SECONDS, this.lifecycle.leaseSeconds)));
  }

  /** For the one process of an embedded project: whatever was running, it isn't now. */
  async takeOver(): Promise<void> {
    this.queue.send(await this.takeUndelivered(0));
    await this.database.rows("UPDATE attempts SET lease_expires_at = '-infinity' WHERE state = 'RUNNING'");
    await this.endExpired();
  }

  private async endExpired(): Promise<void> {
    const expired = await this.database.rows<AttemptRow>(
      "SELECT * FROM attempts WHERE state = 'RUNNING' AND lease_expires_at <= now()",
    );
    for (const attempt of expired) await this.lifecycle.giveUp(attempt);
  }

  /** Those that wait for a busy pipeline aren't lost: the end of its attempt sends the next. */
  private async takeUndelivered(seconds: number): Promise<string[]> {
    const rows = await this.database.rows<{ id: string }>(
      `UPDATE attempts SET enqueued_at = now() WHERE id IN (
         SELECT id FROM attempts a WHERE state = 'QUEUED' AND enqueued_at <= now() - make_interval(secs => $1)
           AND NOT EXISTS (SELECT FROM attempts WHERE pipeline = a.pipeline AND state = 'RUNNING')
         FOR NO KEY UPDATE SKIP LOCKED)
       RETURNING id`,
      [seconds],
    );
    return rows.map(({ id }) => id);
  }
}
