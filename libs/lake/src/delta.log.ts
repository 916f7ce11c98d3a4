import type { Column, DataType } from '@tidegate/sql';
import { type DataFile, liveFiles, type TableVersion } from './table.version.js';

const DELTA_NAMES: Partial<Record<DataType['kind'], string>> = {
  tinyint: 'byte',
  smallint: 'short',
  int: 'integer',
  bigint: 'long',
};

function deltaType(type: DataType): unknown {
  switch (type.kind) {
    case 'decimal':
      return `decimal(${type.precision},${type.scale})`;
    case 'array':
      return { type: 'array', elementType: deltaType(type.element), containsNull: true };
    case 'map':
      return { type: 'map', keyType: deltaType(type.key), valueType: deltaType(type.value), valueContainsNull: true };
    case 'struct':
      return deltaStruct(type.fields);
    default:
      return DELTA_NAMES[type.kind] ?? type.kind;
  }
}

function deltaStruct(columns: readonly Column[]): unknown {
  const fields = columns.map(({ name, type }) => ({ name, type: deltaType(type), nullable: true, metadata: {} }));
  return { type: 'struct', fields };
}

/**
 * One entry of the Delta log (reader version 1, writer version 2). It depends on the stored versions alone, so whoever
 * writes it, and however often, it is the same.
 */
export function deltaEntry(
  tableId: string,
  version: TableVersion,
  previous: Pick<TableVersion, 'columns' | 'comment'> | undefined,
  removed: readonly Pick<DataFile, 'path'>[],
): string {
  const time = version.committed_at.getTime();
  const described = (of: typeof previous) => JSON.stringify([of?.columns, of?.comment]);
  const mode = version.kind === 'append' ? 'Append' : 'Overwrite';
  const dataChange = version.kind !== 'compact';
  const [operation, operationParameters] = !dataChange
    ? ['OPTIMIZE', {}]
    : version.kind === 'merge'
      ? ['MERGE', {}]
      : ['WRITE', { mode }];
  const actions = [
    { commitInfo: { timestamp: time, operation, operationParameters, engineInfo: 'Tidegate' } },
    !previous && PROTOCOL,
    described(previous) !== described(version) && metaData(tableId, version),
    ...removed.map(({ path }) => ({ remove: { path, deletionTimestamp: time, dataChange } })),
    ...version.files.map((file) => addition(file, version, dataChange)),
  ];
  return actions.flatMap((action) => (action ? [`${JSON.stringify(action)}\n`] : [])).join('');
}

export const CHECKPOINT_SCHEMA = `
  txn STRUCT<appId: STRING, version: BIGINT, lastUpdated: BIGINT>,
  \`add\` STRUCT<path: STRING, partitionValues: MAP<STRING, STRING>, size: BIGINT, modificationTime: BIGINT, dataChange: BOOLEAN, stats: STRING>,
  remove STRUCT<path: STRING, deletionTimestamp: BIGINT, dataChange: BOOLEAN>,
  metaData STRUCT<id: STRING, name: STRING, description: STRING, format: STRUCT<provider: STRING, options: MAP<STRING, STRING>>,
    schemaString: STRING, partitionColumns: ARRAY<STRING>, configuration: MAP<STRING, STRING>>,
  protocol STRUCT<minReaderVersion: INT, minWriterVersion: INT>`;

/** The rows of a checkpoint of the last of `parts`. It has no tombstones: they serve a VACUUM, which no other program may do. */
export function checkpointActions(tableId: string, parts: readonly TableVersion[]): object[] {
  const live = new Set(liveFiles(parts));
  return [
    PROTOCOL,
    ...parts.slice(-1).map((version) => metaData(tableId, version)),
    ...parts.flatMap((part) => part.files.filter((file) => live.has(file)).map((file) => addition(file, part, false))),
  ];
}

const PROTOCOL = { protocol: { minReaderVersion: 1, minWriterVersion: 2 } };

const metaData = (id: string, { table_name: name, comment, columns }: TableVersion) => ({
  metaData: {
    id,
    name,
    description: comment ?? undefined,
    format: { provider: 'parquet', options: {} },
    schemaString: JSON.stringify(deltaStruct(columns)),
    partitionColumns: [],
    configuration: {},
  },
});

const addition = (
  { path, bytes, rows, null_counts }: DataFile,
  { committed_at }: TableVersion,
  dataChange: boolean,
) => ({
  add: {
    path,
    partitionValues: {},
    size: bytes,
    modificationTime: committed_at.getTime(),
    dataChange,
    stats: JSON.stringify({ numRecords: rows, nullCount: null_counts }),
  },
});
