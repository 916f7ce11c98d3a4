import { readdirSync } from 'node:fs';
import { ContinuousDriver } from '@tidegate/schedules';
import { expect, it } from 'vitest';
import { eventually, flowOf, outcomes } from './support/api.js';
import { inEachMode, ProjectFolder } from './support/project.folder.js';
import { checks, copies, loads, medallion, streams } from './support/projects.js';
import { settableClock, startWorld, useWorld, World } from './support/world.js';

const POSITIVE = 'CONSTRAINT positive EXPECT (amount > 0) ON VIOLATION FAIL UPDATE';

inEachMode('an atomic pipeline', (mode) => {
  const world = useWorld(mode);
  const p = loads('bronze') + streams('silver', 'bronze') + checks('checked', 'silver') + copies('gold', 'silver');
  const deploy = () => world.deploy({ pipelines: { p }, jobs: { job: 'p' }, settings: { p: { atomic: true } } });
  const versions = async () => (await world.api.ok('GET', '/tables')).items.map(({ version }) => version);

  it('holds back all its tables at a failed validation, and takes the same input again in the repair', async () => {
    await deploy();
    world.deliver('a', [[1, 5]]);
    await world.api.runGreen('job');
    const files = () =>
      readdirSync(world.folder.file('.tidegate/lake'), { recursive: true, encoding: 'utf8' }).filter((name) =>
        name.includes('part-'),
      );
    const before = files();
    world.deliver('b', [[2, -9]]);
    const run = await world.api.run('job');
    expect([outcomes(run), await versions(), files()]).toEqual([{ p: 'validation_failed' }, [0, 0, 0, 0], before]);
    expect(flowOf(run, 'gold')).toMatchObject({ state: 'SKIPPED', rows_in: 2, rows_written: 0, version: null });

    world.deliver('c', [[3, 9]]);
    await world.api.repair(run);
    expect([await world.api.values('gold'), await versions()]).toEqual([
      [1, 2, 3],
      [1, 1, 1, 1],
    ]);
  });

  it('shows nothing until its one commit, and commits nothing from a worker that was given up on', async () => {
    await deploy();
    world.deliver('a', [[1, 5]]);
    const paused = world.pauseAt('before_commit', 'gold');
    const run = await world.api.start('job');
    const release = await paused;
    expect(await versions()).toEqual([]);
    await world.expireLeases();
    await world.api.finished(run);
    release();
    expect([await world.api.values('gold'), await versions()]).toEqual([[1], [0, 0, 0, 0]]);
  });
});

