import { FUNCTION_FAMILIES, SPARK_ONLY } from '@tidegate/sql';
import { describe, expect, it } from 'vitest';
import { inBothModes } from './support/project.folder.js';
import { copies, medallion, projectFiles, tasksOf } from './support/projects.js';
import { useWorld } from './support/world.js';

/** The end of the page on functions. `npm run test:spark` checks that the page names every function that Spark has. */
const MISSING_FUNCTIONS = `## Missing

No engine runs these. A \`*\` stands for any ending or beginning.

- The type \`TIME\`: \`current_time\` \`make_time\` \`time\` \`time_diff\` \`time_trunc\` \`to_time\` \`try_to_time\`
- Collations: \`collate\` \`collation\` \`collations\`
- Sessions: \`session_window\`. Find the gaps with \`lag\`, and number the sessions with a running \`sum\`.
- Sketches, geometry and other formats: \`kll_*\` \`st_*\` \`*_avro\` \`*_protobuf\` \`*_xml\`
- Reflection: \`java_method\` \`reflect\` \`try_reflect\`
- Facts about Spark itself: \`current_catalog\` \`current_database\` \`current_schema\` \`current_user\` \`input_file_block_*\` \`python_worker_logs\` \`session_user\` \`spark_partition_id\` \`sql_keywords\` \`user\` \`version\`
`;

