import { Scheduler } from '@tidegate/schedules';
import { expect, it, vi } from 'vitest';
import { command } from './support/command.js';
import { inEachMode } from './support/project.folder.js';
import { copies, projectFiles, tasksOf } from './support/projects.js';
import { startReceiver } from './support/receivers.js';
import { settableClock, useWorld } from './support/world.js';

inEachMode('targets', (mode) => {
  const clock = settableClock();
  const world = useWorld(mode, { clock });
  function writeProject(targets: object) {
    const nightly = {
      tasks: tasksOf('p'),
      schedule: { cron: '* * * * *' },
      alerts: [{ events: ['run_succeeded'], to: ['hook'] }],
    };
    const extra = { targets, variables: { place: 'base' }, destinations: { hook: { webhook: '${secret.UNSET}' } } };
    world.folder.write(
      projectFiles({ pipelines: { p: copies('t', "(SELECT '${place}' AS id)") }, jobs: { nightly }, extra }),
    );
  }
  const DEV = { default: true, mode: 'development', variables: { place: 'dev' } };

  it('give each its variables, and a development target no schedule and no alert', async () => {
    writeProject({ dev: DEV, prod: { variables: { place: 'prod' } }, plain: null });
    async function outcomeOf(...flags: string[]) {
      expect((await command(world, 'deploy', ...flags)).status).toBe(0);
      await world.server.get(Scheduler).pass();
      clock.advance(60);
      await world.server.get(Scheduler).pass();
      await world.api.runGreen('nightly');
      return [
        ...(await world.api.values('t')),
        (await world.api.ok('GET', '/runs')).items.length,
        (await world.alerts()).length,
      ];
    }
    expect(await outcomeOf()).toEqual(['dev', 1, 0]);
    expect(await outcomeOf('--target', 'prod', '--force')).toEqual(['prod', 3, 2]);
    for (const flags of [[], ['--target', 'dev']])
      expect(await command(world, 'deploy', ...flags)).toMatchObject({
        status: 2,
        text: expect.stringMatching(/with the target prod.*would turn off the schedule.*--force/),
      });
    expect((await command(world, 'deploy', '--target', 'plain')).text).toContain('replaces_target');
    expect(await outcomeOf('-t', 'dev', '--var', 'place=mine', '--force')).toEqual(['mine', 4, 2]);
    expect((await outcomeOf('-t', 'plain', '--force'))[0]).toBe('base');
  });

  it("go to their own server, with their own token, and never to another target's", async () => {
    const other = await startReceiver((response) =>
      response.end('{"warnings":[],"added":[],"changed":[],"removed":[],"tables":[]}'),
    );
    writeProject({ dev: DEV, prod: { url: world.api.url }, test: { url: other.url, token: '${secret.TEST}' } });
    expect(await command(world, 'deploy')).toMatchObject({
      status: 2,
      text: expect.stringContaining('Add --target prod'),
    });
    vi.stubEnv('TIDEGATE_SECRET_TEST', 'its-own');
    await command(world, 'deploy', '--target', 'test');
    expect(other.requests).toMatchObject([{ headers: { authorization: 'Bearer its-own' }, json: { target: 'test' } }]);
    expect((await world.api.ok('GET', '/jobs')).items).toEqual([]);
  });

  it.each([
    [{ prod: {} }, 'Did you mean "prod"?'],
    [{ prd: { mod: 'development' } }, 'tidegate.yml:'],
    [{ prd: { token: 'plain' } }, 'must be a secret'],
    [{ prd: DEV, other: DEV }, 'one default at most'],
  ])('refuse %j', async (targets, complaint) => {
    writeProject(targets);
    expect(await command(world, 'runs', '--target', 'prd')).toMatchObject({
      status: 2,
      text: expect.stringContaining(complaint),
    });
  });
});
