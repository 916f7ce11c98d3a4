import { expect, it, vi } from 'vitest';
import { command } from '../support/command.js';
import { inEachMode } from '../support/project.folder.js';
import { medallion, projectFiles } from '../support/projects.js';
import { useWorld } from '../support/world.js';

inEachMode('what is accepted', (mode) => {
  const world = useWorld(mode);
  const messages = async (route: string, body: object) =>
    (await world.api.ok('PUT', route, body)).warnings.map(({ message }) => message);
  const warningOf = async (...call: Parameters<typeof world.api.request>) =>
    decodeURIComponent((await world.api.request(...call)).headers.get('tidegate-warning') ?? '');
  const JOB = { schedule: { cron: '0 2 * * *' }, tasks: { a: { condition: 'true' } } };

  async function load() {
    await world.deploy(medallion());
    world.deliver('1', [[1, 10]]);
    return world.api.runGreen('nightly');
  }

  it('pauses and resumes a job by its field `paused`, and leaves it be without one', async () => {
    const pausedAfter = async (body: object, query = '') => {
      await world.api.ok('PUT', `/jobs/job${query}`, { ...JOB, ...body });
      return (await world.api.ok('GET', '/jobs/job')).paused;
    };
    expect(await pausedAfter({ paused: true })).toBe(true);
    expect(await pausedAfter({ timeout: '1h' })).toBe(true);
    expect(await pausedAfter({ paused: false }, '?dry_run=true')).toBe(true);
    expect(await pausedAfter({ paused: false })).toBe(false);
    const actions = (await world.api.ok('GET', '/audit')).items.map(({ action }) => action);
    expect(actions).toEqual(expect.arrayContaining(['job.pause', 'job.resume']));
  });

  it.each([
    ['/jobs/job', JOB, { schedule_text: 'Every hour' }],
    ['/pipelines/p', { sql: 'CREATE MATERIALIZED VIEW t AS SELECT 1 AS n' }, { continuous: { paused: true } }],
    ['/destinations/d', { webhook: 'http://127.0.0.1:1' }, { name: 'other' }],
    ['/rules/r', { constraint: 'id > 0' }, { version: 7 }],
  ])('takes back what GET gives for %s, and warns of an edit that has no effect', async (route, body, edit) => {
    expect(await messages(route, body)).toEqual([]);
    const view = () => world.api.ok('GET', route);
    expect(await messages(route, await view())).toEqual([]);
    expect(await messages(route, { ...(await view()), ...edit })).toEqual([
      expect.stringContaining(`"${Object.keys(edit).join()}" can't be set`),
    ]);
  });

  it("warns of a deploy's variable that nothing uses", async () => {
    const body = { files: projectFiles(medallion()), variables: { landing: 'x' } };
    expect(await messages('/projects/test', body)).toEqual([expect.stringContaining('nothing uses ${landing}')]);
  });

  it('makes a dry run, wherever in the request it is asked for', async () => {
    await load();
    await world.api.ok('POST', '/tables/bronze/retract?dry_run=true', { file: 'in/1.csv', reason: 'A try' });
    expect(await world.api.values('bronze')).toEqual([1]);
    await world.api.ok('PUT', '/jobs/job', JOB);
    await world.api.ok('DELETE', '/jobs/job', { dry_run: true });
    expect((await world.api.request('GET', '/jobs/job')).status).toBe(200);
    await world.api.ok('DELETE', '/jobs/job', { reason: 'Not needed' });
    expect((await world.api.ok('GET', '/audit')).items[0]).toMatchObject({
      action: 'job.delete',
      reason: 'Not needed',
    });
  });

  it('warns of a query, a body or a header that the route does not read', async () => {
    await world.api.ok('PUT', '/jobs/job', JOB);
    const key = { 'idempotency-key': 'k' };
    expect(await warningOf('GET', '/pipelines?limit=1')).toBe('This route reads no query, so "limit" had no effect.');
    expect(await warningOf('GET', '/jobs?limit=1&tag=a')).toBe(
      `This route doesn't read "limit", so that had no effect.`,
    );
    expect(await warningOf('GET', '/jobs?tag=a')).toBe('');
    expect(await warningOf('POST', '/jobs/job/pause', {}, key)).toContain('takes no Idempotency-Key');
    expect(await warningOf('POST', '/jobs/job/runs', {}, key)).toBe('');
    expect(await warningOf('DELETE', '/jobs/none', { cascade: true })).toContain('"cascade" had no effect');
  });

  it('warns of each flag that has no effect, and of no other', async () => {
    const { id } = await load();
    const warnings = async (...args: string[]) =>
      (await command(world, ...args)).stderr.split('\n').filter((line) => line.startsWith('warning: '));
    for (const [args, words] of [
      [['runs', id, '--state', 'failed'], '--state has no effect'],
      [['runs', '--job', 'a', '--job', 'b'], '--job is given more than once'],
      [['tables', '--reason', 'x'], '--reason has no effect'],
      [['hold', '--table-version', '0'], '--table-version has no effect'],
      [['evidence', 'gold', '--table-version', '0', '--as-of', '2020-01-01'], 'as_of has no effect beside version'],
      [['run', 'nightly', '--force'], 'force has no effect without a full refresh'],
      [['run', 'nightly', '--allow-commands'], '--allow-commands has no effect'],
    ] as const)
      expect(await warnings(...args)).toEqual([expect.stringContaining(words)]);

    const all = ['--only', 'ingest', '--only', 'validate', '--full-refresh', '--full-refresh', 'bronze', '--force'];
    expect(await command(world, 'run', 'nightly', ...all, '--reason', 'x')).toMatchObject({
      status: 0,
      stderr: expect.not.stringContaining('warning'),
    });
    vi.stubEnv('TIDEGATE_TOKN', 'x');
    expect(await warnings('runs')).toEqual([expect.stringContaining('Did you mean TIDEGATE_TOKEN?')]);
  });

  it('warns of a pipeline in Python, which it does not run', async () => {
    world.folder.write({ ...projectFiles(medallion()), 'pipelines/extra.py': 'import dlt' });
    expect((await command(world, 'check')).stderr).toContain('pipelines/extra.py has no effect');
  });
});
