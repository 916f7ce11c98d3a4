import { mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { expect } from 'vitest';
import type { Api } from '../support/api.js';
import { Visitor } from '../support/oidc.provider.js';
import { printed } from '../support/private.servers.js';
import type { InstalledCommand } from './installed.command.js';
import { leaveTableBehind } from './project.js';

/**
 * Runs each command beside a server that has just started on the tour's project, and expects each to succeed. Returns
 * the commands that it ran. A new command needs a `run` here. `serve` and `worker`, which don't end, are started apart.
 */
export async function runEveryCommand(tidegate: InstalledCommand, api: Api): Promise<Set<string>> {
  const ran = new Set<string>();

  /** `command` is its name in `--help`, with its group's. */
  async function run(command: string, ...args: string[]): Promise<string> {
    const { status, stdout, stderr } = await tidegate.run([...command.split(' '), ...args]);
    expect(status, `tidegate ${command} ${args.join(' ')}:\n${stdout}${stderr}`).toBe(0);
    ran.add(command);
    return stdout;
  }
  const json = async (command: string, ...args: string[]) => JSON.parse(await run(command, ...args, '--json'));
  const why = ['--reason', 'A test'];

  // Projects and runs
  await run('init', 'example');
  await run('check');
  await run('deploy');
  await run('run', 'nightly');
  const failed = await api.run('failing');
  expect(await run('logs', failed.id, 'step')).toContain('mended');
  writeFileSync(path.join(tidegate.folder, 'mended'), '');
  await run('repair', failed.id);
  await run('cancel', (await api.start('waiting')).id);
  await run('runs');
  await run('jobs');
  await run('pause', 'nightly');
  await run('resume', 'nightly');

  // Before a deploy
  await run('test', '-C', 'example', '--junit', 'junit.xml');
  await run('preview', 'bronze');
  await run('diff');
  await run('schemas');
  await run('completion', 'bash');

  // Tables, rules and quarantines
  await run('tables', 'bronze');
  await run('quality');
  expect(await run('evidence', 'bronze')).toContain('<html');
  await run('rules set', 'spare', '--constraint', 'id > 1');
  await run('rules list');
  for (const verb of ['show', 'try', 'delete']) await run(`rules ${verb}`, 'spare');
  await run('quarantine list', 'bronze');
  await run('quarantine export', 'bronze');
  await run('quarantine replay', 'bronze', '--where', 'id = 2', '--set', 'amount=20');
  await run('quarantine discard', 'bronze', ...why);
  await run('retract', 'bronze', '--file', 'in/2.csv', ...why);
  expect((await json('sql', 'SELECT id FROM bronze ORDER BY id')).rows).toEqual([[1], [2]]);

  // The past
  await run('correct', 'bronze', '--where', 'id = 1', '--set', 'amount=11', ...why);
  await run('erase', 'bronze', '--column', 'id', '--value', '2', '--force', ...why);
  await run('rewind', 'bronze', '--to', '0', '--force', ...why);
  await run('backfill', 'nightly', '--from', '2026-01-01', '--to', '2026-01-02');
  for (const command of ['erasures', 'backfills']) await run(command);
  await run('drop', await leaveTableBehind(api));

  // Alerts and access
  const alertId = (await json('alerts list')).items[0].alert_id;
  await run('alerts dismiss', alertId, '--to', 'dead');
  await run('alerts resend', alertId, '--to', 'hook');
  await run('alerts test', 'hook');
  await run('tokens create', 'spare', '--role', 'viewer');
  await run('tokens list');
  await run('tokens revoke', 'spare');
  await run('audit');
  const person = { TIDEGATE_URL: api.url, XDG_CONFIG_HOME: path.join(tidegate.folder, 'config') };
  const login = tidegate.spawn(['login'], person);
  const signedIn = printed(login, /Signed in as/);
  await new Visitor().visit(/http:\S+/.exec(await printed(login, /challenge=\w+\n/))![0]);
  await signedIn;
  expect((await tidegate.run(['logout'], person)).stdout).toContain('Signed out');
  ran.add('login').add('logout');

  // Upkeep and health
  await run('hold', 'bronze', ...why);
  for (const command of ['upkeep', 'verify', 'doctor', 'workers']) await run(command);
  await run('backup', 'all.tar');
  mkdirSync(path.join(tidegate.folder, 'restored'));
  await run('restore', 'all.tar', '-C', 'restored');
  return ran;
}
