import { execFileSync, spawn } from 'node:child_process';
import { chownSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import pg from 'pg';
import { onTestFinished } from 'vitest';
import { eventually } from './api.js';
import { freePort } from './free.port.js';
import { findProgram, printed, startPostgres, stop } from './private.servers.js';

/** Debian puts it in a folder that only root has on its PATH. */
const PGBOUNCER = findProgram('pgbouncer') ?? findProgram('../sbin/pgbouncer');

/** Where all programs are required, the tests run without it too, and fail. */
export const hasPgBouncer = PGBOUNCER !== undefined || Boolean(process.env.TIDEGATE_TEST_REQUIRE_ALL);

/** PostgreSQL and PgBouncer refuse to run as root. */
const SERVER_USER = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : undefined;

/** A client that ends with the test. */
export async function connectTo(url: string) {
  const client = new pg.Client(url).on('error', () => undefined);
  await client.connect();
  onTestFinished(() => client.end());
  return Object.assign(client, {
    rows: async (text: string) => (await client.query({ text, rowMode: 'array' })).rows,
  });
}

/** PgBouncer in transaction mode, in front of one database. It gives the URL that leads there, and ends with the test. */
export async function startPgBouncer(target: string, settings: Record<string, string | number> = {}): Promise<string> {
  if (!PGBOUNCER) throw new Error('PgBouncer is required, and missing.');
  const folder = mkdtempSync(path.join(tmpdir(), 'tidegate-pgbouncer-'));
  if (SERVER_USER) chownSync(folder, SERVER_USER.uid, SERVER_USER.gid);
  const port = await freePort();
  const own = { listen_addr: '127.0.0.1', listen_port: port, unix_socket_dir: '', auth_type: 'any' };
  const lines = [
    '[databases]',
    `* = host=127.0.0.1 port=${new URL(target).port} user=postgres`,
    '[pgbouncer]',
    ...Object.entries({ ...own, pool_mode: 'transaction', ...settings }).map(([name, value]) => `${name} = ${value}`),
  ];
  writeFileSync(path.join(folder, 'pgbouncer.ini'), `${lines.join('\n')}\n`);
  const child = spawn(PGBOUNCER, ['pgbouncer.ini'], { cwd: folder, ...SERVER_USER });
  onTestFinished(async () => {
    await stop(child, 'SIGKILL');
    rmSync(folder, { recursive: true });
  });
  await printed(child, /process up/);
  return Object.assign(new URL(target), { port }).href;
}

/** A server of the test's own, for what would change the shared one: roles with fixed names, and TLS. */
export async function startOwnPostgres() {
  const postgres = await startPostgres();
  onTestFinished(() => postgres.stop());
  const url = `${postgres.url}/postgres`;
  return { url, admin: await connectTo(url) };
}

/** A server with a self-signed certificate for the name `localhost`, and the files of that and of an unrelated one. */
export async function startTlsPostgres() {
  const { url, admin } = await startOwnPostgres();
  const folder = String((await admin.rows('SHOW data_directory')).flat()[0]);
  for (const name of ['server', 'unrelated']) {
    const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=localhost';
    const files = `-keyout ${name}.key -out ${name}.crt`;
    execFileSync('openssl', `${request} ${files}`.split(' '), { cwd: folder, stdio: 'pipe', ...SERVER_USER });
  }
  await admin.query('ALTER SYSTEM SET ssl = on');
  await admin.query('SELECT pg_reload_conf()');
  await eventually(async () => (await connectTo(`${url}?sslmode=no-verify`)).end());
  return { url, admin, certificate: path.join(folder, 'server.crt'), unrelated: path.join(folder, 'unrelated.crt') };
}

/** Gives a database the roles and the default privileges of a Supabase project. */
export const AS_ON_SUPABASE = `CREATE ROLE anon; CREATE ROLE authenticated;
  ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON TABLES TO anon, authenticated`;
