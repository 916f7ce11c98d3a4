import type { DuckDBConnection, DuckDBResultReader, DuckDBValue } from '@duckdb/node-api';
import { FIXED_CLOCK_VARIABLE, parameterVariable } from '@tidegate/sql';

/** An interrupt that lands between two steps of a query is lost, so it is repeated until the query ends. */
const INTERRUPT_EVERY_MS = 50;

/** The use of one connection, for one call of the engine. */
export class DuckDbSession {
  /** The temporary table that each source of pages was loaded into. */
  private readonly tables = new Map<object, string>();
  private stagedCount = 0;
  /** The values of the parameters that DuckDB hasn't been sent yet, by variable. */
  private readonly unbound = new Map<string, string>();

  constructor(
    private readonly connection: DuckDBConnection,
    readonly signal: AbortSignal,
    /** The values that the connection's variables have, from this session or an earlier one. */
    private readonly variables = new Map<string, string>(),
  ) {}

  /** Whether another session can have the connection next. This one then has left no table on it, and no interrupt. */
  get leavesNoTrace(): boolean {
    return this.tables.size === 0 && this.stagedCount === 0 && !this.signal.aborted;
  }

  /** Sets the run's parameters. Each is sent to DuckDB before the first statement that names it. */
  bind(parameters: Readonly<Record<string, string>>): void {
    for (const [name, value] of Object.entries(parameters)) this.unbound.set(parameterVariable(name), value);
  }

  /** Fixes the time that the clock functions give. With none, it undoes what an earlier session has fixed. */
  async fixClock(now: Date | undefined): Promise<void> {
    const time = now?.toISOString();
    if (this.variables.get(FIXED_CLOCK_VARIABLE) === time) return;
    await this.connection.run(`SET VARIABLE ${FIXED_CLOCK_VARIABLE} = $1`, [time ?? null]);
    if (time === undefined) this.variables.delete(FIXED_CLOCK_VARIABLE);
    else this.variables.set(FIXED_CLOCK_VARIABLE, time);
  }

  /** Makes a table with the one column `text`, which lasts as long as the session, and returns its name. */
  async load<Row>(pages: AsyncIterable<readonly Row[]>, toText: (row: Row) => string): Promise<string> {
    const loaded = this.tables.get(pages);
    if (loaded) return loaded;
    const table = `loaded${this.tables.size}`;
    this.tables.set(pages, table);
    await this.connection.run(`CREATE TEMP TABLE ${table} (text VARCHAR)`);
    const appender = await this.connection.createAppender(table, 'main', 'temp');
    try {
      for await (const page of pages) {
        this.signal.throwIfAborted();
        for (const row of page) {
          appender.appendVarchar(toText(row));
          appender.endRow();
        }
      }
    } finally {
      appender.closeSync();
    }
    return table;
  }

  /** Runs queries one after another into a table that lasts as long as the session, and returns its name. */
  async stage(queries: AsyncIterable<string> | Iterable<string>): Promise<string> {
    const table = `staged${this.stagedCount++}`;
    let start = `CREATE TEMP TABLE ${table} AS`;
    for await (const query of queries) {
      await this.read(`${start} ${query}`);
      start = `INSERT INTO ${table}`;
    }
    return table;
  }

  /** Gives all the statements of `work` the same clock, as a transaction does. The tables that they make end with it. */
  async atOneMoment<T>(work: () => Promise<T>): Promise<T> {
    await this.connection.run('BEGIN');
    try {
      return await work();
    } finally {
      // This fails only where DuckDB has become unusable, and the error of `work` then says why.
      await this.connection.run('ROLLBACK').catch(() => undefined);
    }
  }

  read(sql: string): Promise<DuckDBResultReader> {
    return this.interruptible(sql, () => this.connection.runAndReadAll(sql));
  }

  /** Hands over the rows a few thousand at a time, and computes no more until they have been taken. */
  scan(sql: string, take: (rows: DuckDBValue[][]) => Promise<void>): Promise<void> {
    return this.interruptible(sql, async () => {
      for await (const rows of (await this.connection.stream(sql)).yieldRows()) {
        this.signal.throwIfAborted();
        await take(rows);
      }
    });
  }

  /** Converts one row at a time, so that `take` can stop at an answer that is too large to hold. */
  eachRow(sql: string, take: (row: DuckDBValue[]) => void): Promise<void> {
    return this.interruptible(sql, async () => {
      for await (const chunk of await this.connection.run(sql)) {
        for (let index = 0; index < chunk.rowCount; index++) take(chunk.getRowValues(index));
      }
    });
  }

  async firstRow(sql: string): Promise<DuckDBValue[]> {
    const result = await this.read(sql);
    return result.getRows()[0] ?? [];
  }

  private async sendParametersOf(sql: string): Promise<void> {
    for (const [variable, value] of this.unbound) {
      if (!sql.includes(variable)) continue;
      this.unbound.delete(variable);
      if (this.variables.get(variable) === value) continue;
      await this.connection.run(`SET VARIABLE ${variable} = $1`, [value]);
      this.variables.set(variable, value);
    }
  }

  /** Does the work of one statement, and interrupts DuckDB if the session's signal aborts meanwhile. */
  private async interruptible<T>(sql: string, work: () => Promise<T>): Promise<T> {
    await this.sendParametersOf(sql);
    this.signal.throwIfAborted();
    let timer: NodeJS.Timeout | undefined;
    const interrupt = () => {
      timer = setInterval(() => this.connection.interrupt(), INTERRUPT_EVERY_MS);
    };
    this.signal.addEventListener('abort', interrupt);
    try {
      return await work();
    } finally {
      this.signal.removeEventListener('abort', interrupt);
      clearInterval(timer);
    }
  }
}