inEachMode('a continuous pipeline', (mode) => {
  const clock = settableClock();
  const world = useWorld(mode, { clock });
  const alerts = [{ events: ['validation_failed', 'task_failed', 'run_failed', 'recovered'], to: ['hook'] }];
  const extra = { destinations: { hook: { webhook: '${secret.UNSET}' } } };

  /** Lets the input settle, and what it starts end. Returns the states of all runs so far. */
  async function settle(of: World = world) {
    for (let looks = 0; looks < 3; looks++) {
      clock.advance(1);
      await Promise.all([1, 2].map(() => of.server.get(ContinuousDriver).pass()));
      await Promise.all((await of.api.ok('GET', '/runs?limit=2')).items.map((run) => of.api.finished(run)));
    }
    return (await of.api.ok('GET', '/runs')).items.map(({ state }) => state).reverse();
  }

  it('stops a failed flow and its readers, alerts once, goes on with the others, and resumes', async () => {
    const p = loads('bronze') + checks('checked', 'bronze') + copies('report', 'checked') + streams('other', 'bronze');
    await world.deploy({ pipelines: { p }, settings: { p: { mode: 'continuous', alerts } }, extra });
    world.deliver('a', [[1, 5]]);
    expect([await settle(), await settle()]).toEqual([['SUCCESS'], ['SUCCESS']]);

    for (const [id, amount] of [
      [2, -9],
      [3, -9],
      [4, 50],
    ] as const) {
      world.deliver(`f${id}`, [[id, amount]]);
      await settle();
    }
    expect([await world.api.values('other'), await world.api.values('report', 'total')]).toEqual([[1, 2, 3, 4], [5]]);
    expect((await world.api.ok('GET', '/pipelines/p')).continuous.stopped).toMatchObject([
      { dataset: 'main.default.checked' },
    ]);

    await world.api.ok('POST', '/pipelines/p/resume');
    expect(await settle()).toEqual(['SUCCESS', 'FAILED', 'FAILED', 'FAILED', 'SUCCESS']);
    expect(await world.api.values('report', 'total')).toEqual([37]);
    expect((await world.alerts()).map(({ event }) => event)).toEqual(['validation_failed', 'run_failed', 'recovered']);
  });

  it('goes on after a waiver, and stays still while it is paused', async () => {
    await world.deploy({ pipelines: { p: loads('t', 'in', POSITIVE) }, settings: { p: { mode: 'continuous' } } });
    world.deliver('a', [[1, -1]]);
    expect(await settle()).toEqual(['FAILED']);
    const [run] = (await world.api.ok('GET', '/runs')).items;
    await world.api.repair(run, { waive: [{ rule: 't.positive', rows: 'quarantine' }], reason: 'r' });
    await world.api.ok('POST', '/pipelines/p/pause');
    world.deliver('b', [[2, 2]]);
    await settle();
    expect(await world.api.values('t')).toEqual([]);
    await world.api.ok('POST', '/pipelines/p/resume');
    await settle();
    expect(await world.api.values('t')).toEqual([2]);
  });

  it('alerts on a stop even where the worker dies just after it', async () => {
    const p = loads('bronze') + copies('broken', '(SELECT 1 / amount AS x FROM bronze)') + streams('other', 'bronze');
    await world.deploy({ pipelines: { p }, settings: { p: { mode: 'continuous', alerts } }, extra });
    world.deliver('a', [[1, 0]]);
    const paused = world.pauseAt('after_rejection', 'broken').then(() => world.expireLeases());
    await Promise.all([settle(), paused]);
    expect(await world.alerts()).toMatchObject([
      { event: 'task_failed', error: { code: 'divide_by_zero' } },
      { event: 'run_failed' },
    ]);
  });

  it('follows the passes of a gate that it is behind', async () => {
    await world.deploy(
      medallion({
        jobs: { nightly: 'ingest > validate' },
        settings: { publish: { mode: 'continuous', behind: ['validate'] } },
      }),
    );
    expect(await settle()).toEqual([]);
    world.deliver('a', [[1, 5]]);
    await world.api.runGreen('nightly');
    world.deliver('b', [[2, -9]]);
    await world.api.run('nightly');
    await settle();
    expect(await world.api.values('gold')).toEqual([1]);
    world.deliver('c', [[3, 9]]);
    await world.api.runGreen('nightly');
    await settle();
    expect(await world.api.values('gold')).toEqual([1, 2, 3]);
  });

  it('keeps its place and its stops over a restart', async () => {
    const folder = await ProjectFolder.create(mode);
    const first = await new World().start(folder, { clock });
    await first.deploy({
      pipelines: { p: loads('t') + streams('strict', 't', POSITIVE) },
      settings: { p: { mode: 'continuous', interval: '1ms' } },
    });
    first.deliver('a', [[1, -1]]);
    await settle(first).finally(() => first.server.close());

    first.deliver('b', [[2, 2]]);
    const second = await startWorld(folder, { schedules: true });
    await eventually(async () => expect(await second.api.values('t')).toEqual([1, 2]));
    const [run] = (await second.api.ok('GET', '/runs')).items;
    expect(outcomes(await second.api.finished(run))).toEqual({ p: 'flow_stopped' });
  });
});
