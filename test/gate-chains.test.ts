import { rmSync } from 'node:fs';
import { expect, it } from 'vitest';
import { outcomes, taskOf } from './support/api.js';
import { goodNightThenBad } from './support/nights.js';
import { inEachMode } from './support/project.folder.js';
import { checks, copies, loads, medallion, MEDALLION, streams } from './support/projects.js';
import { useWorld } from './support/world.js';

const FAIL_RULE = '(CONSTRAINT has_id EXPECT (id IS NOT NULL) ON VIOLATION FAIL UPDATE)';

inEachMode('gates in a chain, or side by side', (mode) => {
  const world = useWorld(mode);

  it("lets the last gate of a chain decide: gold reads the silver of validation's last pass", async () => {
    const pipelines = {
      ...MEDALLION.pipelines,
      ingest: loads('bronze'),
      clean: streams('silver', 'bronze', FAIL_RULE),
    };
    await goodNightThenBad(world, {
      pipelines,
      jobs: { nightly: 'ingest > clean > validate > publish', report: 'publish' },
    });
    await world.api.runGreen('report');
    expect([await world.api.values('silver'), await world.api.values('gold')]).toEqual([[1, 2], [1]]);
  });

  it('holds a table further upstream at the version that the checked input was built from', async () => {
    const pipelines = {
      ingest: loads('bronze', 'in', FAIL_RULE),
      clean: copies('silver', 'bronze'),
      validate: checks('checked', 'silver'),
      publish: copies('gold', 'bronze'),
    };
    await world.deploy({ pipelines, jobs: { nightly: 'ingest > clean > validate > publish' } });
    world.deliver('first', [[1, 10]]);
    await world.api.runGreen('nightly');
    world.deliver('second', [[2, -100]]);
    for (const task of ['ingest', 'validate', 'publish']) await world.api.runGreen('nightly', { only: [task] });
    expect(await world.api.values('gold')).toEqual([1]);
  });

  it('keeps the old bad rows of a half-done full refresh from gold', async () => {
    await goodNightThenBad(world);
    rmSync(world.folder.file('in/tuesday.csv'));
    world.crashAt('after_commit', 'bronze');
    const refresh = await world.api.run('load', { full_refresh: true, force: true });
    expect([await world.api.values('bronze'), await world.api.values('silver')]).toEqual([[1], [1, 2]]);

    expect(outcomes(await world.api.run('nightly', { only: ['validate', 'publish'] }))).toMatchObject({
      validate: 'validation_failed',
    });
    await world.api.runGreen('report');
    expect(await world.api.values('gold')).toEqual([1]);

    expect((await world.api.repair(refresh)).state).toBe('SUCCESS');
    await world.api.runGreen('nightly');
    expect([await world.api.values('silver'), await world.api.values('gold')]).toEqual([[1], [1]]);
  });

  it('deploys and runs a mart that reads gold, with no warning', async () => {
    const deployed = await world.deploy(
      medallion({
        pipelines: { mart: copies('mart', 'gold') },
        jobs: { nightly: 'ingest > validate > publish > mart' },
      }),
    );
    world.deliver('first', [[1, 10]]);
    await world.api.runGreen('nightly');
    expect([deployed.warnings, await world.api.values('mart')]).toEqual([[], [1]]);
  });

  it.each([
    ['is no gate', ''],
    ['is a gate itself', FAIL_RULE],
  ])('shows two parallel gates the same load while another job keeps loading, where ingest %s', async (_, rule) => {
    const pipelines = {
      ingest: loads('bronze') + streams('silver', 'bronze', rule),
      late: checks('checked_late', 'silver'),
    };
    await world.deploy(
      medallion({ pipelines, jobs: { nightly: 'ingest > validate > publish, ingest > late > publish' } }),
    );
    world.deliver('first', [[1, 10]]);
    const paused = world.pauseAt('before_reads', 'late');
    const started = await world.api.start('nightly');
    await world.api.until(started, (run) => taskOf(run, 'validate').state === 'SUCCESS');
    world.deliver('second', [[2, 10]]);
    await world.api.runGreen('load');
    (await paused)();

    const run = await world.api.finished(started);
    expect([run.state, taskOf(run, 'late').inputs[0].version, await world.api.values('gold')]).toEqual([
      'SUCCESS',
      0,
      [1],
    ]);
  });

  it('stops at gates that disagree on a shared table, and goes on once it is listed as unchecked', async () => {
    const spec = medallion({
      pipelines: { audit: checks('audited', 'silver') },
      jobs: { audit: 'audit' },
      settings: { publish: { behind: ['audit'] } },
    });
    expect((await world.deploy(spec)).warnings).toMatchObject([
      { code: 'gates_disagree', message: expect.stringContaining('unchecked') },
    ]);
    world.deliver('first', [[1, 10]]);
    await world.api.runGreen('load');
    await world.api.runGreen('audit');
    world.deliver('second', [[2, 10]]);
    const run = await world.api.run('nightly');
    expect(outcomes(run).publish).toBe('gates_disagree');

    await world.deploy({ ...spec, settings: { publish: { behind: ['audit'], unchecked: ['silver'] } } });
    expect((await world.api.repair(run)).state).toBe('SUCCESS');
    expect(await world.api.values('gold')).toEqual([1, 2]);
  });

  it("keeps one gate's rejected rows from arriving through the table of a gate beside it", async () => {
    const pipelines = { enrich: copies('enriched', 'silver', FAIL_RULE), publish: copies('gold', 'enriched') };
    await goodNightThenBad(
      world,
      medallion({ pipelines, jobs: { nightly: 'ingest > validate > publish, ingest > enrich > publish' } }),
    );
    expect(outcomes(await world.api.run('report'))).toEqual({ publish: 'gates_disagree' });
    expect(await world.api.values('gold')).toEqual([1]);
  });

  it('reads no table that was built before its pipeline came behind the gate', async () => {
    const pipelines = { derive: copies('derived', 'silver') };
    await goodNightThenBad(world, medallion({ pipelines, jobs: { derive: 'derive' } }));
    await world.api.runGreen('derive');
    await world.deploy(
      medallion({
        pipelines: { ...pipelines, publish: copies('gold', 'derived') },
        jobs: { report: 'derive > publish' },
        settings: { derive: { behind: ['validate'] } },
      }),
    );
    const run = await world.api.run('report', { only: ['publish'] });
    expect(outcomes(run).publish).toBe('gate_stale');
    expect(await world.api.values('gold')).toEqual([1]);

    world.deliver('wednesday', [[3, 100]]);
    await world.api.runGreen('nightly', { only: ['ingest', 'validate'] });
    expect([(await world.api.repair(run)).state, await world.api.values('gold')]).toEqual(['SUCCESS', [1, 2, 3]]);
  });
});
