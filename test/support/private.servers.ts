import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { freePort } from './free.port.js';

const DEBIAN_POSTGRES = '/usr/lib/postgresql';

export function findProgram(name: string): string | undefined {
  const debian = existsSync(DEBIAN_POSTGRES)
    ? readdirSync(DEBIAN_POSTGRES).map((version) => path.join(DEBIAN_POSTGRES, version, 'bin'))
    : [];
  return [...debian.reverse(), ...(process.env.PATH ?? '').split(path.delimiter)]
    .map((folder) => path.join(folder, name))
    .find(existsSync);
}

/** Resolves to all that the process has printed, once that matches. */
export function printed(child: ChildProcess, pattern: RegExp): Promise<string> {
  let [output, isDone] = ['', false];
  return new Promise((resolve, reject) => {
    const read = (chunk) => {
      if (isDone) return;
      output += String(chunk);
      if ((isDone = pattern.test(output))) resolve(output);
    };
    child.stdout?.on('data', read);
    child.stderr?.on('data', read);
    child
      .once('error', reject)
      .once('close', () => reject(new Error(`It ended before printing ${pattern.source}:\n${output}`)));
  });
}

export async function stop(child: ChildProcess, signal: NodeJS.Signals = 'SIGTERM'): Promise<void> {
  if (child.exitCode !== null || child.signalCode !== null) return;
  child.kill(signal);
  await once(child, 'exit');
}

export async function startPostgres(isDurable = false) {
  const folder = mkdtempSync(path.join(tmpdir(), 'tidegate-postgres-'));
  // PostgreSQL refuses to run as root.
  const user = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : undefined;
  if (user) chownSync(folder, user.uid, user.gid);
  const options = { cwd: folder, ...user };
  execFileSync(
    findProgram('initdb')!,
    ['-D', 'data', '-U', 'postgres', '-A', 'trust', '-E', 'UTF8', '--no-locale', '--no-sync'],
    options,
  );
  const port = await freePort();
  const settings = [
    'listen_addresses=127.0.0.1',
    'unix_socket_directories=',
    `fsync=${isDurable}`,
    'max_connections=300',
  ];
  const start = () =>
    spawn(
      findProgram('postgres')!,
      ['-D', 'data', '-p', String(port), ...settings.flatMap((each) => ['-c', each])],
      options,
    );
  let child = start();
  await printed(child, /ready to accept connections/);
  return {
    url: `postgres://postgres@127.0.0.1:${port}`,
    port,
    /** SIGQUIT is a crash, after which it recovers from its log. */
    async restart(signal: 'SIGINT' | 'SIGQUIT', meanwhile: () => Promise<unknown>) {
      await stop(child, signal);
      await meanwhile();
      await printed((child = start()), /ready to accept connections/);
    },
    async stop() {
      await stop(child, 'SIGINT');
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

export async function startRedis(port?: number) {
  port ??= await freePort();
  const child = spawn(findProgram('redis-server')!, ['--bind', '127.0.0.1', '--port', String(port), '--save', ''], {
    cwd: tmpdir(),
  });
  await printed(child, /Ready to accept connections/);
  return { url: `redis://127.0.0.1:${port}`, port, stop: () => stop(child, 'SIGKILL') };
}
