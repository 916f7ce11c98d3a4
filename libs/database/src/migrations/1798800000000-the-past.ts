import type { MigrationInterface, QueryRunner } from 'typeorm';

/** A file that was written again before rows had ids has handed on none, so its rows can't be followed by id. */
const ROW_IDS = `
ALTER TABLE table_files
  ADD row_ids text NOT NULL DEFAULT 'by_position' CHECK (row_ids IN ('stored', 'by_position', 'lost')),
  ADD first_row_id text,
  ADD copied_from integer,
  ADD erased_rows bigint NOT NULL DEFAULT 0;
UPDATE table_files SET
  first_row_id = ('x' || left(md5(table_name || ' ' || path), 15))::bit(60)::bigint + 1,
  row_ids = CASE WHEN removed_in IS NULL THEN 'by_position' ELSE 'lost' END;
ALTER TABLE table_files ALTER first_row_id SET NOT NULL;
ALTER TABLE table_versions ADD revised json, ADD undone json NOT NULL DEFAULT '[]';
`;

const NAMES = `
ALTER TABLE lake_tables ADD dropped boolean NOT NULL DEFAULT false;
ALTER TABLE source_files ADD loaded_as text;
ALTER TABLE table_versions DROP CONSTRAINT table_versions_table_name_fkey,
  ADD FOREIGN KEY (table_name) REFERENCES lake_tables ON UPDATE CASCADE;
ALTER TABLE checkpoints DROP CONSTRAINT checkpoints_table_name_fkey,
  ADD FOREIGN KEY (table_name) REFERENCES lake_tables ON UPDATE CASCADE;
ALTER TABLE table_files DROP CONSTRAINT table_files_table_name_added_in_fkey,
  ADD FOREIGN KEY (table_name, added_in) REFERENCES table_versions ON UPDATE CASCADE;
ALTER TABLE source_files DROP CONSTRAINT source_files_table_name_version_fkey,
  ADD FOREIGN KEY (table_name, version) REFERENCES table_versions ON UPDATE CASCADE;

CREATE TABLE retired_names (
  name text PRIMARY KEY,
  revision integer NOT NULL,
  has_folder boolean NOT NULL,
  is_copy boolean NOT NULL DEFAULT false
);
`;

const RECORDS = `
CREATE TABLE past_checkpoints (
  table_name text NOT NULL,
  version integer NOT NULL,
  checkpoint json NOT NULL,
  replaced_at timestamptz NOT NULL,
  PRIMARY KEY (table_name, version),
  FOREIGN KEY (table_name, version) REFERENCES table_versions ON UPDATE CASCADE
);

CREATE TABLE erasures (
  id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  table_name text NOT NULL,
  column_name text NOT NULL,
  key text NOT NULL,
  hashes text[] NOT NULL,
  version integer NOT NULL,
  clean_from integer NOT NULL,
  rows bigint NOT NULL,
  quarantined bigint NOT NULL,
  purged jsonb NOT NULL DEFAULT '{}',
  erased_by text NOT NULL,
  reason text NOT NULL,
  created_at timestamptz NOT NULL DEFAULT now(),
  done_at timestamptz
);
CREATE INDEX erasures_by_table ON erasures (table_name);

CREATE TABLE backfills (
  id text PRIMARY KEY,
  position bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
  job text NOT NULL,
  state text NOT NULL CHECK (state IN ('QUEUED', 'RUNNING', 'SUCCESS', 'FAILED', 'CANCELED')),
  dates text[] NOT NULL,
  pending text[] NOT NULL,
  parameters json NOT NULL,
  repairs integer NOT NULL DEFAULT 0,
  has_retried boolean NOT NULL DEFAULT false,
  started_by text NOT NULL,
  reason text,
  note text,
  idempotency_key text,
  request_hash text,
  created_at timestamptz NOT NULL DEFAULT now(),
  ended_at timestamptz,
  UNIQUE (job, idempotency_key),
  CHECK ((ended_at IS NULL) = (state IN ('QUEUED', 'RUNNING')))
);
CREATE INDEX backfills_active ON backfills (job) WHERE ended_at IS NULL;
ALTER TABLE runs ADD backfill_id text REFERENCES backfills;
CREATE INDEX runs_by_backfill ON runs (backfill_id) WHERE backfill_id IS NOT NULL;
`;

/** Rows get ids, tables can be renamed and dropped, and rewinds, erasures and backfills are on record. */
export class ThePast1798800000000 implements MigrationInterface {
  readonly name = 'ThePast1798800000000';

  async up(runner: QueryRunner): Promise<void> {
    await runner.query(ROW_IDS);
    await runner.query(NAMES);
    await runner.query(RECORDS);
  }

  down(): Promise<void> {
    return Promise.reject(new Error('Migrations only go forward. Restore a backup instead.'));
  }
}
