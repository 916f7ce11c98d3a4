import { MAX_ERASED_VALUES } from '@tidegate/core';
import { type CorrectResult, DOWNSTREAM_EFFECTS, type EraseResult, type RewindResult } from '@tidegate/operations';
import { type DropResult, ERASURE_WAITS, type ErasureView } from '@tidegate/upkeep';
import { z } from 'zod';
import {
  count,
  lookupSchema,
  pageSchema,
  reasonSchema,
  rowsSchema,
  type Served,
  time,
} from '../http/common.schemas.js';
import { momentSchema } from '../quality/evidence.schemas.js';
import { replayRulesSchema } from '../quarantine/quarantine.schemas.js';

const changeSchema = reasonSchema.extend({
  force: z.boolean().optional().describe('Go ahead in spite of the losses that a dry run lists.'),
  dry_run: z.boolean().optional(),
});

export const correctRequestSchema = changeSchema.extend({
  where: z.string().describe("A condition on the table's columns. For AUTO CDC, on those of its events."),
  set: z.record(z.string(), z.string()).optional().describe('By column, the SQL expression that replaces its value.'),
  delete: z.boolean().optional(),
  if_selected: z.int().optional().describe('Refuse it unless it changes this many rows.'),
});

export const rewindRequestSchema = changeSchema.extend({
  version: z.int().min(0).optional(),
  as_of: momentSchema.optional().describe('Go back to the version that was the newest then.'),
  if_version: z.int().optional().describe("Refuse it unless this is still the table's newest version."),
});

const wholeValue = z
  .number()
  .refine(
    (value) => !Number.isInteger(value) || Number.isSafeInteger(value),
    'is too long for a JSON number. Give it as text',
  );

export const eraseRequestSchema = changeSchema.extend({
  column: z.string(),
  values: z
    .array(
      z.union([z.string().min(1), wholeValue, z.boolean()], 'must be text that is not empty, a number, true or false'),
    )
    .min(1)
    .max(MAX_ERASED_VALUES, `must be at most ${MAX_ERASED_VALUES} values. Erase the rest in a second request`),
});

const downstreamSchema = z
  .array(
    z.object({
      table: z.string(),
      effect: z.enum(DOWNSTREAM_EFFECTS),
      rows: count.nullable().describe('The rows that a stream will take out.'),
      edited_rows: count.describe('How many of those a person has replayed or corrected there.'),
      reloads: count.describe('The loads that it must read again whole.'),
    }),
  )
  .meta({ id: 'DownstreamEffects' });

const lossesSchema = z.array(z.string()).describe('What it undoes or loses. If there is any, it needs force.');

export const correctResultSchema = z
  .object({
    table: z.string(),
    pipeline: z.string(),
    dry_run: z.boolean(),
    selected: count,
    changed: count,
    deleted: count,
    version: count.nullable(),
    rules: replayRulesSchema,
    before: rowsSchema,
    after: rowsSchema.nullable(),
    downstream: downstreamSchema,
    losses: lossesSchema,
  })
  .meta({ id: 'Correction' }) satisfies z.ZodType<CorrectResult>;

export const rewindResultSchema = z
  .object({
    table: z.string(),
    pipeline: z.string(),
    dry_run: z.boolean(),
    from_version: count,
    to_version: count,
    version: count.nullable(),
    rows_before: count,
    rows: count,
    files_to_load: count,
    retracted: z.array(z.object({ path: z.string(), rows: count })),
    erased: count,
    downstream: downstreamSchema,
    losses: lossesSchema,
  })
  .meta({ id: 'Rewind' }) satisfies z.ZodType<RewindResult>;

const erasureFields = {
  table: z.string(),
  column: z.string(),
  values: count,
  rows: count,
  quarantined: count,
  waiting_for: z.array(z.object({ kind: z.enum(ERASURE_WAITS), table: z.string(), message: z.string() })),
  out_of_reach: z.array(z.string()),
};

export const erasureSchema = z
  .object({
    id: count,
    state: z.enum(['open', 'done']),
    ...erasureFields,
    version: count,
    by: z.string(),
    reason: z.string(),
    created_at: time,
    done_at: time.nullable(),
    purged: z.array(z.string()).describe('The tables that have no copy left.'),
  })
  .meta({ id: 'Erasure' }) satisfies z.ZodType<Served<ErasureView>>;

export const eraseAnswerSchema = z
  .object({
    id: count.nullable(),
    state: z.enum(['open', 'done']).nullable().describe('Null in a dry run, as is id.'),
    ...erasureFields,
    values_not_found: count.describe('How many of the values no row has now.'),
    dry_run: z.boolean(),
    version: count.nullable(),
    downstream: downstreamSchema,
    upstream: z.array(z.string()).describe('The tables that this one is built from. They keep their rows.'),
    same_source: z.array(z.string()).describe('Other tables that read the same source. They keep their rows too.'),
    losses: lossesSchema,
  })
  .meta({ id: 'NewErasure' }) satisfies z.ZodType<EraseResult>;

export type EraseAnswer = z.output<typeof eraseAnswerSchema>;

export const dropResultSchema = z
  .object({ table: z.string(), dry_run: z.boolean(), rows: count, versions: count, files: count, bytes: count })
  .meta({ id: 'Drop' }) satisfies z.ZodType<DropResult>;

export const erasureFilterSchema = pageSchema.extend({ table: lookupSchema.optional() });
