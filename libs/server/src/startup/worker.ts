import type { ErrorReporter, Settings } from '@tidegate/core';
import { AttemptQueue } from '@tidegate/queue';
import { AttemptRunner, WorkerHeartbeat } from '@tidegate/runs';
import { repeat } from './duty.loop.js';
import type { Server } from './server.js';

const HEARTBEAT_MS = 5000;

/** Returns the function that stops it: it takes no more attempts, and hands back those that don't end in time. */
export async function startWorker(
  get: Server['get'],
  settings: Settings,
  allowsCommands: boolean,
  report: ErrorReporter,
): Promise<() => Promise<void>> {
  const [attempts, heartbeat] = [get(AttemptRunner), get(WorkerHeartbeat)];
  const { pools, workerConcurrency: concurrency } = settings;
  const beat = () =>
    heartbeat.pass({
      pools,
      concurrency,
      allows_commands: allowsCommands,
      queue: settings.redisUrl ? 'redis' : 'postgres',
    });
  await beat();
  const stopBeating = repeat('showing that the worker is alive', HEARTBEAT_MS, beat, report);
  const stopListening = get(AttemptQueue).listen({ pools, concurrency, allowsCommands }, attempts.run.bind(attempts));
  return async () => {
    await Promise.all([stopListening(), attempts.stop(settings.stopSeconds * 1000)]);
    await stopBeating();
    await heartbeat.leave();
  };
}
