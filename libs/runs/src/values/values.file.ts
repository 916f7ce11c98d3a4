import { randomUUID } from 'node:crypto';
import { readFile, rm, stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { MAX_VALUES_KB, type Secrets, unlessMissing } from '@tidegate/core';
import { tooManyValues, type Values, valuesOfFile } from './value.policy.js';

/** Gives a command the path of a file that it may write, and returns the values in that file. Undefined where it writes none. */
export async function collectValues(
  secrets: Secrets,
  run: (file: string) => Promise<void>,
): Promise<Values | undefined> {
  const file = path.join(tmpdir(), `tidegate-values-${randomUUID()}.json`);
  try {
    await run(file);
    const size = (await unlessMissing(stat(file)))?.size ?? 0;
    if (size === 0) return undefined;
    if (size > MAX_VALUES_KB * 1024) throw tooManyValues();
    const values = valuesOfFile(new TextDecoder().decode(await readFile(file)));
    // Values are stored and shown, so none may hold a secret.
    return Object.fromEntries(Object.entries(values).map(([name, value]) => [name, secrets.mask(value)]));
  } finally {
    await rm(file, { force: true, recursive: true });
  }
}
