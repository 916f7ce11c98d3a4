import { expect } from 'vitest';
import { type Api, flowOf } from './api.js';
import { BRONZE, DAILY, GOLD, LATEST, payments, paymentsCsv, silverWith, TOTALS } from './people.example.js';
import { projectFiles, type ProjectSpec } from './projects.js';
import { backupEntriesWith } from './stored.bytes.js';

export const ERASED = 'zebulon@example.org';

interface Installation {
  api: Api;
  deploy: (spec: ProjectSpec) => Promise<unknown>;
  /** Puts a file into the folder `in`. */
  put: (name: string, text: string) => unknown;
}

/** Every change to the past, one after another. Each engine and each kind of lake must give the same results. */
export async function changeThePast({ api, deploy, put }: Installation): Promise<void> {
  const night = (run_date: string) => api.runGreen('nightly', { run_date });
  const amounts = (table: string) => api.values(table, 'amount');
  const change = (table: string, kind: string, body: object) =>
    api.ok('POST', `/tables/${table}/${kind}`, { ...body, reason: 'Asked for' });

  await deploy(payments());
  await put('1.csv', paymentsCsv('1,a@x,10,2026-01-01', `2,${ERASED},20,2026-01-01`, '3,b@x,30,2026-01-02'));
  await put('2.csv', paymentsCsv(`4,${ERASED},0,2026-01-02`));
  const backfill = await api.backfill('nightly', { from: '2026-01-01', to: '2026-01-02' });
  expect([backfill.state, await amounts('daily')]).toEqual(['SUCCESS', [10, 20, 30]]);

  await change('bronze', 'correct', { where: 'id = 3', set: { amount: '33' } });
  await night('2026-01-02');
  for (const table of ['silver', 'latest', 'gold', 'totals', 'daily'])
    expect(await amounts(table), table).toEqual([10, 20, 33]);

  const files = projectFiles(payments({ ingest: BRONZE + silverWith('amount * 100') + LATEST }));
  const diff = await api.ok('POST', '/projects/test/diff', { files, table: 'gold', key: 'id' });
  expect(diff.tables).toMatchObject([{ rows_changed: 3, cells_changed: { amount: 3 } }]);

  const { version } = await api.ok('GET', '/tables/silver');
  await deploy(payments({ ingest: BRONZE + silverWith('amount * 100') + LATEST }));
  await put('3.csv', paymentsCsv('5,c@x,50,2026-01-03'));
  await night('2026-01-03');
  expect(await amounts('gold')).toEqual([10, 20, 33, 5000]);
  await deploy(payments());
  await change('silver', 'rewind', { version });
  await night('2026-01-03');
  for (const table of ['silver', 'latest', 'gold', 'totals', 'daily'])
    expect(await amounts(table), table).toEqual([10, 20, 33, 50]);

  expect(await backupEntriesWith(api, ERASED)).not.toEqual([]);
  const erasure = await change('bronze', 'erase', { column: 'email', values: [ERASED] });
  expect(erasure).toMatchObject({ state: 'open', rows: 2 });
  await put('4.csv', paymentsCsv(`6,${ERASED},60,2026-01-01`));
  expect(flowOf(await night('2026-01-01'), 'bronze')).toMatchObject({ rows_written: 0, rows_erased: 1 });
  expect(await api.ok('POST', '/upkeep', {})).toMatchObject({ failures: [] });
  expect(await api.ok('GET', `/erasures/${erasure.id}`)).toMatchObject({ state: 'done', waiting_for: [] });
  expect(await backupEntriesWith(api, ERASED)).toEqual([]);

  const sales = `CREATE STREAMING TABLE sales TBLPROPERTIES ('renamed_from' = 'gold') AS SELECT * FROM STREAM(silver);`;
  await deploy(payments({ publish: sales + DAILY }));
  await put('5.csv', paymentsCsv('7,d@x,70,2026-01-04'));
  expect(flowOf(await night('2026-01-04'), 'sales').rows_in).toBe(1);
  expect(await amounts('sales')).toEqual([10, 33, 50, 70]);

  await api.ok('DELETE', '/tables/totals');
  await deploy(payments({ publish: sales + DAILY + TOTALS + GOLD.replace('gold', 'copy') }));
  await night('2026-01-04');
  expect([await amounts('totals'), await amounts('copy')]).toEqual([
    [10, 33, 50, 70],
    [10, 33, 50, 70],
  ]);
  const { tables } = await api.ok('GET', '/tables/sales/evidence');
  const evidenceOf = (name: string) => tables.find(({ table }) => table.endsWith(`.${name}`));
  const deedsIn = (name: string) => evidenceOf(name).operations.map(({ kind }) => kind);
  expect(['bronze', 'silver', 'sales'].map(deedsIn)).toEqual([
    ['correct', 'erase', 'purge'],
    ['rewind', 'purge'],
    ['purge', 'rename'],
  ]);
  expect(evidenceOf('bronze').balance).toMatchObject({ corrected: 1, erased: 2, kept_out_as_erased: 1, in_table: 4 });
  expect(tables.map(({ balance }) => balance.adds_up)).not.toContain(false);
  expect((await api.ok('POST', '/verify', {})).problems).toEqual([]);
}
