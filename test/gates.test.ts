import { expect, it } from 'vitest';
import { attemptCounts, outcomes, taskOf } from './support/api.js';
import { goodNightThenBad } from './support/nights.js';
import { inEachMode } from './support/project.folder.js';
import { checks, copies, loads, medallion, MEDALLION, projectFiles, streams, tasksOf } from './support/projects.js';
import { useWorld } from './support/world.js';

inEachMode('gates', (mode) => {
  const world = useWorld(mode);

  it('keeps the run FAILED when a task succeeds after the failed validation, and never attempts the downstream task', async () => {
    await world.deploy(
      medallion({
        pipelines: { cleanup: copies('tidy', 'range(1)') },
        jobs: { nightly: 'ingest > validate > publish, cleanup' },
      }),
    );
    world.deliver('bad', [[1, -1]]);
    const paused = world.pauseAt('before_commit', 'tidy');
    const started = await world.api.start('nightly');
    await world.api.until(started, (run) => taskOf(run, 'validate').state === 'FAILED');
    (await paused)();

    const run = await world.api.finished(started);
    expect(run.state).toBe('FAILED');
    expect(outcomes(run)).toEqual({
      ingest: 'SUCCESS',
      validate: 'validation_failed',
      publish: 'UPSTREAM_FAILED',
      cleanup: 'SUCCESS',
    });
    expect(taskOf(run, 'publish').attempts).toEqual([]);
  });

  it('gives another job the last passed versions, and says so', async () => {
    const { good } = await goodNightThenBad(world);
    const run = await world.api.runGreen('report');
    expect(await world.api.values('gold')).toEqual([1]);
    expect(await world.api.values('silver')).toEqual([1, 2]);
    expect(taskOf(run, 'publish').inputs).toEqual([
      {
        table: 'main.default.silver',
        version: 0,
        newest_version: 1,
        held_by: { gate: 'validate', run_id: good.id },
        unchecked: false,
        waivers: [],
      },
    ]);
  });

  it('does not publish a load that commits between validation and publishing, in bronze or in its silver', async () => {
    await world.deploy(medallion({ pipelines: { publish: copies('gold', 'silver') + copies('raw_gold', 'bronze') } }));
    world.deliver('first', [[1, 10]]);
    const paused = world.pauseAt('before_reads', 'publish');
    const run = await world.api.start('nightly');
    const resume = await paused;
    world.deliver('second', [[2, -100]]);
    await world.api.runGreen('load');
    resume();

    expect((await world.api.finished(run)).state).toBe('SUCCESS');
    expect([await world.api.values('gold'), await world.api.values('raw_gold')]).toEqual([[1], [1]]);
  });

  it('holds a quarantine, and what a view reads, at the passed version too', async () => {
    const ingest = `${loads('bronze')} ${streams('silver', 'bronze', 'CONSTRAINT never EXPECT (false) ON VIOLATION DROP ROW')}
      CREATE VIEW everything AS SELECT * FROM bronze;`;
    await goodNightThenBad(
      world,
      medallion({
        pipelines: { ingest, publish: copies('gold', 'quarantine(silver)') + copies('seen', 'everything') },
      }),
    );
    await world.api.runGreen('report');
    expect([await world.api.values('gold'), await world.api.values('seen')]).toEqual([[1], [1]]);
  });

  it('refuses at deploy a table that an ungated pipeline derives from a held one, unless it is listed as unchecked', async () => {
    const pipelines = { derive: copies('derived', 'silver'), publish: copies('gold', 'derived') };
    const { status, body } = await world.api.request('PUT', '/projects/test', {
      files: projectFiles(medallion({ pipelines })),
    });
    expect([status, body.code]).toEqual([422, 'ungated_input']);

    await world.deploy(
      medallion({
        pipelines,
        settings: { publish: { unchecked: ['derived'] } },
        jobs: { nightly: 'ingest > validate > publish, ingest > derive > publish' },
      }),
    );
    world.deliver('first', [[1, 10]]);
    expect(taskOf(await world.api.runGreen('nightly'), 'publish').inputs).toMatchObject([
      { held_by: null, unchecked: true },
    ]);
  });

  it('refuses at deploy a second job with validate before ingest, naming both jobs', async () => {
    await world.deploy(medallion());
    const { body } = await world.api.request('PUT', '/jobs/backwards', { tasks: tasksOf('validate > ingest') });
    expect(body.code).toBe('gate_cycle');
    expect(body.detail).toMatch(/the job backwards.*the job nightly/);
  });

  it('fails a job that loads new rows and skips the gate as gate_stale, and lets it be repaired after a pass', async () => {
    await world.deploy(medallion({ jobs: { shortcut: 'ingest > publish' } }));
    world.deliver('first', [[1, 10]]);
    await world.api.runGreen('nightly');
    await world.api.runGreen('shortcut');
    world.deliver('second', [[2, 10]]);

    const run = await world.api.run('shortcut');
    expect(outcomes(run)).toEqual({ ingest: 'SUCCESS', publish: 'gate_stale' });
    expect(taskOf(run, 'publish').error.message).toContain('tidegate run nightly');
    await world.api.runGreen('nightly', { only: ['validate'] });
    expect((await world.api.repair(run)).state).toBe('SUCCESS');
    expect(await world.api.values('gold')).toEqual([1, 2]);
  });

  it('wants a new pass once a table is added to the gate, and none for a comment', async () => {
    await world.deploy(medallion());
    world.deliver('first', [[1, 10]]);
    expect(outcomes(await world.api.run('report'))).toEqual({ publish: 'gate_not_passed' });
    await world.api.runGreen('nightly');
    await world.deploy(
      medallion({ pipelines: { validate: `-- Reworded.\n${MEDALLION.pipelines.validate.toLowerCase()}` } }),
    );
    await world.api.runGreen('report');

    await world.deploy(
      medallion({
        pipelines: {
          validate: MEDALLION.pipelines.validate + checks('stricter', '(SELECT -amount AS amount FROM silver)'),
        },
      }),
    );
    expect((await world.api.run('nightly')).state).toBe('FAILED');
    expect(outcomes(await world.api.run('nightly', { only: ['publish'] }))).toEqual({
      ingest: 'EXCLUDED',
      validate: 'EXCLUDED',
      publish: 'gate_not_passed',
    });
  });

  it('ignores a change to the gate that is deployed after the run began', async () => {
    await world.deploy(medallion());
    world.deliver('first', [[1, 10]]);
    const paused = world.pauseAt('before_reads', 'publish');
    const run = await world.api.start('nightly');
    const resume = await paused;
    await world.deploy(
      medallion({ pipelines: { validate: checks('checked', 'silver'), publish: copies('gold', '(SELECT 99 AS id)') } }),
    );
    resume();
    expect((await world.api.finished(run)).state).toBe('SUCCESS');
    expect(await world.api.values('gold')).toEqual([1]);
  });

  it('never lets a stream read backwards when it is put behind a gate with an older pass', async () => {
    const spec = {
      pipelines: { ...MEDALLION.pipelines, publish: streams('gold', 'silver') },
      jobs: { checked: 'ingest > validate', open: 'ingest > publish', report: 'publish' },
    };
    await world.deploy(spec);
    world.deliver('first', [[1, 10]]);
    await world.api.runGreen('checked');
    world.deliver('second', [[2, 10]]);
    await world.api.runGreen('open');

    await world.deploy({ ...spec, settings: { publish: { behind: ['validate'] } } });
    expect(outcomes(await world.api.run('report'))).toEqual({ publish: 'gate_stale' });
    world.deliver('third', [[3, 10]]);
    await world.api.runGreen('checked');
    await world.api.runGreen('report');
    expect(await world.api.values('gold')).toEqual([1, 2, 3]);
  });

  it("shows validation neither of another run's bronze and silver while that run is between the two", async () => {
    const validate = `CREATE MATERIALIZED VIEW balance (CONSTRAINT even EXPECT (b = s) ON VIOLATION FAIL UPDATE)
      AS SELECT (SELECT count(*) FROM bronze) AS b, (SELECT count(*) FROM silver) AS s`;
    await world.deploy(medallion({ pipelines: { validate } }));
    world.deliver('first', [[1, 10]]);
    await world.api.runGreen('nightly');
    world.deliver('second', [[2, 10]]);
    const paused = world.pauseAt('after_commit', 'bronze');
    const load = await world.api.start('load');
    const resume = await paused;

    await world.api.runGreen('nightly', { only: ['validate'] });
    expect(await world.api.rows('SELECT * FROM balance')).toEqual([[1, 1]]);
    resume();
    await world.api.finished(load);
    await world.api.runGreen('nightly', { only: ['validate'] });
    expect(await world.api.rows('SELECT * FROM balance')).toEqual([[2, 2]]);
  });

  it('refuses a pass that was made with other parameters', async () => {
    const job = (chain) => ({ parameters: { least: 0 }, tasks: tasksOf(chain) });
    const validate = checks('checked', 'bronze WHERE id > :least');
    await world.deploy(
      medallion({
        pipelines: { validate },
        jobs: { nightly: job('ingest > validate > publish'), report: job('publish') },
      }),
    );
    world.deliver('first', [[1, 10]]);
    await world.api.runGreen('nightly');
    await world.api.runGreen('report');
    expect(outcomes(await world.api.run('report', { parameters: { least: 5 } }))).toEqual({
      publish: 'parameters_differ',
    });
  });

  it('runs the gate again when it was edited after publishing crashed, and ends green within two repairs', async () => {
    await world.deploy(medallion());
    world.deliver('first', [[1, 10]]);
    world.crashAt('before_commit', 'gold');
    const run = await world.api.run('nightly');
    await world.deploy(medallion({ pipelines: { validate: checks('checked', 'silver') } }));

    expect(outcomes(await world.api.repair(run)).publish).toBe('gate_not_passed');
    const repaired = await world.api.repair(run);
    expect([repaired.state, attemptCounts(repaired)]).toEqual(['SUCCESS', { ingest: 1, validate: 2, publish: 3 }]);
    const revisions = taskOf(repaired, 'validate').attempts.map(({ revision }) => revision);
    expect(revisions[1]).toBe(revisions[0] + 1);
  });

  it("can't roll gold back by repairing Monday's run on Wednesday", async () => {
    await world.deploy(medallion());
    world.deliver('monday', [[1, 10]]);
    world.crashAt('before_commit', 'gold');
    const monday = await world.api.run('nightly');
    world.deliver('tuesday', [[2, 10]]);
    await world.api.runGreen('nightly');

    expect((await world.api.repair(monday)).state).toBe('SUCCESS');
    expect(await world.api.values('gold')).toEqual([1, 2]);
  });
});
