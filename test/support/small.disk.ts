import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, mkdirSync, rmSync, statSync, truncateSync } from 'node:fs';
import path from 'node:path';
import { onTestFinished } from 'vitest';
import { printed, stop } from './private.servers.js';
import { CLEAN_ENV, type ProjectFolder, ROOT } from './project.folder.js';

const PRIVATE_MOUNTS = ['--map-root-user', '--mount'];

/** Linux lets any user mount a disk in memory that only their own processes see, unless that is turned off. */
export const hasSmallDisks = spawnSync('unshare', [...PRIVATE_MOUNTS, 'true']).status === 0;

/** Mounts a disk of this size on a folder of the project, for the commands that are started through what it returns. */
export async function mountSmallDisk(folder: ProjectFolder, name: string, megabytes: number) {
  const mountPoint = folder.file(name);
  mkdirSync(mountPoint, { recursive: true });
  const script = `mount -t tmpfs -o size=${megabytes}m small "$0" && echo mounted && exec cat`;
  const holder = spawn('unshare', [...PRIVATE_MOUNTS, 'sh', '-c', script, mountPoint]);
  onTestFinished(() => stop(holder, 'SIGKILL'));
  await printed(holder, /mounted/);
  const filler = path.join(`/proc/${holder.pid}/root`, mountPoint, 'filler');

  function spawnCommand(args: string[]) {
    const enter = ['--target', String(holder.pid), '--user', '--mount', '--preserve-credentials'];
    const command = [process.execPath, path.join(ROOT, 'dist/tidegate.cjs'), '-C', folder.path, ...args];
    const child = spawn('nsenter', [...enter, ...command], { env: { ...CLEAN_ENV, ...folder.env } });
    onTestFinished(() => stop(child, 'SIGKILL'));
    return child;
  }

  return {
    fill(megabytesLeft = 0): void {
      try {
        for (const block = Buffer.alloc(2 ** 20); ;) appendFileSync(filler, block);
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== 'ENOSPC') throw error;
      }
      truncateSync(filler, statSync(filler).size - megabytesLeft * 2 ** 20);
    },
    makeRoom: () => rmSync(filler),
    async cli(...args: string[]) {
      const child = spawnCommand(args);
      let text = '';
      for (const stream of [child.stdout, child.stderr])
        stream.setEncoding('utf8').on('data', (more) => (text += more));
      const [status] = await once(child, 'close');
      return { status, text };
    },
    async serve() {
      const child = spawnCommand(['serve']);
      const output = await printed(child, /worker is ready/);
      return { child, url: /serving (\S+),/.exec(output)?.[1] ?? '' };
    },
  };
}
