import { TidegateError } from '@tidegate/core';
import { TableRenamer } from '@tidegate/upkeep';
import { expect, it, vi } from 'vitest';
import { flowOf, outcomes } from '../support/api.js';
import { changeThePast, ERASED } from '../support/past.story.js';
import { usePastWorld } from '../support/past.world.js';
import {
  BRONZE,
  CHECKS,
  GOLD,
  LATEST,
  PAYMENT_FILES,
  payments,
  silverWith,
  TOTALS,
} from '../support/people.example.js';
import { loads } from '../support/projects.js';
import { startReceiver } from '../support/receivers.js';
import { backupEntriesWith, filesWith } from '../support/stored.bytes.js';

const { world, deliver, night, amounts, versionOf, change, refusal } = usePastWorld();

const erase = (table = 'bronze', more = {}) => change(table, 'erase', { column: 'email', values: [ERASED], ...more });

async function copies() {
  const inLake = await filesWith(world.folder.file('.tidegate'), ERASED);
  return [...inLake, ...(await backupEntriesWith(world.api, ERASED))];
}

/** What the erasure still waits for, after an upkeep. */
async function waitsOf({ id }) {
  expect((await world.api.ok('POST', '/upkeep', {})).failures).toEqual([]);
  const { state, waiting_for } = await world.api.ok('GET', `/erasures/${id}`);
  expect(state).toBe(waiting_for.length > 0 ? 'open' : 'done');
  return [...new Set(waiting_for.map(({ kind }) => kind))].sort();
}

const deliverFirst = () => deliver('1', '1,a,10,2026-01-01', `2,${ERASED},20,2026-01-01`, `3,${ERASED},0,2026-01-01`);

async function firstNight(project = payments()) {
  await world.deploy(project);
  deliverFirst();
  await night();
}

it('goes with every other change to the past', async () => {
  const put = (name, text) => world.folder.write({ [`in/${name}`]: text });
  await changeThePast({ api: world.api, deploy: (spec) => world.deploy(spec), put });
  expect(await copies()).toEqual([]);
});

it('leaves no byte in old versions, checkpoints, samples, errors, alerts, edits or the audit log', async () => {
  const project = payments();
  const alerts = [{ events: ['run_failed'], to: ['hook'] }];
  const tasks = { ingest: { pipeline: 'ingest' }, validate: { pipeline: 'validate', depends_on: ['ingest'] } };
  await firstNight({
    ...project,
    jobs: { ...project.jobs, alerted: { tasks, alerts } },
    extra: { destinations: { hook: { webhook: (await startReceiver()).url } } },
  });
  const early = await versionOf('gold');
  for (let id = 4; id < 16; id++) {
    deliver(String(id), `${id},${id % 2 ? ERASED : 'b'},1,2026-01-01`);
    await night();
  }
  await world.api.ok('POST', '/upkeep', {});
  await change('silver', 'quarantine/replay', { where: `email = '${ERASED}'`, set: { amount: '5' } });
  deliver('bad', `20,${ERASED},-1,2026-01-01`);
  expect(outcomes(await world.api.run('alerted')).validate).toBe('validation_failed');
  await change('bronze', 'correct', { where: `email = '${ERASED}' AND id = 2`, set: { amount: '21' } });
  expect((await copies()).length).toBeGreaterThan(20);

  const erasure = await erase('bronze', { force: true });
  expect(await waitsOf(erasure)).toContain('run');
  await night();
  expect([await waitsOf(erasure), await copies()]).toEqual([[], []]);
  expect(await amounts(`gold VERSION AS OF ${early}`)).toEqual([10]);
  expect((await world.api.ok('POST', '/verify', {})).problems).toEqual([]);
  const { out_of_reach } = await world.api.ok('GET', `/erasures/${erasure.id}`);
  expect(out_of_reach.join('\n')).toMatch(/source files[^]*backups/i);
  deliver('more', '30,c,7,2026-01-01');
  await night();
  expect(await world.api.values('gold')).toEqual([1, 4, 6, 8, 10, 12, 14, 30]);
});

it('keeps the values out of a full refresh, and counts their rows by themselves', async () => {
  await firstNight();
  const erasure = await erase();
  const run = await night('2026-01-01', { full_refresh: ['bronze'], cascade: true });
  expect(flowOf(run, 'bronze')).toMatchObject({ rows_in: 1, rows_written: 1, rows_dropped: 0, rows_erased: 2 });
  expect([await waitsOf(erasure), await copies()]).toEqual([[], []]);
});

