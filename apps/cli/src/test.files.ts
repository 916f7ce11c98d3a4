import { readdir, readFile, stat } from 'node:fs/promises';
import path from 'node:path';
import { TidegateError, unlessMissing } from '@tidegate/core';
import { decode } from './project.files.js';

export const TESTS_FOLDER = 'tests';

/**
 * The files of tests, as text by their paths from the project's folder: all under `tests/`, or those that `named` leads to.
 * A name can be of a file or a folder, from the current folder or the project's.
 */
export async function readTestFiles(folder: string, named: readonly string[]): Promise<Map<string, string>> {
  const found =
    named.length > 0
      ? await Promise.all(named.map((name) => filesNamed(folder, name)))
      : [await filesBelow(path.join(folder, TESTS_FOLDER))];
  const texts = new Map<string, string>();
  for (const file of found.flat()) {
    const name = path.relative(folder, file).split(path.sep).join('/');
    texts.set(name, decode(await readFile(file), name));
  }
  return texts;
}

async function filesNamed(folder: string, name: string): Promise<string[]> {
  for (const candidate of [path.resolve(folder, name), path.resolve(name)]) {
    const stats = await unlessMissing(stat(candidate));
    if (stats) return stats.isDirectory() ? filesBelow(candidate) : [candidate];
  }
  throw new TidegateError('invalid_request', `There is no file ${name}. To pick tests by their names, use --name.`);
}

async function filesBelow(folder: string): Promise<string[]> {
  const names = (await unlessMissing(readdir(folder, { recursive: true }))) ?? [];
  const isVisible = (name: string) => !name.split(path.sep).some((part) => part.startsWith('.'));
  return names
    .filter((name) => /\.ya?ml$/i.test(name) && isVisible(name))
    .sort()
    .map((name) => path.join(folder, name));
}
