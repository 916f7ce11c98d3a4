import { readdir, readFile, stat } from 'node:fs/promises';
import path from 'node:path';
import { type Settings, TidegateError, unlessMissing } from '@tidegate/core';
import { noProject } from './client/server.locator.js';

/** `tidegate.yml` and the SQL files under `pipelines/`, as text by path. */
export async function readProjectFiles(settings: Settings): Promise<Record<string, string>> {
  const inProject = (name: string) => path.join(settings.folder, name);
  if (!(await unlessMissing(stat(inProject('tidegate.yml'))))) throw noProject(settings);
  const below = (await unlessMissing(readdir(inProject('pipelines'), { recursive: true }))) ?? [];
  const sql = below
    .map((name) => ['pipelines', ...name.split(path.sep)])
    .filter((parts) => /\.sql$/i.test(parts.join('/')) && !parts.some((part) => part.startsWith('.')));

  const files: Record<string, string> = {};
  for (const name of ['tidegate.yml', ...sql.map((parts) => parts.join('/'))]) {
    if ((await stat(inProject(name))).isFile()) files[name] = decode(await readFile(inProject(name)), name);
  }
  return files;
}

function decode(bytes: Buffer, file: string): string {
  try {
    return new TextDecoder(bytes[0] === 0xff && bytes[1] === 0xfe ? 'utf-16' : 'utf-8', { fatal: true }).decode(bytes);
  } catch {
    const problem = { code: 'syntax_error', message: 'This file is not UTF-8 text. Save it as UTF-8.', file };
    throw new TidegateError(problem.code, `${file}: ${problem.message}`, { problems: [problem] });
  }
}
