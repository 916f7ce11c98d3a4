import { describe, expect, it } from 'vitest';
import { expectUsable, hasBrowser, shown } from '../support/browser.js';
import { goodNightThenBad } from '../support/nights.js';
import { loads, medallion, tasksOf } from '../support/projects.js';
import { cellsOf, nodeCommand, PHONE, useConsole } from './console.world.js';

const pageOf = (table: string) => `/api/v1/tables/${table}/evidence?format=html`;

describe.skipIf(!hasBrowser)('evidence in a browser', () => {
  const { world, open } = useConsole();
  const uncheckedOf = async (table: string) =>
    (await world.api.ok('GET', `/tables/${table}/evidence`)).unchecked_inputs;

  it('lists files that a command brought round the gate as unchecked, and none that the gate held', async () => {
    const publish = `CREATE MATERIALIZED VIEW gold AS SELECT id, amount FROM read_files('staged', format => 'csv', schema => 'id INT, amount INT');
      CREATE MATERIALIZED VIEW honest AS SELECT * FROM silver;`;
    const tasks = {
      ...tasksOf('ingest > validate'),
      copy: {
        command: nodeCommand("require('fs').cpSync('in', 'staged', { recursive: true })"),
        depends_on: ['validate'],
      },
      publish: { pipeline: 'publish', depends_on: ['copy'] },
    };
    await goodNightThenBad(world, medallion({ pipelines: { publish }, jobs: { nightly: { tasks } } }));
    await world.api.runGreen('nightly', { only: ['copy', 'publish'] });
    expect(await world.api.values('gold')).toEqual([1, 2]);

    expect(await uncheckedOf('gold')).toMatchObject([
      { source: { kind: 'files', name: 'staged' }, read_by: 'publish' },
    ]);
    expect(await uncheckedOf('honest')).toEqual([]);
    const page = await open(pageOf('gold'));
    await shown(page, '1 input went in unchecked.');
    await shown(page, 'files in staged, loaded into gold');
  });

  it('shows how the counts balance after a retraction, and for AUTO CDC', async () => {
    const p = `${loads('events', 'in', '(CONSTRAINT paid EXPECT (amount > 0) ON VIOLATION DROP ROW)')}
      CREATE STREAMING TABLE latest;
      CREATE FLOW apply AS AUTO CDC INTO latest FROM STREAM(events) KEYS (id) SEQUENCE BY amount;`;
    await world.deploy({ pipelines: { p }, jobs: { job: 'p' } });
    world.deliver('a', [
      [1, 1],
      [1, 2],
      [2, 1],
      [3, 0],
    ]);
    await world.api.runGreen('job');
    world.deliver('b', [
      [1, 3],
      [4, 1],
      [5, 0],
    ]);
    await world.api.runGreen('job');
    await world.api.ok('POST', '/tables/events/retract', { file: 'b.csv', reason: 'Wrong' });
    await world.api.runGreen('job');

    const page = await open(pageOf('latest'), PHONE);
    await shown(page, 'Every row is accounted for');
    await shown(
      page,
      '5 written + 0 replayed − 2 retracted = 3 change events, from which AUTO CDC makes the 2 rows in the table',
    );
    await shown(page, '5 written + 0 replayed − 2 retracted = 3 in the table');
    await shown(page, '2 dropped = 1 open in quarantine + 0 replayed + 0 discarded + 1 retracted');
    await page.goto('/tables/latest?tab=versions');
    expect((await cellsOf(page, 'Versions')).map((row) => row.slice(2, 6).join(' '))).toEqual([
      'Merge 0 1 2',
      'Merge, 2 events 1 0 3',
      expect.stringMatching(/, 3 events 2 0 2$/),
    ]);
  });

  it('signs in whoever follows a link to it, and shows a problem as a page and not as JSON', async () => {
    await world.deploy({ pipelines: { p: loads('t') }, jobs: { job: 'p' } });
    for (const name of ['a', 'b']) {
      world.deliver(name, [[1, 1]]);
      await world.api.runGreen('job');
    }
    const page = await open(`${pageOf('t')}&version=0`, { token: null });
    await page.getByLabel('Token').fill(world.api.token);
    await page.keyboard.press('Enter');
    await page.getByRole('heading', { name: 'Evidence for t, version 0' }).waitFor();

    await page.goto(pageOf('absent'));
    await shown(page.getByRole('alert'), 'No run has written a table "absent".');
    await expectUsable(page);
    expect(page.faults.splice(0)).toEqual([expect.stringContaining('404')]);
    expect((await fetch(world.api.url + pageOf('t'), { redirect: 'manual' })).status).toBe(401);
  });
});