it('waits for a gate, and for a hold', async () => {
  await firstNight();
  const hold = await world.api.ok('POST', '/holds', { table: 'gold', reason: 'An audit' });
  const erasure = await erase();
  deliver('2', '4,b,-1,2026-01-01');
  await world.api.run('nightly', { run_date: '2026-01-01' });
  expect(await waitsOf(erasure)).toEqual(expect.arrayContaining(['gate', 'hold']));
  await change('bronze', 'retract', { file: '2.csv' });
  await night();
  expect(await waitsOf(erasure)).toEqual(['hold']);
  await world.api.ok('DELETE', `/holds/${hold.id}?reason=Over`);
  expect([await waitsOf(erasure), await copies()]).toEqual([[], []]);
});

it('waits for the backfill of an earlier date, and for the drop of a table that nothing defines', async () => {
  await firstNight(payments({ validate: CHECKS + 'CREATE MATERIALIZED VIEW old AS SELECT * FROM silver;' }));
  await world.deploy(payments());
  const erasure = await erase();
  await night('2026-01-02');
  expect(await waitsOf(erasure)).toEqual(['backfill', 'drop']);
  await world.api.backfill('nightly', { from: '2026-01-01', to: '2026-01-01' });
  await world.api.ok('DELETE', '/tables/old');
  expect([await waitsOf(erasure), await copies()]).toEqual([[], []]);
});

it('follows rows into a table without the column, and into a stream that joined them', async () => {
  const others = `CREATE STREAMING TABLE hidden AS SELECT id, concat('to ', email) AS note, amount FROM STREAM(silver);
    CREATE STREAMING TABLE joined AS SELECT s.id, t.email, s.amount FROM STREAM(silver) s CROSS JOIN totals t;`;
  await firstNight(payments({ publish: TOTALS + others }));
  const erasure = await erase();
  await night();
  expect([await amounts('hidden'), await waitsOf(erasure)]).toEqual([[10], ['full_refresh']]);
  await night('2026-01-01', { full_refresh: ['joined'] });
  expect([await waitsOf(erasure), await copies()]).toEqual([[], []]);
});

it('goes back to a table that was purged, and then built from the last pass', async () => {
  const project = payments({ publish: GOLD });
  await world.deploy({ ...project, jobs: { ...project.jobs, check: 'ingest > validate' } });
  deliverFirst();
  await world.api.runGreen('check');
  const erasure = await erase();
  await world.api.runGreen('report');
  await night();
  expect([await waitsOf(erasure), await copies()]).toEqual([[], []]);
});

it.each([
  ['is only in a quarantine', 0, false],
  ['was retracted', 1, true],
])('ends with no new input where the row %s', async (_, amount, isRetracted) => {
  await world.deploy(payments());
  deliver('1', '1,a,10,2026-01-01');
  deliver('2', `4,${ERASED},${amount},2026-01-01`);
  await night();
  if (isRetracted) await change('bronze', 'retract', { file: '2.csv' });
  await night();
  const erasure = await erase();
  await night();
  expect([await waitsOf(erasure), await copies()]).toEqual([[], []]);
});

it('waits for a view that reads an earlier version AS OF', async () => {
  const deployReading = (source: string) =>
    world.deploy({
      pipelines: { ingest: BRONZE, snap: `CREATE MATERIALIZED VIEW snap AS SELECT * FROM ${source}` },
      jobs: { nightly: 'ingest > snap' },
    });
  await deployReading('bronze VERSION AS OF 0');
  deliverFirst();
  await night();
  const erasure = await erase();
  await night();
  expect(await waitsOf(erasure)).toEqual(['run']);
  await deployReading('bronze');
  await night();
  expect([await waitsOf(erasure), await copies()]).toEqual([[], []]);
});

it('waits for a stream that joined such rows only in a later batch', async () => {
  const deployJoining = (source: string) => {
    const ingest = `${BRONZE} ${loads('other', 'other')}
      CREATE MATERIALIZED VIEW people AS SELECT DISTINCT ${source};
      CREATE STREAMING TABLE joined AS SELECT o.id, p.email FROM STREAM(other) o CROSS JOIN people p;`;
    return world.deploy({ pipelines: { ingest }, jobs: { nightly: 'ingest' } });
  };
  deliverFirst();
  for (const [id, source] of ['string(id) AS email FROM other', 'email FROM bronze'].entries()) {
    await deployJoining(source);
    world.deliver(String(id), [[id, 1]], 'other');
    await night();
  }
  const erasure = await erase();
  await night();
  expect(await waitsOf(erasure)).toEqual(['full_refresh']);
});

