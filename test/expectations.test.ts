import { copyFileSync, readdirSync } from 'node:fs';
import { expect, it } from 'vitest';
import { flowOf, outcomes, taskOf, violations } from './support/api.js';
import { inEachMode } from './support/project.folder.js';
import { copies, loads } from './support/projects.js';
import { useWorld } from './support/world.js';

const POSITIVE = '(CONSTRAINT positive EXPECT (amount > 0) ON VIOLATION FAIL UPDATE)';

inEachMode('expectations', (mode) => {
  const world = useWorld(mode);
  const deploy = (sql: string) => world.deploy({ pipelines: { p: sql }, jobs: { job: 'p' } });
  const run = async (sql: string) => {
    await deploy(sql);
    return world.api.run('job');
  };
  const parquetFiles = () =>
    readdirSync(world.folder.file('.tidegate/lake'), { recursive: true, encoding: 'utf8' }).filter((name) =>
      name.endsWith('.parquet'),
    );
  /** All that a rejected batch leaves: the hashes by which a waiver knows its rows. */
  const hashesOf = (run, table: string) =>
    `main/default/${table}/_quarantine/rejected-${taskOf(run, 'p').attempts[0].id}.parquet`;

  it('counts NULL as a violation', async () => {
    const result = await run(
      copies('t', 'VALUES (1, 2), (2, 3), (3, NULL) AS v(a, b)', 'CONSTRAINT ordered EXPECT (b > a)'),
    );
    expect(flowOf(result, 't')).toMatchObject({
      rows_in: 3,
      rows_written: 3,
      rows_dropped: 0,
      expectations: [{ name: 'ordered', action: 'warn', passed: 2, failed: 1 }],
    });
  });

  it('lets the first half of a rule guard the second', async () => {
    const rules = `CONSTRAINT ratio EXPECT (b <> 0 AND a / b < 2) ON VIOLATION DROP ROW CONSTRAINT number EXPECT (s = 'none' OR CAST(s AS INT) > 0)`;
    const result = await run(copies('t', "VALUES (1, 0, 'none'), (1, 1, '5'), (1, NULL, NULL) AS v(a, b, s)", rules));
    expect(violations(flowOf(result, 't'))).toEqual({ ratio: 2, number: 1 });
  });

  it('evaluates a random rule once for each row: table and quarantine are disjoint, add up, and match the counts', async () => {
    const flow = flowOf(
      await run(copies('t', 'range(10000)', '(CONSTRAINT lucky EXPECT (rand() < 0.5) ON VIOLATION DROP ROW)')),
      't',
    );
    const [[kept, dropped, distinct]] = await world.api
      .rows(`SELECT (SELECT count(*) FROM t), (SELECT count(*) FROM quarantine(t)),
      (SELECT count(*) FROM (SELECT id FROM t UNION SELECT id FROM quarantine(t)))`);
    expect([kept + dropped, distinct]).toEqual([10_000, 10_000]);
    expect(flow).toMatchObject({
      rows_written: kept,
      rows_dropped: dropped,
      expectations: [{ passed: kept, failed: dropped }],
    });
    expect(Math.min(kept, dropped)).toBeGreaterThan(4000);
  });

  it('judges the very value that it writes, where the query is random', async () => {
    await run(
      copies(
        't',
        '(SELECT rand() AS r FROM range(5000))',
        '(CONSTRAINT low EXPECT (r BETWEEN 0 AND 0.5) ON VIOLATION DROP ROW)',
      ),
    );
    expect(
      await world.api.rows('SELECT (SELECT max(r) <= 0.5 FROM t), (SELECT min(r) > 0.5 FROM quarantine(t))'),
    ).toEqual([[true, true]]);
  });

  it('quarantines each row once, with every rule that it broke, and counts each rule over all rows', async () => {
    const rules = `CONSTRAINT r1 EXPECT (id NOT IN (1, 3)) ON VIOLATION DROP ROW
      CONSTRAINT r2 EXPECT (id NOT IN (2, 3)) ON VIOLATION DROP ROW CONSTRAINT soft EXPECT (id NOT IN (3, 4))`;
    const result = await run(copies('t', 'range(1, 5)', rules));
    expect(violations(flowOf(result, 't'))).toEqual({ r1: 2, r2: 2, soft: 2 });
    expect(await world.api.values('t')).toEqual([4]);

    const { columns, rows } = await world.api.ok('POST', '/query', { sql: 'SELECT * FROM quarantine(t) ORDER BY id' });
    expect(columns.map(({ name }) => name)).toEqual([
      'id',
      '_failed_rules',
      '_status',
      '_row_id',
      '_run_id',
      '_quarantined_at',
    ]);
    const row = (id, broken) => [id, broken, 'open', expect.any(String), result.id, expect.stringMatching(/^20.*Z$/)];
    expect(rows).toEqual([row(1, ['r1']), row(2, ['r2']), row(3, ['r1', 'r2', 'soft'])]);
    expect(new Set(rows.map((each) => each[3])).size).toBe(3);
  });

  it("replaces a materialized view's quarantine at each refresh, and appends to a streaming table's", async () => {
    const rule = '(CONSTRAINT positive EXPECT (amount > 0) ON VIOLATION DROP ROW)';
    await deploy(loads('raw') + loads('st', 'in', rule) + copies('mv', 'raw', rule));
    for (const id of [1, 2]) {
      world.deliver(`file${id}`, [[id, -1]]);
      await world.api.runGreen('job');
    }
    expect([
      await world.api.values('quarantine(st)'),
      await world.api.values('quarantine(mv)'),
      await world.api.values('quarantine(raw)'),
    ]).toEqual([[1, 2], [1, 2], []]);
  });

  it('shows a polling reader only the old rows while a batch with one fatal row is processed, and leaves no file of rows', async () => {
    world.deliver('old', [[1, 1]]);
    await run(loads('t', 'in', POSITIVE));
    const before = parquetFiles();
    world.deliver(
      'new',
      Array.from({ length: 100_000 }, (_, index) => [index + 2, index === 77_777 ? 0 : 1]),
    );

    const seen = new Set();
    let current = await world.api.start('job');
    do {
      current = await world.api.ok('GET', `/runs/${current.id}`);
      seen.add((await world.api.rows('SELECT count(*) FROM t'))[0][0]);
    } while (!current.ended_at);
    expect([[...seen], outcomes(current), parquetFiles()]).toEqual([
      [1],
      { p: 'validation_failed' },
      [...before, hashesOf(current, 't')],
    ]);
  });

  it('shows no reader a good batch before its commit', async () => {
    world.deliver('old', [[1, 1]]);
    await run(loads('t'));
    world.deliver('new', [[2, 1]]);
    const paused = world.pauseAt('before_commit', 't');
    const started = await world.api.start('job');
    const resume = await paused;
    expect([parquetFiles().length, await world.api.values('t')]).toEqual([2, [1]]);
    resume();
    await world.api.finished(started);
    expect(await world.api.values('t')).toEqual([1, 2]);
  });

  it("keeps a failed run's counts and rows after a clean run, and after its own repair", async () => {
    world.deliver('file', [
      [1, 0],
      [2, -1],
      [3, ''],
      [4, 5],
    ]);
    const failed = await run(loads('t', 'in', POSITIVE));
    world.deliver('file', [[1, 1]]);
    await world.api.runGreen('job');

    const flow = flowOf(await world.api.ok('GET', `/runs/${failed.id}`), 't');
    expect(flow).toMatchObject({
      state: 'FAILED',
      rows_in: 4,
      rows_written: 0,
      rows_dropped: 0,
      expectations: [{ passed: 1, failed: 3 }],
    });
    expect(flow.offending_rows.rows.sort()).toEqual([
      [1, 0, ['positive']],
      [2, -1, ['positive']],
      [3, null, ['positive']],
    ]);
    expect(taskOf(await world.api.repair(failed), 'p').attempts[0].flows).toEqual([flow]);
  });

  it('keeps 100 offending rows, among them those of the rule that failed least', async () => {
    const rules =
      'CONSTRAINT often EXPECT (id >= 900) ON VIOLATION FAIL UPDATE CONSTRAINT seldom EXPECT (id <> 950) ON VIOLATION FAIL UPDATE';
    const flow = flowOf(await run(copies('t', 'range(1000)', rules)), 't');
    expect([violations(flow), flow.offending_rows.rows.length]).toEqual([{ often: 900, seldom: 1 }, 100]);
    expect(flow.offending_rows.rows).toContainEqual([950, ['seldom']]);
  });

  it("keeps no rejected value anywhere where 'quarantine' is 'false'", async () => {
    const table = (
      name,
      rule,
      select = 'secret',
    ) => `CREATE MATERIALIZED VIEW ${name} (${rule}) TBLPROPERTIES ('quarantine' = 'false')
      AS SELECT ${select} AS secret FROM read_files('in.csv');`;
    world.folder.write({ 'in.csv': 'secret\nhunter2\n' });
    const result = await run(
      table('dropped', 'CONSTRAINT no EXPECT (false) ON VIOLATION DROP ROW') +
        table('failed', 'CONSTRAINT no EXPECT (false) ON VIOLATION FAIL UPDATE') +
        table('broken', 'CONSTRAINT yes EXPECT (true)', 'CAST(secret AS INT)'),
    );
    expect(taskOf(result, 'p').flows.map(({ rows_dropped, error }) => error?.code ?? rows_dropped)).toEqual([
      1,
      'validation_failed',
      'cast_failed',
    ]);
    expect(JSON.stringify([result, await world.api.ok('GET', `/runs/${result.id}/events`)])).not.toContain('hunter2');
    expect([parquetFiles(), await world.api.rows('SELECT * FROM quarantine(dropped)')]).toEqual([
      [hashesOf(result, 'failed')],
      [],
    ]);
    copyFileSync(world.folder.file('.tidegate/lake', hashesOf(result, 'failed')), world.folder.file('left.parquet'));
    expect(await world.api.rows("SELECT * FROM read_files('left.parquet')")).toEqual([
      ['no', expect.stringMatching(/^[\da-f]{32}$/), 1],
    ]);
  });

  it('rolls a failed flow back alone: its readers are skipped, and the others go on', async () => {
    const result = await run(
      copies('bad', '(SELECT 0 AS amount)', POSITIVE) +
        copies('reader', 'bad') +
        copies('further', 'reader') +
        copies('other', 'range(2)'),
    );
    expect(['bad', 'reader', 'further', 'other'].map((table) => flowOf(result, table).state)).toEqual([
      'FAILED',
      'SKIPPED',
      'SKIPPED',
      'SUCCESS',
    ]);
    expect((await world.api.ok('GET', '/tables')).items.map(({ name }) => name)).toEqual(['main.default.other']);
  });

  it('gives counts of 0 for a batch with no rows', async () => {
    const flow = flowOf(await run(copies('t', '(SELECT 1 AS amount WHERE false)', POSITIVE)), 't');
    expect(flow).toMatchObject({ state: 'SUCCESS', version: 0, rows_in: 0, expectations: [{ passed: 0, failed: 0 }] });
    expect(await world.api.rows('SELECT * FROM t')).toEqual([]);
  });

  it('enforces the rules of a view', async () => {
    const result = await run(
      `CREATE TEMPORARY VIEW v (CONSTRAINT even EXPECT (id % 2 = 0) ON VIOLATION DROP ROW) AS SELECT * FROM range(4); ${copies('t', 'v')}`,
    );
    expect([violations(flowOf(result, 'v')), await world.api.values('t')]).toEqual([{ even: 2 }, [0, 2]]);
  });

  it('keeps the text of names, values and parameters as text', async () => {
    const nasty = `'); DROP TABLE x; -- "\\ $1 \0`;
    const sql =
      "CREATE MATERIALIZED VIEW t (CONSTRAINT `it's \"bad\"` EXPECT (`a'\"b` = '') ON VIOLATION FAIL UPDATE) AS SELECT :p AS `a'\"b`, :run_date <= current_date() AS dated";
    await world.deploy({
      pipelines: { p: sql },
      jobs: { job: { parameters: { p: '' }, tasks: { p: { pipeline: 'p' } } } },
    });
    const result = await world.api.run('job', { parameters: { p: nasty } });
    expect(flowOf(result, 't').offending_rows.rows).toEqual([[nasty, true, ['it\'s "bad"']]]);
    await world.api.runGreen('job');
    expect(await world.api.rows('SELECT `a\'"b` FROM t')).toEqual([['']]);
  });

  it.each([
    [
      "CAST(s AS INT) AS n FROM VALUES ('12'), ('twelve') AS v(s)",
      'cast_failed',
      "t: The value 'twelve' of s can't be cast to int. Mend it, or use try_cast to get NULL.",
    ],
    [
      'a / b AS n FROM VALUES (1, 0) AS v(a, b)',
      'divide_by_zero',
      't: a is divided by b, which is 0. Use try_divide to get NULL.',
    ],
    [
      'a * a AS n FROM VALUES (100000) AS v(a)',
      'overflow',
      't: A value is too large for its type: Overflow in multiplication of int (100000 * 100000). CAST to a wider type first.',
    ],
  ])("names the dataset and the value in the user's terms: %s", async (select, code, message) => {
    expect(taskOf(await run(`CREATE MATERIALIZED VIEW t AS SELECT ${select}`), 'p').error).toEqual({ code, message });
  });
});
