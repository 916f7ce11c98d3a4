import { POSTGRES_TABLE, POSTGRES_TABLE_RULE } from '@tidegate/connectors';
import {
  ALERT_EVENTS,
  DURATION,
  MAX_ITEM_CONCURRENCY,
  MAX_ITEMS,
  MAX_TASKS,
  NAME_PATTERN,
  NAME_RULE,
  TABLE_PART_PATTERN,
} from '@tidegate/core';
import { DIMENSIONS } from '@tidegate/rules';
import { ENGINES, type ProgramDefinition, RUN_DATE } from '@tidegate/sql';
import { z } from 'zod';
import { isTimezone, TIME_OF_DAY } from '../calendars/calendar.js';
import { RUN_IF, TASK_KINDS } from '../jobs/job.js';

// The schemas of `tidegate.yml`. A definition's body is stored as they give it, so defaults belong to the linkers.

export const DESTINATION_KINDS = ['webhook', 'slack', 'pagerduty', 'email'] as const;

export const nameSchema = z.string().regex(NAME_PATTERN, `must be a name: ${NAME_RULE}`);

/** A value that is text to Tidegate, however YAML or JSON typed it. */
export const textSchema = z
  .union([z.string(), z.number(), z.boolean()], 'must be text, a number, true or false')
  .transform(String)
  .pipe(z.string());

/** Names with text values, such as variables or parameters. */
export const valuesSchema = z.record(z.string(), textSchema);

const parameterName = z
  .string()
  .regex(/^[A-Za-z]\w*$/, 'must be a name of letters, digits and _, starting with a letter')
  .refine((name) => name !== RUN_DATE, 'is set by Tidegate for every run. Choose another name');

const namespacePart = z.string().regex(TABLE_PART_PATTERN, 'must be one name of letters, digits, _ and -');
const timezone = z.string().refine(isTimezone, 'must be a time zone, such as Europe/London or UTC');
const duration = textSchema.refine(
  (text) => DURATION.test(text),
  'must be a duration with its unit, such as 30s, 10m or 1h30m',
);
/** A time by which something must happen: a time of day, or a duration. */
const cutoff = textSchema.refine(
  (text) => DURATION.test(text) || TIME_OF_DAY.test(text),
  'must be a time of day such as "06:00", or a duration such as 4h',
);

const exactlyOneOf = (keys: readonly string[]) =>
  z.refine<object>(
    (value) => keys.filter((key) => key in value).length === 1,
    `needs exactly one of: ${keys.join(', ')}`,
  );

const alertsSchema = z.array(
  z.strictObject({
    events: z.array(z.enum(ALERT_EVENTS)).min(1),
    to: z.array(nameSchema).min(1),
    include_rows: z.boolean().optional(),
  }),
);

const tagSchema = textSchema.refine((tag) => /^[^\0]{1,100}$/.test(tag), 'must have 1 to 100 characters');

const tagsSchema = z.union([z.array(tagSchema), tagSchema.transform((tag) => [tag])], 'must be a list of tags');

export const ruleSchema = z.strictObject({
  constraint: textSchema,
  tags: tagsSchema.optional(),
  description: z.string().optional(),
  dimension: z.enum(DIMENSIONS).optional(),
});

export const pipelineSettingsSchema = z.strictObject({
  catalog: namespacePart.optional(),
  schema: namespacePart.optional(),
  behind: z.array(nameSchema).optional(),
  unchecked: z.array(z.string()).optional(),
  atomic: z.boolean().optional(),
  delta_log: z.enum(['all', 'passed']).optional(),
  engine: z.enum(ENGINES).optional(),
  connection: nameSchema.optional(),
  mode: z.enum(['triggered', 'continuous']).optional(),
  interval: duration.optional(),
  alerts: alertsSchema.optional(),
  monitor: z
    .strictObject({
      pass_rate_drop: z.coerce.number().positive().max(100).optional(),
      min_rows: z.int().min(1).optional(),
    })
    .optional(),
});

const envSchema = z.record(
  z.string().regex(/^[A-Za-z_]\w*$/, 'must be the name of an environment variable'),
  textSchema,
);

/** The tables that a program or a command is given. Each name is also that of a folder. */
const inputsSchema = z.array(
  z.string().refine((name) => name.split('.').every((part) => TABLE_PART_PATTERN.test(part)), "must be a table's name"),
);

export const programSchema = z.strictObject({
  command: z.array(textSchema).min(1),
  inputs: inputsSchema.optional(),
  schema: z.string().optional(),
  env: envSchema.optional(),
  timeout: duration.optional(),
});

