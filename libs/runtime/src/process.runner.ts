import { once } from 'node:events';
import { listed, Secrets, type Settings, TidegateError } from '@tidegate/core';
import { createLog, type Log, reportTo } from './log.js';
import type { AlertListener, ProcessOptions, ProcessRoles } from './process.options.js';
import type { RunningProcess } from './process.starter.js';

/** How long a stop may take beyond the worker's own time: for handing tasks back, and for the last alerts. */
const LAST_SECONDS = 15;

/** How long a process that could not start may take to end by itself. */
const FAILED_START_SECONDS = 5;

export interface RunHooks<Started extends RunningProcess> {
  start: (options: ProcessOptions) => Promise<Started>;
  /** Runs once the process has started, and before it says that it is ready. `say` writes a line to the log. */
  onStart?: (started: Started, say: (line: string) => void) => Promise<void>;
  /** Runs after the signal, and before the process is closed. */
  onStop?: () => Promise<void>;
}

/** Runs a process until it gets SIGINT or SIGTERM. */
export async function runUntilSignal<Started extends RunningProcess>(
  settings: Settings,
  roles: ProcessRoles,
  { start, onStart, onStop }: RunHooks<Started>,
): Promise<void> {
  if (!settings.databaseUrl && !roles.api) {
    const message =
      'A separate worker needs TIDEGATE_DATABASE_URL. With embedded state, `tidegate serve` has its own worker.';
    throw new TidegateError('invalid_setting', message);
  }
  const log = createLog(settings.logFormat, settings.secrets);
  const say = (line: string) => log('info', line);
  for (const warning of settings.warnings) log('warn', warning);

  const options = { settings, ...roles, log, report: reportTo(log), onAlert: alertLogger(log) };
  const started = await start(options).catch((error: unknown) => {
    // A start that loses PostgreSQL halfway can leave a connection or a duty behind. The process must end all the same,
    // so that its supervisor starts it again.
    exitAfter(FAILED_START_SECONDS, log);
    throw error;
  });
  const listening = new AbortController();
  const signals = ['SIGINT', 'SIGTERM'].map((name) => once(process, name, listening));
  const signalled = Promise.any(signals).catch(() => undefined);
  try {
    await onStart?.(started, say);
    say(roles.worker ? describeWorker(settings) : 'Runs will wait for a worker.');
    await signalled;

    const handBack = roles.worker ? ` Tasks that don't end in ${settings.stopSeconds} s are handed back.` : '';
    say(`Stopping.${handBack} Signal again to stop at once.`);
    exitAfter((roles.worker ? settings.stopSeconds : 0) + LAST_SECONDS, log);
    await onStop?.();
  } finally {
    // With our listeners gone, the next signal ends the process. That loses nothing either.
    listening.abort();
    await started.close();
  }
}

/** A destination that is down can't tell anyone so itself, so each try to reach one is logged. */
function alertLogger(log: Log): AlertListener {
  return ({ destination, alert, error }) => {
    const ids = { alert_id: alert.id, run_id: alert.run_id };
    if (error) log('error', `Could not alert ${destination} (${error}): ${alert.summary}`, ids);
    else log('info', `Alerted ${destination}: ${alert.summary}`, ids);
  };
}

function describeWorker({ workerConcurrency, databaseUrl, pools }: Settings): string {
  const ready = `The worker is ready, for ${workerConcurrency} tasks at a time`;
  if (!databaseUrl) return `${ready}.`;
  return `${ready}, from ${listed(pools.map((pool) => `the pool ${pool}`))}.`;
}

function exitAfter(seconds: number, log: Log): void {
  const timer = setTimeout(() => {
    log('error', 'Something that it depends on does not answer, so it stops without waiting. That loses nothing.');
    process.exit(1);
  }, seconds * 1000);
  timer.unref();
}

/** For an app's entry file: where the process can't start or go on, it logs why in one line, and exits with 1. */
export async function exitOnFailure(main: () => Promise<void>): Promise<void> {
  try {
    await main();
  } catch (error) {
    const log = createLog(process.stderr.isTTY ? 'text' : 'json', new Secrets(process.env));
    reportTo(log)('starting', error);
    process.exitCode = 1;
  }
}
