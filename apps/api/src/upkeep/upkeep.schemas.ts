import { type AuditHold, PROBLEM_CODES, type UpkeepReport, type Verification } from '@tidegate/upkeep';
import { z } from 'zod';
import { count, lookupSchema, reasonSchema, type Served, time } from '../http/common.schemas.js';
import { evidenceRequestSchema } from '../quality/evidence.schemas.js';

export const upkeepRequestSchema = reasonSchema.extend({
  dry_run: z.boolean().optional().describe('Only count what would be removed.'),
});

export const upkeepSchema = z
  .object({
    dry_run: z.boolean(),
    files_compacted: count,
    files_checked: count.optional().describe('The files that were compared with their checksums. Not in a dry run.'),
    log_entries_restored: count.describe('The entries of Delta logs that had been lost, and were written again.'),
    checkpoints_written: count,
    erasures_done: count.optional().describe('The erasures whose last copies were removed. Not in a dry run.'),
    versions_expired: count,
    files_removed: count,
    bytes_removed: count,
    runs_removed: count,
    events_removed: count,
    damage: z.string().nullable().describe('Names the files that are damaged or gone, if there are any.'),
    failures: z.array(z.object({ table: z.string(), message: z.string() })),
  })
  .meta({ id: 'Upkeep' }) satisfies z.ZodType<UpkeepReport>;

export const verifyRequestSchema = reasonSchema.extend({
  tables: z.array(lookupSchema).optional().describe('By default, all tables.'),
});

export const verificationSchema = z
  .object({
    ok: z.boolean(),
    tables: count,
    files: count,
    views: count.describe('How many materialized views were compared with their queries.'),
    not_compared: z.array(z.object({ table: z.string(), reason: z.string() })),
    problems: z.array(
      z.object({ code: z.enum(PROBLEM_CODES), table: z.string(), location: z.string(), message: z.string() }),
    ),
  })
  .meta({ id: 'Verification' }) satisfies z.ZodType<Verification>;

export const holdRequestSchema = reasonSchema.extend({
  table: lookupSchema,
  ...evidenceRequestSchema.omit({ format: true }).shape,
});

const versionName = z.object({ table: z.string(), version: count });

export const auditHoldSchema = versionName
  .extend({
    id: count,
    keeps: z.array(versionName.extend({ expired: z.boolean() })),
    by: z.string(),
    reason: z.string(),
    created_at: time,
  })
  .meta({ id: 'AuditHold' }) satisfies z.ZodType<Served<AuditHold>>;
