import { SCHEMA_CHANGES, SOURCE_KINDS } from '@tidegate/connectors';
import { RUN_IF, TASK_KINDS, TECHNIQUES } from '@tidegate/definitions';
import { FLOW_STATES, RULE_STATUSES } from '@tidegate/pipelines';
import { DIMENSIONS } from '@tidegate/rules';
import { ATTEMPT_STATES, RUN_STATES, type RunView, TASK_STATES, WAITING_REASONS } from '@tidegate/runs';
import { ENGINES } from '@tidegate/sql';
import { z } from 'zod';
import { count, optionalText, rowsSchema, time } from '../http/common.schemas.js';

export const waiversSchema = z.array(
  z
    .object({
      dataset: z.string(),
      rule: z.string(),
      rows: z.enum(['accept', 'quarantine']),
      by: z.string(),
      reason: z.string(),
    })
    .meta({ id: 'Waiver' }),
);

export const outerRunSchema = z
  .object({ id: z.string(), job: z.string(), task: z.string() })
  .describe('The run whose job task started this run or, where such tasks are nested, the outermost one.');

export const eventSchema = z
  .object({
    id: count,
    at: time,
    type: z.string(),
    run_id: optionalText,
    task: optionalText,
    attempt_id: optionalText,
    pipeline: optionalText,
    dataset: optionalText,
    details: z.record(z.string(), z.unknown()),
  })
  .meta({ id: 'Event' });

const times = { created_at: time, started_at: time.nullable(), ended_at: time.nullable() };

export const failureSchema = z
  .object({
    code: z.string(),
    message: z.string(),
    gates: z.array(z.string()).optional(),
    full_refresh: z.array(z.string()).optional(),
    needs_force: z.boolean().optional().describe('Whether that full refresh loses something, and so must be forced.'),
    job: z.string().optional().describe("The job to run with that full refresh, where it isn't the failed run's own."),
    retract: z
      .object({ table: z.string(), file: z.string(), loaded_in: count.optional() })
      .optional()
      .describe('The retraction that mends it.'),
    backfill: z
      .object({ job: optionalText, from: z.string(), to: z.string(), parameters: z.record(z.string(), z.string()) })
      .optional()
      .describe('The backfill that mends it.'),
    repair_runs: z.array(z.string()).optional().describe('The earlier runs whose rejections stand in the way.'),
  })
  .meta({ id: 'Failure' });

export const thresholdSchema = z.object({ amount: z.number(), unit: z.enum(['percent', 'rows']) }).nullable();

export const ruleResultSchema = z
  .object({
    name: z.string(),
    action: z.enum(['warn', 'drop', 'fail']),
    condition: z.string(),
    version: count.nullable().describe("Its version in the catalog. Null for a pipeline's own rule."),
    dimension: z.enum(DIMENSIONS),
    scope: z.enum(['row', 'batch', 'run']),
    warn_above: thresholdSchema,
    fail_above: thresholdSchema,
    status: z.enum(RULE_STATUSES),
    passed: count,
    failed: count,
    waived: count,
    dropped: count,
  })
  .meta({ id: 'RuleResult' });

export const snapshotSchema = z
  .object({ unchanged: count, changed: count, deleted: count })
  .nullable()
  .describe('For AUTO CDC FROM SNAPSHOT: how many keys are as in the last snapshot, are new or changed, and are gone.');

export const flowInputSchema = z.object({
  kind: z.enum(['table', 'quarantine', ...SOURCE_KINDS, 'system']),
  name: z.string(),
  version: count.nullable(),
  after: count.nullable(),
});

const flowSchema = z
  .object({
    dataset: z.string(),
    state: z.enum(FLOW_STATES),
    rows_in: count,
    rows_written: count,
    rows_dropped: count,
    rows_replacing: count.describe('How many of rows_in took the place of rows that were changed upstream.'),
    rows_erased: count.describe('The rows that were left out because they were erased. They are not among rows_in.'),
    snapshot: snapshotSchema,
    rows_rescued: count,
    rescued_example: z.string().nullable(),
    waivers: waiversSchema,
    unchanged: z.boolean().optional(),
    refresh: z
      .object({ technique: z.enum(TECHNIQUES), reason: z.string(), rows_read: count })
      .nullable()
      .describe(
        'For a materialized view that was computed, or an export with a key: by which technique, why, and from how many rows.',
      ),
    deliveries: z
      .array(z.object({ run_id: z.string(), rows: count, broken: z.array(z.string()) }))
      .optional()
      .describe('For a failed batch with input that had failed before: the parts that were each judged by themselves.'),
    files_read: count,
    schema_changes: z.array(z.object({ column: z.string(), change: z.enum(SCHEMA_CHANGES), file: z.string() })),
    version: count.nullable(),
    inputs: z.array(flowInputSchema),
    expectations: z.array(ruleResultSchema),
    offending_rows: rowsSchema.nullable(),
    error: failureSchema.nullable(),
    notes: z.array(z.string()),
  })
  .meta({ id: 'Flow' });

