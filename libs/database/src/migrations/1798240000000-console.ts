import type { MigrationInterface, QueryRunner } from 'typeorm';

const SCHEMA = `
CREATE TABLE sessions (
  hash text PRIMARY KEY,
  token_hash text NOT NULL,
  expires_at timestamptz NOT NULL
);

CREATE TABLE workers (
  id uuid PRIMARY KEY,
  name text NOT NULL,
  concurrency integer NOT NULL,
  allows_commands boolean NOT NULL,
  started_at timestamptz NOT NULL DEFAULT now(),
  alive_until timestamptz NOT NULL
);

CREATE TABLE missed_deadlines (
  job text PRIMARY KEY,
  slot timestamptz NOT NULL,
  due_at timestamptz NOT NULL
);

CREATE INDEX deliveries_failed ON deliveries (position) WHERE state = 'FAILED';
`;

export class Console1798240000000 implements MigrationInterface {
  readonly name = 'Console1798240000000';

  async up(runner: QueryRunner): Promise<void> {
    await runner.query(SCHEMA);
  }

  down(): Promise<void> {
    return Promise.reject(new Error('Migrations only go forward. Restore a backup instead.'));
  }
}
