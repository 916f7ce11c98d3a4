import { readFileSync } from 'node:fs';
import { Reconciler } from '@tidegate/runs';
import { expect, it } from 'vitest';
import { attemptCounts, eventually, outcomes, taskOf } from './support/api.js';
import { inEachMode, ProjectFolder } from './support/project.folder.js';
import { checks, copies, medallion, tasksOf } from './support/projects.js';
import { startWorld, useWorld } from './support/world.js';

const ENDLESS =
  'CREATE MATERIALIZED VIEW t AS SELECT sum(a.id % 7 + b.id % 5) AS total FROM range(3000000) a, range(3000000) b';
const node = (script: string, ...args: string[]) => [process.execPath, '-e', script, ...args];
const ALERTS = { destinations: { nowhere: { webhook: '${secret.UNSET}' } } };

inEachMode('tasks', (mode) => {
  // With one place, the next run can start only once the query before it has really stopped.
  const world = useWorld(
    mode,
    { allowCommands: true },
    { TIDEGATE_WORKER_CONCURRENCY: '1', TIDEGATE_SECRET_GIVEN: 'open sesame', TIDEGATE_SECRET_OTHER: 'hidden' },
  );
  const deploy = (job: object, sql = copies('t', 'range(1)')) =>
    world.deploy({
      pipelines: { p: sql },
      jobs: { job, next: { tasks: { c: { condition: 'true' } } } },
      extra: ALERTS,
    });
  const codes = (run, key = 'p') => taskOf(run, key).attempts.map(({ error }) => error?.code ?? null);
  const tableNames = async () => (await world.api.ok('GET', '/tables')).items.map(({ name }) => name);
  const logs = async (run, key: string) =>
    (await world.api.ok('GET', `/runs/${run.id}/tasks/${key}/logs`)).items.map(({ text }) => text);

  it('retries after a growing wait, as often as it is told, and alerts once', async () => {
    await deploy(
      {
        tasks: { p: { pipeline: 'p', retries: 2, retry_delay: '150ms' } },
        alerts: [{ events: ['task_failed'], to: ['nowhere'] }],
      },
      copies('t', "(SELECT CAST('x' AS INT) AS n)"),
    );
    const run = await world.api.run('job');
    expect([run.state, codes(run), (await world.alerts()).length]).toEqual([
      'FAILED',
      ['cast_failed', 'cast_failed', 'cast_failed'],
      1,
    ]);
    const [, second, third] = taskOf(run, 'p').attempts.map(({ created_at, not_before, started_at }) => ({
      wait: Date.parse(not_before) - Date.parse(created_at),
      isOnTime: started_at >= not_before,
    }));
    expect([second.wait >= 150, third.wait >= 300, second.isOnTime, third.isOnTime]).toEqual([true, true, true, true]);
  });

  it("spends none of the user's retries on a lost worker", async () => {
    await deploy({ tasks: { p: { pipeline: 'p', retries: 1, retry_delay: '1ms' } } });
    const paused = world.pauseAt('before_commit', 't');
    const started = await world.api.start('job');
    const wake = await paused;
    world.crashAt('before_commit', 't');
    await world.expireLeases();
    await world.server.get(Reconciler).pass();
    wake();
    expect(codes(await world.api.finished(started))).toEqual(['worker_lost', 'internal_error', null]);
  });

  it('never retries a failed validation, even where the attempt then crashes', async () => {
    await deploy(
      { tasks: { p: { pipeline: 'p', retries: 3, retry_delay: '1ms' } } },
      checks('t', '(SELECT -1 AS amount)'),
    );
    world.crashAt('after_rejection', 't');
    expect(codes(await world.api.run('job'))).toEqual(['validation_failed']);
  });

  it.each([
    [
      'its task',
      { tasks: { p: { pipeline: 'p', timeout: '300ms' }, after: { condition: 'true', depends_on: ['p'] } } },
    ],
    [
      'its job',
      {
        timeout: '600ms',
        tasks: { p: { pipeline: 'p', retries: 5 }, after: { condition: 'true', depends_on: ['p'] } },
      },
    ],
  ])('really stops a slow query at the timeout of %s, writes nothing, and sends one alert', async (_, job) => {
    await deploy({ ...job, alerts: [{ events: ['task_failed'], to: ['nowhere'] }] }, ENDLESS);
    const run = await world.api.run('job');
    await world.api.runGreen('next');
    expect([run.state, outcomes(run), codes(run), await tableNames()]).toEqual([
      'FAILED',
      { p: 'TIMED_OUT', after: 'UPSTREAM_FAILED' },
      ['timed_out'],
      [],
    ]);
    expect(await world.alerts()).toMatchObject([
      { event: 'task_failed', task: 'p', blocked_tasks: ['after'], error: { code: 'timed_out' } },
    ]);
  });

  it('really stops a query on cancel, starts nothing more, and can be repaired', async () => {
    const job = {
      tasks: { p: { pipeline: 'p', retries: 3 }, after: { condition: 'true', depends_on: ['p'], run_if: 'all_done' } },
    };
    await deploy(job, ENDLESS);
    const started = await world.api.start('job');
    await world.api.until(started, (run) => taskOf(run, 'p').flows[0]?.state === 'RUNNING');
    const run = await world.api.ok('POST', `/runs/${started.id}/cancel`, { reason: 'too slow' });
    await world.api.runGreen('next');
    expect([run.state, run.note, outcomes(run), await tableNames()]).toEqual([
      'CANCELED',
      expect.stringContaining('too slow'),
      { p: 'CANCELED', after: 'CANCELED' },
      [],
    ]);

    await deploy(job);
    expect((await world.api.repair(run)).state).toBe('SUCCESS');
    expect((await world.api.request('POST', `/runs/${run.id}/cancel`)).body.code).toBe('run_finished');
  });

  it('never runs a task again that is canceled while its worker is being given up on', async () => {
    await deploy({ tasks: { p: { pipeline: 'p' } } });
    const paused = world.pauseAt('before_commit', 't');
    const { id } = await world.api.start('job');
    const wake = await paused;
    await world.expireLeases();
    await Promise.all([world.server.get(Reconciler).pass(), world.api.ok('POST', `/runs/${id}/cancel`)]);
    wake();
    await world.api.runGreen('next');
    await world.server.get(Reconciler).pass();
    const run = await world.api.ok('GET', `/runs/${id}`);
    expect([run.state, codes(run).at(-1), await tableNames()]).toEqual(['CANCELED', 'canceled', []]);
  });

  it('takes the branch that a condition chooses, with its parameters bound as values', async () => {
    const step = (...depends_on) => ({ condition: 'true', depends_on });
    const tasks = {
      p: { pipeline: 'p' },
      enough: { condition: 'SELECT count(*) >= :least AND :run_date IS NOT NULL FROM t', depends_on: ['p'] },
      yes: step({ task: 'enough', outcome: true }),
      no: step({ task: 'enough', outcome: false }),
      after_no: step('no'),
      join: { ...step('yes', 'no'), run_if: 'none_failed' },
    };
    await deploy({ parameters: { least: 1 }, tasks });
    expect(outcomes(await world.api.runGreen('job'))).toMatchObject({
      yes: 'SUCCESS',
      no: 'EXCLUDED',
      after_no: 'EXCLUDED',
      join: 'SUCCESS',
    });
    const run = await world.api.runGreen('job', { parameters: { least: 2 } });
    expect([taskOf(run, 'enough').outcome, outcomes(run)]).toMatchObject([
      false,
      { yes: 'EXCLUDED', no: 'SUCCESS', after_no: 'SUCCESS', join: 'SUCCESS' },
    ]);
    expect(outcomes(await world.api.run('job', { parameters: { least: '1 OR true' } }))).toMatchObject({
      enough: 'cast_failed',
      yes: 'UPSTREAM_FAILED',
      no: 'UPSTREAM_FAILED',
    });
  });

  it('keeps the run FAILED after a cleanup that follows the failed validation, and never attempts the downstream task', async () => {
    const cleanup = { command: node(''), depends_on: ['validate', 'publish'], run_if: 'all_done' };
    await world.deploy(
      medallion({ jobs: { nightly: { tasks: { ...tasksOf('ingest > validate > publish'), cleanup } } } }),
    );
    world.deliver('bad', [[1, -1]]);
    const run = await world.api.run('nightly');
    expect([run.state, outcomes(run).cleanup, attemptCounts(run).publish]).toEqual(['FAILED', 'SUCCESS', 0]);
  });

  it('runs another job without holding a worker, and takes its gate for its own', async () => {
    const outer = {
      tasks: { checked: { job: 'inner', retries: 2 }, publish: { pipeline: 'publish', depends_on: ['checked'] } },
    };
    await world.deploy(medallion({ jobs: { nightly: outer, inner: 'ingest > validate' } }));
    world.deliver('good', [[1, 1]]);
    const { child_run_id } = taskOf(await world.api.runGreen('nightly'), 'checked');
    expect(await world.api.ok('GET', `/runs/${child_run_id}`)).toMatchObject({
      job: 'inner',
      trigger: 'job',
      state: 'SUCCESS',
    });

    world.deliver('bad', [[2, -5]]);
    const run = await world.api.run('nightly');
    expect([codes(run, 'checked'), outcomes(run).publish]).toEqual([['validation_failed'], 'UPSTREAM_FAILED']);
    await world.api.runGreen('report');
    expect(await world.api.values('gold')).toEqual([1]);
    expect(
      (await world.api.repair(run, { waive: [{ rule: 'checked.in_credit', rows: 'accept' }], reason: 'known' })).state,
    ).toBe('SUCCESS');
  });

  it('cancels the run that a canceled job task started', async () => {
    await world.deploy({ pipelines: { p: ENDLESS }, jobs: { outer: { tasks: { j: { job: 'inner' } } }, inner: 'p' } });
    const run = await world.api.until(await world.api.start('outer'), (each) => taskOf(each, 'j').child_run_id);
    await world.api.ok('POST', `/runs/${run.id}/cancel`);
    expect((await world.api.finished({ id: taskOf(run, 'j').child_run_id })).state).toBe('CANCELED');
  });

  it('runs a command with no shell and none of our settings, and keeps its output without the secret that it was given', async () => {
    process.env.TIDEGATE_SECRET_LEAK = 'leak';
    const script = `const { TOKEN, ...env } = process.env;
      console.log(JSON.stringify([process.argv[1], TOKEN, TOKEN.length, Object.keys(env).filter((name) => name.startsWith('TIDEGATE')).sort(), env.TIDEGATE_PARAM_REGION]));
      process.exitCode = 3`;
    await deploy({
      parameters: { region: 'emea' },
      tasks: {
        c: { command: node(script, '$HOME; ls *'), env: { TOKEN: '${secret.GIVEN}' } },
        missing: { command: ['no such program'] },
      },
    });
    const run = await world.api.run('job').finally(() => delete process.env.TIDEGATE_SECRET_LEAK);
    expect(run.tasks.map(({ error }) => error.message)).toEqual([
      expect.stringContaining('exited with 3'),
      expect.stringContaining("Can't start no such program"),
    ]);
    expect(JSON.parse((await logs(run, 'c'))[0])).toEqual([
      '$HOME; ls *',
      '***',
      11,
      ['TIDEGATE_PARAM_REGION', 'TIDEGATE_PARAM_RUN_DATE', 'TIDEGATE_RUN_ID', 'TIDEGATE_VALUES'],
      'emea',
    ]);
  });

  it('kills a canceled command that ignores SIGTERM', async () => {
    const script =
      "process.on('SIGTERM', () => {}); console.log('stubborn'); require('fs').writeFileSync('pid', `$${process.pid}`); setInterval(() => {}, 1000)";
    await deploy({ tasks: { c: { command: node(script) } } });
    const run = await world.api.start('job');
    const pid = await eventually(() => JSON.parse(readFileSync(world.folder.file('pid'), 'utf8')));
    await world.api.ok('POST', `/runs/${run.id}/cancel`);
    await eventually(() => expect(() => process.kill(pid, 0)).toThrow());
    await eventually(async () => expect(await logs(run, 'c')).toEqual(['stubborn\n']));
  });

  it('leaves a command to a worker that allows commands', async () => {
    const folder = await ProjectFolder.create(mode);
    const plain = await startWorld(folder);
    await plain.deploy({
      pipelines: {},
      jobs: { job: { tasks: { c: { command: node('') }, other: { condition: 'true' } } } },
    });
    const run = await plain.api.until(
      await plain.api.start('job'),
      (each) => taskOf(each, 'other').state === 'SUCCESS',
    );
    expect(taskOf(run, 'c')).toMatchObject({ state: 'QUEUED', waiting_for: 'a worker with --allow-commands' });
    await plain.server.close();
    expect((await (await startWorld(folder, { allowCommands: true })).api.finished(run)).state).toBe('SUCCESS');
  });
});
