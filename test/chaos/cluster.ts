import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync } from 'node:fs';
import { connect, createServer, type Socket } from 'node:net';
import path from 'node:path';
import { onTestFinished } from 'vitest';
import { freePort } from '../support/free.port.js';
import { printed, stop } from '../support/private.servers.js';
import { CLEAN_ENV, type ProjectFolder, ROOT } from '../support/project.folder.js';

/** A process's way to PostgreSQL or Redis, which can be cut. */
class Link {
  isOpen = true;
  private readonly sockets = new Set<Socket>();

  async listen(target: number): Promise<number> {
    const server = createServer({ noDelay: true }, (near) => {
      if (!this.isOpen) return void near.destroy();
      const far = connect({ port: target, host: '127.0.0.1', noDelay: true });
      for (const [from, to] of [
        [near, far],
        [far, near],
      ] as const) {
        this.sockets.add(from);
        from
          .on('error', () => undefined)
          .on('close', () => this.sockets.delete(from) && to.destroySoon())
          .pipe(to);
      }
    }).listen(0, '127.0.0.1');
    await once(server, 'listening');
    onTestFinished(() => void server.close());
    return (server.address() as { port: number }).port;
  }

  cut(): void {
    this.isOpen = false;
    for (const socket of this.sockets) socket.destroy();
  }
}

/** A control plane or a worker. As under a supervisor, it is started again whenever it ends. */
export class Member {
  child!: ChildProcess;
  url = '';
  readonly links = [new Link(), new Link()] as const;
  /** Ends that nobody asked for, after it had started. */
  readonly crashes: string[] = [];
  isReady = false;
  /** The end of what it printed before it last failed to start. */
  failedStart = '';
  private isRetired = false;

  constructor(
    readonly name: string,
    private readonly folder: ProjectFolder,
  ) {}

  async start(args: string[], ports: { postgres: number; redis: number }): Promise<this> {
    const env = {
      TIDEGATE_PORT: String(await freePort()),
      TIDEGATE_DATABASE_URL: `postgres://postgres@127.0.0.1:${await this.links[0].listen(ports.postgres)}/postgres`,
      TIDEGATE_REDIS_URL: `redis://127.0.0.1:${await this.links[1].listen(ports.redis)}`,
    };
    this.url = `http://127.0.0.1:${env.TIDEGATE_PORT}`;
    const launch = async () => {
      const child = (this.child = spawn(process.execPath, [path.join(ROOT, 'dist/tidegate.cjs'), ...args], {
        cwd: this.folder.path,
        env: { ...CLEAN_ENV, ...this.folder.env, ...env },
      }));
      let tail = '';
      child.stderr.on('data', (text) => {
        tail = (tail + String(text)).slice(-3000);
        if (process.env.CHAOS_LOG)
          appendFileSync(process.env.CHAOS_LOG, String(text).replace(/^(?=.)/gm, `${this.name} `));
      });
      child.once('close', (code) => {
        if (this.isReady && code) this.crashes.push(`${this.name} exited with ${code}: ${tail}`);
        if (!this.isReady) this.failedStart = tail;
        this.isReady = false;
        if (!this.isRetired) void launch();
      });
      this.isReady = await printed(child, /worker is ready|wait for a worker/).then(Boolean, () => false);
    };
    await launch();
    return this;
  }

  retire(): Promise<void> {
    this.isRetired = true;
    return stop(this.child, 'SIGKILL');
  }
}
