import { randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { DATABASE_LOST, listed, shortName, TidegateError } from '@tidegate/core';
import type { Page } from '@tidegate/database';
import type { RepairPlan, RunPage, RunRequest, RunView, TaskLog } from '@tidegate/runs';
import type { ApiClient } from '../client/api.client.js';
import type { Context } from '../context.js';
import { ProgressPrinter } from '../output/progress.printer.js';
import { formatRunList } from '../output/run-list.formatter.js';
import { formatRun } from '../output/run.formatter.js';
import { printable } from '../output/text.js';
import { connectDeployed } from './project.commands.js';

interface RunOptions {
  only?: string[];
  param?: Record<string, string>;
  fullRefresh?: true | string[];
  force?: boolean;
  allowCommands?: boolean;
}

interface RepairOptions {
  task?: string[];
  waive?: string[];
  rows?: string;
  fullRefresh?: true | string[];
  force?: boolean;
  dryRun?: boolean;
  allowCommands?: boolean;
}

export async function run(context: Context, job: string, options: RunOptions): Promise<void> {
  const client = await connectDeployed(context, { worker: true, allowCommands: options.allowCommands });
  const request: RunRequest = {
    parameters: options.param,
    only: options.only,
    full_refresh: options.fullRefresh,
    force: options.force,
  };
  const headers = { 'idempotency-key': randomUUID() };
  await follow(
    context,
    client,
    await client.call('POST', ['jobs', job, 'runs'], { body: { ...request, ...context.why }, headers }),
  );
}

export async function repair(
  context: Context,
  id: string,
  { task, waive, rows, fullRefresh, force, dryRun, allowCommands }: RepairOptions,
): Promise<void> {
  if (waive ? !rows || !context.why.reason : rows) {
    throw new TidegateError(
      'invalid_request',
      `A waiver needs ${!waive ? '--waive TABLE.RULE' : rows ? '--reason TEXT' : '--rows quarantine or --rows accept'} too.`,
    );
  }
  const client = dryRun ? context.connect() : await connectDeployed(context, { worker: true, allowCommands });
  const body = {
    tasks: task,
    waive: waive?.map((rule) => ({ rule, rows })),
    full_refresh: fullRefresh,
    force,
    ...context.why,
  };
  const send = <Answer>(dry_run?: true) =>
    client.call<Answer>('POST', ['runs', id, 'repair'], { body: { ...body, dry_run }, once: true });
  const plan = await send<RepairPlan>(true);
  const rebuilt = listed(plan.full_refresh.map(shortName));
  if (!dryRun) {
    if (plan.full_refresh.length > 0) context.say(`The repair refreshes ${rebuilt} in full.`);
    return follow(context, client, await send());
  }
  context.print(plan, ({ tasks, waivers }) =>
    [
      `The repair would run ${listed(tasks)}.`,
      ...(plan.full_refresh.length > 0 ? [`It would refresh ${rebuilt} in full.`] : []),
      ...waivers.map((each) =>
        printable(`It would ${each.rows} the rows that broke ${shortName(each.dataset)}.${each.rule}.`),
      ),
    ].join('\n'),
  );
}

export async function cancel(context: Context, id: string): Promise<void> {
  const view = await context.connect().call<RunView>('POST', ['runs', id, 'cancel'], { body: context.why });
  context.print(
    view,
    () => `The run ${id} of ${view.job} is canceled. To go on with it: ${context.commandPrefix} repair ${id}`,
  );
}

export async function runs(
  context: Context,
  id: string | undefined,
  query: { job?: string; state?: string; limit: number },
): Promise<void> {
  const client = context.connect();
  if (id === undefined) context.print(await client.call<RunPage>('GET', ['runs'], { query }), formatRunList);
  else context.print(await client.call<RunView>('GET', ['runs', id]), (view) => formatRun(view, context.commandPrefix));
}

export async function logs(context: Context, id: string, task: string): Promise<void> {
  context.print(
    await context.connect().call<Page<TaskLog>>('GET', ['runs', id, 'tasks', task, 'logs']),
    ({ items }) => {
      const sections = items.map(({ attempt, state, text }) =>
        [`--- attempt ${attempt}: ${state}`, ...text.trimEnd().split(/\r?\n/).map(printable)].join('\n'),
      );
      return sections.join('\n') || `${task} has no log. Only a command that has started has one.`;
    },
  );
}

async function follow(context: Context, client: ApiClient, started: RunView): Promise<void> {
  const progress = new ProgressPrinter(process.stderr, started);
  const onInterrupt = () => {
    progress.clear();
    context.say(
      `Stopped following. The run goes on as soon as a worker runs. To stop it too: ${context.commandPrefix} cancel ${started.id}`,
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
      await context.refuseHopeless(view);
      // The run goes on through a restart of the database.
      view = await client.call<RunView>('GET', ['runs', view.id]).catch((error: unknown) => {
        if (error instanceof TidegateError && error.code === DATABASE_LOST) return view;
        throw error;
      });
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
