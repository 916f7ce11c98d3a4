import { MAX_VALUES_KB, TidegateError } from '@tidegate/core';
import type { QueryResult } from '@tidegate/engine';

export type Values = Record<string, string>;

const invalid = (message: string) => new TidegateError('invalid_value', message);

/** A value as a parameter has it: text as it is, and anything else as JSON. */
export function textOfValue(value: unknown): string {
  return typeof value === 'string' ? value : JSON.stringify(value);
}

/** Parses JSON that a command wrote. Undefined where it isn't JSON. It throws for a number that would lose digits. */
export function parseExactly(json: string): unknown {
  const refuseInexact = (_key: string, value: unknown) => {
    if (Number.isInteger(value) && !Number.isSafeInteger(value))
      throw invalid('A whole number of over 15 digits would lose some. Write it in quotes.');
    return value;
  };
  try {
    return JSON.parse(json, refuseInexact);
  } catch (error) {
    if (error instanceof TidegateError) throw error;
    return undefined;
  }
}

/** The values of a task with a query: the columns of its one row. */
export function valuesOfRow({ columns, rows, truncated }: QueryResult): Values {
  const [row] = rows;
  if (!row || truncated)
    throw invalid(
      `The query under values must give one row, and gave ${row ? 'more' : 'none'}. Aggregate it. For a list, use collect_list.`,
    );
  return checked(columns.map(({ name }, index) => [name, row[index]]));
}

/** The values that a command wrote to its file. */
export function valuesOfFile(text: string): Values {
  const written = parseExactly(text);
  if (typeof written !== 'object' || written === null || Array.isArray(written))
    throw invalid('The command must write one JSON object to $TIDEGATE_VALUES, as in {"rows": 12}.');
  return checked(Object.entries(written));
}

export function tooManyValues(): TidegateError {
  return invalid(`A task can hand on ${MAX_VALUES_KB} KB of values at most. Put more into a table.`);
}

/** A NULL is no value, so it is left out. */
function checked(entries: readonly [string, unknown][]): Values {
  const given = entries.filter(([, value]) => value !== null && value !== undefined);
  const values = Object.fromEntries(given.map(([name, value]) => [name, textOfValue(value)]));
  if (Buffer.byteLength(JSON.stringify(values)) > MAX_VALUES_KB * 1024) throw tooManyValues();
  return values;
}
