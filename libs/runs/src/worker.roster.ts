import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import type { Clock } from '@tidegate/core';
import type { Sql } from '@tidegate/database';

export const WORKER_NAME = `${hostname()}:${process.pid}`;

/** A few heartbeats can be late before a worker counts as gone. */
const ALIVE_SECONDS = 20;

export interface WorkerView {
  name: string;
  concurrency: number;
  allows_commands: boolean;
  pools: string[];
  queue: 'redis' | 'postgres';
  /** Of the database's clock. */
  clock_ahead_ms: number;
  started_at: Date;
  running: number;
}

/** Keeps one worker on the list that operators see. No decision rests on it: leases say whose an attempt is. */
export class WorkerHeartbeat {
  private readonly id = randomUUID();

  constructor(
    private readonly database: Sql,
    private readonly clock: Clock,
  ) {}

  async pass({
    concurrency,
    allows_commands,
    pools,
    queue,
  }: Pick<WorkerView, 'concurrency' | 'allows_commands' | 'pools' | 'queue'>): Promise<void> {
    await this.database.rows(
      `INSERT INTO workers (id, name, concurrency, allows_commands, pools, clock_ahead_ms, alive_until, queue)
       VALUES ($1, $2, $3, $4, $5, $6, now() + make_interval(secs => $7), $8)
       ON CONFLICT (id) DO UPDATE SET alive_until = excluded.alive_until, clock_ahead_ms = $6`,
      [
        this.id,
        WORKER_NAME,
        concurrency,
        allows_commands,
        pools,
        await clockAheadMs(this.database, this.clock),
        ALIVE_SECONDS,
        queue,
      ],
    );
  }

  /** It also clears away those that were killed. */
  async leave(): Promise<void> {
    await this.database.rows("DELETE FROM workers WHERE id = $1 OR alive_until < now() - interval '1 day'", [this.id]);
  }
}

export function liveWorkers(sql: Sql): Promise<WorkerView[]> {
  return sql.rows(
    `SELECT name, concurrency, allows_commands, pools, queue, clock_ahead_ms, started_at,
       (SELECT count(*) FROM attempts WHERE state = 'RUNNING' AND kind <> 'job' AND worker = name) AS running
     FROM workers WHERE alive_until > now() ORDER BY started_at`,
  );
}

/** How far a clock is ahead of the database's, at the least. A slow answer is not taken for a difference. */
export async function clockAheadMs(sql: Sql, clock: Clock): Promise<number> {
  const before = clock.now().getTime();
  const theirs = (await sql.one<{ now: Date }>('SELECT clock_timestamp() AS now')).now.getTime();
  return Math.max(before - theirs, 0) + Math.min(clock.now().getTime() - theirs, 0);
}
