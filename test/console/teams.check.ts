import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { eventually } from '../support/api.js';
import { click, expectUsable, hasBrowser, shown, useBrowser } from '../support/browser.js';
import { badNight, example, goodNight } from '../support/gate.example.js';
import { TestProvider } from '../support/oidc.provider.js';
import { hasServers, ProjectFolder } from '../support/project.folder.js';
import { World } from '../support/world.js';
import { cellsOf, PHONE, useConsole } from './console.world.js';

describe.skipIf(!hasBrowser)("a team's work in the console", () => {
  const { world, open } = useConsole();

  it('reads only what has passed with the switch on, and says by which pass', async () => {
    await goodNight(world, example());
    await badNight(world);
    const page = await open('/query');
    await page.getByRole('textbox', { name: 'SQL' }).fill('SELECT amount FROM bronze ORDER BY 1');
    await page.keyboard.press('Control+Enter');
    expect(await cellsOf(page, 'The result')).toEqual([['-5'], ['10']]);
    await page.getByRole('switch', { name: 'Only what has passed' }).check();
    await click(page, 'Run');
    await shown(page, /bronze at version 0 \(the newest is 1\): validate passed/);
    expect(await cellsOf(page, 'The result')).toEqual([['10']]);
    await expectUsable(page);
  });

  it('finds jobs by tag, by description and by their pause, with the filter in the address', async () => {
    const tasks = { step: { condition: 'true' } };
    const jobs = {
      ledger: { tasks, tags: ['finance'], description: 'Closes the books' },
      payroll: { tasks, tags: ['finance', 'people'], paused: true, schedule: { cron: '0 2 * * *' } },
      clicks: { tasks },
    };
    await world.deploy({ pipelines: {}, jobs });
    const page = await open('/', PHONE);
    const expectJobs = (names: string[]) =>
      eventually(async () => expect((await cellsOf(page, 'Jobs')).map(([job]) => /\w+/.exec(job!)![0])).toEqual(names));
    await page.getByText('finance (2)').click();
    await expectJobs(['ledger', 'payroll']);
    await expectUsable(page);
    await page.getByText('Only paused (1)').click();
    await expectJobs(['payroll']);
    expect(new URL(page.url()).search).toBe('?tag=finance&paused=true');
    await page.goto('/?search=books');
    await expectJobs(['ledger']);
  });

  it('shows a for_each as one task, which opens to its items, with the failed ones first', async () => {
    const inner = { parameters: { x: '' }, tasks: { check: { command: ['sh', '-c', '[ $TIDEGATE_PARAM_X != b ]'] } } };
    const outer = { tasks: { each: { job: 'inner', for_each: { x: ['a', 'b', 'c'] } } } };
    await world.deploy({ pipelines: {}, jobs: { inner, outer } });
    const page = await open(`/runs/${(await world.api.run('outer')).id}`);
    await shown(page.getByRole('link', { name: /each/ }), '2/3');
    expect((await cellsOf(page, 'Items')).map(([x, state]) => [x, state])).toEqual([
      ['b', 'Failed'],
      ['a', 'Succeeded'],
      ['c', 'Succeeded'],
    ]);
    await expectUsable(page);
  });

  it('follows a column to the table that it came from', async () => {
    await goodNight(world, example());
    const page = await open('/tables/gold?tab=lineage');
    expect(await cellsOf(page, 'Column lineage')).toContainEqual(['amount', 'Copied', 'amount of bronze']);
    await expectUsable(page);
    await click(page.getByRole('group', { name: 'Column lineage' }), 'bronze', 'link');
    await shown(page.getByRole('group', { name: 'Column lineage' }), /amount of .*in/);
  });
});

describe.skipIf(!hasBrowser)('single sign-on in the console', () => {
  const provider = new TestProvider();
  const world = new World();
  beforeAll(async () => {
    await world.start(await ProjectFolder.create(hasServers ? 'servers' : 'embedded', (await provider.start()).env));
  });
  afterAll(async () => {
    provider.stop();
    await world.server.close();
  });
  const open = useBrowser(world);

  it("comes back to the page that was asked for, under the person's name, and tells a stranger why not", async () => {
    const signOn = async () => {
      const page = await open('/tables', { token: null });
      await expectUsable(page);
      await click(page, "Use your company's account", 'link');
      return page;
    };
    const engineer = await signOn();
    await shown(engineer, 'Test Engineer');
    expect(new URL(engineer.url()).pathname).toBe('/tables');

    provider.account = 'visitor';
    const stranger = await signOn();
    await shown(stranger, 'is in no group that may use Tidegate');
    for (const { faults } of [engineer, stranger]) {
      const isOfProvider = (fault: string) => fault.startsWith(provider.env.TIDEGATE_OIDC_ISSUER!);
      expect(faults.splice(0).filter((fault) => !isOfProvider(fault) && !fault.includes('403'))).toEqual([]);
    }
  });
});
