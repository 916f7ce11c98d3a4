import type { MigrationInterface, QueryRunner } from 'typeorm';

const SCHEMA = `
CREATE TABLE rejections (
  dataset text NOT NULL,
  position integer NOT NULL,
  run_id text NOT NULL,
  run_date text NOT NULL,
  state text NOT NULL CHECK (state IN ('rejected', 'held', 'waived', 'withdrawn')),
  rules json NOT NULL,
  files json,
  rows bigint NOT NULL,
  rows_seen bigint NOT NULL,
  arrivals json NOT NULL DEFAULT '[]',
  PRIMARY KEY (dataset, position)
);

CREATE TABLE rejected_versions (
  dataset text NOT NULL,
  table_name text NOT NULL,
  version integer NOT NULL,
  after_version integer NOT NULL,
  passed_version integer,
  PRIMARY KEY (dataset, table_name, version)
);

CREATE TABLE rejected_files (
  dataset text NOT NULL,
  path text NOT NULL,
  sha256 text NOT NULL,
  PRIMARY KEY (dataset, path, sha256)
);

CREATE INDEX source_files_by_content ON source_files (sha256);

ALTER TABLE revisions ADD target text;
`;

/**
 * Puts on record the batches that have failed since their datasets last passed. Their files are not known.
 * Documents are searched as text, since PostgreSQL's JSON operators refuse one that has a NUL in any string.
 */
export const FAILURES_THAT_STAND = String.raw`
WITH succeeded AS (
  SELECT dataset, max(u.id) AS id FROM flows JOIN updates u USING (attempt_id) WHERE state = 'SUCCESS' GROUP BY dataset
), failed AS (
  SELECT f.dataset, u.id, u.run_id,
    substring(r.parameters::text FROM '"run_date": ?"([0-9-]+)"') AS run_date,
    substring(f.report::text FROM '"rows_in": ?(\d+)')::bigint AS rows,
    (SELECT json_agg(result) FROM rule_results x
     WHERE x.dataset = f.dataset AND x.attempt_id = f.attempt_id AND x.status = 'failed') AS rules
  FROM flows f JOIN updates u USING (attempt_id) JOIN runs r ON r.id = u.run_id LEFT JOIN succeeded s USING (dataset)
  WHERE f.state = 'FAILED' AND u.id > coalesce(s.id, 0)
)
INSERT INTO rejections (dataset, position, run_id, run_date, state, rules, rows, rows_seen)
SELECT DISTINCT ON (dataset, run_date) dataset, row_number() OVER (PARTITION BY dataset ORDER BY id),
  run_id, run_date, 'rejected', rules, rows, max(rows) OVER (PARTITION BY dataset)
FROM failed WHERE rules IS NOT NULL AND rows > 0 AND run_date IS NOT NULL ORDER BY dataset, run_date, id
`;

/** Rejected input is on record until it is answered, and a revision knows the target that deployed it. */
export class Rejections1798276000000 implements MigrationInterface {
  readonly name = 'Rejections1798276000000';

  async up(runner: QueryRunner): Promise<void> {
    await runner.query(SCHEMA);
    await runner.query(FAILURES_THAT_STAND);
  }

  down(): Promise<void> {
    return Promise.reject(new Error('Migrations only go forward. Restore a backup instead.'));
  }
}
