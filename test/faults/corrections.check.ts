import { rmSync } from 'node:fs';
import { expect, it } from 'vitest';
import { flowOf, outcomes, taskOf } from '../support/api.js';
import { usePastWorld } from '../support/past.world.js';
import { BRONZE, GOLD, payments, silverWith } from '../support/people.example.js';

const { world, deliver, night, amounts, versionOf, change, refusal } = usePastWorld();

async function firstNight(project = payments()) {
  await world.deploy(project);
  deliver('1', '1,a,10,2026-01-01', '2,b,20,2026-01-01', '3,c,30,2026-01-01');
  await night();
}

it('changes and deletes rows with no source file, and every reader follows with just those rows', async () => {
  await firstNight();
  rmSync(world.folder.file('in/1.csv'));
  const set = { where: 'id = 2', set: { amount: 'amount + 2' } };
  const before = await versionOf('silver');
  const plan = await change('silver', 'correct', { ...set, dry_run: true });
  expect([plan.changed, plan.version, await versionOf('silver')]).toEqual([1, null, before]);
  expect(plan.downstream).toContainEqual(expect.objectContaining({ table: 'main.default.gold', rows: 1 }));

  await change('silver', 'correct', set);
  await change('silver', 'correct', { where: 'id = 3', delete: true });
  expect([await amounts('silver'), await amounts('gold')]).toEqual([
    [10, 22],
    [10, 20, 30],
  ]);
  expect(flowOf(await night(), 'gold').rows_in).toBe(1);
  for (const table of ['gold', 'latest', 'totals', 'daily']) expect(await amounts(table), table).toEqual([10, 22]);
  const { items } = await world.api.ok('GET', '/tables/silver/versions');
  expect(items[0]).toMatchObject({ change: 'correct', reason: 'Asked for' });
});

it("judges the new rows by the table's rules, and frees a deleted row's key", async () => {
  await firstNight();
  for (const set of [{ amount: '0' }, { id: '1' }])
    expect((await refusal('silver', 'correct', { where: 'id = 2', set })).code).toBe('correction_rejected');
  await change('silver', 'correct', { where: 'id = 2', delete: true });
  deliver('2', '2,b,21,2026-01-01', '1,a,11,2026-01-01');
  await night();
  expect([await amounts('silver'), await amounts('quarantine(silver)')]).toEqual([[10, 21, 30], [11]]);
});

it('corrects other columns of a row that a newer rule would drop', async () => {
  await firstNight();
  await world.deploy(payments({ ingest: BRONZE + silverWith().replace('amount <> 0', 'amount > 15') }));
  expect((await change('silver', 'correct', { where: 'id = 1', set: { email: "'z'" } })).changed).toBe(1);
  expect((await refusal('silver', 'correct', { where: 'id = 1', set: { amount: '11' } })).code).toBe(
    'correction_rejected',
  );
});

it('adds only once where a request is sent twice with one key, and keeps no row for that', async () => {
  await firstNight();
  const request = { where: 'id = 1', set: { amount: 'amount + 1' }, reason: 'A fee' };
  const send = async () =>
    (await world.api.request('POST', '/tables/silver/correct', request, { 'idempotency-key': 'k' })).body;
  const [first, second] = [await send(), await send()];
  expect(second).toMatchObject({ changed: 1, version: first.version, before: { rows: [] } });
  expect(await amounts('silver')).toEqual([11, 20, 30]);
});

it('gets no edit past a gate unseen', async () => {
  await firstNight();
  expect((await refusal('gold', 'correct', { where: 'id = 1', set: { amount: '-1' } })).code).toBe('not_correctable');
  await change('silver', 'correct', { where: 'id = 1', set: { amount: '-1' } });
  await world.api.run('report');
  expect(outcomes(await world.api.run('nightly')).validate).toBe('validation_failed');
  expect(await amounts('gold')).toEqual([10, 20, 30]);

  await change('silver', 'correct', { where: 'id = 1', set: { amount: '1' } });
  await night();
  expect(await amounts('gold')).toEqual([1, 20, 30]);
});

