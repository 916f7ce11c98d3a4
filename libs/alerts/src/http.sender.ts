import http from 'node:http';
import https from 'node:https';
import { resolveAllowed } from './address.guard.js';

export const SEND_TIMEOUT_MS = 10_000;

export class Refusal extends Error {
  constructor(
    status: number,
    readonly retryAfter: string | undefined,
  ) {
    super(`It answered ${status}${status >= 300 && status < 400 ? ', a redirect, which is not followed' : ''}.`);
  }
}

/** Resolves on a 2xx. The answer's body is never read, so a destination can't be used to look into the network. */
export async function postJson(target: string, body: string, headers: Record<string, string> = {}): Promise<void> {
  const url = new URL(target);
  const addresses = await resolveAllowed(url);
  const response = await new Promise<http.IncomingMessage>((resolve, reject) => {
    const options: http.RequestOptions = {
      method: 'POST',
      headers: { 'content-type': 'application/json', 'user-agent': 'Tidegate', ...headers },
      agent: false,
      signal: AbortSignal.timeout(SEND_TIMEOUT_MS),
      lookup: (_host, { all }, done) =>
        done(null, all ? addresses : (addresses[0]?.address ?? ''), addresses[0]?.family),
    };
    (url.protocol === 'https:' ? https : http)
      .request(url, options, resolve)
      .on('error', (error) =>
        reject(error.name === 'AbortError' ? new Error(`It did not answer in ${SEND_TIMEOUT_MS / 1000} s.`) : error),
      )
      .end(body);
  });
  response.destroy();
  const status = response.statusCode ?? 0;
  if (status < 200 || status >= 300) throw new Refusal(status, response.headers['retry-after']);
}
