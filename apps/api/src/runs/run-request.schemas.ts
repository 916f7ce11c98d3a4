import { nameSchema, valuesSchema } from '@tidegate/definitions';
import { RUN_STATES } from '@tidegate/runs';
import { z } from 'zod';
import { dateSchema, pageSchema, reasonSchema } from '../http/common.schemas.js';

/** A list of names. A single name stands for a list of one. */
const namesSchema = z.union([z.array(z.string()), z.string().transform((name) => [name])], 'must be a list of names');

const cascadeSchema = z.boolean().optional().describe("Also rebuild the job's streams downstream of those tables.");

export const runRequestSchema = reasonSchema.extend({
  parameters: valuesSchema.optional(),
  run_date: dateSchema.optional().describe("The run's :run_date. By default it is today, in the job's time zone."),
  only: namesSchema
    .refine((keys) => keys.length > 0, 'must name a task. Leave it out to run them all')
    .optional()
    .describe('Run just these tasks.'),
  tables: namesSchema
    .refine((names) => names.length > 0, 'must name a table. Leave it out to run them all')
    .optional()
    .describe('Run just the flows of these datasets. A gate that runs in part makes no pass.'),
  full_refresh: z
    .union([z.boolean(), namesSchema], 'must be true, or a list of tables')
    .optional()
    .describe('Rebuild these tables from all their input, or with true, every table that the run writes.'),
  cascade: cascadeSchema,
  force: z.boolean().optional().describe('Refresh in full even though files that were once loaded are gone.'),
});

export const repairRequestSchema = reasonSchema.extend({
  tasks: namesSchema
    .optional()
    .describe('Run these, and all downstream of them. By default: what failed, and its causes.'),
  waive: z
    .array(z.strictObject({ rule: z.string(), rows: z.enum(['quarantine', 'accept']) }))
    .optional()
    .describe('Let the rows that broke these rules (TABLE.RULE) through, or into quarantine. It needs a reason.'),
  full_refresh: z
    .union([z.boolean(), namesSchema])
    .optional()
    .describe(
      'The tables to rebuild, or true for all that the repair writes. By default: those that the run was to rebuild, unless it has, or a later run has written them.',
    ),
  cascade: cascadeSchema,
  force: z
    .boolean()
    .optional()
    .describe("Refresh in full although that loses rows. The run's own force doesn't count."),
  dry_run: z.boolean().optional(),
  if_repairs: z.int().optional().describe("Refuse it unless this is still the run's number of repairs."),
});

export const runFilterSchema = pageSchema.extend({ job: nameSchema.optional(), state: z.enum(RUN_STATES).optional() });

export const sourceRequestSchema = z.strictObject({
  attempt: z.coerce.number().int().min(1).optional().describe('By default the last.'),
});
