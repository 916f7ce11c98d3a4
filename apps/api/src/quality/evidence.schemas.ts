import type { Evidence } from '@tidegate/evidence';
import { OPERATIONS_BY_PEOPLE } from '@tidegate/lake';
import { z } from 'zod';
import { count, optionalText, time } from '../http/common.schemas.js';
import { replayRulesSchema } from '../quarantine/quarantine.schemas.js';
import { flowInputSchema, ruleResultSchema, snapshotSchema, waiversSchema } from '../runs/runs.schemas.js';

const ISO_TIME = /^(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|UTC|[+-]\d\d:?\d\d)?)?$/;

/** A point in time. As in SQL, a time without an offset is in UTC, and a day without a time means the day's start. */
export const momentSchema = z.string().transform((text, context) => {
  const [, day = '', clock = '00:00', zone = 'Z'] = ISO_TIME.exec(text) ?? [];
  const moment = new Date(`${day}T${clock}${zone.replace('UTC', 'Z')}`);
  if (z.iso.date().safeParse(day).success && !Number.isNaN(moment.getTime())) return moment;
  context.addIssue({ code: 'custom', message: 'must be a time, such as 2026-01-02T03:00:00Z' });
  return z.NEVER;
});

export const evidenceRequestSchema = z.strictObject({
  as_of: momentSchema.optional(),
  version: z.coerce.number().int().min(0).optional(),
  format: z.enum(['json', 'html']).optional(),
});

const batchSchema = z.object({
  version: count,
  committed_at: time,
  pipeline: z.string(),
  job: z.string(),
  run_id: z.string(),
  rows_in: count,
  rows_written: count,
  rows_dropped: count,
  rows_erased: count,
  snapshot: snapshotSchema,
  rules: z.array(ruleResultSchema),
  inputs: z.array(flowInputSchema.extend({ held_by: optionalText })),
  files: z.array(z.object({ path: z.string(), size: count, sha256: z.string() })),
});

const tableEvidenceSchema = z.object({
  table: z.string(),
  version: count,
  balance: z.object({
    rows_in: count,
    written: count,
    dropped: count,
    replayed: count,
    discarded: count,
    open: count,
    retracted: count,
    in_table: count,
    in_quarantine: count,
    adds_up: z.boolean(),
    retracted_from_quarantine: count,
    corrected: count,
    taken_out: count,
    taken_out_of_quarantine: count,
    erased: count,
    erased_from_quarantine: count,
    kept_out_as_erased: count,
    unchanged: count,
    found_deleted: count,
    change_events: count.nullable(),
  }),
  batches: z.array(batchSchema),
  retractions: z.array(z.object({ version: count, path: z.string(), rows: count, quarantined: count })),
  operations: z.array(
    z.object({
      version: count,
      at: time,
      kind: z.enum(OPERATIONS_BY_PEOPLE),
      to_version: count.optional(),
      erasure: count.optional(),
      renamed_from: z.string().optional(),
      by: z.string(),
      reason: optionalText,
      where: optionalText,
      set: z.record(z.string(), z.string()).nullable(),
      rows: count,
      rules: replayRulesSchema,
    }),
  ),
});

export const evidenceSchema = z
  .object({
    table: z.string(),
    version: count,
    committed_at: time,
    generated_at: time,
    tables: z.array(tableEvidenceSchema),
    passes: z.array(
      z.object({
        gate: z.string(),
        run_id: z.string(),
        passed_at: time,
        holds: z.record(z.string(), count),
        checks: z.array(z.object({ dataset: z.string(), rows_in: count, rules: z.array(ruleResultSchema) })),
      }),
    ),
    waivers: waiversSchema,
    unchecked_inputs: z.array(
      z.object({
        table: z.string(),
        version: count,
        read_by: z.string(),
        declared: z.boolean(),
        source: flowInputSchema
          .pick({ kind: true, name: true })
          .nullable()
          .describe('The files or database table that went in. table and version then name what loaded them.'),
      }),
    ),
  })
  .meta({ id: 'Evidence' }) satisfies z.ZodType<Evidence>;
