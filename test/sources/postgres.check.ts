import { readdirSync, utimesSync } from 'node:fs';
import pg from 'pg';
import { beforeEach, describe, expect, it, onTestFinished } from 'vitest';
import { flowOf, outcomes, taskOf } from '../support/api.js';
import { createDatabase, hasServers } from '../support/project.folder.js';
import { medallion, type ProjectSpec, tasksOf } from '../support/projects.js';
import { useWorld } from '../support/world.js';

const TYPES = `id int PRIMARY KEY, small int2, big int8, price numeric(20, 4), free numeric, single real, wide float8, flag bool,
  "Free Text" text, bytes bytea, day date, at timestamptz, local timestamp, uid uuid, doc jsonb, numbers int[], words text[]`;
const VALUES = `(1, -32768, 9007199254740993, 1234567890123456.7891, 0.000000000000000001, 0.1, 0.30000000000000004, true,
  E'a,"b"\\r\\n\\\\.\\n€', '\\x00ff', '0044-03-15', '2026-01-02 03:04:05.123456+02', '2026-01-02 03:04:05', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11',
  '{"a": [1.10]}', '{1,NULL}', ARRAY['', 'NULL', NULL, 'x"\\,{}']), (2, NULL, NULL, NULL, NULL, 'NaN', '-Infinity', NULL, '', '', NULL, NULL, NULL, NULL, NULL, '{}', NULL)`;

