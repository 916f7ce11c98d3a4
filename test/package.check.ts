// Installs Tidegate as users do, outside the checkout. It needs the npm registry, so it is not part of `npm test`.
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, expect, it } from 'vitest';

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
])('runs the example when installed from %s', (name, source) => {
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
});

it('plays the demo', () => {
  expect(run(root, 'npm', 'run', 'demo')).toMatch(
    /SUCCESS in[^]*Held back: publish[^]*"event": "validation_failed"[^]*SUCCESS, after 1 repair/,
  );
});
