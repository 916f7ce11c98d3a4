import { once } from 'node:events';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { bankNight, deliver } from '../../examples/bank.data.js';
import { eventually } from '../support/api.js';
import { freePort } from '../support/free.port.js';
import { stop } from '../support/private.servers.js';
import { startReceiver } from '../support/receivers.js';
import { ProjectFolder } from '../support/project.folder.js';
import { medallion, projectFiles, tasksOf } from '../support/projects.js';

describe('the command', () => {
  it('writes a project that runs, explains a bad night, and prints the very command that repairs it', async () => {
    const folder = await ProjectFolder.create('embedded');
    expect((await folder.cli(['init'])).stdout).toContain('tidegate run nightly');
    expect(await folder.cli(['init'])).toMatchObject({ status: 2, stderr: expect.stringContaining('exists already') });
    const night = bankNight(new Date('2026-01-05'));
    await deliver(folder.path, [night.transactions[0], night.control]);

    const { status, stdout, stderr } = await folder.cli(['run', 'nightly']);
    expect(status).toBe(1);
    expect(stderr).toMatch(/ingest +silver_transactions: 2,9\d\d rows written, \d+ dropped\n/);
    expect(stdout).toMatch(/dropped +has_account +\(drop rule\) +2,9\d\d passed +\d+ failed\n/);
    expect(stdout).toMatch(/all_rows_arrived expects: rows_received = rows_sent\n[^]*2026-01-05 +2000 +1000 /);
    expect(stdout).toContain('Held back: publish did not run');

    await deliver(folder.path, [night.transactions[1]]);
    // Neither finds a server, so one starts it and the other waits for that.
    const [repaired, listed] = await Promise.all([
      folder.cli(/^ {2}tidegate (repair .*)$/m.exec(stdout)![1]!.split(' ')),
      folder.cli(['runs', '--json']),
    ]);
    expect(repaired).toMatchObject({ status: 0, stdout: expect.stringContaining('SUCCESS, after 1 repair') });
    expect(listed.json.items).toHaveLength(1);
  });

  it('refuses a wrong project with file, line, column and fix, before it makes any state', async () => {
    const folder = new ProjectFolder();
    expect(await folder.cli(['tables'])).toMatchObject({ status: 2, stderr: expect.stringContaining('tidegate init') });
    folder.write(projectFiles(medallion()));
    expect(await folder.cli(['check'])).toMatchObject({
      status: 0,
      stdout: 'test is valid: 3 pipelines, 3 jobs and 0 warnings.\n',
    });

    folder.write({ 'pipelines/publish.sql': '-- Gold\nCREATE MATERIALIZED VIEW gold AS\nSELECT amuont FROM silver' });
    expect(await folder.cli(['run', 'nightly'])).toMatchObject({
      status: 2,
      stdout: '',
      stderr: `pipelines/publish.sql:3:8: error: There is no column "amuont" here. Did you mean "amount"? [unknown_column]
    SELECT amuont FROM silver
           ^\n`,
    });
    expect(existsSync(folder.file('.tidegate'))).toBe(false);
  });

  it.each([
    [['frobnicate'], {}, 'unknown command'],
    [['run'], {}, "missing required argument 'job'"],
    [['run', 'job', '--param', 'oops'], {}, 'name=value'],
    [['serve', '--port', '99999'], {}, 'from 0 to 65535'],
    [['tables'], { TIDEGATE_REDIS_URL: 'redis://127.0.0.1' }, 'needs TIDEGATE_DATABASE_URL'],
  ])('exits with 2 for %j %j', async (args, env, message) => {
    expect(await new ProjectFolder().cli(args, env)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(message),
    });
  });

  it('uses the server of its folder, or the one at TIDEGATE_URL, to which only deploy deploys', async () => {
    const folder = await ProjectFolder.create('embedded');
    folder.write({ ...projectFiles(medallion()), 'in/a.csv': 'id,amount\n1,1\n' });
    const { child, url } = await folder.start('serve');
    expect(statSync(folder.file('.tidegate/admin-token')).mode & 0o777).toBe(0o600);
    const remote = Object.assign(new ProjectFolder(), {
      env: { TIDEGATE_URL: url, TIDEGATE_TOKEN: readFileSync(folder.file('.tidegate/admin-token'), 'utf8') },
    });
    remote.write(projectFiles(medallion({ jobs: { added: 'ingest' } })));

    expect(await remote.cli(['run', 'added'])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('no job "added"'),
    });
    expect((await remote.cli(['deploy'])).stdout).toContain('added job added');
    expect((await remote.cli(['run', 'added', '--json'])).json.state).toBe('SUCCESS');
    expect(await remote.cli(['runs'], { TIDEGATE_TOKEN: 'wrong' })).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('TIDEGATE_TOKEN'),
    });
    expect(existsSync(remote.file('.tidegate'))).toBe(false);

    expect((await folder.cli(['sql', "SELECT id, 'a\\u001b[2J\\nb' AS text, NULL AS none FROM silver"])).stdout).toBe(
      'id  text         none\n 1  a\\x1b[2J\\nb  NULL\n(1 row)\n',
    );
    expect((await folder.cli(['tables'])).stdout).toMatch(/^silver +0 +1 /m);
    expect(await folder.cli(['sql', 'SELECT nope', '--json'])).toMatchObject({
      status: 1,
      json: { code: 'unknown_column' },
    });

    child.kill('SIGTERM');
    expect([(await once(child, 'exit'))[0], existsSync(folder.file('.tidegate/server.json'))]).toEqual([0, false]);
  });

  it('runs a schedule under serve, and has a command for all that an operator does', async () => {
    const folder = await ProjectFolder.create('embedded');
    const { url, requests } = await startReceiver();
    const tasks = { ...tasksOf('ingest > validate > publish'), hello: { command: [process.execPath, '-p', '6 * 7'] } };
    const nightly = {
      schedule: { cron: '* * * * * *' },
      overlap: 'skip',
      tasks,
      alerts: [{ events: ['validation_failed'], to: ['hook'] }],
    };
    folder.write({
      ...projectFiles(medallion({ jobs: { nightly }, extra: { destinations: { hook: { webhook: url } } } })),
      'in/a.csv': 'id,amount\n1,-1\n',
    });
    const { child } = await folder.start('serve', '--allow-commands');
    const out = async (...args: string[]) => {
      const { status, stdout, stderr } = await folder.cli(args);
      expect(status, stderr).toBe(0);
      return stdout;
    };
    const { id, run_id } = await eventually(() => requests[0]!.json);

    expect(await out('pause', 'nightly', '--reason', 'looking')).toContain('paused');
    await eventually(async () => {
      expect((await folder.cli(['runs', '--json'])).json.items.filter(({ ended_at }) => !ended_at)).toEqual([]);
    });
    expect(await out('jobs')).toMatch(/nightly +Every second.*paused/);
    expect(await out('logs', run_id, 'hello')).toContain('42');
    expect(await out('repair', run_id, '--dry-run')).toBe('The repair would run ingest, validate and publish.\n');
    expect(
      await out('repair', run_id, '--waive', 'checked.in_credit', '--rows', 'accept', '--reason', 'a refund'),
    ).toMatch(/waived +in_credit[^]*rests on a waiver.*a refund/);
    expect(await out('alerts')).toMatch(new RegExp(`${id}.*hook +DELIVERED`));
    expect(await out('alerts', 'test', 'hook')).toBe('hook took the test alert.\n');
    expect(await out('tokens', 'create', 'ann', '--role', 'viewer')).toMatch(/^tg_\S+\n$/);
    expect(await out('audit')).toMatch(/token\.create +ann[^]*job\.pause +nightly +looking/);
    await stop(child);

    // A server that lasts for one command may run no command task, and delivers its alerts before it exits.
    folder.write({ 'in/b.csv': 'id,amount\n2,-1\n' });
    const { status, stderr } = await folder.cli(['run', 'nightly']);
    expect([status, requests.at(-1)!.json.event]).toEqual([2, 'validation_failed']);
    expect(stderr).toMatch(/--allow-commands[^]*Alerted hook: nightly: validate failed validation/);
  });

  it('says which server it cannot reach', async () => {
    const url = `http://127.0.0.1:${await freePort()}`;
    expect(await new ProjectFolder().cli(['runs'], { TIDEGATE_URL: url })).toMatchObject({
      status: 1,
      stderr: expect.stringContaining(`Can't reach ${url}`),
    });
  });
});