const dependencySchema = z.union(
  [nameSchema, z.strictObject({ task: nameSchema, outcome: z.union([z.boolean(), z.stringbool()]).optional() })],
  'must be a task, or { task: KEY, outcome: true or false }',
);

const forEachSchema = z
  .record(z.string(), z.union([z.string().min(1), z.array(textSchema).max(MAX_ITEMS)], 'must be a list, or a query'))
  .refine(
    (lists) => Object.keys(lists).length > 0,
    'needs a parameter with its values, as in { region: [north, south] }',
  );

const taskSchema = z
  .strictObject({
    pipeline: nameSchema.optional(),
    condition: textSchema.optional(),
    values: z.string('must be a query, whose columns are the values').optional(),
    job: nameSchema.optional(),
    for_each: forEachSchema.optional(),
    concurrency: z.int().min(1).max(MAX_ITEM_CONCURRENCY).optional(),
    command: z.array(textSchema).min(1).optional(),
    export: z
      .strictObject({
        table: z.string(),
        connection: nameSchema,
        to: z.string().regex(POSTGRES_TABLE, `must be ${POSTGRES_TABLE_RULE}`).optional(),
        unchecked: z.boolean().optional(),
        key: z.union([z.string().min(1), z.array(z.string().min(1)).min(1)]).optional(),
      })
      .optional(),
    parameters: valuesSchema.optional(),
    env: envSchema.optional(),
    inputs: inputsSchema.optional(),
    behind: z.array(nameSchema).optional(),
    unchecked: z.array(z.string()).optional(),
    depends_on: z.array(dependencySchema).optional(),
    run_if: z.enum(RUN_IF).optional(),
    pool: nameSchema.optional(),
    retries: z.int().min(0).max(100).optional(),
    retry_delay: duration.optional(),
    timeout: duration.optional(),
  })
  .check(exactlyOneOf(TASK_KINDS));

const scheduleSchema = z
  .strictObject({
    cron: z.string().optional(),
    quartz: z.string().optional(),
    timezone: timezone.optional(),
    catch_up: z.enum(['latest', 'all', 'none']).optional(),
  })
  .check(exactlyOneOf(['cron', 'quartz']));

export const jobSchema = z.strictObject({
  description: z.string().max(2000).optional(),
  tags: tagsSchema.optional(),
  paused: z.union([z.boolean(), z.stringbool()], 'must be true or false').optional(),
  schedule: scheduleSchema.optional(),
  deadline: cutoff.optional(),
  on_new_files: z
    .strictObject({
      path: z.string().min(1),
      settle: duration.optional(),
      start: z.boolean().optional(),
      repair_until: cutoff.optional(),
      timezone: timezone.optional(),
    })
    .optional(),
  on_table_update: z.strictObject({ tables: z.array(z.string()).min(1), min_interval: duration.optional() }).optional(),
  pool: nameSchema.optional(),
  max_concurrent_runs: z.int().min(1).max(1000).optional(),
  overlap: z.enum(['queue', 'skip']).optional(),
  max_queued_runs: z.int().min(1).max(10_000).optional(),
  timeout: duration.optional(),
  parameters: z.record(parameterName, textSchema).optional(),
  tasks: z
    .record(nameSchema, taskSchema)
    .refine((tasks) => Object.keys(tasks).length > 0, 'needs at least one task')
    .refine(
      (tasks) => Object.keys(tasks).length <= MAX_TASKS,
      `can have at most ${MAX_TASKS.toLocaleString('en-US')}. Split the job`,
    ),
  alerts: alertsSchema.optional(),
});

/** A URL with one of these schemes, or a text that starts with a secret and so can't be checked yet. */
const urlOrSecret = (...schemes: string[]) =>
  z
    .string()
    .refine(
      (text) => text.startsWith('${secret.') || schemes.some((scheme) => text.startsWith(scheme)),
      `must be a URL that starts with ${schemes.join(' or ')}`,
    );
const httpUrl = urlOrSecret('https://', 'http://');
const address = z.string().regex(/^[^\s@<>,;"]+@[^\s@<>,;"]+$/, 'must be a mail address, such as data@example.com');

/** The keys of every kind of destination. `checkDestination` checks which of them go together. */
export const destinationFields = z.strictObject({
  webhook: httpUrl.optional(),
  slack: httpUrl.optional(),
  pagerduty: z.string().min(1).optional(),
  email: z.union([address, z.array(address).min(1)], 'must be a mail address, or a list of them').optional(),
  secret: z.string().min(1).optional(),
  url: httpUrl.optional(),
  smtp: urlOrSecret('smtp://', 'smtps://').optional(),
  from: address.optional(),
  include_rows: z.boolean().optional(),
});

