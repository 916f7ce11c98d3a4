import type { FileFormat } from '@tidegate/connectors';
import { deltaFormat, sparkDelta } from './delta.readers.js';
import { binaryFormat } from './duckdb/files/binary.format.js';
import { csvFormat } from './duckdb/files/csv.format.js';
import type { Format } from './duckdb/files/format.js';
import { jsonFormat } from './duckdb/files/json.format.js';
import { parquetFormat } from './duckdb/files/parquet.format.js';
import { sparkCsv } from './spark/files/csv.format.js';
import type { SparkFormat } from './spark/files/format.js';
import { sparkJson } from './spark/files/json.format.js';
import { sparkParquet } from './spark/files/parquet.format.js';

/**
 * Each engine's SQL for each file format. All else about a format is in the connectors' `files/formats`. A format with no
 * reader for Spark must refuse it there, in `requireSparkCanRead`.
 */
export const FORMAT_READERS: Readonly<Record<FileFormat, { duckdb: Format; spark?: SparkFormat }>> = {
  csv: { duckdb: csvFormat, spark: sparkCsv },
  json: { duckdb: jsonFormat, spark: sparkJson },
  parquet: { duckdb: parquetFormat, spark: sparkParquet },
  delta: { duckdb: deltaFormat, spark: sparkDelta },
  excel: { duckdb: csvFormat },
  text: { duckdb: csvFormat },
  binaryFile: { duckdb: binaryFormat },
};