inBothModes('the API', (mode) => {
  const world = useWorld(
    mode,
    { clock: { now: () => new Date('2026-03-04T23:59:00Z') } },
    { TIDEGATE_ADMIN_TOKEN: 'chosen' },
  );
  const trivial = { pipelines: { p: copies('t', 'range(3)') }, jobs: { job: 'p', other: 'p' } };
  const openApi = async (): Promise<any> => (await fetch(`${world.api.url}/api/v1/openapi.json`)).json();

  it('wants a token on every route but the sign-in and the two probes', async () => {
    const routes = Object.entries<object>((await openApi()).paths).flatMap(([route, methods]) =>
      Object.keys(methods).map((method) => [method.toUpperCase(), route] as const),
    );
    const open: string[] = [];
    for (const [method, route] of routes) {
      for (const headers of [{}, { authorization: 'Bearer wrong' }] as Record<string, string>[]) {
        const { status } = await fetch(world.api.url + route, { method, headers });
        if (status !== 401) open.push(`${route} ${status}`);
      }
    }
    expect(routes.length).toBeGreaterThan(15);
    expect([...new Set(open)]).toEqual([
      '/api/v1/session 200',
      '/api/v1/session 400',
      '/api/v1/sso/start 404',
      '/api/v1/sso/login 400',
      '/api/v1/sso/login 200',
      '/healthz 200',
      '/readyz 200',
    ]);
    expect((await world.api.request('GET', '/runs', undefined, { authorization: 'Bearer chosen' })).status).toBe(200);
  });

  it('has the OpenAPI document that is in the docs, and a page for it', async () => {
    await expect(`${JSON.stringify(await openApi(), null, 2)}\n`).toMatchFileSnapshot('../docs/openapi.json');
    expect(await (await fetch(`${world.api.url}/api/v1/docs`)).text()).toContain('<title>Tidegate API</title>');
  });

  it.each([
    ['GET', '/runs/nope', undefined, 404, 'run_not_found', 'nope'],
    ['GET', '/runs/%00', undefined, 400, 'invalid_request', 'id'],
    ['GET', '/nowhere', undefined, 404, 'route_not_found', '/nowhere'],
    ['GET', '/runs?state=GREEN', undefined, 400, 'invalid_request', 'must be one of: QUEUED'],
    ['GET', '/pipelines/q', undefined, 404, 'pipeline_not_found', 'Did you mean "p"?'],
    ['POST', '/jobs/jbo/runs', {}, 404, 'job_not_found', 'Did you mean "job"?'],
    ['POST', '/jobs/job/runs', '{"only":', 400, 'invalid_request', 'JSON'],
    ['POST', '/jobs/job/runs', { onyl: ['p'] }, 400, 'invalid_request', 'Did you mean "only"?'],
    ['POST', '/jobs/job/runs', { only: [] }, 400, 'invalid_request', 'must name a task'],
    ['POST', '/jobs/job/runs', { only: ['x'] }, 422, 'unknown_task', '"x"'],
    ['POST', '/jobs/job/runs', { parameters: { region: 'x' } }, 422, 'unknown_parameter', '"region"'],
    ['POST', '/jobs/job/runs', { full_refresh: ['nothing'] }, 422, 'unknown_table', '"nothing"'],
    ['POST', '/query', {}, 400, 'invalid_request', '"sql" is missing'],
    ['POST', '/query', { sql: 'SELECT * FROM t' }, 422, 'unknown_table', 'has not been written yet'],
    ['POST', '/query', { sql: "COPY t TO 'out.csv'" }, 422, 'unsupported_sql', 'only reads'],
    ['POST', '/query', { sql: 'SELECT 1; DROP TABLE t' }, 422, 'syntax_error', 'query:1:11'],
    ['POST', '/query', { sql: "SELECT * FROM read_csv('tidegate.yml')" }, 422, 'unsupported_sql', 'read_csv'],
    ['POST', '/query', { sql: "SELECT getenv('HOME')" }, 422, 'unsupported_sql', 'getenv'],
    ['PUT', '/projects/other', { files: projectFiles(trivial) }, 400, 'invalid_request', 'named test'],
  ])('answers %s %s %j with problem details', async (method, route, body, status, code, detail) => {
    await world.deploy(trivial);
    const response = await world.api.request(method, route, body);
    expect(response.headers.get('content-type')).toContain('application/problem+json');
    expect([response.status, response.body]).toMatchObject([
      status,
      { type: 'about:blank', title: expect.any(String), status, code, detail: expect.stringContaining(detail) },
    ]);
  });

  it('deploys all or nothing, removes what a project omits, and changes nothing on a dry run', async () => {
    const jobs = async () => (await world.api.ok('GET', '/jobs')).items.map(({ name }) => name);
    const { revision } = await world.deploy(trivial);
    expect(await world.deploy(trivial)).toEqual({
      revision,
      advice: [],
      added: [],
      changed: [],
      removed: [],
      renamed: [],
      warnings: [],
      tables: [],
    });

    const broken = await world.api.request('PUT', '/projects/test', {
      files: projectFiles(
        medallion({ pipelines: { publish: '\nCREATE MATERIALIZED VIEW gold AS SELECT * FROM slver' } }),
      ),
    });
    expect(broken.body.problems).toMatchObject([
      { code: 'unknown_table', file: 'pipelines/publish.sql', line: 2, column: 48 },
    ]);
    const files = projectFiles({ ...trivial, jobs: { job: 'p' } });
    expect((await world.api.ok('PUT', '/projects/test?dry_run=true', { files })).removed).toEqual(['job other']);
    expect(await jobs()).toEqual(['job', 'other']);
    await world.api.ok('PUT', '/projects/test', { files });
    expect(await jobs()).toEqual(['job']);
  });

  it('lets only its owner write a definition', async () => {
    await world.deploy(trivial);
    await world.api.ok('PUT', '/jobs/mine', { tasks: tasksOf('p') });
    const attempts = [
      ['PUT', '/jobs/job', { tasks: tasksOf('p') }],
      ['DELETE', '/pipelines/p'],
      ['PUT', '/projects/rival', { files: projectFiles({ ...trivial, name: 'rival' }) }],
      ['PUT', '/projects/test', { files: projectFiles({ ...trivial, jobs: { mine: 'p' } }) }],
    ] as const;
    for (const [method, route, body] of attempts) {
      expect(await world.api.request(method, route, body), route).toMatchObject({
        status: 409,
        body: { code: 'owned_elsewhere' },
      });
    }
  });

  it('defines, runs and deletes single pipelines and jobs, and keeps their tables and history', async () => {
    const sql = 'CREATE MATERIALIZED VIEW t AS SELECT :run_date AS day';
    await world.api.ok('PUT', '/pipelines/p', { sql, schema: 'gold' });
    await world.api.ok('PUT', '/jobs/job', { tasks: { only: { pipeline: 'p' } } });
    expect(await world.api.ok('GET', '/pipelines/p')).toMatchObject({ name: 'p', project: null, sql, schema: 'gold' });
    for (const route of ['/pipelines/p', '/jobs/job'])
      expect((await world.api.ok('PUT', route, await world.api.ok('GET', route))).changed).toEqual([]);
    const run = await world.api.runGreen('job');

    expect((await world.api.request('DELETE', '/pipelines/p')).body.code).toBe('unknown_pipeline');
    for (const route of ['/jobs/job', '/pipelines/p']) await world.api.ok('DELETE', route);
    expect([await world.api.rows('SELECT * FROM gold.t'), await world.api.ok('GET', `/runs/${run.id}`)]).toEqual([
      [['2026-03-04']],
      run,
    ]);
  });

  it('starts one run for one Idempotency-Key, however many ask at once', async () => {
    await world.deploy(trivial);
    const start = (body = {}) => world.api.request('POST', '/jobs/job/runs', body, { 'idempotency-key': 'night 1' });
    const answers = await Promise.all([start(), start(), start()]);
    expect([...new Set(answers.map(({ body }) => body.id))]).toEqual([expect.any(String)]);
    expect((await start({ only: ['p'] })).body.code).toBe('idempotency_key_reused');
  });

  it('lists runs newest first, by job and state, in pages', async () => {
    await world.deploy(trivial);
    const ids: string[] = [];
    for (const job of ['job', 'other', 'job', 'job']) ids.push((await world.api.runGreen(job)).id);
    const first = await world.api.ok('GET', '/runs?job=job&state=SUCCESS&limit=2');
    const second = await world.api.ok('GET', `/runs?job=job&limit=2&cursor=${first.next_cursor}`);
    expect([...first.items, ...second.items].map(({ id }) => id)).toEqual([ids[3], ids[2], ids[0]]);
    expect([second.next_cursor, await world.api.ok('GET', '/runs?state=FAILED')]).toEqual([
      null,
      { items: [], next_cursor: null },
    ]);
  });

  it("gives query results Spark's type names and exact values, and says when it cut them short", async () => {
    const sql =
      "SELECT 1.50 AS d, 9007199254740993 AS big, 5L AS small, DATE '2026-01-02' AS day, TIMESTAMP '2026-01-02 03:04:05' AS at, count(*) FROM range(2) GROUP BY id";
    expect(await world.api.ok('POST', '/query', { sql, limit: 1 })).toEqual({
      columns: ['d decimal(3,2)', 'big bigint', 'small bigint', 'day date', 'at timestamp', 'count(1) bigint'].map(
        (each) => ({ name: each.split(' ')[0], type: each.split(' ')[1] }),
      ),
      rows: [['1.50', '9007199254740993', 5, '2026-01-02', '2026-01-02T03:04:05.000Z', 1]],
      truncated: true,
    });
  });
});

describe('the docs', () => {
  it('list the functions that there are', async () => {
    const isCalled = (name: string) =>
      /^\w+$/.test(name) && !['and', 'or', 'not', 'in', 'between', 'case', 'div'].includes(name);
    const sections = Object.entries(FUNCTION_FAMILIES).map(([family, table]) => {
      const names = Object.keys(table)
        .flatMap((key) => key.split(', '))
        .filter(isCalled);
      return `## ${family}\n\n${names
        .sort()
        .map((name) => `\`${name}\``)
        .join(' ')}\n`;
    });
    const own = [...SPARK_ONLY.keys()].sort().map((name) => `\`${name}\``);
    const onSpark = `## Only on Spark\n\nOnly a pipeline with [\`engine: spark\`](../guides/spark.md) can call these.\n\n${own.join(' ')}\n`;
    const head =
      '# Functions\n\nA query can call these functions, and each gives the same result as in Spark. Any other function is refused as `unsupported_sql`. [SQL](sql.md) has the operators, [functions of your own](sql.md#functions-of-your-own), and the differences from Spark.\n';
    await expect([head, ...sections, onSpark, MISSING_FUNCTIONS].join('\n')).toMatchFileSnapshot(
      '../docs/reference/functions.md',
    );
  });
});
