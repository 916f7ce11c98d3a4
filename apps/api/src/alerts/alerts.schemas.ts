import { nameSchema } from '@tidegate/definitions';
import { DELIVERY_STATES } from '@tidegate/events';
import { z } from 'zod';
import { count, optionalText, pageSchema, reasonSchema, rowsSchema, time } from '../http/common.schemas.js';
import { outerRunSchema } from '../runs/runs.schemas.js';

export const resendRequestSchema = reasonSchema.extend({ destination: nameSchema.optional() });

export const deliveryFilterSchema = pageSchema.extend({
  job: nameSchema.optional(),
  state: z.enum(DELIVERY_STATES).optional(),
});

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
    backfill: z.object({ id: z.string(), dates: count, failed_dates: z.array(z.string()) }).optional(),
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
