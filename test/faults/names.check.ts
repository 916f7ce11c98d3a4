import { existsSync, rmSync } from 'node:fs';
import { findLakeTable, Lake } from '@tidegate/lake';
import { expect, it } from 'vitest';
import { flowOf } from '../support/api.js';
import { tableFolder } from '../support/lake.files.js';
import { usePastWorld } from '../support/past.world.js';
import { GOLD, payments } from '../support/people.example.js';

const { world, deliver, night, amounts, versionOf, change } = usePastWorld();

/** The project, with one of its tables under a new name everywhere. */
function renamed(from: string, to: string) {
  const project = payments();
  const rename = (sql: string) =>
    sql
      .replaceAll(new RegExp(`\\b${from}\\b`, 'g'), to)
      .replace(
        new RegExp(`(TABLE ${to}[^;]*?)\\s+AS SELECT`),
        `$1 TBLPROPERTIES ('renamed_from' = '${from}') AS SELECT`,
      );
  const pipelines = Object.entries(project.pipelines).map(([name, sql]) => [name, rename(sql)]);
  return { ...project, pipelines: Object.fromEntries(pipelines) };
}

async function firstNight() {
  await world.deploy(payments());
  deliver('1', '1,a,10,2026-01-01', '2,b,0,2026-01-01');
  await night();
}

it("keeps a renamed table's rows, history, quarantine and keys, and its own and its readers' places", async () => {
  await firstNight();
  const first = await versionOf('silver');
  rmSync(world.folder.file('in/1.csv'));
  expect((await world.deploy(renamed('silver', 'clean'))).renamed).toEqual([
    { from: 'main.default.silver', to: 'main.default.clean' },
  ]);
  deliver('2', '1,a,11,2026-01-01', '3,c,30,2026-01-01');
  const run = await night();
  expect(['clean', 'gold', 'latest'].map((table) => flowOf(run, table).rows_in)).toEqual([2, 1, 1]);
  expect(await Promise.all(['gold', 'quarantine(clean)', `clean VERSION AS OF ${first}`].map(amounts))).toEqual([
    [10, 30],
    [0, 11],
    [10],
  ]);
  expect(existsSync(tableFolder(world, 'silver'))).toBe(false);
  expect((await world.api.ok('POST', '/verify', {})).problems).toEqual([]);
});

it("keeps a renamed loader's files, retractions and erasures", async () => {
  await firstNight();
  deliver('2', '3,c,30,2026-01-01');
  await night();
  await change('bronze', 'retract', { file: '2.csv' });
  await change('bronze', 'erase', { column: 'email', values: ['d'] });
  await world.deploy(renamed('bronze', 'raw'));
  deliver('3', '4,d,40,2026-01-01', '5,e,50,2026-01-01');
  await night();
  expect(await amounts('gold')).toEqual([10, 50]);
  await change('raw', 'retract', { file: '1.csv' });
  await night();
  expect(await amounts('gold')).toEqual([50]);
});

it('drops only a table that nothing defines, reads or holds', async () => {
  await firstNight();
  const drop = async (query = '') => (await world.api.request('DELETE', `/tables/totals${query}`)).body;
  expect((await drop()).code).toBe('table_in_use');
  const hold = await world.api.ok('POST', '/holds', { table: 'totals', reason: 'An audit' });
  await world.deploy(payments({ publish: GOLD }));
  expect(await drop()).toMatchObject({ code: 'table_in_use', detail: expect.stringMatching(/hold/) });
  await world.api.ok('DELETE', `/holds/${hold.id}?reason=Over`);
  expect([(await drop('?dry_run=true')).rows, await amounts('totals')]).toEqual([1, [10]]);
  await drop('?reason=Unused');
  expect([(await drop()).code, existsSync(tableFolder(world, 'totals'))]).toEqual(['table_not_found', false]);
  expect((await world.api.ok('GET', '/audit')).items[0]).toMatchObject({ action: 'table.drop', reason: 'Unused' });

  await world.deploy(payments());
  await night();
  expect([await amounts('totals'), await versionOf('totals')]).toEqual([[10], 0]);
});

it("starts, and frees the name, although upkeep wrote a table's log again just as it was dropped", async () => {
  await firstNight();
  await world.deploy(payments({ publish: GOLD }));
  const table = await findLakeTable(world.database, 'main.default.totals');
  await world.api.ok('DELETE', '/tables/totals');
  expect(await world.server.get(Lake).publisher.restoreLostEntries({ ...table!, name: 'main.default.totals' })).toBe(1);
  // As after a kill, nothing is on record about the folder.
  await world.database.rows('UPDATE retired_names SET has_folder = false');
  await world.server.close();
  await world.start(world.folder);

  await world.deploy(payments());
  await night();
  expect([await amounts('totals'), (await world.api.ok('POST', '/verify', {})).problems]).toEqual([[10], []]);
});
