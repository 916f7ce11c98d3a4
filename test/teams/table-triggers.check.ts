import { TableWatcher } from '@tidegate/schedules';
import { describe, expect, it } from 'vitest';
import { badNight, example, gold, goodNight, loader, lowest, retract } from '../support/gate.example.js';
import { hasServers, ProjectFolder } from '../support/project.folder.js';
import { copies, loads, projectFiles, type ProjectSpec, tasksOf } from '../support/projects.js';
import { settableClock, startWorld, useWorld, type World } from '../support/world.js';

const onUpdate = (tables: string[], chain: string, more = {}) => ({
  on_table_update: { tables, ...more },
  tasks: tasksOf(chain),
});

function project({ isGated = true, ...trigger }: { isGated?: boolean; min_interval?: string } = {}): ProjectSpec {
  const jobs = { nightly: 'ingest > validate', report: onUpdate(['bronze'], 'publish', trigger) };
  return example({ jobs, settings: isGated ? { publish: { behind: ['validate'] } } : {} });
}

/** Looks at the tables, waits for the runs that this starts, and gives all runs of the job so far. */
async function look(world: World, job = 'report') {
  await world.server.get(TableWatcher).pass();
  const { items } = await world.api.ok('GET', `/runs?job=${job}`);
  return Promise.all(items.map((run) => world.api.finished(run)));
}

