import { once } from 'node:events';
import path from 'node:path';
import type { Context } from './context.js';
import { reportCommandError } from './error.reporter.js';
import { TESTS_FOLDER } from './test.files.js';

/** An editor saves a file in several writes, so the tests wait this long for the last. */
const SETTLE_MS = 100;

/** Runs the tests now, and again whenever the project or its tests change, until the command is interrupted. */
export async function watchTests(context: Context, runOnce: () => Promise<void>): Promise<void> {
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
