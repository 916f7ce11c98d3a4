import { existsSync } from 'node:fs';
import path from 'node:path';
import { listed, TidegateError } from '@tidegate/core';
import type { InputRows } from '@tidegate/sandbox';
import type { TestProject, TestRunner } from '@tidegate/testing';
import { sendFolder } from './commands/sandbox.commands.js';
import type { Context } from './context.js';
import { schemaLine, SCHEMAS_FOLDER } from './editor.schemas.js';
import { TESTS_FOLDER } from './test.files.js';

export interface RecordOptions {
  table: string;
  /** The file to write. By default it is named after the table. */
  file?: string;
  name?: string;
  where?: string;
  limit: number;
  param?: Record<string, string>;
  var?: Record<string, string>;
}

/** Writes a first test of a table, from rows that the server has of its inputs. */
export async function recordTestFile(
  context: Context,
  runner: TestRunner,
  project: TestProject,
  options: RecordOptions,
): Promise<void> {
  const { recordTest } = await import('@tidegate/testing');
  const { table, where, limit, param: parameters } = options;

  const { inputs } = await sendFolder<InputRows>(context, 'inputs', options, { table, where, limit });
  if (inputs.every(({ rows, is_filtered }) => rows.length === 0 || (where !== undefined && !is_filtered)))
    throw new TidegateError(
      'invalid_request',
      `No row of ${listed(inputs.map(({ name }) => name))} meets that condition.`,
    );

  const { folder } = context.settings;
  const file = options.file ?? freeFileFor(folder, table);
  const target = path.resolve(folder, file);
  if (existsSync(target))
    throw new TidegateError('invalid_request', `${file} exists already. Name a new file, or none.`);
  const name = options.name ?? (where === undefined ? `${table}, as recorded` : `${table} where ${where}`);
  const { yaml: text, expectsNoRows } = await runner.withTools(project, (tools) =>
    recordTest(tools, { inputs, name, table, file, parameters, now: new Date() }),
  );
  if (expectsNoRows)
    context.warn('The SQL makes no row of these. If it goes by a date, give that with --param run_date=DATE.');
  const hasSchema = existsSync(path.join(folder, SCHEMAS_FOLDER));
  await context.saveText(
    hasSchema ? schemaLine('tests', path.relative(folder, target)) + text : text,
    path.relative('.', target),
  );
  context.print(
    { file },
    () =>
      'It expects what the SQL gives today, so check that this is right. Its rows are real: take out what must not be shared.',
  );
}

function freeFileFor(folder: string, table: string): string {
  for (let number = 1; ; number++) {
    const file = `${TESTS_FOLDER}/${table.toLowerCase()}${number === 1 ? '' : `-${number}`}.yml`;
    if (!existsSync(path.join(folder, file))) return file;
  }
}
