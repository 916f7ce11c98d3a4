import { listed, nearest, shortName, TidegateError } from '@tidegate/core';
import type { Page } from '@tidegate/database';
import type { ContinuousStatus, JobStatus } from '@tidegate/schedules';
import type { Context } from '../context.js';
import { formatTable } from '../output/table.formatter.js';
import { formatTime, indent, printable } from '../output/text.js';

type JobView = JobStatus & { name: string; deadline?: string; on_new_files?: { path: string; repair_until?: string } };

interface PipelineView {
  name: string;
  continuous: ContinuousStatus | null;
}

function continuousRow({ name, continuous }: PipelineView): string[][] {
  if (!continuous) return [];
  const stopped = continuous.stopped.map(({ dataset, run_id }) => `${shortName(dataset)} stopped in the run ${run_id}`);
  return [[continuous.job, `new input of ${name}`, continuous.paused ? 'paused' : stopped.join('; ')]];
}

const SHOWN_MISSES = 10;

function startedBy({ schedule_text, on_new_files }: JobView): string {
  return (
    [schedule_text, on_new_files && `new files in ${printable(on_new_files.path)}`].filter(Boolean).join('; ') ||
    'by hand'
  );
}

export async function jobs(context: Context, name: string | undefined): Promise<void> {
  const client = context.connect();
  if (name === undefined) {
    const pipelines = await client.call<Page<PipelineView>>('GET', ['pipelines']);
    context.print(await client.call<Page<JobView>>('GET', ['jobs']), ({ items }) => {
      const rows = items.map((job) => [
        job.name,
        startedBy(job),
        job.paused ? 'paused' : formatTime(job.next_runs[0] ?? ''),
      ]);
      rows.push(...pipelines.items.flatMap(continuousRow));
      return rows.length > 0
        ? formatTable(['job', 'starts', 'next run (UTC)'], rows).join('\n')
        : 'No job is deployed yet. Deploy with: tidegate deploy';
    });
    return;
  }
  const job = await client.call<JobView>('GET', ['jobs', name]);
  const missed = await client.call<Page<{ slot: string; reason: string }>>('GET', ['jobs', name, 'missed'], {
    query: { limit: SHOWN_MISSES },
  });
  const section = (title: string, lines: string[]) => (lines.length > 0 ? [title, ...indent(lines)] : []);
  context.print(job, () =>
    [
      `${name}: ${startedBy(job)}${job.paused ? ', paused' : ''}`,
      ...(job.deadline ? [`Deadline: ${job.deadline}`] : []),
      ...(job.on_new_files?.repair_until ? [`Late files repair it until: ${job.on_new_files.repair_until}`] : []),
      ...section('Next runs (UTC):', job.next_runs.map(formatTime)),
      ...section(
        'Latest slots without a run (UTC):',
        missed.items.map(({ slot, reason }) => `${formatTime(slot)}  ${reason}`),
      ),
    ].join('\n'),
  );
}

export const pauseOrResume = (verb: 'pause' | 'resume') => async (context: Context, name: string) => {
  const send = <Answer>(kind: string, subject: string) =>
    context.connect().call<Answer>('POST', [kind, subject, verb], { body: context.why });
  const { items } = await context.connect().call<Page<PipelineView>>('GET', ['pipelines']);
  const pipeline = items.find((each) => each.continuous && [each.name, each.continuous.job].includes(name));
  if (pipeline) {
    const stopped = pipeline.continuous?.stopped.map(({ dataset }) => shortName(dataset)) ?? [];
    context.print(await send<ContinuousStatus>('pipelines', pipeline.name), ({ paused }) =>
      paused
        ? `The pipeline ${pipeline.name} is paused. An update under way goes on.`
        : `The pipeline ${pipeline.name} is resumed${stopped.length > 0 ? `, with ${listed(stopped)}` : ''}. It updates while a server runs.`,
    );
    // A job of the same name would go on starting it.
    const { items: all } = await context.connect().call<Page<JobView>>('GET', ['jobs']);
    if (all.some((job) => job.name === name))
      await send('jobs', name).then(() => context.say(`So is the job ${name}.`));
    return;
  }
  const near = nearest(
    name,
    items.flatMap((each) => (each.continuous ? [each.name] : [])),
  );
  const job = await send<JobView>('jobs', name).catch((error: unknown) => {
    if (!near || !(error instanceof TidegateError) || error.code !== 'job_not_found') throw error;
    throw new TidegateError(error.code, `There is no job or continuous pipeline "${name}". Did you mean "${near}"?`);
  });
  context.print(job, ({ paused, next_runs: [next] }) =>
    paused
      ? `${name} is paused. Runs under way go on.`
      : `${name} is resumed.${next ? ` Its next run is at ${formatTime(next)} UTC.` : ''}`,
  );
};