it.each([
  ['correct', { where: 'id = 1', set: { amount: '-5' } }],
  ['quarantine/replay', { set: { amount: '-5' } }],
])('has a gate that judges by date judge an earlier date again after: %s', async (kind, edit) => {
  const validate = `CREATE MATERIALIZED VIEW checks (CONSTRAINT ok EXPECT (low >= 0) ON VIOLATION FAIL UPDATE)
    AS SELECT coalesce(min(amount), 0) AS low FROM silver WHERE day = :run_date;`;
  deliver('0', '9,z,0,2026-01-01');
  await firstNight(payments({ validate, publish: GOLD }));
  await change('silver', kind, edit);
  for (const run_date of ['2026-01-02', '2026-01-03']) {
    const { error } = taskOf(await world.api.run('nightly', { run_date }), 'validate');
    expect(error).toMatchObject({ code: 'validation_failed', message: expect.stringContaining('2026-01-01') });
  }
  expect(await amounts('gold')).toEqual([10, 20, 30]);
  await change('silver', 'correct', { where: 'amount < 0', set: { amount: '5' } });
  await night('2026-01-03');
  expect(await amounts('gold')).toContain(5);
});

it("answers a stream's rejection when its bad row is corrected upstream", async () => {
  const judged = `CREATE STREAMING TABLE silver (CONSTRAINT ok EXPECT (amount > 0) ON VIOLATION FAIL UPDATE)
    AS SELECT * FROM STREAM(bronze);`;
  await firstNight(payments({ ingest: BRONZE, validate: judged, publish: GOLD }));
  deliver('2', '4,d,-40,2026-01-01');
  const run = await world.api.run('nightly');
  await change('bronze', 'correct', { where: 'amount < 0', set: { amount: '-amount' } });
  expect([(await world.api.repair(run)).state, await amounts('gold')]).toEqual(['SUCCESS', [10, 20, 30, 40]]);
});

it('takes a corrected row out with its file, when that is retracted', async () => {
  await firstNight();
  deliver('2', '4,d,40,2026-01-01');
  await night();
  await change('bronze', 'correct', { where: 'id = 4', set: { amount: '44' } });
  await night();
  await change('bronze', 'retract', { file: '2.csv' });
  await night();
  expect(await amounts('gold')).toEqual([10, 20, 30]);
});

it('needs force for a full refresh that would undo it, and rebuilds the streams after it with cascade', async () => {
  await firstNight();
  await change('silver', 'correct', { where: 'id = 1', set: { amount: '11' } });
  const refresh = { full_refresh: ['silver'], cascade: true };
  const { status, body } = await world.api.request('POST', '/jobs/nightly/runs', refresh);
  const refused = status < 300 ? outcomes(await world.api.finished(body)).ingest : body.code;
  expect([refused, await amounts('silver')]).toEqual(['corrections_would_be_undone', [11, 20, 30]]);
  expect(flowOf(await night('2026-01-01', { ...refresh, force: true }), 'gold').rows_in).toBe(3);
  expect(await amounts('gold')).toEqual([10, 20, 30]);
});

it('follows a change that is made twice, through compaction', async () => {
  await firstNight(payments({ ingest: BRONZE + silverWith() }));
  for (let id = 4; id < 16; id++) {
    deliver(String(id), `${id},p${id},1,2026-01-01`);
    await night();
  }
  expect((await world.api.ok('POST', '/upkeep', {})).files_compacted).toBeGreaterThan(0);
  for (const amount of ['2', '3']) await change('bronze', 'correct', { where: 'id IN (1, 9)', set: { amount } });
  expect(flowOf(await night(), 'gold').rows_in).toBe(2);
  expect(await world.api.rows('SELECT count(*), sum(amount) FROM gold')).toEqual([[15, 67]]);
});

it.each([
  ['silver', { where: 'idd = 1', delete: true }, /idd/],
  ['silver', { where: 'id = 1', set: { amont: '1' } }, /amont/],
  ['silver', { where: 'id = 1', set: { amount: "'ten'" } }, /ten/],
  ['silver', { where: 'id = 1' }, /set.*delete/],
  ['totals', { where: 'true', delete: true }, /materialized view/],
])('refuses to correct %s with %j, and changes nothing', async (table, body, message) => {
  await firstNight();
  const before = await versionOf(table);
  const { status, detail } = await refusal(table, 'correct', body);
  expect([status < 500, detail, await versionOf(table)]).toEqual([true, expect.stringMatching(message), before]);
});
