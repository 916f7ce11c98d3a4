import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { cpSync, existsSync, mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import pg from 'pg';
import { describe, inject, onTestFinished } from 'vitest';
import { printed, stop } from './private.servers.js';

export const ROOT = path.resolve(import.meta.dirname, '../..');
export const SHARED = path.resolve(ROOT, '../shared');
export const hasShared = existsSync(path.join(SHARED, 'taxi'));
export const hasServers = inject('servers') !== null;

/** Whether the longest checks are left out, as they are in CI, which must end within an hour on two cores. */
export const isShortRun = process.env.TIDEGATE_TEST_SHORT === '1';

export type Mode = 'embedded' | 'servers';

/** Runs the same tests with embedded state, and on PostgreSQL and Redis. */
export function inBothModes(name: string, tests: (mode: Mode) => void): void {
  describe(`${name} (embedded)`, () => tests('embedded'));
  describe.skipIf(!hasServers)(`${name} (servers)`, () => tests('servers'));
}

/**
 * The same, for the many tests whose subject doesn't differ between the modes. `npm test` runs them in the quickest
 * mode that the machine has, and `npm run test:embedded` in the other.
 */
export function inEachMode(name: string, tests: (mode: Mode) => void): void {
  const mode = hasServers && process.env.MODE !== 'embedded' ? 'servers' : 'embedded';
  describe(`${name} (${mode === 'servers' ? mode : 'embedded state'})`, () => tests(mode));
}

/** The tests must never reach a server that this shell is set up for. */
export const CLEAN_ENV = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !name.startsWith('TIDEGATE_')),
);

export async function createDatabase(template = 'migrated'): Promise<string> {
  const [{ postgres }, name] = [inject('servers')!, `test_${randomUUID().replaceAll('-', '')}`];
  const client = new pg.Client(postgres);
  await client.connect();
  await client.query(`CREATE DATABASE ${name} TEMPLATE ${template}`).finally(() => client.end());
  return `${postgres}/${name}`;
}

/** A project folder with state of its own, and the settings that lead to it. */
export class ProjectFolder {
  // Its name holds what would upset a careless glob, a quote or a partition reader.
  readonly path = mkdtempSync(path.join(inject('scratch'), "it's [a] k=v "));
  env: Record<string, string> = { TIDEGATE_PORT: '0', TIDEGATE_SETTLE_MS: '0', TIDEGATE_FAILED_SIGN_INS: '1000' };
  /** The checkout whose build is run. A benchmark sets it to that of a release. */
  checkout = ROOT;

  static async create(mode: Mode, env: Record<string, string> = {}): Promise<ProjectFolder> {
    const folder = new ProjectFolder();
    if (mode === 'embedded')
      cpSync(path.join(inject('scratch'), 'template'), folder.file('.tidegate'), { recursive: true });
    else {
      const url = await createDatabase();
      const client = new pg.Client(url);
      await client.connect();
      // Copies share one Redis, where the installation's id keeps them apart.
      await client.query('UPDATE installation SET id = gen_random_uuid()').finally(() => client.end());
      Object.assign(folder.env, { TIDEGATE_DATABASE_URL: url, TIDEGATE_REDIS_URL: inject('servers')!.redis });
    }
    Object.assign(folder.env, env);
    return folder;
  }

  file(...parts: string[]): string {
    return path.join(this.path, ...parts);
  }

  write(files: Record<string, string | Buffer>): void {
    for (const [name, content] of Object.entries(files)) {
      mkdirSync(path.dirname(this.file(name)), { recursive: true });
      writeFileSync(this.file(name), content);
    }
  }

  /** Starts a process that ends with the test. */
  spawn(script: string, args: string[], env: Record<string, string> = {}) {
    const child = spawn(process.execPath, [path.join(this.checkout, script), ...args], {
      cwd: this.path,
      env: { ...CLEAN_ENV, ...this.env, ...env },
    });
    onTestFinished(() => stop(child, 'SIGKILL'));
    return child;
  }

  /** Runs the built command to its end. */
  async cli(args: string[], env: Record<string, string> = {}) {
    const child = this.spawn('dist/tidegate.cjs', args, env);
    const output = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr'] as const)
      child[name].setEncoding('utf8').on('data', (text) => (output[name] += text));
    const [status] = await once(child, 'close');
    return { status, ...output, json: args.includes('--json') ? JSON.parse(output.stdout) : undefined };
  }

  /** Starts `serve` or `worker`, and waits until it is ready. */
  async start(...args: string[]) {
    const child = this.spawn('dist/tidegate.cjs', args);
    const output = await printed(child, /worker is ready|wait for a worker/);
    return { child, output, url: /serving (\S+),/.exec(output)?.[1] ?? '' };
  }
}
