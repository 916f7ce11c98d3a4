import type { MigrationInterface, QueryRunner } from 'typeorm';

const PASSED_VERSIONS = `
CREATE TABLE passed_versions (
  table_name text NOT NULL,
  version integer NOT NULL,
  passes json NOT NULL,
  passed_at timestamptz NOT NULL,
  unfit text,
  PRIMARY KEY (table_name, version)
);

ALTER TABLE lake_tables
  DROP CONSTRAINT lake_tables_check,
  ADD logs_passed boolean NOT NULL DEFAULT false,
  ADD first_entry integer NOT NULL DEFAULT 0,
  ADD last_entry integer,
  ADD CHECK (published_version <= coalesce(last_entry, version)),
  ADD CHECK (last_entry IS NOT NULL OR (NOT logs_passed AND first_entry = 0));
DROP INDEX lake_tables_unpublished;
CREATE INDEX lake_tables_unpublished ON lake_tables (name) WHERE published_version < coalesce(last_entry, version);

CREATE TABLE delta_entries (
  table_name text NOT NULL REFERENCES lake_tables ON UPDATE CASCADE,
  number integer NOT NULL,
  version integer NOT NULL,
  kind text NOT NULL CHECK (kind IN ('append', 'replace', 'merge', 'compact')),
  is_empty boolean NOT NULL,
  logged_at timestamptz NOT NULL,
  PRIMARY KEY (table_name, number)
)`;

const ACCESS = `
ALTER TABLE tokens
  ADD tables text[],
  ADD passed_only boolean NOT NULL DEFAULT false,
  ADD expires_at timestamptz;

ALTER TABLE sessions
  ALTER token_hash DROP NOT NULL,
  ADD account text,
  ADD person json,
  ADD challenge text,
  ADD CHECK ((token_hash IS NULL) = (person IS NOT NULL))`;

const JOBS = `
CREATE TABLE table_watches (
  job text NOT NULL,
  table_name text NOT NULL,
  version integer NOT NULL,
  fired_at timestamptz,
  PRIMARY KEY (job, table_name)
);

ALTER TABLE tasks
  DROP CONSTRAINT tasks_kind_check,
  ADD CONSTRAINT tasks_kind_check CHECK (kind IN ('pipeline', 'condition', 'job', 'command', 'export', 'values'));

ALTER TABLE attempts
  ADD parameters json,
  ADD row_parameters json,
  ADD task_values json,
  ADD concurrency integer;

ALTER TABLE runs DROP CONSTRAINT runs_parent_attempt_key;
CREATE INDEX runs_by_parent ON runs (parent_attempt) WHERE parent_attempt IS NOT NULL;

CREATE TABLE task_items (
  attempt_id uuid NOT NULL REFERENCES attempts ON DELETE CASCADE,
  position integer NOT NULL,
  parameters json NOT NULL,
  run_id text,
  PRIMARY KEY (attempt_id, position)
)`;

const TRACES_AND_LINEAGE = `
ALTER TABLE runs ADD traceparent text;
ALTER TABLE operation_requests ADD traceparent text;

CREATE TABLE lineage_outbox (
  position bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  fact json NOT NULL,
  happened_at timestamptz NOT NULL DEFAULT clock_timestamp(),
  tries integer NOT NULL DEFAULT 0,
  next_try_at timestamptz NOT NULL DEFAULT now()
)`;

/** Passed versions and their Delta logs, limits on tokens, single sign-on, table triggers, for_each, traces and lineage. */
export class Teams1799100000000 implements MigrationInterface {
  readonly name = 'Teams1799100000000';

  async up(runner: QueryRunner): Promise<void> {
    for (const statements of [PASSED_VERSIONS, ACCESS, JOBS, TRACES_AND_LINEAGE]) await runner.query(statements);
  }

  down(): Promise<void> {
    return Promise.reject(new Error('Migrations only go forward. Restore a backup instead.'));
  }
}
