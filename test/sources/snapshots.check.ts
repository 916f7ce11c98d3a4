import { rmSync } from 'node:fs';
import pg from 'pg';
import { describe, expect, it, onTestFinished } from 'vitest';
import { flowOf } from '../support/api.js';
import { createDatabase, hasServers } from '../support/project.folder.js';
import { projectFiles } from '../support/projects.js';
import { useWorld } from '../support/world.js';
import { errorOf } from '../support/writers.js';

const DUMP = "(SELECT id, amount FROM read_files('in', format => 'csv', schema => 'id INT, amount INT'))";
const DROPS_NEGATIVE = '(CONSTRAINT ok EXPECT (amount >= 0) ON VIOLATION DROP ROW)';

describe.skipIf(!hasServers)('AUTO CDC FROM SNAPSHOT', () => {
  const world = useWorld('servers');
  const project = ({ head = '', source = DUMP, type = 1, clauses = '', extra = {} }) => ({
    pipelines: {
      p: `CREATE STREAMING TABLE t ${head};
        CREATE FLOW f AS AUTO CDC INTO t FROM SNAPSHOT ${source} KEYS (id) STORED AS SCD TYPE ${type} ${clauses}`,
    },
    jobs: { job: 'p' },
    extra,
  });
  const deploy = (options = {}) => world.deploy(project(options));
  function night(...rows: [number, number][]) {
    world.deliver('dump', rows);
    return world.api.run('job');
  }
  const rows = () => world.api.rows('SELECT * FROM t ORDER BY id');
  /** Each row of the history, with the numbers of the snapshots at which it starts and ends. */
  const history = () =>
    world.api
      .rows(`WITH times AS (SELECT at, row_number() OVER (ORDER BY at) AS n FROM (SELECT __START_AT AS at FROM t UNION SELECT __END_AT FROM t) WHERE at IS NOT NULL)
      SELECT id, amount, s.n, e.n FROM t JOIN times s ON s.at = __START_AT LEFT JOIN times e ON e.at = __END_AT ORDER BY 1, 3`);

  it('keeps a table equal to its last snapshot, through a crash', async () => {
    await deploy();
    await night([1, 10], [2, 20], [3, 30]);
    world.crashAt('before_commit', 't');
    const crashed = await night([1, 10], [2, 21], [4, 40]);
    const repaired = await world.api.repair(crashed);
    expect(flowOf(repaired, 't')).toMatchObject({
      rows_in: 3,
      rows_written: 3,
      notes: ['Since the last snapshot: 2 keys new or changed, and 1 deleted.'],
    });
    expect(await rows()).toEqual([
      [1, 10],
      [2, 21],
      [4, 40],
    ]);
    expect(flowOf(await world.api.runGreen('job'), 't').notes).toEqual(['The snapshot changes no row.']);
    expect((await world.api.ok('POST', '/verify', {})).problems).toEqual([]);
    const { tables } = await world.api.ok('GET', '/tables/t/evidence');
    expect(tables.map(({ balance }) => balance.adds_up)).toEqual([true]);
  });

  it('makes history of nightly dumps, and loses it to no full refresh that is not forced', async () => {
    await deploy({ type: 2 });
    await night([1, 10], [2, 20]);
    await night([1, 11]);
    await night([1, 11], [2, 20]);
    const expected = [
      [1, 10, 1, 2],
      [1, 11, 2, null],
      [2, 20, 1, 2],
      [2, 20, 3, null],
    ];
    expect(await history()).toEqual(expected);
    expect(errorOf(await world.api.run('job', { full_refresh: true }))).toMatchObject({
      code: 'history_would_be_lost',
      needs_force: true,
    });

    world.deliver('dump', [
      [1, 12],
      [2, 20],
    ]);
    const files = projectFiles(project({ type: 2, head: DROPS_NEGATIVE }));
    expect((await world.api.ok('POST', '/projects/test/preview', { files, table: 't' })).total_rows).toBe(5);
    expect(await history()).toEqual(expected);

    await world.api.ok('POST', '/tables/t/rewind', { version: 0, force: true, reason: 'two bad dumps' });
    await world.api.runGreen('job');
    expect(await history()).toEqual([
      [1, 10, 1, 2],
      [1, 12, 2, null],
      [2, 20, 1, null],
    ]);
  });

  it.each(['', "TBLPROPERTIES ('quarantine' = 'false')"])(
    "doesn't take a dropped row for deleted %s",
    async (properties) => {
      await deploy({ head: `${DROPS_NEGATIVE} ${properties}` });
      await night([1, 10], [2, 20], [3, 30]);
      expect(flowOf(await night([1, -1], [2, 21]), 't')).toMatchObject({
        rows_in: 2,
        rows_written: 1,
        rows_dropped: 1,
      });
      expect(await rows()).toEqual([
        [1, 10],
        [2, 21],
      ]);
      expect(await world.api.values('quarantine(t)')).toEqual(properties ? [] : [1]);
      await night([2, -1]);
      expect(await rows()).toEqual([[2, 21]]);
    },
  );

  it('judges all rows of each snapshot, also those that have not changed', async () => {
    await deploy({
      head: '(CONSTRAINT enough EXPECT AT LEAST 2 ROWS ON VIOLATION FAIL UPDATE, CONSTRAINT ok EXPECT (amount >= 0) FAIL ABOVE 40 PERCENT)',
    });
    await night([1, 10], [2, 20], [3, 30]);
    expect((await night([1, 10], [2, 20], [3, -1])).state).toBe('SUCCESS');
    expect(errorOf(await night([1, 10])).code).toBe('validation_failed');
    expect(await rows()).toHaveLength(3);
  });

  it('fails on a repeated key, until a rule says which row to keep', async () => {
    await deploy();
    await night([1, 10]);
    expect(errorOf(await night([1, 11], [1, 12], [2, 20]))).toMatchObject({
      code: 'repeated_key',
      message: expect.stringContaining('several rows for 1 key, such as {"id":1}'),
    });
    expect(await rows()).toEqual([[1, 10]]);
    await deploy({ head: '(CONSTRAINT one EXPECT UNIQUE (id) ON VIOLATION DROP ROW)' });
    await world.api.runGreen('job');
    expect(await rows()).toEqual([
      [1, 11],
      [2, 20],
    ]);
  });

  it('keeps the inferred types of its first dump, so that what a later dump lacks changes no other row', async () => {
    await deploy({ source: "(SELECT id, code, n FROM read_files('d.csv'))" });
    const dump = (lines: string) => {
      world.folder.write({ 'd.csv': `id,code,n\n${lines}` });
      return world.api.run('job');
    };
    await dump('1,1.10,5\n2,2.00,\n3,n/a,\n');
    expect(flowOf(await dump('1,1.10,5\n2,2.00,\n'), 't').snapshot).toEqual({ unchanged: 2, changed: 0, deleted: 1 });
    expect(errorOf(await dump('')).code).toBe('empty_snapshot');
    expect(flowOf(await dump('1,1.10,\n2,2.00,\n'), 't').snapshot).toEqual({ unchanged: 1, changed: 1, deleted: 0 });
    await dump('1,1.10,2.5\n');
    expect(await rows()).toEqual([[1, '1.10', 2.5]]);
  });

  it('takes replays and corrections although a rule says that its keys are unique', async () => {
    await deploy({ head: DROPS_NEGATIVE.replace('(', '(CONSTRAINT one EXPECT UNIQUE (id) ON VIOLATION DROP ROW, ') });
    await night([1, 10], [2, 20]);
    await night([1, 11], [2, -20]);
    await world.api.ok('POST', '/tables/t/quarantine/replay', { rule: 'ok', set: { amount: '25' }, reason: 'typo' });
    await world.api.ok('POST', '/tables/t/correct', { where: 'id = 1', set: { amount: '12' }, reason: 'typo' });
    expect(await rows()).toEqual([
      [1, 12],
      [2, 25],
    ]);
  });

  it('is taken back to an old date by no backfill that is not forced', async () => {
    await deploy({ source: `(SELECT * FROM ${DUMP} WHERE amount <= day(:run_date))`, type: 2 });
    await night([1, 1]);
    const { body } = await world.api.request('POST', '/jobs/job/backfills', { from: '2026-01-01', to: '2026-01-02' });
    expect(body.code).toBe('needs_force');
  });

  it('wipes the table for an empty snapshot only when asked to', async () => {
    await deploy();
    await night([1, 10]);
    rmSync(world.folder.file('in/dump.csv'));
    expect(errorOf(await world.api.run('job')).code).toBe('no_input_files');
    expect(errorOf(await night()).code).toBe('empty_snapshot');
    expect(errorOf(await world.api.run('job', { full_refresh: true })).code).toBe('empty_snapshot');
    expect(await rows()).toHaveLength(1);
    expect((await deploy({ head: "TBLPROPERTIES ('allow_empty_snapshot' = 'true')" })).warnings).toEqual([]);
    await world.api.runGreen('job');
    expect(await rows()).toEqual([]);
  });

  it('keeps an erased key out of its history, although the dumps still have it', async () => {
    await deploy({ type: 2 });
    await night([1, 10], [2, 20]);
    await night([1, 11], [2, 21]);
    await world.api.ok('POST', '/tables/t/erase', { column: 'id', values: ['1'], reason: 'asked' });
    expect(flowOf(await world.api.runGreen('job'), 't').rows_erased).toBe(1);
    expect(await history()).toEqual([
      [2, 20, 1, 2],
      [2, 21, 2, null],
    ]);
  });

  it.each([
    [{ clauses: 'SEQUENCE BY id' }, 'FROM SNAPSHOT takes no SEQUENCE BY'],
    [{ source: "(SELECT * FROM STREAM read_files('in', format => 'csv'))" }, 'Remove STREAM'],
    [{ clauses: `; CREATE FLOW g AS AUTO CDC INTO t FROM SNAPSHOT ${DUMP} KEYS (id)` }, 'it must be its only flow'],
  ])('refuses %o', async (options, message) => {
    await expect(deploy(options)).rejects.toThrow(message);
  });

  describe('of PostgreSQL', () => {
    async function database(setup: string) {
      const url = await createDatabase('template0');
      const client = new pg.Client(url);
      await client.connect();
      onTestFinished(() => client.end());
      await client.query(setup);
      return { client, extra: { connections: { app: { postgres: url } } } };
    }

    it('follows deletes, and a column that widens', async () => {
      const { client, extra } = await database(
        'CREATE TABLE orders AS SELECT n AS id, n AS amount FROM generate_series(1, 3) n',
      );
      await deploy({ source: "(SELECT * FROM read_postgres('app', table => 'orders'))", extra });
      await world.api.runGreen('job');
      await client.query(
        'DELETE FROM orders WHERE id = 2; ALTER TABLE orders ALTER amount TYPE bigint; UPDATE orders SET amount = 5e9 WHERE id = 3',
      );
      expect(flowOf(await world.api.runGreen('job'), 't').notes).toContain(
        'Since the last snapshot: 1 key new or changed, and 1 deleted.',
      );
      expect(await rows()).toEqual([
        [1, 1],
        [3, 5e9],
      ]);
    });

    it('fetches only the rows and columns that a query can use, and gives the same answer', async () => {
      // Tidegate can't read an infinite date, so a query fails if it fetches the last row's day, or any row's never.
      const { extra } =
        await database(`CREATE TABLE orders (id int, price numeric(6, 2), name text, day date, at timestamp, never date, wide numeric(50, 2));
        INSERT INTO orders SELECT n, n * 1.5, 'n' || chr(39) || n, date '2026-01-01' + n, timestamp '2026-01-01' + n * interval '12 hours', 'infinity', n + 1 FROM generate_series(1, 4) n;
        INSERT INTO orders VALUES (99, 999, 'z', 'infinity', '2030-01-01', NULL)`);
      await deploy({ extra });
      const ask = async (sql: string) => {
        const { body } = await world.api.request('POST', '/query', {
          sql: sql.replaceAll('orders', "read_postgres('app', table => 'orders')"),
        });
        return body.rows?.map(([id]) => id) ?? body.code;
      };
      const where = (condition: string) => ask(`SELECT id, day FROM orders o WHERE ${condition} ORDER BY id`);
      expect(await where('id < 2.5')).toEqual([1, 2]);
      expect(await where('o.id BETWEEN 2 AND 3 AND id % 2 = 1')).toEqual([3]);
      expect(await where("name IN ('n\\'1', 'x')")).toEqual([1]);
      expect(await where('price <= 3.004')).toEqual([1, 2]);
      expect(await where("at < '2026-01-02 00:00:01'")).toEqual([1, 2]);
      expect(await where("day > TIMESTAMP '2026-01-03 12:00:00' AND id < 9")).toEqual([3, 4]);
      expect(await where("id < 5 AND wide >= '100'")).toEqual([1, 2, 3, 4]);
      expect(await where('id = 1 OR id = 2')).toBe('invalid_value');
      expect(await ask('SELECT count(*) FROM orders')).toEqual([5]);
      expect(await ask('SELECT * FROM orders WHERE id = 1')).toBe('invalid_value');
      expect(await ask('SELECT id FROM orders WHERE id < 5 ORDER BY price DESC LIMIT 1')).toEqual([4]);
      expect(await ask('SELECT a.id FROM orders a JOIN orders b USING (name) WHERE a.id = 2')).toEqual([2]);
    });
  });
});
