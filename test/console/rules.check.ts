import { describe, expect, it } from 'vitest';
import { eventually } from '../support/api.js';
import { click, expectUsable, hasBrowser, shown } from '../support/browser.js';
import { command } from '../support/command.js';
import { loads, projectFiles } from '../support/projects.js';
import { settableClock } from '../support/world.js';
import { cellsOf, marksIn, useConsole } from './console.world.js';

describe.skipIf(!hasBrowser)('rules in the console', () => {
  const clock = settableClock();
  const { world, open } = useConsole({ clock });
  const stored = () => world.api.ok('GET', '/rules/shared');

  it('refuses every save over a change by someone else, shows theirs, and saves on top of it when asked', async () => {
    await world.api.ok('PUT', '/rules/shared', { constraint: 'amount > 0' });
    const page = await open('/rules/shared');
    await page.getByLabel('Description').fill('First');
    await click(page, 'Save');
    await shown(page, 'Saved.');

    await world.api.ok('PUT', '/rules/shared', { constraint: 'amount > 2', description: 'Theirs' });
    await page.getByLabel('Tags').fill('mine');
    for (let tries = 0; tries < 2; tries++) {
      await Promise.all([page.waitForResponse((response) => response.status() === 409), click(page, 'Save')]);
      await shown(page.getByRole('group', { name: 'Their version' }), 'amount > 2');
    }
    await expectUsable(page);
    expect(page.faults.splice(0)).toEqual(Array(2).fill(expect.stringContaining('409')));
    expect(await stored()).toMatchObject({ version: 3, tags: [] });

    await click(page, 'Put my edits on top of it');
    await click(page, 'Save');
    await shown(page, 'Saved.');
    expect(await stored()).toMatchObject({ constraint: 'amount > 2', description: 'Theirs', tags: ['mine'] });
  });

  it('changes a dimension, and leaves one that was never stated to follow the constraint', async () => {
    await world.api.ok('PUT', '/rules/shared', { constraint: 'amount > 0' });
    const page = await open('/rules/shared');
    const saved = async () => {
      await click(page, 'Save');
      await shown(page, 'Saved.');
      return [(await stored()).dimension, await page.getByLabel('Dimension').inputValue()];
    };
    await page.getByLabel('Constraint', { exact: false }).first().fill('amount IS NOT NULL');
    expect(await saved()).toEqual(['completeness', '']);
    await page.getByLabel('Dimension').selectOption('volume');
    expect(await saved()).toEqual(['volume', 'volume']);
    await page.getByLabel('Dimension').selectOption('');
    expect(await saved()).toEqual(['completeness', '']);
  });

  it('says that a rule with a mistyped tag is not used, as check does', async () => {
    const rules = {
      good: { constraint: 'amount > 0', tags: ['payments'] },
      slip: { constraint: 'id > 0', tags: ['paymnets'] },
    };
    const project = {
      pipelines: { p: loads('t', 'in', "(EXPECT ALL RULES ('payments'))") },
      jobs: { job: 'p' },
      extra: { rules },
    };
    expect((await world.deploy(project)).warnings).toMatchObject([{ code: 'unused_tag' }]);
    const page = await open('/rules');
    expect((await cellsOf(page, "The catalog's rules")).map((row) => row[3])).toEqual([
      '1 table',
      'Not used by any dataset',
    ]);
    await click(page, 'slip', 'link');
    await shown(page, 'No dataset takes the tag "paymnets". Did you mean "payments"?');
    await expectUsable(page);

    world.folder.write(projectFiles(project));
    world.deliver('a', [[1, 1]]);
    expect((await command(world, 'check')).text).toMatch(
      /tidegate\.yml:\d+.*"paymnets" of the rule slip\. Did you mean "payments"/s,
    );
  });

  it("marks the days on which a batch was past a limit in rows, and counts a period's first day whole", async () => {
    const rule = '(CONSTRAINT positive EXPECT (amount > 0) ON VIOLATION DROP ROW FAIL ABOVE 2 ROWS)';
    await world.deploy({ pipelines: { p: loads('t', 'in', rule) }, jobs: { job: 'p' } });
    const batch = async (time: string, size: number, bad: number) => {
      clock.set(`2026-01-${time}:00:00Z`);
      world.deliver(
        time,
        Array.from({ length: size }, (_, id) => [id, id < bad ? -1 : 1]),
      );
      return (await world.api.run('job')).state;
    };
    // The first day has the worse rate, and more bad rows, but only the second has a batch past the limit.
    const states = [
      await batch('01T02', 4, 2),
      await batch('01T20', 4, 2),
      await batch('02T02', 100, 0),
      await batch('02T20', 100, 3),
    ];
    expect(states).toEqual(['SUCCESS', 'SUCCESS', 'SUCCESS', 'FAILED']);
    clock.set('2026-01-08T12:00:00Z');
    const page = await open('/quality?days=7');
    await shown(page, '7 of 208 failed');
    await shown(page, 'Fails above 2 rows bad in a batch');
    await eventually(async () =>
      expect(await marksIn(page, 'positive, in t')).toEqual(['2 Jan: Past its limit: 1 batch failed']),
    );
    await expectUsable(page);
  });
});
