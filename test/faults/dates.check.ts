import { expect, it } from 'vitest';
import { flowOf, outcomes } from '../support/api.js';
import { usePastWorld } from '../support/past.world.js';
import { BRONZE, DAILY, payments } from '../support/people.example.js';
import { tasksOf } from '../support/projects.js';
import { startReceiver } from '../support/receivers.js';

const { world, deliver, night, amounts, change } = usePastWorld();

const THREE_DAYS = { from: '2026-01-01', to: '2026-01-03' };
const ROWS = ['1,a,10,2026-01-01', '2,a,20,2026-01-02', '3,a,30,2026-01-03'];
const OF_DAY = `CREATE MATERIALIZED VIEW checks (CONSTRAINT ok EXPECT (low >= 0) ON VIOLATION FAIL UPDATE)
  AS SELECT coalesce(min(amount), 0) AS low FROM silver WHERE day = :run_date;`;
const statesOf = ({ runs }) => runs.map(({ state }) => state);

it.each([
  'CREATE STREAMING TABLE daily (CONSTRAINT paid EXPECT (amount > 0) ON VIOLATION DROP ROW) FLOW REPLACE WHERE day = :run_date BY NAME SELECT * FROM bronze',
  `CREATE STREAMING TABLE daily (CONSTRAINT paid EXPECT (amount > 0) ON VIOLATION DROP ROW);
   CREATE FLOW f AS INSERT INTO daily BY NAME REPLACE WHERE day = :run_date SELECT * FROM bronze`,
])('replaces one date, filtered before rules and counts, and twice is as once: %s', async (daily) => {
  await world.deploy({ pipelines: { p: BRONZE + daily }, jobs: { nightly: 'p' } });
  deliver('1', ...ROWS, '4,a,0,2026-01-02');
  expect(flowOf(await night('2026-01-01'), 'daily')).toMatchObject({ rows_in: 1, rows_dropped: 0 });
  for (let time = 0; time < 2; time++) await night('2026-01-02');
  expect([await amounts('daily'), await amounts('quarantine(daily)')]).toEqual([[10, 20], [0]]);
  await change('bronze', 'correct', { where: 'id IN (2, 4)', delete: true });
  await night('2026-01-02');
  expect([await amounts('daily'), await amounts('quarantine(daily)')]).toEqual([[10], []]);
});

it('names the backfill for a date whose input was corrected, and no gate vouches for it until then', async () => {
  const validate = `CREATE MATERIALIZED VIEW checks (CONSTRAINT ok EXPECT (n >= 0) ON VIOLATION FAIL UPDATE)
    AS SELECT count(*) AS n FROM daily;`;
  const publish = 'CREATE MATERIALIZED VIEW gold AS SELECT * FROM daily;';
  await world.deploy(payments({ ingest: BRONZE + DAILY.replace('silver', 'bronze'), validate, publish }));
  deliver('1', ...ROWS);
  await world.api.backfill('nightly', THREE_DAYS);
  await change('bronze', 'correct', { where: 'id < 3', set: { amount: 'amount + 1' } });

  const run = await world.api.run('nightly', { run_date: '2026-01-03' });
  const command = /tidegate backfill \w+ --from 2026-01-01 --to 2026-01-02/;
  expect([run.state, JSON.stringify(run.tasks)]).toEqual(['FAILED', expect.stringMatching(command)]);
  expect(JSON.stringify(await world.api.ok('GET', '/quality/health'))).toMatch(command);
  expect((await world.api.backfill('nightly', { from: '2026-01-01', to: '2026-01-02' })).state).toBe('SUCCESS');
  expect(await amounts('gold')).toEqual([11, 21, 30]);
});

it('runs the oldest date first, sums its failures up in one alert, and repairs only those', async () => {
  const project = payments({ validate: OF_DAY, publish: DAILY });
  const nightly = { tasks: tasksOf('ingest > validate > publish'), alerts: [{ events: ['run_failed'], to: ['hook'] }] };
  const extra = { destinations: { hook: { webhook: (await startReceiver()).url } } };
  await world.deploy({ ...project, jobs: { nightly }, extra });
  deliver('1', '1,a,10,2026-01-01', '2,a,-20,2026-01-02', '3,a,-30,2026-01-03');
  const backfill = await world.api.backfill('nightly', THREE_DAYS);
  expect([backfill.state, statesOf(backfill)]).toEqual(['FAILED', ['SUCCESS', 'FAILED', 'FAILED']]);
  expect(await world.alerts()).toHaveLength(1);

  await change('bronze', 'correct', { where: 'amount < 0', set: { amount: '-amount' } });
  const repaired = await world.api.backfillEnded(await world.api.ok('POST', `/backfills/${backfill.id}/repair`, {}));
  const runs = await Promise.all(repaired.runs.map(({ id }) => world.api.ok('GET', `/runs/${id}`)));
  expect([statesOf(repaired), runs[0].repairs]).toEqual([['SUCCESS', 'SUCCESS', 'SUCCESS'], 0]);
  expect(await amounts('daily')).toEqual([10, 20, 30]);
});

it("lets the night's own run in between its dates, and can be canceled and taken up again", async () => {
  await world.deploy(payments());
  deliver('1', ...ROWS);
  const paused = world.pauseAt('before_commit', 'daily');
  const backfill = await world.api.ok('POST', '/jobs/nightly/backfills', { from: '2026-01-01', to: '2026-01-12' });
  const release = await paused;
  const tonight = await world.api.start('nightly', { run_date: '2026-02-01' });
  release();
  expect(outcomes(await world.api.finished(tonight)).publish).toBe('SUCCESS');
  await world.api.ok('POST', `/backfills/${backfill.id}/cancel`, {});
  const canceled = await world.api.backfillEnded(backfill);
  expect([canceled.state, statesOf(canceled).at(-1)]).toEqual(['CANCELED', 'CANCELED']);
  const repaired = await world.api.backfillEnded(await world.api.ok('POST', `/backfills/${backfill.id}/repair`, {}));
  expect([repaired.state, await amounts('daily')]).toEqual(['SUCCESS', [10, 20, 30]]);
});

it('needs force where a materialized view would be left at an old date', async () => {
  const today = 'CREATE MATERIALIZED VIEW today AS SELECT * FROM silver WHERE day = :run_date;';
  await world.deploy(payments({ publish: today }));
  deliver('1', ...ROWS);
  await night('2026-01-09');
  const { body } = await world.api.request('POST', '/jobs/nightly/backfills', THREE_DAYS);
  expect(body).toMatchObject({ code: 'needs_force', detail: expect.stringMatching(/today/) });
  await world.api.backfill('nightly', { ...THREE_DAYS, force: true });
  expect(await amounts('today')).toEqual([30]);
});

it.each([
  [{ from: '2026-01-03', to: '2026-01-01' }, /2026-01-03.*2026-01-01|2026-01-01.*2026-01-03/],
  [{ from: '1926-01-01', to: '2026-01-01' }, /3,?660/],
  [{ from: '2026-02-30', to: '2026-03-01' }, /from/],
  [{ from: '2999-01-01', to: '2999-01-02' }, /2999/],
])('refuses the dates %j', async (dates, message) => {
  await world.deploy(payments());
  const { status, body } = await world.api.request('POST', '/jobs/nightly/backfills', dates);
  expect([status < 500, body.detail]).toEqual([true, expect.stringMatching(message)]);
  expect((await world.api.ok('GET', '/backfills')).items).toEqual([]);
});
