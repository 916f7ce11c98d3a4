import { expect, vi } from 'vitest';

/** The API, as a user's script would call it. */
export class Api {
  constructor(
    readonly url: string,
    readonly token: string,
  ) {}

  async request(method: string, route: string, body?: unknown, headers: Record<string, string> = {}) {
    const response = await fetch(`${this.url}/api/v1${route}`, {
      method,
      headers: { authorization: `Bearer ${this.token}`, 'content-type': 'application/json', ...headers },
      body: body === undefined || typeof body === 'string' ? body : JSON.stringify(body),
    });
    return { status: response.status, headers: response.headers, body: (await response.json()) as any };
  }

  async ok(method: string, route: string, body?: unknown) {
    const response = await this.request(method, route, body);
    if (response.status >= 300) throw new Error(`${method} ${route}: ${JSON.stringify(response.body)}`);
    return response.body;
  }

  start(job: string, body = {}) {
    return this.ok('POST', `/jobs/${job}/runs`, body);
  }

  /** The run, once `isReached` says so. */
  until({ id }, isReached: (run) => unknown) {
    return eventually(async () => {
      const run = await this.ok('GET', `/runs/${id}`);
      if (!isReached(run)) throw new Error(`Still waiting, at ${JSON.stringify(run)}`);
      return run;
    });
  }

  finished(run) {
    return this.until(run, ({ ended_at }) => ended_at);
  }

  async run(job: string, body = {}) {
    return this.finished(await this.start(job, body));
  }

  /** Runs a job that is only a step on the way to what the test is about. */
  async runGreen(job: string, body = {}) {
    const run = await this.run(job, body);
    expect({ state: run.state, errors: run.tasks.flatMap(({ error }) => error ?? []) }).toEqual({
      state: 'SUCCESS',
      errors: [],
    });
    return run;
  }

  async repair({ id }, body = {}) {
    return this.finished(await this.ok('POST', `/runs/${id}/repair`, body));
  }

  /** The backfill, once it has ended. */
  backfillEnded({ id }) {
    return eventually(async () => {
      const backfill = await this.ok('GET', `/backfills/${id}`);
      if (!backfill.ended_at) throw new Error(`Still waiting, at ${JSON.stringify(backfill)}`);
      return backfill;
    });
  }

  async backfill(job: string, body) {
    return this.backfillEnded(await this.ok('POST', `/jobs/${job}/backfills`, body));
  }

  async rows(sql: string) {
    return (await this.ok('POST', '/query', { sql })).rows;
  }

  /** The sorted values of one column. */
  async values(table: string, column = 'id') {
    return (await this.rows(`SELECT ${column} FROM ${table} ORDER BY 1`)).flat();
  }
}

export const eventually = <T>(check: () => T | Promise<T>) => vi.waitFor(check, { timeout: 110_000, interval: 20 });

export const taskOf = (run, key: string) => run.tasks.find((task) => task.key === key);

export const flowOf = (run, table: string) =>
  run.tasks.flatMap(({ flows }) => flows).find(({ dataset }) => dataset.endsWith(`.${table}`));

const byTask = (run, value: (task) => unknown) => Object.fromEntries(run.tasks.map((task) => [task.key, value(task)]));

/** Each task's state or, where it failed, its error's code. */
export const outcomes = (run) => byTask(run, ({ state, error }) => (state === 'FAILED' ? error.code : state));

export const attemptCounts = (run) => byTask(run, ({ attempts }) => attempts.length);

export const violations = (flow) => Object.fromEntries(flow.expectations.map(({ name, failed }) => [name, failed]));
