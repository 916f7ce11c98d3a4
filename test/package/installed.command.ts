import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { onTestFinished } from 'vitest';
import { printed, stop } from '../support/private.servers.js';

/** Without this shell's settings of Tidegate, and without what `npm run` says about this checkout. */
export const USER_ENV = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(TIDEGATE_|npm_(?!config_))/.test(name)),
);

/** The `tidegate` command of an install, in one project folder. */
export class InstalledCommand {
  constructor(
    private readonly program: string,
    readonly folder: string,
    private readonly env: Record<string, string> = {},
  ) {}

  async run(args: string[], env: Record<string, string> = {}) {
    const child = this.spawn(args, env);
    const output = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr'] as const)
      child[name].setEncoding('utf8').on('data', (text) => (output[name] += text));
    const [status] = await once(child, 'close');
    return { status, ...output };
  }

  /** Starts `serve` or `worker` until the test ends, and waits until it is ready. */
  async start(args: string[], env: Record<string, string> = {}) {
    const output = await printed(this.spawn(args, env), /worker is ready/);
    return { url: /serving (\S+),/.exec(output)?.[1] ?? '' };
  }

  /** The commands that `--help` lists, such as `run` and `alerts test`. One that only groups others is left out. */
  async commands(parent: string[] = []): Promise<string[]> {
    const [, section = ''] = (await this.run([...parent, '--help'])).stdout.split('\nCommands:\n');
    const names = [...section.matchAll(/^ {2}([a-z][\w-]*)/gm)]
      .map(([, name]) => name!)
      .filter((name) => name !== 'help');
    if (names.length === 0) return [parent.join(' ')];
    const found: string[] = [];
    for (const name of names) found.push(...(await this.commands([...parent, name])));
    return found;
  }

  spawn(args: string[], env: Record<string, string>) {
    const child = spawn(this.program, args, { cwd: this.folder, env: { ...USER_ENV, ...this.env, ...env } });
    onTestFinished(() => stop(child));
    return child;
  }
}
