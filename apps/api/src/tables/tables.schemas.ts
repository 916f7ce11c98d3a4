import {
  type ColumnLineage,
  type Hold,
  type LineageNode,
  NODE_KINDS,
  type VersionSummary,
  type ViewSummary,
} from '@tidegate/evidence';
import type { RetractResult } from '@tidegate/operations';
import type { UsedPass } from '@tidegate/pipelines';
import { z } from 'zod';
import { columnsSchema, count, optionalText, rowsSchema, type Served, time } from '../http/common.schemas.js';
import { healthSchema } from '../quality/quality.schemas.js';
import { discardRequestSchema } from '../quarantine/quarantine.schemas.js';

export const MAX_QUERY_ROWS = 100_000;

export const queryRequestSchema = z.strictObject({
  sql: z.string(),
  limit: z.number().int().min(1).max(MAX_QUERY_ROWS).default(10_000).describe('The most rows to give.'),
  passed: z.boolean().default(false).describe('Read each table that a gate covers at its last passed version.'),
});

const usedPassSchema = z
  .object({
    gate: z.string(),
    run_id: z.string(),
    passed_at: time,
    age_seconds: count,
    tables: z.array(z.object({ table: z.string(), version: count, newest_version: count, unfit: optionalText })),
  })
  .meta({ id: 'UsedPass' }) satisfies z.ZodType<UsedPass>;

export const queryResultSchema = rowsSchema
  .extend({
    truncated: z.boolean(),
    passes: z.array(usedPassSchema).optional().describe('In a passed read: the passes that chose the versions.'),
    uncovered: z.array(z.string()).optional().describe('In a passed read: the inputs that no gate covers.'),
    ungated: z
      .array(z.string())
      .optional()
      .describe("The uncovered tables that are built from a gate's tables, and are not behind it."),
  })
  .meta({ id: 'QueryResult' });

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

export const retractRequestSchema = discardRequestSchema.pick({ reason: true, dry_run: true }).extend({
  file: z.string().min(1).describe('Its path, as the table loaded it, or its name alone.'),
  loaded_in: z
    .int()
    .optional()
    .describe('Take out only the load that made this version, of a file that was loaded more than once.'),
});

export const retractResultSchema = z
  .object({
    table: z.string(),
    pipeline: z.string(),
    file: z.string(),
    dry_run: z.boolean(),
    rows: count,
    quarantined: count,
    downstream: z.array(z.string()),
    version: count.nullable(),
    also_loaded_by: z
      .array(z.string())
      .describe('Tables that share a gate with this one, and that the file leaves too.'),
  })
  .meta({ id: 'Retraction' }) satisfies z.ZodType<RetractResult>;

export const tableDetailSchema = tableViewSchema
  .extend({
    columns: z.array(columnsSchema.element.extend({ nulls: count.nullable(), null_rate: z.number().nullable() })),
    health: healthSchema.nullable(),
  })
  .meta({ id: 'TableDetail' });
export type TableDetail = z.output<typeof tableDetailSchema>;

export const versionSchema = z
  .object({
    version: count,
    committed_at: time,
    change: z.string(),
    total_rows: count,
    rows_added: count,
    rows_removed: count,
    rows_quarantined: count,
    balance: z
      .object({ before: count, added: count, removed: count, change_events: count.nullable() })
      .describe('before + added - removed is total_rows. rows_added and rows_removed also count rewritten rows.'),
    run_id: optionalText,
    by: optionalText,
    reason: optionalText,
  })
  .meta({ id: 'TableVersion' }) satisfies z.ZodType<Served<VersionSummary>>;

export const lineageSchema = z
  .object({
    nodes: z.array(
      z.object({
        name: z.string(),
        kind: z.enum(NODE_KINDS),
        pipeline: optionalText,
        is_gate: z.boolean(),
        behind: z.array(z.string()),
        reads: z.array(z.string()),
      }),
    ),
    holds: z.array(
      z.object({
        gate: z.string(),
        version: count.nullable(),
        versions_behind: count,
        run_id: optionalText,
        passed_at: time.nullable(),
      }),
    ),
  })
  .meta({ id: 'Lineage' }) satisfies z.ZodType<Served<{ nodes: LineageNode[]; holds: Hold[] }>>;

export const columnLineageSchema = z
  .object({
    column: z.string(),
    from: z.array(z.object({ source: z.string(), column: z.string(), is_copy: z.boolean() })),
  })
  .meta({ id: 'ColumnLineage' }) satisfies z.ZodType<ColumnLineage>;

export const viewSchema = z
  .object({ name: z.string(), reads: z.array(z.string()) })
  .meta({ id: 'View' }) satisfies z.ZodType<ViewSummary>;

export const arrivalSchema = z
  .object({
    at: time,
    rows: count,
    expected_min: count.nullable(),
    expected_max: count.nullable(),
    hours: z.number().nullable(),
    expected_hours: z.number().nullable(),
    late_after_hours: z.number().nullable(),
    is_late: z.boolean(),
    is_overdue: z.boolean().describe('True for a last entry that stands for the present, while the table is late.'),
  })
  .describe('One day: its rows, and the hours of waiting for an update that was late, or else for its first.')
  .meta({ id: 'TableDay' });
