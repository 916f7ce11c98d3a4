import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, it } from 'vitest';
import { bankNight, deliver } from '../examples/bank.data.js';
import { Api, eventually, flowOf, outcomes, taskOf } from './support/api.js';
import { findProgram } from './support/private.servers.js';
import { inEachMode, ROOT } from './support/project.folder.js';
import { copies, loads, medallion } from './support/projects.js';
import { startReceiver } from './support/receivers.js';
import { useWorld } from './support/world.js';

const POSITIVE = '(CONSTRAINT positive EXPECT (amount > 0) ON VIOLATION FAIL UPDATE)';
const waive = (rule: string, rows: string) => ({ waive: [{ rule, rows }], reason: 'ticket 7' });

inEachMode('waivers', (mode) => {
  const world = useWorld(mode);
  const stream = `${loads('bronze')} CREATE TEMPORARY VIEW stamped AS SELECT *, current_timestamp() AS at, uuid() AS key FROM STREAM(bronze);
    CREATE STREAMING TABLE silver ${POSITIVE} AS SELECT * FROM STREAM(stamped)`;
  const deploy = (p: string) => world.deploy({ pipelines: { p }, jobs: { job: 'p' } });

  it.each([
    ['quarantine', [1], [2]],
    ['accept', [1, 2], []],
  ])('gets a stream past a poison row with no full refresh, and is then spent: %s', async (rows, kept, dropped) => {
    await deploy(stream);
    world.deliver('monday', [
      [1, 1],
      [2, -1],
    ]);
    const run = await world.api.repair(await world.api.run('job'), waive('silver.positive', rows));
    expect(flowOf(run, 'silver')).toMatchObject({
      ...{ state: 'SUCCESS', rows_in: 2, rows_written: kept.length, rows_dropped: dropped.length },
      expectations: [{ failed: 1, waived: 1 }],
      waivers: [{ rule: 'positive', rows, by: expect.stringMatching(/^local:/), reason: 'ticket 7' }],
    });
    expect([await world.api.values('silver'), await world.api.values('quarantine(silver)')]).toEqual([kept, dropped]);

    world.deliver('the same row again', [[2, -1]]);
    expect(outcomes(await world.api.run('job'))).toEqual({ p: 'validation_failed' });
  });

  it("fails Tuesday's rows when Monday's failure is waived on Wednesday, even one just like Monday's", async () => {
    await deploy(stream);
    world.deliver('monday', [[1, -1]]);
    const monday = await world.api.run('job');
    world.deliver('tuesday', [
      [1, -1],
      [2, -2],
      [3, 3],
    ]);
    const tuesday = await world.api.run('job');

    const flow = flowOf(await world.api.repair(monday, waive('silver.positive', 'accept')), 'silver');
    expect([flow.state, flow.expectations, flow.offending_rows.rows.map(([id]) => id).sort()]).toMatchObject([
      'FAILED',
      [{ failed: 3, waived: 1 }],
      [1, 2],
    ]);
    await world.api.repair(tuesday, waive('silver.positive', 'quarantine'));
    expect([await world.api.values('silver'), await world.api.values('quarantine(silver)')]).toEqual([[3], [1, 1, 2]]);
  });

  it("covers a view's same rows on later nights, however many, and nothing new; and the pass says so", async () => {
    const validate = (rule = POSITIVE) =>
      `CREATE MATERIALIZED VIEW checked ${rule} AS SELECT *, now() AS checked_at FROM bronze`;
    await world.deploy(medallion({ pipelines: { validate: validate() } }));
    world.deliver(
      'monday',
      Array.from({ length: 150 }, (_, id) => [id, -1]),
    );
    await world.api.repair(await world.api.run('nightly'), waive('checked.positive', 'accept'));
    world.deliver('tuesday', [[200, 1]]);
    expect(taskOf(await world.api.runGreen('nightly'), 'publish').inputs[0].waivers).toMatchObject([
      { dataset: 'main.default.checked', rule: 'positive', reason: 'ticket 7' },
    ]);

    world.deliver('wednesday', [[201, -1]]);
    expect(flowOf(await world.api.run('nightly'), 'checked').expectations).toMatchObject([
      { failed: 151, waived: 150 },
    ]);
    await world.deploy(medallion({ pipelines: { validate: validate(POSITIVE.replace('>', '>=')) } }));
    expect(flowOf(await world.api.run('nightly'), 'checked').expectations).toMatchObject([{ failed: 151, waived: 0 }]);
  });

  it('needs a reason and a rule that failed, and changes nothing in a dry run', async () => {
    await world.deploy(medallion());
    world.deliver('bad', [[1, -1]]);
    const run = await world.api.run('nightly');
    const repair = async (body) => (await world.api.request('POST', `/runs/${run.id}/repair`, body)).body;
    expect((await repair({ ...waive('checked.in_credit', 'accept'), reason: ' ' })).detail).toContain('needs a reason');
    expect(await repair(waive('checked.in_credt', 'accept'))).toMatchObject({
      code: 'unknown_rule',
      detail: expect.stringContaining('"checked.in_credit"'),
    });
    expect(await repair({ ...waive('checked.in_credit', 'accept'), dry_run: true })).toMatchObject({
      tasks: ['ingest', 'validate', 'publish'],
      waivers: [{ rule: 'in_credit' }],
    });
    expect(await world.api.ok('GET', `/runs/${run.id}`)).toEqual(run);
    expect((await world.api.repair(run)).state).toBe('FAILED');
  });
});

