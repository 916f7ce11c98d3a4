import { describe, expect, it } from 'vitest';
import { click, expectUsable, hasBrowser, shown } from '../support/browser.js';
import { DAILY, GOLD, payments, paymentsCsv } from '../support/people.example.js';
import { cellsOf, PHONE, useConsole } from './console.world.js';

describe.skipIf(!hasBrowser)('the past in the console', () => {
  const { world, open } = useConsole();
  const amounts = (table: string) => world.api.values(table, 'amount');

  async function firstNight() {
    await world.deploy(payments());
    world.folder.write({ 'in/1.csv': paymentsCsv('1,a@x,10,2026-01-31', '2,b@x,20,2026-02-01') });
    await world.api.runGreen('nightly', { run_date: '2026-01-31' });
  }

  async function openChange(table: string, change: string, options = {}) {
    const page = await open(`/tables/${table}`, options);
    await click(page, 'Change');
    await page.getByRole('menuitem', { name: change }).click();
    return { page, dialog: page.getByRole('dialog') };
  }

  it('corrects a row only after the dry run of that very edit', async () => {
    await firstNight();
    const { page, dialog } = await openChange('silver', 'Correct rows');
    await dialog.getByLabel('The rows where').fill('id = 1');
    await dialog.getByLabel('Set').selectOption('amount');
    await dialog.getByLabel('To this SQL').fill('0');
    await click(dialog, 'Dry run');
    await shown(dialog.getByRole('alert'), /paid/);
    expect(page.faults.splice(0)).toEqual([expect.stringContaining('422')]);
    await dialog.getByLabel('To this SQL').fill('12');
    await click(dialog, 'Dry run');
    expect(await cellsOf(page, 'The rows afterwards')).toEqual([['1', 'a@x', '12', '2026-01-31']]);
    await expectUsable(page);

    await dialog.getByLabel('To this SQL').fill('11');
    await click(dialog, 'Dry run');
    await dialog.getByLabel('Reason').fill('A typo');
    expect(await amounts('silver')).toEqual([10, 20]);
    await click(dialog, 'Change 1 row');
    await shown(page, /Corrected 1 row/);
    expect(await amounts('silver')).toEqual([11, 20]);
  });

  it('rewinds past a correction only when the user agrees to its loss, on a phone too', async () => {
    await firstNight();
    await world.api.ok('POST', '/tables/silver/correct', { where: 'id = 1', delete: true, reason: 'Wrong' });
    const { page, dialog } = await openChange('silver', 'Rewind', PHONE);
    await click(dialog, 'Dry run');
    await shown(dialog, /undo the correction of 1 row/);
    expect(await dialog.getByRole('button', { name: 'Rewind to version 0' }).isDisabled()).toBe(true);
    await expectUsable(page);
    await dialog.getByLabel('Go ahead all the same').check();
    await dialog.getByLabel('Reason').fill('It was right');
    await click(dialog, 'Rewind to version 0');
    await shown(page, /Rewound to version 0/);
    expect(await amounts('silver')).toEqual([10, 20]);
  });

  it('erases, and shows what the erasure waits for, and the backfill that a table then needs', async () => {
    await firstNight();
    const { page, dialog } = await openChange('silver', 'Erase rows');
    await dialog.getByLabel('Column').selectOption('email');
    await dialog.getByLabel('Values').fill(' a@x \n\n');
    await click(dialog, 'Dry run');
    await shown(dialog, /same source: bronze/);
    await dialog.getByLabel('Reason').fill('Asked for');
    await click(dialog, 'Erase 1 value for good');
    await shown(page, /Erased 1 row/);
    await world.api.runGreen('nightly', { run_date: '2026-02-01' });
    await page.getByRole('tab', { name: 'Erasures' }).click();
    await shown(page.getByRole('region', { name: /^Erasure/ }), /tidegate backfill/);
    await expectUsable(page);
    await shown(await open('/tables/daily'), /--from 2026-01-31 --to 2026-01-31/);
    await shown(await open('/'), 'daily is stale');
  });

  it('drops a table that nothing defines', async () => {
    await firstNight();
    await world.deploy(payments({ publish: GOLD + DAILY }));
    const { page, dialog } = await openChange('totals', 'Drop the table');
    await click(dialog, 'Dry run');
    await click(dialog, 'Drop it for good');
    await page.waitForURL('**/tables');
    expect((await world.api.request('GET', '/tables/totals')).status).toBe(404);
  });

  it('starts a backfill, follows it in a calendar, and repairs its failed date', async () => {
    await firstNight();
    const page = await open('/jobs/nightly');
    await click(page, 'Backfill');
    await page.getByLabel('First date').fill('2026-01-31');
    await page.getByLabel('Last date').fill('2026-02-02');
    await click(page, 'Dry run');
    world.crashAt('before_commit', 'daily');
    await click(page, 'Run 3 dates');
    await shown(page, '2 of 3 dates succeeded, and 1 failed');
    await page.getByRole('group', { name: 'January 2026' }).getByTitle('2026-01-31: Failed').waitFor();
    await expectUsable(page);
    await click(page, 'Repair');
    await click(page, 'Run 1 date');
    await shown(page, '3 of 3 dates succeeded');
    await page.getByTitle('2026-02-01: Succeeded').click();
    await shown(page, /run_date = 2026-02-01/);
    expect(await amounts('daily')).toEqual([10, 20]);
  });
});
