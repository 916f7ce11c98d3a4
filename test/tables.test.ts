import { execFileSync } from 'node:child_process';
import { readdirSync, rmSync, utimesSync } from 'node:fs';
import { describe, expect, inject, it } from 'vitest';
import { eventually, flowOf, outcomes, taskOf } from './support/api.js';
import { inEachMode } from './support/project.folder.js';
import { copies, loads, streams } from './support/projects.js';
import { useWorld } from './support/world.js';

inEachMode('tables', (mode) => {
  const world = useWorld(mode);
  const deploy = (sql: string) => world.deploy({ pipelines: { p: sql }, jobs: { job: 'p' } });
  const load = (name: string, ...ids: number[]) => {
    world.deliver(
      name,
      ids.map((id) => [id, 1]),
    );
    return world.api.runGreen('job');
  };
  const versions = async () =>
    Object.fromEntries(
      (await world.api.ok('GET', '/tables')).items.map(({ name, version }) => [name.split('.')[2], version]),
    );
  const errorOf = async (body = {}) => taskOf(await world.api.run('job', body), 'p').error;
  const CHAIN = loads('a') + streams('b', 'a');

  it('loads each file and each row once, and makes no version for a stream with nothing new', async () => {
    await deploy(CHAIN);
    await load('one', 1, 2);
    expect(flowOf(await load('two', 3), 'b')).toMatchObject({ rows_in: 1, version: 1 });
    utimesSync(world.folder.file('in/one.csv'), 1, 1);
    expect(flowOf(await world.api.runGreen('job'), 'a')).toMatchObject({ state: 'SUCCESS', rows_in: 0, version: null });
    expect([await versions(), await world.api.values('b')]).toEqual([{ a: 1, b: 1 }, [1, 2, 3]]);
  });

  it('makes empty tables from an absent folder where the schema is declared, and waits for the first file where it is not', async () => {
    await deploy(CHAIN);
    expect(flowOf(await world.api.runGreen('job'), 'a').notes).toEqual([
      'There are no files in in. If there should be, check the path.',
    ]);
    expect(await world.api.values('b')).toEqual([]);
    const open = `CREATE STREAMING TABLE c AS SELECT * FROM STREAM read_files('in', format => 'csv');
      CREATE STREAMING TABLE d AS SELECT id FROM STREAM(c);`;
    await deploy(open);
    const run = await world.api.runGreen('job');
    expect(flowOf(run, 'c')).toMatchObject({
      version: null,
      notes: [expect.anything(), expect.stringContaining('are unknown until')],
    });
    expect(flowOf(run, 'd').notes).toEqual(['It waits for c, which has had no input yet.']);
    await deploy(
      `${open} CREATE MATERIALIZED VIEW e (CONSTRAINT r EXPECT (n > 0) ON VIOLATION FAIL UPDATE) AS SELECT count(*) AS n FROM d`,
    );
    expect((await errorOf()).code).toBe('input_not_ready');
    await load('one', 1);
    expect(await world.api.values('e', 'n')).toEqual([1]);
  });

  it('neither ignores nor doubles a loaded file that changes', async () => {
    await deploy(CHAIN);
    await load('one', 1);
    world.deliver('one', [[2, 1]]);
    expect(await errorOf()).toMatchObject({
      code: 'source_file_changed',
      message: expect.stringContaining('in/one.csv'),
      full_refresh: ['main.default.a', 'main.default.b'],
    });
    await world.api.runGreen('job', { full_refresh: true });
    expect(await world.api.values('b')).toEqual([2]);
  });

  it('does not load a file again that was moved to a folder inside its own', async () => {
    await deploy(CHAIN);
    await load('one', 1);
    rmSync(world.folder.file('in/one.csv'));
    world.deliver('one', [[1, 1]], 'in/archive');
    expect(await errorOf()).toMatchObject({
      code: 'source_file_changed',
      message: expect.stringContaining('in/archive/one.csv'),
    });
  });

  it('stops a stream whose source was rewritten, and names the full refresh that mends it', async () => {
    await deploy(CHAIN);
    await load('one', 1);
    expect(await errorOf({ full_refresh: ['a'] })).toMatchObject({
      code: 'needs_full_refresh',
      message: expect.stringContaining('--full-refresh b'),
      full_refresh: ['main.default.b'],
    });
    await world.api.runGreen('job', { full_refresh: ['B'] });
    await load('two', 2);
    expect(await world.api.values('b')).toEqual([1, 2]);
  });

  it('refuses a full refresh that would lose the rows of files that are gone, unless it is forced', async () => {
    await deploy(CHAIN);
    await load('one', 1);
    await load('two', 2);
    rmSync(world.folder.file('in/one.csv'));
    await world.api.runGreen('job');
    expect(await errorOf({ full_refresh: true })).toMatchObject({
      code: 'source_files_missing',
      message: expect.stringMatching(/in\/one\.csv.*--force/),
    });
    expect(await world.api.values('b')).toEqual([1, 2]);
    await world.api.runGreen('job', { full_refresh: true, force: true });
    expect(await world.api.values('b')).toEqual([2]);
  });

  it('gives a new column NULL in older rows, keeps a removed one, and applies a changed rule to new rows only', async () => {
    const select = (columns, rule = 'id > 1') =>
      deploy(
        `${loads('a')} CREATE STREAMING TABLE b CONSTRAINT r EXPECT (${rule}) ON VIOLATION DROP ROW AS SELECT ${columns} FROM STREAM(a)`,
      );
    await select('id, amount');
    await load('one', 1, 2);
    await select("id, amount, TIMESTAMP '2026-01-02' AS added");
    await world.api.runGreen('job');
    expect(await world.api.rows('SELECT * FROM b')).toEqual([[2, 1, null]]);
    await select("TIMESTAMP '2026-01-02' AS added, ID", 'id > 3');
    await load('two', 3, 4);

    const added = '2026-01-02T00:00:00.000Z';
    expect(await world.api.rows('SELECT * FROM b ORDER BY id')).toEqual([
      [2, 1, null],
      [4, null, added],
    ]);
    expect(await world.api.rows('SELECT id, amount, added FROM quarantine(b) ORDER BY id')).toEqual([
      [1, 1, null],
      [3, null, added],
    ]);
  });

  it.each([
    [
      "a column's type",
      'CREATE STREAMING TABLE b AS SELECT CAST(id AS STRING) AS id FROM STREAM(a)',
      'is int, and the query now gives string',
    ],
    ['its source', `${loads('other')} ${streams('b', 'other')}`, 'no longer reads'],
    ['its kind', copies('b', 'a'), 'is now a materialized view'],
  ])('asks for a full refresh when a streaming table changes %s', async (_, sql, reason) => {
    await deploy(CHAIN);
    await load('one', 1);
    await deploy(loads('a') + sql);
    expect(await errorOf()).toMatchObject({ code: 'needs_full_refresh', message: expect.stringContaining(reason) });
    await world.api.runGreen('job', { full_refresh: 'b' });
    expect(await world.api.rows('SELECT count(*) FROM b')).toEqual([[1]]);
  });

  it('refuses to go on from a checkpoint that was made with other parameters', async () => {
    const sql = `${loads('a')} CREATE STREAMING TABLE b AS SELECT *, :run_date AS day FROM STREAM(a) WHERE id > :least`;
    await world.deploy({
      pipelines: { p: sql },
      jobs: { job: { parameters: { least: 1 }, tasks: { p: { pipeline: 'p' } } } },
    });
    await load('one', 1, 2);
    expect((await errorOf({ parameters: { least: 0 } })).code).toBe('parameters_differ');
    await world.api.runGreen('job', { parameters: { least: 0 }, full_refresh: ['b'] });
    expect(await world.api.values('b')).toEqual([1, 2]);
  });

  it('streams through views, unions and joins with a whole table', async () => {
    await deploy(`${loads('a')} ${loads('z', 'other')} ${copies('names', "VALUES (1, 'one'), (2, 'two') AS v(id, name)")}
      CREATE TEMPORARY VIEW both AS SELECT * FROM STREAM a UNION ALL SELECT * FROM STREAM(z);
      CREATE STREAMING TABLE b AS SELECT id, name FROM STREAM(both) LEFT JOIN names USING (id)`);
    await load('one', 1);
    world.deliver(
      'two',
      [
        [2, 1],
        [3, 1],
      ],
      'other',
    );
    await world.api.runGreen('job');
    expect(await world.api.rows('SELECT * FROM b ORDER BY id')).toEqual([
      [1, 'one'],
      [2, 'two'],
      [3, null],
    ]);
  });

  it("holds a failing flow's siblings back from other pipelines, but not from a query", async () => {
    const rule = '(CONSTRAINT small EXPECT (id < 2) ON VIOLATION FAIL UPDATE)';
    await world.deploy({
      pipelines: { p: loads('a') + streams('b', 'a', rule), q: copies('c', 'a') },
      jobs: { job: 'p', other: 'q' },
    });
    expect(outcomes(await world.api.run('other'))).toEqual({ q: 'input_not_ready' });
    await load('one', 1);
    world.deliver('two', [[2, 1]]);
    expect((await errorOf()).code).toBe('validation_failed');
    await world.api.runGreen('other');
    expect([await world.api.values('a'), await world.api.values('c')]).toEqual([[1, 2], [1]]);
  });

  it("puts tables in the pipeline's schema, ignores the case of names, and keeps tables whose pipeline is removed", async () => {
    await world.deploy({
      pipelines: { p: copies('Raw', 'range(2)'), q: copies('Top', 'RAW') + copies('lab.x.copy', 'top') },
      jobs: { job: 'p > q' },
      settings: { q: { schema: 'Gold' } },
    });
    await world.api.runGreen('job');
    await world.deploy({ pipelines: {} });
    expect((await world.api.ok('GET', '/tables')).items).toMatchObject([
      { name: 'lab.x.copy', version: 0, rows: 2, location: world.folder.file('.tidegate/lake/lab/x/copy') },
      { name: 'main.default.raw' },
      { name: 'main.gold.top' },
    ]);
    expect(await world.api.values('GOLD.top')).toEqual([0, 1]);
  });

  it('publishes to the Delta log, in order, a version that a crash left unpublished', async () => {
    await deploy(loads('a'));
    world.crashAt('after_commit', 'a');
    world.deliver('one', [[1, 1]]);
    await world.api.run('job');
    await load('two', 2);
    await eventually(() => {
      expect(
        readdirSync(world.folder.file('.tidegate/lake/main/default/a/_delta_log')).map((name) => parseInt(name, 10)),
      ).toEqual([0, 1]);
    });
  });
});

