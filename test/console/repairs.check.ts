import { rmSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { taskOf } from '../support/api.js';
import { click, expectUsable, hasBrowser, shown } from '../support/browser.js';
import { goodNightThenBad } from '../support/nights.js';
import { copies, loads, medallion } from '../support/projects.js';
import { settableClock } from '../support/world.js';
import { PHONE, useConsole } from './console.world.js';

describe.skipIf(!hasBrowser)("a failure's way out in the console", () => {
  const clock = settableClock();
  const { world, open } = useConsole({ clock });

  it('names the tables that a repair refreshes, and forces a loss only once it is accepted', async () => {
    await world.deploy({ pipelines: { p: loads('t') }, jobs: { job: 'p' } });
    world.deliver('gone', [[1, 1]]);
    world.deliver('kept', [[2, 2]]);
    await world.api.runGreen('job');
    rmSync(world.folder.file('in/gone.csv'));
    const run = await world.api.run('job', { full_refresh: ['t'] });

    const page = await open(`/runs/${run.id}`, PHONE);
    await click(page, 'Repair');
    await shown(page.getByRole('dialog'), 'This is a full refresh of t:');
    await click(page, 'Back');
    await click(page, 'Refresh in full…');
    await shown(page.getByRole('dialog'), 'in/gone.csv');
    expect(await page.getByRole('button', { name: 'Run 1 task again' }).isDisabled()).toBe(true);
    await expectUsable(page);
    await page.getByLabel('Refresh although that loses rows').check();
    await click(page, 'Run 1 task again');
    await shown(page, 'Repaired.');
    expect(await world.api.values('t')).toEqual([2]);
  });

  it('gives the command that retracts a rejected file from a second table', async () => {
    const bronze = copies('bronze', "read_files('in', format => 'csv', schema => 'id INT, amount INT')");
    await goodNightThenBad(world, medallion({ pipelines: { ingest: bronze + loads('silver') } }));
    rmSync(world.folder.file('in/tuesday.csv'));
    const run = await world.api.run('nightly');
    const page = await open(`/runs/${run.id}`);
    expect(await page.getByRole('group', { name: 'The commands that mend it' }).innerText()).toBe(
      'tidegate retract silver --file in/tuesday.csv --reason TEXT',
    );
  });

  it('leads to the earlier run whose rejection stands', async () => {
    const pipelines = {
      ingest: loads('bronze') + copies('today', 'bronze WHERE id = day(CAST(:run_date AS DATE))'),
      validate: copies('checked', 'today', '(CONSTRAINT positive EXPECT (amount > 0) ON VIOLATION FAIL UPDATE)'),
    };
    await world.deploy({ pipelines, jobs: { job: 'ingest > validate' } });
    world.deliver('first', [[1, -1]]);
    clock.set('2026-01-01T02:00:00Z');
    const first = await world.api.run('job');
    world.deliver('second', [[2, 2]]);
    clock.set('2026-01-02T02:00:00Z');
    const second = await world.api.run('job');
    expect(taskOf(second, 'validate').error.repair_runs).toEqual([first.id]);

    const page = await open(`/runs/${second.id}`);
    await click(page, `the earlier run ${first.id}`, 'link');
    await shown(page, 'positive failed in checked');
  });
});
