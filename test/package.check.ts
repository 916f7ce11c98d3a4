// Installs Tidegate as users do, outside the checkout. It needs the npm registry, so it is not part of `npm test`.
import { execFileSync, spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, expect, it, onTestFinished } from 'vitest';
import { printed, stop } from './support/private.servers.js';

const root = path.resolve(import.meta.dirname, '..');
const scratch = mkdtempSync(path.join(tmpdir(), 'tidegate-package-'));
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(TIDEGATE_|npm_(?!config_))/.test(name)),
);
const run = (cwd: string, program: string, ...args: string[]) =>
  execFileSync(program, args, { cwd, env, encoding: 'utf8' });

afterAll(() => rmSync(scratch, { recursive: true, force: true }));

it.each([
  ['a tarball', () => path.join(scratch, run(root, 'npm', 'pack', '--silent', '--pack-destination', scratch).trim())],
  ['a git URL', () => `git+${pathToFileURL(root).href}`],
])('runs the example when installed from %s', async (name, source) => {
  const folder = path.join(scratch, name);
  mkdirSync(folder);
  writeFileSync(path.join(folder, 'package.json'), '{}');
  run(folder, 'npm', 'install', '--prefer-offline', source());
  const tidegate = path.join(folder, 'node_modules/.bin/tidegate');
  run(folder, tidegate, 'init');
  const typed =
    "import { view } from 'tidegate';\nview('one', 'SELECT 1 AS n').expect('r', 'n = 1', { warnAbove: '1%' });\n";
  writeFileSync(path.join(folder, 'pipelines/typed.ts'), typed);
  run(
    folder,
    path.join(root, 'node_modules/.bin/tsc'),
    '--noEmit',
    '--strict',
    '--module',
    'preserve',
    'pipelines/typed.ts',
  );
  expect(run(folder, tidegate, 'check')).toContain('4 pipelines');
  expect(run(folder, tidegate, 'run', 'nightly')).toContain('of nightly: SUCCESS');

  const server = spawn(tidegate, ['serve', '--port', '0'], { cwd: folder, env });
  onTestFinished(() => stop(server, 'SIGTERM'));
  const [, url = ''] = /once: (\S+)\/#sign-in=/.exec(await printed(server, /worker is ready/)) ?? [];
  const [script = ''] = /\/assets\/[\w-]+\.js/.exec(await (await fetch(url)).text()) ?? [];
  expect((await fetch(url + script)).headers.get('content-type')).toContain('javascript');
});

it("plays the demo's history, which ends in a failed night", () => {
  const script = `const bank = await (await import('./dist/history.js')).playHistory(new AbortController().signal);
    const answer = await fetch(bank.server.api.url + '/api/v1/overview', { headers: { authorization: 'Bearer ' + bank.token } });
    console.log(await answer.text());
    await bank.close();`;
  const { failed_runs, workers, jobs } = JSON.parse(run(root, process.execPath, '--input-type=module', '-e', script));
  expect([failed_runs, workers]).toMatchObject([[{ task: 'validate', trigger: 'schedule' }], 1]);
  expect(new Set(jobs.items[0].runs.map(({ created_at }) => created_at.slice(0, 10))).size).toBe(20);
});

it('plays the demo', () => {
  expect(run(root, 'npm', 'run', 'demo')).toMatch(
    /SUCCESS in[^]*Held back: publish[^]*"event": "validation_failed"[^]*SUCCESS, after 1 repair/,
  );
});
