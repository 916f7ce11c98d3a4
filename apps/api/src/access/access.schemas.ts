import { grantRequestSchema, ROLES } from '@tidegate/access';
import { nameSchema } from '@tidegate/definitions';
import { z } from 'zod';
import { count, optionalText, reasonSchema, time } from '../http/common.schemas.js';

export const tokenRequestSchema = reasonSchema.extend({
  name: nameSchema,
  ...grantRequestSchema.shape,
  expires_at: z
    .union([z.iso.datetime({ offset: true }), z.iso.date()], 'must be a time, such as 2027-01-31T18:00:00Z, or a date')
    .nullish()
    .describe('When it stops working. A date means the start of that day, in UTC.'),
});

const identitySchema = z.object({
  name: z.string(),
  role: z.enum(ROLES),
  read_rows: z.boolean(),
  tables: z.array(z.string()).nullable(),
  passed_only: z.boolean(),
});

export const tokenSchema = identitySchema.extend({
  expires_at: time.nullable(),
  created_at: time,
  revoked_at: time.nullable(),
});

export const auditEntrySchema = z
  .object({
    id: count,
    at: time,
    actor: z.string(),
    action: z.string(),
    subject: z.string(),
    reason: optionalText,
    details: z.record(z.string(), z.unknown()),
  })
  .meta({ id: 'AuditEntry' });

export const signInSchema = z.union([z.strictObject({ token: z.string() }), z.strictObject({ code: z.string() })]);

export const sessionSchema = z
  .object({
    identity: identitySchema.meta({ id: 'Identity' }).nullable(),
    sso: z.boolean().describe('Whether people can sign in through a provider.'),
  })
  .meta({ id: 'Session' });

export const signOnRequestSchema = z
  .strictObject({
    next: z
      .string()
      .max(1000)
      .regex(/^\/(?![/\\])[!-~]*$/, 'must be a path of the console')
      .optional()
      .describe("The console's page to show afterwards."),
    port: z.coerce
      .number()
      .int()
      .min(1024)
      .max(65_535)
      .optional()
      .describe('Where `tidegate login` listens on 127.0.0.1.'),
    challenge: z
      .string()
      .regex(/^[\da-f]{64}$/, 'must be a SHA-256 hash in hex')
      .optional()
      .describe("The hash of the command's verifier."),
  })
  .refine(
    ({ port, challenge }) => (port === undefined) === (challenge === undefined),
    'needs both port and challenge, or neither',
  );

export const loginRequestSchema = z.strictObject({ code: z.string(), verifier: z.string() });

export const loginSchema = z.object({ token: z.string(), identity: identitySchema, expires_at: time });

export const signedOutSchema = z.object({ sessions: count.describe('How many sessions were ended.') });
