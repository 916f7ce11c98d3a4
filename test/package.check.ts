// Installs Tidegate as users do, outside the checkout. It needs the npm registry, so it is not part of `npm test`.
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { runEveryCommand } from './package/command.tour.js';
import { InstalledCommand, USER_ENV } from './package/installed.command.js';
import { tourFiles } from './package/project.js';
import { callEveryRoute, documentedRoutes } from './package/route.tour.js';
import { Api } from './support/api.js';
import { TestProvider } from './support/oidc.provider.js';
import { startPostgres } from './support/private.servers.js';
import { startReceiver } from './support/receivers.js';

const TOKEN = 'the-token-of-the-package-tests';
const root = path.resolve(import.meta.dirname, '..');
const scratch = mkdtempSync(path.join(tmpdir(), 'tidegate-package-'));
const run = (cwd: string, program: string, ...args: string[]) =>
  execFileSync(program, args, { cwd, env: USER_ENV, encoding: 'utf8' });
const readJson = (...parts: string[]) => JSON.parse(readFileSync(path.join(...parts), 'utf8'));
const programIn = (folder: string) => path.join(folder, 'node_modules/.bin/tidegate');

afterAll(() => rmSync(scratch, { recursive: true, force: true }));

function install(name: string, source: string): string {
  const folder = path.join(scratch, name);
  mkdirSync(folder);
  writeFileSync(path.join(folder, 'package.json'), '{}');
  run(folder, 'npm', 'install', '--prefer-offline', source);
  return folder;
}

async function expectExampleToRun(folder: string) {
  const tidegate = programIn(folder);
  run(folder, tidegate, 'init');
  const typed =
    "import { view } from 'tidegate';\nview('one', 'SELECT 1 AS n').expect('r', 'n = 1', { warnAbove: '1%' });\n";
  writeFileSync(path.join(folder, 'pipelines/typed.ts'), typed);
  const tsc = path.join(root, 'node_modules/.bin/tsc');
  run(folder, tsc, '--noEmit', '--strict', '--module', 'preserve', 'pipelines/typed.ts');
  expect(run(folder, tidegate, 'check')).toContain('4 pipelines');
  expect(run(folder, tidegate, 'run', 'nightly')).toContain('of nightly: SUCCESS');

  const { url } = await new InstalledCommand(tidegate, folder).start(['serve', '--port', '0']);
  const [script = ''] = /\/assets\/[\w-]+\.js/.exec(await (await fetch(url)).text()) ?? [];
  expect((await fetch(url + script)).headers.get('content-type')).toContain('javascript');
}

/** Installs ignore our lock file, and the AWS SDK's newer releases drop Node 20. So the package carries its own. */
function expectLockedAwsSdk(folder: string) {
  const locked = Object.entries<any>(readJson(root, 'package-lock.json').packages);
  const sdk = locked.filter(([place]) => /^node_modules\/@(?:aws-sdk|smithy)\/[^/]+$/.test(place));
  expect(sdk.length).toBeGreaterThan(2);
  for (const [place, { version }] of sdk)
    expect(readJson(folder, 'node_modules/tidegate', place, 'package.json').version, place).toBe(version);
}

describe('installed from a tarball', () => {
  let installed: string;
  beforeAll(() => {
    const tarball = run(root, 'npm', 'pack', '--silent', '--pack-destination', scratch).trim();
    installed = install('tarball', path.join(scratch, tarball));
  });

  /** Serves the tour's project from a folder of its own. */
  async function serveTour(name: string) {
    const hook = await startReceiver();
    const folder = path.join(scratch, name);
    for (const [file, text] of Object.entries(tourFiles(hook.url))) {
      mkdirSync(path.dirname(path.join(folder, file)), { recursive: true });
      writeFileSync(path.join(folder, file), text);
    }
    const provider = await new TestProvider().start();
    onTestFinished(() => provider.stop());
    const tidegate = new InstalledCommand(programIn(installed), folder, { TIDEGATE_ADMIN_TOKEN: TOKEN });
    const { url } = await tidegate.start(['serve', '--allow-commands'], provider.env);
    return { tidegate, url, hookUrl: hook.url };
  }

  it('runs the example', () => expectExampleToRun(installed));

  it('has the AWS SDK that was tested', () => expectLockedAwsSdk(installed));

  it('lists the packages that it bundles, for scanners', () => {
    const dist = path.join(installed, 'node_modules/tidegate/dist');
    const listed = readJson(dist, 'sbom.cdx.json').components.map(({ name, version }) => `${name} ${version}`);
    const licensed = ['licenses.md', 'console/licenses.md'].flatMap((file) => {
      const headings = readFileSync(path.join(dist, file), 'utf8').matchAll(/^## (\S+) (?:- )?(\d+\.\d+\.\S+)/gm);
      return [...headings].map(([, name, version]) => `${name} ${version}`);
    });
    expect(licensed.join()).toMatch(/\bexpress \d.*\breact \d/);
    expect(licensed.filter((each) => !listed.includes(each))).toEqual([]);
  });

  it('answers every route of its OpenAPI document', async () => {
    const { url, hookUrl } = await serveTour('routes');
    const called = await callEveryRoute(url, TOKEN, hookUrl);
    const uncalled = (await documentedRoutes(url)).filter((route) => !called.has(route));
    expect(uncalled, 'Add a call for each of these routes to test/package/route.tour.ts').toEqual([]);
  });

  it('has a client whose types hold, and that runs a job', async () => {
    const { url } = await serveTour('client');
    const program = `import { TidegateClient } from 'tidegate/client';
      const client = new TidegateClient({ url: '${url}', token: '${TOKEN}' });
      const run = await client.wait(await client.start('nightly'));
      console.log(run.state);
      // @ts-expect-error A run has no such field.
      void run.status;`;
    writeFileSync(path.join(installed, 'night.mts'), program);
    run(installed, path.join(root, 'node_modules/.bin/tsc'), '--strict', '--module', 'nodenext', 'night.mts');
    expect(run(installed, process.execPath, 'night.mjs')).toBe('SUCCESS\n');
  });

  it('runs every command', async () => {
    const { tidegate, url } = await serveTour('commands');
    const ran = await runEveryCommand(tidegate, new Api(url, TOKEN));

    const postgres = await startPostgres();
    onTestFinished(() => postgres.stop());
    await tidegate.start(['worker'], {
      TIDEGATE_DATABASE_URL: `${postgres.url}/postgres`,
      TIDEGATE_LAKE: 'shared-lake',
    });
    ran.add('serve').add('worker');

    const unrun = (await tidegate.commands()).filter((command) => !ran.has(command));
    expect(unrun, 'Add a run of each of these commands to test/package/command.tour.ts').toEqual([]);
  });
});

it('runs the example, with the AWS SDK that was tested, when installed from a git URL', async () => {
  const folder = install('git', `git+${pathToFileURL(root).href}`);
  expectLockedAwsSdk(folder);
  await expectExampleToRun(folder);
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
