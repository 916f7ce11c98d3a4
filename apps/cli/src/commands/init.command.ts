import { existsSync } from 'node:fs';
import { cp, readdir, readFile, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { packageFile, quoteArgument, TidegateError } from '@tidegate/core';
import { bankNight, deliver } from '../../../../examples/bank.data.js';
import { noProject } from '../client/server.locator.js';
import type { Context } from '../context.js';
import { copySchemas, schemaLine, SCHEMAS_FOLDER } from '../editor.schemas.js';
import { TESTS_FOLDER } from '../test.files.js';

/** What `init` copies from the example project. */
const COPIED = ['tidegate.yml', 'pipelines', TESTS_FOLDER];

export async function init(context: Context, folder = '.'): Promise<void> {
  const target = path.resolve(context.options.folder, folder);
  const taken = [...COPIED, 'landing'].find((name) => existsSync(path.join(target, name)));
  if (taken) {
    throw new TidegateError(
      'folder_not_empty',
      `${path.join(target, taken)} exists already. Name a new folder: tidegate init FOLDER`,
    );
  }

  for (const name of COPIED)
    await cp(packageFile('examples', 'bank', name), path.join(target, name), { recursive: true });
  await copySchemas(target);
  await nameSchema(target, 'tidegate.yml', 'tidegate');
  for (const name of await readdir(path.join(target, TESTS_FOLDER)))
    await nameSchema(target, path.join(TESTS_FOLDER, name), 'tests');
  const yesterday = new Date(Date.now() - 86_400_000);
  const { transactions, control } = bankNight(yesterday);
  await deliver(target, [...transactions, control]);

  const place = path.relative('.', target);
  const folderFlag = place === '' ? '' : ` -C ${quoteArgument(place)}`;
  context.print({ folder: target }, () =>
    [
      `Wrote the project "bank" to ${target}, with yesterday's transactions in landing/. Run it, and its tests:`,
      '',
      `  tidegate${folderFlag} run nightly`,
      `  tidegate${folderFlag} test`,
    ].join('\n'),
  );
}

async function nameSchema(folder: string, file: string, kind: 'tidegate' | 'tests'): Promise<void> {
  const text = await readFile(path.join(folder, file), 'utf8');
  await writeFile(path.join(folder, file), schemaLine(kind, file) + text);
}

/** Gives a project the schemas of this release, as `init` does a new one. */
export async function schemas(context: Context): Promise<void> {
  const { folder } = context.settings;
  if (!existsSync(path.join(folder, 'tidegate.yml'))) throw noProject(context.settings);
  await copySchemas(folder);
  const forProject = schemaLine('tidegate', 'tidegate.yml');
  const forTests = schemaLine('tests', path.join(TESTS_FOLDER, 'any.yml'));
  context.print(
    { folder: path.join(folder, SCHEMAS_FOLDER) },
    () =>
      `Wrote ${SCHEMAS_FOLDER}/. Editors find it by this line in tidegate.yml:\n  ${forProject}and by this one in ${TESTS_FOLDER}/:\n  ${forTests.trimEnd()}`,
  );
}
