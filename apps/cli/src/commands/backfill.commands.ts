import { setTimeout } from 'node:timers/promises';
import { counted, DATABASE_LOST, describeLeftBehind, listed, required, TidegateError } from '@tidegate/core';
import type { Page } from '@tidegate/database';
import type { BackfillDate, BackfillPlan, BackfillView, RunView } from '@tidegate/runs';
import type { ApiClient } from '../client/api.client.js';
import type { Context } from '../context.js';
import { formatTable } from '../output/table.formatter.js';
import { formatState, indent, printable } from '../output/text.js';
import { connectDeployed } from './project.commands.js';

const POLL_MS = 250;

interface BackfillOptions {
  from: string;
  to: string;
  param?: Record<string, string>;
  force?: boolean;
  dryRun?: boolean;
  allowCommands?: boolean;
}

export async function backfill(
  context: Context,
  job: string,
  { from, to, param, force, dryRun, allowCommands }: BackfillOptions,
): Promise<void> {
  const client = await connectDeployed(context, { worker: !dryRun, allowCommands });
  const body = { from, to, parameters: param, force, dry_run: dryRun, ...context.why };
  const start = <Answer>() => client.call<Answer>('POST', ['jobs', job, 'backfills'], { body, once: true });
  if (dryRun) context.print(await start<BackfillPlan>(), formatPlan);
  else await follow(context, client, await start<BackfillView>());
}

export async function repairBackfill(
  context: Context,
  id: string,
  { dryRun, force, allowCommands, ...ofRuns }: Pick<BackfillOptions, 'dryRun' | 'force' | 'allowCommands'>,
): Promise<void> {
  if (Object.keys(ofRuns).length > 0) {
    const message = `A backfill is repaired as it is. Those flags are for the run of one date, whose id this shows: ${context.commandPrefix} backfills ${id}`;
    throw new TidegateError('invalid_request', message);
  }
  const client = dryRun ? context.connect() : await connectDeployed(context, { worker: true, allowCommands });
  const send = <Answer>() =>
    client.call<Answer>('POST', ['backfills', id, 'repair'], {
      body: { dry_run: dryRun, force, ...context.why },
      once: true,
    });
  if (dryRun) context.print(await send<{ dates: string[] }>(), ({ dates }) => `The repair would run ${listed(dates)}.`);
  else await follow(context, client, await send<BackfillView>());
}

export async function cancelBackfill(context: Context, id: string): Promise<void> {
  const view = await context.connect().call<BackfillView>('POST', ['backfills', id, 'cancel'], { body: context.why });
  context.print(
    view,
    () => `The backfill ${id} of ${view.job} is canceled. To go on with it: ${context.commandPrefix} repair ${id}`,
  );
}

export async function backfills(
  context: Context,
  id: string | undefined,
  query: { job?: string; limit: number },
): Promise<void> {
  const client = context.connect();
  if (id === undefined) {
    context.print(await client.call<Page<BackfillView>>('GET', ['backfills'], { query }), formatList);
    return;
  }
  const view = await client.call<BackfillView>('GET', ['backfills', id]);
  context.print(view, () =>
    [headline(view), ...indent(view.runs.map(dateLine)), ...nextSteps(view, context.commandPrefix)].join('\n'),
  );
}

/** Prints each date as it ends, and then the summary. The exit status says whether all dates succeeded. */
async function follow(context: Context, client: ApiClient, started: BackfillView): Promise<void> {
  const { id } = started;
  context.say(
    `Started the backfill ${id}. Ctrl-C doesn't cancel it. To do that: ${context.commandPrefix} cancel ${id}`,
  );
  const shown = new Set(started.runs.filter(({ state }) => state === 'SUCCESS').map(dateLine));
  let view = started;
  for (;;) {
    for (const line of view.runs.filter((run) => run.id !== null && !isUnderWay(run)).map(dateLine)) {
      if (!shown.has(line)) context.say(line);
      shown.add(line);
    }
    if (view.ended_at !== null) break;
    await setTimeout(POLL_MS);
    try {
      const current = view.runs.find((run) => run.id !== null && isUnderWay(run))?.id;
      if (current) await context.cancelIfStuck(await client.call<RunView>('GET', ['runs', current]));
      view = await client.call<BackfillView>('GET', ['backfills', id]);
    } catch (error) {
      // The backfill goes on through a restart of the database.
      if (!(error instanceof TidegateError && error.code === DATABASE_LOST)) throw error;
    }
  }
  context.print(view, () => [headline(view), ...nextSteps(view, context.commandPrefix)].join('\n'));
  context.exitStatus = view.state === 'SUCCESS' ? 0 : 1;
}

const isUnderWay = ({ state }: BackfillDate) => state === 'QUEUED' || state === 'RUNNING';

const dateLine = ({ run_date, id, state }: BackfillDate) => `${run_date}  ${formatState(state)}  ${id ?? ''}`.trimEnd();

const progressOf = ({ progress: { dates, succeeded, failed } }: BackfillView) =>
  `${succeeded} of ${counted(dates, 'date')} succeeded${failed > 0 ? `, and ${failed} failed` : ''}`;

function headline(view: BackfillView): string {
  const note = view.note === null ? '' : ` ${printable(view.note)}`;
  return `Backfill ${view.id} of ${view.job}: ${formatState(view.state)}. ${progressOf(view)}.${note}`;
}

function nextSteps({ id, state, runs }: BackfillView, command: string): string[] {
  if (state !== 'FAILED' && state !== 'CANCELED') return [];
  const failed = runs.find((run) => run.state === 'FAILED');
  const why = failed?.id ? [`To see why ${failed.run_date} failed: ${command} runs ${failed.id}`] : [];
  return [...why, `To run the dates that have not succeeded: ${command} repair ${id}`];
}

function formatPlan({ job, dates, views_left_behind }: BackfillPlan): string {
  const last = required(dates.at(-1), 'a date');
  const lines = [`It would run ${job} for ${counted(dates.length, 'date')}, from ${dates[0] ?? last} to ${last}.`];
  if (views_left_behind.length > 0) lines.push(`It needs --force: ${describeLeftBehind(views_left_behind, last)}`);
  return lines.join('\n');
}

function formatList({ items }: Page<BackfillView>): string {
  if (items.length === 0) return 'There are no backfills.';
  const rows = items.map((view) => [view.id, view.job, formatState(view.state), view.from, view.to, progressOf(view)]);
  return formatTable(['backfill', 'job', 'state', 'from', 'to', 'progress'], rows).join('\n');
}
