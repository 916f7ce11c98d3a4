import type { DuckDBConnection, DuckDBResultReader, DuckDBValue } from '@duckdb/node-api';
import { parameterVariable } from '@tidegate/sql';

/** An interrupt that lands between two steps of a query is lost, so it is repeated until the query ends. */
const INTERRUPT_EVERY_MS = 50;

/** One connection, for one call of the engine. */
export class Session {
  constructor(
    private readonly connection: DuckDBConnection,
    private readonly signal: AbortSignal,
  ) {}

  async bind(parameters: Readonly<Record<string, string>>): Promise<void> {
    for (const [name, value] of Object.entries(parameters)) {
      await this.connection.run(`SET VARIABLE ${parameterVariable(name)} = $1`, [value]);
    }
  }

  async read(sql: string): Promise<DuckDBResultReader> {
    this.signal.throwIfAborted();
    let timer: NodeJS.Timeout | undefined;
    const interrupt = () => {
      timer = setInterval(() => this.connection.interrupt(), INTERRUPT_EVERY_MS);
    };
    this.signal.addEventListener('abort', interrupt);
    try {
      return await this.connection.runAndReadAll(sql);
    } finally {
      this.signal.removeEventListener('abort', interrupt);
      clearInterval(timer);
    }
  }

  async firstRow(sql: string): Promise<DuckDBValue[]> {
    return (await this.read(sql)).getRows()[0] ?? [];
  }
}
