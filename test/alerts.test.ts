import { AlertCourier } from '@tidegate/alerts';
import { Reconciler } from '@tidegate/runs';
import { Webhook } from 'standardwebhooks';
import { expect, it } from 'vitest';
import { eventually } from './support/api.js';
import { inEachMode, ProjectFolder } from './support/project.folder.js';
import { copies, medallion, tasksOf } from './support/projects.js';
import { startMailServer, startReceiver } from './support/receivers.js';
import { settableClock, startWorld, useWorld } from './support/world.js';

const SECRET = `whsec_${Buffer.from('a key of some length').toString('base64')}`;
const NASTY = '<!channel> <b>&\r\nBcc: x@example.com';

const alerting = (destinations: object, events: string[], pipelines = {}) =>
  medallion({
    pipelines,
    jobs: {
      nightly: { tasks: tasksOf('ingest > validate > publish'), alerts: [{ events, to: Object.keys(destinations) }] },
    },
    extra: { destinations },
  });

inEachMode('alerts', (mode) => {
  const clock = settableClock();
  const world = useWorld(
    mode,
    { clock },
    {
      TIDEGATE_SECRET_HOOK: SECRET,
      TIDEGATE_SECRET_PASSWORD: 'p%40ss',
      TIDEGATE_PUBLIC_URL: 'https://tidegate.example.com/',
    },
  );
  const flush = () => world.server.get(AlertCourier).flush();
  const deliveries = async () => (await world.api.ok('GET', '/alerts')).items;
  const badNight = () => {
    world.deliver('bad', [[1, -41]]);
    return world.api.run('nightly');
  };

  it('sends a signed webhook that is enough to act on, with rows only where they are asked for', async () => {
    const { url, requests } = await startReceiver();
    await world.deploy(
      alerting(
        {
          plain: { webhook: `${url}/plain`, secret: '${secret.HOOK}' },
          rich: { webhook: `${url}/rich`, include_rows: true },
        },
        ['validation_failed', 'task_failed'],
      ),
    );
    const run = await badNight();
    await flush();
    const [plain, rich] = requests.sort((a, b) => a.path!.localeCompare(b.path!));
    expect(requests).toHaveLength(2);
    expect(new Webhook(SECRET).verify(plain!.body, plain!.headers as any)).toMatchObject({
      ...{
        id: plain!.headers['webhook-id'],
        event: 'validation_failed',
        job: 'nightly',
        run_id: run.id,
        task: 'validate',
      },
      url: `https://tidegate.example.com/runs/${run.id}?task=validate`,
      violations: [{ dataset: 'main.default.checked', rule: 'in_credit', failed: 1, passed: 0 }],
      blocked_tasks: ['publish'],
      repair_command: `tidegate repair ${run.id}`,
    });
    expect([plain!.json.rows, rich!.json.rows[0].rows]).toEqual([undefined, [[-41, ['in_credit']]]]);
    expect(
      JSON.stringify([
        await world.api.ok('GET', '/destinations'),
        await world.database.rows('SELECT * FROM definitions'),
      ]),
    ).not.toContain(SECRET);
  });

  it('alerts once for 48 hourly failures, reminds daily, tells of another rule anew, and then of the recovery', async () => {
    const p = `CREATE MATERIALIZED VIEW t CONSTRAINT a EXPECT (n <> '1' AND n <> '2') ON VIOLATION FAIL UPDATE
      CONSTRAINT b EXPECT (n <> '2') ON VIOLATION FAIL UPDATE AS SELECT :n AS n`;
    const job = {
      parameters: { n: 1 },
      tasks: { p: { pipeline: 'p' }, other: { condition: 'true' } },
      alerts: [{ events: ['validation_failed', 'recovered'], to: ['d'] }],
    };
    await world.deploy({
      pipelines: { p },
      jobs: { job },
      extra: { destinations: { d: { webhook: (await startReceiver()).url } } },
    });
    for (let hour = 0; hour < 48; hour++) {
      await world.api.run('job', { only: ['p'] });
      clock.advance(hour < 47 ? 3600 : 0);
    }
    await world.api.run('job', { parameters: { n: 2 } });
    await world.api.runGreen('job', { only: ['other'] });
    expect((await world.alerts()).map(({ reminder, violations }) => [reminder, violations.length])).toEqual([
      [false, 1],
      [true, 1],
      [false, 2],
    ]);
    for (let night = 0; night < 2; night++) await world.api.runGreen('job', { parameters: { n: 0 } });
    expect((await world.alerts()).slice(3)).toMatchObject([{ event: 'recovered' }]);
  });

  it('alerts anew when a task fails again after it had succeeded, although no run was green in between', async () => {
    await world.deploy(alerting({ d: { webhook: (await startReceiver()).url } }, ['validation_failed']));
    await badNight();
    world.deliver('good', [[2, 50]]);
    world.crashAt('before_commit', 'gold');
    await world.api.run('nightly');
    world.deliver('worse', [[3, -99]]);
    await world.api.run('nightly');
    expect((await world.alerts()).map(({ reminder }) => reminder)).toEqual([false, false]);
  });

  it('still alerts when the worker dies after the verdict', async () => {
    const { url, requests } = await startReceiver();
    await world.deploy(alerting({ d: { webhook: url } }, ['validation_failed', 'run_failed', 'run_succeeded']));
    const paused = world.pauseAt('after_rejection', 'checked');
    const ended = badNight();
    const wake = await paused;
    await world.expireLeases();
    const run = await ended;
    wake();
    world.deliver('good', [[2, 50]]);
    await world.api.repair(run);
    await flush();
    expect(requests.map(({ json }) => json.event)).toEqual(['validation_failed', 'run_failed', 'run_succeeded']);
  });

  it('honours Retry-After, follows no redirect, gives up after a day, and can send again', async () => {
    const elsewhere = await startReceiver();
    const answers = [[429, { 'retry-after': '600' }], [307, { location: elsewhere.url }], [500], [204]] as any;
    const { url, requests } = await startReceiver((response, number) =>
      response.writeHead(...(answers[number - 1] as [number])).end(),
    );
    await world.deploy(alerting({ d: { webhook: url } }, ['run_failed']));
    await badNight();
    const after = async (seconds: number) => {
      clock.advance(seconds);
      await flush();
      const [{ state, last_error }] = await deliveries();
      return `${requests.length} ${state} ${last_error}`;
    };
    expect([await after(0), await after(599), await after(1), await after(86_400), await after(86_400)]).toEqual([
      '1 PENDING It answered 429.',
      '1 PENDING It answered 429.',
      '2 PENDING It answered 307, a redirect, which is not followed.',
      '3 FAILED It answered 500.',
      '3 FAILED It answered 500.',
    ]);
    await world.api.ok('POST', `/alerts/${requests[0]!.json.id}/resend`);
    expect([await after(0), new Set(requests.map(({ body }) => body)).size, elsewhere.requests]).toEqual([
      '4 DELIVERED null',
      1,
      [],
    ]);
  });

  it('lets a destination that never answers delay no other', async () => {
    const held: any[] = [];
    const [dead, live] = [await startReceiver((response) => held.push(response)), await startReceiver()];
    await world.deploy(
      alerting({ dead: { webhook: dead.url }, live: { webhook: live.url } }, ['validation_failed', 'run_failed']),
    );
    await badNight();
    await eventually(() => expect([held.length, live.requests.length]).toEqual([1, 2]));
    expect(
      (await deliveries()).filter(({ destination }) => destination === 'dead').map(({ last_error }) => last_error),
    ).toEqual([null, null]);
    held[0].destroy();
    await world.server.get(AlertCourier).idle();
  });

  it('keeps names and values as text in Slack and mail, and resolves the PagerDuty incident that it opened', async () => {
    const [slack, pager, mail] = [await startReceiver(), await startReceiver(), await startMailServer()];
    const destinations = {
      slack: { slack: slack.url, include_rows: true },
      pager: { pagerduty: '${secret.HOOK}', url: pager.url },
      mail: {
        email: ['a@example.com', 'b@example.com'],
        from: 'tidegate@example.com',
        smtp: `smtp://me:\${secret.PASSWORD}@127.0.0.1:${mail.port}`,
        include_rows: true,
      },
    };
    const rule = `CONSTRAINT \`${NASTY}${'<'.repeat(4000)}\` EXPECT (total >= 0) ON VIOLATION FAIL UPDATE`;
    await world.deploy(
      alerting(destinations, ['validation_failed'], {
        validate: copies('checked', `(SELECT sum(amount) AS total, '${NASTY}' AS value FROM bronze)`, rule),
      }),
    );
    const run = await badNight();
    world.deliver('good', [[2, 50]]);
    await world.api.repair(run);
    await flush();

    const texts = slack.requests[0]!.json.blocks.map(({ text }) => text.text);
    expect(texts.slice(0, -1).filter((text) => /[<>]|&(?!amp;|lt;|gt;)/.test(text) || text.length > 3000)).toEqual([]);
    expect(texts.join()).toContain('&lt;!channel&gt;');

    const [trigger, resolve] = pager.requests.map(({ json }) => json);
    expect(trigger).toMatchObject({
      routing_key: SECRET,
      event_action: 'trigger',
      payload: {
        summary: 'nightly: validate failed validation, so publish did not run',
        severity: 'error',
        source: 'tidegate',
      },
    });
    expect(resolve).toEqual({ routing_key: SECRET, event_action: 'resolve', dedup_key: trigger.dedup_key });

    const [{ subject, headers, html, text, to }] = mail.mails as any;
    expect([subject, to.text, headers.has('bcc'), mail.mails.length]).toEqual([
      `[Tidegate] ${trigger.payload.summary}`,
      'a@example.com, b@example.com',
      false,
      1,
    ]);
    expect([html.includes('<b>'), html.includes('&lt;b&gt;'), text.includes('<b>')]).toEqual([false, true, true]);
  });

  it('tests a destination, and says why one fails', async () => {
    const { url, requests } = await startReceiver();
    await world.api.ok('PUT', '/destinations/good', { webhook: url });
    await world.api.ok('PUT', '/destinations/bad', { slack: '${secret.UNSET}' });
    expect([(await world.api.ok('POST', '/destinations/good/test')).id]).toEqual(requests.map(({ json }) => json.id));
    expect(await world.api.request('POST', '/destinations/bad/test')).toMatchObject({
      status: 502,
      body: { detail: expect.stringContaining('TIDEGATE_SECRET_UNSET') },
    });
  });

  it('delivers, with one id, when the last attempt is killed, the webhook answers 500 twice, and the control plane restarts', async () => {
    const { url, requests } = await startReceiver((response, number) =>
      response.writeHead(number > 2 ? 200 : 500).end(),
    );
    const folder = await ProjectFolder.create(mode);
    const first = await startWorld(folder, { clock });
    await first.deploy(alerting({ d: { webhook: url } }, ['task_failed']));
    let paused = first.pauseAt('before_reads', 'ingest');
    await first.api.start('nightly');
    for (let lost = 0; lost < 3; lost++) {
      const wake = await paused;
      paused = first.pauseAt('before_reads', 'ingest');
      await first.expireLeases();
      await first.server.get(Reconciler).pass();
      wake();
    }
    await first.server.close();

    const second = await startWorld(folder, { clock });
    for (let round = 0; round < 3; round++) {
      clock.advance(60);
      await second.server.get(AlertCourier).flush();
    }
    expect(requests.map(({ json }) => [json.id, json.error.code])).toEqual(
      Array(3).fill([requests[0]!.json.id, 'worker_lost']),
    );
  });
});
