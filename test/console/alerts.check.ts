import { AlertCourier } from '@tidegate/alerts';
import { describe, expect, it } from 'vitest';
import { eventually } from '../support/api.js';
import { click, expectUsable, hasBrowser, shown } from '../support/browser.js';
import { command } from '../support/command.js';
import { copies, tasksOf } from '../support/projects.js';
import { startReceiver } from '../support/receivers.js';
import { settableClock } from '../support/world.js';
import { PHONE, useConsole } from './console.world.js';

describe.skipIf(!hasBrowser)('undelivered alerts in the console', () => {
  const clock = settableClock();
  const { world, open } = useConsole({ clock });
  const pipelines = { p: copies('t', 'range(1)', '(CONSTRAINT never EXPECT (id < 0) ON VIOLATION FAIL UPDATE)') };
  const deliveries = async () => (await world.api.ok('GET', '/alerts')).items;
  const reach = (...states: string[]) =>
    eventually(async () => {
      await world.server.get(AlertCourier).flush();
      const seen = (await deliveries()).map(({ state, last_error }) =>
        state === 'PENDING' && !last_error ? 'untried' : state,
      );
      expect(seen).toEqual(states);
    });

  /** Two jobs alert a destination that refuses the alerts of the first. */
  async function deployPickyDestination() {
    const receiver = await startReceiver((response, number) =>
      response.writeHead(receiver.requests[number - 1]!.json.job === 'first' ? 500 : 200).end(),
    );
    const job = { tasks: tasksOf('p'), alerts: [{ events: ['validation_failed'], to: ['pager'] }] };
    await world.deploy({
      pipelines,
      jobs: { first: job, second: job },
      extra: { destinations: { pager: { webhook: receiver.url } } },
    });
    await world.api.run('first');
    await reach('PENDING');
  }

  it('warns of one that was given up although a later one got through, until it is dismissed', async () => {
    await deployPickyDestination();
    clock.advance(2 * 86_400);
    await reach('FAILED');
    await world.api.run('second');
    await reach('DELIVERED', 'FAILED');

    const page = await open('/', PHONE);
    await shown(page, '1 alert did not reach pager');
    await expectUsable(page);
    await click(page, /^Open alerts/, 'link');
    await page.getByRole('group', { name: 'Alerts' }).waitFor();
    await expectUsable(page);
    await click(page, 'Dismiss…');
    await click(page, 'Dismiss');
    await shown(page.getByRole('group', { name: 'Alerts' }), 'Dismissed');
    expect((await world.api.ok('GET', '/overview')).undelivered_alerts).toEqual([]);
  });

  it('dismisses those of a removed destination, on the overview and by the command', async () => {
    await deployPickyDestination();
    const [{ alert_id }] = await deliveries();
    expect((await command(world, 'alerts', 'dismiss', '--to', 'pager')).text).toContain('Dismissed 1 alert for pager.');
    expect((await command(world, 'alerts', 'dismiss', alert_id)).text).toContain('There is no undelivered alert');
    await world.api.ok('POST', `/alerts/${alert_id}/resend`, {});
    await world.deploy({ pipelines, jobs: { first: 'p' } });

    const page = await open('/');
    await click(page, 'Dismiss…');
    await page.getByLabel('Reason').fill('The pager is gone');
    await click(page, 'Dismiss');
    await page.getByText('did not reach pager').waitFor({ state: 'detached' });
    expect(await deliveries()).toMatchObject([{ state: 'DISMISSED' }]);
    expect((await world.api.ok('GET', '/audit')).items[0]).toMatchObject({
      action: 'alert.dismiss',
      reason: 'The pager is gone',
    });
  });
});
