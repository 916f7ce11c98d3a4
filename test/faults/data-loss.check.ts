import { rmSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { flowOf, outcomes } from '../support/api.js';
import { command } from '../support/command.js';
import {
  amounts,
  badNight,
  errorOf,
  example,
  files,
  goodNight,
  loader,
  retract,
  withSilver,
} from '../support/gate.example.js';
import { ProjectFolder } from '../support/project.folder.js';
import { projectFiles, streams, tasksOf } from '../support/projects.js';
import { startReceiver } from '../support/receivers.js';
import { startWorld, useWorld, World } from '../support/world.js';

describe('nothing is lost without a word', () => {
  const world = useWorld('servers');

  test('a table that forbids resets is never refreshed, nor is its source, and no message suggests it', async () => {
    const ingest = `${loader('events')}
      CREATE STREAMING TABLE bronze TBLPROPERTIES ('pipelines.reset.allowed' = 'false');
      CREATE FLOW apply AS AUTO CDC INTO bronze FROM STREAM(events) KEYS (id) SEQUENCE BY amount STORED AS SCD TYPE 2;`;
    await goodNight(world, example({ pipelines: { ingest } }));
    world.deliver('1', [[1, 200]]);
    const { text } = await command(world, 'run', 'nightly');
    expect(text).toContain("'pipelines.reset.allowed' = 'false'");
    expect(text).not.toContain('--full-refresh');

    for (const table of ['bronze', 'events']) {
      const { body } = await world.api.request('POST', '/jobs/nightly/runs', { full_refresh: [table], force: true });
      expect(body.code).toBe('refresh_not_allowed');
    }
    world.deliver('1', [[1, 10]]);
    const run = await world.api.runGreen('nightly', { full_refresh: true, force: true });
    expect(flowOf(run, 'bronze')).toMatchObject({
      version: null,
      notes: [expect.stringContaining('never built afresh')],
    });
  });

  test('a view whose files have all gone fails and keeps its rows, until that is forced', async () => {
    const rates = `CREATE MATERIALIZED VIEW rates AS SELECT * FROM ${files('in')};`;
    await goodNight(world, { pipelines: { rates }, jobs: { nightly: 'rates' } });
    rmSync(world.folder.file('in/1.csv'));
    for (const request of [{}, { full_refresh: true }])
      expect(errorOf(await world.api.run('nightly', request), 'rates')).toMatchObject({
        code: 'no_input_files',
        needs_force: true,
      });
    expect(await amounts(world, 'rates')).toEqual([10]);

    await world.api.runGreen('nightly', { full_refresh: ['rates'], force: true });
    await world.api.runGreen('nightly');
    expect(await amounts(world, 'rates')).toEqual([]);
  });

  test('a stream whose lookup has gone is told to get a file without rows, and not to force a refresh', async () => {
    const ingest = `CREATE STREAMING TABLE bronze AS SELECT id, coalesce(o.amount, s.amount) AS amount
      FROM STREAM ${files('in')} s LEFT JOIN ${files('overrides')} o USING (id);`;
    world.deliver('1', [[1, 11]], 'overrides');
    await goodNight(world, example({ pipelines: { ingest } }));
    rmSync(world.folder.file('overrides/1.csv'));
    world.deliver('2', [[2, 20]]);
    const error = errorOf(await world.api.run('nightly'), 'ingest');
    expect(error).toEqual({ code: 'no_input_files', message: expect.not.stringContaining('--force') });
    world.deliver('none', [], 'overrides');
    await world.api.runGreen('nightly');
    expect(await amounts(world)).toEqual([11, 20]);
  });

  test('a full refresh that would undo a replay, in the table or downstream, needs force', async () => {
    await goodNight(world, { ...withSilver('(amount > 0) ON VIOLATION DROP ROW') });
    world.deliver('2', [[2, -5]]);
    await world.api.runGreen('nightly');
    await world.api.ok('POST', '/tables/silver/quarantine/replay', {
      set: { amount: '5' },
      reason: 'A sign was wrong',
    });

    expect(outcomes(await world.api.run('nightly', { full_refresh: true })).ingest).toBe('replays_would_be_undone');
    const { text } = await command(world, 'run', 'nightly', '--full-refresh', 'silver');
    expect(text).toMatch(/undo the replay of 1 row into silver[^]*run nightly --full-refresh silver --force/);
    await world.api.runGreen('nightly');
    expect(await amounts(world)).toEqual([5, 10]);

    await world.api.runGreen('nightly', { full_refresh: true, force: true });
    expect(await amounts(world)).toEqual([10]);
  });

  describe('a repair', () => {
    const project = example({ pipelines: { publish: streams('gold', 'bronze') } });
    const planOf = (run, request = {}) => world.api.ok('POST', `/runs/${run.id}/repair`, { dry_run: true, ...request });

    test("names the run's refresh and finishes it", async () => {
      await goodNight(world, project);
      const run = await badNight(world, { full_refresh: ['gold'] });
      expect((await command(world, 'repair', run.id, '--dry-run')).text).toContain('It would refresh gold in full.');
      await retract(world, 'bronze', 'in/2.csv');
      expect((await command(world, 'repair', run.id)).text).toContain('The repair refreshes gold in full.');
      expect(flowOf(await world.api.ok('GET', `/runs/${run.id}`), 'gold')).toMatchObject({ rows_in: 1, version: 1 });
    });

    test('leaves alone a table that later runs have written, unless it is asked again', async () => {
      await goodNight(world, project);
      const run = await badNight(world, { full_refresh: ['gold'] });
      await retract(world, 'bronze', 'in/2.csv');
      world.deliver('3', [[3, 30]]);
      await world.api.runGreen('nightly');

      expect((await planOf(run)).full_refresh).toEqual([]);
      expect(flowOf(await world.api.repair(run), 'gold').version).toBeNull();
      const again = { tasks: ['publish'], full_refresh: ['gold'] };
      expect((await planOf(run, again)).full_refresh).toEqual(['main.default.gold']);
      expect(flowOf(await world.api.repair(run, again), 'gold').rows_in).toBe(2);
    });

    test("doesn't take over the run's force", async () => {
      await goodNight(world, project);
      world.crashAt('before_reads', 'ingest');
      const run = await world.api.run('nightly', { full_refresh: true, force: true });
      rmSync(world.folder.file('in/1.csv'));
      expect(outcomes(await world.api.repair(run)).ingest).toBe('source_files_missing');
      expect(await amounts(world, 'bronze')).toEqual([10]);
      expect((await world.api.repair(run, { force: true })).state).toBe('SUCCESS');
    });
  });

  test('where a column has changed its type, the full refresh is advised before the repair', async () => {
    await goodNight(world, example());
    await world.deploy(
      example({ pipelines: { ingest: loader('bronze').replace('id, amount FROM', 'string(id) AS id, amount FROM') } }),
    );
    const { text } = await command(world, 'run', 'nightly');
    expect(text).toMatch(
      /Rebuild from all the input:\n.*--full-refresh bronze\nOr, if an edit caused this, undo it and repair/,
    );
  });
});

test('a stored pipeline that no longer parses stops only what needs it, and is named', async () => {
  const hook = await startReceiver();
  const folder = await ProjectFolder.create('servers');
  const nightly = { tasks: tasksOf('ingest > validate > publish'), alerts: [{ events: ['run_failed'], to: ['hook'] }] };
  const project = example({
    pipelines: {
      other:
        'CREATE MATERIALIZED VIEW spoilt (CONSTRAINT ok EXPECT (id > 0) ON VIOLATION FAIL UPDATE) AS SELECT * FROM bronze;',
      behind_other: 'CREATE MATERIALIZED VIEW later AS SELECT * FROM bronze;',
      reads_other: 'CREATE MATERIALIZED VIEW copied AS SELECT * FROM spoilt;',
    },
    jobs: { nightly, rest: 'other > behind_other, other > reads_other', direct: 'behind_other' },
    extra: { destinations: { hook: { webhook: hook.url } } },
  });
  const first = await new World().start(folder);
  await goodNight(first, project);
  await first.api.runGreen('rest');
  await first.database.rows("UPDATE definitions SET body = replace(body::text, 'VIEW spoilt', 'VEIW spoilt')::json");
  await first.server.close();

  const world = await startWorld(folder);
  await world.api.runGreen('nightly');
  expect(outcomes(await world.api.run('rest'))).toMatchObject({
    other: 'broken_definition',
    behind_other: 'UPSTREAM_FAILED',
  });
  expect(outcomes(await world.api.run('direct'))).toEqual({ behind_other: 'broken_definition' });

  const named = /The stored pipeline other can't be used by this release \(pipelines\/other.sql:1\)/;
  expect(world.reported).toEqual([expect.stringMatching(named)]);
  expect((await command(world, 'doctor')).text).toMatch(named);
  expect(await world.alerts()).toMatchObject([
    { error: { code: 'broken_definition', message: expect.stringMatching(named) } },
  ]);

  const unrelated = projectFiles({
    name: 'second',
    pipelines: { one: 'CREATE MATERIALIZED VIEW one AS SELECT 1 AS id;' },
  });
  const { warnings } = await world.api.ok('PUT', '/projects/second', { files: unrelated });
  expect(warnings).toMatchObject([{ code: 'broken_definition' }, { code: 'broken_definition' }]);
  await world.deploy(project);
  await world.api.runGreen('rest');
});
