import type { MigrationInterface, QueryRunner } from 'typeorm';

const SCHEMA = `
ALTER TABLE runs
  ADD admitted boolean NOT NULL DEFAULT true,
  ADD queued_at timestamptz NOT NULL DEFAULT clock_timestamp(),
  ADD started_by text NOT NULL DEFAULT 'admin',
  ADD note text,
  ADD timeout_at timestamptz,
  ADD repair_until timestamptz,
  ADD alerts_held boolean NOT NULL DEFAULT false,
  ADD parent_attempt uuid UNIQUE REFERENCES attempts ON DELETE SET NULL;
CREATE UNIQUE INDEX runs_one_per_slot ON runs (job, scheduled_for) WHERE scheduled_for IS NOT NULL;
CREATE INDEX runs_active ON runs (job, queued_at) WHERE ended_at IS NULL;
CREATE INDEX runs_holding_alerts ON runs (repair_until) WHERE alerts_held;

ALTER TABLE tasks
  ADD kind text NOT NULL DEFAULT 'pipeline' CHECK (kind IN ('pipeline', 'condition', 'job', 'command')),
  ADD run_if text NOT NULL DEFAULT 'all_success',
  ADD wants json NOT NULL DEFAULT '[]';

ALTER TABLE attempts
  ADD kind text NOT NULL DEFAULT 'pipeline',
  ADD not_before timestamptz NOT NULL DEFAULT now(),
  ADD timeout_at timestamptz,
  ADD outcome boolean;

CREATE TABLE attempt_logs (
  attempt_id uuid PRIMARY KEY REFERENCES attempts,
  text json NOT NULL
);

CREATE TABLE waivers (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  attempt_id uuid NOT NULL REFERENCES attempts,
  table_name text NOT NULL,
  waiver json NOT NULL,
  created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX waivers_by_table ON waivers (table_name);

CREATE TABLE schedules (
  job text PRIMARY KEY,
  paused boolean NOT NULL DEFAULT false,
  paused_at timestamptz,
  resumed_at timestamptz,
  calendar json,
  handled_until timestamptz,
  next_slot timestamptz
);

CREATE TABLE missed_slots (
  job text NOT NULL,
  slot timestamptz NOT NULL,
  reason text NOT NULL,
  PRIMARY KEY (job, slot)
);

CREATE TABLE deadlines (
  job text NOT NULL,
  slot timestamptz NOT NULL,
  due_at timestamptz NOT NULL,
  PRIMARY KEY (job, slot)
);

CREATE TABLE file_watches (
  job text PRIMARY KEY,
  handled text[] NOT NULL DEFAULT '{}',
  pending text,
  pending_since timestamptz,
  checked_at timestamptz NOT NULL
);

CREATE TABLE incidents (
  job text NOT NULL,
  key text NOT NULL,
  task text,
  mended boolean NOT NULL DEFAULT false,
  newest_run bigint NOT NULL DEFAULT 0,
  alerted_at timestamptz NOT NULL,
  PRIMARY KEY (job, key)
);

CREATE TABLE deliveries (
  position bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  alert_id text NOT NULL,
  destination text NOT NULL,
  job text NOT NULL,
  event text NOT NULL,
  alert json NOT NULL,
  state text NOT NULL DEFAULT 'PENDING' CHECK (state IN ('PENDING', 'DELIVERED', 'FAILED')),
  tries integer NOT NULL DEFAULT 0,
  last_error text,
  queued_at timestamptz NOT NULL,
  first_tried_at timestamptz,
  next_try_at timestamptz,
  delivered_at timestamptz,
  UNIQUE (alert_id, destination),
  CHECK ((next_try_at IS NOT NULL) = (state = 'PENDING'))
);
CREATE INDEX deliveries_pending ON deliveries (destination, position) WHERE state = 'PENDING';

CREATE TABLE tokens (
  name text NOT NULL,
  hash text PRIMARY KEY,
  role text NOT NULL CHECK (role IN ('viewer', 'operator', 'admin')),
  read_rows boolean NOT NULL,
  created_at timestamptz NOT NULL DEFAULT now(),
  revoked_at timestamptz
);
CREATE UNIQUE INDEX tokens_in_use ON tokens (name) WHERE revoked_at IS NULL;

CREATE TABLE audit_log (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  at timestamptz NOT NULL DEFAULT now(),
  actor text NOT NULL,
  action text NOT NULL,
  subject text NOT NULL,
  reason text,
  details json NOT NULL
);
`;

export class Unattended1798210000000 implements MigrationInterface {
  readonly name = 'Unattended1798210000000';

  async up(runner: QueryRunner): Promise<void> {
    await runner.query(SCHEMA);
  }

  down(): Promise<void> {
    return Promise.reject(new Error('Migrations only go forward. Restore a backup instead.'));
  }
}
