import { AlertCourier } from '@tidegate/alerts';
import { noteDuty } from '@tidegate/database';
import { FileWatcher, Scheduler } from '@tidegate/schedules';
import { expect, it } from 'vitest';
import { inEachMode } from '../support/project.folder.js';
import { copies, loads, tasksOf } from '../support/projects.js';
import { startReceiver } from '../support/receivers.js';
import { settableClock, useWorld } from '../support/world.js';

inEachMode('a clock that leaps ahead and back', (mode) => {
  const clock = settableClock();
  const world = useWorld(mode, { clock });
  const runs = async () => (await world.api.ok('GET', '/runs?job=job')).items.reverse();
  const slots = async () => (await runs()).flatMap(({ scheduled_for }) => scheduled_for?.slice(0, 10) ?? []);
  const finding = async () => (await world.api.ok('GET', '/doctor')).items.find(({ check }) => check === 'schedules');
  const deploy = (job: object, p = copies('t', '(SELECT :run_date AS day)'), extra = {}) =>
    world.deploy({ pipelines: { p }, jobs: { job: { tasks: tasksOf('p'), ...job } }, extra });

  async function at(...times: string[]) {
    for (const time of times) {
      clock.set(`${time}Z`);
      await world.server.get(Scheduler).pass();
      await world.server.get(FileWatcher).pass();
      for (const run of await runs()) await world.api.finished(run);
    }
  }

  it.each(['latest', 'all'])(
    'is reported, and the schedule goes on from today, with catch_up: %s',
    async (catch_up) => {
      clock.set('2024-01-05T12:00Z');
      await deploy({ schedule: { cron: '0 2 * * *', catch_up }, max_queued_runs: 1 });
      await at('2024-01-05T12:00', '2025-01-05T12:00', '2024-01-05T12:01');
      expect(world.reported.splice(0)).toEqual([expect.stringContaining('the schedule goes on from now')]);
      expect(await finding()).toMatchObject({ state: 'warning', message: expect.stringContaining('job') });

      await at('2024-01-06T02:00', '2024-01-07T02:00');
      expect(await slots()).toEqual(['2024-01-06', '2024-01-07']);
      expect((await world.api.ok('GET', '/jobs/job/missed')).items).toEqual([]);
      expect((await world.api.ok('GET', '/tables/t')).updated_at).toBe('2024-01-07T02:00:00.000Z');
    },
  );

  it('does not stop a schedule that was deployed and paused meanwhile', async () => {
    clock.set('2025-01-05T12:00Z');
    await deploy({ schedule: { cron: '0 2 * * *' } });
    await at('2025-01-05T12:00');
    await world.api.ok('POST', '/jobs/job/pause');
    await at('2024-01-05T12:00', '2024-01-06T02:00');
    await world.api.ok('POST', '/jobs/job/resume');
    await at('2024-01-07T02:00');
    expect(await slots()).toEqual(['2024-01-07']);
    expect(world.reported.splice(0)).toHaveLength(1);
  });

  it('is told from a clock that is behind, which repeats no run unless the job is resumed', async () => {
    clock.set('2024-01-05T12:00Z');
    await deploy({ schedule: { cron: '0 2 * * *' } });
    await at('2024-01-05T12:00', '2024-01-06T02:00', '2024-01-07T02:00');
    // The database has a clock of its own, which this test doesn't set.
    await world.database.rows('UPDATE runs SET created_at = scheduled_for');
    await at('2023-06-01T00:00', '2023-06-01T02:00');
    expect(await slots()).toEqual(['2024-01-06', '2024-01-07']);
    expect(await finding()).toMatchObject({ state: 'failed', message: expect.stringContaining('tidegate resume job') });

    await world.api.ok('POST', '/jobs/job/resume');
    await at('2023-06-02T02:00');
    expect(await slots()).toEqual(['2023-06-02']);
    expect(world.reported.splice(0)[0]).toContain('No run starts before then');
  });

  it('delays no alert, no reminder and no new file', async () => {
    const receiver = await startReceiver((response, number) => response.writeHead(number === 1 ? 500 : 200).end());
    await deploy(
      { on_new_files: { path: 'in', settle: '30s' }, alerts: [{ events: ['run_failed'], to: ['hook'] }] },
      loads('t', 'in', '(CONSTRAINT paid EXPECT (amount > 0) ON VIOLATION FAIL UPDATE)'),
      { destinations: { hook: { webhook: receiver.url } } },
    );
    world.deliver('bad', [[1, -5]]);
    await at('2025-01-05T12:00');
    await world.api.run('job');
    await world.server.get(AlertCourier).flush();

    await at('2024-01-05T12:00');
    await world.server.get(AlertCourier).flush();
    expect((await world.api.ok('GET', '/alerts')).items).toMatchObject([{ state: 'DELIVERED' }]);
    await at('2024-01-06T12:00');
    expect((await runs()).map(({ trigger }) => trigger)).toEqual(['manual', 'files']);
    expect((await world.alerts()).map(({ reminder }) => reminder)).toEqual([false, true]);
  });

  it("delays no retry and no upkeep, where it is the database's clock", async () => {
    await deploy({ tasks: { p: { pipeline: 'p', retries: 1, retry_delay: '30m' } } });
    world.crashAt('before_commit', 't');
    const run = await world.api.start('job');
    await world.api.until(run, ({ tasks }) => tasks[0].state === 'RETRYING');
    const nextYear = "now() + interval '1 year'";
    await world.database.rows(
      `UPDATE attempts SET created_at = ${nextYear}, not_before = ${nextYear}, enqueued_at = ${nextYear} WHERE state = 'QUEUED'`,
    );
    await world.database.rows(`INSERT INTO duties VALUES ('upkeep', ${nextYear})`);
    await at('2024-03-01T00:00');
    expect([(await runs())[0].state, await noteDuty(world.database, 'upkeep', 3600)]).toEqual(['SUCCESS', true]);
  });
});