describe('on_table_update', () => {
  const clock = settableClock();
  const world = useWorld(hasServers ? 'servers' : 'embedded', { clock });
  const night = async (id: number) => {
    world.deliver(String(id), [[id, 10]]);
    await world.api.runGreen('nightly');
  };
  const problemsOf = async (spec: ProjectSpec) =>
    (await world.api.request('PUT', '/projects/test', { files: projectFiles(spec) })).body.problems;

  it('waits for the pass behind a gate, and fires once for it', async () => {
    await world.deploy(project());
    world.deliver('1', [[1, 10]]);
    await world.api.runGreen('nightly', { only: ['ingest'] });
    expect(await look(world)).toEqual([]);
    await world.api.runGreen('nightly');
    expect(await look(world)).toMatchObject([{ state: 'SUCCESS', trigger: 'table', started_by: 'a change of bronze' }]);

    world.deliver('2', [[2, -5]]);
    await world.api.run('nightly');
    expect(await look(world)).toHaveLength(1);
    await retract(world, 'bronze', '2.csv');
    await night(3);
    expect([(await look(world)).length, await world.api.values('gold')]).toEqual([2, [1, 3]]);
    await world.api.runGreen('nightly');
    expect(await look(world)).toHaveLength(2);
  });

  it('fires at once for a job that is behind no gate, or that runs the gate itself', async () => {
    await world.deploy(example({ jobs: { nightly: 'ingest', report: onUpdate(['bronze'], 'validate > publish') } }));
    await night(1);
    expect(await look(world)).toMatchObject([{ state: 'SUCCESS' }]);
  });

  it('does not fire for rows from before its deploy, a batch that wrote none, or a compaction', async () => {
    const pipelines = { ingest: loads('bronze', 'in', '(CONSTRAINT ok EXPECT (amount > 0) ON VIOLATION DROP ROW)') };
    await world.deploy(example({ pipelines, jobs: { nightly: 'ingest > validate' } }));
    for (let id = 1; id <= 12; id++) await night(id);
    await world.deploy({ ...project(), pipelines: { ...project().pipelines, ...pipelines } });
    expect((await world.api.ok('POST', '/upkeep', {})).files_compacted).toBeGreaterThan(0);
    world.deliver('dropped', [[20, -1]]);
    await world.api.runGreen('nightly');
    expect(await look(world)).toEqual([]);

    await retract(world, 'bronze', '1.csv');
    await world.api.runGreen('nightly');
    expect(await look(world)).toHaveLength(1);
  });

  it('gathers the changes of min_interval, of a pause and of a run under way into one run each', async () => {
    await world.deploy(project({ min_interval: '10m' }));
    for (const id of [1, 2, 3]) {
      await night(id);
      expect(await look(world)).toHaveLength(1);
    }
    clock.advance(600);
    expect([(await look(world)).length, await world.api.values('gold')]).toEqual([2, [1, 2, 3]]);

    clock.advance(600);
    await world.api.ok('POST', '/jobs/report/pause', {});
    await night(4);
    expect(await look(world)).toHaveLength(2);
    await world.api.ok('POST', '/jobs/report/resume', {});
    const paused = world.pauseAt('before_commit', 'gold');
    await world.server.get(TableWatcher).pass();
    const release = await paused;

    clock.advance(600);
    await night(5);
    await world.server.get(TableWatcher).pass();
    const { items } = await world.api.ok('GET', '/runs?job=report');
    expect(items).toHaveLength(3);
    release();
    await world.api.finished(items[0]);
    expect([(await look(world)).length, await world.api.values('gold')]).toEqual([4, [1, 2, 3, 4, 5]]);
  });

  it('keeps its place through a rename', async () => {
    await goodNight(world, project());
    const ingest = loader('raw').replace(' AS ', " TBLPROPERTIES ('renamed_from' = 'bronze') AS ");
    const jobs = { nightly: 'ingest > validate', report: onUpdate(['raw'], 'publish') };
    await world.deploy({ ...project(), jobs, pipelines: { ingest, validate: lowest('raw'), publish: gold('raw') } });
    await world.api.runGreen('nightly');
    expect(await look(world)).toMatchObject([{ state: 'SUCCESS' }]);
  });

  it('is refused for a loop, and for what is no stored table', async () => {
    const pipelines = {
      a: copies('a', 'range(1)'),
      b: copies('b', 'a'),
      c: `${copies('c', 'b')} CREATE VIEW v AS SELECT 1 AS one;`,
    };
    expect(await problemsOf({ pipelines, jobs: { one: onUpdate(['a'], 'a') } })).toMatchObject([
      { code: 'cycle', line: 4 },
    ]);
    const through = {
      one: { ...onUpdate(['c'], 'a'), tasks: { inner: { job: 'inner' } } },
      inner: 'a',
      two: onUpdate(['b'], 'c'),
    };
    expect(await problemsOf({ pipelines, jobs: through, settings: { b: { mode: 'continuous' } } })).toMatchObject([
      {
        message: expect.stringContaining(
          'two writes c, which starts one, and one writes a, which starts b-continuous, and b-continuous writes b, which starts two.',
        ),
      },
    ]);
    expect(await problemsOf({ pipelines, jobs: { one: onUpdate(['v', 'nothing'], 'a') } })).toMatchObject([
      { code: 'unknown_table' },
      { code: 'unknown_table' },
    ]);
  });

  it('is not started by a rejected night that nobody has answered', async () => {
    await world.deploy({ ...project(), jobs: { ...project().jobs, nightly: 'ingest > validate > publish' } });
    await badNight(world);
    expect(await look(world)).toEqual([]);
  });
});

it.skipIf(!hasServers)('fires once for each change with several control planes, and across a restart', async () => {
  const folder = await ProjectFolder.create('servers');
  const first = await startWorld(folder);
  const second = await startWorld(folder);
  await first.deploy(project());
  for (const id of [1, 2, 3]) {
    first.deliver(String(id), [[id, 10]]);
    await first.api.runGreen('nightly');
    await Promise.all([first, second, first, second].map((world) => world.server.get(TableWatcher).pass()));
    expect(await look(second)).toHaveLength(id);
  }
  first.deliver('4', [[4, 10]]);
  await first.api.runGreen('nightly');
  await Promise.all([first.server.close(), second.server.close()]);
  const restarted = await startWorld(folder);
  expect([(await look(restarted)).length, (await look(restarted)).length]).toEqual([4, 4]);
});
