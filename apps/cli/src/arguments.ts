import { type Command, InvalidArgumentError } from 'commander';
import type { Context } from './context.js';

/** Parses a repeatable flag into a list. `earlier` is true if the flag has come without a value, which means all. */
export function collect(value: string, earlier: string[] | true = []): string[] | true {
  return earlier === true ? true : [...earlier, value];
}

/** Parses a repeatable `name=value` flag into a record. */
export function keyValue(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const at = text.indexOf('=');
  if (at < 1) throw new InvalidArgumentError('Write it as name=value.');
  return { ...earlier, [text.slice(0, at).trim()]: text.slice(at + 1) };
}

export function wholeNumber(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError('Give a whole number.');
  return Number(text);
}

export const withVariables = (of: Command) =>
  of.option('--var <name=value>', "override one of the project's variables", keyValue);

/** Adds a command, under `parent` if one is given. */
export type Define = (
  usage: string,
  description: string,
  action: (context: Context, ...args: never[]) => Promise<void>,
  parent?: Command,
  isDefault?: boolean,
) => Command;
