import { parse } from 'csv-parse/sync';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { outcomes } from './support/api.js';
import { command } from './support/command.js';
import { inEachMode } from './support/project.folder.js';
import { checks, copies, loads, medallion, streams } from './support/projects.js';
import { useWorld } from './support/world.js';

const POSITIVE = 'CONSTRAINT positive EXPECT (amount > 0) ON VIOLATION DROP ROW';

inEachMode('quarantine', (mode) => {
  const world = useWorld(mode);
  const deploy = (p: string) => world.deploy({ pipelines: { p }, jobs: { job: 'p' } });
  const replay = (body = {}, table = 't') => world.api.ok('POST', `/tables/${table}/quarantine/replay`, body);
  const statuses = () => world.api.rows('SELECT id, _status FROM quarantine(t) ORDER BY id');
  const threeBad = async (sql = loads('t', 'in', POSITIVE)) => {
    await deploy(sql);
    world.deliver('a', [
      [1, -1],
      [2, -2],
      [3, 0],
      [4, 4],
    ]);
    await world.api.runGreen('job');
  };

  it('adds 2 rows and leaves 1 open, when 2 of 3 are fixed and two replays run at once', async () => {
    await threeBad();
    const results = await Promise.all([1, 2].map(() => replay({ set: { amount: '-amount' }, reason: 'signs' })));
    expect(results.map(({ replayed }) => replayed).sort()).toEqual([0, 2]);
    expect(await world.api.values('t', 'amount')).toEqual([1, 2, 4]);
    expect(
      await world.api.rows('SELECT amount, _status, _edit, _closed_reason FROM quarantine(t) ORDER BY id'),
    ).toEqual([
      [-1, 'replayed', '{"amount":"-amount"}', 'signs'],
      [-2, 'replayed', '{"amount":"-amount"}', 'signs'],
      [0, 'open', null, null],
    ]);
    expect(await world.api.values('quarantine(t) VERSION AS OF 0', '_status')).toEqual(['open', 'open', 'open']);
  });

  it("judges by today's rules, keeps open what breaks a fail rule or repeats a key, and changes nothing on a dry run", async () => {
    await threeBad();
    await deploy(
      loads(
        't',
        'in',
        '(CONSTRAINT not_two EXPECT (id <> 2) ON VIOLATION FAIL UPDATE, CONSTRAINT single EXPECT UNIQUE (amount) ON VIOLATION DROP ROW)',
      ),
    );
    const request = { set: { AMOUNT: 'CASE WHEN id = 3 THEN 4 ELSE amount END' } };
    expect(await replay({ ...request, dry_run: true })).toMatchObject({
      selected: 3,
      replayed: 1,
      still_open: 2,
      version: null,
    });
    expect(await world.api.values('t')).toEqual([4]);
    expect((await replay(request)).failing_rows.rows.map((row) => row.at(-1)).sort()).toEqual([
      ['not_two'],
      ['single'],
    ]);
    expect(await statuses()).toEqual([
      [1, 'replayed'],
      [2, 'open'],
      [3, 'open'],
    ]);
  });

  it('measures a replayed row by the table, and not by the other outliers', async () => {
    await deploy(
      loads(
        't',
        'in',
        'CONSTRAINT usual EXPECT (amount < 5 * (SELECT median(amount) FROM stream)) ON VIOLATION DROP ROW',
      ),
    );
    world.deliver('a', [
      [1, 10],
      [2, 11],
      [3, 12],
      [4, 9999],
    ]);
    await world.api.runGreen('job');
    expect([(await replay()).replayed, (await replay({ set: { amount: '13' } })).replayed]).toEqual([0, 1]);
  });

  it('waits for an update that is under way, and loses neither', async () => {
    await threeBad();
    world.deliver('b', [[5, 5]]);
    const paused = world.pauseAt('before_commit', 't');
    const run = await world.api.start('job');
    const release = await paused;
    const replayed = replay({ set: { amount: '9' } });
    expect((await replay({ dry_run: true })).selected).toBe(3);
    release();
    expect([(await world.api.finished(run)).state, (await replayed).version]).toEqual(['SUCCESS', 2]);
    expect(await world.api.values('t')).toEqual([1, 2, 3, 4, 5]);
  });

  it('lets replayed rows reach gold only through the gate, and once', async () => {
    const ingest =
      loads('bronze') + streams('silver', 'bronze', 'CONSTRAINT some EXPECT (amount <> 0) ON VIOLATION DROP ROW');
    await world.deploy(
      medallion({ pipelines: { ingest, validate: checks('checked', 'silver'), publish: streams('gold', 'silver') } }),
    );
    world.deliver('a', [
      [1, 5],
      [2, 0],
      [3, 0],
    ]);
    await world.api.runGreen('nightly');
    await replay({ where: 'id = 2', set: { amount: '-50' } }, 'silver');
    await world.api.runGreen('report');
    expect(outcomes(await world.api.run('nightly')).validate).toBe('validation_failed');
    expect(await world.api.values('gold')).toEqual([1]);

    await replay({ set: { amount: '60' } }, 'silver');
    await world.api.runGreen('nightly');
    await world.api.runGreen('nightly');
    expect(await world.api.values('gold')).toEqual([1, 2, 3]);
  });

  it('refuses what would lose or misplace a row, and changes nothing', async () => {
    await threeBad(loads('t', 'in', POSITIVE) + copies('v', 't', POSITIVE));
    const code = async (route: string, body: object) =>
      (await world.api.request('POST', `/tables/${route}`, body)).body.code;
    expect([
      await code('t/quarantine/discard', {}),
      await code('t/quarantine/replay', { where: 'true) OR (true' }),
      await code('t/quarantine/replay', { where: 'id IN (SELECT id FROM v)' }),
      await code('t/quarantine/replay', { set: { amuont: '1' } }),
      await code('t/quarantine/replay', { set: { _row_id: "'x'" } }),
      await code('t/quarantine/replay', { set: { amount: "'abc'" } }),
      await code('t/quarantine/replay', { set: { amount: '1.7' } }),
      await code('t/quarantine/replay', { rule: 'positiv' }),
      await code('v/quarantine/replay', {}),
      await code('u/quarantine/replay', {}),
    ]).toEqual([
      'invalid_request',
      'syntax_error',
      'unsupported_sql',
      'unknown_column',
      'unknown_column',
      'cast_failed',
      'invalid_value',
      'unknown_rule',
      'not_replayable',
      'table_not_found',
    ]);
    expect((await world.api.ok('GET', '/tables/t')).version).toBe(0);
  });

  it('lists in pages, and exports CSV in which no text is a formula and numbers stay numbers', async () => {
    const texts = ['=1+1', '+1', '-1', '@x', ' =1', '\t=1', '＝1', 'a;=1', 'say "hi",\nthen'];
    const values = texts.map((text, index) => `(${-index}, '${text}')`).join(', ');
    await deploy(
      copies('t', `VALUES ${values} AS v(n, \`=name\`)`, 'CONSTRAINT never EXPECT (n > 0) ON VIOLATION DROP ROW'),
    );
    await world.api.runGreen('job');

    const first = await world.api.ok('GET', '/tables/t/quarantine?limit=5');
    const second = await world.api.ok('GET', `/tables/t/quarantine?limit=5&cursor=${first.next_cursor}`);
    expect([first.total, first.reasons, second.next_cursor]).toEqual([9, [{ rule: 'never', rows: 9 }], null]);
    expect([...first.items, ...second.items].map((item) => item['=name']).sort()).toEqual(texts.toSorted());

    const [header, ...lines] = parse((await command(world, 'quarantine', 'export', 't')).stdout);
    expect(header!.slice(0, 3)).toEqual(['n', "'=name", '_failed_rules']);
    expect(lines.sort((a, b) => Number(b[0]) - Number(a[0])).map((line) => line.slice(0, 2))).toEqual(
      texts.map((text, index) => [String(-index), index < 7 ? `'${text}` : text]),
    );
    expect(await command(world, 'quarantine', 'export', 't', '--where', 'm = 1')).toMatchObject({
      status: 2,
      stdout: '',
    });
  });

  it('has every row in exactly one place, whatever the rows, rules, NULLs and replays', async () => {
    const value = fc.option(fc.integer({ min: -2, max: 3 }), { freq: 4 });
    const rules = fc.subarray([
      'r1 EXPECT (a > 0) ON VIOLATION DROP ROW',
      'r2 EXPECT (a <> b OR b IS NULL) ON VIOLATION DROP ROW FAIL ABOVE 70 PERCENT',
      'r3 EXPECT (rand() < 0.7) ON VIOLATION DROP ROW',
      'r4 EXPECT (b < 2) WARN ABOVE 1 ROWS',
      'r5 EXPECT UNIQUE (a, b) ON VIOLATION DROP ROW',
      'r6 EXPECT (a >= (SELECT avg(a) FROM stream)) ON VIOLATION DROP ROW',
    ]);
    const where = fc.constantFrom(undefined, 'a < 1', 'b IS NULL', 'id % 2 = 0');
    const step = fc.oneof(
      fc.record({ rows: fc.array(fc.tuple(value, value), { minLength: 1, maxLength: 12 }), rules }),
      fc.record({
        verb: fc.constantFrom('replay', 'replay', 'discard'),
        where,
        edit: fc.constantFrom(undefined, 'abs(a) + id', 'b', 'NULL'),
      }),
    );
    const seed = Number(process.env.SEED ?? 4);
    let [delivered, committed, closed] = [0, 0, 0];
    for (const each of [
      { rows: [[1, 1]], rules: [] },
      ...fc.sample(step, { seed, numRuns: Number(process.env.RUNS ?? 36) }),
    ]) {
      if ('rows' in each) {
        const spec = each.rules.map((rule) => `CONSTRAINT ${rule}`).join(' ');
        await deploy(
          `CREATE STREAMING TABLE t ${spec} AS SELECT id, a, b FROM STREAM read_files('in', format => 'csv', schema => 'id INT, a INT, b INT')`,
        );
        world.folder.write({
          [`in/${delivered}.csv`]: ['id,a,b', ...each.rows.map((row) => [delivered++, ...row].join())].join('\n'),
        });
        if ((await world.api.run('job')).state === 'SUCCESS') committed = delivered;
      } else {
        const body = {
          where: each.where,
          reason: 'r',
          set: each.verb === 'replay' && each.edit ? { a: each.edit } : undefined,
        };
        const results = await Promise.all(
          [1, 2].map(() => world.api.ok('POST', `/tables/t/quarantine/${each.verb}`, body)),
        );
        closed += results.reduce((sum, { replayed, discarded }) => sum + replayed + discarded, 0);
      }
      const places = "(SELECT id FROM t UNION ALL SELECT id FROM quarantine(t) WHERE _status <> 'replayed')";
      expect(await world.api.values(places), `seed ${seed}`).toEqual(Array.from({ length: committed }, (_, id) => id));
    }
    expect(closed).toBeGreaterThan(10);
    const { balance } = (await world.api.ok('GET', '/tables/t/evidence')).tables[0];
    expect([balance.adds_up, balance.rows_in, balance.replayed + balance.discarded]).toEqual([true, committed, closed]);
  });
});
