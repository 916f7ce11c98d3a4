import { once } from 'node:events';
import { createLog, listed, reportTo, type Settings, TidegateError } from '@tidegate/core';
import { TokenStore } from '../auth/token.store.js';
import { type Roles, type Server, startServer } from './server.js';

/** For handing back, and for the last alerts. */
const LAST_SECONDS = 15;

/** Runs a server until SIGINT or SIGTERM. `onStart` can return a function to call before it stops. */
export async function runUntilSignal(
  settings: Settings,
  roles: Roles,
  onStart?: (server: Server) => Promise<(() => Promise<void>) | undefined>,
): Promise<void> {
  if (!settings.databaseUrl && !roles.api) {
    const message =
      'A separate worker needs TIDEGATE_DATABASE_URL. With embedded state, `tidegate serve` has its own worker.';
    throw new TidegateError('invalid_setting', message);
  }
  const log = createLog(settings.logFormat, settings.secrets);
  const say = (line: string) => log('info', line);
  for (const warning of settings.warnings) log('warn', warning);
  const server = await startServer({
    settings,
    ...roles,
    log,
    report: reportTo(log),
    // A dead destination can't tell anyone so itself.
    onAlert: ({ destination, alert: { id, run_id, summary }, error }) =>
      log(
        error ? 'error' : 'info',
        `${error ? `Could not alert ${destination} (${error})` : `Alerted ${destination}`}: ${summary}`,
        { alert_id: id, run_id },
      ),
  });
  const waiting = new AbortController();
  const signalled = Promise.any(['SIGINT', 'SIGTERM'].map((name) => once(process, name, waiting))).catch(
    () => undefined,
  );
  try {
    const tokenNote = server.api && (await server.get(TokenStore).ensureAdminToken());
    const onStop = await onStart?.(server);
    if (server.api)
      say(`Tidegate is serving ${server.api.url}, with its API's reference at ${server.api.url}/api/v1/docs`);
    // A shared server's output goes to logs, which others can read.
    if (server.api && !settings.databaseUrl)
      say(`Open the console, with a link that signs in once: ${server.signInLink()}`);
    if (tokenNote) say(tokenNote);
    say(
      roles.worker
        ? `The worker is ready, for ${settings.workerConcurrency} tasks at a time${settings.databaseUrl ? `, from ${listed(settings.pools.map((pool) => `the pool ${pool}`))}` : ''}.`
        : 'Runs will wait for a worker.',
    );
    await signalled;
    const handBack = roles.worker ? ` Tasks that don't end in ${settings.stopSeconds} s are handed back.` : '';
    say(`Stopping.${handBack} Signal again to stop at once.`);
    const giveUp = () => {
      log('error', 'Something that it depends on does not answer, so it stops without waiting. That loses nothing.');
      process.exit(1);
    };
    setTimeout(giveUp, ((roles.worker ? settings.stopSeconds : 0) + LAST_SECONDS) * 1000).unref();
    await onStop?.();
  } finally {
    // With our listeners gone, the next signal ends the process. That loses nothing either.
    waiting.abort();
    await server.close();
  }
}
