import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { Api, flowOf } from '../support/api.js';
import { command } from '../support/command.js';
import { hasServers } from '../support/project.folder.js';
import { projectFiles, tasksOf } from '../support/projects.js';
import { startReceiver } from '../support/receivers.js';
import { settableClock, useWorld } from '../support/world.js';

const source = (folder: string) => `read_files('${folder}', format => 'csv', schema => 'id INT, note STRING')`;

// Each value says where it is, so that an answer which has one has leaked it.
const SECRET = 'of-the-secret-table';
const DROPPED = 'dropped-from-gold';
const REJECTED = 'rejected-by-the-gate';

function project(hook = 'http://127.0.0.1:9') {
  const nightly = {
    tasks: tasksOf('ingest > validate'),
    alerts: [{ events: ['task_failed'], to: ['hook'], include_rows: true }],
  };
  return {
    pipelines: {
      hr: `CREATE STREAMING TABLE salaries (CONSTRAINT ok EXPECT (id > 0) ON VIOLATION DROP ROW) AS SELECT id, note FROM STREAM ${source('hr')};
           CREATE VIEW everything AS SELECT * FROM salaries;
           CREATE VIEW gold.headcount AS SELECT count(*) AS people FROM everything;`,
      broken: 'CREATE MATERIALIZED VIEW gold.numbers AS SELECT CAST(note AS INT) AS number FROM salaries;',
      strict:
        'CREATE MATERIALIZED VIEW audited (CONSTRAINT none EXPECT (id IS NULL) ON VIOLATION FAIL UPDATE) AS SELECT * FROM other;',
      other: `CREATE MATERIALIZED VIEW other AS SELECT id, note FROM ${source('hr')};`,
      ingest: `CREATE STREAMING TABLE gold.sales (CONSTRAINT ok EXPECT (id > 0) ON VIOLATION DROP ROW) AS SELECT id, note FROM STREAM ${source('in')};`,
      validate:
        'CREATE MATERIALIZED VIEW gold.checked (CONSTRAINT small EXPECT (id < 100) ON VIOLATION FAIL UPDATE) AS SELECT * FROM gold.sales;',
    },
    jobs: {
      nightly,
      people: {
        ...nightly,
        tasks: {
          ...tasksOf('hr > broken, other > strict'),
          print: { command: ['cat', 'hr/1.csv', 'missing'], depends_on: ['hr'] },
          pick: { values: 'SELECT max(note) AS note FROM salaries', depends_on: ['hr'] },
          pass_on: { job: 'inner', parameters: { note: '{{tasks.pick.values.note}}' }, depends_on: ['pick'] },
          each: { job: 'middle', for_each: { note: 'SELECT note FROM salaries' }, depends_on: ['hr'] },
        },
      },
      middle: { parameters: { note: '' }, tasks: { inherit: { job: 'inner' } } },
      inner: { parameters: { note: '' }, tasks: { fail: { condition: 'CAST(:note AS INT) > 0' } } },
    },
    extra: { destinations: { hook: { webhook: hook } } },
  };
}

