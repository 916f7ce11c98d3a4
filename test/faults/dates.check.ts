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
const deployDaily = (rest: string) =>
  world.deploy({ pipelines: { p: `${BRONZE} CREATE STREAMING TABLE daily ${rest}` }, jobs: { nightly: 'p' } });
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

it('needs force for a full refresh that would lose what a window has left behind', async () => {
  const deployFrom = (day: string) => deployDaily(`FLOW REPLACE WHERE day >= '${day}' BY NAME SELECT * FROM bronze`);
  await deployFrom('2026-01-01');
  deliver('1', ...ROWS);
  await night();
  await night('2026-01-01', { full_refresh: ['daily'] });
  await deployFrom('2026-01-03');
  expect(outcomes(await world.api.run('nightly', { full_refresh: ['daily'] })).p).toBe('dates_would_be_lost');
  expect(await amounts('daily')).toEqual([10, 20, 30]);
});

it('advises a backfill up to the newest date where one date can replace the rows of later ones', async () => {
  await deployDaily(
    'FLOW REPLACE WHERE day >= date_sub(:run_date, 1) BY NAME SELECT * FROM bronze WHERE day <= :run_date',
  );
  deliver('1', ...ROWS);
  await world.api.backfill('nightly', THREE_DAYS);
  await change('bronze', 'correct', { where: 'id = 1', set: { amount: '11' } });
  await night('2026-01-03');
  expect((await world.api.ok('GET', '/tables/daily')).health).toMatchObject({
    status: 'stale',
    backfill_command: 'tidegate backfill nightly --from 2026-01-01 --to 2026-01-03',
  });
});

it('has no row twice where a ONCE flow loads the history', async () => {
  await deployDaily(`FLOW REPLACE WHERE day = :run_date BY NAME SELECT * FROM bronze;
    CREATE FLOW history AS INSERT INTO ONCE daily BY NAME SELECT * FROM bronze`);
  deliver('1', ...ROWS);
  await night('2026-01-03');
  expect(await amounts('daily')).toEqual([10, 20, 30]);
});

it("counts for the night's AT LEAST the rows that a backfill loaded ahead of it, and only once", async () => {
  const p = BRONZE.replace('bronze', 'bronze (CONSTRAINT some EXPECT AT LEAST 1 ROWS ON VIOLATION FAIL UPDATE)');
  await world.deploy({ pipelines: { p }, jobs: { nightly: 'p' } });
  deliver('1', ...ROWS);
  expect((await world.api.backfill('nightly', THREE_DAYS)).state).toBe('SUCCESS');
  await world.api.runGreen('nightly');
  expect((await world.api.run('nightly')).state).toBe('FAILED');
});

it('starts one backfill for one key', async () => {
  await world.deploy(payments());
  const start = async (dates) =>
    (await world.api.request('POST', '/jobs/nightly/backfills', dates, { 'idempotency-key': 'k' })).body;
  const first = await world.api.backfillEnded(await start(THREE_DAYS));
  expect((await start(THREE_DAYS)).id).toBe(first.id);
  expect((await start({ ...THREE_DAYS, to: '2026-01-02' })).code).toBe('idempotency_key_reused');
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

  world.crashAt('before_commit', 'today');
  const failed = await world.api.backfill('nightly', { from: '2026-01-02', to: '2026-01-03', force: true });
  expect((await world.api.request('POST', `/backfills/${failed.id}/repair`, {})).body.code).toBe('needs_force');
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
