import { DELIVERY_STATES } from '@tidegate/alerts';
import { destinationFields, pipelineSettingsSchema } from '@tidegate/definitions';
import type { Cell } from '@tidegate/engine';
import { TABLE_EFFECTS } from '@tidegate/pipelines';
import { z } from 'zod';
import { ROLES } from '../auth/token.store.js';
import type { Applied } from './definition.writer.js';

// These describe the answers in the OpenAPI document. `satisfies` keeps them in step with the types that are served.

const time = z.iso.datetime();
const count = z.int();

export const listOf = <Item extends z.ZodType>(item: Item) =>
  z.object({ items: z.array(item), next_cursor: z.string().nullable() });

const problemSchema = z
  .object({
    code: z.string(),
    message: z.string(),
    file: z.string().optional(),
    line: count.optional(),
    column: count.optional(),
  })
  .meta({ id: 'Problem' });

export const problemDetailsSchema = z
  .object({
    type: z.string(),
    title: z.string(),
    status: count,
    code: z.string(),
    detail: z.string(),
    problems: z.array(problemSchema).optional(),
  })
  .meta({ id: 'ProblemDetails' });

export const deployedSchema = z
  .object({
    revision: count,
    added: z.array(z.string()),
    changed: z.array(z.string()),
    removed: z.array(z.string()),
    warnings: z.array(problemSchema),
    advice: z.array(problemSchema),
    tables: z
      .array(z.object({ table: z.string(), effect: z.enum(TABLE_EFFECTS), reason: z.string().nullable() }))
      .describe('In a dry run: what the change means for each table that it touches.'),
  })
  .meta({ id: 'Deployed' }) satisfies z.ZodType<Applied>;

const owned = { name: z.string(), project: z.string().nullable().describe('Null where the API owns it.') };

export const continuousSchema = z
  .object({
    job: z.string().describe("The job whose runs are the pipeline's updates."),
    paused: z.boolean(),
    stopped: z.array(z.object({ dataset: z.string(), run_id: z.string(), code: z.string(), stopped_at: time })),
  })
  .meta({ id: 'ContinuousStatus' });

export const pipelineViewSchema = pipelineSettingsSchema
  .extend({
    ...owned,
    sql: z.string(),
    variables: z.record(z.string(), z.string()),
    continuous: continuousSchema.nullable(),
  })
  .meta({ id: 'Pipeline' });

export const jobViewSchema = z
  .looseObject({ ...owned, paused: z.boolean(), schedule_text: z.string().nullable(), next_runs: z.array(time) })
  .describe("The job's part of tidegate.yml, as JSON.")
  .meta({ id: 'Job' });

export const destinationViewSchema = destinationFields.extend(owned).meta({ id: 'Destination' });

export const missedSlotSchema = z.object({ slot: time, reason: z.enum(['late', 'paused']) });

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

export const columnsSchema = z.array(z.object({ name: z.string(), type: z.string() }));
/** Any JSON. To spell that out takes a recursive schema, from which no client can make a type. */
export const cellSchema = z.unknown() as z.ZodType<Cell>;
export const rowsSchema = z.object({ columns: columnsSchema, rows: z.array(z.array(cellSchema)) });

export const queryResultSchema = rowsSchema.extend({ truncated: z.boolean() }).meta({ id: 'QueryResult' });

export const tableViewSchema = z
  .object({
    name: z.string(),
    version: count,
    rows: count,
    location: z.string(),
    columns: columnsSchema,
    comment: z.string().nullable(),
    updated_at: time,
  })
  .meta({ id: 'Table' });

export type TableView = z.output<typeof tableViewSchema>;

export const outerRunSchema = z
  .object({ id: z.string(), job: z.string(), task: z.string() })
  .describe('The run whose job task started this run or, where such tasks are nested, the outermost one.');

const optionalText = z.string().nullable();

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

const measure = z.union([z.number(), z.string()]).nullable();

export const alertSchema = z
  .object({
    id: z.string(),
    event: z.string(),
    reminder: z.boolean(),
    at: time,
    summary: z.string(),
    job: z.string(),
    run_id: optionalText,
    scheduled_for: time.nullable(),
    task: optionalText,
    error: z.object({ code: z.string(), message: z.string() }).nullable(),
    dataset: optionalText,
    expected: z.object({ actual: measure, min: measure, max: measure }).nullable(),
    violations: z.array(
      z.object({
        dataset: z.string(),
        rule: z.string(),
        failed: count,
        passed: count,
        rescued_columns: z.array(z.string()).optional(),
      }),
    ),
    blocked_tasks: z.array(z.string()),
    repair_command: optionalText,
    outer_run: outerRunSchema.optional(),
    rows: z.array(rowsSchema.extend({ dataset: z.string() })).optional(),
    output: z.string().optional().describe('The end of what a failed command printed.'),
  })
  .meta({ id: 'Alert' });

export const deliverySchema = z
  .object({
    alert_id: z.string(),
    destination: z.string(),
    job: z.string(),
    event: z.string(),
    state: z.enum(DELIVERY_STATES),
    tries: count,
    last_error: optionalText,
    queued_at: time,
    first_tried_at: time.nullable(),
    next_try_at: time.nullable(),
    delivered_at: time.nullable(),
    alert: alertSchema,
  })
  .meta({ id: 'Delivery' });

export const tokenSchema = z.object({
  name: z.string(),
  role: z.enum(ROLES),
  read_rows: z.boolean(),
  created_at: time,
  revoked_at: time.nullable(),
});

export const auditEntrySchema = z
  .object({
    id: count,
    at: time,
    actor: z.string(),
    action: z.string(),
    subject: z.string(),
    reason: optionalText,
    details: z.record(z.string(), z.unknown()),
  })
  .meta({ id: 'AuditEntry' });

export const statusSchema = z.object({ status: z.literal('ok') });
