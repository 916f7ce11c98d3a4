import { cpSync, rmSync } from 'node:fs';
import path from 'node:path';
import pg from 'pg';
import { describe, expect, it, onTestFinished } from 'vitest';
import { flowOf } from '../support/api.js';
import { tableFolder } from '../support/lake.files.js';
import { createDatabase, hasServers, hasShared, SHARED } from '../support/project.folder.js';
import { streams } from '../support/projects.js';
import { useWorld } from '../support/world.js';
import { answerTo, errorOf, hasPython, python, writeParquet } from '../support/writers.js';

const WIDENING = ", schemaEvolutionMode => 'addNewColumnsWithTypeWidening'";

describe.skipIf(!hasServers)('sources that drift', () => {
  const world = useWorld('servers');
  const deploy = (format: string, options = '', more = '') =>
    world.deploy({
      pipelines: {
        p: `CREATE STREAMING TABLE bronze AS SELECT * FROM STREAM read_files('in', format => '${format}'${options});
          ${streams('silver', 'bronze')} ${more}`,
      },
      jobs: { job: 'p' },
    });
  let nights = 0;
  /** Delivers the rows of a query as Parquet, and runs the job. */
  async function night(select: string) {
    await writeParquet(world, `in/${String(++nights).padStart(3, '0')}.parquet`, select);
    return world.api.run('job');
  }
  async function greenNights(...selects: string[]) {
    let run;
    for (const select of selects) {
      run = await night(select);
      expect(errorOf(run)).toBeUndefined();
    }
    return run;
  }
  async function textNight(name: string, text: string) {
    world.folder.write({ [`in/${name}`]: text });
    return world.api.run('job');
  }
  const silver = (items = '*') => answerTo(world, `SELECT ${items} FROM silver ORDER BY id`);

  describe.skipIf(!hasShared)('the shared sources', () => {
    async function play(source: string, format: string, deliveries: number, options = '') {
      await deploy(format, options);
      let run;
      for (let delivery = 1; delivery <= deliveries; delivery++) {
        cpSync(path.join(SHARED, 'drift', source, String(delivery)), world.folder.file('in'), { recursive: true });
        run = await world.api.run('job');
      }
      return run;
    }

    it.each([
      ['parquet-int32-then-int64', 'parquet', 3, ''],
      ['parquet-pandas-int-with-null', 'parquet', 2, ''],
      ['parquet-nested-field-added', 'parquet', 2, ''],
      ['json-nested-field-added', 'json', 2, ''],
      ['json-whole-then-fraction', 'json', 2, WIDENING],
      ['parquet-utc-nanoseconds', 'parquet', 1, ''],
      ['csv-local-times', 'csv', 1, ", timeZone => 'America/New_York'"],
      ['delta-table', 'delta', 1, ''],
      ['bz2-csv', 'csv', 1, ''],
    ])('loads %s without a refresh', async (source, format, deliveries, options) => {
      expect(errorOf(await play(source, format, deliveries, options))).toBeUndefined();
      const answer = await answerTo(world, 'SELECT * FROM silver ORDER BY 1');
      expect(JSON.stringify(answer)).toMatchSnapshot();
    });

    it('names the mode that would have kept a rescued fraction', async () => {
      const run = await play('json-whole-then-fraction', 'json', 2);
      expect(flowOf(run, 'bronze').notes.join()).toContain("schemaEvolutionMode => 'addNewColumnsWithTypeWidening'");
    });

    it('refuses the removed files of a Delta table as Parquet, and a workbook as CSV', async () => {
      expect(errorOf(await play('delta-table', 'parquet', 1)).message).toMatch(/read_files\('in', format => 'delta'\)/);
      rmSync(world.folder.file('in'), { recursive: true });
      expect(errorOf(await play('workbook-among-csv', 'csv', 2)).message).toMatch(/2\.xlsx: .*workbook/);
      const asExcel = await answerTo(world, "SELECT * EXCEPT (_rescued_data) FROM read_files('in/2.xlsx')");
      expect(asExcel.rows).toEqual([[1, 'a']]);
    });
  });

  it('widens each kind of column, in Tidegate and for delta-rs, and keeps old versions as they were', async () => {
    await deploy('parquet');
    const run = await greenNights(
      "SELECT 1 AS id, 1::SMALLINT AS n, 1.5::DECIMAL(3, 1) AS d, 0.5::FLOAT AS f, DATE '2026-01-02' AS t, 7 AS w",
      "SELECT 2 AS id, 3000000000 AS n, 100.125::DECIMAL(6, 3) AS d, 0.1::DOUBLE AS f, TIMESTAMP '2026-01-02 03:00' AS t, 7.5::DOUBLE AS w",
    );
    expect(flowOf(run, 'silver').notes.join()).toContain(
      'Widened n from smallint to bigint, d from decimal(3,1) to decimal(6,3)',
    );
    expect(flowOf(run, 'silver').rows_in).toBe(1);
    await greenNights(
      "SELECT 3 AS id, 3::TINYINT AS n, 2.5::DECIMAL(2, 1) AS d, 2::FLOAT AS f, DATE '2026-01-03' AS t, 8 AS w",
    );
    expect(await silver()).toEqual({
      types: 'id int, n bigint, d decimal(6,3), f double, t timestamp, w double',
      rows: [
        [1, 1, '1.500', 0.5, '2026-01-02T00:00:00.000Z', 7],
        [2, 3000000000, '100.125', 0.1, '2026-01-02T03:00:00.000Z', 7.5],
        [3, 3, '2.500', 2, '2026-01-03T00:00:00.000Z', 8],
      ],
    });
    expect((await answerTo(world, 'SELECT n, t FROM silver VERSION AS OF 0')).types).toBe('n smallint, t date');
    expect((await world.api.ok('POST', '/verify', {})).problems).toEqual([]);
    if (!hasPython) return;
    const read = `
      import deltalake, pyarrow.parquet as pq
      table = deltalake.DeltaTable('.')
      print(table.to_pyarrow_table().sort_by('id').column('n').to_pylist(), {str(pq.read_schema(file).field('n').type) for file in table.to_pyarrow_dataset().files})`;
    expect(python(tableFolder(world, 'silver'), read).trim()).toBe("[1, 3000000000, 3] {'int64'}");
  });

  it('matches fields by name at any depth, when they come, go or change places', async () => {
    await deploy('parquet');
    const run = await greenNights(
      "SELECT 1 AS id, {a: 1, b: 2} AS s, [{x: {p: 1}}] AS l, MAP {'k': {u: 1}} AS m",
      "SELECT 2 AS id, {c: 'new', b: 4, a: 3} AS s, [{y: 2, x: {q: 'q', p: 2}}] AS l, MAP {'k': {v: 2, u: 2}} AS m",
    );
    expect(flowOf(run, 'bronze').schema_changes.map(({ column, change }) => `${change} ${column}`)).toEqual([
      'added s.c',
      'added l.x.q',
      'added l.y',
      'added m.v',
    ]);
    if (hasPython) {
      const read =
        "import deltalake; print(deltalake.DeltaTable('.').to_pyarrow_table().sort_by('id').column('l').to_pylist()[0])";
      expect(python(tableFolder(world, 'silver'), read).trim()).toBe("[{'x': {'p': 1, 'q': None}, 'y': None}]");
    }
    await greenNights('SELECT 3 AS id, {b: 5000000000} AS s');
    expect((await silver()).rows).toEqual([
      [1, { a: 1, b: 2, c: null }, [{ x: { p: 1, q: null }, y: null }], { k: { u: 1, v: null } }],
      [2, { a: 3, b: 4, c: 'new' }, [{ x: { p: 2, q: 'q' }, y: 2 }], { k: { u: 2, v: 2 } }],
      [3, { a: null, b: 5000000000, c: null }, null, null],
    ]);
  });

  it('gives the same columns to files that come together as to those that come night by night', async () => {
    await writeParquet(world, 'in/a.parquet', 'SELECT 1 AS id, 1 AS n, 1 AS big, {a: 1} AS s');
    await writeParquet(
      world,
      'in/b.parquet',
      'SELECT 2 AS id, 2::DOUBLE AS n, 3e9::DOUBLE AS big, {b: 2, a: 0.5::DOUBLE} AS s',
    );
    expect((await answerTo(world, "SELECT * FROM read_files('in', format => 'parquet')")).types).toBe(
      'id int, n int, big bigint, s struct<a:double,b:int>',
    );
  });

  it.each([
    ["'x' AS n", '1 AS n', /"n" is int, and string is expected/],
    ['1.5::DECIMAL(3, 1) AS n', '0.1::DOUBLE AS n', /"n" is double, and decimal\(3,1\) is expected/],
    ['{a: 1} AS n', "{a: 'x'} AS n", /"n" is struct<a:string>, and struct<a:int> is expected/],
    ['9007199254740993 AS n', '0.5::DOUBLE AS n', /"n" is bigint, and the query now gives double/],
    [
      '[{a: 9007199254740993}] AS n',
      '[{a: 0.5::DOUBLE}] AS n',
      /"n" is array<struct<a:bigint>>, and the query now gives array<struct<a:double>>/,
    ],
    [
      '0.5::DOUBLE AS n',
      '9007199254740993 AS n',
      /\d+\.parquet'?: it has a number that would change: its column "n" is bigint, and double is expected/,
    ],
  ])('fails, and names the column and both types, where %s is followed by %s', async (first, second, message) => {
    await deploy('parquet');
    await greenNights(`SELECT 1 AS id, ${first}`);
    expect(errorOf(await night(`SELECT 2 AS id, ${second}`)).message).toMatch(message);
    expect(await world.api.values('bronze')).toEqual([1]);
  });

  it.each(['parquet', 'json'])('holds new fields of %s to failOnNewColumns and to rescue', async (format) => {
    const deliver = (name: string, s: object) =>
      format === 'json'
        ? world.folder.write({ [`in/${name}.json`]: JSON.stringify({ id: Number(name), s }) })
        : writeParquet(
            world,
            `in/${name}.parquet`,
            `SELECT ${name} AS id, ${JSON.stringify(s).replaceAll('"', '')} AS s`,
          );
    await deploy(format, ", schemaEvolutionMode => 'failOnNewColumns', rescuedDataColumn => '_rescued_data'");
    await deliver('1', { a: 1 });
    await world.api.runGreen('job');
    await deliver('2', { a: 2 });
    await deliver('3', { a: 3, b: 4 });
    await deliver('4', { a: 4 });
    expect(errorOf(await world.api.run('job'))).toMatchObject({
      code: 'schema_changed',
      message: expect.stringContaining(`in/3.${format} has the new column "s.b"`),
    });
    await deploy(format, ", schemaEvolutionMode => 'rescue'");
    await world.api.runGreen('job');
    expect((await silver("s, get_json_object(_rescued_data, '$.s.b')")).rows).toEqual([
      [{ a: 1 }, null],
      [{ a: 2 }, null],
      [{ a: 3 }, '4'],
      [{ a: 4 }, null],
    ]);
  });

  it('widens inferred text when asked to, in any spelling, and never a declared column', async () => {
    await deploy('csv', `${WIDENING}, schemaHints => 'fixed BIGINT'`);
    await textNight('1.csv', 'id,n,day,fixed\n1,1,2026-01-02,1\n');
    await textNight('2.csv', 'id;n;day;fixed\n2;2,5;2026-01-02 03:00:00;2,5\n3;x;2026-01-03;3\n');
    expect(await silver('id, n, day, fixed, json_object_keys(_rescued_data) AS rescued')).toEqual({
      types: 'id bigint, n double, day timestamp, fixed bigint, rescued array<string>',
      rows: [
        [1, 1, '2026-01-02T00:00:00.000Z', 1, null],
        [2, 2.5, '2026-01-02T03:00:00.000Z', null, ['fixed', '_file_path']],
        [3, null, '2026-01-03T00:00:00.000Z', 3, ['n', '_file_path']],
      ],
    });
  });

  it.each([
    ['STREAMING TABLE', 'STREAM(bronze)', 'INT', ['1', '2::DOUBLE', '2.7::DOUBLE']],
    ['MATERIALIZED VIEW', 'bronze', 'INT', ['1', '2.0', '2.7']],
    [
      'STREAMING TABLE',
      'STREAM(bronze)',
      'DATE',
      ["DATE '2026-01-02'", "TIMESTAMP '2026-01-03'", "TIMESTAMP '2026-01-03 04:00'"],
    ],
  ])('cuts no widened value to fit a %s over %s that declares %s', async (kind, from, type, [first, whole, finer]) => {
    const declares = (value: string) => `CREATE ${kind} narrow (v ${type}) AS SELECT ${value} AS v FROM ${from};`;
    await deploy('parquet', '', declares('v'));
    await greenNights(`SELECT ${first} AS v`, `SELECT ${whole} AS v`);
    const { message } = errorOf(await night(`SELECT ${finer} AS v`));
    expect(message).toContain(`"v" is declared as ${type.toLowerCase()}, and its source has widened to`);
    await deploy('parquet', '', declares(`CAST(v AS ${type})`));
    expect(flowOf(await world.api.runGreen('job'), 'narrow').state).toBe('SUCCESS');
  });

  it('gives a date one midnight in its timeZone, whether it came before or after its column widened', async () => {
    await deploy('csv', `${WIDENING}, timeZone => 'America/New_York'`);
    await textNight('1.csv', 'id,at\n1,2026-01-15\n');
    const failed = await textNight('2.csv', 'id,at\n2,2026-01-15\n3,2026-01-15 10:00:00\n');
    expect(errorOf(failed).code).toBe('needs_full_refresh');
    await world.api.runGreen('job', { full_refresh: true });
    expect((await silver('hour(at)')).rows).toEqual([[5], [5], [15]]);
  });

  it('widens a number inside JSON, and keeps every digit of a long one in a new field', async () => {
    await deploy('json', WIDENING);
    await textNight('1.json', '{"id": 1, "s": {"n": 1}, "t": {"a": 1}}');
    await textNight('2.json', '{"id": 2, "s": {"n": 2.5}, "t": {"a": 2, "code": 123456789012345678901234}}');
    expect((await silver('s.n, t, _rescued_data')).rows).toEqual([
      [1, { a: 1, code: null }, null],
      [2.5, { a: 2, code: '123456789012345678901234' }, null],
    ]);
  });

  it('reads times without a zone in timeZone, and the others in their own', async () => {
    world.folder.write({
      'in/1.csv':
        'id,at\n1,2026-07-01 09:00:00\n2,2026-01-01 09:00:00\n3,2026-07-01T09:00:00Z\n4,2026-07-01 09:00:00+02:00\n',
    });
    world.folder.write({ 'other/1.csv': 'id,at\n1,01.07.2026 09:00\n' });
    const hours = async (call: string) =>
      (await answerTo(world, `SELECT hour(at) FROM read_files(${call}) ORDER BY id`)).rows?.flat();
    expect(await hours("'in/1.csv', timeZone => 'America/New_York'")).toEqual([13, 14, 9, 7]);
    expect(await hours("'other/1.csv', timeZone => '+02:00', timestampFormat => 'dd.MM.yyyy HH:mm'")).toEqual([7]);
    expect((await answerTo(world, "SELECT * FROM read_files('in/1.csv', timeZone => 'Mars/Olympus')")).code).toBe(
      'invalid_option',
    );
  });

  it('goes on through AUTO CDC, a quarantine and its replay, a view and an export', async () => {
    const url = await createDatabase('template0');
    await world.deploy({
      pipelines: {
        p: `CREATE STREAMING TABLE bronze AS SELECT * FROM STREAM read_files('in', format => 'parquet');
          CREATE STREAMING TABLE latest (CONSTRAINT ok EXPECT (n > 0) ON VIOLATION DROP ROW);
          CREATE FLOW f AS AUTO CDC INTO latest FROM STREAM(bronze) KEYS (id) SEQUENCE BY seq STORED AS SCD TYPE 2;
          CREATE MATERIALIZED VIEW gold AS SELECT id, max(n) AS n FROM latest GROUP BY id`,
      },
      jobs: {
        job: {
          tasks: {
            p: { pipeline: 'p' },
            out: { export: { table: 'gold', connection: 'bi', key: 'id' }, depends_on: ['p'] },
          },
        },
      },
      extra: { connections: { bi: { postgres: url } } },
    });
    await greenNights(
      'FROM (VALUES (1, 1, 10, {a: 1}), (2, 1, -5, {a: 2}), (3, 1, 30, {a: 3})) t(id, seq, n, s)',
      'FROM (VALUES (1::BIGINT, 5000000000, 6000000000, {b: 1, a: 1})) t(id, seq, n, s)',
    );
    expect(await answerTo(world, 'SELECT id, n, s FROM quarantine(latest)')).toEqual({
      types: 'id bigint, n bigint, s struct<a:int,b:int>',
      rows: [[2, -5, { a: 2, b: null }]],
    });
    await world.api.ok('POST', '/tables/latest/quarantine/replay', { where: 'true', set: { n: '-n' }, reason: 'sign' });
    await world.api.runGreen('job');
    expect(await world.api.rows('SELECT id, n, __START_AT, __END_AT FROM latest ORDER BY 1, 3')).toEqual([
      [1, 10, 1, 5000000000],
      [1, 6000000000, 5000000000, null],
      [2, 5, 1, null],
      [3, 30, 1, null],
    ]);
    const target = new pg.Client(url);
    await target.connect();
    onTestFinished(() => target.end());
    expect((await target.query('SELECT n FROM gold ORDER BY id')).rows).toEqual([
      { n: '6000000000' },
      { n: '5' },
      { n: '30' },
    ]);
  });

  it('still finds a repeated key in a large table whose key has just widened', async () => {
    await deploy('parquet', '', streams('once', 'bronze', '(CONSTRAINT one EXPECT UNIQUE (id) ON VIOLATION DROP ROW)'));
    await greenNights('SELECT range::INT AS id FROM range(60000)', 'SELECT 60000 AS id');
    for (const select of ['FROM (VALUES (7::DOUBLE), (0.5)) t(id)', 'FROM (VALUES (8::DOUBLE), (1.5)) t(id)']) {
      expect(flowOf(await greenNights(select), 'once')).toMatchObject({ rows_written: 1, rows_dropped: 1 });
    }
  });

  it('keeps an erased value out once its column has widened, and erases from files of the earlier type', async () => {
    await deploy('parquet', '', streams('checked', 'bronze', '(CONSTRAINT ok EXPECT (id < 3) ON VIOLATION DROP ROW)'));
    await greenNights('SELECT range::INT AS id FROM range(1, 6)');
    const erase = (value: string) =>
      world.api.ok('POST', '/tables/bronze/erase', { column: 'id', values: [value], reason: 'asked' });
    await erase('2');
    await greenNights('FROM (VALUES (2::DOUBLE), (0.5)) t(id)');
    await erase('4');
    await world.api.runGreen('job');
    await world.api.ok('POST', '/upkeep', {});
    expect((await world.api.ok('GET', '/erasures')).items.map(({ state }) => state)).toEqual(['done', 'done']);
    expect(await world.api.values('bronze')).toEqual([0.5, 1, 3, 5]);
    expect(await world.api.values('quarantine(checked)')).toEqual([3, 5]);
    expect(await world.api.values('bronze VERSION AS OF 0')).toEqual([1, 3, 5]);
    expect((await world.api.ok('POST', '/verify', {})).problems).toEqual([]);
  });

  it('retracts, compacts and rewinds across a widening', async () => {
    await deploy('parquet');
    await greenNights('SELECT 1 AS id', 'SELECT 2 AS id', 'SELECT 5000000000 AS id');
    const [first, , last] = (
      await world.api.rows("SELECT _metadata.file_path FROM read_files('in', format => 'parquet') ORDER BY 1")
    ).flat();
    await world.api.ok('POST', '/tables/bronze/retract', { file: first, reason: 'bad' });
    await world.api.runGreen('job');
    await world.api.ok('POST', '/upkeep', {});
    expect(await world.api.values('silver')).toEqual([2, 5000000000]);

    rmSync(world.folder.file(last));
    await world.api.ok('POST', '/tables/bronze/rewind', { version: 1, force: true, reason: 'back' });
    await greenNights('SELECT 3 AS id');
    expect(await answerTo(world, 'SELECT * FROM bronze ORDER BY id')).toEqual({ types: 'id int', rows: [[2], [3]] });
    expect(await silver()).toEqual({ types: 'id bigint', rows: [[2], [3]] });
  });
});
