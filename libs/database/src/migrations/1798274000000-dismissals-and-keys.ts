import type { MigrationInterface, QueryRunner } from 'typeorm';

// A result is searched as text, since PostgreSQL's JSON operators refuse one whose rule has a NUL in its name.
const SCHEMA = `
ALTER TABLE deliveries
  DROP CONSTRAINT deliveries_state_check,
  ADD CONSTRAINT deliveries_state_check CHECK (state IN ('PENDING', 'DELIVERED', 'FAILED', 'DISMISSED'));

CREATE TABLE operation_keys (
  table_name text NOT NULL,
  key text NOT NULL,
  request_hash text NOT NULL,
  answer json NOT NULL,
  PRIMARY KEY (table_name, key)
);

ALTER TABLE rule_results ADD COLUMN status text;
UPDATE rule_results SET status = substring(result::text FROM '"status": ?"([a-z_]+)"');

UPDATE rule_results SET batch_dropped = 0 WHERE batch_dropped > 0 AND id NOT IN (
  SELECT DISTINCT ON (attempt_id, dataset) id FROM rule_results WHERE batch_dropped > 0
  ORDER BY attempt_id, dataset, result::text ~ '"dropped": ?[1-9]' DESC, id);
`;

/** Alerts can be dismissed, replays and discards keep their Idempotency-Key, and a batch's dropped rows count once. */
export class DismissalsAndKeys1798274000000 implements MigrationInterface {
  readonly name = 'DismissalsAndKeys1798274000000';

  async up(runner: QueryRunner): Promise<void> {
    await runner.query(SCHEMA);
  }

  down(): Promise<void> {
    return Promise.reject(new Error('Migrations only go forward. Restore a backup instead.'));
  }
}
