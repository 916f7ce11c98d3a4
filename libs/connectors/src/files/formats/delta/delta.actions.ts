import { z } from 'zod';

// The actions of a Delta log that a reader needs, as Delta's protocol has them. Any other action or field is ignored.

const stringMap = z.record(z.string(), z.string().nullish());

const addSchema = z.object({
  path: z.string(),
  partitionValues: stringMap.nullish(),
  dataChange: z.boolean().nullish(),
  deletionVector: z.object({ storageType: z.string().nullish() }).nullish(),
});

const metadataSchema = z.object({
  id: z.string(),
  format: z.object({ provider: z.string() }).nullish(),
  schemaString: z.string(),
  partitionColumns: z.array(z.string()).nullish(),
  configuration: stringMap.nullish(),
});

const protocolSchema = z.object({ minReaderVersion: z.number(), readerFeatures: z.array(z.string()).nullish() });

/** One line of a commit, or one row of a checkpoint. */
export const actionSchema = z.object({
  add: addSchema.nullish(),
  remove: addSchema.pick({ path: true, dataChange: true }).nullish(),
  metaData: metadataSchema.nullish(),
  protocol: protocolSchema.nullish(),
});

export type DeltaAction = z.output<typeof actionSchema>;
export type AddedFile = z.output<typeof addSchema>;
export type DeltaMetadata = z.output<typeof metadataSchema>;
export type DeltaProtocol = z.output<typeof protocolSchema>;

/** A Delta table at one version. */
export interface DeltaSnapshot {
  version: number;
  metadata: DeltaMetadata;
  protocol: DeltaProtocol;
  /** The files that the version has, by their paths in the log. */
  files: Map<string, AddedFile>;
}
