import createApiClient, { type Client } from 'openapi-fetch';
import type { components, paths } from './schema.js';

// The package exports this as `tidegate/client`. `schema.d.ts` is made from the OpenAPI document when the package is built.

export type { components, paths };

type Schemas = components['schemas'];
export type Run = Schemas['Run'];
export type Task = Schemas['Task'];
export type QueryResult = Schemas['QueryResult'];
export type ProblemDetails = Schemas['ProblemDetails'];

export type RunRequest = paths['/api/v1/jobs/{name}/runs']['post']['requestBody']['content']['application/json'];
export type RepairRequest = Omit<
  paths['/api/v1/runs/{id}/repair']['post']['requestBody']['content']['application/json'],
  'dry_run'
>;
export type QueryOptions = Omit<paths['/api/v1/query']['post']['requestBody']['content']['application/json'], 'sql'>;

export interface ClientOptions {
  /** The server's address, such as `http://127.0.0.1:7433`. */
  url: string;
  token: string;
  /** Takes the place of the global `fetch`, as for a proxy. */
  fetch?: (request: Request) => Promise<Response>;
}

export interface WaitOptions {
  /** Ends the wait, and not the run. For a time limit, give `AbortSignal.timeout(ms)`. */
  signal?: AbortSignal;
  /** Is given the run each time it has been asked for. */
  onProgress?: (run: Run) => void;
}

/** An error that the server answered with. Its `code` is stable, and its message is for people. */
export class TidegateApiError extends Error {
  override readonly name = 'TidegateApiError';
  readonly status: number;
  readonly code: string;
  readonly problems: NonNullable<ProblemDetails['problems']>;

  constructor({ status, code, detail, problems = [] }: Omit<ProblemDetails, 'type' | 'title'>) {
    super(detail);
    this.status = status;
    this.code = code;
    this.problems = problems;
  }
}

const FIRST_PAUSE_MS = 50;
const LONGEST_PAUSE_MS = 2000;
/** How long a wait puts up with a server that doesn't answer, as during its restart. */
const OUTAGE_MS = 120_000;
const PASSING_STATUSES = [429, 502, 503, 504];

/** Starts, follows and repairs the runs of one server. */
export class TidegateClient {
  /** Every route of the API, typed. Its calls give `{ data, error }`, and don't throw for an error of the server. */
  readonly api: Client<paths>;

  constructor({ url, token, fetch }: ClientOptions) {
    this.api = createApiClient<paths>({ baseUrl: url, fetch, headers: { authorization: `Bearer ${token}` } });
  }

  /** Starts a run, and gives it as it is at its start. The same `idempotencyKey` again gives the same run. */
  async start(job: string, { idempotencyKey, ...body }: RunRequest & { idempotencyKey?: string } = {}): Promise<Run> {
    const params = { path: { name: job }, header: { 'Idempotency-Key': idempotencyKey } };
    return dataOf(await this.api.POST('/api/v1/jobs/{name}/runs', { params, body }));
  }

  async get(run: Run | string, signal?: AbortSignal): Promise<Run> {
    return dataOf(await this.api.GET('/api/v1/runs/{id}', { params: pathOf(run), signal }));
  }

  /** Gives the run once it has ended, however it ended. Look at its `state`. */
  async wait(run: Run | string, { signal, onProgress }: WaitOptions = {}): Promise<Run> {
    let answeredAt = Date.now();
    for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(pauseMs * 1.5, LONGEST_PAUSE_MS)) {
      const current = await this.get(run, signal).catch((error: unknown) => {
        if (!mayPass(error) || Date.now() - answeredAt > OUTAGE_MS) throw error;
      });
      if (current) {
        answeredAt = Date.now();
        onProgress?.(current);
        if (current.ended_at !== null) return current;
      }
      await pause(pauseMs, signal);
    }
  }

  /** Runs the failed part of a finished run again, and gives the run as it is at the start of that. */
  async repair(run: Run | string, request: RepairRequest = {}): Promise<Run> {
    const body = { ...request, dry_run: false };
    // Only a dry run gives a plan in the run's place.
    return dataOf(await this.api.POST('/api/v1/runs/{id}/repair', { params: pathOf(run), body })) as Run;
  }

  async cancel(run: Run | string, reason?: string): Promise<Run> {
    return dataOf(await this.api.POST('/api/v1/runs/{id}/cancel', { params: pathOf(run), body: { reason } }));
  }

  async query(sql: string, options: QueryOptions = {}): Promise<QueryResult> {
    return dataOf(await this.api.POST('/api/v1/query', { body: { sql, ...options } }));
  }
}

function pathOf(run: Run | string): { path: { id: string } } {
  return { path: { id: typeof run === 'string' ? run : run.id } };
}

/** A proxy in front of the server can answer with anything, so `error` need not be a problem's details. */
function dataOf<Data>({
  data,
  error,
  response,
}: {
  data?: Data;
  error?: ProblemDetails | string;
  response: Response;
}): Data {
  if (data !== undefined) return data;
  if (typeof error === 'object' && 'code' in error) throw new TidegateApiError(error);
  const detail = `${response.url} answered ${response.status}, and not as Tidegate does.`;
  throw new TidegateApiError({ status: response.status, code: 'server_unreachable', detail });
}

/** `fetch` throws a TypeError where it gets no answer. */
function mayPass(error: unknown): boolean {
  return error instanceof TidegateApiError ? PASSING_STATUSES.includes(error.status) : error instanceof TypeError;
}

/** Ends early if the signal aborts, for which the next request then throws. */
function pause(ms: number, signal: AbortSignal | undefined): Promise<void> {
  return new Promise((resolve) => {
    const end = () => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', end);
      resolve();
    };
    const timer = setTimeout(end, ms);
    signal?.addEventListener('abort', end);
  });
}
