import { type RecordOptions, recordTestFile } from '../test.recording.js';
import { watchTests } from '../test.watcher.js';

import { TidegateError } from '@tidegate/core';
import type { TestProject, TestRunner } from '@tidegate/testing';
import type { Context } from '../context.js';
import { formatSuite } from '../output/test.formatter.js';
import { readProjectFiles } from '../project.files.js';
import { readTestFiles, TESTS_FOLDER } from '../test.files.js';

interface Options extends Omit<RecordOptions, 'table' | 'file'> {
  junit?: string;
  watch?: boolean;
  record?: string;
}

/** The engine is slow to load, and no other command that works without a server needs it. */
const loadTesting = () => import('@tidegate/testing');

export async function test(context: Context, files: string[], options: Options): Promise<void> {
  const testing = await loadTesting();
  const runner = new testing.TestRunner(context.settings.queryMemoryMb);
  try {
    const { record: table } = options;
    const runOnce = () => runTests(context, runner, files, options);
    if (table !== undefined) {
      const project = await loadTestProject(context, options.var);
      await recordTestFile(context, runner, project, { ...options, table, file: files[0] });
    } else if (options.watch) {
      await watchTests(context, runOnce);
    } else {
      await runOnce();
    }
  } finally {
    runner.close();
  }
}

async function loadTestProject(context: Context, variables: Options['var']): Promise<TestProject> {
  const testing = await loadTesting();
  const files = await readProjectFiles(context.settings, context.sources);
  return new testing.TestProject(context.settings.folder, { files, variables, target: context.targetName });
}

async function runTests(
  context: Context,
  runner: TestRunner,
  files: readonly string[],
  options: Options,
): Promise<void> {
  const { readTestFile } = await loadTesting();
  const project = await loadTestProject(context, options.var);
  const texts = await readTestFiles(context.settings.folder, files);
  Object.assign(context.sources, Object.fromEntries(texts));
  const all = [...texts].flatMap(([name, text]) => readTestFile(name, text));
  if (all.length === 0)
    throw new TidegateError(
      'invalid_request',
      `There are no tests. Write one in ${TESTS_FOLDER}/, or record one: ${context.commandPrefix} test --record TABLE --where SQL`,
    );
  const wanted = options.name?.toLowerCase();
  // A file that can't be read is one entry, with the file's name. It stays in, since it may have the test that is asked for.
  const entries = all.filter(
    ({ name, at }) => wanted === undefined || name.toLowerCase().includes(wanted) || name === at.file,
  );
  if (entries.length === 0)
    throw new TidegateError('invalid_request', `No test has "${options.name ?? ''}" in its name.`);

  const result = await runner.run(project, entries);
  const isWholeSuite = files.length === 0 && wanted === undefined;
  context.print(result, () => formatSuite(result, context.sources, isWholeSuite));
  if (options.junit !== undefined) {
    const { junitOf } = await import('../output/junit.formatter.js');
    await context.saveText(junitOf(result, context.sources), options.junit);
  }
  const states = result.tests.map(({ state }) => state);
  if (states.includes('wrong')) context.exitStatus = 2;
  else context.exitStatus = states.includes('failed') ? 1 : 0;
}
