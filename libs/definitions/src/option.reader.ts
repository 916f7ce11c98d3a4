import { type Place, suggest, TidegateError } from '@tidegate/core';
import { findColumn, type Option } from '@tidegate/sql';

/** Reads the `name => value` options of a table function. Names ignore case. */
export class OptionReader {
  constructor(private readonly options: readonly Option[]) {}

  /** `read` gives undefined for a wrong value, and `rule` says what a right one is. */
  read<T>(name: string, read: (value: string, at: Place) => T | undefined, rule = ''): T | undefined {
    const given = findColumn(this.options, name);
    const value = given && read(given.value, given.at);
    if (!given || value !== undefined) return value;
    throw new TidegateError('invalid_option', `${name} is "${given.value}". ${rule}`, { at: given.at });
  }

  choice<T>(name: string, choices: Readonly<Record<string, T>>): T | undefined {
    const find = (value: string) =>
      Object.entries(choices).find(([each]) => each.toLowerCase() === value.toLowerCase())?.[1];
    return this.read(name, find, `Use one of: ${Object.keys(choices).join(', ')}.`);
  }

  flag(name: string): boolean | undefined {
    return this.choice(name, { true: true, false: false });
  }

  matching(name: string, pattern: RegExp, rule: string): string | undefined {
    return this.read(name, (value) => pattern.exec(value)?.[0], rule);
  }

  allowOnly(known: readonly string[], where: string): void {
    for (const given of this.options) {
      if (findColumn(this.options, given.name) !== given)
        throw new TidegateError('invalid_option', `${given.name} is given twice. Remove one.`, { at: given.at });
      if (known.some((name) => name.toLowerCase() === given.name.toLowerCase())) continue;
      throw new TidegateError(
        'unsupported_sql',
        `The option ${given.name} is not supported for ${where}. ${suggest(given.name, known)}`,
        { at: given.at },
      );
    }
  }
}
