import type { FilesData } from '@tidegate/connectors';
import { required } from '@tidegate/core';
import { offlineDialect, sameType, type SqlDialect } from '@tidegate/sql';
import type { Format } from './duckdb/files/format.js';
import { parquetFormat } from './duckdb/files/parquet.format.js';
import { NOTHING_TO_FIND, type SparkFormat } from './spark/files/format.js';
import { sparkParquet } from './spark/files/parquet.format.js';

// A Delta table's files are Parquet, and its log has given their columns. With column mapping, the files have other names for those.

/** The same files, to be read by the names that they have for the table's columns. */
function asStored(data: FilesData): FilesData {
  const columns = data.source.physicalColumns ?? data.columns;
  return { ...data, columns, source: { ...data.source, schema: columns } };
}

/** The values of the stored columns, with the table's own names for their fields. A CAST goes by the fields' positions. */
function renamed(values: readonly string[], data: FilesData, dialect: SqlDialect): string[] {
  const stored = asStored(data).columns;
  return data.columns.map(({ name, type }, index) => {
    const value = { sql: required(values[index], 'a value'), type: required(stored[index], 'a stored column').type };
    return sameType(value.type, type)
      ? value.sql
      : dialect.castToColumn({ ...value, label: name, at: data.source.at }, type);
  });
}

export const deltaFormat: Format = {
  ...parquetFormat,
  names: () => Promise.resolve([]),
  neededTypes: () => Promise.resolve(new Map()),
  async read(session, data) {
    const groups = await parquetFormat.read(session, asStored(data));
    return groups.map((group) => ({ ...group, values: renamed(group.values, data, offlineDialect()) }));
  },
};

export const sparkDelta: SparkFormat = {
  survey: () => NOTHING_TO_FIND,
  async scans(session, data) {
    const scans = await sparkParquet.scans(session, asStored(data));
    return scans.map((scan) => ({ ...scan, values: renamed(scan.values, data, offlineDialect('spark')) }));
  },
};
