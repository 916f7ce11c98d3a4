import http from 'node:http';
import https from 'node:https';
import { routeTo } from './http.route.js';

const SEND_TIMEOUT_MS = 10_000;
/** By Standard Webhooks, a receiver that answers this wants no more tries. */
const GONE = 410;

/** A receiver's answer with a status other than 2xx. */
export class Refusal extends Error {
  /** Whether the receiver wants no more tries. */
  readonly isFinal: boolean;

  constructor(
    readonly status: number,
    readonly retryAfter: string | undefined,
  ) {
    super(`It answered ${status}${status >= 300 && status < 400 ? ', a redirect, which is not followed' : ''}.`);
    this.isFinal = status === GONE;
  }
}

/**
 * Posts JSON, and throws unless the status is 2xx. The answer's body is never read, so a destination can't be used to
 * look into the network.
 */
export async function postJson(
  target: string,
  body: string,
  headers: Record<string, string> = {},
  stopped?: AbortSignal,
): Promise<void> {
  const url = new URL(target);
  const timeout = AbortSignal.timeout(SEND_TIMEOUT_MS);
  const signal = stopped ? AbortSignal.any([timeout, stopped]) : timeout;
  const route = await routeTo(url, signal);
  const response = await new Promise<http.IncomingMessage>((resolve, reject) => {
    const options: http.RequestOptions = {
      method: 'POST',
      headers: { 'content-type': 'application/json', 'user-agent': 'Tidegate', ...headers },
      signal,
      ...route,
    };
    const client = url.protocol === 'https:' ? https : http;
    const request = client.request(url, options, resolve);
    request.on('error', (error) => {
      const isTimeout = timeout.aborted;
      reject(isTimeout ? new Error(`It did not answer in ${SEND_TIMEOUT_MS / 1000} s.`) : error);
    });
    request.end(body);
  });
  response.destroy();
  const status = response.statusCode ?? 0;
  if (status < 200 || status >= 300) throw new Refusal(status, response.headers['retry-after']);
}