const READ_WITH_DELTA_RS = `
import datetime, decimal, json, sys, pyarrow
from deltalake import DeltaTable, QueryBuilder
def plain(value):
    if isinstance(value, datetime.datetime):
        return value.astimezone(datetime.timezone.utc).strftime('%Y-%m-%dT%H:%M:%S.%f').removesuffix('000') + 'Z'
    return str(value)
table = DeltaTable(sys.argv[1])
rows = pyarrow.table(QueryBuilder().register('t', table).execute('SELECT * FROM t ORDER BY id').read_all()).to_pylist()
print(json.dumps({'version': table.version(), 'rows': [list(row.values()) for row in rows]}, default=plain))
`;

describe.skipIf(!inject('deltaPython'))('the Delta log', () => {
  const world = useWorld('embedded');

  it('gives delta-rs the rows that a query gives, through appends, new columns, refreshes and a rejected batch', async () => {
    const everyType = `id, CAST(id AS TINYINT) AS tiny, CAST(id AS SMALLINT) AS small, id * 10000000000 AS big, id / 4 AS ratio,
      CAST(id AS FLOAT) AS single, CAST(amount AS DECIMAL(10, 2)) AS money, CAST(amount AS DECIMAL(30, 5)) AS wide, id > 1 AS flag,
      'é' || id AS \`a name\`, date_add(DATE '2026-01-01', id) AS day, TIMESTAMP '2026-01-01 01:02:03.456789' AS at,
      array(id, NULL) AS list, named_struct('n', id, 'at', TIMESTAMP '2026-01-01') AS nested, CAST(NULL AS STRING) AS nothing`;
    const deploy = (columns: string) => {
      const rules =
        '(CONSTRAINT paid EXPECT (money > 0) ON VIOLATION DROP ROW, CONSTRAINT known EXPECT (id < 99) ON VIOLATION FAIL UPDATE)';
      const p = `${loads('a')} CREATE STREAMING TABLE b ${rules} COMMENT 'All types' AS SELECT ${columns} FROM STREAM(a);
        ${copies('totals', '(SELECT id, sum(id) AS total, avg(money) AS mean FROM b GROUP BY id)')} ${copies('empty', 'a WHERE false')}`;
      return world.deploy({ pipelines: { p }, jobs: { job: 'p' } });
    };
    async function expectSameRows() {
      const { items } = await world.api.ok('GET', '/tables');
      expect(items).toHaveLength(4);
      for (const { name, version, location } of items) {
        const read = JSON.parse(
          execFileSync(inject('deltaPython')!, ['-c', READ_WITH_DELTA_RS, location], { encoding: 'utf8' }),
        );
        expect(read, name).toEqual({ version, rows: await world.api.rows(`SELECT * FROM ${name} ORDER BY id`) });
      }
    }

    await deploy(everyType);
    world.deliver('one', [
      [1, 5],
      [2, -5],
    ]);
    await world.api.runGreen('job');
    await deploy(`${everyType}, 'new' AS added`);
    world.deliver('two', [[3, 7]]);
    await world.api.runGreen('job');
    await expectSameRows();

    await world.api.runGreen('job', { full_refresh: true });
    world.deliver('three', [
      [4, 1],
      [99, 1],
    ]);
    expect((await world.api.run('job')).state).toBe('FAILED');
    await expectSameRows();
  });
});