/** A reference to a secret, and nothing else. A definition is stored and shown, so it can't hold a password itself. */
const secretOnly = z.string().regex(/^\$\{secret\.\w+\}$/, 'must be a secret, as in "${secret.APP_PASSWORD}"');

/** Finds a password in a URL: after the user's name, unless it is a secret, or as a parameter. */
const PASSWORD_IN_URL = /^[^/]*\/\/[^/@:]*:(?!\$\{secret\.\w+\}@)[^/@]+@|[?&;]password=/;

const withoutPassword = z.refine<string>(
  (url) => !PASSWORD_IN_URL.test(url),
  'must not hold a password. Put it under "password", as a secret',
);

export const connectionSchema = z
  .strictObject({
    postgres: urlOrSecret('postgres://', 'postgresql://').check(withoutPassword).optional(),
    spark: urlOrSecret('hive2://').check(withoutPassword).optional(),
    password: secretOnly.optional(),
    tls: z.union([z.boolean(), z.stringbool()], 'must be true or false').optional(),
    ca: z
      .string()
      .regex(/-----BEGIN CERTIFICATE-----|^\$\{secret\.\w+\}$/, 'must be the text of a PEM certificate, or a secret')
      .optional(),
  })
  .check(exactlyOneOf(['postgres', 'spark']))
  .refine(
    ({ postgres, tls, ca }) => postgres === undefined || (tls ?? ca) === undefined,
    'takes tls and ca only for spark. Put sslmode in the URL',
  );

const targetSchema = z.strictObject({
  default: z.boolean().optional(),
  mode: z.enum(['development', 'production']).optional(),
  variables: valuesSchema.optional(),
  url: z
    .string()
    .regex(/^https?:\/\//, 'must be a URL that starts with https:// or http://')
    .optional(),
  token: secretOnly.optional(),
});

export const targetsSchema = z
  .record(
    nameSchema,
    targetSchema.nullable().transform((target) => target ?? {}),
  )
  .refine(
    (targets) => Object.values<Target>(targets).filter((target) => target.default).length < 2,
    'can have one default at most',
  );

/** The whole of `tidegate.yml`. */
export const projectSchema = z.strictObject({
  targets: targetsSchema.nullish(),
  name: nameSchema,
  variables: valuesSchema.nullish(),
  pipelines: z.record(nameSchema, pipelineSettingsSchema.nullable()).nullish(),
  destinations: z.record(nameSchema, destinationFields).nullish(),
  jobs: z.record(nameSchema, jobSchema).nullish(),
  rules: z.record(nameSchema, ruleSchema).nullish(),
  connections: z.record(nameSchema, connectionSchema).nullish(),
  programs: z.record(nameSchema, programSchema).nullish(),
});

export type PipelineSettings = z.output<typeof pipelineSettingsSchema>;
export type Target = z.output<typeof targetSchema>;
/** A job as it is stored. With `development`, it is checked like any other, and then loses its triggers and alerts. */
export type JobBody = z.output<typeof jobSchema> & { development?: true };
type ConnectionBody = z.output<typeof connectionSchema>;
/** A connection to PostgreSQL. */
export type Connection = ConnectionBody & { postgres: string };
export type SparkConnection = ConnectionBody & { spark: string };
export type RuleBody = z.output<typeof ruleSchema>;
export type TaskBody = z.output<typeof taskSchema>;
export type Destination = z.output<typeof destinationFields>;

/** A pipeline as it is stored: its SQL files, the values of their variables, and its settings. */
export interface PipelineBody {
  files: { path: string; text: string }[];
  variables: Record<string, string>;
  settings: PipelineSettings;
  development?: true;
}

/** A definition as it is written and stored. Its `project` is null where the API owns it. Once stored, it has a `version`. */
export type Definition = { name: string; project: string | null; version?: number } & (
  | { kind: 'pipeline'; body: PipelineBody }
  | { kind: 'job'; body: JobBody }
  | { kind: 'destination'; body: Destination }
  | { kind: 'rule'; body: RuleBody }
  | { kind: 'connection'; body: ConnectionBody }
  | { kind: 'program'; body: ProgramDefinition }
);

export type DefinitionOf<Kind extends Definition['kind']> = Extract<Definition, { kind: Kind }>;
