import type { Cell } from '@tidegate/engine';
import { z } from 'zod';

// The schemas that several features share. The schema of an answer only describes it in the OpenAPI document, and
// `satisfies` keeps such a schema in step with the type that is served.

export const time = z.iso.datetime();
export const count = z.int();

export const listOf = <Item extends z.ZodType>(item: Item) =>
  z.object({ items: z.array(item), next_cursor: z.string().nullable() });

export const problemSchema = z
  .object({
    code: z.string(),
    message: z.string(),
    file: z.string().optional(),
    line: count.optional(),
    column: count.optional(),
  })
  .meta({ id: 'Problem' });

export const problemDetailsSchema = z
  .object({
    type: z.string(),
    title: z.string(),
    status: count,
    code: z.string(),
    detail: z.string(),
    problems: z.array(problemSchema).optional(),
  })
  .meta({ id: 'ProblemDetails' });

export const columnsSchema = z.array(z.object({ name: z.string(), type: z.string() }));
/** Any JSON. To spell that out takes a recursive schema, from which no client can make a type. */
export const cellSchema = z.unknown() as z.ZodType<Cell>;
export const rowsSchema = z.object({ columns: columnsSchema, rows: z.array(z.array(cellSchema)) });

export const optionalText = z.string().nullable();

/** A name or id to look up. PostgreSQL takes any text but the NUL character. */
export const lookupSchema = z
  .string()
  .max(300)
  .regex(/^[^\0]*$/, 'must be plain text');

/** Every request that changes something can say why, for the audit log. */
export const reasonSchema = z.strictObject({
  reason: z
    .string()
    .max(2000)
    .regex(/^[^\0]*$/, 'must be plain text')
    .optional(),
});

export type Reasoned = z.output<typeof reasonSchema>;

export const pageSchema = z.strictObject({
  limit: z.coerce.number().int().min(1).max(500).default(50),
  cursor: z
    .string()
    .regex(/^\d{1,15}$/, 'must be the next_cursor of a page')
    .optional(),
});

/** The query of a list that can be searched, and that is returned whole unless a limit is given. */
export const searchSchema = pageSchema.extend({
  limit: pageSchema.shape.limit.unwrap().optional(),
  search: z.string().optional().describe('Only those with this in their name.'),
});
export type Search = z.output<typeof searchSchema>;

/** A type as a client gets it from JSON, with strings in place of dates. */
export type Served<T> = T extends Date ? string : T extends object ? { [Key in keyof T]: Served<T[Key]> } : T;

/** A day of the calendar. */
export const dateSchema = z.iso
  .date({ error: 'must be a date that exists, written as 2026-01-31', abort: true })
  .refine((date) => date >= '1900', 'must be in 1900 or later');

/** The query of a request without a body, which can be a dry run. */
export const dryRunQuerySchema = reasonSchema.extend({ dry_run: z.stringbool().optional() });
