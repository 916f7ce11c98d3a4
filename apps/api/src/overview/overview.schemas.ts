import { RUN_IF, TASK_KINDS } from '@tidegate/definitions';
import type { GraphTask } from '@tidegate/evidence';
import { RUN_STATES, type RunSummary, type RunWithStates, TASK_STATES, type WorkerView } from '@tidegate/runs';
import { z } from 'zod';
import { jobFilterSchema } from '../definitions/job.filter.js';
import { count, listOf, optionalText, pageSchema, searchSchema, type Served, time } from '../http/common.schemas.js';
import { healthSchema } from '../quality/quality.schemas.js';
import { failureSchema } from '../runs/runs.schemas.js';

export const workerSchema = z
  .object({
    name: z.string(),
    concurrency: count,
    allows_commands: z.boolean(),
    pools: z.array(z.string()),
    queue: z.enum(['redis', 'postgres']),
    clock_ahead_ms: z.number(),
    started_at: time,
    running: count,
  })
  .meta({ id: 'Worker' }) satisfies z.ZodType<Served<WorkerView>>;

const runSummary = z.object({
  id: z.string(),
  job: z.string(),
  state: z.enum(RUN_STATES),
  trigger: z.string(),
  started_by: z.string(),
  repairs: count,
  created_at: time,
  started_at: time.nullable(),
  ended_at: time.nullable(),
}) satisfies z.ZodType<Served<RunSummary>>;

export const historyRequestSchema = pageSchema.extend({ state: z.enum(RUN_STATES).optional() });

export const pastRunSchema = runSummary
  .extend({ seconds: z.number().nullable(), tasks: z.array(z.object({ key: z.string(), state: z.enum(TASK_STATES) })) })
  .meta({ id: 'PastRun' }) satisfies z.ZodType<Served<RunWithStates>>;

export const overviewRequestSchema = searchSchema.extend(jobFilterSchema.shape);

const jobStatus = z.object({
  name: z.string(),
  description: optionalText,
  tags: z.array(z.string()),
  on_table_update: z.array(z.string()).describe('The tables whose changes start it.'),
  continuous: optionalText.describe('The continuous pipeline whose updates its runs are.'),
  paused: z.boolean(),
  schedule_text: optionalText,
  next_runs: z.array(time),
});

export const overviewSchema = z
  .object({
    failed_runs: z.array(runSummary.extend({ task: optionalText, error: failureSchema.nullable() })),
    late_jobs: z.array(z.object({ job: z.string(), slot: time, due_at: time, run_id: optionalText })),
    unhealthy_tables: z.array(healthSchema),
    undelivered_alerts: z.array(z.object({ destination: z.string(), alerts: count, last_error: optionalText })),
    workers: count,
    job_tags: z.array(z.object({ tag: z.string(), jobs: count })).describe('Every tag, with how many jobs have it.'),
    paused_jobs: count,
    jobs: listOf(jobStatus.extend({ runs: z.array(runSummary) }).meta({ id: 'JobSummary' })),
  })
  .meta({ id: 'Overview' });

const graphTask = z
  .object({
    key: z.string(),
    kind: z.enum(TASK_KINDS),
    pipeline: optionalText,
    depends_on: z.array(z.string()),
    run_if: z.enum(RUN_IF),
    is_gate: z.boolean(),
    outputs: z.array(z.object({ name: z.string(), is_table: z.boolean(), updated_at: time.nullable() })),
  })
  .meta({ id: 'GraphTask' }) satisfies z.ZodType<Served<GraphTask>>;

export const jobGraphSchema = jobStatus
  .extend({ parameters: z.record(z.string(), z.string()), tasks: z.array(graphTask) })
  .meta({ id: 'JobGraph' });
