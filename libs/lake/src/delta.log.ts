import { isDeepStrictEqual } from 'node:util';
import { type Column, containsKind, type DataType } from '@tidegate/sql';
import { rangeAsJson } from './column.range.js';
import type { VersionKind } from './entities/table-version.entity.js';
import type { LoggedFile } from './stores/catalog.store.js';
import type { TableVersion } from './table.version.js';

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

const OPERATIONS: Readonly<Record<VersionKind, object>> = {
  append: { operation: 'WRITE', operationParameters: { mode: 'Append' } },
  replace: { operation: 'WRITE', operationParameters: { mode: 'Overwrite' } },
  merge: { operation: 'MERGE', operationParameters: {} },
  compact: { operation: 'OPTIMIZE', operationParameters: {} },
};

/** The data files that one entry of the Delta log adds and removes. */
export interface FileChange {
  added: readonly LoggedFile[];
  removed: readonly LoggedFile[];
}

/** One entry of the Delta log. It follows from what is stored, whoever writes it. */
export function deltaEntry(
  tableId: string,
  version: TableVersion,
  previous: TableVersion | undefined,
  files: FileChange,
): string {
  const time = version.committed_at.getTime();
  const dataChange = version.kind !== 'compact';
  const actions: object[] = [{ commitInfo: { timestamp: time, ...OPERATIONS[version.kind], engineInfo: 'Tidegate' } }];
  if (!previous) actions.push(protocolFor(version));
  const isDescribedAlike = isDeepStrictEqual(
    [previous?.columns, previous?.comment],
    [version.columns, version.comment],
  );
  if (!isDescribedAlike) actions.push(metaData(tableId, version));
  for (const { path } of files.removed) actions.push({ remove: { path, deletionTimestamp: time, dataChange } });
  for (const file of files.added) actions.push(addition(file, version.columns, dataChange));
  return actions.map((action) => `${JSON.stringify(action)}\n`).join('');
}

/**
 * Whether an entry in the lake says what it should. The files' ranges may be missing from it, since format 1 wrote none,
 * but it may not have wrong ones: a reader would then skip a file that it needs.
 */
export function isSameEntry(logged: string, expected: string): boolean {
  const loggedLines = logged.split('\n');
  const expectedLines = expected.split('\n');
  return (
    loggedLines.length === expectedLines.length &&
    expectedLines.every((line, index) => loggedLines[index] === line || loggedLines[index] === withoutRanges(line))
  );
}

function withoutRanges(line: string): string {
  if (!line.startsWith('{"add":')) return line;
  const { add } = JSON.parse(line) as { add: { stats: string } };
  const { numRecords, nullCount } = JSON.parse(add.stats) as Record<string, unknown>;
  return JSON.stringify({ add: { ...add, stats: JSON.stringify({ numRecords, nullCount }) } });
}

export const CHECKPOINT_SCHEMA = `
  txn STRUCT<appId: STRING, version: BIGINT, lastUpdated: BIGINT>,
  \`add\` STRUCT<path: STRING, partitionValues: MAP<STRING, STRING>, size: BIGINT, modificationTime: BIGINT, dataChange: BOOLEAN, stats: STRING>,
  remove STRUCT<path: STRING, deletionTimestamp: BIGINT, dataChange: BOOLEAN>,
  metaData STRUCT<id: STRING, name: STRING, description: STRING, format: STRUCT<provider: STRING, options: MAP<STRING, STRING>>,
    schemaString: STRING, partitionColumns: ARRAY<STRING>, configuration: MAP<STRING, STRING>>,
  protocol STRUCT<minReaderVersion: INT, minWriterVersion: INT, readerFeatures: ARRAY<STRING>, writerFeatures: ARRAY<STRING>>`;

/** The rows of a version's checkpoint. It has no tombstones: they serve a VACUUM, which no other program may do. */
export function checkpointActions(tableId: string, version: TableVersion, files: readonly LoggedFile[]): object[] {
  return [
    protocolFor(version),
    metaData(tableId, version),
    ...files.map((file) => addition(file, version.columns, false)),
  ];
}

/** The oldest protocol that has the version's types. A table gets a `timestamp_ntz` only where its first version has one. */
function protocolFor({ columns }: TableVersion): object {
  if (!columns.some(({ type }) => containsKind(type, 'timestamp_ntz')))
    return { protocol: { minReaderVersion: 1, minWriterVersion: 2 } };
  const features = ['timestampNtz'];
  return { protocol: { minReaderVersion: 3, minWriterVersion: 7, readerFeatures: features, writerFeatures: features } };
}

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

function addition(file: LoggedFile, columns: readonly Column[], dataChange: boolean): object {
  return {
    add: {
      path: file.path,
      partitionValues: {},
      size: file.bytes,
      modificationTime: file.added_at.getTime(),
      dataChange,
      stats: statisticsOf(file, columns),
    },
  };
}

/** The JSON is put together by hand, since `JSON.stringify` has no way to write a BIGINT as a number. */
function statisticsOf({ rows, null_counts, ranges }: LoggedFile, columns: readonly Column[]): string {
  const fields = [`"numRecords":${rows}`, `"nullCount":${JSON.stringify(null_counts)}`];
  const stored = new Map(Object.entries(ranges ?? {}));
  const minima: string[] = [];
  const maxima: string[] = [];
  for (const { name, type } of columns) {
    const range = stored.get(name);
    const json = range && rangeAsJson(type, range);
    if (!json) continue;
    minima.push(`${JSON.stringify(name)}:${json.min}`);
    maxima.push(`${JSON.stringify(name)}:${json.max}`);
  }
  if (minima.length > 0) fields.push(`"minValues":{${minima.join(',')}}`, `"maxValues":{${maxima.join(',')}}`);
  return `{${fields.join(',')}}`;
}
