import type { Column, DataType } from '@tidegate/sql';
import type { DataFile, TableVersion } from './table.version.js';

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
  const [operation, operationParameters] = version.kind === 'merge' ? ['MERGE', {}] : ['WRITE', { mode }];
  const actions = [
    { commitInfo: { timestamp: time, operation, operationParameters, engineInfo: 'Tidegate' } },
    !previous && { protocol: { minReaderVersion: 1, minWriterVersion: 2 } },
    described(previous) !== described(version) && {
      metaData: {
        id: tableId,
        name: version.table_name,
        description: version.comment ?? undefined,
        format: { provider: 'parquet', options: {} },
        schemaString: JSON.stringify(deltaStruct(version.columns)),
        partitionColumns: [],
        configuration: {},
      },
    },
    ...removed.map(({ path }) => ({ remove: { path, deletionTimestamp: time, dataChange: true } })),
    ...version.files.map(({ path, bytes, rows, null_counts }) => ({
      add: {
        path,
        partitionValues: {},
        size: bytes,
        modificationTime: time,
        dataChange: true,
        stats: JSON.stringify({ numRecords: rows, nullCount: null_counts }),
      },
    })),
  ];
  return actions.flatMap((action) => (action ? [`${JSON.stringify(action)}\n`] : [])).join('');
}
