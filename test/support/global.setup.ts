import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { Database } from '@tidegate/database';
import { connectToPostgres } from '@tidegate/queue';
import { build } from 'esbuild';
import pg from 'pg';
import type { TestProject } from 'vitest/node';
import { findChromium } from '../../scripts/browser.js';
import { decoratorMetadata } from '../../scripts/decorators.js';
import { findProgram, startPostgres, startRedis } from './private.servers.js';

declare module 'vitest' {
  interface ProvidedContext {
    scratch: string;
    servers: { postgres: string; redis: string } | null;
    deltaPython: string | null;
  }
}

/** Migrates a database, so that each test can start from a copy. */
async function migrate(location) {
  const database = await Database.open(location, (_, error) => console.error(error));
  await (await connectToPostgres((schema) => database.createPool(schema))).close();
  await database.close();
}

function note(isThere: boolean, what: string, required = process.env.TIDEGATE_TEST_REQUIRE_ALL) {
  if (!isThere && required) throw new Error(`${what} is required, and missing.`);
  if (!isThere) console.warn(`SKIPPING the tests that need ${what}. See docs/development.md.`);
  return isThere;
}

export default async function setup(project: TestProject) {
  const hasServers = note(['postgres', 'initdb', 'redis-server'].every(findProgram), 'PostgreSQL and Redis');
  const python = process.env.TIDEGATE_TEST_PYTHON ?? 'python3';
  const hasDelta = note(
    spawnSync(python, ['-c', 'import deltalake, pyarrow, xlsxwriter']).status === 0,
    "Python's deltalake and xlsxwriter",
  );
  note(findProgram('curl') !== undefined, 'curl');
  note(findChromium() !== undefined, 'Chromium');
  note(existsSync('../shared/taxi'), 'the data in ../shared', '');

  if (!process.env.TIDEGATE_TEST_SKIP_BUILD) execFileSync(process.execPath, ['scripts/build.js'], { stdio: 'inherit' });
  await build({
    entryPoints: ['test/support/doomed.server.ts'],
    outdir: 'node_modules/.cache/tidegate',
    outExtension: { '.js': '.mjs' },
    bundle: true,
    format: 'esm',
    platform: 'node',
    packages: 'external',
    plugins: [decoratorMetadata],
  });

  const scratch = mkdtempSync(path.join(tmpdir(), 'tidegate-test-'));
  mkdirSync(path.join(scratch, 'template'));
  await migrate({ folder: path.join(scratch, 'template', 'db') });

  const [postgres, redis] = hasServers ? [await startPostgres(), await startRedis()] : [];
  if (postgres) {
    const client = new pg.Client(postgres.url);
    await client.connect();
    await client.query('CREATE DATABASE migrated').finally(() => client.end());
    await migrate({ url: `${postgres.url}/migrated`, leaseSeconds: 30 });
  }
  project.provide('scratch', scratch);
  project.provide('servers', postgres && redis ? { postgres: postgres.url, redis: redis.url } : null);
  project.provide('deltaPython', hasDelta ? python : null);

  return async () => {
    await postgres?.stop();
    await redis?.stop();
    rmSync(scratch, { recursive: true, force: true });
  };
}
