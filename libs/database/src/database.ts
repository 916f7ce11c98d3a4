import { messageOf, TidegateError, type ErrorReporter } from '@tidegate/core';
import pg from 'pg';
import { DataSource, MigrationExecutor } from 'typeorm';
import { EmbeddedPostgres } from './embedded.postgres.js';
import { MIGRATIONS } from './migrations/index.js';
import { Session, StalePlan, StatementNames } from './session.js';
import { Sql } from './sql.js';

export type DatabaseLocation = { url: string; leaseSeconds: number } | { folder: string };

/** Fills an empty database, once it has had these migrations and before it has the later ones. */
export interface Restore {
  migrations: readonly string[];
  fill(sql: Sql): Promise<void>;
}

export class Database extends Sql {
  /** None when embedded, where all connections are one session. */
  private readonly names: StatementNames | undefined;
  private constructor(
    private readonly source: DataSource,
    private readonly config: pg.PoolConfig,
    private readonly embedded: EmbeddedPostgres | undefined,
    private readonly report: ErrorReporter,
  ) {
    super();
    this.names = embedded ? undefined : new StatementNames();
  }

  /** Connects, and brings the schema up to date. */
  static async open(location: DatabaseLocation, report: ErrorReporter, restore?: Restore): Promise<Database> {
    const embedded = 'folder' in location ? await EmbeddedPostgres.open(location.folder) : undefined;
    const config: pg.PoolConfig = {
      ...embedded?.poolConfig,
      ...('url' in location && {
        connectionString: location.url,
        connectionTimeoutMillis: 30_000,
        keepAlive: true,
        // A worker that freezes inside a transaction must not keep its locks past its lease.
        idle_in_transaction_session_timeout: Math.max(location.leaseSeconds, 10) * 1000,
      }),
    };
    const source = new DataSource({
      type: 'postgres',
      driver: pg,
      extra: { ...config, types: BIGINTS_AS_NUMBERS, pipeline: true },
      installExtensions: false,
      migrations: MIGRATIONS,
      poolErrorHandler: (error: unknown) => {
        report('holding a database connection', error);
      },
    });
    const database = new Database(source, config, embedded, report);
    try {
      await source.initialize().catch((cause: unknown) => {
        const message = `Can't reach PostgreSQL: ${messageOf(cause)}. Check TIDEGATE_DATABASE_URL.`;
        throw new TidegateError('database_unreachable', message, { cause });
      });
      await database.migrate(restore);
    } catch (error) {
      await database.close();
      throw error;
    }
    return database;
  }

  rows<Row = never>(text: string, values?: readonly unknown[]): Promise<Row[]> {
    const once = () => this.withSession((session) => session.rows<Row>(text, values));
    return once().catch((error: unknown) => {
      if (error instanceof StalePlan) return once();
      throw error;
    });
  }

  /**
   * Embedded transactions take turns on one connection. So inside one, use only the `sql` that it gives, and never wait
   * for the queue or the engine.
   */
  transaction<T>(work: (sql: Sql) => Promise<T>): Promise<T> {
    return this.between('BEGIN', work);
  }

  /** Reads that all see the database at one moment. */
  snapshot<T>(work: (sql: Sql) => Promise<T>): Promise<T> {
    return this.between('BEGIN ISOLATION LEVEL REPEATABLE READ', work);
  }

  /** A pool of its own for a library that keeps its tables in another schema. The caller ends it. */
  createPool(schema: string): pg.Pool {
    const pool = new pg.Pool({ ...this.config, options: `-c search_path=${schema}` });
    // Without these, a lost connection would end the process. Whoever uses it hears of it too.
    pool.on('connect', (client) => client.on('error', () => undefined));
    return pool.on('error', (error) => this.report('holding a database connection', error));
  }

  async close(): Promise<void> {
    if (this.source.isInitialized) await this.source.destroy();
    await this.embedded?.close();
  }

  private async withSession<T>(work: (session: Session) => Promise<T>): Promise<T> {
    const runner = this.source.createQueryRunner();
    try {
      return await work(await Session.on(runner, this.names));
    } finally {
      await runner.release();
    }
  }

  private between<T>(begin: string, work: (session: Session) => Promise<T>): Promise<T> {
    return this.withSession(async (session) => {
      await session.write(begin);
      const result = await work(session).catch(async (error: unknown) => {
        await session.end('ROLLBACK').catch(() => undefined);
        throw error;
      });
      await session.end('COMMIT');
      return result;
    });
  }

  /** In one transaction and under a lock, so processes can start together and be killed at any point. */
  private migrate(restore: Restore | undefined): Promise<void> {
    return this.between('BEGIN', async (sql) => {
      const executor = new MigrationExecutor(this.source, sql.runner);
      executor.transaction = 'none';
      // A migration or a restore takes what time it needs.
      await sql.rows('SET LOCAL idle_in_transaction_session_timeout = 0');
      await sql.lock('migrations');
      const executed = (await executor.getExecutedMigrations()).map(({ name }) => name);
      if (restore && executed.length > 0) {
        const message = `A command or a server has used this database already, so nothing was restored. ${this.embedded ? 'Move .tidegate away' : 'Create a new one'}, and let \`restore\` be the first to use it.`;
        throw new TidegateError('not_empty', message);
      }
      const known = new Set(this.source.migrations.map(({ name }) => name));
      const unknown = (restore?.migrations ?? executed).find((name) => !known.has(name));
      if (unknown) {
        const fix = restore ? '' : ', or give it a database of its own';
        const message = `The ${restore ? 'backup' : 'database'} has the migration ${unknown}, which this Tidegate doesn't know. Upgrade Tidegate${fix}.`;
        throw new TidegateError('schema_too_new', message);
      }
      if (restore) {
        for (const migration of await executor.getPendingMigrations())
          if (restore.migrations.includes(migration.name)) await executor.executeMigration(migration);
        await restore.fill(sql);
      }
      if (executed.length < known.size) await executor.executePendingMigrations();
    });
  }
}

/** Counts and ids stay far below 2^53. Dates stay text, which no time zone can shift. */
const BIGINTS_AS_NUMBERS = new pg.TypeOverrides();
BIGINTS_AS_NUMBERS.setTypeParser(pg.types.builtins.INT8, Number);
BIGINTS_AS_NUMBERS.setTypeParser(pg.types.builtins.DATE, String);