describe.skipIf(!hasServers)('PostgreSQL in and out', () => {
  const world = useWorld('servers', {}, { TIDEGATE_SECRET_APP: 'hunter2' });
  let url: string;
  let app: pg.Client;
  async function connect() {
    const client = new pg.Client(url);
    await client.connect();
    onTestFinished(() => client.end());
    return client;
  }
  beforeEach(async () => {
    url = await createDatabase('template0');
    app = await connect();
  });
  const rowsOf = async (text: string) => (await app.query({ text, rowMode: 'array' })).rows;
  const deploy = (spec: ProjectSpec, postgres = url) =>
    world.deploy({ ...spec, extra: { connections: { app: { postgres, password: '${secret.APP}' } } } });
  const stream = (options: string) =>
    deploy({
      pipelines: {
        p: `CREATE STREAMING TABLE t AS SELECT * FROM STREAM read_postgres('app', table => 'orders', ${options})`,
      },
      jobs: { job: 'p' },
    });
  const fresh = async () => flowOf(await world.api.runGreen('job'), 't').rows_in;
  const exporting = (table: string, to: string, after: string) => ({
    export: { table, connection: 'app', to },
    depends_on: [after],
  });

  it('keeps every value exact, there and back again', async () => {
    await app.query(
      `CREATE TABLE source (${TYPES}); INSERT INTO source VALUES ${VALUES}; CREATE TABLE back (${TYPES})`,
    );
    await deploy({
      pipelines: { p: "CREATE MATERIALIZED VIEW t AS SELECT * FROM read_postgres('app', table => 'source')" },
      jobs: {
        job: {
          tasks: {
            p: { pipeline: 'p' },
            back: exporting('t', 'back', 'p'),
            made: exporting('t', 'public."Made"', 'p'),
          },
        },
      },
    });
    await world.api.runGreen('job');
    expect(
      await world.api.rows(
        'SELECT big, price, wide, `Free Text`, at, numbers, typeof(small), typeof(free) FROM t WHERE id = 1',
      ),
    ).toEqual([
      [
        '9007199254740993',
        '1234567890123456.7891',
        0.30000000000000004,
        'a,"b"\r\n\\.\n€',
        '2026-01-02T01:04:05.123456Z',
        [1, null],
        'smallint',
        'decimal(38,18)',
      ],
    ]);
    expect(await rowsOf('SELECT back::text FROM back ORDER BY id')).toEqual(
      await rowsOf('SELECT source::text FROM source ORDER BY id'),
    );
    const some = 'big, price, single, "Free Text", bytes, day, at::text, words';
    expect(await rowsOf(`SELECT ${some} FROM "Made" ORDER BY id`)).toEqual(
      await rowsOf(`SELECT ${some} FROM source ORDER BY id`),
    );

    await app.query('UPDATE source SET free = 1 / 3.0');
    expect(taskOf(await world.api.run('job'), 'p').error.message).toMatch(/0\.3+' of "free" is no decimal\(38,18\)/);
  });

  it('misses no row that shares a cursor value or commits late, and repeats none', async () => {
    await app.query('CREATE TABLE orders (id int, note text, updated_at timestamptz)');
    await stream("cursor => 'updated_at'");
    expect(await fresh()).toBe(0);
    const late = await connect();
    await late.query("BEGIN; INSERT INTO orders VALUES (1, 'late', now() - interval '5 minutes')");
    await app.query(
      "INSERT INTO orders VALUES (2, 'a', now()), (3, 'none', NULL), (4, 'future', now() + interval '1 year'), (5, 'old', '2020-01-01')",
    );
    expect([await fresh(), await fresh()]).toEqual([4, 0]);
    await late.query('COMMIT');
    await app.query('INSERT INTO orders SELECT * FROM orders WHERE id = 2');
    expect([await fresh(), await fresh()]).toEqual([2, 0]);
    await app.query(
      "ALTER TABLE orders ADD extra int; UPDATE orders SET note = 'new', updated_at = now() WHERE id = 5",
    );
    expect(await fresh()).toBe(1);
    await app.query('ALTER TABLE orders DROP note; INSERT INTO orders VALUES (6, now(), 1)');
    world.crashAt('before_commit', 't');
    await world.api.run('job');
    expect([await fresh(), await fresh()]).toEqual([1, 0]);
    expect(await world.api.values('t')).toEqual([1, 2, 2, 3, 4, 5, 5, 6]);
  });

  it('lets no cursor in the future move its position', async () => {
    await app.query(
      "CREATE TABLE orders (updated_at timestamptz); INSERT INTO orders VALUES (now() - interval '1 day'), ('2999-01-01')",
    );
    await stream("cursor => 'updated_at'");
    await fresh();
    await app.query("INSERT INTO orders VALUES (now() - interval '1 hour')");
    expect(await fresh()).toBe(1);
  });

  it('looks back as far as it is told, by a number, and keeps a file of hashes only for the versions that are kept', async () => {
    await app.query('CREATE TABLE orders (id bigint PRIMARY KEY); INSERT INTO orders VALUES (100)');
    await stream("cursor => 'id', lookback => 10");
    await fresh();
    await app.query('INSERT INTO orders VALUES (89), (90), (101)');
    await fresh();
    await fresh();
    expect(await world.api.values('t')).toEqual([90, 100, 101]);
    const folder = `${(await world.api.ok('GET', '/tables/t')).location}/_streams`;
    const hashFiles = () => readdirSync(folder);
    expect(hashFiles()).toHaveLength(2);
    await world.database.rows("UPDATE past_checkpoints SET replaced_at = replaced_at - interval '1 year'");
    for (const name of hashFiles()) utimesSync(`${folder}/${name}`, 1000, 1000);
    await world.api.ok('POST', '/upkeep', {});
    expect(hashFiles()).toHaveLength(1);
  });

  it('exports only what passed the gate, and keeps views and grants', async () => {
    const out = exporting('silver', 'report', 'validate');
    await deploy(
      medallion({
        jobs: {
          nightly: { tasks: { ...tasksOf('ingest > validate'), out } },
          alone: { tasks: { out: { export: out.export } } },
        },
      }),
    );
    world.deliver('good', [[1, 5]]);
    expect(taskOf(await world.api.runGreen('nightly'), 'out').flows).toMatchObject([
      { dataset: 'app:report', rows_written: 1 },
    ]);
    await app.query('CREATE VIEW dashboard AS SELECT sum(amount)::int FROM report; GRANT SELECT ON report TO PUBLIC');
    world.deliver('bad', [[2, -9]]);
    expect(outcomes(await world.api.run('nightly')).out).toBe('UPSTREAM_FAILED');
    await world.api.runGreen('alone');
    expect(await rowsOf('TABLE dashboard')).toEqual([[5]]);
    world.deliver('better', [[3, 10]]);
    await world.api.runGreen('nightly');
    expect(await rowsOf("SELECT *, has_table_privilege('public', 'report', 'SELECT') FROM dashboard")).toEqual([
      [6, true],
    ]);

    await app.query('ALTER TABLE report ADD CHECK (amount < 100)');
    world.deliver('huge', [[4, 1000]]);
    expect(outcomes(await world.api.run('nightly')).out).toBe('postgres_failed');
    expect(await rowsOf('TABLE dashboard')).toEqual([[6]]);
  });

  describe('an export with a key', () => {
    const PAIRS = `CREATE STREAMING TABLE t AS SELECT id, nullif(char(64 + amount), '@') AS name, amount * 1e0 AS wide
      FROM STREAM read_files('in', format => 'csv', schema => 'id INT, amount INT')`;
    const projectWith = (key: string | string[], sql = PAIRS) => {
      const out = { export: { table: 't', connection: 'app', to: 'report', key }, depends_on: ['p'] };
      return { pipelines: { p: sql }, jobs: { job: { tasks: { p: { pipeline: 'p' }, out } } } };
    };

    /** Runs the job, requires the target to equal the table, and says how the rows were sent. */
    async function send(file?: string, ...rows: [number, number][]) {
      if (file) world.deliver(file, rows);
      const [{ refresh, rows_written }] = taskOf(await world.api.runGreen('job'), 'out').flows;
      expect(await rowsOf('SELECT id::text::int, name FROM report ORDER BY 1, ascii(name)')).toEqual(
        await world.api.rows('SELECT id, name FROM t ORDER BY id, name NULLS LAST'),
      );
      return `${refresh.technique} ${rows_written}: ${refresh.reason}`;
    }

    it('sends only the rows of the keys that changed, in one transaction', async () => {
      await deploy(projectWith('id'));
      expect(await send('a', [1, 1], [2, 2], [3, 3])).toMatch(/^full 3: No earlier export/);
      expect(await send('b', [3, 4], [4, 4])).toMatch(/^slice 3: .* 2 keys /);
      expect(await rowsOf('SELECT count(*)::int FROM report GROUP BY xmin::text ORDER BY 1')).toEqual([[2], [3]]);
      expect(await send()).toMatch(/^slice 0/);
      await world.api.ok('POST', '/tables/t/retract', { file: 'b.csv', reason: 'Wrong' });
      expect(await send()).toMatch(/^slice 1: .* 2 keys /);

      await app.query('ALTER TABLE report ADD CONSTRAINT small CHECK (wide < 9)');
      world.deliver('c', [[1, 9]]);
      expect(outcomes(await world.api.run('job')).out).toBe('postgres_failed');
      expect(await rowsOf('SELECT count(*)::int FROM report')).toEqual([[3]]);
      await app.query('ALTER TABLE report DROP CONSTRAINT small');
      await app.query('VACUUM FULL report');
      await deploy(projectWith(['id', 'name']));
      expect(await send()).toMatch(/^slice 1: .* 1 key /);

      await world.api.runGreen('job', { full_refresh: true, force: true });
      expect(await send('d', [5, 0])).toMatch(/^full \d: .*NULL in the key "name"/);
      await deploy(projectWith('id', PAIRS.replace(' AS wide', ' AS wide, 1 AS extra')));
      expect(await send('e', [6, 1])).toMatch(/^full \d: The columns of t have changed/);
    });

    it('sends all rows after anyone else has written to the target', async () => {
      await deploy(projectWith('id'));
      await send('a', [1, 1], [2, 2]);
      for (const write of [
        "UPDATE report SET name = 'edited' WHERE id = 1",
        'DELETE FROM report WHERE id = 2',
        'ALTER TABLE report DROP name',
        'DROP TABLE report',
      ]) {
        await app.query(write);
        expect(await send(), write).toMatch(/^full 2: The target is no longer/);
      }
    });

    it('sends all rows where the target takes two keys for one', async () => {
      await app.query(`CREATE COLLATION any_case (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
        CREATE TABLE report (name text COLLATE any_case)`);
      await deploy(projectWith('name'));
      await send('upper', [1, 1]);
      expect(await send('lower', [2, 33])).toMatch(/^full 2: .*may ignore case/);
    });

    it.each([
      ['foreign key to itself', 'TABLE report (id int PRIMARY KEY, boss int REFERENCES report ON DELETE SET NULL)'],
      [
        'a view',
        `TABLE stored (id int, name text, wide float8); CREATE VIEW report AS TABLE stored;
         CREATE FUNCTION store() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO stored VALUES (NEW.*); RETURN NEW; END';
         CREATE TRIGGER store INSTEAD OF INSERT ON report FOR EACH ROW EXECUTE FUNCTION store()`,
      ],
      ['refused to delete', 'TABLE report (id json)'],
    ])('sends all rows, and says "%s"', async (reason, target) => {
      await app.query(`CREATE ${target}`);
      await deploy(projectWith('id'));
      await send('a', [1, 1]);
      expect(await send('b', [2, 2])).toContain(reason);
    });

    it.each([
      ['nmae', 'Did you mean "name"'],
      ['wide', 'neither a float nor nested'],
    ])('refuses the key %s', async (key, advice) => {
      await expect(deploy(projectWith(key))).rejects.toThrow(advice.replaceAll('"', '\\"'));
    });
  });

  it.each([
    ['round', 'CREATE TABLE report (x numeric(40, 1))', 'numeric(3,2)'],
    [
      'delete elsewhere',
      'CREATE TABLE report (x numeric PRIMARY KEY); CREATE TABLE notes (x numeric REFERENCES report ON DELETE CASCADE)',
      'notes',
    ],
  ])('refuses an export that would %s', async (_, tables, cause) => {
    await app.query(tables);
    await deploy({
      pipelines: { p: 'CREATE MATERIALIZED VIEW t AS SELECT 1.25 AS x' },
      jobs: { job: { tasks: { p: { pipeline: 'p' }, out: exporting('t', 'report', 'p') } } },
    });
    expect(taskOf(await world.api.run('job'), 'out').error).toMatchObject({
      code: 'export_mismatch',
      message: expect.stringContaining(cause),
    });
  });

  it('names what is wrong, keeps the password to itself, and lets only an admin query a connection', async () => {
    await app.query('CREATE TABLE orders (id int, updated_at timestamptz)');
    await stream("cursor => 'update_at'");
    expect(taskOf(await world.api.run('job'), 'p').error.message).toContain('Did you mean "updated_at"?');
    const sql = "SELECT count(*) FROM read_postgres('app', table => 'orders')";
    expect(await world.api.rows(sql)).toEqual([[0]]);
    const { token } = await world.api.ok('POST', '/tokens', { name: 'op', role: 'operator', read_rows: true });
    expect((await world.api.request('POST', '/query', { sql }, { authorization: `Bearer ${token}` })).status).toBe(403);

    await deploy({ pipelines: {} }, `${url}hunter2`);
    const { code, detail } = (await world.api.request('POST', '/query', { sql })).body;
    expect([code, detail.includes('hunter2')]).toEqual(['connection_failed', false]);
    await expect(deploy({ pipelines: {} }, 'postgres://me:open@127.0.0.1/db')).rejects.toThrow(
      'must not hold a password',
    );
  });
});
