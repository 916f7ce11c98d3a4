import type { QuarantineSummary } from '@tidegate/lake';
import { HEALTH_STATUSES, type RuleTrend, type TableHealth } from '@tidegate/monitoring';
import { DIMENSIONS } from '@tidegate/rules';
import { z } from 'zod';
import { count, lookupSchema, searchSchema, type Served, time } from '../http/common.schemas.js';
import { ruleResultSchema } from '../runs/runs.schemas.js';

export const healthSchema = z
  .object({
    pipeline: z.string(),
    dataset: z.string(),
    table_name: z.string(),
    status: z.enum(HEALTH_STATUSES),
    is_late: z.boolean(),
    is_incomplete: z.boolean(),
    updated_at: time.nullable(),
    next_update_at: time.nullable(),
    late_after: time.nullable(),
    day_start: time.nullable(),
    row_count: count.nullable(),
    expected_rows: count.nullable(),
    next_rows: count.nullable(),
    is_stale: z.boolean().describe('Whether REPLACE WHERE made some of its rows from input that has changed since.'),
    backfill_command: z.string().nullable().describe('The command that makes those rows again.'),
    expected_min: count.nullable(),
    expected_max: count.nullable(),
  })
  .meta({ id: 'TableHealth' }) satisfies z.ZodType<TableHealth>;

export const periodSchema = z.strictObject({ days: z.coerce.number().int().min(1).max(3660).default(30) });

export const trendRequestSchema = searchSchema.extend({
  ...periodSchema.shape,
  table: lookupSchema.optional(),
  dimension: z.enum(DIMENSIONS).optional(),
});

const rated = z.object({ passed: count, failed: count, pass_rate: z.number() });

export const trendSchema = rated
  .extend({
    dataset: z.string(),
    rule: z.string(),
    last: ruleResultSchema,
    days: z.array(rated.extend({ day: z.iso.date(), failed_batches: count, warned_batches: count })),
  })
  .meta({ id: 'RuleTrend' }) satisfies z.ZodType<RuleTrend>;

export const quarantineSummarySchema = z
  .object({ table: z.string(), open: count, closed: count, last_dropped_at: time })
  .meta({ id: 'QuarantineSummary' }) satisfies z.ZodType<Served<QuarantineSummary>>;

const tally = { rules: count, failing_rules: count, passed: count, failed: count };

export const qualitySummarySchema = z
  .object({
    dimensions: z.array(z.object({ dimension: z.enum(DIMENSIONS), ...tally })),
    tables: z.array(z.object({ table: z.string(), ...tally })),
  })
  .meta({ id: 'QualitySummary' });