it.each([
  ['SQL that has changed since', 'day = :run_date', 'backfill'],
  ['a window that has moved on', 'day >= date_sub(current_date(), 9999)', 'full_refresh'],
])('waits for the rows that REPLACE WHERE made with %s', async (_, predicate, wait) => {
  const deployDaily = (where: string, filter: string) => {
    const daily = `CREATE STREAMING TABLE daily FLOW REPLACE WHERE ${where} BY NAME SELECT * FROM bronze WHERE ${filter}`;
    return world.deploy({ pipelines: { ingest: BRONZE + daily }, jobs: { nightly: 'ingest' } });
  };
  await deployDaily(predicate, 'true');
  deliverFirst();
  await night();
  await deployDaily(predicate.replace('9999', '0'), 'amount = 10');
  await night('2026-01-02');
  const erasure = await erase();
  await night('2026-01-03');
  expect(await waitsOf(erasure)).toEqual([wait]);
  await night('2026-01-01', wait === 'backfill' ? {} : { full_refresh: ['daily'], force: true });
  expect([await waitsOf(erasure), await copies()]).toEqual([[], []]);
});

it('finds the sample of a dataset that never passed, and that nothing defines any more', async () => {
  const never =
    'CREATE MATERIALIZED VIEW never (CONSTRAINT small EXPECT (amount < 15) ON VIOLATION FAIL UPDATE) AS SELECT * FROM silver;';
  await world.deploy(payments({ publish: GOLD + never }));
  deliverFirst();
  expect(outcomes(await world.api.run('nightly')).publish).toBe('validation_failed');
  await world.deploy(payments({ publish: GOLD }));
  const erasure = await erase();
  await night();
  expect([await waitsOf(erasure), await copies()]).toEqual([[], []]);
});

it('removes what a rename had copied before it failed', async () => {
  await firstNight();
  const renamer = world.server.get(TableRenamer);
  const rename = renamer.rename.bind(renamer);
  const spy = vi.spyOn(renamer, 'rename').mockImplementationOnce(rename);
  spy.mockRejectedValueOnce(new TidegateError('pipeline_busy', 'A planned refusal'));
  const sales = "CREATE STREAMING TABLE sales TBLPROPERTIES ('renamed_from' = 'gold') AS SELECT * FROM STREAM(silver);";
  await expect(world.deploy(payments({ publish: sales }))).rejects.toThrow('A planned refusal');
  spy.mockRestore();
  expect(await copies()).toContainEqual(expect.stringContaining('sales'));
  const erasure = await erase();
  await night();
  expect([await waitsOf(erasure), await copies()]).toEqual([[], []]);
});

it('needs force where a gate would stop seeing rows that its readers still get', async () => {
  await firstNight(payments({ publish: GOLD.replace('silver', 'bronze') }));
  for (const table of ['checks', 'silver'])
    expect(await refusal(table, 'erase', { column: 'email', values: [ERASED] })).toMatchObject({
      code: 'needs_force',
      detail: expect.stringMatching(/publish still gets them from bronze/),
    });
});

it('lets no edit bring a value back', async () => {
  await firstNight();
  deliver('2', '4,b,0,2026-01-01');
  await night();
  await erase('silver');
  const edit = { where: 'true', set: { email: `'${ERASED}'`, amount: '1' } };
  for (const kind of ['correct', 'quarantine/replay'])
    expect((await refusal('silver', kind, edit)).detail).toMatch(/was erased/);
});

it('names the tables upstream and those with the same source in a dry run, which changes nothing', async () => {
  const twin = `CREATE STREAMING TABLE twin AS SELECT * FROM STREAM ${PAYMENT_FILES};`;
  await firstNight(payments({ ingest: BRONZE + silverWith() + LATEST + twin, publish: GOLD }));
  expect(await erase('silver', { dry_run: true })).toMatchObject({
    id: null,
    rows: 1,
    quarantined: 1,
    upstream: ['main.default.bronze'],
    same_source: ['main.default.twin'],
  });
  expect([(await world.api.ok('GET', '/erasures')).items, await amounts('silver')]).toEqual([[], [10, 20]]);
});

it('warns of values that no row has, and of rows of the same key or person that have another value', async () => {
  await firstNight();
  await change('bronze', 'correct', { where: 'id = 1', set: { id: '11' } });
  const plan = await change('bronze', 'erase', { column: 'id', values: [2, 11, 99], dry_run: true });
  expect([plan.values_not_found, ...plan.out_of_reach.slice(0, 2)]).toEqual([
    1,
    expect.stringMatching(/latest goes back to those, unless you also erase by email/),
    expect.stringMatching(/also erase the old value/),
  ]);
});

it("reads a value as its column's type, and refuses a wrong column or value", async () => {
  await firstNight();
  expect((await refusal('bronze', 'erase', { column: 'mail', values: ['a'] })).detail).toMatch(/mail.*email/);
  expect((await refusal('bronze', 'erase', { column: 'id', values: ['one'] })).status).toBeLessThan(500);
  expect((await world.api.ok('GET', '/erasures')).items).toEqual([]);
  expect((await change('bronze', 'erase', { column: 'ID', values: ['01', 2] })).rows).toBe(2);
});
