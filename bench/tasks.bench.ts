import { fork, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync } from 'node:fs';
import path from 'node:path';
import { expect, inject, it, onTestFinished } from 'vitest';
import { freePort } from '../test/support/free.port.js';
import { findProgram, printed, stop } from '../test/support/private.servers.js';
import { race, ROUNDS, seconds, startTidegate } from './harness.js';

import { chain, fan, TRIVIAL_PROJECT } from './trivial.jobs.js';

/** Temporal's dev server, with a file database, and one worker. False where they aren't installed. */
async function startTemporal() {
  const program = findProgram('temporal');
  if (!program || !existsSync('bench/peers/node_modules')) return false;
  const [port, folder] = [await freePort(), mkdtempSync(path.join(inject('scratch'), 'temporal-'))];
  const server = spawn(
    program,
    ['server', 'start-dev', '--headless', '--ip', '127.0.0.1', '--port', String(port), '--db-filename', 'temporal.db'],
    { cwd: folder },
  );
  onTestFinished(() => stop(server, 'SIGKILL'));
  await printed(server, /Server: /);
  const worker = fork('bench/peers/temporal.worker.js', [`127.0.0.1:${port}`], { stdio: 'ignore', execArgv: [] });
  onTestFinished(() => stop(worker, 'SIGKILL'));
  await once(worker, 'message');
  return (workflow: 'chain' | 'fan', size: number, count = 1) =>
    seconds(async () => {
      worker.send({ workflow, size, count });
      expect((await once(worker, 'message'))[0]).toEqual(Array(count).fill(size + Number(workflow === 'fan')));
    });
}

it('runs trivial tasks', async () => {
  const [tidegate, temporal] = [await startTidegate(), await startTemporal()];
  await tidegate.deploy(TRIVIAL_PROJECT);
  for (const job of ['conditions', 'pipelines']) await tidegate.run(job);
  if (temporal) await temporal('chain', 40);

  const chained = {
    Temporal: temporal && (() => temporal('chain', 40)),
    'Tidegate, conditions': () => tidegate.run('conditions'),
    'Tidegate, one-row pipelines': (round: number) => tidegate.run('pipelines', { parameters: { round } }),
  };
  await race('A chain of 40', chained, ROUNDS + 2);
  expect(await tidegate.api.values('t39', 'n')).toEqual([String(ROUNDS + 1)]);
  await race('200 runs of 3, at once', {
    Temporal: temporal && (() => temporal('chain', 3, 200)),
    Tidegate: () => tidegate.run('many', {}, 200),
  });
  await race('500 side by side, then a join', {
    Temporal: temporal && (() => temporal('fan', 500)),
    Tidegate: () => tidegate.run('fan'),
  });
});

it("keeps a task's cost as its job grows", async () => {
  const tidegate = await startTidegate();
  const shapes = Object.entries({ chain, fan }).flatMap(([shape, tasks]) =>
    [100, 1000].map((size) => ({ job: `${shape}-of-${size}`, size, tasks: tasks(size) })),
  );
  await tidegate.deploy({ pipelines: {}, jobs: Object.fromEntries(shapes.map(({ job, tasks }) => [job, { tasks }])) });
  await tidegate.run('fan-of-1000');
  await race(
    'For each task',
    Object.fromEntries(shapes.map(({ job, size }) => [job, async () => (await tidegate.run(job)) / size])),
  );
});
