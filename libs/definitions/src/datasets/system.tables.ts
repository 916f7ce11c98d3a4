import { suggest, TidegateError } from '@tidegate/core';
import { type Column, parseSchema, type SystemSource } from '@tidegate/sql';

/** `times` and `pipelines` are the columns whose filters are applied before the rows are fetched. */
const table = (schema: string, times: string[] = [], pipelines: string[] = []) => ({
  columns: parseSchema(schema),
  times,
  pipelines,
});

const DATASET = 'pipeline STRING, dataset STRING, table_name STRING';

/** What SQL can read of Tidegate's own records, as `system.NAME`. */
export const SYSTEM_TABLES = {
  pipeline_events: table(
    `id STRING, timestamp TIMESTAMP, event_type STRING, level STRING, message STRING, details STRING,
     origin STRUCT<pipeline_id: STRING, pipeline_name: STRING, update_id: STRING, flow_name: STRING, dataset_name: STRING>,
     error STRUCT<code: STRING, message: STRING>,
     pipeline STRING, pipeline_id STRING, update_id STRING, run_id STRING, event_time TIMESTAMP`,
    ['timestamp', 'event_time'],
    ['pipeline', 'pipeline_id', 'origin.pipeline_id', 'origin.pipeline_name'],
  ),
  expectations: table(
    `timestamp TIMESTAMP, job STRING, run_id STRING, update_id STRING, ${DATASET}, table_version INT, committed BOOLEAN, superseded BOOLEAN,
     rule STRING, constraint STRING, rule_version INT, dimension STRING, action STRING, status STRING,
     passed BIGINT, failed BIGINT, waived BIGINT, dropped BIGINT, batch_dropped BIGINT, pass_rate DOUBLE`,
    ['timestamp'],
    ['pipeline'],
  ),
  runs: table(
    `run_id STRING, job STRING, state STRING, trigger STRING, started_by STRING, run_date DATE, parameters STRING,
     scheduled_for TIMESTAMP, created_at TIMESTAMP, started_at TIMESTAMP, ended_at TIMESTAMP, repairs INT,
     failed_task STRING, error_code STRING`,
    ['created_at', 'started_at', 'ended_at', 'scheduled_for'],
  ),
  rules: table(
    `name STRING, constraint STRING, tags ARRAY<STRING>, description STRING, dimension STRING, in_catalog BOOLEAN,
     version INT, changed_by STRING, changed_at TIMESTAMP, used_by ARRAY<STRING>`,
  ),
  lineage: table(
    `timestamp TIMESTAMP, run_id STRING, ${DATASET}, version INT,
     source_type STRING, source STRING, source_version INT, sha256 STRING, held_by STRING`,
    ['timestamp'],
    ['pipeline'],
  ),
  audit: table('timestamp TIMESTAMP, actor STRING, action STRING, subject STRING, reason STRING, details STRING', [
    'timestamp',
  ]),
  null_rates: table(
    `timestamp TIMESTAMP, ${DATASET}, version INT, column_name STRING, row_count BIGINT, null_count BIGINT, null_rate DOUBLE`,
    ['timestamp'],
    ['pipeline'],
  ),
  table_health: table(
    `${DATASET}, status STRING, is_late BOOLEAN, is_incomplete BOOLEAN,
     updated_at TIMESTAMP, next_update_at TIMESTAMP, late_after TIMESTAMP, day_start TIMESTAMP,
     row_count BIGINT, expected_rows BIGINT, expected_min BIGINT, expected_max BIGINT, next_rows BIGINT,
     is_stale BOOLEAN, backfill_command STRING`,
    [],
    ['pipeline'],
  ),
} satisfies Record<string, { columns: Column[] }>;

export type SystemTable = keyof typeof SYSTEM_TABLES;

const isSystemTable = (name: string): name is SystemTable => Object.hasOwn(SYSTEM_TABLES, name);

export function systemTableOf({ name, at }: SystemSource): SystemTable {
  if (isSystemTable(name)) return name;
  const message = `There is no system table "${name}". ${suggest(name, Object.keys(SYSTEM_TABLES))}`;
  throw new TidegateError('unknown_table', message, { at });
}
