import { AlertCourier } from '@tidegate/alerts';
import { expect, it } from 'vitest';
import { Api } from '../support/api.js';
import { inEachMode } from '../support/project.folder.js';
import { checks, copies, streams, tasksOf } from '../support/projects.js';
import { startReceiver } from '../support/receivers.js';
import { settableClock, useWorld } from '../support/world.js';

const bronze = (rules = '', options = "schema => 'id INT, amount INT', rescuedDataColumn => '_rescued_data'") =>
  `CREATE STREAMING TABLE bronze ${rules} AS SELECT * FROM STREAM read_files('in', format => 'csv', ${options});`;
const fits = (action: string) => `(CONSTRAINT fits EXPECT (_rescued_data IS NULL) ${action})`;

inEachMode('what an alert says', (mode) => {
  const clock = settableClock();
  const world = useWorld(mode, { clock, allowCommands: true }, { TIDEGATE_SECRET_KEY: 'hunter2hunter2' });

  /** Deploys `job`, whose alerts go to a webhook without rows and to Slack. Returns a function that gives what they got. */
  async function deploy(events: string[], sql: string, tasks: object = tasksOf('p'), slackSettings = {}, jobs = {}) {
    const [hook, slack] = [await startReceiver(), await startReceiver()];
    await world.deploy({
      pipelines: { p: sql },
      jobs: { job: { tasks, alerts: [{ events, to: ['hook', 'slack'] }] }, ...jobs },
      extra: { destinations: { hook: { webhook: hook.url }, slack: { slack: slack.url, ...slackSettings } } },
    });
    return async () => {
      await world.server.get(AlertCourier).flush();
      const texts = slack.requests.map(({ json }) => json.blocks.map(({ text }) => text.text).join('\n'));
      return { alerts: hook.requests.map(({ json }) => json), texts };
    };
  }

  const script = 'for (let n = 1; n <= 100; n++) console.log("line", n, process.env.KEY); process.exitCode = 3';
  const failing = { command: [process.execPath, '-e', script], env: { KEY: '${secret.KEY}' } };

  it.each([
    ['its own', { step: failing }],
    ['an inner job', { step: { job: 'inner' } }],
  ])('has the end of the output of %s failed command, for those who may see rows', async (_, tasks) => {
    const inner = { tasks: { step: failing } };
    const received = await deploy(
      ['run_failed'],
      copies('t', '(SELECT 1 AS id)'),
      tasks,
      { include_rows: true },
      { inner },
    );
    await world.api.run('job');
    const { alerts, texts } = await received();
    expect(texts[0]).toMatch(/The end of its output:\nline 81 \*\*\*\n[^]*line 100 \*\*\*\n/);
    expect(JSON.stringify(alerts)).not.toContain('line 100');

    const { token } = await world.api.ok('POST', '/tokens', { name: 'viewer', role: 'viewer' });
    expect(JSON.stringify(await new Api(world.api.url, token).ok('GET', '/alerts'))).not.toContain('line 100');
    expect(JSON.stringify(await world.alerts())).toContain('line 100');
  });

  it.each([
    ['validation_failed', 'the load', bronze(fits('ON VIOLATION FAIL UPDATE'))],
    ['validation_failed', 'a later table', bronze() + streams('silver', 'bronze', fits('ON VIOLATION FAIL UPDATE'))],
    ['quality_warning', 'the load', bronze(fits('ON VIOLATION DROP ROW WARN ABOVE 1 PERCENT'))],
    ['quality_warning', 'a later table', bronze() + streams('silver', 'bronze', fits('WARN ABOVE 1 PERCENT'))],
  ])("names the column that didn't fit, and not its value, in a %s of %s", async (event, _, sql) => {
    const received = await deploy([event], sql);
    world.deliver('1', [
      [1, 10],
      [2, 'twelve'],
    ]);
    await world.api.run('job');
    const { alerts, texts } = await received();
    expect(alerts).toMatchObject([{ violations: [{ rule: 'fits', rescued_columns: ['amount'] }] }]);
    expect(texts[0]).toContain('What did not fit was in amount.');
    expect(JSON.stringify([alerts, texts])).not.toContain('twelve');
  });

  it('tells of a schema change once, and of another at once', async () => {
    const received = await deploy(['schema_changed'], bronze('', "schemaEvolutionMode => 'addNewColumns'"));
    const files = ['id,amount\n1,10\n', 'id,amount,note\n2,20,x\n', 'id,note\n3,x\n', 'id,note\n4,x\n'];
    for (const [index, text] of files.entries()) {
      world.folder.write({ [`in/${index}.csv`]: text });
      await world.api.runGreen('job');
    }
    expect((await received()).alerts.map(({ event, dataset, error }) => [event, dataset, error.message])).toEqual([
      ['schema_changed', 'main.default.bronze', 'In in/1.csv, note is new, and was added. The batch was committed.'],
      [
        'schema_changed',
        'main.default.bronze',
        'In in/2.csv, amount is missing, so it is NULL. The batch was committed.',
      ],
    ]);
  });

  it('tells of a schema change that fails the flow', async () => {
    const options = "schema => 'id INT', schemaEvolutionMode => 'failOnNewColumns'";
    const received = await deploy(['schema_changed'], bronze('', options));
    world.deliver('1', [[1, 10]]);
    await world.api.run('job');
    expect((await received()).texts).toEqual([expect.stringContaining('has the new column "amount"')]);
  });
});

inEachMode('the event log', (mode) => {
  const world = useWorld(mode);

  it("has one create_update for each update, by which Lakeflow's queries find the latest", async () => {
    await world.deploy({ pipelines: { p: bronze() + checks('checked', 'bronze') }, jobs: { job: 'p' } });
    world.deliver('1', [[1, 10]]);
    await world.api.runGreen('job');
    world.deliver('2', [[2, -50]]);
    await world.api.run('job');
    const created = "FROM event_log('p') WHERE event_type = 'create_update'";
    expect(await world.api.rows(`SELECT count(*), count(DISTINCT origin.update_id) ${created}`)).toEqual([[2, 2]]);
    const statuses = await world.api.rows(
      `WITH latest AS (SELECT origin.update_id AS id ${created} ORDER BY timestamp DESC LIMIT 1)
       SELECT origin.flow_name, details:flow_progress.status FROM event_log('p') JOIN latest ON origin.update_id = latest.id
       WHERE event_type = 'flow_progress' ORDER BY 1`,
    );
    expect(statuses).toEqual([
      ['bronze', 'COMPLETED'],
      ['checked', 'FAILED'],
    ]);
  });
});
