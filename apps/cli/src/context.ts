import { createWriteStream } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { messageOf, readSettings, type Settings, systemCodeOf, TidegateError } from '@tidegate/core';
import type { NamedTarget } from '@tidegate/definitions';
import type { RunView } from '@tidegate/runs';
import { ApiClient } from './client/api.client.js';
import { type Needs, ServerLocator } from './client/server.locator.js';
import { printable, quoteArgument } from './output/text.js';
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

  constructor(private readonly readOptions: () => GlobalOptions) {}

  get options(): GlobalOptions {
    return this.readOptions();
  }

  get settings(): Settings {
    const settings = readSettings(this.options.folder, process.env);
    const { url = settings.url, token } = this.target ?? {};
    return { ...settings, url, token: token ? settings.secrets.fill(token) : settings.token };
  }

  /** Call it before anything else. */
  async chooseTarget(): Promise<void> {
    this.target = await findTarget(this.settings, this.targetName, this.sources);
  }

  /** The one that was asked for, and not the default. */
  get targetName(): string | undefined {
    return this.options.target ?? readSettings(this.options.folder, process.env).target;
  }

  /** How to call the command again for the same project. */
  get commandPrefix(): string {
    const { folder, target } = this.options;
    return `tidegate${folder === '.' ? '' : ` -C ${quoteArgument(folder)}`}${target ? ` --target ${target}` : ''}`;
  }

  /** The part of a request that says why, for the audit log. */
  get why(): { reason?: string } {
    this.hasUsedReason = true;
    return { reason: this.options.reason };
  }

  connect(needs: Needs = { worker: false }): ApiClient {
    this.locator ??= new ServerLocator(this.settings, needs, (line) => this.say(line));
    return new ApiClient(this.locator, (message) => this.warn(message));
  }

  /** Throws where the run would be followed for ever. */
  async refuseHopeless(run: RunView): Promise<void> {
    await this.locator?.refuseHopeless(run);
  }

  /** Progress and errors. */
  say(text: string): void {
    process.stderr.write(`${text}\n`);
  }

  /** For something that does not stop the command. */
  warn(message: string): void {
    this.say(`warning: ${printable(message)}`);
  }

  /** The result: the API's answer with `--json`, and otherwise its text. */
  print<Answer>(answer: Answer, format: (answer: Answer) => string): void {
    if (this.options.json) this.printJson(answer);
    else process.stdout.write(`${format(answer)}\n`);
  }

  printJson(answer: unknown): void {
    process.stdout.write(`${JSON.stringify(answer, null, 2)}\n`);
  }

  /** A result that is a document. Its file appears whole or not at all. */
  async save(content: AsyncIterable<Uint8Array | string>, file: string | undefined, mode?: number): Promise<void> {
    const draft = `${file ?? ''}.${process.pid}.tmp`;
    try {
      await pipeline(content, file === undefined ? process.stdout : createWriteStream(draft, { mode, flush: true }), {
        end: file !== undefined,
      });
      if (file === undefined) return;
      await rename(draft, file);
      this.say(`Wrote ${file}`);
    } catch (error) {
      if (file !== undefined) await rm(draft, { force: true });
      if (systemCodeOf(error) === 'EPIPE') return;
      if (error instanceof TypeError)
        throw new TidegateError('output_failed', 'The server broke off, so this is not whole. Its log has the cause.');
      throw new TidegateError(
        'output_failed',
        `Can't write all of ${file ?? 'the output'}: ${messageOf(error).replace(draft, file ?? '')}`,
      );
    }
  }

  async close(): Promise<void> {
    await this.locator?.close();
  }
}
