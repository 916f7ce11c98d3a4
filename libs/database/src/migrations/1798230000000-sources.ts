import type { MigrationInterface, QueryRunner } from 'typeorm';

const SCHEMA = `
ALTER TABLE table_versions
  ADD change_columns json,
  ADD change_files json NOT NULL DEFAULT '[]',
  ADD removed json NOT NULL DEFAULT '[]',
  ADD retracted json NOT NULL DEFAULT '[]';

ALTER TABLE source_files ADD retracted boolean NOT NULL DEFAULT false;
CREATE INDEX source_files_retracted ON source_files (table_name) WHERE retracted;

ALTER TABLE tasks
  DROP CONSTRAINT tasks_kind_check,
  ADD CHECK (kind IN ('pipeline', 'condition', 'job', 'command', 'export'));
`;

export class Sources1798230000000 implements MigrationInterface {
  readonly name = 'Sources1798230000000';

  async up(runner: QueryRunner): Promise<void> {
    await runner.query(SCHEMA);
  }

  down(): Promise<void> {
    return Promise.reject(new Error('Migrations only go forward. Restore a backup instead.'));
  }
}
