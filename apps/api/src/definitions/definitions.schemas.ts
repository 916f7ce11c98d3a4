import type { Rename } from '@tidegate/core';
import {
  destinationFields,
  jobSchema,
  nameSchema,
  pipelineSettingsSchema,
  TECHNIQUES,
  valuesSchema,
} from '@tidegate/definitions';
import { type Probed, TABLE_EFFECTS } from '@tidegate/pipelines';
import type { Deployed } from '@tidegate/revisions';
import { z } from 'zod';
import { count, lookupSchema, problemSchema, reasonSchema, time } from '../http/common.schemas.js';

/**
 * The fields that GET adds to a definition. A PUT accepts and ignores them, so that GET's answer can be edited and PUT
 * back.
 */
const readOnly = { name: z.string().optional(), project: z.string().nullable().optional() };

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

export const deployedSchema = z
  .object({
    revision: count,
    added: z.array(z.string()),
    changed: z.array(z.string()),
    removed: z.array(z.string()),
    renamed: z
      .array(z.object({ from: z.string(), to: z.string() }))
      .describe('The tables that `renamed_from` gave a new name.'),
    warnings: z.array(problemSchema),
    advice: z.array(problemSchema),
    tables: z
      .array(z.object({ table: z.string(), effect: z.enum(TABLE_EFFECTS), reason: z.string().nullable() }))
      .describe('In a dry run: what the change means for each table that it touches.'),
    views: z
      .array(
        z.object({
          table: z.string(),
          techniques: z.array(z.enum(TECHNIQUES)),
          obstacles: z.array(z.string()),
          is_certain: z.boolean(),
        }),
      )
      .optional()
      .describe('In a dry run: how each materialized view can be refreshed incrementally, and what stands in the way.'),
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

/** The answer to a change of definitions. Only a dry run fills in `tables`. */
export type Applied = Deployed & Pick<Probed, 'tables'> & Partial<Pick<Probed, 'views'>> & { renamed: Rename[] };
