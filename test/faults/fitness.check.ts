import { rmSync, symlinkSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { flowOf, outcomes } from '../support/api.js';
import { command } from '../support/command.js';
import {
  amounts,
  badNight,
  errorOf,
  example,
  expectRejected,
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
import { useWorld } from '../support/world.js';

describe('a pass vouches only for what agrees with what it judged', () => {
  const world = useWorld('servers');

  describe('a stream that skips changes', () => {
    const changes = `CREATE STREAMING TABLE events AS SELECT * FROM STREAM ${files('in', 'id INT, amount INT, seq INT')};
      CREATE STREAMING TABLE bronze; CREATE FLOW apply AS AUTO CDC INTO bronze FROM STREAM(events) KEYS (id) SEQUENCE BY seq;`;
    const skipping = (table: string) =>
      `CREATE STREAMING TABLE ${table} AS SELECT id, amount FROM STREAM(bronze) WITH (skipChangeCommits);`;
    const night = (name: string, rows: string) => {
      world.folder.write({ [`in/${name}.csv`]: `id,amount,seq\n${rows}\n` });
      return world.api.run('nightly');
    };

    test.each(['a later event', 'a retraction'])('behind a gate leaves out a row that %s mended', async (mend) => {
      await world.deploy(example({ pipelines: { ingest: changes, publish: skipping('gold') } }));
      await night('1', '1,10,1');
      world.folder.write({ 'in/other.csv': 'id,amount,seq\n3,30,2\n' });
      expectRejected(await night('2', '2,-5,2'));
      if (mend === 'a retraction') await retract(world, 'events', 'in/2.csv');
      const run = await (mend === 'a retraction' ? world.api.run('nightly') : night('3', '2,5,3'));
      expect(flowOf(run, 'gold').notes).toContain('It left out 1 row that bronze no longer has.');
      expect(await amounts(world)).toEqual([10, 30]);
    });

    test('before the gate keeps such a row, and is unfit until it is refreshed', async () => {
      await world.deploy(example({ pipelines: { ingest: changes + skipping('copy'), publish: gold('copy') } }));
      await night('1', '1,10,1');
      expectRejected(await night('2', '2,-5,2'));
      const error = errorOf(await night('3', '2,5,3'), 'publish');
      expect(error).toMatchObject({ code: 'input_unfit', full_refresh: ['main.default.copy'] });
      await world.api.runGreen('nightly', { full_refresh: error.full_refresh });
      expect(await amounts(world)).toEqual([5, 10]);
    });
  });

  describe('rows that a waiver sends to quarantine', () => {
    const STRICT = '(amount > 0) ON VIOLATION FAIL UPDATE';

    test('are not waived while a reader would get them from the table before', async () => {
      await goodNight(world, withSilver(STRICT, { publish: gold('bronze') }));
      const run = await badNight(world);
      const { body } = await world.api.request('POST', `/runs/${run.id}/repair`, waive('silver.ok', 'quarantine'));
      expect(body).toMatchObject({
        code: 'waiver_bypassed',
        detail: expect.stringContaining('publish would still get them'),
      });
      expect((await world.api.repair(run, waive('silver.ok', 'accept'))).state).toBe('SUCCESS');
    });

    test('are not shown by a plain view of the table before', async () => {
      const publish = `${gold('silver')} CREATE VIEW around AS SELECT * FROM bronze;`;
      await goodNight(world, withSilver(STRICT, { publish }));
      expect((await world.api.repair(await badNight(world), waive('silver.ok', 'quarantine'))).state).toBe('SUCCESS');
      expect((await world.api.request('POST', '/query', { sql: 'SELECT * FROM around' })).body.code).toBe(
        'input_unfit',
      );
    });

    test.each(['true', 'false'])(
      'stop a later reader until they are retracted, with quarantine = %s',
      async (keeps) => {
        const validate = silver(STRICT).replace(' AS ', ` TBLPROPERTIES ('quarantine' = '${keeps}') AS `);
        await goodNight(world, withSilver(STRICT, { validate }));
        await world.api.repair(await badNight(world), waive('silver.ok', 'quarantine'));
        await world.deploy(withSilver(STRICT, { validate, publish: gold('bronze') }));
        expect(outcomes(await world.api.run('nightly')).publish).toBe('input_unfit');
        await retract(world, 'bronze', 'in/2.csv');
        await world.api.runGreen('nightly');
        expect(await amounts(world)).toEqual([10]);
      },
    );
  });

  describe('rows that were joined to a rejected lookup', () => {
    const ratesFile = files('rates.csv', 'rate INT');
    const joining = (lookup: string) =>
      example({
        pipelines: {
          ingest: `CREATE MATERIALIZED VIEW rates AS SELECT rate FROM ${ratesFile};
            CREATE STREAMING TABLE bronze AS SELECT id, amount * rate AS amount FROM STREAM ${files('in')} CROSS JOIN ${lookup};`,
          validate: lowest('rates', 'rate'),
        },
      });
    const setRate = (rate: number) => world.folder.write({ 'rates.csv': `rate\n${rate}\n` });
    const mendedAfterBadRate = async (lookup: string, hasDelivery = true) => {
      setRate(1);
      const { warnings } = await goodNight(world, joining(lookup));
      setRate(-1);
      if (hasDelivery) world.deliver('2', [[2, 5]]);
      expectRejected(await world.api.run('nightly'));
      setRate(1);
      return { warnings, run: await world.api.run('nightly') };
    };

    test.each(['rates', ratesFile])(
      'stop their reader, which names the refresh that mends them: %s',
      async (lookup) => {
        const { run } = await mendedAfterBadRate(lookup);
        expect(errorOf(run, 'publish')).toMatchObject({
          code: 'input_unfit',
          message: expect.stringContaining('tidegate run nightly --full-refresh bronze'),
          full_refresh: ['main.default.bronze'],
        });
        expect(outcomes(await world.api.run('nightly', { only: ['publish'] })).publish).toBe('input_unfit');
        await world.api.runGreen('nightly', { full_refresh: ['bronze'] });
        expect(await amounts(world)).toEqual([5, 10]);
      },
    );

    test('are warned of by check, and are gone once their file is retracted', async () => {
      const { warnings } = await mendedAfterBadRate('rates');
      expect(warnings).toMatchObject([{ code: 'joined_before_gate' }]);
      await retract(world, 'bronze', 'in/2.csv');
      await world.api.runGreen('nightly');
      expect(await amounts(world)).toEqual([10]);
    });

    test('are let through once the lookup is listed as unchecked', async () => {
      await mendedAfterBadRate('rates');
      const { warnings } = await world.deploy({ ...joining('rates'), settings: { publish: { unchecked: ['rates'] } } });
      expect(warnings).toEqual([]);
      await world.api.runGreen('nightly');
    });

    test('in a table that forbids resets go with a retraction and a repair', async () => {
      await mendedAfterBadRate('rates');
      const project = joining('rates');
      const property = "TABLE bronze TBLPROPERTIES ('pipelines.reset.allowed' = 'false')";
      await world.deploy({
        ...project,
        pipelines: { ...project.pipelines, ingest: project.pipelines.ingest!.replace('TABLE bronze', property) },
      });
      const run = await world.api.run('nightly');
      expect(errorOf(run, 'publish').message).toContain('Those rows came with its version 1');
      await retract(world, 'bronze', 'in/2.csv');
      expect((await world.api.repair(run)).state).toBe('SUCCESS');
    });

    test('stop nobody where there are none', async () => {
      expect((await mendedAfterBadRate('rates', false)).run.state).toBe('SUCCESS');
    });

    test('stop nobody where the lookup was not what failed', async () => {
      const project = joining('rates');
      project.pipelines.ingest = project.pipelines.ingest!.replace(
        'SELECT rate FROM',
        'SELECT rate + int(rand() * 0) AS rate FROM',
      );
      project.pipelines.validate = `CREATE MATERIALIZED VIEW checks (CONSTRAINT ok EXPECT (total > 0) ON VIOLATION FAIL UPDATE)
        AS SELECT (SELECT sum(amount) FROM bronze) * min(rate) AS total FROM rates;`;
      setRate(1);
      await goodNight(world, project);
      world.deliver('2', [[2, -50]]);
      expectRejected(await world.api.run('nightly'));
      world.deliver('3', [[3, 100]]);
      await world.api.runGreen('nightly');
    });
  });

  describe('a file that two tables loaded', () => {
    const twinned = (twin: string, more = {}) =>
      example({ pipelines: { ingest: loader('bronze') + twin, publish: gold('twin'), ...more } });

    test.each([
      ['a stream', loader('twin')],
      ['a stream through a link', loader('twin', 'link')],
      ['a materialized view', `CREATE MATERIALIZED VIEW twin AS SELECT * FROM ${files('in')};`],
    ])('leaves both when it is retracted from one: %s', async (_, twin) => {
      symlinkSync('in', world.folder.file('link'));
      await goodNight(world, twinned(twin));
      await badNight(world);
      expect(await retract(world, 'bronze', 'in/2.csv')).toMatchObject({ also_loaded_by: ['main.default.twin'] });
      await world.api.runGreen('nightly');
      expect(await amounts(world)).toEqual([10]);
      await world.api.runGreen('nightly', { full_refresh: true });
      expect(await amounts(world)).toEqual([10]);

      world.deliver('2', [[2, 5]]);
      await world.api.runGreen('nightly');
      expect(await amounts(world)).toEqual([5, 10]);
    });

    test('stays in a table that no gated reader reads', async () => {
      await goodNight(world, twinned(loader('twin'), { publish: gold('bronze') }));
      await badNight(world);
      expect(await retract(world, 'bronze', 'in/2.csv')).toMatchObject({ also_loaded_by: [] });
      await world.api.runGreen('nightly');
      expect(await amounts(world, 'twin')).toEqual([-5, 10]);
    });

    test('must be retracted from the other when it was mended by deleting it', async () => {
      const whole = `CREATE MATERIALIZED VIEW bronze AS SELECT * FROM ${files('in')};`;
      await goodNight(world, twinned('', { ingest: whole + loader('twin') }));
      await badNight(world);
      rmSync(world.folder.file('in/2.csv'));
      const run = await world.api.run('nightly');
      expect(errorOf(run, 'publish')).toMatchObject({
        code: 'input_unfit',
        retract: { table: 'main.default.twin', file: 'in/2.csv' },
      });
      await retract(world, 'twin', 'in/2.csv');
      expect((await world.api.repair(run)).state).toBe('SUCCESS');
      expect(await amounts(world)).toEqual([10]);
    });

    test('is retracted from a table that appends without the load that mended it', async () => {
      const onChange = (table: string, how: string) => loader(table).replace("'csv',", `'csv', on_change => '${how}',`);
      await goodNight(world, twinned('', { ingest: onChange('bronze', 'replace') + onChange('twin', 'append') }));
      await badNight(world);
      world.deliver('2', [[2, 55]]);
      const { text } = await command(world, 'run', 'nightly');
      expect(text).toContain('retract twin --file in/2.csv --loaded-in 1 --reason TEXT');
      await command(world, 'retract', 'twin', '--file', 'in/2.csv', '--loaded-in', '1', '--reason', 'Rejected');
      await world.api.runGreen('nightly');
      expect([await amounts(world, 'bronze'), await amounts(world)]).toEqual([
        [10, 55],
        [10, 55],
      ]);
    });

    test('is told from a copy of it, which stays, also through a full refresh', async () => {
      await goodNight(world, twinned(loader('twin')));
      world.deliver('1', [[1, 10]], 'in/again');
      await world.api.runGreen('nightly');
      await retract(world, 'bronze', 'in/again/1.csv');
      await world.api.runGreen('nightly', { full_refresh: true });
      expect([await amounts(world, 'bronze'), await amounts(world)]).toEqual([[10], [10]]);
    });
  });

  test('a copy that has not caught up with the mend stops its reader, and a repair runs its pipeline', async () => {
    await goodNight(world, {
      pipelines: {
        ingest: loader('bronze'),
        clean: silver('(id > 0)'),
        validate: lowest('bronze') + lowest('silver', 'id', 'ids'),
        publish: gold('silver'),
      },
      jobs: { nightly: 'ingest > clean > validate > publish', load: 'ingest', check: 'validate > publish' },
    });
    await badNight(world);
    await retract(world, 'bronze', 'in/2.csv');
    await world.api.runGreen('load');
    expect(errorOf(await world.api.run('check'), 'publish')).toMatchObject({
      code: 'input_unfit',
      message: expect.stringContaining('tidegate run nightly'),
    });
    await world.api.runGreen('nightly');
    expect(await amounts(world)).toEqual([10]);
  });
});
