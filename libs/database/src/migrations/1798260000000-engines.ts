import type { MigrationInterface, QueryRunner } from 'typeorm';

const SCHEMA = `
ALTER TABLE attempts ADD engine text, ADD spark_application_id text;
UPDATE attempts SET engine = 'duckdb' WHERE kind = 'pipeline' AND started_at IS NOT NULL;
`;

export class Engines1798260000000 implements MigrationInterface {
  readonly name = 'Engines1798260000000';

  async up(runner: QueryRunner): Promise<void> {
    await runner.query(SCHEMA);
  }

  down(): Promise<void> {
    return Promise.reject(new Error('Migrations only go forward. Restore a backup instead.'));
  }
}