describe("a token's limits", () => {
  const world = useWorld(hasServers ? 'servers' : 'embedded', { allowCommands: true });
  let count = 0;
  const withToken = async (grant: object) =>
    new Api(
      world.api.url,
      (await world.api.ok('POST', '/tokens', { name: `t${count++}`, role: 'operator', ...grant })).token,
    );
  const statusOf = async (api: Api, sql: string) => (await api.request('POST', '/query', { sql })).status;

  async function twoNights() {
    await world.deploy(project((await startReceiver()).url));
    world.folder.write({
      'hr/1.csv': `id,note\n1,${SECRET}\n-1,${SECRET}\n`,
      'in/1.csv': `id,note\n1,good\n-1,${DROPPED}\n`,
    });
    await world.api.runGreen('nightly');
    world.folder.write({ 'in/2.csv': `id,note\n500,${REJECTED}\n` });
    const runs = [await world.api.run('nightly'), await world.api.run('people')];
    await world.api.ok('POST', '/tables/salaries/correct', {
      where: `note = '${SECRET}'`,
      set: { id: '2' },
      reason: 'Typo',
    });
    await world.api.ok('POST', '/tables/gold.sales/quarantine/discard', {
      where: `note = '${DROPPED}'`,
      reason: 'Test data',
    });
    return runs;
  }

  /** Calls every route of the OpenAPI document, about each table and run, and gives the text of each answer. */
  async function callEveryRoute(api: Api, runs): Promise<[route: string, text: string][]> {
    const { paths } = JSON.parse(readFileSync('docs/openapi.json', 'utf8'));
    const files = projectFiles(project());
    for (const name of ['hr', 'ingest'])
      files[`pipelines/${name}.sql`] = files[`pipelines/${name}.sql`]!.replace('id > 0', 'id > 900');
    const tables = ['salaries', 'gold.sales', 'gold.checked', 'gold.numbers', 'audited'];
    const [alert] = (await world.api.ok('GET', '/alerts')).items;
    const change = { dry_run: true, reason: 'A walk' };
    const bodiesByHandler = {
      query: [
        ...tables,
        'everything',
        'salaries VERSION AS OF 0',
        'gold.sales VERSION AS OF 1',
        'quarantine(salaries)',
        'quarantine(gold.sales)',
        source('hr'),
        source('in'),
        'system.audit',
        'system.runs',
        'system.pipeline_events',
        "event_log('broken')",
        'gold.headcount, everything',
      ].map((from) => ({ sql: `SELECT * FROM ${from}` })),
      tryRule: [
        { constraint: 'id IS NULL' },
        ...tables.map((table) => ({ constraint: 'id IS NULL', tables: [table] })),
      ],
      preview: tables.map((table) => ({ files, table })),
      inputs: tables.map((table) => ({ files, table })),
      diff: [{ files }],
      deployProject: [{ files }],
      correctRows: [{ ...change, where: 'true', set: { id: 'id + 1' } }],
      replayQuarantine: [change],
      discardQuarantine: [change],
      repairRun: [change],
    };
    const valuesOf = (route: string): Record<string, string>[] => {
      if (route.includes('/tables/{name}')) return tables.map((name) => ({ name }));
      if (route.includes('/runs/{id}'))
        return runs.flatMap(({ id }) => ['print', 'broken'].map((key) => ({ id, key })));
      return [{ name: route.includes('/projects/') ? 'test' : 'absent', id: alert.alert_id }];
    };

    const answers: [string, string][] = [];
    for (const [route, methods] of Object.entries<any>(paths)) {
      for (const [method, { operationId }] of Object.entries<any>(methods)) {
        for (const values of valuesOf(route)) {
          for (const body of bodiesByHandler[operationId] ?? [method === 'get' ? undefined : {}]) {
            const url =
              api.url +
              route.replace(/{(\w+)}/g, (_, name) => values[name] ?? 'absent') +
              (method === 'put' ? '?dry_run=true' : '');
            const response = await fetch(url, {
              method: method.toUpperCase(),
              headers: { authorization: `Bearer ${api.token}` },
              body: JSON.stringify(body),
            });
            answers.push([operationId, await response.text()]);
          }
        }
      }
    }
    return answers;
  }

  it('have a decision on every route of the OpenAPI document', () => {
    const { paths } = JSON.parse(readFileSync('docs/openapi.json', 'utf8'));
    const operations = Object.values<object>(paths).flatMap((methods) => Object.values(methods));
    expect(operations.filter((operation) => !operation['x-rows']).map(({ operationId }) => operationId)).toEqual([]);
    expect(operations.length).toBeGreaterThan(80);
  });

  it('hold on every route, and the routes that show rows to others are those whose decision says so', async () => {
    const runs = await twoNights();
    const leaks = async (grant: object, values: string[]) => {
      const answers = await callEveryRoute(await withToken({ role: 'admin', ...grant }), runs);
      return [
        ...new Set(answers.filter(([, text]) => values.some((value) => text.includes(value))).map(([route]) => route)),
      ];
    };
    expect(await leaks({ tables: ['gold.*', 'system.*'] }, [SECRET])).toEqual([]);
    expect(await leaks({ passed_only: true }, [DROPPED, REJECTED])).toEqual([]);

    const showing = await leaks({}, [SECRET, DROPPED, REJECTED]);
    expect(showing).toEqual(
      expect.arrayContaining([
        'query',
        'tryRule',
        'preview',
        'diff',
        'inputs',
        'getRun',
        'listRuns',
        'getOverview',
        'listAlerts',
        'listAudit',
        'getEvidence',
        'listQuarantine',
        'exportQuarantine',
        'correctRows',
        'listTaskLogs',
        'getBackup',
      ]),
    );
    const { paths } = JSON.parse(readFileSync('docs/openapi.json', 'utf8'));
    const saidToHaveNone = Object.values<object>(paths)
      .flatMap((methods) => Object.values(methods))
      .filter((operation) => operation['x-rows'] === 'none');
    expect(saidToHaveNone.map(({ operationId }) => operationId).filter((route) => showing.includes(route))).toEqual([]);
  });

  it('give all that they name, and a view gives what it reads', async () => {
    const [night] = await twoNights();
    const api = await withToken({ tables: ['GOLD.*', 'system.runs'] });
    expect(await api.values('gold.sales')).toEqual([1, 500]);
    expect(await api.values('quarantine(gold.sales)', 'note')).toEqual([DROPPED]);
    expect(await api.values('gold.headcount', 'people')).toEqual([1]);
    expect(await api.rows('SELECT count(*) FROM system.runs')).toEqual([[6]]);
    expect(flowOf(await api.ok('GET', `/runs/${night.id}`), 'checked').offending_rows.rows[0]).toContain(REJECTED);
    expect((await api.ok('POST', '/rules/try', { constraint: 'id > 1' })).tables.map(({ table }) => table)).toEqual([
      'main.gold.checked',
      'main.gold.sales',
    ]);
    expect(
      (await api.ok('POST', '/projects/test/preview', { files: projectFiles(project()), table: 'gold.checked' })).state,
    ).toBe('FAILED');
    expect((await api.request('POST', '/query', { sql: 'SELECT * FROM salaries' })).body).toMatchObject({
      status: 403,
      detail: expect.stringContaining('salaries is beyond your limit (only GOLD.*, system.runs)'),
    });
    expect(await statusOf(api, 'SELECT * FROM system.expectations')).toBe(403);
  });

  it('make every query of a passed_only token a passed read', async () => {
    await twoNights();
    const api = await withToken({ role: 'viewer', passed_only: true });
    expect(await api.ok('POST', '/query', { sql: 'SELECT id FROM gold.sales', passed: false })).toMatchObject({
      rows: [[1]],
      passes: [{ gate: 'validate' }],
    });
    expect(await statusOf(api, 'SELECT * FROM system.expectations')).toBe(200);
  });

  it('keep an admin from making a token or a pipeline that has none', async () => {
    const api = await withToken({ role: 'admin', tables: ['gold.*'] });
    const files = projectFiles(project());
    expect((await api.request('POST', '/tokens', { name: 'wide', role: 'admin' })).status).toBe(403);
    expect((await api.request('PUT', '/projects/test', { files })).status).toBe(403);
    expect((await api.request('PUT', '/projects/test?dry_run=true', { files })).status).toBe(200);
  });

  it('are refused where they are miswritten', async () => {
    for (const grant of [
      { tables: [] },
      { tables: ['a.b.c.d'] },
      { tables: ['*gold'] },
      { expires_at: 'soon' },
      { expires_at: '2001-01-01' },
    ])
      expect((await world.api.request('POST', '/tokens', { name: 'a', role: 'viewer', ...grant })).status).toBe(400);
  });

  it('can be given and seen with the command', async () => {
    const made = await command(
      world,
      'tokens',
      'create',
      'bi',
      '--role',
      'viewer',
      '--table',
      'gold.*,rates',
      '--passed-only',
      '--expires',
      '2090-01-31',
    );
    expect(made.stderr).toBe(
      'The viewer token bi can read the rows that have passed, in gold.* and rates. It expires at 2090-01-31 00:00:00 UTC. It is not shown again.\n',
    );
    expect((await command(world, 'tokens')).stdout).toMatch(
      /bi +viewer +gold\.\*, rates \(passed only\) .* 2090-01-31 00:00:00/,
    );
  });
});

describe('a token with expires_at', () => {
  const clock = settableClock();
  const world = useWorld(hasServers ? 'servers' : 'embedded', { clock });

  it('stops working then, and so does its session', async () => {
    const { token } = await world.api.ok('POST', '/tokens', {
      name: 'brief',
      role: 'viewer',
      expires_at: '2020-01-01T02:00:00+01:00',
    });
    const api = new Api(world.api.url, token);
    const signIn = await api.request('POST', '/session', { token }, { 'x-tidegate-console': '1' });
    const cookie = signIn.headers.getSetCookie()[0]!.split(';')[0]!;
    const statuses = async () => [
      (await api.request('GET', '/jobs')).status,
      (await fetch(`${api.url}/api/v1/jobs`, { headers: { cookie } })).status,
    ];
    clock.advance(3599);
    expect(await statuses()).toEqual([200, 200]);
    clock.advance(1);
    expect(await statuses()).toEqual([401, 401]);
    expect((await api.request('GET', '/jobs')).body.detail).toContain(
      'The token brief expired at 2020-01-01T01:00:00.000Z.',
    );
  });
});
