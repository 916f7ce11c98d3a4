import { messageOf, systemCodeOf, TidegateError } from '@tidegate/core';
import type { ProblemDetails } from '@tidegate/server';

export interface Endpoint {
  url: string;
  token: string | undefined;
}

export interface EndpointSource {
  find(): Promise<Endpoint>;
  /** Called when the endpoint doesn't answer. Resolves to whether it is worth finding one again. */
  lost(): Promise<boolean>;
}

export class ApiError extends TidegateError {
  constructor(readonly body: ProblemDetails) {
    super(body.code, body.detail, { problems: body.problems });
  }
}

interface Call {
  body?: unknown;
  query?: Record<string, string | number | boolean | undefined>;
  headers?: Record<string, string>;
  /** Whether sending it twice would do twice as much. It is then sent again only if it never arrived. */
  once?: boolean;
}

const MAX_TRIES = 10;

export class ApiClient {
  constructor(private readonly endpoints: EndpointSource) {}

  /** Each part of the path is escaped. */
  async call<Answer>(
    method: string,
    path: readonly string[],
    { body, query = {}, headers, once }: Call = {},
  ): Promise<Answer> {
    const search = new URLSearchParams(
      Object.entries(query).flatMap(([key, value]): [string, string][] =>
        value === undefined ? [] : [[key, String(value)]],
      ),
    );
    const route = `/api/v1/${path.map(encodeURIComponent).join('/')}?${search.toString()}`;
    for (let tries = 1; ; tries++) {
      const { url, token } = await this.endpoints.find();
      let answer: { ok: boolean; status: number; text: string };
      try {
        const response = await fetch(url.replace(/\/+$/, '') + route, {
          method,
          headers: {
            'content-type': 'application/json',
            ...(token && { authorization: `Bearer ${token}` }),
            ...headers,
          },
          body: body === undefined ? undefined : JSON.stringify(body),
          redirect: 'manual',
        });
        answer = { ok: response.ok, status: response.status, text: await response.text() };
      } catch (error) {
        const cause = error instanceof Error ? (error.cause ?? error) : error;
        const mayRepeat = !once || systemCodeOf(cause) === 'ECONNREFUSED';
        if (mayRepeat && tries < MAX_TRIES && (await this.endpoints.lost())) continue;
        throw new TidegateError(
          'server_unreachable',
          `Can't reach ${url}: ${messageOf(cause)}. Check that it runs, and TIDEGATE_URL.`,
        );
      }
      return read(url, answer) as Answer;
    }
  }
}

function read(url: string, { ok, status, text }: { ok: boolean; status: number; text: string }): unknown {
  let body: unknown;
  try {
    body = JSON.parse(text);
  } catch {
    body = undefined;
  }
  if (ok && body !== undefined) return body;
  if (typeof body === 'object' && body !== null && 'code' in body && 'detail' in body)
    throw new ApiError(body as ProblemDetails);
  throw new TidegateError(
    'server_unreachable',
    `${url} answered ${status}, and not as Tidegate does. Check TIDEGATE_URL.`,
  );
}
