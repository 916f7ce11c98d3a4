import { once } from 'node:events';
import { readdirSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { describe, expect, it, onTestFinished } from 'vitest';
import { Api, flowOf, outcomes } from '../support/api.js';
import {
  amounts,
  badNight,
  example,
  files,
  gold,
  goodNight,
  loader,
  lowest,
  retract,
  silver,
  waive,
  withSilver,
} from '../support/gate.example.js';
import { hasServers, ProjectFolder } from '../support/project.folder.js';
import { projectFiles, type ProjectSpec } from '../support/projects.js';
import { startWorld, useWorld } from '../support/world.js';

const short = (name: string) => name.replace('main.default.', '');
const stream = (query: string, rules = '') => `CREATE STREAMING TABLE silver ${rules} AS SELECT ${query};`;
const chain = (query: string, rules = '') =>
  example({
    pipelines: { ingest: loader('bronze') + stream(query, rules), validate: lowest('silver'), publish: gold('silver') },
  });
const PLAIN = chain('id, amount FROM STREAM(bronze)');

describe.skipIf(!hasServers)('before a deploy', () => {
  const world = useWorld('servers');
  const send = (action: string, spec: ProjectSpec, more = {}, api = world.api) =>
    api.request('POST', `/projects/test/${action}`, { files: projectFiles(spec), ...more });
  const preview = (spec: ProjectSpec, table: string, more = {}) =>
    world.api.ok('POST', '/projects/test/preview', { files: projectFiles(spec), table, ...more });
  async function diff(spec: ProjectSpec, more = {}) {
    const answer = await world.api.ok('POST', '/projects/test/diff', { files: projectFiles(spec), ...more });
    return { ...answer, of: Object.fromEntries(answer.tables.map((table) => [short(table.name), table])) };
  }
  async function nights(spec: ProjectSpec, ...deliveries: [number, number][][]) {
    await world.deploy(spec);
    for (const [index, rows] of deliveries.entries()) {
      world.deliver(`night${index}`, rows);
      await world.api.runGreen('nightly');
    }
  }
  const tokenFor = async (role: string, read_rows = false) =>
    new Api(
      world.api.url,
      (await world.api.ok('POST', '/tokens', { name: `${role}-${read_rows}`, role, read_rows })).token,
    );

  describe('a diff', () => {
    it('shows what gold would lose and what each rule would count, and changes nothing', async () => {
      await nights(PLAIN, [
        [1, 10],
        [2, 20],
      ]);
      const state = async () => [
        await world.database.rows(
          'SELECT (SELECT count(*) FROM revisions) AS a, (SELECT count(*) FROM table_versions) AS b, (SELECT count(*) FROM events) AS c, (SELECT count(*) FROM operation_requests) AS d',
        ),
        readdirSync(world.folder.file('.tidegate/lake'), { recursive: true }),
      ];
      const before = await state();
      const changed = chain(
        'id, amount, 1 AS one FROM STREAM(bronze)',
        '(CONSTRAINT big EXPECT (amount > 10) ON VIOLATION DROP ROW)',
      );
      const { ok, of, gates } = await diff(changed);
      expect([ok, Object.keys(of).sort(), gates]).toEqual([
        true,
        ['checks', 'gold', 'silver'],
        [
          {
            name: 'validate',
            would_pass: true,
            failures: [],
            notes: [expect.stringContaining('earlier rows of silver')],
          },
        ],
      ]);
      expect(of.silver).toMatchObject({
        change: 'changed',
        columns_added: ['one'],
        rows_removed: 1,
        expectations: [{ name: 'big', before: null, after: { passed: 1, failed: 1 } }],
        needs: { kind: 'full_refresh', job: 'nightly' },
      });
      expect(of.gold).toMatchObject({
        change: 'downstream',
        rows_added: 0,
        rows_removed: 1,
        needs: null,
        samples: { removed: { rows: [[1, 10]] } },
      });
      expect((await preview(changed, 'gold')).rows).toEqual([[2, 20]]);
      expect((await diff(PLAIN)).tables).toEqual([]);
      expect(await state()).toEqual(before);
    });

    it('tells a repeated key, a NULL key and empty text apart', async () => {
      const view = (rows: string) => ({
        pipelines: { p: `CREATE MATERIALIZED VIEW t AS SELECT * FROM VALUES ${rows} AS v(k, name)` },
        jobs: { nightly: 'p' },
      });
      await nights(view("(1, 'a'), (1, 'a'), (NULL, 'b'), (2, NULL)"), []);
      const changed = view("(1, 'a'), (NULL, 'b'), (2, '')");
      expect((await diff(changed)).of.t).toMatchObject({ rows_added: 1, rows_removed: 2, key: null });
      expect((await diff(changed, { key: 'K' })).of.t).toMatchObject({
        ...{ rows_added: 0, rows_removed: 1, rows_changed: 1, repeated_keys: 1, cells_changed: { name: 1 } },
        samples: {
          removed: { rows: [[1, 'a']] },
          changed: { rows: [[2, 'name', null, '']] },
          repeated_keys: { rows: [[1, 2, 1]] },
        },
      });
      expect((await send('diff', changed, { key: 'nope' })).body.code).toBe('invalid_request');
    });

    it('sees no change in the time of a run, in the last digit of a double, in a map or in a wider number', async () => {
      const project = (values: string) => ({
        pipelines: {
          p: `CREATE MATERIALIZED VIEW t AS SELECT ${values}, now() AS at, map('a', 1) AS m; CREATE MATERIALIZED VIEW u AS SELECT * FROM t`,
        },
        jobs: { nightly: 'p' },
      });
      await nights(project('1 AS n, 0.3D AS d'), []);
      const { of } = await diff(project('1L AS n, 0.1D + 0.2D AS d'));
      for (const table of [of.t, of.u])
        expect(table).toMatchObject({
          rows_added: 0,
          rows_removed: 0,
          columns_retyped: [{ name: 'n', before: 'int', after: 'bigint' }],
        });
    });

    it('forecasts a gate as the run then finds it, both ways', async () => {
      await goodNight(world, example());
      const strict = example({ pipelines: { validate: lowest('bronze', 'amount - 10') } });
      expect(await diff(strict)).toMatchObject({
        ok: false,
        gates: [{ would_pass: false, failures: [{ error: { code: 'validation_failed' } }] }],
      });

      await badNight(world);
      const mild = example({ pipelines: { validate: lowest('bronze', 'abs(amount)') } });
      expect(await diff(mild)).toMatchObject({
        ok: true,
        gates: [{ notes: [expect.stringContaining('newer rows of bronze')] }],
      });
      await world.deploy(mild);
      await world.api.runGreen('nightly');
    });

    it("judges a stream's rejected delivery by itself, although good rows would dilute it", async () => {
      const share = (percent: number) => withSilver(`(amount > 0) FAIL ABOVE ${percent} PERCENT`);
      await goodNight(world, share(10));
      world.deliver('2', [
        [2, -5],
        [3, 5],
      ]);
      await world.api.run('nightly');
      world.deliver('3', [
        [4, 1],
        [5, 1],
        [6, 1],
      ]);
      await world.api.run('nightly');
      expect([(await diff(share(40))).ok, (await diff(share(60))).ok]).toEqual([false, true]);
      await world.deploy(share(40));
      expect(outcomes(await world.api.run('nightly')).validate).toBe('validation_failed');
    });

    it("doesn't fail a gate over rows that a waiver has let in", async () => {
      const rule = '(amount > 0) ON VIOLATION FAIL UPDATE';
      await goodNight(world, withSilver(rule));
      await world.api.repair(await badNight(world), waive('silver.ok', 'accept'));
      const commented = withSilver(rule, { validate: silver(rule).replace(' AS ', " COMMENT 'new' AS ") });
      expect(await diff(commented)).toMatchObject({
        ok: true,
        of: { gold: { rows_removed: 0 }, silver: { needs: null } },
      });
    });

    it('names the rewind that gives its rows, and takes no input that the table has not had', async () => {
      await nights(PLAIN, [[1, 10]], [[2, 20]], [[3, 300]], [[4, 40]]);
      world.deliver('later', [[5, 500]]);
      const capped = chain('id, least(amount, 99) AS amount FROM STREAM(bronze)');
      const { of } = await diff(capped);
      expect(of.silver).toMatchObject({ rows_added: 1, rows_removed: 1, needs: { kind: 'rewind', version: 1 } });

      await world.deploy(capped);
      await world.api.ok('POST', '/tables/silver/rewind', { version: 1, reason: 'The cap' });
      await world.api.runGreen('nightly');
      expect(await amounts(world)).toEqual([10, 20, 40, 99, 99]);
    });

    it('says where a table could not go on, and that the stream after it needs the refresh too', async () => {
      await nights(PLAIN, [[1, 10]]);
      const retyped = {
        ...PLAIN,
        pipelines: {
          ...PLAIN.pipelines,
          ingest: PLAIN.pipelines.ingest!.replace('SELECT id,', 'SELECT string(id) AS id,'),
        },
      };
      const { of } = await diff(retyped);
      expect(of.bronze.needs).toMatchObject({ kind: 'full_refresh', reason: expect.stringContaining('"id" is int') });
      expect(of.silver.needs).toMatchObject({ kind: 'full_refresh', reason: expect.any(String) });
    });

    it('keeps retracted files and erased values out, and blames no change for a file that is gone', async () => {
      await nights(
        PLAIN,
        [
          [1, 10],
          [7, 70],
        ],
        [[2, 20]],
        [[3, 30]],
      );
      await retract(world, 'bronze', 'in/night1.csv');
      await world.api.ok('POST', '/tables/bronze/erase', { column: 'id', values: ['7'], reason: 'Asked', force: true });
      await world.api.runGreen('nightly');
      const withBronze = (sql: string) => ({
        ...PLAIN,
        pipelines: { ...PLAIN.pipelines, ingest: sql + stream('id, amount FROM STREAM(bronze)') },
      });
      const doubled = withBronze(loader('bronze').replace('id, amount', 'id, amount * 2 AS amount'));
      expect((await preview(doubled, 'gold')).rows.sort()).toEqual([
        [1, 20],
        [3, 60],
      ]);

      const { inputs } = (await send('inputs', PLAIN, { table: 'bronze', where: 'id > 1' })).body;
      expect(inputs).toMatchObject([{ name: 'in', rows: [[3, 30]] }]);

      rmSync(world.folder.file('in/night2.csv'));
      const warned = withBronze(loader('bronze (CONSTRAINT big EXPECT (amount > 10))'));
      expect((await diff(warned)).of).toMatchObject({
        bronze: { rows_removed: 0, needs: null },
        gold: { rows_removed: 0 },
      });
      expect((await diff(doubled)).of.bronze).toMatchObject({
        rows_after: 1,
        needs: { kind: 'full_refresh', needs_force: true },
        notes: expect.arrayContaining([expect.stringContaining('night2.csv')]),
      });
    });

    it("counts a parameter's default as part of the SQL that uses it", async () => {
      const project = (least: number) => ({
        pipelines: { p: loader('bronze') + gold('bronze WHERE amount >= :least') },
        jobs: { nightly: { parameters: { least }, tasks: { p: { pipeline: 'p' } } } },
      });
      await nights(project(1), [
        [1, 10],
        [2, 20],
      ]);
      expect((await diff(project(15))).tables).toMatchObject([{ name: 'main.default.gold', rows_removed: 1 }]);
    });

    it('makes each date of REPLACE WHERE again, and follows a rename, a view and AUTO CDC', async () => {
      const project = (factor: number, name = 'latest', properties = '') => ({
        pipelines: {
          p: `${loader('bronze')}
            CREATE STREAMING TABLE daily FLOW REPLACE WHERE day = :run_date BY NAME SELECT date(:run_date) AS day, sum(amount) * ${factor} AS total FROM bronze;
            CREATE STREAMING TABLE ${name} ${properties}; CREATE FLOW f AS AUTO CDC INTO ${name} FROM STREAM(bronze) KEYS (id) SEQUENCE BY amount;
            CREATE VIEW v AS SELECT amount * ${factor} AS amount FROM ${name}`,
        },
        jobs: { nightly: 'p' },
      });
      await world.deploy(project(1));
      world.deliver('1', [
        [1, 10],
        [1, 11],
      ]);
      for (const run_date of ['2026-01-01', '2026-01-02']) await world.api.runGreen('nightly', { run_date });
      const { of, removed } = await diff(project(2, 'newest', "TBLPROPERTIES ('renamed_from' = 'latest')"), {
        key: 'day',
      });
      expect(of.daily).toMatchObject({
        rows_changed: 2,
        needs: { kind: 'backfill', dates: { from: '2026-01-01', to: '2026-01-02' } },
      });
      expect(of.newest).toMatchObject({ change: 'changed', rows_before: 1, rows_added: 0, needs: null });
      expect([of.v.samples.added.rows, removed]).toEqual([[[22]], []]);
    });
  });

  describe('a preview', () => {
    it('reads the version that the gate has passed, and for the gate itself the newest', async () => {
      await goodNight(world, example());
      await badNight(world);
      const changed = example({ pipelines: { publish: gold('bronze WHERE id > 0') } });
      expect(await preview(changed, 'gold')).toMatchObject({ state: 'SUCCESS', rows: [[1, 10]], gates: [] });
      expect(await preview(changed, 'checks')).toMatchObject({
        state: 'FAILED',
        offending_rows: { rows: [[-5, ['ok']]] },
      });
    });

    it('says that a gate would hold back a changed table which it covers, although it reads another', async () => {
      const project = (query: string) =>
        example({ pipelines: { ingest: loader('bronze') + stream(query), publish: gold('silver') } });
      await goodNight(world, project('* FROM STREAM(bronze)'));
      await badNight(world);
      const { gates } = await preview(project('id, amount * 2 AS amount FROM STREAM(bronze)'), 'gold');
      expect(gates).toMatchObject([{ name: 'validate', would_pass: false }]);
    });

    it('builds what no run has written, and says which gate would hold it back', async () => {
      world.deliver('1', [[1, -1]]);
      expect(await preview(example(), 'gold')).toMatchObject({
        rows: [[1, -1]],
        gates: [{ name: 'validate', would_pass: false }],
      });
      expect((await world.api.ok('GET', '/tables')).items).toEqual([]);
    });

    it.each([
      [
        'its time',
        { TIDEGATE_QUERY_SECONDS: '1' },
        'SELECT sum(hash(id)) AS n FROM range(100000000000)',
        'query_timed_out',
      ],
      [
        'the disk',
        { TIDEGATE_QUERY_MEMORY_MB: '64' },
        'SELECT id * 2654435761 % 1000003 AS a, rand() AS b, rand() AS c FROM range(1000000000)',
        'result_too_large',
      ],
    ])('stops at the limit of %s', async (_, env, query, code) => {
      const limited = await startWorld(await ProjectFolder.create('servers', env));
      const spec = { pipelines: { p: `CREATE MATERIALIZED VIEW t AS ${query}` } };
      expect((await send('preview', spec, { table: 't' }, limited.api)).body.code).toBe(code);
    });
  });

  describe('a developer', () => {
    const check = (api: Api, spec: ProjectSpec, query = '?dry_run=true') =>
      api.request('PUT', `/projects/test${query}`, { files: projectFiles(spec) });

    it("can check, preview and diff, and can't deploy or run", async () => {
      await nights(PLAIN, [[1, 10]]);
      const [developer, viewer] = [await tokenFor('developer'), await tokenFor('viewer', true)];
      const statusesOf = async (api: Api) => [
        (await check(api, PLAIN)).status,
        (await send('preview', PLAIN, { table: 'gold' }, api)).status,
        (await send('diff', PLAIN, {}, api)).status,
        (await check(api, PLAIN, '')).status,
        (await check(api, PLAIN, '?dry_run=false')).status,
        (await api.request('POST', '/jobs/nightly/runs', {})).status,
      ];
      expect(await statusesOf(developer)).toEqual([200, 200, 200, 403, 403, 403]);
      expect(await statusesOf(viewer)).toEqual(Array(6).fill(403));
    });

    it('sees no value of a row without that right, in samples or in errors', async () => {
      await nights(PLAIN, [[1, 987654]]);
      const developer = await tokenFor('developer');
      const changes = [
        chain('id, amount + 0.5 AS amount FROM STREAM(bronze)'),
        chain('id, amount FROM STREAM(bronze)', '(CONSTRAINT no EXPECT (amount < 0) ON VIOLATION FAIL UPDATE)'),
        chain('id, amount FROM STREAM(bronze)', '(CONSTRAINT no EXPECT (amount < 0) ON VIOLATION DROP ROW)'),
        chain("id, CAST(amount || 'x' AS INT) AS amount FROM STREAM(bronze)"),
      ];
      for (const spec of changes) {
        for (const [action, more] of [
          ['diff', { key: 'id' }],
          ['preview', { table: 'silver' }],
          ['preview', { table: 'gold' }],
        ] as const) {
          const { status, body } = await send(action, spec, more, developer);
          expect([status, JSON.stringify(body)]).toEqual([200, expect.not.stringContaining('987654')]);
        }
        expect(JSON.stringify(await diff(spec))).toContain('987654');
      }
      expect((await send('inputs', PLAIN, { table: 'gold' }, developer)).status).toBe(403);
    });

    it("can't have the deployed SQL use a connection that it has edited", async () => {
      let connections = 0;
      const listener = createServer((socket) => {
        connections++;
        socket.destroy();
      }).listen(0, '127.0.0.1');
      onTestFinished(() => void listener.close());
      await once(listener, 'listening');
      const project = (query: string, postgres: string) => ({
        pipelines: { p: `CREATE MATERIALIZED VIEW t AS ${query}` },
        extra: { connections: { shop: { postgres } } },
      });
      await world.deploy(project("SELECT * FROM read_postgres('shop', table => 'orders')", '${secret.UNSET}'));
      const edited = project('SELECT 1 AS n', `postgres://u@127.0.0.1:${(listener.address() as any).port}/d`);
      expect([(await send('diff', edited, {}, await tokenFor('developer'))).status, connections]).toEqual([200, 0]);
    });

    it("can't have a row taken for a header, without the right to read rows", async () => {
      await nights(PLAIN, [
        [1, 987654],
        [2, 2],
      ]);
      const developer = await tokenFor('developer');
      const peek = (items: string) => ({
        ...PLAIN,
        pipelines: {
          ...PLAIN.pipelines,
          peek: `CREATE MATERIALIZED VIEW t AS SELECT ${items} FROM read_files('in', format => 'csv', header => true, skipRows => 1)`,
        },
      });
      expect((await send('preview', peek('*'), { table: 't' }, developer)).body.code).toBe('source_not_deployed');
      expect(JSON.stringify((await check(developer, peek('nope_at_all'))).body)).not.toContain('987654');
    });

    it('reaches only the paths, connections and tables that the deployed project uses', async () => {
      const project = (query: string, url = '${secret.SHOP}') => ({
        pipelines: {
          p: `${loader('bronze')} CREATE MATERIALIZED VIEW known AS SELECT * FROM read_postgres('shop', table => 'orders')`,
          q: `CREATE MATERIALIZED VIEW t AS ${query}`,
        },
        extra: { connections: { shop: { postgres: url } } },
      });
      await world.deploy(project('SELECT 1 AS n'));
      world.deliver('1', [[1, 10]]);
      world.folder.write({ 'payroll/1.csv': 'name,salary\nx,1\n', 'in/_private.csv': 'id,amount\n1,1\n' });
      const developer = await tokenFor('developer', true);
      const codeOf = async (spec: ProjectSpec) => (await send('preview', spec, { table: 't' }, developer)).body.code;

      const payroll = project("SELECT * FROM read_files('payroll', format => 'csv')");
      const refused = [
        payroll,
        project(`SELECT * FROM ${files('in/../payroll')}`),
        project(`SELECT * FROM ${files('in/_private.csv')}`),
        project("SELECT * FROM read_postgres('shop', table => 'salaries')"),
        project("SELECT * FROM read_postgres('shop', table => 'orders')", '${secret.OTHER}'),
        project('SELECT * FROM known', '${secret.OTHER}'),
      ];
      for (const spec of refused) expect(await codeOf(spec)).toBe('source_not_deployed');
      expect(await codeOf(project('SELECT * FROM system.audit'))).toBe('forbidden');
      expect(await codeOf(project(`SELECT id FROM ${files('in')}`))).toBeUndefined();
      expect((await check(developer, payroll)).body.warnings).toContainEqual(
        expect.objectContaining({ code: 'source_not_deployed' }),
      );
      expect((await preview(payroll, 't')).total_rows).toBe(1);
    });
  });

  describe('a run of some tables', () => {
    const twoChecks = example({ pipelines: { validate: lowest('bronze') + lowest('bronze', 'id', 'ids') } });

    it('runs only their flows, and makes no pass of a gate that ran in part', async () => {
      await goodNight(world, twoChecks);
      world.deliver('2', [[2, -5]]);
      const run = await world.api.runGreen('nightly', { tables: ['bronze', 'ids'] });
      expect(run.tasks.map(({ state, flows }) => [state, flows.map(({ dataset }) => short(dataset))])).toEqual([
        ['SUCCESS', ['bronze']],
        ['SUCCESS', ['ids']],
        ['EXCLUDED', []],
      ]);
      await world.api.runGreen('nightly', { tables: 'gold' });
      expect(await amounts(world)).toEqual([10]);
    });

    it("lets no gate cover rows that went into only some of a pipeline's tables", async () => {
      await goodNight(world, example({ pipelines: { ...PLAIN.pipelines, publish: gold('bronze') } }));
      world.deliver('2', [[2, -5]]);
      await world.api.runGreen('nightly', { tables: ['bronze'] });
      await world.api.runGreen('nightly', { only: ['validate', 'publish'] });
      expect([await amounts(world, 'bronze'), await amounts(world)]).toEqual([[-5, 10], [10]]);
    });

    it('hands its versions on where no gate covers them, and keeps those of the other tables', async () => {
      const publish = 'CREATE MATERIALIZED VIEW gold AS SELECT * FROM a UNION ALL SELECT * FROM b';
      await nights(
        { pipelines: { ingest: loader('a') + loader('b'), publish }, jobs: { nightly: 'ingest > publish' } },
        [[1, 10]],
      );
      world.deliver('2', [[2, 20]]);
      expect(flowOf(await world.api.runGreen('nightly', { tables: ['a', 'gold'] }), 'gold').rows_written).toBe(3);
    });

    it('is refused for an unknown table, and for a part of an atomic pipeline', async () => {
      await world.deploy({ ...twoChecks, settings: { validate: { atomic: true } } });
      const codeOf = async (body) => (await world.api.request('POST', '/jobs/nightly/runs', body)).body.code;
      expect(await codeOf({ tables: ['nope'] })).toBe('unknown_table');
      expect(await codeOf({ tables: ['gold'], full_refresh: ['bronze'] })).toBe('unknown_table');
      expect(await codeOf({ tables: ['ids'] })).toBe('invalid_request');
    });
  });
});
