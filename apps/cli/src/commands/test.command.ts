import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import path from 'node:path';
import { Readable } from 'node:stream';
import { listed, TidegateError } from '@tidegate/core';
import type { InputRows } from '@tidegate/sandbox';
import type { TestProject, TestRunner } from '@tidegate/testing';
import type { Context } from '../context.js';
import { schemaLine, SCHEMAS_FOLDER } from '../editor.schemas.js';
import { reportCommandError } from '../error.reporter.js';
import { formatSuite } from '../output/test.formatter.js';
import { readProjectFiles } from '../project.files.js';
import { readTestFiles, TESTS_FOLDER } from '../test.files.js';
import { sendFolder } from './sandbox.commands.js';

interface Options {
  name?: string;
  junit?: string;
  watch?: boolean;
  record?: string;
  where?: string;
  limit: number;
  param?: Record<string, string>;
  var?: Record<string, string>;
}

/** An editor saves a file in several writes, so the tests wait this long for the last. */
const SETTLE_MS = 100;

/** The engine is slow to load, and no other command that works without a server needs it. */
const loadTesting = () => import('@tidegate/testing');

export async function test(context: Context, files: string[], options: Options): Promise<void> {
  const testing = await loadTesting();
  const runner = new testing.TestRunner(context.settings.queryMemoryMb);
  try {
    if (options.record !== undefined)
      await record(context, runner, { ...options, table: options.record, file: files[0] });
    else if (options.watch) await watch(context, () => runTests(context, runner, files, options));
    else await runTests(context, runner, files, options);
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
  // A file that can't be read may have the test that is asked for.
  const wanted = options.name?.toLowerCase();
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
    await saveText(context, junitOf(result, context.sources), options.junit);
  }
  const states = result.tests.map(({ state }) => state);
  context.exitStatus = states.includes('wrong') ? 2 : Number(states.includes('failed'));
}

/** Runs the tests now, and again whenever the project or its tests change, until the command is interrupted. */
async function watch(context: Context, runOnce: () => Promise<void>): Promise<void> {
  const chokidar = await import('chokidar');
  const { folder } = context.settings;
  const isWatched = (file: string) =>
    ['', 'tidegate.yml', 'pipelines', TESTS_FOLDER].includes(path.relative(folder, file).split(path.sep)[0] ?? '');
  const watcher = chokidar.watch(folder, { ignoreInitial: true, ignored: (file) => !isWatched(file) });
  await once(watcher, 'ready');

  let queue = Promise.resolve();
  const enqueue = () => {
    queue = queue
      .then(runOnce)
      .catch((error: unknown) => reportCommandError(context, error, 'test'))
      .then(() => context.say('Waiting for changes. Ctrl-C ends this.'));
  };
  let timer: NodeJS.Timeout | undefined;
  watcher.on('all', (_event, file) => {
    // The report of a run must not start the next.
    if (/\.(?:xml|tmp)$/.test(file)) return;
    clearTimeout(timer);
    timer = setTimeout(enqueue, SETTLE_MS);
  });
  enqueue();

  await Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM')]);
  clearTimeout(timer);
  await watcher.close();
  await queue;
}

/** Writes a first test of a table, from rows that the server has of its inputs. */
async function record(
  context: Context,
  runner: TestRunner,
  options: Options & { table: string; file?: string },
): Promise<void> {
  const { recordTest } = await loadTesting();
  const { table, where, limit, param: parameters } = options;
  const project = await loadTestProject(context, options.var);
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
  const text = await runner.withTools(project, (tools) =>
    recordTest(tools, { inputs, name, table, file, parameters, now: new Date() }),
  );
  const hasSchema = existsSync(path.join(folder, SCHEMAS_FOLDER));
  await saveText(
    context,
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

async function saveText(context: Context, text: string, file: string): Promise<void> {
  await mkdir(path.dirname(file), { recursive: true });
  await context.save(Readable.from([text]), file);
}
