import { listed, nearest, shortName, TidegateError } from '@tidegate/core';
import type { Page } from '@tidegate/database';
import type { JobBody } from '@tidegate/definitions';
import type { ContinuousStatus, JobStatus } from '@tidegate/schedules';
import type { Context } from '../context.js';
import { formatTable } from '../output/table.formatter.js';
import { formatTime, indent, oneLine, printable } from '../output/text.js';

type JobView = JobStatus & { name: string } & Pick<
    JobBody,
    'description' | 'tags' | 'deadline' | 'on_new_files' | 'on_table_update'
  >;

interface JobFilter {
  tag?: string;
  search?: string;
}

interface PipelineView {
  name: string;
  continuous: ContinuousStatus | null;
}

/** The row of a continuous pipeline in the list of jobs, as a list of one. Any other pipeline has none. */
function continuousRow({ name, continuous }: PipelineView): string[][] {
  if (!continuous) return [];
  const stopped = continuous.stopped.map(({ dataset, run_id }) => `${shortName(dataset)} stopped in the run ${run_id}`);
  return [[continuous.job, `new input of ${name}`, continuous.paused ? 'paused' : stopped.join('; ')]];
}

type PauseVerb = 'pause' | 'resume';

const SHOWN_MISSES = 10;

/** What starts a job, in words. */
function startedBy({ schedule_text, on_new_files, on_table_update }: JobView): string {
  const triggers: string[] = [];
  if (schedule_text) triggers.push(schedule_text);
  if (on_new_files) triggers.push(`new files in ${printable(on_new_files.path)}`);
  if (on_table_update) triggers.push(`changes of ${listed(on_table_update.tables.map(printable))}`);
  return triggers.length > 0 ? triggers.join('; ') : 'by hand';
}

export function jobs(context: Context, name: string | undefined, filter: JobFilter): Promise<void> {
  return name === undefined ? listJobs(context, filter) : showJob(context, name);
}

async function listJobs(context: Context, { tag, search }: JobFilter): Promise<void> {
  const client = context.connect();
  const pipelines = await client.call<Page<PipelineView>>('GET', ['pipelines']);
  const allJobs = await client.call<Page<JobView>>('GET', ['jobs'], { query: { tag, search } });
  const isFiltered = tag !== undefined || search !== undefined;
  context.print(allJobs, ({ items }) => {
    const rows = items.map((job) => [job.name, startedBy(job), job.paused ? 'paused' : formatTime(job.next_runs[0])]);
    if (!isFiltered) rows.push(...pipelines.items.flatMap(continuousRow));
    if (rows.length === 0)
      return isFiltered ? 'No job matches.' : 'No job is deployed yet. Deploy with: tidegate deploy';
    const header = ['job', 'starts', 'next run (UTC)'];
    if (!items.some(({ tags }) => tags?.length)) return formatTable(header, rows).join('\n');
    const withTags = rows.map((row, index) => [...row, printable(items[index]?.tags?.join(', ') ?? '')]);
    return formatTable([...header, 'tags'], withTags).join('\n');
  });
}

async function showJob(context: Context, name: string): Promise<void> {
  const client = context.connect();
  const job = await client.call<JobView>('GET', ['jobs', name]);
  const missed = await client.call<Page<{ slot: string; reason: string }>>('GET', ['jobs', name, 'missed'], {
    query: { limit: SHOWN_MISSES },
  });
  context.print(job, () => {
    const lines = [`${name}: ${startedBy(job)}${job.paused ? ', paused' : ''}`];
    if (job.description) lines.push(oneLine(job.description).trim());
    if (job.tags?.length) lines.push(`Tags: ${printable(job.tags.join(', '))}`);
    if (job.deadline) lines.push(`Deadline: ${job.deadline}`);
    if (job.on_new_files?.repair_until) lines.push(`Late files repair it until: ${job.on_new_files.repair_until}`);
    if (job.next_runs.length > 0) lines.push('Next runs (UTC):', ...indent(job.next_runs.map(formatTime)));
    const misses = missed.items.map(({ slot, reason }) => `${formatTime(slot)}  ${reason}`);
    if (misses.length > 0) lines.push('Latest slots without a run (UTC):', ...indent(misses));
    return lines.join('\n');
  });
}

/** Makes the action of `pause` or `resume`. Either takes the name of a job or of a continuous pipeline. */
export function pauseOrResume(verb: PauseVerb) {
  return async (context: Context, name: string): Promise<void> => {
    const { items } = await context.connect().call<Page<PipelineView>>('GET', ['pipelines']);
    const continuous = items.filter((each) => each.continuous);
    const pipeline = continuous.find((each) => each.name === name || each.continuous?.job === name);
    if (!pipeline) {
      await switchJob(context, verb, name, continuous);
      return;
    }
    await switchPipeline(context, verb, pipeline);
    // A job of the same name would go on starting the pipeline, so it is paused or resumed too.
    const allJobs = await context.connect().call<Page<JobView>>('GET', ['jobs']);
    if (!allJobs.items.some((job) => job.name === name)) return;
    await sendVerb(context, verb, 'jobs', name);
    context.say(`So is the job ${name}.`);
  };
}

function sendVerb<Answer>(
  context: Context,
  verb: PauseVerb,
  kind: 'jobs' | 'pipelines',
  name: string,
): Promise<Answer> {
  return context.connect().call<Answer>('POST', [kind, name, verb], { body: context.why });
}

async function switchPipeline(context: Context, verb: PauseVerb, { name, continuous }: PipelineView): Promise<void> {
  const stopped = continuous?.stopped.map(({ dataset }) => shortName(dataset)) ?? [];
  const status = await sendVerb<ContinuousStatus>(context, verb, 'pipelines', name);
  context.print(status, ({ paused }) => {
    if (paused) return `The pipeline ${name} is paused. An update under way goes on.`;
    const restarted = stopped.length > 0 ? `, with ${listed(stopped)}` : '';
    return `The pipeline ${name} is resumed${restarted}. It updates while a server runs.`;
  });
}

/** Pauses or resumes a job. If there is no such job, the error suggests a continuous pipeline with a similar name. */
async function switchJob(
  context: Context,
  verb: PauseVerb,
  name: string,
  continuous: readonly PipelineView[],
): Promise<void> {
  const pipelineNames = continuous.map((pipeline) => pipeline.name);
  const similar = nearest(name, pipelineNames);
  const job = await sendVerb<JobView>(context, verb, 'jobs', name).catch((error: unknown) => {
    if (!similar || !(error instanceof TidegateError) || error.code !== 'job_not_found') throw error;
    throw new TidegateError(error.code, `There is no job or continuous pipeline "${name}". Did you mean "${similar}"?`);
  });
  context.print(job, ({ paused, next_runs: [next] }) => {
    if (paused) return `${name} is paused. Runs under way go on.`;
    return next ? `${name} is resumed. Its next run is at ${formatTime(next)} UTC.` : `${name} is resumed.`;
  });
}
