import { once } from 'node:events';
import { createServer } from 'node:http';
import { messageOf, type Settings } from '@tidegate/core';
import { cannotListen } from '../http/listen.error.js';
import type { HealthChecker } from './health.checker.js';

/** `/healthz` and `/readyz` for a worker, which has no API. Returns the function that stops it. */
export async function serveProbes(health: HealthChecker, settings: Settings): Promise<() => void> {
  const server = createServer(({ url }, response) => {
    const answer = (status: number, body: object) =>
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    if (url !== '/healthz' && url !== '/readyz') {
      answer(404, { code: 'route_not_found', detail: 'A worker has only /healthz and /readyz.' });
      return;
    }
    const probe = async () => {
      if (url === '/healthz') health.requireAlive();
      else await health.requireReady();
    };
    probe().then(
      () => answer(200, { status: 'ok' }),
      (error: unknown) => answer(503, { code: 'not_ready', detail: messageOf(error) }),
    );
  });
  await once(server.listen(settings.port, settings.host), 'listening').catch(cannotListen(settings));
  return () => server.close().closeAllConnections();
}
