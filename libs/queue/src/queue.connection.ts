import { messageOf, TidegateError, type ErrorReporter } from '@tidegate/core';
import {
  createPostgresBackend,
  createRedisBackend,
  DEFAULT_SCHEMA,
  isPgPool,
  runMigrations,
  setDefaultBackendFactory,
  type BackendFactory,
  type ConnectionOptions,
} from 'bullmq';

import type pg from 'pg';

/** Where BullMQ keeps its jobs. */
export interface QueueConnection {
  options: { connection: ConnectionOptions; prefix?: string };
  isReady(): boolean;
  /** Redis's `maxmemory_policy`. Undefined for a queue in PostgreSQL. */
  evictionPolicy(): Promise<string | undefined>;
  close(): Promise<void> | void;
}

/** The kind of connection chooses the backend. */
const eitherBackend: BackendFactory = (name, options, extra) => {
  const connection: unknown = options.connection;
  return isPgPool(connection)
    ? createPostgresBackend(name, { ...options, connection }, extra)
    : createRedisBackend(name, options, extra);
};
setDefaultBackendFactory(eitherBackend);

/** The keys carry the installation's id, so several can share one Redis. */
export async function connectToRedis(
  url: string,
  installation: string,
  report: ErrorReporter,
): Promise<QueueConnection> {
  const { Redis } = await import('ioredis');
  const redis = new Redis(url, { lazyConnect: true, maxRetriesPerRequest: null });
  let firstError: unknown;
  const remember = (error: unknown) => (firstError ??= error);
  try {
    await redis.on('error', remember).connect();
  } catch (cause) {
    redis.disconnect();
    const message = `Can't reach Redis: ${messageOf(firstError ?? cause)}. Check TIDEGATE_REDIS_URL.`;
    throw new TidegateError('queue_unreachable', message, { cause });
  }
  redis.off('error', remember).on('error', (error) => {
    report('talking to Redis', error);
  });
  return {
    options: { connection: redis, prefix: `tidegate-${installation}` },
    isReady: () => redis.status === 'ready',
    // Hosted services forbid CONFIG, and allow INFO.
    evictionPolicy: async () => /maxmemory_policy:(\S+)/.exec(await redis.info('memory'))?.[1] ?? 'unknown',
    close: () => redis.disconnect(),
  };
}

export async function connectToPostgres(createPool: (schema: string) => pg.Pool): Promise<QueueConnection> {
  const pool = createPool(DEFAULT_SCHEMA);
  const client = await pool.connect();
  try {
    await runMigrations(client);
  } finally {
    client.release();
  }
  return {
    options: { connection: pool },
    isReady: () => true,
    evictionPolicy: () => Promise.resolve(undefined),
    close: () => pool.end(),
  };
}
