import { describe, expect, it } from 'vitest';
import { command } from '../support/command.js';
import {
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
import { inBothModes } from '../support/project.folder.js';
import { copies, projectFiles } from '../support/projects.js';
import { settableClock, useWorld } from '../support/world.js';

inBothModes('a passed read', (mode) => {
  const world = useWorld(mode);
  const ask = (sql: string) => world.api.request('POST', '/query', { sql, passed: true });
  const passed = async (from: string) =>
    (await world.api.ok('POST', '/query', { sql: `SELECT amount FROM ${from} ORDER BY 1`, passed: true })).rows.flat();

  it('keeps the rows of a bad night out until the repair, and says which pass it used', async () => {
    await goodNight(world, example());
    const good = (await world.api.ok('GET', '/runs')).items[0];
    const bad = await badNight(world);
    expect(await world.api.values('bronze', 'amount')).toEqual([-5, 10]);
    expect((await ask('SELECT b.amount FROM bronze b JOIN gold USING (id)')).body).toMatchObject({
      rows: [[10]],
      passes: [
        {
          gate: 'validate',
          run_id: good.id,
          age_seconds: expect.any(Number),
          tables: [{ table: 'main.default.bronze', version: 0, newest_version: 1, unfit: null }],
        },
      ],
      uncovered: ['main.default.gold'],
    });
    const { stdout } = await command(world, 'sql', '--passed', 'SELECT amount FROM bronze, range(1)');
    expect(stdout).toMatch(
      new RegExp(
        `Read bronze at version 0, which validate passed at .* UTC, \\d+ s ago \\(run ${good.id}\\)\\.\\nbronze has since come to version 1\\.`,
      ),
    );

    await retract(world, 'bronze', '2.csv');
    world.deliver('3', [[3, 30]]);
    await world.api.repair(bad);
    expect(await passed('bronze')).toEqual([10, 30]);
    expect(await world.api.ok('POST', '/query', { sql: 'SELECT 1' })).not.toHaveProperty('passes');
  });

  it('refuses a table of which nothing has passed, and names what to run', async () => {
    await world.deploy(example());
    await badNight(world);
    expect((await ask('SELECT * FROM bronze')).body).toMatchObject({
      code: 'gate_not_passed',
      detail: expect.stringContaining('tidegate run nightly'),
    });
  });

  it('travels only to versions that passed', async () => {
    await goodNight(world, example());
    await badNight(world);
    const duringBadNight = new Date().toISOString();
    await retract(world, 'bronze', '2.csv');
    world.deliver('3', [[3, 30]]);
    await world.api.runGreen('nightly');
    expect(await passed('bronze VERSION AS OF 0')).toEqual([10]);
    expect(await passed(`bronze TIMESTAMP AS OF '${duringBadNight}'`)).toEqual([10]);
    for (const version of [1, 2, 99, -1, 2 ** 40])
      expect((await ask(`SELECT * FROM bronze VERSION AS OF ${version}`)).body.code).toBe('gate_not_passed');
  });

  it('waits for every gate that covers a table, in a chain and side by side', async () => {
    const small = lowest('bronze', '100 - amount', 'small');
    for (const nightly of [
      'ingest > validate > second > publish',
      'ingest > validate > publish, ingest > second > publish',
    ]) {
      await goodNight(world, example({ pipelines: { second: small }, jobs: { nightly } }));
      world.deliver('2', [[2, 500]]);
      expect((await world.api.run('nightly')).state).toBe('FAILED');
      expect(await passed('bronze')).toEqual([10]);
      await world.reset();
    }
  });

  it('stays readable while a new gate has yet to pass, and through a view', async () => {
    await goodNight(world, example());
    const pipelines = {
      second: lowest('bronze', 'amount', 'more'),
      ingest: `${loader('bronze')} CREATE VIEW plain AS SELECT * FROM bronze;`,
    };
    await world.deploy(example({ pipelines, jobs: { nightly: 'ingest > validate > second > publish' } }));
    await badNight(world);
    expect([await passed('bronze'), await passed('plain'), await world.api.values('plain', 'amount')]).toEqual([
      [10],
      [10],
      [-5, 10],
    ]);
  });

  it('sees all tables of a pass or none', async () => {
    await goodNight(
      world,
      withSilver('(amount > 0) ON VIOLATION FAIL UPDATE', {
        validate: silver('(amount > 0) ON VIOLATION FAIL UPDATE') + silver('(true)', 'other'),
      }),
    );
    world.deliver('2', [[2, 20]]);
    const paused = world.pauseAt('after_commit', 'silver');
    const run = await world.api.start('nightly');
    const release = await paused;
    const counts = async () =>
      (await ask('SELECT (SELECT count(*) FROM bronze), (SELECT count(*) FROM silver), (SELECT count(*) FROM other)'))
        .body.rows;
    expect(await counts()).toEqual([[1, 1, 1]]);
    release();
    await world.api.finished(run);
    expect(await counts()).toEqual([[2, 2, 2]]);
  });

  it('counts a pass whose worker died before it could record the passed versions', async () => {
    await goodNight(world, example());
    world.deliver('2', [[2, 20]]);
    world.crashAt('after_pass', 'validate');
    await world.api.run('nightly');
    expect(await passed('bronze')).toEqual([10, 20]);
  });

  it('keeps a table back that still has the rows which a waiver quarantined, and says why', async () => {
    await goodNight(world, withSilver('(amount > 0) ON VIOLATION FAIL UPDATE'));
    world.deliver('2', [
      [2, -5],
      [3, 30],
    ]);
    await world.api.repair(await world.api.run('nightly'), waive('silver.ok', 'quarantine'));
    expect([await passed('silver'), await passed('bronze')]).toEqual([[10, 30], [10]]);
    const [{ unfit }] = (await ask('SELECT * FROM bronze')).body.passes[0].tables;
    expect(unfit).toMatch(
      /a waiver of silver.ok kept rows out of silver.* Read silver instead, or retract the files of those rows\.$/,
    );
    expect((await command(world, 'doctor')).stdout).toMatch(/passes .*stay at earlier versions.* can't read bronze/);
  });

  it('keeps a table back that has rows joined to a rejected version', async () => {
    const ingest = `${loader('bronze')} CREATE MATERIALIZED VIEW rates AS SELECT amount FROM ${files('rates')};
      CREATE STREAMING TABLE priced AS SELECT b.id, b.amount * r.amount AS amount FROM STREAM(bronze) b CROSS JOIN rates r;`;
    world.deliver('r', [[1, 2]], 'rates');
    await goodNight(world, example({ pipelines: { ingest, validate: lowest('rates'), publish: gold('bronze') } }));
    world.deliver('r', [[1, -2]], 'rates');
    world.deliver('2', [[2, 7]]);
    await world.api.run('nightly');
    world.deliver('r', [[1, 3]], 'rates');
    await world.api.runGreen('nightly');
    expect([await passed('bronze'), await passed('priced')]).toEqual([[7, 10], [20]]);
    await world.api.runGreen('nightly', { full_refresh: ['priced'] });
    expect(await passed('priced')).toEqual([21, 30]);
  });

  it('keeps the rows of a bad night out of a table that nothing defines any more', async () => {
    await goodNight(world, example());
    await badNight(world);
    await world.api.ok('PUT', '/projects/test', { files: projectFiles({ pipelines: {} }), force: true });
    expect(await passed('bronze')).toEqual([10]);
  });

  it('tells a table that goes round a gate from one behind it', async () => {
    const pipelines = { side: copies('side', 'bronze'), later: copies('later', 'side') };
    await goodNight(world, example({ pipelines, jobs: { other: 'side > later' } }));
    await world.api.runGreen('other');
    const sql = 'SELECT count(*) FROM gold, later';
    expect((await ask(sql)).body.ungated).toEqual(['main.default.later']);
    expect((await command(world, 'sql', '--passed', sql)).text).toContain('later may have rejected rows');
  });

  it('is named by a deploy that takes the last gate from a table with rows that have not passed', async () => {
    await goodNight(world, example());
    await badNight(world);
    const { warnings } = await world.api.ok('PUT', '/projects/test', {
      files: projectFiles(example({ pipelines: { validate: copies('checked', 'bronze') } })),
      force: true,
    });
    expect(warnings.filter(({ code }) => code === 'no_longer_covered')).toMatchObject([
      { message: expect.stringContaining('No gate covers bronze any more') },
    ]);
  });

  it('follows a rename', async () => {
    await goodNight(world, example());
    await badNight(world);
    const ingest = loader('raw').replace(' AS ', " TBLPROPERTIES ('renamed_from' = 'bronze') AS ");
    await world.deploy(example({ pipelines: { ingest, validate: lowest('raw'), publish: gold('raw') } }));
    expect(await passed('raw')).toEqual([10]);
  });
});

describe('a passed version', () => {
  const clock = settableClock();
  const world = useWorld('embedded', { clock });

  it('outlives the retention for as long as the gates disagree', async () => {
    const ingest = `CREATE MATERIALIZED VIEW bronze AS SELECT id, amount FROM ${files('in')};`;
    const pipelines = { ingest, second: lowest('bronze', 'amount', 'more'), publish: copies('gold', 'range(1)') };
    await world.deploy(
      example({
        pipelines,
        jobs: { nightly: 'ingest > validate, ingest > second', a: 'ingest > validate', b: 'ingest > second' },
      }),
    );
    for (const [index, job] of ['nightly', 'a', 'b'].entries()) {
      world.deliver(String(index), [[index, 10]]);
      await world.api.runGreen(job);
    }
    clock.advance(90 * 86_400);
    await world.api.ok('POST', '/upkeep', {});
    expect((await world.api.ok('POST', '/query', { sql: 'SELECT id FROM bronze', passed: true })).rows).toEqual([[0]]);
  });
});
