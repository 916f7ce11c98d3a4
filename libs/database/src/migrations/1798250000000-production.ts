import type { MigrationInterface, QueryRunner } from 'typeorm';

// Versions, updates and flows are evidence, and outlive the runs and attempts that made them.
const SCHEMA = `
ALTER TABLE tasks ADD pool text NOT NULL DEFAULT 'default';
ALTER TABLE attempts ADD pool text NOT NULL DEFAULT 'default';
ALTER TABLE workers ADD queue text NOT NULL DEFAULT 'redis', ADD pools text[] NOT NULL DEFAULT '{default}', ADD clock_ahead_ms double precision NOT NULL DEFAULT 0;

ALTER TABLE updates ADD job text, DROP CONSTRAINT updates_attempt_id_fkey, DROP CONSTRAINT updates_run_id_fkey;
UPDATE updates u SET job = r.job FROM runs r WHERE r.id = u.run_id;
ALTER TABLE updates ALTER job SET NOT NULL;
ALTER TABLE flows DROP CONSTRAINT flows_attempt_id_fkey;
ALTER TABLE table_versions DROP CONSTRAINT table_versions_attempt_id_fkey, ADD expired boolean NOT NULL DEFAULT false;

ALTER TABLE lake_tables ADD changed_version integer, ADD checkpoint_version integer NOT NULL DEFAULT 0;
UPDATE lake_tables SET changed_version = version;
ALTER TABLE lake_tables ALTER changed_version SET NOT NULL;

CREATE TABLE holds (
  id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  table_name text NOT NULL,
  version integer NOT NULL,
  keeps json NOT NULL,
  held_by text NOT NULL,
  reason text NOT NULL,
  created_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE duties (
  name text PRIMARY KEY,
  done_at timestamptz NOT NULL
);
`;

export class Production1798250000000 implements MigrationInterface {
  readonly name = 'Production1798250000000';

  async up(runner: QueryRunner): Promise<void> {
    await runner.query(SCHEMA);
  }

  down(): Promise<void> {
    return Promise.reject(new Error('Migrations only go forward. Restore a backup instead.'));
  }
}
