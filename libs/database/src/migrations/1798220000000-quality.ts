import type { MigrationInterface, QueryRunner } from 'typeorm';

const SCHEMA = `
ALTER TABLE revisions ADD actor text NOT NULL DEFAULT 'admin', ADD reason text;
ALTER TABLE definitions ADD version integer NOT NULL DEFAULT 1;

ALTER TABLE table_versions
  ALTER attempt_id DROP NOT NULL,
  ADD operation json,
  ADD CHECK ((attempt_id IS NULL) = (operation IS NOT NULL));
CREATE INDEX table_versions_by_table_and_time ON table_versions (table_name, committed_at);
CREATE INDEX table_versions_by_operators ON table_versions (table_name) WHERE attempt_id IS NULL;
CREATE INDEX table_versions_by_time ON table_versions (committed_at);

CREATE INDEX events_by_time ON events (at);
CREATE INDEX events_by_pipeline ON events (pipeline, at) WHERE pipeline IS NOT NULL;
CREATE INDEX audit_log_by_time ON audit_log (at);
CREATE INDEX runs_by_time ON runs (created_at);

CREATE TABLE rule_results (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  at timestamptz NOT NULL,
  job text NOT NULL,
  run_id text NOT NULL,
  attempt_id uuid NOT NULL,
  pipeline text NOT NULL,
  dataset text NOT NULL,
  table_version integer,
  committed boolean NOT NULL,
  superseded boolean NOT NULL DEFAULT false,
  batch_dropped bigint NOT NULL,
  rule text NOT NULL,
  passed bigint NOT NULL,
  failed bigint NOT NULL,
  result json NOT NULL
);
CREATE INDEX rule_results_by_rule ON rule_results (dataset, rule, id);
CREATE INDEX rule_results_by_commit ON rule_results (dataset, committed, id);
CREATE INDEX rule_results_by_time ON rule_results (at);
CREATE INDEX rule_results_by_pipeline ON rule_results (pipeline, at);

CREATE TABLE notices (
  dataset text NOT NULL,
  event text NOT NULL,
  job text NOT NULL,
  rule text NOT NULL,
  severity double precision NOT NULL,
  alerted_at timestamptz NOT NULL,
  PRIMARY KEY (dataset, event, job, rule)
);

CREATE TABLE continuous_inputs (
  pipeline text PRIMARY KEY,
  signature text NOT NULL
);

CREATE TABLE stopped_flows (
  dataset text PRIMARY KEY,
  pipeline text NOT NULL,
  changed_in integer NOT NULL,
  run_id text NOT NULL,
  code text NOT NULL,
  stopped_at timestamptz NOT NULL DEFAULT now()
);
`;

export class Quality1798220000000 implements MigrationInterface {
  readonly name = 'Quality1798220000000';

  async up(runner: QueryRunner): Promise<void> {
    await runner.query(SCHEMA);
  }

  down(): Promise<void> {
    return Promise.reject(new Error('Migrations only go forward. Restore a backup instead.'));
  }
}
