import { readFileSync } from 'node:fs';
import type { Page } from 'playwright-core';
import { describe, expect, it } from 'vitest';
import { click, expectUsable, hasBrowser, shown } from '../support/browser.js';
import { answerLoser, PHONE, useConsole } from './console.world.js';

const CARDS = "memo LIKE '%card%'";
const PAYMENTS = `CREATE STREAMING TABLE payments (
    CONSTRAINT positive EXPECT (amount > 0) ON VIOLATION DROP ROW,
    CONSTRAINT large EXPECT (amount > -3) ON VIOLATION DROP ROW)
  AS SELECT id, amount, memo FROM STREAM read_files('in', format => 'csv', schema => 'id INT, amount INT, memo STRING');`;

describe.skipIf(!hasBrowser)('a quarantine in the console', () => {
  const { world, open } = useConsole();
  const openIds = () => world.api.values("quarantine(payments) WHERE _status = 'open'");
  async function dropFourRows() {
    await world.deploy({ pipelines: { p: PAYMENTS }, jobs: { job: 'p' } });
    world.folder.write({
      'in/a.csv': 'id,amount,memo\n1,-1,a card\n2,-2,cash\n3,-3,card fee\n4,-4,100%25 & more\n5,5,ok\n',
    });
    await world.api.runGreen('job');
  }
  async function exportedIds(page: Page) {
    const [download] = await Promise.all([page.waitForEvent('download'), click(page, 'Export CSV', 'link')]);
    const lines = readFileSync(await download.path(), 'utf8')
      .trim()
      .split('\n');
    return lines
      .slice(1)
      .map((line) => parseInt(line))
      .sort();
  }

  it('keeps any filter through the address, and shows the one that a dialog will send', async () => {
    await dropFourRows();
    const page = await open('/quarantine/payments');
    for (const [where, heading] of [
      ["memo = '100%25 & more' OR memo = '+ #?%'", '1 row'],
      [CARDS, '2 rows'],
    ]) {
      await page.getByLabel('Where').fill(where!);
      await page.keyboard.press('Enter');
      await page.reload();
      await page.getByRole('heading', { name: heading }).waitFor();
      expect(await page.getByLabel('Where').inputValue()).toBe(where);
    }
    await click(page, /^large/);
    await page.getByRole('heading', { name: '1 row' }).waitFor();
    await click(page, 'Discard…');
    await shown(page.getByRole('dialog'), 'All open rows that broke large where:');
    expect(await page.getByRole('group', { name: 'The filter' }).innerText()).toBe(CARDS);
    await page.getByLabel('Reason').fill('Test cards');
    await click(page, 'Discard 1 row');
    await shown(page, 'Discarded 1 row.');
    expect(await openIds()).toEqual([1, 2, 4]);

    const sql = `SELECT '%ca %41 + é' FROM payments`;
    await page.goto(`/query?sql=${encodeURIComponent(sql)}`);
    expect(await page.getByRole('textbox', { name: 'SQL' }).innerText()).toBe(sql);
    await page.goto(`/jobs/${encodeURIComponent('a/b%41 #&')}`);
    await shown(page.getByRole('alert'), 'There is no job "a/b%41 #&"');
    expect(page.faults.splice(0)).toEqual([expect.stringContaining('404')]);
  });

  it('applies a filter that is only typed before it exports or discards, and opens no dialog for a wrong one', async () => {
    await dropFourRows();
    const page = await open('/quarantine/payments');
    await page.getByRole('heading', { name: '4 rows' }).waitFor();
    await page.getByLabel('Where').fill('nonsense > 1');
    await click(page, 'Discard…');
    await shown(page.getByRole('alert'), 'nonsense');
    expect(page.faults.splice(0)).toEqual([expect.stringContaining('422')]);
    await page.getByLabel('Where').fill('id > 1');
    await page.keyboard.press('Enter');
    await page.getByRole('heading', { name: '3 rows' }).waitFor();
    expect(await page.getByRole('dialog').count()).toBe(0);

    await page.getByLabel('Where').fill(CARDS);
    expect(await exportedIds(page)).toEqual([1, 3]);
    await page.getByRole('heading', { name: '2 rows' }).waitFor();
    await page.getByLabel('Where').fill('id = 2');
    await click(page, 'Discard…');
    await page.getByLabel('Reason').fill('Cash');
    await click(page, 'Discard 1 row');
    await shown(page, 'Discarded 1 row.');
    expect(await openIds()).toEqual([1, 3, 4]);
  });

  it('exports the ticked rows, on a phone too', async () => {
    await dropFourRows();
    const page = await open('/quarantine/payments', PHONE);
    for (const memo of ['cash', 'card fee']) await page.getByRole('row', { name: memo }).getByRole('checkbox').check();
    expect(await exportedIds(page)).toEqual([2, 3]);
    await expectUsable(page);
  });

  it('replays once, however often Enter is pressed and although an answer is lost', async () => {
    await dropFourRows();
    const page = await open('/quarantine/payments');
    const loseNextAnswer = await answerLoser(page, '**/quarantine/replay');
    await click(page, 'Fix and replay…');
    await click(page, 'Fix a column');
    await page.getByLabel('Set', { exact: true }).selectOption('amount');
    // Each replay of this would take other rows than the one before.
    await page.getByLabel('To this SQL').fill('amount + 3');
    await page.keyboard.press('Enter');
    await shown(page, '2 of 4 rows would pass.');
    await page.getByRole('button', { name: 'Replay 2 rows', disabled: false }).waitFor();
    loseNextAnswer();
    await page.getByLabel('To this SQL').press('Enter');
    await shown(page.getByRole('alert'), "can't be reached");
    expect(page.faults.splice(0)).toEqual([expect.stringContaining('ERR_FAILED')]);

    await page.evaluate(
      "{ const form = document.querySelector('[role=dialog] form'); form.requestSubmit(); form.requestSubmit() }",
    );
    await shown(page, 'Replayed 2 rows.');
    expect(await world.api.values('payments')).toEqual([1, 2, 5]);
    expect(await world.api.values("system.audit WHERE action = 'quarantine.replay'", 'action')).toHaveLength(1);
  });

  it('gives requests with one Idempotency-Key one answer, also at once, and refuses the key for another request', async () => {
    await dropFourRows();
    const discard = (where: string) =>
      world.api.request(
        'POST',
        '/tables/payments/quarantine/discard',
        { where, reason: 'r' },
        { 'idempotency-key': 'k' },
      );
    const answers = await Promise.all([discard('id < 3'), discard('id < 3'), discard('id < 3')]);
    expect(answers.map(({ body }) => [body.discarded, body.version])).toEqual(Array(3).fill([2, 1]));
    expect((await discard('id = 3')).body.code).toBe('idempotency_key_reused');
    expect(await openIds()).toEqual([3, 4]);
  });

  it('counts a dropped row once in batch_dropped, however many rules its batch has', async () => {
    await dropFourRows();
    const page = await open('/query');
    await page
      .getByRole('textbox', { name: 'SQL' })
      .fill('SELECT sum(batch_dropped), sum(dropped) FROM system.expectations');
    await page.keyboard.press('Control+Enter');
    const result = page.getByRole('group', { name: 'The result' });
    await result.waitFor();
    expect(await result.locator('td').allInnerTexts()).toEqual(['4', '6']);
  });
});
