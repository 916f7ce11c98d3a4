import { createWriteStream } from 'node:fs';
import { mkdir, rename, rm } from 'node:fs/promises';
import path from 'node:path';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import {
  messageOf,
  type Problem,
  quoteArgument,
  readSettings,
  type Settings,
  systemCodeOf,
  TidegateError,
} from '@tidegate/core';
import type { NamedTarget } from '@tidegate/definitions';
import type { RunView } from '@tidegate/runs';
import { ApiClient } from './client/api.client.js';
import { type Needs, ServerLocator } from './client/server.locator.js';
import { formatForGitHub, formatProblems, type Severity } from './output/problem.formatter.js';
import { printable } from './output/text.js';
import { findTarget } from './target.finder.js';

export interface GlobalOptions {
  folder: string;
  json?: boolean;
  reason?: string;
  target?: string;
}

/** What the commands share: the settings, the way to a server, and the two output streams. */
export class Context {
  exitStatus = 0;
  /** The text of what was sent to be checked, by file, so that an error can show its line. */
  sources: Record<string, string> = {};
  target: NamedTarget | undefined;
  /** Whether the command has put `--reason` in a request. */
  hasUsedReason = false;
  private locator: ServerLocator | undefined;

  /** Whether problems are also written as GitHub's annotations. */
  marksLines = false;

  constructor(private readonly readOptions: () => GlobalOptions) {}

  get options(): GlobalOptions {
    return this.readOptions();
  }

  get settings(): Settings {
    const settings = readSettings(this.options.folder, process.env);
    const { url = settings.url, token } = this.target ?? {};
    return { ...settings, url, token: token ? settings.secrets.fill(token) : settings.token };
  }

  /** Finds the command's target. Call this before the command runs, since `settings` depends on the target. */
  async chooseTarget(): Promise<void> {
    this.target = await findTarget(this.settings, this.targetName, this.sources);
  }

  /** The name of the target that a flag or the environment asks for. It is undefined where the default applies. */
  get targetName(): string | undefined {
    return this.options.target ?? readSettings(this.options.folder, process.env).target;
  }

  /** How to call the command again for the same project. */
  get commandPrefix(): string {
    const { folder, target } = this.options;
    const words = ['tidegate'];
    if (folder !== '.') words.push('-C', quoteArgument(folder));
    if (target) words.push('--target', target);
    return words.join(' ');
  }

  /** The part of a request that says why, for the audit log. Reading this counts as a use of `--reason`. */
  get why(): { reason?: string } {
    this.hasUsedReason = true;
    return { reason: this.options.reason };
  }

  /** A client of the API. The server is found at the first request, and only the `needs` of the first call count. */
  connect(needs: Needs = { worker: false }): ApiClient {
    this.locator ??= new ServerLocator(this.settings, needs, (line) => this.say(line));
    return new ApiClient(this.locator, (message) => this.warn(message));
  }

  /** Cancels the run and throws, if no worker will ever be able to finish it. */
  async cancelIfStuck(run: RunView): Promise<void> {
    await this.locator?.cancelIfStuck(run);
  }

  /** Writes a line of progress, or an error, to standard error. */
  say(text: string): void {
    process.stderr.write(`${text}\n`);
  }

  /** Writes problems with their places. For GitHub they go to standard output too, as commands that mark their lines. */
  sayProblems(severity: Severity, problems: readonly Problem[]): void {
    if (problems.length === 0) return;
    this.say(formatProblems(severity, problems, this.sources));
    if (!this.marksLines || this.options.json) return;
    const folder = path.relative(process.env.GITHUB_WORKSPACE ?? '.', this.settings.folder);
    process.stdout.write(`${formatForGitHub(severity, problems, this.sources, folder)}\n`);
  }

  /** Warns of something that does not stop the command. */
  warn(message: string): void {
    this.say(`warning: ${printable(message)}`);
  }

  /** Writes the command's result to standard output: as JSON with `--json`, and otherwise as `format` gives it. */
  print<Answer>(answer: Answer, format: (answer: Answer) => string): void {
    if (this.options.json) this.printJson(answer);
    else process.stdout.write(`${format(answer)}\n`);
  }

  printJson(answer: unknown): void {
    process.stdout.write(`${JSON.stringify(answer, null, 2)}\n`);
  }

  /** Writes a document to a file or, without one, to standard output. The file appears whole or not at all. */
  async save(content: AsyncIterable<Uint8Array | string>, file: string | undefined, mode?: number): Promise<void> {
    if (file === undefined) {
      try {
        await pipeline(content, process.stdout, { end: false });
      } catch (error) {
        if (systemCodeOf(error) !== 'EPIPE') throw outputFailure(error, 'the output', messageOf(error));
      }
      return;
    }

    const draft = `${file}.${process.pid}.tmp`;
    try {
      await pipeline(content, createWriteStream(draft, { mode, flush: true }));
      await rename(draft, file);
      this.say(`Wrote ${file}`);
    } catch (error) {
      await rm(draft, { force: true });
      if (systemCodeOf(error) !== 'EPIPE') throw outputFailure(error, file, messageOf(error).replace(draft, file));
    }
  }

  /** Writes a text to a file, and makes the file's folder if need be. */
  async saveText(text: string, file: string): Promise<void> {
    await mkdir(path.dirname(file), { recursive: true });
    await this.save(Readable.from([text]), file);
  }

  async close(): Promise<void> {
    await this.locator?.close();
  }
}

function outputFailure(error: unknown, destination: string, cause: string): TidegateError {
  // `fetch` throws a TypeError where the connection breaks during a download.
  if (error instanceof TypeError)
    return new TidegateError('output_failed', 'The server broke off, so this is not whole. Its log has the cause.');
  return new TidegateError('output_failed', `Can't write all of ${destination}: ${cause}`);
}
