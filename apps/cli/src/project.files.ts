import { readdir, readFile, stat } from 'node:fs/promises';
import path from 'node:path';
import { type Settings, TidegateError, unlessMissing } from '@tidegate/core';
import { noProject } from './client/server.locator.js';

/** Lakeflow's other languages. Such a file is sent without its text, so that the answer warns that it has no effect. */
const OTHER_PIPELINE_CODE = /\.(?:py|ipynb|scala)$/i;

/**
 * `tidegate.yml` and the SQL under `pipelines/`, as text by path. `NAME.ts` is compiled to `NAME.ts.sql`. Each file that
 * is read or made is also put in `sources`, for errors to quote.
 */
export async function readProjectFiles(
  settings: Settings,
  sources: Record<string, string>,
): Promise<Record<string, string>> {
  const inProject = (name: string) => path.join(settings.folder, name);
  if (!(await unlessMissing(stat(inProject('tidegate.yml'))))) throw noProject(settings);

  const below = (await unlessMissing(readdir(inProject('pipelines'), { recursive: true }))) ?? [];
  const visible = below
    .map((name) => ['pipelines', ...name.split(path.sep)].join('/'))
    .filter((name) => !/\/(?:\.|node_modules\/)/.test(name));
  const names = visible.filter((name) => /\.sql$|(?<!\.d|\.test|\.spec)\.ts$/i.test(name));
  const files: Record<string, string> = {};
  for (const name of visible.filter((each) => OTHER_PIPELINE_CODE.test(each))) files[name] = '';
  for (const name of ['tidegate.yml', ...names]) {
    if (!(await stat(inProject(name))).isFile()) continue;
    const text = (sources[name] = decode(await readFile(inProject(name)), name));
    if (!/\.ts$/i.test(name)) files[name] = text;
    else {
      const sql = await (await import('./pipeline.compiler.js')).compilePipeline(settings.folder, name);
      if (sql) files[`${name}.sql`] = sources[`${name}.sql`] = sql;
    }
  }
  return files;
}

export function decode(bytes: Buffer, file: string): string {
  try {
    return new TextDecoder(bytes[0] === 0xff && bytes[1] === 0xfe ? 'utf-16' : 'utf-8', { fatal: true }).decode(bytes);
  } catch {
    const problem = { code: 'syntax_error', message: 'This file is not UTF-8 text. Save it as UTF-8.', file };
    throw new TidegateError(problem.code, `${file}: ${problem.message}`, { problems: [problem] });
  }
}
