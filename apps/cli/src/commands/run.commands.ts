import { randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { BACKFILL_PREFIX, DATABASE_LOST, listed, shortName, TidegateError } from '@tidegate/core';
import type { Page } from '@tidegate/database';
import type { RepairPlan, RunPage, RunRequest, RunView, TaskLog } from '@tidegate/runs';
import type { ApiClient } from '../client/api.client.js';
import type { Context } from '../context.js';
import { ProgressPrinter } from '../output/progress.printer.js';
import { formatRunList } from '../output/run-list.formatter.js';
import { formatRun } from '../output/run.formatter.js';
import { printable } from '../output/text.js';
import { cancelBackfill, repairBackfill } from './backfill.commands.js';
import { connectDeployed } from './project.commands.js';

/** A run that is followed is polled often at first, since many end quickly, and then less and less often. */
const FIRST_POLL_MS = 20;
const SLOWEST_POLL_MS = 500;
const POLL_SLOWDOWN = 1.2;

interface RunOptions {
  date?: string;
  cascade?: boolean;
  only?: string[];
  table?: string[];
  param?: Record<string, string>;
  fullRefresh?: true | string[];
  force?: boolean;
  allowCommands?: boolean;
}

interface RepairOptions {
  cascade?: boolean;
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
    run_date: options.date,
    only: options.only,
    tables: options.table,
    full_refresh: options.fullRefresh,
    cascade: options.cascade,
    force: options.force,
  };
  const headers = { 'idempotency-key': randomUUID() };
  const body = { ...request, ...context.why };
  const started = await client.call<RunView>('POST', ['jobs', job, 'runs'], { body, headers });
  await follow(context, client, started);
}

export async function repair(context: Context, id: string, options: RepairOptions): Promise<void> {
  if (id.startsWith(BACKFILL_PREFIX)) return repairBackfill(context, id, options);
  const { task, waive, rows, fullRefresh, cascade, force, dryRun, allowCommands } = options;
  requireCompleteWaiver(context, { waive, rows });
  const client = dryRun ? context.connect() : await connectDeployed(context, { worker: true, allowCommands });
  const body = {
    tasks: task,
    waive: waive?.map((rule) => ({ rule, rows })),
    full_refresh: fullRefresh,
    cascade,
    force,
    ...context.why,
  };
  const send = <Answer>(dry_run?: true) =>
    client.call<Answer>('POST', ['runs', id, 'repair'], { body: { ...body, dry_run }, once: true });
  const plan = await send<RepairPlan>(true);
  if (dryRun) {
    context.print(plan, formatRepairPlan);
    return;
  }
  if (plan.full_refresh.length > 0)
    context.say(`The repair refreshes ${listed(plan.full_refresh.map(shortName))} in full.`);
  await follow(context, client, await send<RunView>());
}

/** A waiver takes `--waive`, `--rows` and `--reason` together. Throws if it has been begun and one is missing. */
function requireCompleteWaiver(context: Context, { waive, rows }: RepairOptions): void {
  if (!waive && !rows) return;
  const missing = (flag: string) => new TidegateError('invalid_request', `A waiver needs ${flag} too.`);
  if (!waive) throw missing('--waive TABLE.RULE');
  if (!rows) throw missing('--rows quarantine or --rows accept');
  if (!context.why.reason) throw missing('--reason TEXT');
}

function formatRepairPlan({ tasks, full_refresh, waivers }: RepairPlan): string {
  const lines = [`The repair would run ${listed(tasks)}.`];
  if (full_refresh.length > 0) lines.push(`It would refresh ${listed(full_refresh.map(shortName))} in full.`);
  for (const { rows, dataset, rule } of waivers)
    lines.push(printable(`It would ${rows} the rows that broke ${shortName(dataset)}.${rule}.`));
  return lines.join('\n');
}

export async function cancel(context: Context, id: string): Promise<void> {
  if (id.startsWith(BACKFILL_PREFIX)) return cancelBackfill(context, id);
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
  if (id === undefined) {
    const page = await client.call<RunPage>('GET', ['runs'], { query });
    context.print(page, formatRunList);
    return;
  }
  const view = await client.call<RunView>('GET', ['runs', id]);
  context.print(view, () => formatRun(view, context.commandPrefix));
}

export async function logs(context: Context, id: string, task: string): Promise<void> {
  const page = await context.connect().call<Page<TaskLog>>('GET', ['runs', id, 'tasks', task, 'logs']);
  context.print(page, ({ items }) => {
    if (items.length === 0) return `${task} has no log. Only a command that has started has one.`;
    return items.flatMap(logLines).join('\n');
  });
}

function logLines({ attempt, state, text }: TaskLog): string[] {
  return [`--- attempt ${attempt}: ${state}`, ...text.trimEnd().split(/\r?\n/).map(printable)];
}

/** Prints a run's progress until it ends, and then its summary. The exit status says whether it succeeded. */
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
    let pollMs = FIRST_POLL_MS;
    while (view.ended_at === null) {
      progress.show(view);
      await setTimeout(pollMs);
      pollMs = Math.min(pollMs * POLL_SLOWDOWN, SLOWEST_POLL_MS);
      await context.cancelIfStuck(view);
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
