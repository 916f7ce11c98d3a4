import { rmSync } from 'node:fs';
import { expect, it } from 'vitest';
import { flowOf } from '../support/api.js';
import { example, gold, goodNight, loader } from '../support/gate.example.js';
import { usePastWorld } from '../support/past.world.js';
import { BRONZE, LATEST, payments, silverWith } from '../support/people.example.js';

const { world, deliver, night, amounts, versionOf, change, refusal } = usePastWorld();

/** Returns the versions that the first night left. */
async function twoNights(second = payments()) {
  await world.deploy(payments());
  deliver('1', '1,a,10,2026-01-01');
  await night();
  const first = {};
  for (const table of ['bronze', 'silver', 'latest', 'totals']) first[table] = await versionOf(table);
  await world.deploy(second);
  deliver('2', '2,a,20,2026-01-01', '3,c,30,2026-01-01');
  await night();
  return first as Record<string, number>;
}

it('undoes a bad deploy, with its quarantine and its keys, in every pipeline', async () => {
  const first = await twoNights(payments({ ingest: BRONZE + silverWith('amount - 20') + LATEST }));
  expect([await amounts('gold'), await amounts('quarantine(silver)')]).toEqual([[10, 10], [0]]);
  rmSync(world.folder.file('in'), { recursive: true });
  await world.deploy(payments());
  await change('silver', 'rewind', { version: first.silver });
  expect([await amounts('silver'), await amounts('quarantine(silver)')]).toEqual([[10], []]);
  await night();
  expect(await Promise.all(['gold', 'latest', 'totals', 'quarantine(silver)'].map(amounts))).toEqual([
    [10, 20, 30],
    [20, 30],
    [30, 30],
    [],
  ]);
});

it('takes a retracted file out of a twin too, although a load of it that was undone came later', async () => {
  await goodNight(world, example({ pipelines: { ingest: loader('bronze') + loader('twin'), publish: gold('twin') } }));
  world.deliver('2', [[2, 20]]);
  await world.api.runGreen('nightly');
  await world.api.runGreen('nightly', { full_refresh: ['bronze'] });
  await change('bronze', 'rewind', { version: 1 });
  await change('bronze', 'retract', { file: 'in/2.csv' });
  await world.api.runGreen('nightly');
  expect(await amounts('gold')).toEqual([10]);
});

it('loads the later files again, but not one that was retracted, and brings no erased row back', async () => {
  const first = await twoNights();
  const second = await versionOf('bronze');
  deliver('3', '4,d,40,2026-01-01');
  await night();
  await change('bronze', 'retract', { file: '1.csv' });
  await change('bronze', 'erase', { column: 'email', values: ['c'] });
  await change('bronze', 'rewind', { version: second });
  expect(await amounts('bronze')).toEqual([20]);
  await change('bronze', 'rewind', { version: first.bronze });
  await night();
  expect([await amounts('bronze'), await amounts('gold')]).toEqual([
    [20, 40],
    [20, 40],
  ]);
});

it('can itself be rewound', async () => {
  const first = await twoNights();
  const second = await versionOf('bronze');
  await change('bronze', 'rewind', { version: first.bronze });
  await change('bronze', 'rewind', { version: second });
  expect(flowOf(await night(), 'bronze').rows_in).toBe(0);
  expect(await amounts('gold')).toEqual([10, 20, 30]);
});

it('brings back no file that was loaded again, and then retracted', async () => {
  const first = await twoNights();
  const second = { bronze: await versionOf('bronze'), silver: await versionOf('silver') };
  await change('bronze', 'rewind', { version: first.bronze });
  await night();
  await change('bronze', 'retract', { file: '2.csv' });
  await night();
  for (const [table, version] of Object.entries(second)) {
    await change(table, 'rewind', { version });
    expect(await amounts(table), table).toEqual([10]);
  }
  await night();
  expect(await amounts('gold')).toEqual([10]);
});

it('needs force to undo a correction, and where input is gone', async () => {
  const first = await twoNights();
  await change('silver', 'correct', { where: 'id = 1', set: { amount: '11' } });
  expect(await refusal('silver', 'rewind', { version: first.silver })).toMatchObject({
    code: 'needs_force',
    detail: expect.stringMatching(/correction/),
  });
  await change('silver', 'rewind', { version: first.silver, force: true });
  await night();
  expect(await amounts('gold')).toEqual([10, 20, 30]);

  rmSync(world.folder.file('in/2.csv'));
  const { losses } = await change('bronze', 'rewind', { version: first.bronze, dry_run: true });
  expect(losses).toEqual([expect.stringMatching(/2\.csv/)]);
  expect((await refusal('bronze', 'rewind', { version: first.bronze })).code).toBe('needs_force');
});

it("goes back past its source's full refresh only once the source has", async () => {
  const first = await twoNights();
  await night('2026-01-01', { full_refresh: true });
  expect((await refusal('silver', 'rewind', { version: first.silver, force: true })).detail).toMatch(
    /Rewind bronze first/,
  );
  for (const table of ['bronze', 'silver']) await change(table, 'rewind', { version: first[table] });
  await night('2026-01-01', { full_refresh: ['gold', 'latest'] });
  expect([await amounts('silver'), await amounts('gold')]).toEqual([
    [10, 20, 30],
    [10, 20, 30],
  ]);
});

it('takes AUTO CDC back with its events', async () => {
  const first = await twoNights();
  await change('latest', 'rewind', { version: first.latest });
  expect(await amounts('latest')).toEqual([10]);
  await night();
  expect(await amounts('latest')).toEqual([20, 30]);
});

it("puts a materialized view's old rows back until its next refresh, which is a full one", async () => {
  const first = await twoNights();
  await change('totals', 'rewind', { version: first.totals });
  expect(await amounts('totals')).toEqual([10]);
  expect(flowOf(await night(), 'totals').refresh.technique).toBe('full');
  expect(await amounts('totals')).toEqual([30, 30]);
});

it('refuses a version that there never was, or that has expired, and a time before the first', async () => {
  const first = await twoNights();
  const newest = await versionOf('silver');
  await world.database.rows('UPDATE table_versions SET expired = true WHERE version = $1', [first.silver]);
  for (const [body, message] of [
    [{ version: 99 }, /99/],
    [{ version: first.silver }, /expired|removed|no longer/],
    [{ as_of: '2001-01-01T00:00:00Z' }, /2001/],
    [{}, /version/],
  ] as const)
    expect((await refusal('silver', 'rewind', body)).detail).toMatch(message);
  expect(await versionOf('silver')).toBe(newest);
});
