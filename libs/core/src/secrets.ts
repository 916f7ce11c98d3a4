import { TidegateError } from './errors.js';
import type { Environment } from './settings.js';

const REFERENCE = /\$\{secret\.(\w+)\}/g;

/** The `TIDEGATE_SECRET_` settings. Definitions hold only their names, and they are filled in at the moment of use. */
export class Secrets {
  readonly #values: ReadonlyMap<string, string>;

  constructor(env: Environment) {
    const entries = Object.entries(env).flatMap(([name, value]) =>
      name.startsWith('TIDEGATE_SECRET_') && value ? [[name, value] as const] : [],
    );
    this.#values = new Map(entries);
  }

  fill(text: string): string {
    return text.replace(REFERENCE, (_, name: string) => {
      const value = this.#values.get(`TIDEGATE_SECRET_${name}`);
      if (value !== undefined) return value;
      throw new TidegateError('missing_secret', `TIDEGATE_SECRET_${name} is not set in the process that needs it.`);
    });
  }

  /** For text that came from elsewhere and is about to be stored. */
  mask(text: string): string {
    const longestFirst = [...this.#values.values()].sort((a, b) => b.length - a.length);
    return longestFirst.reduce((masked, value) => masked.replaceAll(value, '***'), text);
  }
}