inEachMode('tokens', (mode) => {
  const world = useWorld(mode);
  const withToken = async (name: string, role: string, read_rows?: boolean) =>
    new Api(world.api.url, (await world.api.ok('POST', '/tokens', { name, role, read_rows })).token);

  it('opens each route to the roles that may use it, and to no other', async () => {
    const { paths } = (await (await fetch(`${world.api.url}/api/v1/openapi.json`)).json()) as any;
    const routes = Object.entries<object>(paths).flatMap(([route, methods]) =>
      route.startsWith('/api')
        ? Object.keys(methods).map((method) => [method.toUpperCase(), route.slice(7)] as const)
        : [],
    );
    const openTo = async (api: Api) => {
      const headers = { authorization: `Bearer ${api.token}` };
      const statuses = await Promise.all(
        routes.map(async ([method, route]) => {
          const response = await fetch(`${api.url}/api/v1${route}`, { method, headers });
          return response.arrayBuffer().then(() => response.status);
        }),
      );
      return routes.filter((_, index) => statuses[index] !== 403).map((route) => route.join(' '));
    };
    const viewer = await openTo(await withToken('v', 'viewer'));
    const beyondViewer = async (api: Api) => (await openTo(api)).filter((route) => !viewer.includes(route)).sort();

    expect(
      viewer.filter(
        (route) =>
          !/^GET \/(pipelines|jobs|runs|tables|views|alerts|rules|quality|overview|workers|holds|backfills|erasures)|^(GET|POST|DELETE) \/(session|sso\/(start|callback|login))$/.test(
            route,
          ) || /logs|quarantine/.test(route),
      ),
    ).toEqual([]);
    expect(await beyondViewer(await withToken('r', 'viewer', true))).toEqual([
      'GET /runs/{id}/tasks/{key}/logs',
      'GET /tables/{name}/quarantine',
      'GET /tables/{name}/quarantine/export',
      'POST /query',
      'POST /rules/try',
    ]);
    expect(
      (await beyondViewer(await withToken('p', 'operator', true))).filter((route) => /POST .*quarantine/.test(route)),
    ).toHaveLength(2);
    expect(await beyondViewer(await withToken('d', 'developer'))).toEqual([
      'POST /projects/{name}/diff',
      'POST /projects/{name}/preview',
    ]);
    expect(await beyondViewer(await withToken('o', 'operator'))).toEqual([
      'GET /audit',
      'GET /doctor',
      ...[
        'alerts/{id}/dismiss',
        'alerts/{id}/resend',
        'backfills/{id}/cancel',
        'backfills/{id}/repair',
        'destinations/{name}/dismiss',
        'destinations/{name}/test',
        'holds',
        'jobs/{name}/backfills',
        'jobs/{name}/pause',
        'jobs/{name}/resume',
        'jobs/{name}/runs',
        'pipelines/{name}/pause',
        'pipelines/{name}/resume',
        'projects/{name}/diff',
        'projects/{name}/preview',
        'runs/{id}/cancel',
        'runs/{id}/repair',
        'tables/{name}/retract',
        'tables/{name}/rewind',
        'verify',
      ].map((route) => `POST /${route}`),
    ]);
    expect(await openTo(await withToken('a', 'admin'))).toHaveLength(routes.length);
    expect(await openTo(await withToken('b', 'admin', false))).not.toContain('GET /backup');
  });

  it('shows no value of a row to a token without that right: not in samples, errors, events or alerts', async () => {
    const from = (schema = '') => `read_files('in.csv'${schema})`;
    const p =
      copies('a', from(), "CONSTRAINT r EXPECT (v = '') ON VIOLATION FAIL UPDATE") +
      copies('b', from(", schema => 'v INT'"));
    const alerts = [{ events: ['task_failed'], to: ['d'], include_rows: true }];
    await world.deploy({
      pipelines: { p, q: copies('c', `(SELECT CAST(v AS INT) AS v FROM ${from()})`) },
      jobs: { job: { tasks: { p: { pipeline: 'p' }, q: { pipeline: 'q' } }, alerts } },
      extra: { destinations: { d: { webhook: '${secret.UNSET}' } } },
    });
    world.folder.write({ 'in.csv': 'v\nhunter2\n' });
    const operator = await withToken('o', 'operator');
    const { id } = await operator.run('job');
    const mentions = (api: Api) =>
      Promise.all(
        [`/runs/${id}`, '/runs', '/alerts', `/runs/${id}/events`].map(async (route) =>
          JSON.stringify(await api.ok('GET', route)).includes('hunter2'),
        ),
      );
    expect([await mentions(operator), await mentions(world.api)]).toEqual([
      [false, false, false, false],
      [true, true, true, false],
    ]);
  });

  it('stores only hashes, revokes at once, and logs who did what and why', async () => {
    await world.deploy(medallion());
    const operator = await withToken('night-shift', 'operator');
    expect(JSON.stringify(await world.database.rows('SELECT * FROM tokens, audit_log'))).not.toContain(operator.token);
    expect((await world.api.request('POST', '/tokens', { name: 'night-shift', role: 'admin' })).body.code).toBe(
      'token_exists',
    );
    world.deliver('bad', [[1, -1]]);
    const run = await operator.run('nightly', { reason: 'by hand' });
    await operator.repair(run, waive('checked.in_credit', 'accept'));
    for (const verb of ['pause', 'resume']) await operator.ok('POST', `/jobs/nightly/${verb}`, { reason: verb });
    await world.api.ok('DELETE', '/tokens/night-shift?reason=left');
    expect((await operator.request('GET', '/runs')).status).toBe(401);

    const { items } = await world.api.ok('GET', '/audit');
    expect(
      items.reverse().map(({ actor, action, subject, reason }) => [actor.split(':')[0], action, subject, reason]),
    ).toEqual([
      ['local', 'project.deploy', 'test', null],
      ['local', 'token.create', 'night-shift', null],
      ['night-shift', 'run.start', run.id, 'by hand'],
      ['night-shift', 'run.repair', run.id, 'ticket 7'],
      ['night-shift', 'job.pause', 'nightly', 'pause'],
      ['night-shift', 'job.resume', 'nightly', 'resume'],
      ['local', 'token.revoke', 'night-shift', 'left'],
    ]);
  });
});

