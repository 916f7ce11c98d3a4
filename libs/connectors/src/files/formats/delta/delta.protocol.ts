import {
  arrayOf,
  BIGINT,
  BINARY,
  BOOLEAN,
  type Column,
  type DataType,
  DATE,
  decimal,
  DOUBLE,
  INT,
  STRING,
  TIMESTAMP,
  TIMESTAMP_NTZ,
} from '@tidegate/sql';
import { z } from 'zod';
import type { AddedFile, DeltaSnapshot } from './delta.actions.js';

// Which Delta tables can be read right, and with which columns.

/**
 * The reader features that are understood. A table may have deletion vectors or variants turned on, and is refused only once
 * a file or a column uses them.
 */
const READER_FEATURES = new Set([
  'columnMapping',
  'deletionVectors',
  'timestampNtz',
  'typeWidening',
  'typeWidening-preview',
  'vacuumProtocolCheck',
  'variantType',
  'variantType-preview',
]);
const NEWEST_READER_VERSION = 3;

const SCALAR_TYPES = new Map<string, DataType>([
  ['byte', { kind: 'tinyint' }],
  ['short', { kind: 'smallint' }],
  ['integer', INT],
  ['long', BIGINT],
  ['float', { kind: 'float' }],
  ['double', DOUBLE],
  ['boolean', BOOLEAN],
  ['string', STRING],
  ['binary', BINARY],
  ['date', DATE],
  ['timestamp', TIMESTAMP],
  ['timestamp_ntz', TIMESTAMP_NTZ],
]);

type DeltaType =
  | string
  | { type: 'struct'; fields: DeltaField[] }
  | { type: 'array'; elementType: DeltaType }
  | { type: 'map'; keyType: DeltaType; valueType: DeltaType };

interface DeltaField {
  name: string;
  type: DeltaType;
  metadata?: { 'delta.columnMapping.physicalName'?: string | undefined } | undefined;
}

const typeSchema: z.ZodType<DeltaType> = z.lazy(() =>
  z.union([
    z.string(),
    structSchema,
    z.object({ type: z.literal('array'), elementType: typeSchema }),
    z.object({ type: z.literal('map'), keyType: typeSchema, valueType: typeSchema }),
  ]),
);
const fieldMetadata = z.object({ 'delta.columnMapping.physicalName': z.string().optional() });
const structSchema = z.object({
  type: z.literal('struct'),
  fields: z.array(z.object({ name: z.string(), type: typeSchema, metadata: fieldMetadata.optional() })),
});

export function unsupportedFeature(feature: string): Error {
  return new Error(
    `it uses the Delta feature ${feature}, which is not supported. Drop that feature, or read a copy of the table without it.`,
  );
}

/** Throws unless the table's protocol allows this reader. */
export function requireReadable({ protocol, metadata }: DeltaSnapshot): void {
  if (protocol.minReaderVersion > NEWEST_READER_VERSION) {
    throw new Error(
      `it needs version ${protocol.minReaderVersion} of Delta's reader protocol, and the newest that is supported is ${NEWEST_READER_VERSION}.`,
    );
  }
  const unknown = protocol.readerFeatures?.find((feature) => !READER_FEATURES.has(feature));
  if (unknown) throw unsupportedFeature(unknown);
  const provider = metadata.format?.provider ?? 'parquet';
  if (provider !== 'parquet') throw new Error(`its files are ${provider}, and only parquet is supported.`);
}

/** Throws for a file of which the table no longer has some rows. */
export function refuseDeletionVector({ path, deletionVector }: AddedFile): void {
  if (!deletionVector?.storageType) return;
  throw new Error(
    `its file ${path} has a deletion vector, and the Delta feature deletionVectors is not supported. ` +
      'Set delta.enableDeletionVectors to false, and run REORG TABLE ... APPLY (PURGE).',
  );
}

/** A table's columns as queries name them, and the same columns as its files do. With column mapping the two differ. */
export function columnsOfDeltaTable({ metadata, protocol }: DeltaSnapshot): {
  columns: Column[];
  physicalColumns: Column[];
} {
  const canMap = protocol.minReaderVersion === 2 || protocol.readerFeatures?.includes('columnMapping') === true;
  const mode = canMap ? (metadata.configuration?.['delta.columnMapping.mode']?.toLowerCase() ?? 'none') : 'none';
  if (mode !== 'none' && mode !== 'name') throw unsupportedFeature(`columnMapping in the mode "${mode}"`);
  const schema = structSchema.safeParse(JSON.parse(metadata.schemaString)).data;
  if (!schema) throw new Error("its log has a schema that isn't one of Delta's.");
  const physicalNameOf = ({ name, metadata: own }: DeltaField) =>
    (mode === 'name' ? own?.['delta.columnMapping.physicalName'] : undefined) ?? name;
  return {
    columns: columnsOf(schema.fields, ({ name }) => name),
    physicalColumns: columnsOf(schema.fields, physicalNameOf),
  };
}

function columnsOf(fields: readonly DeltaField[], nameOf: (field: DeltaField) => string): Column[] {
  return fields.map((field) => {
    const typeOf = (type: DeltaType): DataType => {
      if (typeof type === 'string') return scalarTypeOf(type, field);
      if (type.type === 'array') return arrayOf(typeOf(type.elementType));
      if (type.type === 'map') return { kind: 'map', key: typeOf(type.keyType), value: typeOf(type.valueType) };
      return { kind: 'struct', fields: columnsOf(type.fields, nameOf) };
    };
    return { name: nameOf(field), type: typeOf(field.type) };
  });
}

function scalarTypeOf(name: string, field: DeltaField): DataType {
  const [, precision, scale] = /^decimal\((\d+), ?(\d+)\)$/.exec(name) ?? [];
  const type = precision ? decimal(Number(precision), Number(scale)) : SCALAR_TYPES.get(name);
  if (type) return type;
  throw new Error(
    `its column "${field.name}" is ${name}, which is not supported. Read a copy of the table that has it as a string.`,
  );
}
