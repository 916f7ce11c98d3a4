import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import type { Sql } from '@tidegate/database';

export const WORKER_NAME = `${hostname()}:${process.pid}`;

/** A few heartbeats can be late before a worker counts as gone. */
const ALIVE_SECONDS = 20;

export interface WorkerView {
  name: string;
  concurrency: number;
  allows_commands: boolean;
  started_at: Date;
  running: number;
}

/** Keeps one worker on the list that operators see. No decision rests on it: leases say whose an attempt is. */
export class WorkerHeartbeat {
  private readonly id = randomUUID();

  constructor(
    private readonly database: Sql,
    private readonly worker: Pick<WorkerView, 'concurrency' | 'allows_commands'>,
  ) {}

  async pass(): Promise<void> {
    await this.database.rows(
      `INSERT INTO workers (id, name, concurrency, allows_commands, alive_until) VALUES ($1, $2, $3, $4, now() + make_interval(secs => $5))
       ON CONFLICT (id) DO UPDATE SET alive_until = excluded.alive_until`,
      [this.id, WORKER_NAME, this.worker.concurrency, this.worker.allows_commands, ALIVE_SECONDS],
    );
  }

  /** It also clears away those that were killed. */
  async leave(): Promise<void> {
    await this.database.rows("DELETE FROM workers WHERE id = $1 OR alive_until < now() - interval '1 day'", [this.id]);
  }
}

export function liveWorkers(sql: Sql): Promise<WorkerView[]> {
  return sql.rows(
    `SELECT name, concurrency, allows_commands, started_at, (SELECT count(*) FROM attempts WHERE state = 'RUNNING' AND worker = name) AS running
     FROM workers WHERE alive_until > now() ORDER BY started_at`,
  );
}
