import { NAME_PATTERN, NAME_RULE, TABLE_PART_PATTERN } from '@tidegate/core';
import { RUN_DATE } from '@tidegate/sql';
import { z } from 'zod';

export const nameSchema = z.string().regex(NAME_PATTERN, `must be a name: ${NAME_RULE}`);

/** A value that is text to Tidegate, however YAML or JSON typed it. */
const textSchema = z
  .union([z.string(), z.number(), z.boolean()], 'must be text, a number, true or false')
  .transform(String);

export const valuesSchema = z.record(z.string(), textSchema);

const parameterName = z
  .string()
  .regex(/^[A-Za-z]\w*$/, 'must be a name of letters, digits and _, starting with a letter')
  .refine((name) => name !== RUN_DATE, 'is set by Tidegate for every run. Choose another name');

const namespacePart = z.string().regex(TABLE_PART_PATTERN, 'must be one name of letters, digits, _ and -');

export const pipelineSettingsSchema = z.strictObject({
  catalog: namespacePart.optional(),
  schema: namespacePart.optional(),
  behind: z.array(nameSchema).optional(),
  unchecked: z.array(z.string()).optional(),
});

const taskSchema = z.strictObject({
  pipeline: nameSchema,
  depends_on: z.array(nameSchema).optional(),
});

export const jobSchema = z.strictObject({
  parameters: z.record(parameterName, textSchema).optional(),
  tasks: z.record(nameSchema, taskSchema).refine((tasks) => Object.keys(tasks).length > 0, 'needs at least one task'),
});

export const projectSchema = z.strictObject({
  name: nameSchema,
  variables: valuesSchema.nullish(),
  pipelines: z.record(nameSchema, pipelineSettingsSchema.nullable()).nullish(),
  jobs: z.record(nameSchema, jobSchema).nullish(),
});

export type PipelineSettings = z.output<typeof pipelineSettingsSchema>;
export type JobBody = z.output<typeof jobSchema>;

export interface PipelineBody {
  files: { path: string; text: string }[];
  variables: Record<string, string>;
  settings: PipelineSettings;
}

/** A definition as it is written and stored. */
export type Definition = { name: string; /** Null where the API owns it. */ project: string | null } & (
  { kind: 'pipeline'; body: PipelineBody } | { kind: 'job'; body: JobBody }
);

export type DefinitionOf<Kind extends Definition['kind']> = Extract<Definition, { kind: Kind }>;
