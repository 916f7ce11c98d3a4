import { Reconciler } from '@tidegate/runs';
import { DeadlineWatcher, FileWatcher, Scheduler } from '@tidegate/schedules';
import { expect, it } from 'vitest';
import { eventually, taskOf } from './support/api.js';
import { hasServers, inEachMode, ProjectFolder } from './support/project.folder.js';
import { copies, medallion, tasksOf } from './support/projects.js';
import { settableClock, startWorld, useWorld } from './support/world.js';

const EVENTS = ['validation_failed', 'run_failed', 'schedule_missed', 'deadline_missed'];
const project = (job: object, chain = 'p') =>
  medallion({
    pipelines: { p: copies('t', '(SELECT :run_date AS day)') },
    jobs: { job: { tasks: tasksOf(chain), alerts: [{ events: EVENTS, to: ['nowhere'] }], ...job } },
    extra: { destinations: { nowhere: { webhook: '${secret.UNSET}' } } },
  });

inEachMode('schedules', (mode) => {
  const clock = settableClock();
  const world = useWorld(mode, { clock });
  const runs = async () => (await world.api.ok('GET', '/runs?job=job')).items.reverse();
  const slots = async () => (await runs()).map(({ scheduled_for }) => scheduled_for.slice(5, 16));
  const missed = async () => (await world.api.ok('GET', '/jobs/job/missed')).items.map(({ reason }) => reason);
  const events = async () => (await world.alerts()).map(({ event }) => event);
  const idle = async () => Promise.all((await runs()).map((run) => world.api.finished(run)));

  /** Times are UTC, in 2026. */
  async function at(time: string, job?: object, chain?: string) {
    clock.set(`2026-${time}Z`);
    if (job) await world.deploy(project(job, chain));
    for (const duty of [Scheduler, DeadlineWatcher, FileWatcher, Reconciler])
      await world.server.get<{ pass(): Promise<void> }>(duty).pass();
  }

  it("runs once for each slot, with the slot's date in the job's zone, and not again when the clock goes back", async () => {
    await at('01-05T12:00', { schedule: { cron: '0 2 * * *', timezone: 'Asia/Tokyo' } });
    const job = await world.api.ok('GET', '/jobs/job');
    expect([job.schedule_text, job.next_runs[0], job.next_runs.length]).toEqual([
      'At 02:00, every day (Asia/Tokyo)',
      '2026-01-05T17:00:00.000Z',
      5,
    ]);
    for (const time of ['01-05T16:59:59', '01-05T17:00', '01-05T17:00:01', '01-05T16:00', '01-05T17:00'])
      await at(time);
    expect(await idle()).toMatchObject([
      { state: 'SUCCESS', trigger: 'schedule', scheduled_for: '2026-01-05T17:00:00.000Z' },
    ]);
    expect(await world.api.values('t', 'day')).toEqual(['2026-01-06']);
  });

  it.each([
    [undefined, 1, 9],
    ['all', 10, 0],
    ['none', 0, 10],
  ])('after ten slots down, with catch_up: %s, has %i runs and %i recorded misses', async (catch_up, ran, misses) => {
    await at('01-05T00:30', { schedule: { cron: '0 * * * *', catch_up }, max_queued_runs: 4 });
    for (let pass = 0; pass < 3; pass++) await at('01-05T10:30').then(idle);
    const hours = Array.from({ length: ran }, (_, index) => `01-05T${String(11 - ran + index).padStart(2, '0')}:00`);
    expect([await slots(), (await missed()).length, await events()]).toEqual([
      hours,
      misses,
      misses > 0 ? ['schedule_missed'] : [],
    ]);
    expect((await runs()).filter(({ state }) => state !== 'SUCCESS')).toEqual([]);
  });

  it('loses no slot of a backlog to a short pause, or to a change of schedule', async () => {
    const job = (cron: string) => ({ schedule: { cron, catch_up: 'all' }, max_queued_runs: 1 });
    await at('01-05T00:30', job('0 * * * *'));
    await at('01-05T06:10').then(idle);
    await world.api.ok('POST', '/jobs/job/pause');
    await at('01-05T06:20');
    await world.api.ok('POST', '/jobs/job/resume');
    for (let pass = 0; pass < 3; pass++) await at('01-05T06:30', job('0 9 * * *')).then(idle);
    expect([await slots(), await missed()]).toEqual([[1, 2, 3, 4, 5, 6].map((hour) => `01-05T0${hour}:00`), []]);
  });

  it('takes the success of an older run for no recovery from a missed slot', async () => {
    const alerts = [{ events: ['schedule_missed', 'recovered'], to: ['nowhere'] }];
    await at('01-05T00:30', { schedule: { cron: '0 * * * *' }, overlap: 'skip', alerts });
    const paused = world.pauseAt('before_commit', 't');
    for (const time of ['01-05T01:00', '01-05T02:00']) await at(time);
    (await paused)();
    await idle();
    expect(await events()).toEqual(['schedule_missed']);
    await at('01-05T03:00').then(idle);
    expect(await events()).toEqual(['schedule_missed', 'recovered']);
  });

  it('runs nothing until tomorrow when, at 15:00, the schedule is changed from 18:00 to 09:00', async () => {
    await at('01-05T08:00', { schedule: { cron: '0 18 * * *' } });
    await at('01-05T15:00', { schedule: { cron: '0 9 * * *' } });
    await at('01-05T23:00');
    await at('01-06T09:00');
    expect([await slots(), await missed()]).toEqual([['01-06T09:00'], []]);
  });

  it.each([true, false])(
    'runs nothing until tomorrow when it is resumed at 15:00 (with a scheduler meanwhile: %s)',
    async (isTicking) => {
      await at('01-05T08:00', { schedule: { cron: '0 9 * * *' } });
      expect(await world.api.ok('POST', '/jobs/job/pause')).toMatchObject({ paused: true, next_runs: [] });
      if (isTicking) await at('01-05T09:00', { schedule: { cron: '0 9 * * *' }, timeout: '1h' });
      clock.set('2026-01-05T15:00Z');
      await world.api.ok('POST', '/jobs/job/resume');
      await at('01-05T15:00');
      await at('01-06T09:00');
      expect([await slots(), await missed(), await events()]).toEqual([['01-06T09:00'], ['paused'], []]);
    },
  );

  it.each([
    [{ max_queued_runs: 1 }, ['RUNNING', 'QUEUED', 'SKIPPED']],
    [{ overlap: 'skip' }, ['RUNNING', 'SKIPPED', 'SKIPPED']],
    [{ max_concurrent_runs: 2, overlap: 'skip' }, ['RUNNING', 'QUEUED', 'SKIPPED']],
  ])('bounds overlapping runs: %j', async (settings, states) => {
    await at('01-05T00:30', { schedule: { cron: '0 * * * *' }, ...settings });
    const paused = world.pauseAt('before_commit', 't');
    await at('01-05T01:00');
    const resume = await paused;
    await at('01-05T02:00');
    await at('01-05T03:00');
    expect([(await runs()).map(({ state }) => state), await events()]).toEqual([states, ['schedule_missed']]);
    resume();
    expect((await idle()).map(({ state }) => state)).toEqual(
      states.map((state) => (state === 'SKIPPED' ? state : 'SUCCESS')),
    );
  });

  it("ends both Monday's repair and Tuesday's waiting run, with one run allowed, and gold never goes back", async () => {
    await at('01-04T12:00', { schedule: { cron: '0 2 * * *' } }, 'ingest > validate > publish');
    world.deliver('monday', [[1, 1]]);
    world.crashAt('before_commit', 'gold');
    await at('01-05T02:00');
    const [monday] = await idle();
    const paused = world.pauseAt('before_commit', 'gold');
    await world.api.ok('POST', `/runs/${monday.id}/repair`);
    const resume = await paused;
    world.deliver('tuesday', [[2, 1]]);
    await at('01-06T02:00');
    expect((await runs())[1]).toMatchObject({ state: 'QUEUED', waiting_for: 'other runs of job' });
    resume();
    expect((await idle()).map(({ state, parameters }) => `${state} ${parameters.run_date}`)).toEqual([
      'SUCCESS 2026-01-05',
      'SUCCESS 2026-01-06',
    ]);
    await world.api.repair(monday, { tasks: ['publish'] });
    expect(await world.api.values('gold')).toEqual([1, 2]);
  });

  it('alerts at the deadline whether the run is stuck or never came, and not when it has succeeded', async () => {
    await at('01-04T12:00', { schedule: { cron: '0 22 * * *' }, deadline: '06:00' });
    await at('01-04T22:00').then(idle);
    await at('01-05T06:00');
    const paused = world.pauseAt('before_commit', 't');
    await at('01-05T22:00');
    const resume = await paused;
    await at('01-06T05:59');
    expect(await events()).toEqual([]);
    await at('01-06T06:00');
    resume();
    await idle();
    await world.api.ok('POST', '/jobs/job/pause');
    await at('01-07T06:00');
    expect(await world.alerts()).toMatchObject([
      { event: 'deadline_missed', task: 'p', error: { message: expect.stringContaining('RUNNING, at p') } },
      { event: 'deadline_missed', run_id: null, error: { message: expect.stringContaining('paused') } },
    ]);
    const late = async () => (await world.api.ok('GET', '/overview')).late_jobs;
    expect(await late()).toMatchObject([{ job: 'job', run_id: null }]);
  });

  it('starts a job once its files have settled, and once only', async () => {
    await at('01-05T00:00', { on_new_files: { path: 'in', settle: '1m' } }, 'ingest');
    world.deliver('a', [[1, 1]]);
    await at('01-05T00:01');
    world.deliver('a', [
      [1, 1],
      [2, 1],
    ]);
    await at('01-05T00:02');
    await at('01-05T00:02:30');
    expect(await runs()).toEqual([]);
    for (const time of ['01-05T00:03', '01-05T00:05', '01-05T00:07']) await at(time).then(idle);
    expect([await runs(), await world.api.values('bronze')]).toMatchObject([
      [{ trigger: 'files', state: 'SUCCESS' }],
      [1, 2],
    ]);
  });

  async function halfArrives() {
    await at(
      '01-05T01:00',
      { schedule: { cron: '0 2 * * *' }, on_new_files: { path: 'in', repair_until: '06:00' } },
      'ingest > validate > publish',
    );
    world.deliver('first half', [[1, -5]]);
    for (const time of ['01-05T01:10', '01-05T01:20', '01-05T02:00']) await at(time);
    expect([await idle(), await events()]).toMatchObject([
      [{ state: 'FAILED', repair_until: '2026-01-05T06:00:00.000Z' }],
      [],
    ]);
  }

  it('repairs a failed validation when the late half arrives, and wakes nobody', async () => {
    await halfArrives();
    world.deliver('second half', [[2, 9]]);
    for (const time of ['01-05T03:00', '01-05T03:01', '01-05T06:00']) await at(time).then(idle);
    expect([await runs(), await world.api.values('gold'), await events()]).toMatchObject([
      [{ state: 'SUCCESS', repairs: 1 }],
      [1, 2],
      [],
    ]);
  });

  it('still alerts on the held validation where a repair failed before it got there', async () => {
    await halfArrives();
    world.crashAt('before_reads', 'ingest');
    await world.api.repair((await runs())[0]);
    await at('01-05T06:00');
    expect(await events()).toEqual(['run_failed', 'validation_failed']);
  });

  it('alerts once the time for late files is up, and repairs no more', async () => {
    await halfArrives();
    await at('01-05T06:00');
    world.deliver('second half', [[2, 9]]);
    for (const time of ['01-05T06:10', '01-05T06:20']) await at(time);
    expect([await runs(), await events()]).toMatchObject([
      [{ state: 'FAILED', repairs: 0 }],
      ['validation_failed', 'run_failed'],
    ]);
  });
});

