import type { MigrationInterface, QueryRunner } from 'typeorm';

// Documents are `json`, not `jsonb`: they hold users' text, and jsonb refuses the NUL character and reorders keys.
const SCHEMA = `
CREATE TABLE installation (
  id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
  admin_token_hash text,
  has_lake boolean NOT NULL DEFAULT false
);
CREATE UNIQUE INDEX installation_is_single ON installation ((true));
INSERT INTO installation DEFAULT VALUES;

CREATE TABLE revisions (
  number integer PRIMARY KEY,
  project text,
  created_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE definitions (
  kind text NOT NULL,
  name text NOT NULL,
  project text,
  body json NOT NULL,
  changed_in integer NOT NULL REFERENCES revisions,
  valid_from integer NOT NULL REFERENCES revisions,
  valid_to integer REFERENCES revisions CHECK (valid_to > valid_from),
  PRIMARY KEY (kind, name, valid_from)
);
CREATE UNIQUE INDEX definitions_current ON definitions (kind, name) WHERE valid_to IS NULL;

CREATE TABLE runs (
  id text PRIMARY KEY,
  position bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
  job text NOT NULL,
  state text NOT NULL CHECK (state IN ('QUEUED', 'RUNNING', 'SUCCESS', 'FAILED', 'CANCELED', 'SKIPPED')),
  trigger text NOT NULL,
  scheduled_for timestamptz,
  parameters json NOT NULL,
  options json NOT NULL,
  revision integer NOT NULL REFERENCES revisions,
  repairs integer NOT NULL DEFAULT 0,
  idempotency_key text,
  request_hash text,
  created_at timestamptz NOT NULL DEFAULT now(),
  started_at timestamptz,
  ended_at timestamptz,
  CHECK ((ended_at IS NULL) = (state IN ('QUEUED', 'RUNNING'))),
  UNIQUE (job, idempotency_key)
);
CREATE INDEX runs_by_job ON runs (job, position);
CREATE INDEX runs_by_state ON runs (state, position);

CREATE TABLE tasks (
  run_id text NOT NULL REFERENCES runs,
  key text NOT NULL,
  position integer NOT NULL,
  pipeline text,
  depends_on text[] NOT NULL,
  left_out boolean NOT NULL,
  state text NOT NULL CHECK (state IN (
    'BLOCKED', 'QUEUED', 'RUNNING', 'RETRYING', 'SUCCESS', 'FAILED', 'TIMED_OUT', 'CANCELED', 'UPSTREAM_FAILED', 'EXCLUDED'
  )),
  PRIMARY KEY (run_id, key)
);

CREATE TABLE attempts (
  id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
  run_id text NOT NULL,
  task text NOT NULL,
  number integer NOT NULL,
  repair integer NOT NULL,
  revision integer NOT NULL REFERENCES revisions,
  pipeline text,
  state text NOT NULL CHECK (state IN ('QUEUED', 'RUNNING', 'SUCCESS', 'FAILED', 'TIMED_OUT', 'CANCELED')),
  worker text,
  lease_expires_at timestamptz,
  error json,
  created_at timestamptz NOT NULL DEFAULT now(),
  enqueued_at timestamptz NOT NULL DEFAULT now(),
  started_at timestamptz,
  ended_at timestamptz,
  FOREIGN KEY (run_id, task) REFERENCES tasks,
  UNIQUE (run_id, task, number),
  CHECK ((lease_expires_at IS NOT NULL) = (state = 'RUNNING')),
  CHECK ((ended_at IS NULL) = (state IN ('QUEUED', 'RUNNING')))
);
CREATE UNIQUE INDEX attempts_one_live_per_task ON attempts (run_id, task) WHERE state IN ('QUEUED', 'RUNNING');
CREATE UNIQUE INDEX attempts_one_running_per_pipeline ON attempts (pipeline) WHERE state = 'RUNNING';
CREATE INDEX attempts_queued ON attempts (pipeline, created_at) WHERE state = 'QUEUED';

CREATE TABLE updates (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  attempt_id uuid NOT NULL UNIQUE REFERENCES attempts,
  run_id text NOT NULL REFERENCES runs,
  pipeline text NOT NULL,
  changed_in integer NOT NULL,
  saw json NOT NULL,
  inputs json NOT NULL,
  outcome json,
  succeeded_at timestamptz,
  CHECK ((outcome IS NULL) = (succeeded_at IS NULL))
);
CREATE INDEX updates_by_pipeline ON updates (pipeline, id);
CREATE INDEX updates_by_run ON updates (run_id);

CREATE TABLE read_pins (
  run_id text NOT NULL REFERENCES runs,
  repair integer NOT NULL,
  pipeline text NOT NULL,
  update_id bigint NOT NULL REFERENCES updates,
  PRIMARY KEY (run_id, repair, pipeline)
);

CREATE TABLE flows (
  attempt_id uuid NOT NULL REFERENCES attempts,
  dataset text NOT NULL,
  position integer NOT NULL,
  state text NOT NULL CHECK (state IN ('QUEUED', 'RUNNING', 'SUCCESS', 'FAILED', 'SKIPPED')),
  report json NOT NULL,
  PRIMARY KEY (attempt_id, dataset)
);

CREATE TABLE lake_tables (
  name text PRIMARY KEY,
  id uuid NOT NULL DEFAULT gen_random_uuid(),
  version integer NOT NULL,
  published_version integer NOT NULL DEFAULT -1 CHECK (published_version <= version)
);
CREATE INDEX lake_tables_unpublished ON lake_tables (name) WHERE published_version < version;

CREATE TABLE table_versions (
  table_name text NOT NULL REFERENCES lake_tables,
  version integer NOT NULL CHECK (version >= 0),
  kind text NOT NULL CHECK (kind IN ('append', 'replace', 'merge', 'compact')),
  base_version integer NOT NULL CHECK (base_version <= version),
  columns json NOT NULL,
  comment json,
  files json NOT NULL,
  quarantine_files json NOT NULL,
  total_rows bigint NOT NULL,
  built_from json NOT NULL,
  full_refresh boolean NOT NULL,
  attempt_id uuid NOT NULL REFERENCES attempts,
  committed_at timestamptz NOT NULL DEFAULT now(),
  PRIMARY KEY (table_name, version)
);
CREATE INDEX table_versions_by_attempt ON table_versions (attempt_id);

CREATE TABLE checkpoints (
  table_name text PRIMARY KEY REFERENCES lake_tables,
  checkpoint json NOT NULL
);

CREATE TABLE source_files (
  table_name text NOT NULL,
  version integer NOT NULL,
  source text NOT NULL,
  path text NOT NULL,
  size bigint NOT NULL,
  modified_ms double precision NOT NULL,
  sha256 text NOT NULL,
  PRIMARY KEY (table_name, version, source, path),
  FOREIGN KEY (table_name, version) REFERENCES table_versions
);

CREATE TABLE events (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  at timestamptz NOT NULL DEFAULT now(),
  type text NOT NULL,
  run_id text,
  task text,
  attempt_id uuid,
  pipeline text,
  dataset text,
  details json NOT NULL
);
CREATE INDEX events_by_run ON events (run_id, id);
`;

export class Spine1798200000000 implements MigrationInterface {
  readonly name = 'Spine1798200000000';

  async up(runner: QueryRunner): Promise<void> {
    await runner.query(SCHEMA);
  }

  down(): Promise<void> {
    return Promise.reject(new Error('Migrations only go forward. Restore a backup instead.'));
  }
}