describe.skipIf(!findProgram('curl'))('the guide for whoever is on call', () => {
  const world = useWorld('embedded');

  it('has curl examples that work, in their order, on a bad night of the bank example', async () => {
    const example = (name: string) => readFileSync(path.join(ROOT, 'examples/bank', name), 'utf8');
    const files = Object.fromEntries(
      ['tidegate.yml', 'pipelines/ingest.sql', 'pipelines/validate.sql', 'pipelines/publish.sql'].map((name) => [
        name,
        example(name),
      ]),
    );
    const { url, requests } = await startReceiver();
    files['tidegate.yml'] +=
      `    alerts: [{ events: [validation_failed], to: [oncall] }]\ndestinations: { oncall: { webhook: "${url}" } }`;
    await world.api.ok('PUT', '/projects/bank', { files });
    const night = bankNight(new Date('2026-01-05'));
    await deliver(world.folder.path, [night.transactions[0], night.control]);
    const run = await world.api.run('nightly');
    await eventually(() => expect(requests).toHaveLength(1));

    const { token } = await world.api.ok('POST', '/tokens', { name: 'oncall', role: 'operator', read_rows: true });
    const env = {
      PATH: process.env.PATH,
      API: `${world.api.url}/api/v1`,
      TOKEN: token,
      RUN: run.id,
      ALERT: requests[0]!.json.id,
    };
    const examples = [
      ...readFileSync(path.join(ROOT, 'docs/guides/on-call.md'), 'utf8').matchAll(/^curl .*(?:\n {2}.*)*/gm),
    ].map(([command]) => command);
    const states: string[] = [];
    for (const command of examples) {
      // Only a run that is under way can be canceled.
      const paused = command.includes('/cancel') ? world.pauseAt('before_reads', 'ingest') : undefined;
      if (paused) await world.api.ok('POST', `/runs/${run.id}/repair`).then(() => paused);
      const { stdout } = await promisify(execFile)('bash', ['-c', command], { env });
      expect(JSON.parse(stdout).code, command).toBeUndefined();
      (await paused)?.();
      states.push((await world.api.finished(run)).state);
    }
    expect([examples.length > 8, [...new Set(states)]]).toEqual([true, ['FAILED', 'CANCELED', 'SUCCESS']]);
  });
});
