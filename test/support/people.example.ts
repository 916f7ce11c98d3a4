import { files } from './gate.example.js';
import type { ProjectSpec } from './projects.js';

// The project that the tests of changes to the past start from. Its rows are people's payments, and each has a date.

export const PAYMENT_FILES = files('in', 'id INT, email STRING, amount INT, day DATE');

/** Each row is `id,email,amount,day`. */
export const paymentsCsv = (...rows: string[]) => ['id,email,amount,day', ...rows, ''].join('\n');

export const BRONZE = `CREATE STREAMING TABLE bronze AS SELECT * FROM STREAM ${PAYMENT_FILES};`;

export const silverWith = (amount = 'amount') =>
  `CREATE STREAMING TABLE silver (
     CONSTRAINT paid EXPECT (amount <> 0) ON VIOLATION DROP ROW,
     CONSTRAINT once EXPECT UNIQUE (id) ON VIOLATION DROP ROW)
   AS SELECT id, email, ${amount} AS amount, day FROM STREAM(bronze);`;

export const LATEST = `CREATE STREAMING TABLE latest;
  CREATE FLOW apply AS AUTO CDC INTO latest FROM STREAM(silver) KEYS (email) SEQUENCE BY id;`;

export const CHECKS = `CREATE MATERIALIZED VIEW checks (CONSTRAINT ok EXPECT (amount >= 0) ON VIOLATION FAIL UPDATE)
  AS SELECT email, min(amount) AS amount FROM silver GROUP BY email;`;

export const GOLD = 'CREATE STREAMING TABLE gold AS SELECT * FROM STREAM(silver);';
export const TOTALS =
  'CREATE MATERIALIZED VIEW totals AS SELECT email, sum(amount) AS amount FROM silver GROUP BY email;';
export const DAILY = `CREATE STREAMING TABLE daily FLOW REPLACE WHERE day = :run_date BY NAME
  SELECT day, email, sum(amount) AS amount FROM silver GROUP BY day, email;`;

export function payments(pipelines: Record<string, string> = {}): ProjectSpec {
  return {
    pipelines: {
      ingest: BRONZE + silverWith() + LATEST,
      validate: CHECKS,
      publish: GOLD + TOTALS + DAILY,
      ...pipelines,
    },
    jobs: { nightly: 'ingest > validate > publish', load: 'ingest', report: 'publish' },
  };
}
