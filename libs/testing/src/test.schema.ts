import { textSchema, valuesSchema } from '@tidegate/definitions';
import { z } from 'zod';

// The schema of a file under `tests/`. Its descriptions are what editors show.

const rowsSchema = z.array(z.record(z.string(), z.unknown()));
const fileSchema = z.string().min(1).describe("A CSV, JSON or Parquet file, by its path from this file's folder.");

const givenSchema = z.union(
  [
    rowsSchema,
    fileSchema,
    z
      .strictObject({
        rows: rowsSchema.optional(),
        file: fileSchema.optional(),
        schema: z
          .string()
          .optional()
          .describe("The types of columns that the project doesn't know, as in: id INT, day DATE"),
      })
      .refine(({ rows, file }) => (rows === undefined) !== (file === undefined), 'needs exactly one of: rows, file'),
  ],
  "must be a list of rows such as [{ id: 1 }], a file's path, or { schema, rows }",
);

const expectedRowsSchema = z.union(
  [rowsSchema, fileSchema, z.strictObject({ file: fileSchema })],
  "must be a list of rows such as [{ id: 1 }], or a file's path",
);

const rulesSchema = z.union(
  [z.array(z.string()), z.string().transform((rule) => [rule])],
  'must be a rule, or a list of rules',
);

const expectSchema = z.strictObject({
  rows: expectedRowsSchema
    .optional()
    .describe("All of the table's rows, in any order. Only the columns that a row names are compared."),
  dropped: expectedRowsSchema
    .optional()
    .describe('All the rows that its rules drop in this step. `_failed_rules` has the rules that a row broke.'),
  fails: rulesSchema.optional().describe('The rule that fails the update, in this table or in one on the way to it.'),
  warns: rulesSchema.optional().describe("All of the table's rules that some row breaks, and that only warn."),
});

const stepFields = {
  given: z
    .record(z.string(), givenSchema)
    .optional()
    .describe('Rows for tables, source paths or CONNECTION:TABLE upstream. Columns that are left out are NULL.'),
  expect: expectSchema.optional(),
  now: textSchema
    .optional()
    .describe('The time on the clock, as in 2026-01-31 02:00:00. It is in UTC unless it has an offset.'),
  parameters: valuesSchema
    .optional()
    .describe("Values for the SQL's parameters. By default those of the jobs, and for run_date the day of `now`."),
};

export const testSchema = z.strictObject({
  name: textSchema.describe('What the test guarantees.'),
  table: z.string().describe('The table or view to test.'),
  ...stepFields,
  steps: z
    .array(z.strictObject(stepFields))
    .min(1)
    .optional()
    .describe('Several runs, one after another. Streams keep their rows from one to the next.'),
});

export const testFileSchema = z.array(testSchema);

export type WrittenTest = z.output<typeof testSchema>;
export type WrittenStep = Pick<WrittenTest, keyof typeof stepFields>;
export type WrittenRows = z.output<typeof givenSchema>;
export type Row = z.output<typeof rowsSchema>[number];