it.skipIf(!hasServers)(
  'makes one run for each slot with three control planes, and a deploy at the very tick',
  async () => {
    const [clock, folder] = [settableClock(), await ProjectFolder.create('servers')];
    const planes = await Promise.all([1, 2, 3].map(() => startWorld(folder, { clock, schedules: true })));
    const deploy = (hour: number) =>
      planes[0]!.deploy(project({ schedule: { cron: hour % 2 ? '0 * * * *' : '0 0-23 * * *' } }));
    const tick = () => planes.map(({ server }) => server.get(Scheduler).pass());
    clock.set('2026-01-05T00:30Z');
    await deploy(0).then(() => Promise.all(tick()));
    for (let hour = 1; hour <= 8; hour++) {
      clock.set(`2026-01-05T0${hour}:00Z`);
      await Promise.all([deploy(hour), ...tick()]);
      await Promise.all(tick());
    }
    await eventually(async () => {
      const { items } = await planes[1]!.api.ok('GET', '/runs');
      expect(items.map((run) => `${run.scheduled_for.slice(11, 13)} ${taskOf(run, 'p').state}`)).toEqual(
        [8, 7, 6, 5, 4, 3, 2, 1].map((hour) => `0${hour} SUCCESS`),
      );
    });
    expect(planes.flatMap(({ reported }) => reported)).toEqual([]);
  },
);
