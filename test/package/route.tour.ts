import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect, onTestFinished } from 'vitest';
import { Api } from '../support/api.js';
import { Visitor } from '../support/oidc.provider.js';
import { leaveTableBehind, tourFiles } from './project.js';

/**
 * Calls each route of a server that has just started on the tour's project, and expects each to succeed. Returns the
 * routes that it called, as the OpenAPI document names them. A new route needs a `call` here.
 */
export async function callEveryRoute(url: string, token: string, hookUrl: string): Promise<Set<string>> {
  const api = new Api(url, token);
  const called = new Set<string>();

  /** `route` is a method and a path of the document, without /api/v1. `values` fill the path's {parameters} in order. */
  async function call(route: string, values: (string | number)[] = [], body?: object) {
    const [method = '', template = ''] = route.split(' ');
    const prefix = ['/healthz', '/readyz', '/metrics'].includes(template) ? '' : '/api/v1';
    const unused = [...values];
    const response = await fetch(url + prefix + template.replace(/\{\w+\}/g, () => String(unused.shift())), {
      method,
      headers: { authorization: `Bearer ${token}`, 'x-tidegate-console': '1' },
      body: body && JSON.stringify(body),
    });
    const text = await response.text();
    expect(response.ok, `${route} answered ${response.status}: ${text.slice(0, 500)}`).toBe(true);
    called.add(route);
    return response.headers.get('content-type')?.includes('json') ? JSON.parse(text) : text;
  }
  const get = async (paths: string[], ...values: string[]) => {
    for (const path of paths) await call(`GET ${path}`, values);
  };
  const why = { reason: 'A test' };

  // Definitions
  const files = Object.entries(tourFiles(hookUrl)).filter(([name]) => !name.startsWith('in/'));
  await call('PUT /projects/{name}', ['tour'], { files: Object.fromEntries(files) });
  for (const [kind, body] of Object.entries({
    pipelines: { sql: 'CREATE MATERIALIZED VIEW one AS SELECT 1 AS n' },
    jobs: { tasks: { step: { condition: 'true' } } },
    destinations: { webhook: hookUrl },
    rules: { constraint: 'id > 0' },
  })) {
    await call(`PUT /${kind}/{name}`, ['spare'], body);
    await get([`/${kind}`, `/${kind}/{name}`], 'spare');
    if (kind === 'rules') await get(['/rules/{name}/versions'], 'spare');
    await call(`DELETE /${kind}/{name}`, ['spare']);
  }
  for (const verb of ['pause', 'resume']) {
    await call(`POST /jobs/{name}/${verb}`, ['nightly']);
    await call(`POST /pipelines/{name}/${verb}`, ['live']);
  }

  // Runs
  const green = await api.finished(await call('POST /jobs/{name}/runs', ['nightly']));
  expect(green.state).toBe('SUCCESS');
  const failed = await api.run('failing');
  await get(['/runs', '/runs/{id}', '/runs/{id}/events'], failed.id);
  await get(['/runs/{id}/tasks/{key}/source', '/runs/{id}/tasks/{key}/logs'], failed.id, 'step');
  await api.finished(await call('POST /runs/{id}/repair', [failed.id]));
  await call('POST /runs/{id}/cancel', [(await api.start('waiting')).id]);
  await get(['/jobs/{name}/missed', '/jobs/{name}/graph', '/jobs/{name}/history'], 'nightly');

  // Tables and their quality
  const ofTable = ['', '/versions', '/lineage', '/columns', '/days', '/evidence', '/quarantine', '/quarantine/export'];
  await get(['/tables', '/views', ...ofTable.map((rest) => `/tables/{name}${rest}`)], 'bronze');
  await get(['/quality/pass-rates', '/quality/summary', '/quality/dropped', '/quality/health']);
  for (const action of ['preview', 'diff', 'inputs'])
    await call(`POST /projects/{name}/${action}`, ['tour'], { files: Object.fromEntries(files), table: 'bronze' });
  await call('POST /rules/try', [], { constraint: 'id > 1' });
  await call('POST /tables/{name}/quarantine/replay', ['bronze'], { where: 'id = 2', set: { amount: '20' } });
  await call('POST /tables/{name}/quarantine/discard', ['bronze'], why);
  await call('POST /tables/{name}/retract', ['bronze'], { file: 'in/2.csv', ...why });
  expect((await call('POST /query', [], { sql: 'SELECT id FROM bronze ORDER BY id' })).rows).toEqual([[1], [2]]);

  // The past
  await call('POST /tables/{name}/correct', ['bronze'], { where: 'id = 1', set: { amount: '11' }, ...why });
  const erasure = await call('POST /tables/{name}/erase', ['bronze'], {
    column: 'id',
    values: [2],
    force: true,
    ...why,
  });
  await get(['/erasures', '/erasures/{id}'], erasure.id);
  await call('POST /tables/{name}/rewind', ['bronze'], { version: 0, force: true, ...why });
  const dates = { from: '2026-01-01', to: '2026-01-02' };
  const backfill = await call('POST /jobs/{name}/backfills', ['waiting'], dates);
  await get(['/backfills', '/backfills/{id}'], backfill.id);
  await api.backfillEnded(await call('POST /backfills/{id}/cancel', [backfill.id]));
  await call('POST /backfills/{id}/repair', [backfill.id], { dry_run: true });
  await call('DELETE /tables/{name}', [await leaveTableBehind(api)]);

  // Alerts
  const alertId = (await call('GET /alerts')).items[0].alert_id;
  await call('POST /alerts/{id}/dismiss', [alertId], { destination: 'dead' });
  await call('POST /alerts/{id}/resend', [alertId]);
  await call('POST /destinations/{name}/dismiss', ['dead']);
  await call('POST /destinations/{name}/test', ['hook']);

  // Access
  await call('POST /tokens', [], { name: 'spare', role: 'viewer' });
  await call('DELETE /tokens/{name}', ['spare']);
  await call('POST /session', [], { token });
  await call('DELETE /session');
  await get(['/tokens', '/session', '/audit']);

  // Single sign-on. The visitor follows the redirects from /sso/start to the provider, and back to /sso/callback.
  const verifier = 'a'.repeat(43);
  const challenge = createHash('sha256').update(verifier).digest('hex');
  const command = createServer((_request, response) => response.end()).listen(0, '127.0.0.1');
  await once(command, 'listening');
  onTestFinished(() => command.close().closeAllConnections());
  const { port } = command.address() as AddressInfo;
  const landed = await new Visitor().visit(`${url}/api/v1/sso/start?port=${port}&challenge=${challenge}`);
  called.add('GET /sso/start').add('GET /sso/callback');
  await call('POST /sso/login', [], { code: landed.url.searchParams.get('code'), verifier });
  await call('DELETE /sso/people/{name}', ['engineer@example.com']);
  await call('DELETE /sso/login');

  // Upkeep and health
  const hold = await call('POST /holds', [], { table: 'bronze', ...why });
  await get(['/holds', '/backup', '/overview', '/workers', '/doctor', '/healthz', '/readyz']);
  await call('DELETE /holds/{id}', [hold.id]);
  await call('POST /upkeep');
  await call('POST /verify');
  expect(await call('GET /metrics')).toContain('# TYPE tidegate_');
  return called;
}

/** The routes of the server's own OpenAPI document. */
export async function documentedRoutes(url: string): Promise<string[]> {
  const { paths } = (await (await fetch(`${url}/api/v1/openapi.json`)).json()) as { paths: Record<string, object> };
  return Object.entries(paths).flatMap(([path, operations]) =>
    Object.keys(operations).map((method) => `${method.toUpperCase()} ${path.replace('/api/v1', '')}`),
  );
}
