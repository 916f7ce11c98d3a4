import { randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import type { RunPage, RunRequest, RunView } from '@tidegate/runs';
import type { ApiClient } from '../client/api.client.js';
import { isEmbedded } from '../client/server.locator.js';
import type { Context } from '../context.js';
import { ProgressPrinter } from '../output/progress.printer.js';
import { formatRunList } from '../output/run-list.formatter.js';
import { formatRun } from '../output/run.formatter.js';
import { loadProject, sayWarnings } from './project.commands.js';

interface RunOptions {
  only?: string[];
  param?: Record<string, string>;
  fullRefresh?: true | string[];
  force?: boolean;
}

export async function run(context: Context, job: string, options: RunOptions): Promise<void> {
  const client = await connectToRun(context);
  const body: RunRequest = {
    parameters: options.param,
    only: options.only,
    full_refresh: options.fullRefresh,
    force: options.force,
  };
  const headers = { 'idempotency-key': randomUUID() };
  await follow(context, client, await client.call('POST', ['jobs', job, 'runs'], { body, headers }));
}

export async function repair(
  context: Context,
  id: string,
  options: { task?: string[]; reason?: string },
): Promise<void> {
  const client = await connectToRun(context);
  const body = { tasks: options.task, reason: options.reason };
  await follow(context, client, await client.call('POST', ['runs', id, 'repair'], { body, once: true }));
}

export async function runs(
  context: Context,
  id: string | undefined,
  query: { job?: string; state?: string; limit: number },
): Promise<void> {
  const client = context.connect({ worker: false });
  if (id === undefined) context.print(await client.call<RunPage>('GET', ['runs'], { query }), formatRunList);
  else context.print(await client.call<RunView>('GET', ['runs', id]), (view) => formatRun(view, context.commandPrefix));
}

/** Embedded state follows the folder. Any other server changes only by `deploy`. */
async function connectToRun(context: Context): Promise<ApiClient> {
  const project = (await isEmbedded(context.settings)) ? await loadProject(context) : undefined;
  const client = context.connect({ worker: true });
  if (project) sayWarnings(context, (await project.send(client)).warnings);
  return client;
}

async function follow(context: Context, client: ApiClient, started: RunView): Promise<void> {
  const progress = new ProgressPrinter(process.stderr, started);
  const onInterrupt = () => {
    progress.clear();
    context.say(
      `Stopped following. The run goes on as soon as a worker runs. See it with: ${context.commandPrefix} runs ${started.id}`,
    );
    // Not process.exit(), which would wait for a query that is under way.
    process.kill(process.pid, 'SIGINT');
  };
  process.once('SIGINT', onInterrupt);
  let view = started;
  try {
    for (let pause = 20; view.ended_at === null; pause = Math.min(pause * 1.2, 500)) {
      progress.show(view);
      await setTimeout(pause);
      view = await client.call('GET', ['runs', view.id]);
    }
    progress.show(view);
  } finally {
    progress.clear();
    process.off('SIGINT', onInterrupt);
  }
  context.say('');
  context.print(view, () => formatRun(view, context.commandPrefix));
  context.exitStatus = view.state === 'SUCCESS' ? 0 : 1;
}
