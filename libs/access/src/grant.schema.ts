import { z } from 'zod';
import { type Grant, ROLES } from './identity.js';
import { isTablePattern } from './table.pattern.js';

const MAX_PATTERNS = 1000;

/** A grant as an admin writes it, for a token or for a group of people. */
export const grantRequestSchema = z.strictObject({
  role: z.enum(ROLES),
  read_rows: z
    .boolean()
    .optional()
    .describe(
      'Whether it can see the values of rows. By default it can if it is an admin, or has tables or passed_only.',
    ),
  tables: z
    .array(z.string().refine(isTablePattern, 'must be the name of a table or a view, or a pattern such as gold.*'))
    .min(1, 'needs at least one name. Leave it out for all tables')
    .max(MAX_PATTERNS)
    .nullish()
    .describe('The only tables and views whose rows it can see: names, or patterns such as gold.*'),
  passed_only: z.boolean().optional().describe('Whether it sees only what gates have passed.'),
});

/** Fills in a grant's defaults. */
export function grantOf({
  role,
  read_rows,
  tables = null,
  passed_only = false,
}: z.output<typeof grantRequestSchema>): Grant {
  const isLimited = tables !== null || passed_only;
  return { role, read_rows: read_rows ?? (role === 'admin' || isLimited), tables, passed_only };
}
