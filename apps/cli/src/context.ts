import { readSettings, type Settings } from '@tidegate/core';
import { ApiClient } from './client/api.client.js';
import { ServerLocator } from './client/server.locator.js';
import { quoteArgument } from './output/text.js';

export interface GlobalOptions {
  folder: string;
  json?: boolean;
}

/** What the commands share: the settings, the way to a server, and the two output streams. */
export class Context {
  exitStatus = 0;
  /** The text of what was sent to be checked, by file, so that an error can show its line. */
  sources: Readonly<Record<string, string>> = {};
  private locator: ServerLocator | undefined;

  constructor(private readonly readOptions: () => GlobalOptions) {}

  get options(): GlobalOptions {
    return this.readOptions();
  }

  get settings(): Settings {
    return readSettings(this.options.folder, process.env);
  }

  /** How to call the command again for the same project. */
  get commandPrefix(): string {
    return this.options.folder === '.' ? 'tidegate' : `tidegate -C ${quoteArgument(this.options.folder)}`;
  }

  /** `worker` says whether a server that is started for this call must be able to run tasks. */
  connect({ worker }: { worker: boolean }): ApiClient {
    this.locator ??= new ServerLocator(this.settings, worker, (line) => {
      this.say(line);
    });
    return new ApiClient(this.locator);
  }

  /** Progress and errors. */
  say(text: string): void {
    process.stderr.write(`${text}\n`);
  }

  /** The result: the API's answer with `--json`, and otherwise its text. */
  print<Answer>(answer: Answer, format: (answer: Answer) => string): void {
    if (this.options.json) this.printJson(answer);
    else process.stdout.write(`${format(answer)}\n`);
  }

  printJson(answer: unknown): void {
    process.stdout.write(`${JSON.stringify(answer, null, 2)}\n`);
  }

  async close(): Promise<void> {
    await this.locator?.close();
  }
}
