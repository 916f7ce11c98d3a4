import { type DuckDBType, DuckDBTypeId } from '@duckdb/node-api';
import { TidegateError } from '@tidegate/core';
import type { SourceFile } from '@tidegate/sources';
import {
  arrayOf,
  BIGINT,
  BOOLEAN,
  type Column,
  type DataType,
  DATE,
  decimal,
  DOUBLE,
  findColumn,
  INT,
  INTEGRAL_KINDS,
  quoteName,
  sameType,
  STRING,
  TIMESTAMP,
  typed,
  typeName,
} from '@tidegate/sql';
import type { Session } from './duckdb.session.js';
import { type Format, groupAlike, requireOverlap } from './format.js';
import { NO_PARTITIONS, pathList } from './table.files.js';

const TYPES: Partial<Record<DuckDBTypeId, DataType>> = {
  [DuckDBTypeId.BOOLEAN]: BOOLEAN,
  [DuckDBTypeId.TINYINT]: { kind: 'tinyint' },
  [DuckDBTypeId.SMALLINT]: { kind: 'smallint' },
  [DuckDBTypeId.INTEGER]: INT,
  [DuckDBTypeId.BIGINT]: BIGINT,
  [DuckDBTypeId.UTINYINT]: { kind: 'smallint' },
  [DuckDBTypeId.USMALLINT]: INT,
  [DuckDBTypeId.UINTEGER]: BIGINT,
  [DuckDBTypeId.UBIGINT]: decimal(20, 0),
  [DuckDBTypeId.FLOAT]: { kind: 'float' },
  [DuckDBTypeId.DOUBLE]: DOUBLE,
  [DuckDBTypeId.VARCHAR]: STRING,
  [DuckDBTypeId.UUID]: STRING,
  [DuckDBTypeId.SQLNULL]: STRING,
  [DuckDBTypeId.BLOB]: { kind: 'binary' },
  [DuckDBTypeId.DATE]: DATE,
  [DuckDBTypeId.TIMESTAMP]: TIMESTAMP,
  [DuckDBTypeId.TIMESTAMP_MS]: TIMESTAMP,
  [DuckDBTypeId.TIMESTAMP_NS]: TIMESTAMP,
  [DuckDBTypeId.TIMESTAMP_TZ]: TIMESTAMP,
  [DuckDBTypeId.TIMESTAMP_TZ_NS]: TIMESTAMP,
};

/** A column of a file. Its type is worked out only where the table needs it. */
interface FileColumn {
  name: string;
  type: DuckDBType;
}

function sparkType(type: DuckDBType, file: SourceFile, column: string): DataType {
  const inner = (part: DuckDBType) => sparkType(part, file, column);
  if (type.typeId === DuckDBTypeId.DECIMAL) return decimal(type.width, type.scale);
  if (type.typeId === DuckDBTypeId.LIST) return arrayOf(inner(type.valueType));
  if (type.typeId === DuckDBTypeId.MAP) return { kind: 'map', key: inner(type.keyType), value: inner(type.valueType) };
  if (type.typeId === DuckDBTypeId.STRUCT) {
    return { kind: 'struct', fields: type.entryNames.map((name) => ({ name, type: inner(type.typeForEntry(name)) })) };
  }
  const found = TYPES[type.typeId];
  if (found) return found;
  const message = `Can't read ${file.path}: its column "${column}" is ${String(type)}, which is not supported. Give a schema without it.`;
  throw new TidegateError('unreadable_file', message);
}

function losesNothing(from: DataType, to: DataType): boolean {
  const rank = ({ kind }: DataType) => INTEGRAL_KINDS.findIndex((each) => each === kind);
  if (from.kind === 'decimal' && to.kind === 'decimal') {
    return to.scale >= from.scale && to.precision - to.scale >= from.precision - from.scale;
  }
  return (
    sameType(from, to) || (rank(from) >= 0 && rank(to) > rank(from)) || (from.kind === 'float' && to.kind === 'double')
  );
}

const scan = (files: readonly SourceFile[]) =>
  `read_parquet(${pathList(files.map(({ realPath }) => realPath))}, ${NO_PARTITIONS})`;

async function columnsOf(session: Session, files: readonly SourceFile[]): Promise<Map<SourceFile, FileColumn[]>> {
  const columns = new Map<SourceFile, FileColumn[]>();
  for (const file of files) {
    const result = await session.read(`SELECT * FROM ${scan([file])} LIMIT 0`);
    columns.set(
      file,
      result.columnNames().map((name, index) => ({ name, type: result.columnType(index) })),
    );
  }
  return columns;
}

export const parquetFormat: Format = {
  async newColumns(session, data) {
    const found: Column[] = [];
    for (const [file, columns] of await columnsOf(session, data.files)) {
      requireOverlap(
        [file],
        columns.map(({ name }) => name),
        [...data.columns, ...found],
      );
      for (const { name, type: stored } of columns.filter((each) => !findColumn(data.columns, each.name))) {
        const [type, earlier] = [sparkType(stored, file, name), findColumn(found, name)];
        if (!earlier) found.push({ name, type });
        else if (losesNothing(earlier.type, type)) earlier.type = type;
      }
    }
    return found;
  },

  async read(session, data) {
    const columns = await columnsOf(session, data.files);
    // A column of that name would hide the file's index, which a scan of one file doesn't need.
    const keyOf = (file: SourceFile) => {
      const own = columns.get(file) ?? [];
      return [own.map(({ name, type }) => [name, String(type)]), findColumn(own, 'file_index') && file.path];
    };
    return groupAlike(data.files, keyOf).flatMap(({ files }) =>
      files.slice(0, 1).map((file) => {
        const own = columns.get(file) ?? [];
        requireOverlap(
          files,
          own.map(({ name }) => name),
          data.columns,
        );
        const values = data.columns.map(({ name, type }) => {
          const column = findColumn(own, name);
          if (!column || column.type.typeId === DuckDBTypeId.SQLNULL) return typed('NULL', type);
          const stored = sparkType(column.type, file, name);
          if (losesNothing(stored, type)) return typed(quoteName(column.name), type);
          const message = `Can't read ${file.path}: its column "${name}" is ${typeName(stored)}, and ${typeName(type)} is expected. Mend the file, or change the schema and refresh in full.`;
          throw new TidegateError('unreadable_file', message);
        });
        return { files, from: scan(files), values };
      }),
    );
  },
};
