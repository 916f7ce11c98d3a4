import { nameSchema, valuesSchema } from '@tidegate/definitions';
import { type BackfillPlan, type BackfillView, RUN_STATES } from '@tidegate/runs';
import { z } from 'zod';
import { count, dateSchema, optionalText, pageSchema, reasonSchema, time } from '../http/common.schemas.js';

export const backfillRequestSchema = reasonSchema.extend({
  from: dateSchema,
  to: dateSchema.describe('The last date, which is included.'),
  parameters: valuesSchema.optional(),
  force: z.boolean().optional().describe('Start although a materialized view would be left showing an old date.'),
  dry_run: z.boolean().optional(),
});

export const backfillRepairRequestSchema = backfillRequestSchema.pick({ reason: true, force: true, dry_run: true });

export const backfillFilterSchema = pageSchema.extend({ job: nameSchema.optional() });

export const backfillPlanSchema = z
  .object({ job: z.string(), dates: z.array(z.string()), views_left_behind: z.array(z.string()) })
  .meta({ id: 'BackfillPlan' }) satisfies z.ZodType<BackfillPlan>;

export const backfillRepairPlanSchema = z
  .object({ id: z.string(), dates: z.array(z.string()) })
  .meta({ id: 'BackfillRepairPlan' });

export const backfillSchema = z
  .object({
    id: z.string(),
    job: z.string(),
    state: z.enum(RUN_STATES),
    from: z.string(),
    to: z.string(),
    parameters: z.record(z.string(), z.string()),
    started_by: z.string(),
    reason: optionalText,
    note: optionalText,
    repairs: count,
    created_at: time,
    ended_at: time.nullable(),
    progress: z.object({ dates: count, succeeded: count, failed: count }),
    runs: z
      .array(z.object({ run_date: z.string(), id: optionalText, state: z.enum(RUN_STATES) }))
      .describe('One for each date, oldest first. A run gets its id when its turn comes.'),
  })
  .meta({ id: 'Backfill' }) satisfies z.ZodType<BackfillView>;
