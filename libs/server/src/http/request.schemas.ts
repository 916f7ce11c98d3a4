import { DELIVERY_STATES } from '@tidegate/alerts';
import { destinationFields, jobSchema, nameSchema, pipelineSettingsSchema, valuesSchema } from '@tidegate/definitions';
import { RUN_STATES } from '@tidegate/runs';
import { z } from 'zod';
import { ROLES } from '../auth/token.store.js';

export const MAX_QUERY_ROWS = 100_000;

/** A name or id to look up. PostgreSQL takes any text but the NUL character. */
export const lookupSchema = z
  .string()
  .max(300)
  .regex(/^[^\0]*$/, 'must be plain text');

/** One name stands for a list of one. */
const namesSchema = z.union([z.array(z.string()), z.string().transform((name) => [name])], 'must be a list of names');

/** What GET adds to a definition is passed over, so that its answer can be edited and PUT back. */
const readOnly = { name: z.string().optional(), project: z.string().nullable().optional() };

/** Every request that changes something can say why, for the audit log. */
export const reasonSchema = z.strictObject({
  reason: z
    .string()
    .max(2000)
    .regex(/^[^\0]*$/, 'must be plain text')
    .optional(),
});

export type Reasoned = z.output<typeof reasonSchema>;
export type ChangeQuery = z.output<typeof changeQuerySchema>;

const FORCE =
  "Make the change although it drops a rejection, loaded files or a gate, or replaces another target's deploy.";

export const changeQuerySchema = reasonSchema.extend({
  force: z.stringbool().optional().describe(FORCE),
  dry_run: z.stringbool().optional().describe('Check the change, and say what it would do, without making it.'),
});

export const projectRequestSchema = z.strictObject({
  files: z
    .record(lookupSchema.max(1000), z.string())
    .describe('Text by path: tidegate.yml, and the SQL files under pipelines/.'),
  variables: valuesSchema.optional().describe("These win over the project's own."),
  target: nameSchema.optional().describe('One of the targets in tidegate.yml. By default, the default one.'),
  any_target: z.boolean().optional().describe("Replace another target's deploy, and override nothing else."),
  force: z.boolean().optional().describe(FORCE),
});

export const pipelineRequestSchema = pipelineSettingsSchema.extend({
  ...readOnly,
  sql: z.string(),
  variables: valuesSchema.optional(),
  continuous: z.looseObject({}).nullish(),
});

export const jobRequestSchema = jobSchema.extend({
  ...readOnly,
  paused: z.boolean().optional(),
  development: z.literal(true).optional(),
  schedule_text: z.string().nullish(),
  next_runs: z.array(z.string()).optional(),
});

export const destinationRequestSchema = destinationFields.extend(readOnly);

export const tokenRequestSchema = reasonSchema.extend({
  name: nameSchema,
  role: z.enum(ROLES),
  read_rows: z.boolean().optional().describe('Whether it can see the values of rows. By default only an admin can.'),
});

export const resendRequestSchema = reasonSchema.extend({ destination: nameSchema.optional() });

export const runRequestSchema = reasonSchema.extend({
  parameters: valuesSchema.optional(),
  only: namesSchema
    .refine((keys) => keys.length > 0, 'must name a task. Leave it out to run them all')
    .optional()
    .describe('Run just these tasks.'),
  full_refresh: z
    .union([z.boolean(), namesSchema], 'must be true, or a list of tables')
    .optional()
    .describe('Rebuild these tables from all their input, or with true, every table that the run writes.'),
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
  force: z
    .boolean()
    .optional()
    .describe("Refresh in full although that loses rows. The run's own force doesn't count."),
  dry_run: z.boolean().optional(),
  if_repairs: z.int().optional().describe("Refuse it unless this is still the run's number of repairs."),
});

export const pageSchema = z.strictObject({
  limit: z.coerce.number().int().min(1).max(500).default(50),
  cursor: z
    .string()
    .regex(/^\d{1,15}$/, 'must be the next_cursor of a page')
    .optional(),
});

/** For a list that is whole unless a limit is given. */
export const searchSchema = pageSchema.extend({
  limit: pageSchema.shape.limit.unwrap().optional(),
  search: z.string().optional().describe('Only those with this in their name.'),
});
export type Search = z.output<typeof searchSchema>;

export const runFilterSchema = pageSchema.extend({ job: nameSchema.optional(), state: z.enum(RUN_STATES).optional() });

export const deliveryFilterSchema = pageSchema.extend({
  job: nameSchema.optional(),
  state: z.enum(DELIVERY_STATES).optional(),
});

export const queryRequestSchema = z.strictObject({
  sql: z.string(),
  limit: z.number().int().min(1).max(MAX_QUERY_ROWS).default(10_000).describe('The most rows to give.'),
});