const inputSchema = z
  .object({
    table: z.string(),
    version: count,
    newest_version: count,
    held_by: z.object({ gate: z.string(), run_id: z.string() }).nullable(),
    unchecked: z.boolean(),
    waivers: waiversSchema,
  })
  .meta({ id: 'Input' });

const textsSchema = z.record(z.string(), z.string());

const itemSchema = z
  .object({ parameters: textsSchema, run_id: optionalText, state: z.enum(RUN_STATES).nullable() })
  .meta({ id: 'Item' });

/** The fields of an attempt that its task repeats, for its last attempt. */
const work = {
  error: failureSchema.nullable(),
  outcome: z.boolean().nullable(),
  child_run_id: z.string().nullable(),
  items: z.array(itemSchema).nullable().describe('The items of a for_each, once they are known.'),
  parameters: textsSchema.nullable().describe("The task's own parameters."),
  values: textsSchema
    .nullable()
    .describe('What it hands to later tasks. Only a caller who may see all rows gets that.'),
  inputs: z.array(inputSchema),
  flows: z.array(flowSchema),
};

const attemptSchema = z
  .object({
    id: z.string(),
    number: count,
    state: z.enum(ATTEMPT_STATES),
    repair: count,
    revision: count,
    worker: z.string().nullable(),
    engine: z.enum(ENGINES).nullable(),
    spark_application_id: z.string().nullable(),
    not_before: time,
    ...times,
    ...work,
  })
  .meta({ id: 'Attempt' });

const taskSchema = z
  .object({
    key: z.string(),
    kind: z.enum(TASK_KINDS),
    runs_commands: z.boolean().describe('Whether the task starts a command or a program, and so has a log.'),
    pipeline: z.string().nullable(),
    depends_on: z.array(z.string()),
    run_if: z.enum(RUN_IF),
    state: z.enum(TASK_STATES),
    waiting_for: z.string().nullable(),
    waiting_reason: z.enum(WAITING_REASONS).nullable().describe('The kind of thing that `waiting_for` names.'),
    ...work,
    attempts: z.array(attemptSchema),
  })
  .meta({ id: 'Task' });

export const runViewSchema = z
  .object({
    id: z.string(),
    job: z.string(),
    state: z.enum(RUN_STATES),
    trigger: z.string(),
    started_by: z.string(),
    scheduled_for: time.nullable(),
    waiting_for: z.string().nullable(),
    note: z.string().nullable(),
    repair_until: time.nullable(),
    parameters: z.record(z.string(), z.string()),
    only: z.array(z.string()).nullable(),
    tables: z.array(z.string()).nullable().describe('The only datasets whose flows run, if the run was asked for so.'),
    full_refresh: z.union([z.array(z.string()), z.literal(true)]),
    repairs: count,
    outer_run: outerRunSchema.nullable(),
    backfill_id: optionalText,
    trace_id: optionalText.describe('The trace of the run, or of its last repair, where traces are on.'),
    waivers: waiversSchema.describe('The waivers that its repairs gave.'),
    ...times,
    tasks: z.array(taskSchema),
  })
  .meta({ id: 'Run' }) satisfies z.ZodType<RunView>;

export const repairPlanSchema = z
  .object({
    run_id: z.string(),
    tasks: z.array(z.string()),
    waivers: waiversSchema,
    full_refresh: z.array(z.string()).describe('The tables that it rebuilds from all their input.'),
  })
  .meta({ id: 'RepairPlan' });

export const taskLogSchema = z.object({ attempt: count, state: z.enum(ATTEMPT_STATES), text: z.string() });

export const sourceSchema = z
  .object({ revision: count, files: z.array(z.object({ path: z.string(), text: z.string() })) })
  .meta({ id: 'TaskSource' });
