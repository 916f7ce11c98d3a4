import { readFileSync, rmSync } from 'node:fs';
import { expect, it } from 'vitest';
import { eventually, outcomes, taskOf } from '../support/api.js';
import { command } from '../support/command.js';
import { badNight, example, goodNight, loader, waive } from '../support/gate.example.js';
import { inBothModes } from '../support/project.folder.js';
import { projectFiles, type ProjectSpec, tasksOf } from '../support/projects.js';
import { useWorld } from '../support/world.js';

/** Logs its start and its end. It waits while there is a file `hold`, and fails while there is one named after its item. */
const SCRIPT =
  'echo "+$TIDEGATE_PARAM_X" >> log; while [ -e hold ]; do sleep 0.02; done; echo "-$TIDEGATE_PARAM_X" >> log; [ ! -e "fail-$TIDEGATE_PARAM_X" ]';
const LOGGING_JOB = { parameters: { x: '', y: '' }, tasks: { work: { command: ['sh', '-c', SCRIPT] } } };

const slices = (rule = '') =>
  `CREATE STREAMING TABLE parts ${rule} FLOW REPLACE WHERE id = CAST(:x AS INT) BY NAME SELECT id, amount FROM bronze;`;

inBothModes('for_each', (mode) => {
  const world = useWorld(mode, { allowCommands: true });
  const spec = (task: object, inner: object = LOGGING_JOB): ProjectSpec => ({
    pipelines: {},
    jobs: {
      inner,
      outer: { tasks: { each: { job: 'inner', ...task }, after: { condition: 'true', depends_on: ['each'] } } },
    },
  });
  const log = () => readFileSync(world.folder.file('log'), 'utf8').trim().split('\n');
  const started = () =>
    log()
      .filter((line) => line.startsWith('+'))
      .map((line) => line.slice(1));
  const itemsOf = (run) =>
    taskOf(run, 'each').items.map(({ parameters, state }) => `${Object.values(parameters).join()} ${state}`);
  const remove = (name: string) => rmSync(world.folder.file(name));
  const withSlices = (
    pipelines: object,
    innerTasks: string,
    for_each: object = { x: 'SELECT id FROM bronze ORDER BY 1' },
  ) => ({
    pipelines: { ingest: loader('bronze'), ...pipelines },
    jobs: {
      inner: { parameters: { x: '0' }, tasks: tasksOf(innerTasks) },
      outer: {
        tasks: { ...tasksOf('ingest'), each: { job: 'inner', for_each, concurrency: 3, depends_on: ['ingest'] } },
      },
    },
  });

  it('runs as many items at once as its concurrency says, and no more', async () => {
    await world.deploy(spec({ for_each: { x: [1, 2, 3, 4, 5] }, concurrency: 2 }));
    world.folder.write({ hold: '' });
    const run = await world.api.start('outer');
    await eventually(() => expect(started()).toHaveLength(2));
    const waiting = await world.api.ok('GET', `/runs/${run.id}`);
    expect([itemsOf(waiting), taskOf(waiting, 'each').waiting_for]).toEqual([
      ['1 RUNNING', '2 RUNNING', '3 null', '4 null', '5 null'],
      '5 items',
    ]);
    remove('hold');
    expect(outcomes(await world.api.finished(run))).toEqual({ each: 'SUCCESS', after: 'SUCCESS' });
    let running = 0;
    expect(Math.max(...log().map((line) => (running += line.startsWith('+') ? 1 : -1)))).toBe(2);
    expect(started().sort()).toEqual(['1', '2', '3', '4', '5']);
  });

  it('runs the other items after one fails, and is repaired only where it failed', async () => {
    await world.deploy(spec({ for_each: { x: ['a', 'b', 'c'] } }));
    world.folder.write({ 'fail-b': '' });
    const run = await world.api.run('outer');
    expect([outcomes(run), itemsOf(run)]).toEqual([
      { each: 'job_failed', after: 'UPSTREAM_FAILED' },
      ['a SUCCESS', 'b FAILED', 'c SUCCESS'],
    ]);
    expect(taskOf(run, 'each').error.message).toContain('inner did not succeed for 1 of 3 items: x=b.');
    expect((await command(world, 'runs', run.id)).stdout).toMatch(
      /each: FAILED.*\n {2}x=a +run \w+ +SUCCESS\n {2}x=b +run \w+ +FAILED\n/,
    );

    expect((await world.api.repair(run)).state).toBe('FAILED');
    remove('fail-b');
    expect(itemsOf(await world.api.repair(run))).toEqual(['a SUCCESS', 'b SUCCESS', 'c SUCCESS']);
    expect(started()).toEqual(['a', 'b', 'c', 'b', 'b']);
    await world.api.repair(run, { tasks: ['each'] });
    expect(started().slice(5)).toEqual(['a', 'b', 'c']);
  });

  it('retries only the failed items, and takes a list that a deploy has mended', async () => {
    await world.deploy(spec({ for_each: { x: ['a', 'b'] }, retries: 1, retry_delay: '1ms' }));
    world.folder.write({ 'fail-b': '' });
    const run = await world.api.run('outer');
    await world.deploy(spec({ for_each: { x: ['a', 'c'] } }));
    expect([itemsOf(await world.api.repair(run)), started()]).toEqual([
      ['a SUCCESS', 'c SUCCESS'],
      ['a', 'b', 'b', 'c'],
    ]);
  });

  it('retries only the failed items in a full refresh too, where its job writes no table', async () => {
    await world.deploy(spec({ for_each: { x: ['a', 'b'] }, retries: 1, retry_delay: '1ms' }));
    world.folder.write({ 'fail-a': '' });
    await world.api.run('outer', { full_refresh: true });
    expect(started()).toEqual(['a', 'b', 'a']);
  });

  it('runs all items again once a repair has changed a table upstream, and not before', async () => {
    const each = { job: 'inner', for_each: { x: ['a', 'b'] }, depends_on: ['ingest'] };
    const jobs = { inner: LOGGING_JOB, outer: { tasks: { ...tasksOf('ingest'), each } } };
    await world.deploy({ pipelines: { ingest: loader('bronze') }, jobs });
    world.deliver('1', [[1, 10]]);
    world.folder.write({ 'fail-b': '' });
    const run = await world.api.run('outer');
    await world.api.repair(run, { tasks: ['ingest'] });
    expect(started()).toEqual(['a', 'b', 'b']);
    world.deliver('2', [[2, 20]]);
    await world.api.repair(run, { tasks: ['ingest'] });
    expect(started().slice(3)).toEqual(['a', 'b']);
  });

  it('stops its items with its run, and goes on from there in a repair', async () => {
    await world.deploy(spec({ for_each: { x: ['a', 'b'] } }));
    world.folder.write({ hold: '' });
    const run = await world.api.start('outer');
    await eventually(() => expect(started()).toEqual(['a']));
    expect(itemsOf(await world.api.ok('POST', `/runs/${run.id}/cancel`, {}))).toEqual(['a CANCELED', 'b null']);
    remove('hold');
    expect(itemsOf(await world.api.repair(run))).toEqual(['a SUCCESS', 'b SUCCESS']);
  });

  it.each([
    [
      { x: ['a', 'b', 'a'], y: "SELECT DATE '2026-01-02' UNION ALL SELECT DATE '2026-01-02'" },
      ['a,2026-01-02 SUCCESS', 'b,2026-01-02 SUCCESS'],
    ],
    [{ x: 'SELECT 1 WHERE false' }, []],
    [{ x: [] }, []],
  ])('has each combination of %j once', async (for_each, items) => {
    await world.deploy(spec({ for_each }));
    expect(itemsOf(await world.api.runGreen('outer'))).toEqual(items);
  });

  it.each([
    ['SELECT CAST(NULL AS INT)', 'is NULL'],
    ['SELECT id FROM range(1001)', '1,000 items at most'],
  ])('fails for %s, and starts nothing', async (x, message) => {
    await world.deploy(spec({ for_each: { x } }));
    expect(taskOf(await world.api.run('outer'), 'each').error).toMatchObject({
      code: 'invalid_value',
      message: expect.stringContaining(message),
    });
    expect((await world.api.ok('GET', '/runs?job=inner')).items).toEqual([]);
  });

  it('reads its list at the version that its gate passed, in whatever job', async () => {
    const each = { job: 'inner', for_each: { x: 'SELECT id FROM bronze' }, behind: ['validate'] };
    await goodNight(world, example({ jobs: { inner: LOGGING_JOB, outer: { tasks: { each } } } }));
    await badNight(world);
    const run = await world.api.runGreen('outer');
    expect([itemsOf(run), taskOf(run, 'each').inputs]).toMatchObject([
      ['1 SUCCESS'],
      [{ version: 0, held_by: { gate: 'validate' } }],
    ]);
  });

  it('fails validation where an item does, and has a waiver count for that item', async () => {
    const publish = 'CREATE MATERIALIZED VIEW gold AS SELECT * FROM parts;';
    const { warnings } = await world.deploy(
      withSlices(
        { cut: slices('(CONSTRAINT ok EXPECT (amount > 0) ON VIOLATION FAIL UPDATE)'), publish },
        'cut > publish',
      ),
    );
    expect(warnings).toMatchObject([
      { message: expect.stringContaining('runs one item at a time, since the gate cut passes for one at a time') },
    ]);
    world.deliver('1', [
      [1, 10],
      [2, -5],
      [3, 30],
    ]);
    const run = await world.api.run('outer');
    expect([outcomes(run).each, itemsOf(run)]).toEqual(['validation_failed', ['1 SUCCESS', '2 FAILED', '3 SUCCESS']]);
    expect((await world.api.repair(run, waive('parts.ok', 'accept'))).state).toBe('SUCCESS');
    expect([await world.api.values('gold'), (await world.api.ok('GET', '/runs?job=inner')).items.length]).toEqual([
      [1, 2, 3],
      4,
    ]);
  });

  it("is named in an erasure's receipt, since its items can be values of the erased rows", async () => {
    await world.deploy(withSlices({ cut: slices() }, 'cut'));
    world.deliver('1', [[1, 10]]);
    await world.api.runGreen('outer');
    const erasure = { column: 'id', values: [1], reason: 'Asked', dry_run: true };
    const { out_of_reach } = await world.api.ok('POST', '/tables/bronze/erase', erasure);
    expect(out_of_reach).toContainEqual(expect.stringContaining('the items of a for_each'));
  });

  it("refreshes in full once, so that no item undoes another's rows", async () => {
    await world.deploy(withSlices({ cut: slices() }, 'cut'));
    world.deliver('1', [
      [1, 10],
      [2, 20],
      [3, 30],
    ]);
    await world.api.runGreen('outer');
    await world.api.runGreen('outer', { full_refresh: true, force: true });
    expect(await world.api.values('parts')).toEqual([1, 2, 3]);
  });

  it('has its list worked out again where the worker is lost before it is on record', async () => {
    await world.deploy(withSlices({ cut: slices() }, 'cut'));
    world.deliver('1', [[1, 10]]);
    const paused = world.pauseAt('before_reads', 'query each of outer');
    const run = await world.api.start('outer');
    const release = await paused;
    await world.expireLeases();
    const finished = await world.api.finished(run);
    release();
    expect([
      finished.state,
      taskOf(finished, 'each').attempts.length,
      (await world.api.ok('GET', '/runs?job=inner')).items.length,
    ]).toEqual(['SUCCESS', 2, 1]);
  });

  it('warns of what would not do what it says, and is refused where it is miswritten', async () => {
    const check = async (project: ProjectSpec) => {
      const { body } = await world.api.request('PUT', '/projects/test?dry_run=true', { files: projectFiles(project) });
      return (body.problems ?? body.warnings).map(({ message }) => message).join('\n');
    };
    expect(
      await check(spec({ for_each: { x: [1] }, concurrency: 4 }, { ...LOGGING_JOB, max_concurrent_runs: 2 })),
    ).toContain('inner has max_concurrent_runs: 2');
    expect(await check(withSlices({ cut: 'CREATE MATERIALIZED VIEW one AS SELECT :x AS x;' }, 'cut'))).toContain(
      'has the rows of one value only',
    );
    expect(await check(spec({ for_each: { z: [1] } }))).toContain('sets "z", which is no parameter of inner');
    expect(await check(spec({ for_each: { x: 'SELECT 1, 2' } }))).toContain('It must give one column');
    expect(await check(spec({ concurrency: 2 }))).toContain('only a task with for_each takes');
    expect(await check(spec({ job: undefined, command: ['true'], for_each: { x: [1] } }))).toContain(
      'Put the work into a job of its own',
    );
  });
});
