import { valuesSchema } from '@tidegate/definitions';
import { FLOW_STATES } from '@tidegate/pipelines';
import { type Diff, type InputRows, type Preview, REBUILDS, TABLE_CHANGES } from '@tidegate/sandbox';
import { z } from 'zod';
import { projectRequestSchema } from '../definitions/definitions.schemas.js';
import { count, lookupSchema, rowsSchema } from '../http/common.schemas.js';
import { failureSchema, ruleResultSchema } from '../runs/runs.schemas.js';

/** The most rows of one kind in an answer. */
const MAX_SHOWN_ROWS = 10_000;

const limitOf = (usual: number) => z.int().min(1).max(MAX_SHOWN_ROWS).default(usual);

const folderSchema = projectRequestSchema.pick({ files: true, variables: true, target: true }).extend({
  parameters: valuesSchema
    .optional()
    .describe("Values for the SQL's parameters, `run_date` too. By default, those of the jobs."),
});

export const previewRequestSchema = folderSchema.extend({
  table: lookupSchema,
  limit: limitOf(100).describe('The most rows to give.'),
});

export const diffRequestSchema = folderSchema.extend({
  table: lookupSchema.optional().describe('Compare only this table, and those downstream of it.'),
  key: z
    .union([z.array(z.string()).min(1), z.string().transform((name) => [name])], 'must be a list of columns')
    .optional()
    .describe('The columns that identify a row. A table that has them also gets its changed cells.'),
  limit: limitOf(10).describe('The most rows in each sample.'),
});

export const inputsRequestSchema = previewRequestSchema.extend({
  where: z.string().optional().describe('A condition in SQL. It applies to each input that has its columns.'),
  limit: limitOf(100).describe('The request is refused if an input has more rows than this.'),
});

const gateForecastSchema = z
  .object({
    name: z.string(),
    would_pass: z.boolean(),
    failures: z.array(z.object({ dataset: z.string(), error: failureSchema })),
    notes: z.array(z.string()),
  })
  .meta({ id: 'GateForecast' });

const verdict = {
  state: z.enum(FLOW_STATES),
  error: failureSchema.nullable(),
  offending_rows: rowsSchema.nullable(),
  notes: z.array(z.string()),
};

export const previewSchema = z
  .object({
    table: z.string(),
    ...verdict,
    columns: rowsSchema.shape.columns,
    rows: rowsSchema.shape.rows.nullable().describe('Null for a token that may not read rows.'),
    total_rows: count,
    truncated: z.boolean(),
    rows_in: count,
    rows_written: count,
    rows_dropped: count,
    expectations: z.array(ruleResultSchema),
    dropped: rowsSchema.nullable(),
    gates: z.array(gateForecastSchema).describe('The gates ahead of the table that the change touches.'),
  })
  .meta({ id: 'Preview' }) satisfies z.ZodType<Preview>;

const tableDiffSchema = z
  .object({
    name: z.string(),
    change: z.enum(TABLE_CHANGES),
    ...verdict,
    columns_added: z.array(z.string()),
    columns_removed: z.array(z.string()),
    columns_retyped: z.array(z.object({ name: z.string(), before: z.string(), after: z.string() })),
    rows_before: count,
    rows_after: count,
    rows_added: count,
    rows_removed: count,
    key: z.array(z.string()).nullable().describe('Null where rows were compared whole.'),
    rows_changed: count.describe('With a key, a changed row is neither added nor removed.'),
    cells_changed: z.record(z.string(), count),
    repeated_keys: count.describe('The values of the key that more than one row has. Such rows are compared whole.'),
    samples: z
      .object({ added: rowsSchema, removed: rowsSchema, changed: rowsSchema, repeated_keys: rowsSchema })
      .nullable()
      .describe('Null for a token that may not read rows.'),
    expectations: z.array(
      z.object({ name: z.string(), before: ruleResultSchema.nullable(), after: ruleResultSchema.nullable() }),
    ),
    needs: z
      .object({
        kind: z.enum(REBUILDS),
        table: z.string(),
        version: count.nullable(),
        job: z.string().nullable(),
        dates: z.object({ from: z.string(), to: z.string() }).nullable(),
        needs_force: z.boolean(),
        reason: z.string().nullable(),
      })
      .nullable()
      .describe(
        'What it takes, after a deploy, for the table to have these rows. With a `reason`, it fails until then.',
      ),
  })
  .meta({ id: 'TableDiff' });

export const diffSchema = z
  .object({
    ok: z.boolean().describe("False where a gate would fail, or a table's SQL would."),
    tables: z.array(tableDiffSchema),
    removed: z.array(z.string()).describe('The datasets that the folder no longer defines. Their tables stay.'),
    gates: z.array(gateForecastSchema),
  })
  .meta({ id: 'Diff' }) satisfies z.ZodType<Diff>;

export const inputRowsSchema = z
  .object({ inputs: z.array(rowsSchema.extend({ name: z.string(), is_filtered: z.boolean() })) })
  .meta({ id: 'InputRows' }) satisfies z.ZodType<InputRows>;
